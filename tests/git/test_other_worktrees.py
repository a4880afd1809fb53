"""An agent that works in a linked worktree of its own is refused, since the checks would not see its changes."""

import json
import subprocess

import pytest

from assistants.guarding import Chat
from mcp_plugin.clients import LEGACY, serve
from stretto import Caller
from support import STRETTO, git, refusal, seq, task


@pytest.fixture(params=["inside", "beside"])
def tree(rig, request):
    (rig.source / "src").mkdir(parents=True)
    (rig.source / "src/a.py").write_text("a")
    git(rig.source, "init")
    git(rig.source, "add", "-A")
    git(rig.source, "commit", "-m", "Start")
    rig.start(seq(task("build")), roles={"dev": "---\nwrites: [src/**]\n---\nYou code."})
    path = rig.source / ".claude/worktrees/x" if request.param == "inside" else rig.tmp / "x"
    git(rig.source, "worktree", "add", path)
    return path


def test_starting_taking_up_and_reporting_are_refused(rig, tree):
    there, here = Caller(folder=str(tree / "src")), Caller(folder=str(rig.source))
    for operation, arguments in {"iteration_start": {}, "patch_start": {}, "role_dispatch": {"role": "dev"}}.items():
        message = refusal("other_worktree", rig.call, operation, there, **arguments).message
        assert f"work in {rig.source}" in message
    assert rig.call("project_status", there)["nextAction"]["tasks"]
    report = {"dispatch_id": rig.call("role_dispatch", here, role="dev")["dispatchId"], "status": "completed"}
    (tree / "stray.txt").write_text("Another session's work")
    git(rig.source, "worktree", "add", rig.source / "later")
    refusal("other_worktree", rig.call, "dispatch_report", there, **report)
    assert rig.call("dispatch_report", here, **report)["status"] == "completed"


def test_a_tasks_worktree_and_one_that_is_the_project_are_fine(rig, tree):
    own = rig.data / "p/iter-1/worktrees/dispatch-1"
    git(rig.source, "worktree", "add", own)
    assert rig.call("role_dispatch", Caller(folder=str(own)), role="dev")["dispatchId"]
    rig.engine.call("project_init", {"project_name": "x", "project_dir": str(tree)})
    for folder in (tree, rig.source):
        assert rig.engine.call("source_folder", {"project_name": "x"}, caller=Caller(folder=str(folder)))


def test_the_guard_goes_by_the_sessions_folder(rig, tree):
    chat, call = Chat(rig), ("mcp__stretto__role_dispatch", {"project_name": "p", "role": "dev"})
    assert f"the git worktree {tree}" in chat.denial(*call, cwd=str(tree / "src"))
    assert chat.denial(*call) is None


@pytest.mark.slow
@pytest.mark.parametrize("tree", ["inside"], indirect=True)
def test_the_command_line_and_the_server_go_by_their_own_folder(rig, tree, monkeypatch):
    monkeypatch.setenv("STRETTO_DATA_DIR", str(rig.data))
    arguments = {"project_name": "p", "role": "dev"}
    words = [*STRETTO, "call", "role_dispatch", json.dumps(arguments)]
    done = subprocess.run(words, cwd=tree, capture_output=True, text=True)
    assert done.returncode
    assert "comes from the git worktree" in done.stdout + done.stderr
    with serve(LEGACY, cwd=tree) as assistant:
        assert "comes from the git worktree" in assistant.reply("role_dispatch", **arguments).content[0].text
    assert subprocess.run(words, cwd=rig.source, capture_output=True).returncode == 0
