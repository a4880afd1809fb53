"""`stretto diff` and `code_diff`."""

import base64
import os
import random
import shutil
import subprocess
import sys

import pytest

from cli.conftest import Process
from core.team_rig import Team
from git.changing import LINES, ROLES, changed_lines, do, edited, files, put, state
from stretto_git.snapshot_store import LARGEST_NEW_FILE
from support import STRETTO, eventually, gate, git, goto, par, refusal, seq, task

NOISE = random.Random(1).randbytes(3000) + b"\0"
ODD = ['quo"te.txt', "tab\there", "new\nline", "späce é.txt", os.fsdecode(b"latin-\xe9"), "-dash", "*[glob]", ":(top)x"]
REVIEW = gate({"type": "code_approved", "above": 50}, otherwise=goto("a", 3), id="review")


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse some of these names.")
@pytest.mark.parametrize("place", ["top", "subfolder", "no repository"])
def test_git_applies_the_patch_byte_for_byte(bench, tmp_path, place):
    top = tmp_path / "top"
    source = bench.source = top / "deep" / "er" if place == "subfolder" else top
    before = {"moved.py": LINES, "run.sh": "x\n", "old.bin": NOISE, "crlf.txt": b"a\r\nb\r\n", "gone": "gone\n"}
    put(source, {**before, "to-link": "file\n", "to-folder": "1\n", "nul.js": b"safe() // \0 and more\n"})
    if place != "no repository":
        git(top, "init")
        git(top, "add", "-A")
        git(top, "commit", "-m", "Start")
    put(source, {"earlier.py": "not the run's\n"})
    copy = shutil.copytree(top, tmp_path / "copy") / source.relative_to(top)
    bench.start(seq("a", "b"), roles=ROLES)
    dispatch = bench.dispatch("a")
    put(source, {"moved.py": None, "to/here.py": edited(3), "old.bin": NOISE[::-1], "new.bin": NOISE[9:], "gone": None})
    put(source, {"crlf.txt": b"a\r\nc\r\nno end", "latin.txt": b"caf\xe9\n", "empty": "", "to-link": None})
    put(source, {"to-folder": None, "to-folder/in": "2\n", "nul.js": b"other() // \0 and more\n"})
    put(source, {"patch.txt": "diff --git a/x b/x\n", **{name: f"{n}\n" for n, name in enumerate(ODD)}})
    (source / "run.sh").chmod(0o755)
    (source / "to-link").symlink_to("run.sh")
    bench.report(dispatch)
    for words in ([], ["--node", "a"]):
        command = [*STRETTO, "--data-dir", bench.data, "diff", *words]
        patch = subprocess.run(command, cwd=source, check=True, capture_output=True).stdout
        assert b"earlier.py" not in patch and b"\nrename to " in patch
        subprocess.run(["git", "apply"], cwd=copy, input=patch, check=True, capture_output=True)
        assert state(copy) == state(source)
        subprocess.run(["git", "apply", "-R"], cwd=copy, input=patch, check=True, capture_output=True)
    assert "latin-\\xe9" in files(bench) and files(bench) == [f["path"] for f in bench.status()["changes"]["files"]]


def test_a_terminal_gets_colours_and_no_control_character_from_a_file(repo):
    repo.start(seq("a", "b"), roles=ROLES)
    put(repo.source, {"x\x1b[2J.txt": "\x1b]0;title\x07\rhidden\n"})
    for words, shown in (([], "\x1b[32m+\\x1b]0;title\\x07\\rhidden"), (["--stat"], "x\\x1b[2J.txt")):
        process = Process(["diff", *words], True, repo.source)
        assert process.finish() == 0
        process.close()
        assert shown in process.text and "\x1b[2J" not in process.text and "\x07" not in process.text


def test_an_open_run_goes_up_to_now_and_an_ended_one_does_not(repo, cli):
    repo.start(seq("a", "b"), roles=ROLES)
    do(repo, "a", {"a.py": "1\n"})
    put(repo.source, {"now.py": "1\n2\n"})
    assert cli("diff", "p", "--stat").out.endswith("now.py  +2 -0\n2 files changed, +3 -0\n")
    repo.person("run_abort")
    assert files(repo) == ["a.py"]
    assert repo.read("code")["content"] == cli("diff", "p", "--json").json["content"] == cli("diff", "p").out


def test_a_node_has_all_its_attempts_and_nothing_else(repo):
    repo.start(seq(seq("a", "b", id="both"), gate({"type": "code_approved"}, otherwise=goto("a", 3))), roles=ROLES)
    put(repo.source, {"by-hand.py": "1\n"})
    do(repo, "a", {"app.py": edited(1)})
    do(repo, "b", {"app.py": edited(1, 15), "b.py": "b\n"})
    repo.settled()
    repo.reject("code")
    dispatch = repo.dispatch("a")
    put(repo.source, {"app.py": edited(1, 15, 30)})
    for _ in ("while it works", "afterwards"):
        assert changed_lines(repo, node_id="a") == ["-line 1", "+edited 1", "-line 30", "+edited 30"]
        repo.report(dispatch)
    assert changed_lines(repo, node_id="b") == ["-line 15", "+edited 15", "+b"]
    assert files(repo, node_id="both") == ["app.py", "b.py"] and files(repo, node_id="gate") == []
    refusal("unknown_node", files, repo, node_id="c")


