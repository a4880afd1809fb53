"""A session, a command or a server in a linked worktree means that worktree's run, and the guard follows it."""

import json
import subprocess
from pathlib import Path

import pytest

from assistants.guarding import ROLES, Chat, as_subagent
from mcp_plugin.clients import LEGACY, serve
from stretto import Caller
from support import STRETTO, eventually, gate, git, goto, seq

FLOW = seq("build", gate({"type": "code_approved"}, otherwise=goto("build", 3)))


@pytest.fixture
def repo(bench):
    (bench.source / "src").mkdir(parents=True)
    (bench.source / "src/a.py").write_text("a\n")
    git(bench.source, "init")
    git(bench.source, "add", "-A")
    git(bench.source, "commit", "-m", "Start")
    bench.init(FLOW, roles=ROLES, coordinator="lead")
    return bench


@pytest.fixture(params=["inside", "beside"])
def tree(repo, request, tmp_path):
    path = repo.source / ".claude/worktrees/x" if request.param == "inside" else tmp_path / "x"
    git(repo.source, "worktree", "add", path)
    return path


def test_a_session_that_enters_a_worktree_means_it_though_its_server_stays(repo, tree):
    repo.call("iteration_start")
    chat = Chat(repo)
    chat.cwd = tree / "src"
    assert "No run has been started in this worktree" in chat.refused("project_status", next=True)
    assert "would not see" in chat.refused("role_dispatch", role="dev", context="iter-1")
    assert chat.use("iteration_start")["dir"] == str(tree)
    assert chat.use("role_dispatch", role="dev")["context"] == "iter-2"
    assert chat.write("b.py") is chat.run("pytest > log") is None
    assert "The dev may not write b.py" in chat.write(tree / "b.py")
    assert f"Write {tree}/src/b.py instead" in chat.write(repo.source / "src/b.py")
    assert "keep" in chat.denial("ExitWorktree", {"action": "remove"})
    assert chat.denial("ExitWorktree", {"action": "keep"}) is None
    later = Chat(repo, id="s2")
    later.cwd = tree
    assert later.use()["context"] == "iter-2"


def test_a_session_that_leaves_its_servers_worktree_means_the_project(repo, tree):
    chat = Chat(repo, cwd=tree)
    chat.cwd = repo.source
    assert chat.use("iteration_start")["dir"] == str(repo.source)


@pytest.mark.parametrize("tree", ["beside"], indirect=True)
def test_a_client_that_takes_no_arguments_from_a_hook_is_told_them(repo, tree):
    chat = Chat(repo, "openclaw")
    chat.cwd = tree
    assert f'folder "{tree}"' in chat.refused("patch_start")
    chat.use("iteration_start", folder=str(tree))
    assert 'context "iter-1"' in chat.refused("role_dispatch", role="dev")
    assert Chat(repo, "codex", cwd=tree).use(next=True)["dispatch"]["nodeId"] == "build"


def test_a_session_in_the_main_folder_keeps_a_runs_work_in_that_runs_folder(repo):
    chat = Chat(repo)
    own = chat.use("iteration_start", worktree=True, next=True)["dir"]
    assert chat.write(f"{own}/src/b.py") is None
    assert "The dev may not write b.py" in chat.write(f"{own}/b.py")
    assert f"Write {own}/src/b.py instead" in chat.write("src/b.py")
    assert f"Write {own}/src/b.py instead" in chat.run("echo > src/b.py")
    assert f"cd '{own}'" in chat.run("ruff format .")
    for command in (f"cd '{own}' && ruff format . > src/log", f"cat '{own}/src/a.py' | head", "stretto status"):
        assert chat.run(command) is None
    assert own in chat.told("SessionStart")
    chat.real = True
    assert chat.write(f"{own}/src/b.py") is None
    assert chat.write("src/b.py")


def test_the_teams_settings_are_the_persons_in_every_copy(repo, tree):
    repo.pack("build", name="free", roles={"dev": "You may write anything."})
    chat = Chat(repo)
    own = chat.use("iteration_start", workflow="free", worktree=True, next=True)["dir"]
    for folder in (repo.source, own, tree):
        assert "only the person" in chat.write(f"{folder}/.stretto/workflows/x/hooks.py")
        assert "only the person" in chat.write(f"{folder}/src/../.Stretto/settings.json", "dev")
        assert "only the person" in chat.run(f"cd '{folder}' && rm -r .stretto")
    assert chat.write(f"{own}/.stretto.md") is chat.write(f"{own}/tests/sample/.stretto/settings.json") is None
    assert chat.run(f"cat '{own}/.stretto/settings.json'") is None


