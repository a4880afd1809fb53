"""`stretto ship` where the agent and the person commit, amend and pull around a run."""

import re
import shutil
import subprocess

import pytest

from git.changing import ROLES
from git.shipping import LINES, Repo, pull, push_theirs
from support import git, seq

pytestmark = pytest.mark.slow

WORK = {"app.txt": LINES + "the run's\n"}


@pytest.fixture
def repo(bench, cli, tmp_path):
    return Repo(bench, cli, tmp_path)


def commit(repo, *words):
    repo.git("add", "-A", ":/")
    repo.git("commit", *(words or ("-m", "The agent's")))


def run_again(repo, work):
    repo.bench.call("iteration_start", request="Build more.")
    dispatch = repo.bench.dispatch("build")
    work()
    repo.bench.report(dispatch)
    assert repo.bench.settled()["type"] == "completed"


def ships_without_it_after_the_advised_reset(repo, path):
    said = repo.refuses("--push")
    assert f"took along {path}, which" in said
    repo.git("reset", re.search(r"`git reset (\w+)`", said)[1])
    repo.ship("--push")
    assert "PRIVATE" not in git(repo.remote, "log", "-p", "main")
    return git(repo.remote, "log", "--format=%s", "main").splitlines()


@pytest.mark.parametrize("has_env", [False, True])
def test_the_agents_commits_are_kept_unless_they_took_the_persons_files(repo, has_env):
    def work():
        repo.put({"new.txt": "first\n", "gone.txt": "for a while\n"})
        repo.git("add", "-A")
        repo.git("commit", "-m", "Half way")
        repo.put({"new.txt": "second\n"})
        repo.git("add", "new.txt")
        repo.put({"new.txt": "third\n", "gone.txt": None})

    repo.put({".env": "KEY=1\n"} if has_env else {})
    repo.run(work)
    if has_env:
        assert "took along .env" in repo.refuses("--push", "--include", "gone.txt")
        repo.git("reset", "origin/main")
    else:
        assert "In gone.txt, this would undo or replace a change" in repo.refuses("--push")
    repo.ship("--push", *["--include", "gone.txt"] * (not has_env))
    assert repo.git("log", "--format=%s").split("\n") == ["Build it.", *["Half way"] * (not has_env), "Start"]
    assert (repo.git("show", "HEAD:new.txt"), repo.git("status", "--porcelain")) == ("third", "?? .env" * has_env)
    repo.check_clone()


@pytest.mark.parametrize("when", ["during", "after"])
@pytest.mark.parametrize("way", ["amend", "reset"])
def test_what_the_person_took_out_of_an_earlier_commit_is_not_committed_again(repo, way, when):
    def take_out():
        if way == "reset":
            repo.git("reset", "HEAD~1")
        else:
            repo.git("reset", "HEAD~1", "--", ".env", "app.txt")
            repo.git("commit", "--amend", "--no-edit")

    def work():
        repo.put({"app.txt": mine + "the run's\n"})
        if when == "during":
            take_out()

    repo.put({".env": "KEY=1\n", "app.txt": (mine := "KEY=2\n" + LINES), "other.txt": "mine\n"})
    repo.git("add", "-A")
    repo.git("commit", "-m", "Too much")
    repo.run(work)
    if when == "after":
        take_out()
    said = repo.ship("--push")
    assert "Stays uncommitted:\n  .env\n  app.txt\n" in said and "earlier commits" not in said
    assert repo.committed() == ["app.txt"] and "KEY" not in git(repo.remote, "log", "-p", "main")
    assert git(repo.remote, "show", "main:app.txt") == LINES + "the run's\n"