def test_a_failed_task_and_an_action_own_their_edits(repo):
    write = task("c", action="command", **{"with": {"run": [sys.executable, "-c", "open('c.py', 'w')"]}})
    repo.start(seq(task("a", onFailed=goto("a", 1)), write, "b"), roles=ROLES)
    do(repo, "a", {"failed.py": "1\n"}, "failed")
    do(repo, "a", {"a.py": "2\n"})
    repo.settled()
    do(repo, "b", {"b.py": "3\n"})
    assert [files(repo, node_id=id) for id in "abc"] == [["a.py", "failed.py"], ["b.py"], ["c.py"]]


@pytest.mark.parametrize(("writes", "mixed"), [("writes: [b/**]", None), ("description: Free", ["a/x"])])
def test_tasks_that_share_the_folder_are_told_apart_by_their_writes_or_said_to_be_mixed(repo, writes, mixed):
    roles = {"dev": "---\nwrites: [a/**]\n---\nYou write.", "other": f"---\n{writes}\n---\nYou too."}
    repo.start(par("a", task("b", role="other")), roles=roles)
    dispatches = [repo.dispatch("a"), repo.dispatch("b", "other")]
    put(repo.source, {"a/x": "a\n", "b/x": "b\n"})
    for dispatch in dispatches:
        repo.report(dispatch)
    assert files(repo, node_id="a") == ["a/x"] and repo.call("code_diff", node_id="a").get("mixed") == mixed


def test_tasks_that_landed_from_worktrees(repo):
    script = (
        "import os, pathlib; node = os.environ['STRETTO_NODE']; file = pathlib.Path('app.py'); open(node, 'w');"
        "line = f'line {dict(a=1, b=30)[node]}\\n'; file.write_text(file.read_text().replace(line, node + '\\n'))"
    )
    repo.start(par("a", "b"), roles=ROLES)
    with repo.engine.drive("p", agents={"*": {"agent": "command", "with": {"run": [sys.executable, "-c", script]}}}):
        eventually(lambda: repo.status()["status"] == "completed", 60)
    assert len(repo.events("worktree.merged")) == 2
    assert changed_lines(repo, node_id="a") == ["-line 1", "+a"] and files(repo, node_id="a") == ["a", "app.py"]
    assert changed_lines(repo, node_id="b") == ["-line 30", "+b"]
    repo.person("run_rewind", node_id="a", code=True)
    assert (repo.source / "app.py").read_text() == LINES.replace("line 30", "b") and files(repo) == ["app.py", "b"]


def test_a_file_too_large_to_keep_is_named_everywhere(repo, cli):
    repo.start(seq("a", REVIEW), roles=ROLES)
    do(repo, "a", {"huge.py": b"#" * (LARGEST_NEW_FILE + 1), "a.py": "1\n"})
    assert repo.settled()["type"] == "review"
    assert "huge.py (added, too large" in repo.person("review_read", artifact_id="code")["content"]
    assert [file["path"] for file in repo.status()["changes"]["files"]] == ["a.py", "huge.py"]
    assert "huge.py  not kept" in cli("diff", "p", "--stat", "--node", "a").out
    patch = cli("diff", "p").out
    assert '"huge.py" (added)' in patch
    subprocess.run(["git", "apply", "-R", "--check"], cwd=repo.source, input=patch.encode(), check=True)


@pytest.mark.parametrize(
    "hiding", [{".gitattributes": "* -diff\n"}, {".gitattributes": "*.py binary\n"}, {"app.py": f"#\0\n{edited(7)}"}]
)
def test_neither_an_attribute_nor_a_nul_byte_hides_code(repo, hiding):
    repo.start(seq("a", "b"), roles=ROLES)
    do(repo, "a", {"app.py": edited(7), **hiding})
    assert "+edited 7" in changed_lines(repo) and "+edited 7" in repo.read("code")["content"]
    assert repo.status()["changes"]["removed"] == 1


def test_a_binary_file_passes_no_threshold(repo):
    repo.start(seq("a", REVIEW), roles=ROLES)
    do(repo, "a", {"app.py": LINES.encode() + NOISE})
    assert repo.settled()["type"] == "review"
    assert "cannot show what is in 1 of them" in repo.person("review_read", artifact_id="code")["content"]


def test_code_that_is_moved_among_the_caches_shows_as_deleted(repo):
    repo.start(seq("a", "b"), roles=ROLES)
    do(repo, "a", {"app.py": None, "htmlcov/app.py": LINES})
    assert repo.status()["changes"]["files"] == [{"path": "app.py", "status": "deleted", "added": 0, "removed": 30}]


