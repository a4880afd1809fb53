"""Changes: the diff, its review, and shipping."""

import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from git.changing import LINES, ROLES, do, edited, put, state
from git.changing import repo as repo
from stretto_git.snapshot_store import LARGEST_NEW_FILE
from studio.harness import press, submit
from support import eventually, gate, git, goto, seq

pytestmark = pytest.mark.slow

REVIEW = gate({"type": "code_approved"}, otherwise=goto("a", 3), id="review")
SCRIPT = '<img src="x" onerror="window.ran = 1">'
DOCUMENTED = '"""\n' + LINES + '"""\n\ndef answer():\n    return 41\n'
RESULTS = """
from stretto_hookspecs import Condition, ConditionResult, hookimpl

class StandIn(Condition):
    name, keys = "stand_in", ("status", "evidence")

    def check(self, request):
        return ConditionResult(**request.params, message="test_b: 41 is not 42")

@hookimpl
def stretto_conditions():
    return [StandIn()]
"""


def open_changes(studio, **place):
    return studio.open(view="changes", project="p", **place)


def file(page, path):
    return page.locator(".changed-file", has=page.get_by_role("heading", name=path))


def changed(page):
    return page.locator('.code-cell:is([data-kind="added"], [data-kind="removed"]) code')


def comment(page, on, text):
    press(page, f"Comment on {on}")
    page.keyboard.type(text)


def test_a_line_comment_reaches_the_developer_and_the_second_review_shows_what_is_new(repo, studio):
    repo.start(seq("a", "b", REVIEW), roles=ROLES)
    do(repo, "a", {"app.py": edited(10)})
    do(repo, "b", {"app.py": edited(10, 20)})
    repo.settled()
    page = studio.open(project="p")
    press(page, "Review")
    expect(changed(page)).to_have_text(["line 10", "edited 10", "line 20", "edited 20"])

    press(page, "Reject")
    press(page.get_by_role("dialog"), "Reject")
    expect(page.get_by_role("alert")).to_contain_text("Say what should change")
    page.keyboard.press("Escape")
    comment(page, "line 10", "Name this.")
    page.get_by_role("button", name="Comment on line 12").click(modifiers=["Shift"])
    comment(page, "removed line 20", "Keep this.")
    page.reload()
    expect(page.get_by_label("Comment at app.py:10-12")).to_have_value("Name this.")
    assert studio.violations() == []
    page.get_by_role("button", name="Reject").click()
    assert studio.violations() == []
    submit(page, "Reject")
    dispatch = repo.dispatch("a")
    for said in ("app.py:10-12: Name this.", "> 10 | edited 10", '20: (on the removed line "line 20") Keep this.'):
        assert said in dispatch["prompt"]

    put(repo.source, {"app.py": edited(10)})
    repo.report(dispatch)
    do(repo, "b", {})
    expect(page.get_by_text("since revision 1, which was rejected")).to_contain_text("Name this.")
    expect(changed(page)).to_have_text(["edited 20", "line 20"])
    page.get_by_label("What to show").select_option("The whole run")
    expect(changed(page)).to_have_text(["line 10", "edited 10"])
    press(page, "Approve")
    submit(page, "Approve")
    assert repo.settled()["type"] == "completed"
    assert [event["data"].get("comment") for event in repo.events("artifact.judged")][1:] == [None]


def test_no_key_gives_a_verdict_and_none_is_given_on_unseen_code(repo, studio):
    repo.start(seq("a", REVIEW), roles=ROLES)
    do(repo, "a", {"app.py": edited(10)})
    repo.settled()
    page = open_changes(studio)
    comment(page, "line 10", "Why?")
    approve = page.get_by_role("button", name="Approve")
    for start in (page.get_by_role("region", name="Diff"), approve):
        start.focus()
        page.keyboard.type("that is wrong\nreally, ok\n\n")
        page.keyboard.press("Escape")
    approve.dblclick()
    expect(page.get_by_role("dialog")).to_be_visible()
    assert repo.events("artifact.judged") == []

    repo.reject("code")
    do(repo, "a", {"app.py": edited(10, 11)})
    repo.settled()
    press(page.get_by_role("dialog"), "Approve")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_be_visible()
    assert len(repo.events("artifact.judged")) == 1
    page.keyboard.press("Escape")
    expect(approve).to_be_disabled()
    press(page, "Show it")
    expect(changed(page)).to_have_text(["line 11", "edited 11"])
    page.get_by_role("button", name="Reject").click()
    submit(page, "Reject")
    assert 'On "edited 10", in app.py of revision 1: Why?' in repo.dispatch("a")["prompt"]