@pytest.mark.parametrize("way", ["pulled", "rewound"])
def test_a_commit_that_the_folder_has_lost_is_not_undone_unasked(repo, way):
    theirs = {"news.txt": "theirs\n", "app.txt": "theirs\n" + LINES}

    def work():
        if way == "pulled":
            pull(repo, theirs)
            repo.put({"news.txt": None})
        repo.put({"app.txt": LINES + "the run's\n"})

    repo.run(work)
    if way == "rewound":
        repo.put(theirs)
        repo.git("add", "-A")
        repo.git("commit", "-m", "Mine")
        repo.bench.person("run_rewind", node_id="build", code=True)
        dispatch = repo.bench.dispatch("build")
        repo.put({"news.txt": None} if (repo.folder / "news.txt").exists() else {})
        work()
        repo.bench.report(dispatch)
        assert repo.bench.settled()["type"] == "completed"
    assert "In app.txt, news.txt, this would undo or replace a change" in repo.refuses("--unchecked")
    repo.put({**theirs, "app.txt": theirs["app.txt"] + "the run's\n"})
    assert "ran again on it, and passed" in repo.ship("--push", "--include", "app.txt")
    assert repo.committed() == ["app.txt"] and repo.git("status", "--porcelain") == ""


def test_what_the_run_pushed_and_then_took_back_does_not_stay(repo):
    def work():
        repo.put({"app.txt": LINES + "TOKEN\n"})
        repo.git("commit", "-am", "Half way")
        pull(repo, {"app.txt": "theirs\n" + LINES})
        repo.git("push")
        repo.put({"app.txt": "theirs\n" + LINES + "the run's\n"})

    repo.run(work)
    assert "It is the code that the run checked" in repo.ship("--push")
    assert git(repo.remote, "show", "main:app.txt") == "theirs\n" + LINES + "the run's\n"


@pytest.mark.parametrize("path", ["other.txt", "../sibling.txt", "for-a-while.txt"])
def test_an_agents_commit_holds_nothing_beside_the_diff_unasked(bench, cli, tmp_path, path):
    def work():
        repo.put({"new.txt": "new\n", path: "KEY=1\n"})
        repo.git("add", "-A", ":/")
        repo.git("commit", "-m", "Half way")
        if path == "for-a-while.txt":
            repo.git("rm", path)
            repo.git("commit", "-m", "Tidy")

    repo = Repo(bench, cli, tmp_path, "shop")
    repo.put({} if path == "for-a-while.txt" else {path: "KEY=1\n"})
    repo.run(work)
    assert f"took along {path}, which the run's diff does not show" in repo.refuses("--push")
    repo.ship("--push", "--include", path)


@pytest.mark.parametrize("folder", ["", "shop"])
def test_a_secret_that_the_agent_committed_and_removed_is_not_pushed(bench, cli, tmp_path, folder):
    def work():
        for line in (f"TOKEN = {token}\n", "TOKEN = None\n"):
            repo.put({"app.txt": LINES + line, "other.txt": f"{len(line)}\n"})
            repo.git("commit", "-am", "Half way")

    repo, token = Repo(bench, cli, tmp_path, folder), "ghp_" + "a1B2" * 9
    repo.run(work)
    said = repo.refuses("--push")
    assert "took along a secret in app.txt, which" in said and token not in said
    repo.git("reset", "origin/main")
    repo.ship("--push")
    assert token not in git(repo.remote, "log", "-p", "main")


@pytest.mark.parametrize("work", [{}, {"old.txt": "KEY=1\n"}])
def test_a_file_that_a_commit_took_out_of_git_is_not_put_back_unasked(repo, work):
    repo.run({"new.txt": "", **work})
    repo.git("rm", "--cached", "old.txt")
    repo.git("commit", "-m", "Out")
    assert "ignore or remove it" in repo.refuses()
    repo.put({".git/info/exclude": "old.txt\n"})
    repo.ship()
    assert repo.committed() == ["new.txt"] and (repo.folder / "old.txt").exists()


@pytest.mark.parametrize("way", ["amend", "rebase"])
@pytest.mark.parametrize("path", ["other.txt", "../sibling.txt"])
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_file_of_a_rewritten_commit_may_not_take_the_persons_edit_along(bench, cli, tmp_path, way, path, is_edited):
    def work():
        repo.put(WORK)
        commit(repo, *["--amend", "--no-edit"] * (way == "amend"))
        if way == "rebase":
            pull(repo, {"news.txt": "theirs\n"})

    repo = Repo(bench, cli, tmp_path, "shop")
    repo.put({path: "mine\n"})
    commit(repo, "-m", "Mine")
    repo.put({path: "mine\nPRIVATE\n"} if is_edited else {})
    repo.run(work)
    if is_edited:
        log = ships_without_it_after_the_advised_reset(repo, path)
        assert log == ["Build it.", "Mine", *["Theirs"] * (way == "rebase"), "Start"]
    else:
        assert "It is the code that the run checked" in repo.ship("--push")


