"""A run has one working folder, and a folder has one open run that writes source."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from stretto import Caller
from stretto_git.local import LocalWorkspace
from stretto_hookspecs import StrettoError
from support import PERSON, eventually, gate, git, goto, refusal, seq, task

IS_GOOD = {"type": "command", "run": [sys.executable, "-c", "exit(open('app.txt').read() != 'good')"]}
FLOW = seq("build", gate(IS_GOOD, otherwise=goto("build", 3)))
PATCH = seq("mend", gate(IS_GOOD, id="patch-gate"), id="patch")


@pytest.fixture
def repo(bench):
    bench.source.mkdir()
    (bench.source / "app.txt").write_text("old")
    git(bench.source, "init")
    git(bench.source, "add", "-A")
    git(bench.source, "commit", "-m", "Start")
    return bench


def work(bench, started, text, node="build", name="app.txt"):
    context = started["context"]
    dispatch = bench.dispatch(node, context=context)
    Path(started["dir"], name).write_text(text)
    bench.report(dispatch)
    return eventually(lambda: (action := bench.status(context=context)["nextAction"])["type"] != "wait" and action)


def test_two_runs_are_each_checked_in_their_own_folder(repo):
    repo.init(FLOW)
    first = repo.call("iteration_start")
    assert "worktree" in refusal("run_open", repo.call, "iteration_start").message
    second = repo.call("iteration_start", worktree=True)
    assert first["dir"] == str(repo.source) != second["dir"]
    assert [run["dir"] for run in repo.status()["openRuns"]] == [first["dir"], second["dir"]]
    assert repo.status()["context"] == "iter-1"
    assert repo.call("project_status", Caller(folder=second["dir"]))["context"] == "iter-2"
    assert work(repo, second, "good")["type"] == "completed"
    assert work(repo, first, "bad")["type"] == "dispatch"


def test_runs_that_start_together_get_their_own_ids_and_folders(repo):
    repo.init(FLOW)
    with ThreadPoolExecutor() as pool:
        started = list(pool.map(lambda _: repo.call("iteration_start", worktree=True), range(4)))
    assert len({run["dir"] for run in started}) == 4
    assert all(run["context"] in run["dir"] for run in started)


@pytest.mark.parametrize("first_fails", [False, True])
def test_a_slow_start_does_not_keep_the_next_from_getting_ready(repo, monkeypatch, first_fails):
    repo.init(FLOW)
    snapshot, first_is_in, second_is_ready = LocalWorkspace.snapshot, threading.Event(), threading.Event()

    def slow_at_first(workspace, label):
        if first_is_in.is_set():
            second_is_ready.set()
        else:
            first_is_in.set()
            assert second_is_ready.wait(100)
            if first_fails:
                raise StrettoError("no_workspace", "The disk is full.")
        return snapshot(workspace, label)

    monkeypatch.setattr(LocalWorkspace, "snapshot", slow_at_first)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(repo.call, "iteration_start", worktree=True)
        assert first_is_in.wait(100)
        second = repo.call("iteration_start", worktree=True)
    assert (first.exception() is not None, second["context"]) == (first_fails, "iter-2")
    assert list(repo.status()["contexts"]) == ["iter-1", "iter-2"][first_fails:]
    assert work(repo, second, "good")["type"] == "completed"
    assert [file["path"] for file in repo.status(context="iter-2")["changes"]["files"]] == ["app.txt"]
    assert repo.call("iteration_start", worktree=True)["context"] == "iter-3"


def test_runs_in_worktrees_share_the_projects_commands_and_issues(repo):
    check = {"type": "command", "name": "test"}
    repo.init(seq("build", gate(check)), patchRoot=seq("mend", gate(check, id="patch-gate"), id="patch"))
    repo.person("config_set", key="commands.test", value=["grep", "good", "app.txt"])
    passive = repo.call("iteration_start", worktree=True)
    issue = repo.call("issue_create", Caller(folder=passive["dir"]), title="Wrong")["issue"]["id"]
    repo.call("patch_start", issue_id=issue, worktree=True)
    agent = {"agent": "command", "with": {"run": [sys.executable, "-c", "open('app.txt', 'w').write('good')"]}}
    with repo.engine.drive("p", context="patch-1", agents={"*": agent}) as driver:
        assert work(repo, passive, "good")["type"] == "completed"
        assert driver.wait(100)
    assert repo.status()["contexts"] == {"iter-1": "completed", "patch-1": "completed"}
    assert repo.call("issue_list", PERSON)["issues"][0]["status"] == "closed"
    assert (repo.source / "app.txt").read_text() == "old"


def test_a_worktree_that_exists_holds_a_run_and_serves_no_other(repo, tmp_path):
    repo.init(FLOW)
    repo.call("iteration_start")
    git(repo.source, "worktree", "add", tmp_path / "mine")
    there = Caller(folder=str(tmp_path / "mine"))
    assert repo.call("project_status", there)["context"] is None
    refusal("no_run", repo.call, "role_dispatch", there, role="dev")
    refusal("other_worktree", repo.call, "role_dispatch", there, role="dev", context="iter-1")
    refusal("invalid_path", repo.call, "iteration_start", folder=str(tmp_path))
    assert repo.call("iteration_start", there)["dir"] == str(tmp_path / "mine")
    refusal("run_open", repo.call, "iteration_start", folder=str(tmp_path / "mine"))


def test_a_verdict_from_outside_is_not_given_to_a_guessed_run(repo):
    repo.init(seq("build", gate({"type": "code_approved"})))
    runs = [repo.call("iteration_start", worktree=True) for _ in range(2)]
    assert [work(repo, run, "good")["type"] for run in runs] == ["review", "review"]
    refusal("ambiguous_artifact", repo.approve, "code")
    inside = Caller("person", "ann", "terminal", folder=runs[0]["dir"])
    assert repo.call("artifact_approve", inside, artifact_id="code", approved=True)["context"] == "iter-1"


def test_a_patch_gets_a_worktree_once_the_iteration_has_changed_source(repo):
    repo.init(FLOW, patchRoot=PATCH)
    work(repo, repo.call("iteration_start"), "half done")
    patch = repo.call("patch_start")
    assert Path(patch["dir"], "app.txt").read_text() == "old"
    assert repo.dispatch("build", context="iter-1")


def test_before_that_the_iteration_gives_way_and_the_patchs_change_is_not_its_own(repo):
    repo.init(FLOW, patchRoot=PATCH)
    iteration, patch = repo.call("iteration_start"), repo.call("patch_start")
    assert patch["dir"] == iteration["dir"]
    assert "patch-1" in refusal("role_busy", repo.dispatch, "build", context="iter-1").message
    assert work(repo, patch, "good", "mend")["type"] == "completed"
    eventually(lambda: "No file has changed" in repo.read("code")["content"])
    work(repo, iteration, "more", name="feature.txt")
    assert [file["path"] for file in repo.status()["changes"]["files"]] == ["feature.txt"]


def test_a_task_in_another_folder_excuses_no_stray_write(repo):
    roles = {"tester": "---\nwrites: [tests/**]\n---\nYou test."}
    repo.init(seq(task("test", role="tester")), roles=roles, patchRoot=seq("mend", id="patch"))
    repo.call("iteration_start")
    dispatch = repo.dispatch("test", "tester")
    repo.dispatch("mend", context=repo.call("patch_start", worktree=True)["context"])
    (repo.source / "app.txt").write_text("stray")
    refusal("outside_writes", repo.report, dispatch)


@pytest.mark.parametrize("way_on", ["back", "accepted", "declined, then back"])
def test_a_run_waits_while_its_branch_is_switched(repo, way_on):
    repo.init(FLOW)
    repo.call("iteration_start")
    dispatch = repo.dispatch("build")
    git(repo.source, "switch", "-c", "other")
    (repo.source / "app.txt").write_text("good")
    refusal("folder_moved", repo.report, dispatch)
    (request,) = repo.next()["requests"]
    assert repo.next()["type"] == "decide" and "the branch other" in request["summary"]
    if way_on != "back":
        repo.person("request_confirm", request_id=request["id"], confirmed=way_on == "accepted")
    if way_on != "accepted":
        refusal("folder_moved", repo.report, dispatch)
        git(repo.source, "switch", "main")
    repo.report(dispatch)
    assert repo.settled()["type"] == "completed"
    assert repo.status()["branch"] == ("other" if way_on == "accepted" else "main")


def test_work_moves_up_with_its_code_and_its_issue_but_not_down(repo):
    repo.pack(FLOW, name="lax")
    repo.init(FLOW, patchRoot=PATCH)
    issue = repo.call("issue_create", title="Wrong")["issue"]["id"]
    patch = repo.call("patch_start", issue_id=issue, worktree=True)
    repo.dispatch("mend")
    Path(patch["dir"], "begun.txt").write_text("x")
    larger = repo.call("iteration_start", replaces="patch-1")
    assert larger["dir"] == patch["dir"] and repo.status()["contexts"]["patch-1"] == "cancelled"
    asked = refusal("needs_person", repo.call, "iteration_start", replaces="iter-1", workflow="lax")
    repo.person("request_confirm", request_id=asked.details["requestId"], confirmed=False)
    assert work(repo, larger, "good")["type"] == "completed"
    assert [file["path"] for file in repo.status()["changes"]["files"]] == ["app.txt", "begun.txt"]
    assert repo.call("issue_list", PERSON)["issues"][0]["status"] == "closed"


def test_a_task_in_another_folder_does_not_make_a_stray_write_the_starting_point(repo):
    roles = {"tester": "---\nwrites: [tests/**]\n---\nYou test."}
    repo.init(seq(task("test", role="tester", onFailed=goto("test", 2))), roles=roles, patchRoot=PATCH)
    repo.call("iteration_start")
    first = repo.dispatch("test", "tester")
    (repo.source / "app.txt").write_text("stray")
    repo.report(first, "failed")
    repo.dispatch("mend", context=repo.call("patch_start", worktree=True)["context"])
    refusal("outside_writes", repo.report, repo.dispatch("test", "tester", context="iter-1"))


def test_what_an_iteration_wrote_beside_a_patch_stays_in_its_change(bench):
    """With no commit, the patch can have no worktree."""
    bench.init(seq("build", gate({"type": "code_approved"})), patchRoot=PATCH)
    bench.call("iteration_start")
    building = bench.dispatch("build")
    patch = bench.call("patch_start")
    (bench.source / "feature.txt").write_text("unseen")
    assert work(bench, patch, "good", "mend")["type"] == "completed"
    bench.reopen()
    bench.report(building)
    assert bench.settled()["type"] == "review"
    assert "+unseen" in bench.read("code")["content"]


def test_a_second_patch_does_not_get_round_a_rejection_of_the_first(repo):
    repo.init(FLOW, patchRoot=seq("mend", gate({"type": "code_approved"}, otherwise=goto("mend", 3)), id="patch"))
    assert work(repo, repo.call("patch_start"), "good", "mend")["type"] == "review"
    repo.reject("code")
    assert "code of patch-1 was rejected" in refusal("needs_person", repo.call, "patch_start").message


@pytest.mark.parametrize("place", ["here", "new"])
def test_a_start_that_a_person_confirms_is_made_where_it_was_asked_for(repo, tmp_path, place):
    git(repo.source, "worktree", "add", tmp_path / "mine")
    repo.init(seq("build", gate({"type": "code_approved"}, otherwise=goto("build", 3))), patchRoot=PATCH)
    first = repo.call("iteration_start", worktree=True)
    work(repo, first, "good")
    repo.reject("code")
    there = Caller(folder=str(tmp_path / "mine"))
    asked = refusal("needs_person", repo.call, "patch_start", there, worktree=place == "new")
    repo.person("request_confirm", request_id=asked.details["requestId"])
    folder = repo.status(context="patch-1")["dir"]
    assert folder not in (first["dir"], str(repo.source)) and (folder == there.folder) == (place == "here")