def test_pages_make_the_whole_and_an_agents_copy_is_masked(repo, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", secret := "a-secret-of-some-length-4711")
    repo.start(seq("a", "b"), roles=ROLES)
    put(repo.source, {"key.py": f"{secret}\n", **{f"{'long-' * 40}/{n}.py": f"{n}\n" for n in range(60)}})
    for format, key in (("files", "files"), ("patch", "content")):
        pages = [repo.person("code_diff", format=format)]
        while "nextOffset" in pages[-1]:
            pages.append(repo.person("code_diff", format=format, offset=pages[-1]["nextOffset"]))
        whole = [item for page in pages for item in page[key]]
        assert len(pages) > 1 and len({page["hash"] for page in pages}) == 1
        assert len(whole) == 61 if format == "files" else secret.encode() in base64.b64decode("".join(whole))
    masked = repo.call("code_diff")
    assert masked["masked"] and "key.py" in masked["content"] and secret not in masked["content"]


@pytest.mark.parametrize("loss", ["refs/runs", "objects"])
def test_lost_snapshots_are_a_clear_error(repo, cli, loss):
    repo.start(seq("a"), roles=ROLES)
    do(repo, "a", {"a.py": "1\n"})
    repo.settled()
    shutil.rmtree(repo.data / "p" / ".snapshots" / loss)
    for words in ([], ["--stat"], ["--node", "a"]):
        assert "pruned" in cli("diff", "p", *words, status=1).err
    assert "no snapshot" in repo.read("code")["content"]


@pytest.mark.parametrize("tasks", [("a",), ("a", "b")])
def test_a_run_that_loses_its_snapshots_does_not_pass_a_part_of_its_change_for_the_whole(repo, tasks):
    repo.start(seq(*tasks, REVIEW | {"conditions": [{"type": "code_approved"}]}), roles=ROLES)
    do(repo, "a", {"a.py": "1\n"})
    assert repo.status()["changes"]["total"] == 1
    repo.settled()
    shutil.rmtree(repo.data / "p" / ".snapshots")
    if "b" in tasks:
        do(repo, "b", {"b.py": "2\n"})
        assert "changes" not in repo.status()
    else:
        put(repo.source, {"b.py": "2\n"})
    while repo.settled()["type"] == "review":
        repo.approve("code")
    assert repo.status()["status"] == "completed" and "changes" not in repo.status()
    receipt = repo.call("receipt_get", format="md")["content"]
    assert "No changed file is recorded" in receipt and "a.py" not in receipt


def test_a_remote_projects_code_is_reviewed_and_told_by_task(tmp_path):
    with Team(tmp_path) as team:
        script = "open(node + '.py', 'a').write(node + ' = 1\\n')"
        team.start(seq(par("a", "b"), gate({"type": "code_approved"}, otherwise=goto("a", 3))), script=script)
        team.worker("one")
        team.drive()
        eventually(lambda: team.next()["type"] == "review", 60)
        shown = team.person("review_read", artifact_id="code")["content"]
        assert "+a = 1" in shown and "+b = 1" in shown
        assert [files(team, node_id=id) for id in ("a", "b", "par")] == [["a.py"], ["b.py"], ["a.py", "b.py"]]
        refusal("no_workspace", lambda: team.person("run_rewind", node_id="a", code=True))
        team.reject("code", "a.py:1: name this")
        eventually(lambda: team.next().get("reviews") == [{"artifactId": "code", "revision": 2}], 60)
        assert " a = 1\n+a = 1" in team.person("review_read", artifact_id="code")["content"]
        with team.engine.view("p") as view:
            workspace, first = view.run().workspace, view.run().revisions("code")[0].snapshot
        assert workspace.read(first, "a.py") == b"a = 1\n" and workspace.changes("start", "0" * 40) is None
        team.approve("code")
        eventually(lambda: team.status()["status"] == "completed", 60)
        assert team.status()["changes"]["added"] == 3 and changed_lines(team, node_id="a") == ["+a = 1"] * 2


def test_a_revision_is_shown_whole_or_since_the_last_verdict(repo):
    repo.start(seq("a", gate({"type": "code_approved"}, otherwise=goto("a", 3))), roles=ROLES)
    do(repo, "a", {"app.py": edited(1)})
    repo.settled()
    assert repo.call("review_list")["reviews"][0]["isCode"]
    repo.reject("code", "More.")
    do(repo, "a", {"app.py": edited(1, 9)})
    repo.settled()
    put(repo.source, {"later.py": "1\n"})
    assert changed_lines(repo, revision=1, since_review=True) == ["-line 1", "+edited 1"]
    assert changed_lines(repo, revision=2, since_review=True) == ["-line 9", "+edited 9"]
    assert files(repo, revision=2) == ["app.py"] and files(repo, since_review=True) == ["app.py", "later.py"]
    assert repo.call("code_diff")["reviewed"] == {"revision": 1, "verdict": "rejected", "comment": "More."}
    assert repo.call("code_diff", revision=1, format="file", path="app.py")["content"] == edited(1)
    refusal("not_found", repo.call, "code_diff", revision=2, format="file", path="later.py")
    refusal("not_found", files, repo, revision=3)
    refusal("invalid_arguments", files, repo, revision=1, node_id="a")