@pytest.mark.parametrize("has_the_runs_file", [False, True])
def test_a_commit_after_the_run_may_be_the_agents_if_it_has_the_runs_files(repo, has_the_runs_file):
    repo.put({"notes.txt": "PRIVATE\n"})
    repo.run(WORK)
    repo.git("add", "-A" if has_the_runs_file else "notes.txt")
    repo.git("commit", "-m", "Later", "--date=2099-01-01T00:00:00")
    if has_the_runs_file:
        assert ships_without_it_after_the_advised_reset(repo, "notes.txt") == ["Build it.", "Start"]
    else:
        assert "It is the code that the run checked" in repo.ship()


def test_what_a_merge_took_along_is_found_and_no_reset_is_advised(repo):
    def work():
        repo.put(WORK)
        repo.git("commit", "-am", "The agent's")
        push_theirs(repo, {"app.txt": LINES + "theirs\n"})
        with pytest.raises(subprocess.CalledProcessError):
            repo.git("pull", "--no-rebase")
        repo.put({"app.txt": LINES + "theirs\nthe run's\n"})
        commit(repo, "--no-edit")

    repo.put({"notes.txt": "PRIVATE\n"})
    repo.run(work)
    assert "took along notes.txt, which" in (said := repo.refuses("--push")) and "git reset" not in said


@pytest.mark.parametrize("first_line", ["", "PRIVATE, reworded\n"])
def test_a_commit_of_a_file_with_earlier_work_passes_only_if_it_has_none_of_that(repo, first_line):
    def work():
        repo.put({"app.txt": first_line + WORK["app.txt"]})
        commit(repo)
        repo.put({"app.txt": (first_line or "PRIVATE\n") + WORK["app.txt"]})

    repo.put({"app.txt": "PRIVATE\n" + LINES})
    repo.run(work)
    if first_line:
        assert "took along app.txt" in repo.refuses("--push")
    else:
        repo.ship("--push")
        assert git(repo.remote, "show", "main:app.txt") == WORK["app.txt"]


def test_the_advised_reset_keeps_what_was_pulled(repo):
    repo.put({"notes.txt": "PRIVATE\n"})
    repo.run(lambda: (pull(repo, {"news.txt": "theirs\n"}), repo.put(WORK), commit(repo)))
    assert ships_without_it_after_the_advised_reset(repo, "notes.txt") == ["Build it.", "Theirs", "Start"]


@pytest.mark.parametrize("when", ["before", "during"])
def test_an_amended_shipment_is_looked_at_like_any_commit(repo, when):
    def work():
        if when == "during":
            repo.ship("--context", "iter-1")
        repo.put(WORK)
        commit(repo, "--amend", "--no-edit")

    repo.run()
    if when == "before":
        repo.ship()
    repo.put({"notes.txt": "PRIVATE\n"})
    run_again(repo, work)
    assert re.search("took along .*notes.txt, which", repo.refuses("--push"))


@pytest.mark.parametrize("is_rebased", [False, True])
def test_a_run_that_was_shipped_meanwhile_is_not_taken_along(repo, is_rebased):
    def work():
        repo.ship("--context", "iter-1")
        repo.put({"app.txt": WORK["app.txt"] + "more\n"})
        commit(repo)
        if is_rebased:
            pull(repo, {"news.txt": "theirs\n"})

    repo.run({**WORK, "new.txt": "new\n"})
    run_again(repo, work)
    assert "It is the code that the run checked" in repo.ship("--push")


