"""`stretto rewind --code`."""

import shlex
import sys

import pytest

from git.changing import LINES, ROLES, changed_lines, do, edited, files, put, state
from stretto_git import folder_changes, snapshots
from stretto_git.snapshot_store import LARGEST_NEW_FILE
from support import eventually, gate, git, goto, loop, par, refusal, seq, task
from tests_plugin.playing import ADDS, BUGGY, DOUBLES, ZERO, Play

AGAIN = gate({"type": "code_approved"}, otherwise=goto("a", 3))


def rewind(bench, node):
    return bench.person("run_rewind", node_id=node, code=True)["code"]


def test_the_folder_goes_back_and_one_command_brings_the_work_back(repo, cli):
    put(repo.source, {"staged.py": "1\n", "folder/only": "1\n"})
    git(repo.source, "add", "staged.py")
    repo.start(seq("a", "b", "c"), roles=ROLES)
    do(repo, "a", {"app.py": edited(1)})
    put(repo.source, {"by-hand.py": "1\n"})
    before, index = state(repo.source), (repo.source / ".git" / "index").read_bytes()
    do(repo, "b", {"app.py": edited(1, 2), "new/b.py": b"\0\r\n", "staged.py": None, "folder/only": None})
    (repo.source / "folder").rmdir()
    repo.dispatch("c")
    put(repo.source, {"folder": "unfinished\n"})
    (repo.source / "by-hand.py").chmod(0o755)
    after = state(repo.source)
    said = cli("rewind", "p", "b", "--code", "--yes").out
    assert state(repo.source) == before and not (repo.source / "new").exists() and repo.ready() == ["b"]
    assert (repo.source / ".git" / "index").read_bytes() == index
    assert [file["path"] for file in repo.status()["changes"]["files"]] == ["app.py", "by-hand.py"]
    assert files(repo, node_id="b") == files(repo, node_id="c") == []

    do(repo, "b", {"app.py": edited(1, 9)})
    assert changed_lines(repo, node_id="b") == ["-line 9", "+edited 9"]
    second = state(repo.source)
    for wanted in (after, second):
        [command] = [line.partition("stretto ")[2] for line in said.splitlines() if "--bring-back" in line]
        said = cli(*shlex.split(command), "--yes").out
        assert state(repo.source) == wanted
        assert [file["path"] for file in repo.status()["changes"]["files"]] == files(repo)
    assert "It has 1, 2, 3." in cli("rewind", "p", "--bring-back", "9", "--yes", status=1).err


def test_every_attempt_goes_and_the_work_of_other_nodes_stays(repo):
    repo.start(seq("a", "b", AGAIN), roles=ROLES)
    do(repo, "a", {"app.py": edited(1)})
    do(repo, "b", {"app.py": edited(1, 15)})
    repo.settled()
    repo.reject("code")
    do(repo, "a", {"app.py": edited(1, 15, 30)})
    do(repo, "b", {"b.py": "1\n"})
    assert rewind(repo, "b")["files"] == ["app.py", "b.py"]
    assert (repo.source / "app.py").read_text() == edited(1, 30)
    assert changed_lines(repo, node_id="a") == changed_lines(repo)
    rewind(repo, "a")
    assert files(repo) == [] and repo.status()["changes"]["total"] == 0


def test_a_loop_keeps_its_earlier_rounds(repo):
    repo.start(loop(3, seq("a", "b")), roles=ROLES)
    for node, name in ("a1", "b2", "a3"):
        do(repo, node, {name: name})
    assert rewind(repo, "a")["files"] == ["3"]


def test_nothing_is_rewound_if_work_that_stays_is_entangled(repo):
    repo.start(seq(par("a", "b"), "c"), roles=ROLES)
    do(repo, "a", {"app.py": edited(1), "a.py": "1\n"})
    do(repo, "b", {"app.py": edited(1, 2)})
    before = state(repo.source)
    assert "app.py" in refusal("cannot_merge", rewind, repo, "a").message
    assert state(repo.source) == before and repo.ready() == ["c"] and not repo.events("run.rewound")


@pytest.mark.parametrize("place", ["top", "subfolder", "no repository"])
def test_a_file_that_was_ignored_or_is_too_large_is_spared(bench, tmp_path, place):
    top = tmp_path / "top"
    bench.source = top / "inner" if place == "subfolder" else top
    put(top, {".gitignore": ".env\n"})
    put(bench.source, {".env": "secret\n", "app.py": LINES})
    if place != "no repository":
        git(top, "init")
    bench.start(seq("a", "b"), roles=ROLES)
    do(bench, "a", {".gitignore": "!.env\n", "a.py": "1\n", "huge": b"#" * (LARGEST_NEW_FILE + 1)})
    replaced = rewind(bench, "a")
    assert replaced["spared"] == [".env", "huge"] and replaced["files"] == [".gitignore", "a.py"]
    assert (bench.source / ".env").read_text() == "secret\n" and (bench.source / "huge").exists()