def test_each_of_several_runs_has_its_own_policy(repo):
    repo.pack("build", name="docs", roles={**ROLES, "dev": "---\nwrites: [docs/**]\n---\nWrite."}, coordinator="lead")
    chat, first, second = Chat(repo), as_subagent("dev", "1"), as_subagent("dev", "2")
    chat.use("iteration_start")
    own = chat.use("iteration_start", workflow="docs", worktree=True)["dir"]
    assert all(run in chat.send("Stop")["reason"] for run in ("iter-1", "iter-2"))
    assert all(run in chat.told("PostCompact") for run in ("iter-1", "iter-2"))
    chat.use("role_dispatch", role="dev", context="iter-1", fields=first)
    chat.use("role_dispatch", role="dev", context="iter-2", fields=second)

    def write(path, who):
        return chat.denial("Write", {"file_path": path}, **who)

    assert write("src/b.py", first) is write(f"{own}/docs/b.md", second) is None
    assert "may not write" in write("docs/b.md", first)
    assert "may not write" in write(f"{own}/src/b.py", second)
    assert "instead" in write("src/b.py", second)
    assert "instead" in write(f"{own}/docs/b.md", first)
    assert chat.denial("Bash", {"command": "git push"}, **first)
    assert chat.denial("Bash", {"command": f"cd '{own}' && git push"}, **second) is None


def test_a_run_that_was_only_looked_at_is_left_to_its_own_session(repo):
    repo.call("iteration_start", worktree=True)
    chat = Chat(repo)
    chat.use()
    chat.use("iteration_start")
    assert "iter-1" not in chat.send("Stop")["reason"]
    repo.person("run_abort", context="iter-2")
    chat.use(context="iter-2")
    assert chat.write("b.py") is chat.send("Stop") is None


def test_no_subagent_isolates_itself_from_its_run(repo, tree):
    chat, isolated = Chat(repo), {"prompt": "Build it.", "isolation": "worktree"}
    assert chat.denial("Agent", isolated) is None
    chat.use("iteration_start")
    assert "without `isolation`" in chat.denial("Agent", isolated)
    assert chat.denial("Agent", {"prompt": "Build it."}) is chat.denial("EnterWorktree", {}) is None
    assert "Do the task there" in chat.denial("EnterWorktree", {}, **as_subagent("dev"))
    task = chat.use(next=True)["dispatch"]
    assert "Do the task there" in chat.denial("EnterWorktree", {"path": str(tree)})
    # Its definition may ask for a worktree, which the call that starts it does not show.
    there = {**as_subagent("dev"), "cwd": str(tree)}
    assert chat.refused("role_dispatch", there, role="dev")
    assert "would not see" in chat.refused("dispatch_report", there, dispatch_id=task["dispatchId"])
    assert "instead" in chat.denial("Write", {"file_path": "src/b.py"}, **there)


def build(repo, chat, context, text):
    task = chat.use(context=context, next=True)["dispatch"]
    Path(repo.status(context=context)["dir"], "src/a.py").write_text(text)
    chat.finish(task, next=True)
    return task["prompt"]


def test_code_is_judged_in_the_chat_as_shown_and_never_in_a_guessed_run(repo):
    chat = Chat(repo)
    for context in ("iter-1", "iter-2"):
        chat.use("iteration_start", worktree=True)
        build(repo, chat, context, "one\ntwo\n")
    assert "`approve code iter-2`" in chat.note
    assert "PATH:LINE:" in chat.note
    for prompt in ("approve", "approve code"):
        assert "`approve code iter-1` or `approve code iter-2`" in chat.say(prompt)
    assert "rejected" in chat.say("reject code in iter-1\nsrc/a.py:2: not two\nsrc/a.py:1: nor one")
    assert 'approved revision 1 of "code" in iter-2' in chat.say("approve iter-2")
    eventually(lambda: repo.status(context="iter-2")["status"] == "completed")
    prompt = build(repo, Chat(repo, id="s2"), "iter-1", "three\n")
    assert all(part in prompt for part in ("src/a.py:2: not two\nsrc/a.py:1: nor one", "> 2 | two", "> 1 | one"))
    assert "had not been shown revision 2" in chat.say("approve")
    assert "approved revision 2" in chat.say("approve code")
    eventually(lambda: repo.status(context="iter-1")["status"] == "completed")


@pytest.mark.parametrize("tree", ["beside"], indirect=True)
def test_a_tasks_worktree_and_one_that_is_the_project_are_no_other_folder(repo, tree):
    repo.call("iteration_start")
    own = repo.data / "p/iter-1/worktrees/dispatch-1"
    git(repo.source, "worktree", "add", own)
    assert repo.call("role_dispatch", Caller(folder=str(own)), role="dev")["dispatchId"]
    chat = Chat(repo, cwd=tree)
    chat.use("project_init", project_name="x", project_dir=str(tree), workflow="flow")
    assert chat.use("iteration_start", project_name="x", next=True)["dir"] == str(tree)
    assert chat.write("src/b.py") is None


@pytest.mark.slow
@pytest.mark.parametrize("tree", ["inside"], indirect=True)
def test_the_command_line_and_the_server_go_by_their_own_folder(repo, tree, monkeypatch):
    monkeypatch.setenv("STRETTO_DATA_DIR", str(repo.data))
    repo.call("iteration_start")
    with serve(LEGACY, cwd=tree) as assistant:
        assert assistant.reply("iteration_start", project_name="p").structured_content["dir"] == str(tree)
    words = [*STRETTO, "call", "role_dispatch", json.dumps({"project_name": "p", "role": "dev"})]
    for folder, context in ((tree, "iter-2"), (repo.source, "iter-1")):
        assert json.loads(subprocess.check_output(words, cwd=folder))["context"] == context