def test_every_kind_of_change_is_shown_as_text(repo, studio):
    put(
        repo.source, {"doc.py": DOCUMENTED, "old name.txt": "moved\n", "run.sh": "true\n", "gone": "1\n", "link": "2\n"}
    )
    repo.start(seq("a", "b"), roles=ROLES)
    dispatch = repo.dispatch("a")
    put(repo.source, {"old name.txt": None, 'src/deep/né"w.txt': "moved\n", "gone": None, "link": None, "empty": ""})
    put(repo.source, {"logo.png": b"\0\xff" * 99, "huge": b"#" * (LARGEST_NEW_FILE + 1)})
    put(repo.source, {"page.html": f"{SCRIPT}\n-- \u202e\r\n++ last", "doc.py": DOCUMENTED.replace("line 29", "if 29")})
    (repo.source / "run.sh").chmod(0o755)
    (repo.source / "link").symlink_to("run.sh")
    repo.report(dispatch)
    page = open_changes(studio)
    for path, shown in {
        'old name.txt → src/deep/né"w.txt': "Its content is the same",
        "empty": "An empty file",
        "gone": "deleted",
        "huge": "Too large to keep",
        "logo.png": "A binary file",
    }.items():
        expect(file(page, path)).to_contain_text(shown)
    expect(file(page, "run.sh")).to_contain_text("executable")
    expect(file(page, "link")).to_have_count(2)
    tree = page.get_by_role("navigation", name="Files")
    expect(tree.locator("summary")).to_have_text(["src/deep"])
    tree.get_by_role("button", name="page.html").click()
    expect(changed(file(page, "page.html"))).to_have_text([SCRIPT, "-- U+202ECR", "++ lastno line end"])
    expect(file(page, "page.html").locator(".hljs-name")).to_have_text("img")
    assert page.evaluate("window.ran") is None

    press(file(page, "doc.py"), "26 unchanged lines")
    expect(file(page, "doc.py").locator(".code-row")).to_have_count(33)
    press(file(page, "doc.py"), "The rest of the file")
    expect(file(page, "doc.py").locator(".hljs-keyword")).to_have_text(["def", "def", "return", "return"])
    press(page, "Show in one column")
    expect(file(page, "doc.py").locator(".code-row")).to_have_count(36)
    assert studio.violations() == []


def test_a_large_diff_is_drawn_as_it_comes_into_view(repo, studio):
    repo.start(seq("a", "b"), roles=ROLES)
    do(repo, "a", {f"f{number:03}.txt": f"of {number}\n" * 70 for number in range(300)})
    page = open_changes(studio)
    expect(page.get_by_text("300 files")).to_be_visible()
    page.get_by_label("Find a file").fill("F299")
    page.get_by_role("navigation", name="Files").get_by_role("button").click()
    expect(page.get_by_text("of 299").first).to_be_in_viewport()
    assert page.locator(".code-row").count() < 2000