def test_a_file_that_is_ignored_now_is_not_written_over(repo):
    put(repo.source, {"notes": "old\n"})
    repo.start(seq("a", "b"), roles=ROLES)
    do(repo, "a", {".gitignore": "notes\n", "notes": "the only copy\n"})
    before = state(repo.source)
    assert "notes" in refusal("cannot_merge", rewind, repo, "a").message
    assert state(repo.source) == before and repo.ready() == ["b"]


def test_a_rewind_that_was_broken_off_is_finished_by_the_next(repo, monkeypatch):
    repo.start(seq("a", "b"), roles=ROLES)
    before = state(repo.source)
    do(repo, "a", {"app.py": edited(1), "a.py": "1\n"})
    after = state(repo.source)

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(folder_changes.Writer, "_link_in", stop)
        rewind(repo, "a")
    assert not (repo.source / "app.py").exists() and repo.ready() == ["b"]
    copy = rewind(repo, "a")["copy"]
    assert state(repo.source) == before
    [kept] = repo.data.rglob(f"refs/replaced/iter-1/{copy}")
    kept.with_name(f"{copy + 1}.lock").touch()  # As git leaves it when it is killed.
    repo.person("code_bring_back", number=copy)
    assert state(repo.source) == after


def test_a_file_that_cannot_be_replaced_leaves_the_others_as_they_were(repo, monkeypatch):
    repo.start(seq("a", "b"), roles=ROLES)
    do(repo, "a", {"app.py": edited(1), "a.py": "1\n"})
    after, step = state(repo.source), folder_changes.Writer._step
    monkeypatch.setattr(folder_changes.Writer, "_step", lambda *all: all[1].path != "app.py" and step(*all))
    refusal("git_failed", rewind, repo, "a")
    assert state(repo.source) == after and repo.ready() == ["b"]


def test_the_copy_outlasts_pruning_and_the_project(repo, monkeypatch):
    monkeypatch.setattr(snapshots, "ENDED_RUNS_KEPT", 1)
    repo.start(seq("a", "b"), roles=ROLES)
    do(repo, "a", {"a.py": "the only copy\n"})
    rewind(repo, "a")
    for _ in range(2):
        repo.person("run_abort")
        repo.call("iteration_start", request="Again.")
    refusal("no_snapshot", files, repo, context="iter-1")
    refusal("role_busy", repo.person, "code_bring_back", number=1, context="iter-1")
    repo.person("run_abort")
    repo.person("code_bring_back", number=1, context="iter-1")
    assert (repo.source / "a.py").read_text() == "the only copy\n"
    repo.person("project_unregister")
    assert [path.read_text() for path in repo.data.rglob("rewound/iter-1-1/a.py")] == ["the only copy\n"]


def test_it_waits_for_an_agent_that_may_still_write_and_for_the_runs_branch(repo):
    repo.start(seq(task("a")), roles=ROLES)
    script = "import time; open('begun', 'w'); time.sleep(100)"
    with repo.engine.drive("p", agents={"*": {"agent": "command", "with": {"run": [sys.executable, "-c", script]}}}):
        eventually((repo.source / "begun").exists)
        refusal("role_busy", rewind, repo, "a")
    git(repo.source, "switch", "-c", "other")
    refusal("folder_moved", rewind, repo, "a")
    git(repo.source, "switch", "main")
    assert rewind(repo, "a")["files"] == ["begun"]


@pytest.mark.slow
@pytest.mark.parametrize("node", ["reproduce", "fix"])
def test_the_tests_that_went_with_the_code_are_not_asked_about(bench, node):
    play, fixed = Play(bench), {"calc.py": BUGGY.replace("a + 2", "a * 2")}
    play.register()
    play.start()
    play.do("reproduce", {"tests/test_double.py": DOUBLES})
    play.do("fix", {**fixed, "tests/test_more.py": ADDS + ZERO})
    assert play.settled()["type"] == "completed"
    rewind(bench, node)
    if node == "reproduce":
        play.do("reproduce", {"tests/test_twice.py": DOUBLES})
    play.do("fix", fixed)
    assert play.answer()["type"] == "completed" and play.asked == []