@pytest.mark.parametrize("include", [[], ["--include", "app.txt"]])
def test_a_line_that_was_pulled_after_the_run_stays(repo, include):
    repo.run(lambda: (repo.put(WORK), commit(repo), repo.put({"app.txt": WORK["app.txt"] + "more\n"})))
    pull(repo, {"app.txt": "theirs\n" + LINES})
    repo.ship("--push", "--without-edits", *include)
    assert git(repo.remote, "show", "main:app.txt") == f"theirs\n{LINES}the run's\nmore\n"


def test_including_a_file_that_was_pulled_during_the_run_still_leaves_later_edits_out(repo):
    checked = f"theirs\n{LINES}mine\nthe run's\n"
    repo.put({"app.txt": LINES + "mine\n"})
    repo.run(lambda: (pull(repo, {"app.txt": "theirs\n" + LINES}), repo.put({"app.txt": checked})))
    repo.put({"app.txt": checked.replace("line 10\n", "line 10\nPRIVATE\n")})
    repo.ship("--push", "--without-edits", "--include", "app.txt")
    assert git(repo.remote, "show", "main:app.txt") == checked


@pytest.mark.parametrize(
    ("theirs", "left", "is_kept"),
    [
        ("theirs\nline 5\nline 6\n", "theirs\nthe run's\nline 5\nline 6\n", True),
        ("theirs\nline 6\n", "theirs\nthe run's\n", True),
        ("theirs\nline 5\nline 6\n", "the run's\nline 5\nline 6\n", False),
        ("theirs\nline 6\n", "theirs\nline 5\nline 6\n", False),
        ("line 6\n", "line 5  # noqa\nline 6\n", False),
        ("theirs\nline 6\nline 5\n", "theirs\nthe run's\nline 5\nline 6\n", False),
        ("theirs\nline 5\nline 6\n", "the run's\nline 5\nline 6\ntheirs\n", False),
    ],
)
def test_the_run_may_write_right_beside_a_pulled_change_but_not_over_it(repo, theirs, left, is_kept):
    theirs, left = ({"app.txt": LINES.replace("line 5\nline 6\n", lines)} for lines in (theirs, left))
    repo.run(lambda: (pull(repo, theirs), repo.put(left)))
    assert "the code that the run checked" in repo.ship() if is_kept else "would undo or replace" in repo.refuses()


@pytest.mark.parametrize(
    ("before", "after"), [("\n\ndef mine():\n    pass\n", ""), ("", "\n\ndef mine():\n    pass\n")]
)
@pytest.mark.parametrize(("name", "old"), [("app.txt", LINES), ("news.txt", "")], ids=["old", "new"])
def test_the_run_may_add_a_function_beside_a_pulled_one(repo, name, old, before, after):
    theirs = "\n\ndef theirs():\n    return 1\n"
    repo.run(lambda: (pull(repo, {name: old + theirs}), repo.put({name: old + before + theirs + after})))
    assert "It is the code that the run checked" in repo.ship()


def test_an_included_file_keeps_the_persons_resolution_of_a_later_pull(repo):
    repo.run(WORK)
    pull(repo, {"app.txt": LINES + "theirs\n"})
    repo.put({"app.txt": (resolved := LINES + "theirs\nthe run's\n")})
    repo.git("reset")
    assert "Include a file to commit it whole" in repo.refuses("--push", "--without-edits")
    repo.ship("--push", "--without-edits", "--include", "app.txt")
    assert git(repo.remote, "show", "main:app.txt") == resolved


@pytest.mark.parametrize("words", [[], ["--no-receipt"]])
@pytest.mark.parametrize("is_amended", [False, True])
def test_another_projects_shipment_is_not_taken_along_unless_it_is_amended(bench, cli, tmp_path, words, is_amended):
    def work():
        bench.person("project_init", project_name="web", project_dir=str(repo.top / "web"), workflow=str(pack))
        bench.call("iteration_start", project_name="web", request="Build the page.")
        task = bench.call("role_dispatch", project_name="web", role="dev")["dispatchId"]
        repo.put({"../web/page.txt": "page\n"})
        bench.call("dispatch_report", project_name="web", dispatch_id=task, status="completed", next=True)
        cli("ship", "web", "--yes", *words)
        if is_amended:
            commit(repo, "--amend", "--no-edit")
        repo.put(WORK)

    repo = Repo(bench, cli, tmp_path, "shop")
    pack = bench.pack(seq("page"), name="web", roles=ROLES)
    repo.put({".env": "PRIVATE\n"} if is_amended else {})
    repo.run(work)
    assert ".env" in repo.refuses("--push") if is_amended else "It is the code that the run checked" in repo.ship()