def test_failures_come_first_also_on_a_phone_and_in_chinese(repo, studio):
    criteria = [
        {"id": "A", "kind": "kept", "text": "It starts.", "status": "passed", "tests": ["test_a"]},
        {"id": "B", "kind": "new", "text": SCRIPT, "status": "failed", "tests": ["test_b"]},
    ]
    checks = [
        gate(
            {"type": "stand_in", "status": status, "evidence": evidence},
            otherwise=goto("b" if status == "unmet" else "a", 3),
            id=status,
        )
        for status, evidence in (("met", {"summary": "Tidy", "criteria": criteria}), ("unmet", {"summary": "1 failed"}))
    ]
    repo.start(seq("a", checks[0], "b", checks[1]), roles=ROLES, hooks=RESULTS)
    do(repo, "a", {"app.py": edited(1)})
    repo.settled()
    do(repo, "b", {})
    repo.settled()
    page = open_changes(studio)
    entries = page.locator(".evidence-entry")
    expect(entries).to_contain_text(["test_b: 41 is not 42", "Tidy", f"{SCRIPT}test_b", "It starts.test_a"])
    studio.use_chinese()
    page.set_viewport_size({"width": 420, "height": 800})
    expect(changed(page)).to_have_text(["line 1", "edited 1"])
    assert studio.violations() == []
    page.get_by_role("tab", name="检查结果").click()
    expect(entries.first).to_be_in_viewport(ratio=1)
    assert studio.violations() == []


def test_a_tasks_work_is_shown_undone_and_brought_back(repo, studio):
    repo.start(seq("a", "b", "c"), roles=ROLES)
    do(repo, "a", {"app.py": edited(1)})
    before = state(repo.source)
    do(repo, "b", {"app.py": edited(1, 20)})
    after = state(repo.source)
    page = studio.open(project="p", item="b")
    page.get_by_role("tab", name="Details").click()
    press(page, "Its changes")
    expect(changed(page)).to_have_text(["line 20", "edited 20"])
    press(page, "Rewind to before it")
    submit(page, "Rewind")
    expect(page.get_by_text("b has changed no file")).to_be_visible()
    assert state(repo.source) == before and repo.ready() == ["b"]
    press(page, "Bring it back")
    submit(page, "Bring it back")
    assert state(repo.source) == after


def test_a_second_run_starts_in_a_worktree_and_is_shipped(repo, studio, tmp_path):
    git(tmp_path, "init", "--bare", remote := tmp_path / "remote.git")
    git(repo.source, "remote", "add", "origin", remote)
    for key, value in (("user.name", "Owner"), ("user.email", "owner@example.invalid")):
        git(repo.source, "config", key, value)
    repo.start(seq("a", gate({"type": "command", "run": [sys.executable, "-Sc", ""]})), roles=ROLES)
    page = open_changes(studio)
    press(page, "Start another run in a worktree")
    page.keyboard.type("Add notes")
    submit(page, "Start")
    expect(page.get_by_role("heading", name="iter-2")).to_be_visible()
    assert repo.status(context="iter-1")["status"] == "active"
    folder = Path(repo.status(context="iter-2")["dir"])
    dispatch = repo.dispatch("a", context="iter-2")
    put(folder, {"notes.txt": "checked\n"})
    repo.report(dispatch)
    eventually(lambda: repo.status(context="iter-2")["status"] == "completed", 100)
    put(folder, {"notes.txt": "edited afterwards\n"})

    page.get_by_role("tab", name="Changes").click()
    expect(page.get_by_text("The code has changed since the last check")).to_be_visible()
    press(page, "Ship")
    dialog = page.get_by_role("dialog")
    press(dialog, "Leave those edits out")
    expect(dialog).to_contain_text("notes.txt (added)")
    dialog.get_by_label("Commit message").fill("Add the notes")
    dialog.get_by_label("New branch").fill("notes")
    dialog.get_by_label("Open a pull request").check()
    expect(dialog).to_contain_text("Your earlier commits that go to origin too")
    assert studio.violations() == []
    press(dialog, "Ship and open a pull request")
    expect(dialog).to_contain_text("Open the pull request with this text:Add the notes")
    assert git(remote, "show", "notes:notes.txt").strip() == "checked"
    assert (folder / "notes.txt").read_text() == "edited afterwards\n"


def test_the_ship_dialog_promises_no_check_that_cannot_be_made(repo, studio):
    put(repo.source, {"other.txt": "mine\n"})
    repo.start(seq("a", gate({"type": "tests_intact"})), roles=ROLES)
    do(repo, "a", {"new.txt": "new\n"})
    assert repo.settled()["type"] == "completed"
    page = open_changes(studio)
    press(page, "Ship")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("it cannot be checked again")
    expect(dialog).to_contain_text("It lacks the earlier, uncommitted work in other.txt. None of the run's checks")