def test_a_receipt_in_a_commit_does_not_make_it_a_shipment(repo):
    repo.put({".env": "PRIVATE\n", "web/.stretto/receipts/iter-1.receipt.json": "{}"})
    repo.run(lambda: (commit(repo), repo.put(WORK)))
    assert ships_without_it_after_the_advised_reset(repo, ".env") == ["Build it.", "Start"]


def test_a_secret_that_was_shipped_before_a_rewind_and_then_removed_is_not_pushed(repo):
    token = "ghp_" + "a1B2" * 9
    repo.run({"app.txt": LINES + f"TOKEN = {token}\n"})
    repo.ship()
    repo.bench.person("run_rewind", node_id="build")
    dispatch = repo.bench.dispatch("build")
    repo.put({"app.txt": LINES + "TOKEN = None\n"})
    repo.bench.report(dispatch)
    assert repo.bench.settled()["type"] == "completed"
    assert "took along a secret in app.txt" in repo.refuses("--push")
    repo.git("reset", "origin/main")
    repo.ship("--push")
    assert token not in git(repo.remote, "log", "-p", "main")


def test_a_shipment_whose_push_failed_is_pushed_after_a_rebase(repo):
    repo.put({"helper.txt": "mine\n"})
    repo.run()
    push_theirs(repo, {"news.txt": "theirs\n"})
    repo.ship("--push", "--include", "helper.txt", status=1)
    repo.git("pull", "--rebase")
    repo.ship("--push")
    assert git(repo.remote, "show", "main:helper.txt") == "mine\n"


def test_the_agent_may_make_a_repositorys_first_commit(repo):
    shutil.rmtree(repo.top / ".git")
    repo.git("init")
    repo.run(lambda: (repo.put(WORK), commit(repo)))
    assert "took along" in repo.refuses()
    assert "It is the code that the run checked" in repo.ship("--include", ".")


def test_the_run_may_revert_a_commit_and_go_on_from_there(repo):
    repo.put({"app.txt": LINES + "bad\n"})
    commit(repo, "-m", "Bad")
    repo.run(lambda: (repo.git("revert", "--no-edit", "HEAD"), repo.put({"app.txt": LINES + "bad\ngood\n"})))
    assert "It is the code that the run checked" in repo.ship()


@pytest.mark.parametrize("name", ["app.txt", "moved.txt"])
def test_a_renamed_file_of_the_persons_is_included_under_both_names(repo, name):
    repo.put({"app.txt": LINES + "mine\n"})
    repo.run(lambda: (repo.folder / "app.txt").rename(repo.folder / "moved.txt"))
    repo.ship("--include", name)
    assert (repo.committed(), repo.git("status", "--porcelain")) == (["app.txt", "moved.txt"], "")


def test_a_run_waits_for_the_one_that_added_its_file(repo):
    repo.run()
    run_again(repo, lambda: repo.put({"new.txt": "new\nnewer\n", **WORK}))
    assert "new.txt, which iter-1 added and has not shipped" in repo.refuses()
    repo.ship("--context", "iter-1", "--without-edits")
    repo.ship("--context", "iter-2")
    assert (repo.committed(), repo.git("status", "--porcelain")) == (["app.txt", "new.txt"], "")


def test_a_push_that_needs_the_persons_merge_says_so(repo):
    repo.run()
    push_theirs(repo, {"news.txt": "theirs\n"})
    assert "`git push`" not in repo.ship("--push", status=1)
    repo.git("pull", "--no-rebase", "--no-edit")
    assert "which only `git push` sends" in repo.ship("--push", status=1)
    repo.git("push")
    assert "and on origin" in repo.ship("--push")
