"""Who is guarded, and what the hook process does with whatever it is given."""

import json
import os
import subprocess
import sys

import pytest

from assistants.guarding import ROLES, Chat, start
from stretto_assistants.guard.session import ROLE_PREFIX, can_have_subagent
from stretto_assistants.texts import subagent_name
from stretto_assistants.wiring import Worker, guard_command
from support import eventually, git, par, seq

HEAVY = {"stretto", "stretto_hookspecs", "pydantic", "pluggy", "mcp", "pathlib", "typing", "dataclasses"}


def hook(data, stdin, *flags):
    python, *rest = guard_command("claude-code", data)
    return subprocess.run([python, *flags, *rest], input=stdin, capture_output=True, check=True)


def event(name, **fields):
    return json.dumps({"hook_event_name": name, "session_id": "s1", "cwd": "/", **fields}).encode()


def heavy_imports(bench, stdin):
    done = hook(bench.data, stdin, "-X", "importtime")
    assert not done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "json" in imported
    return imported & HEAVY


def test_a_session_is_guarded_from_its_first_call_until_the_run_ends(bench):
    start(bench)
    chat, other = Chat(bench, real=True), Chat(bench, id="s2", real=True)
    assert chat.write("src/a.py") is None
    chat.use()
    assert "stretto-dev" in chat.write("src/a.py")
    assert chat.write("src/a.py", "stretto-dev") is None
    assert other.write("src/a.py") is None
    assert other.send("Stop") is None
    bench.person("run_abort")
    assert chat.write("src/a.py") is None
    assert not {".policy", ".id"} & {path.suffix for path in (bench.data / ".guard/sessions").rglob("*")}


@pytest.mark.parametrize("is_open", [True, False])
def test_a_session_that_joined_before_the_upgrade_from_0_1_stays_in_its_run(bench, is_open):
    start(bench)
    stored = bench.data / ".guard/sessions/319a08cf4b88ca8d4a853860b46a783b.policy"  # As 0.1 named it for session s1.
    stored.parent.mkdir(parents=True)
    stored.write_text(json.dumps({"project": "p", "context": "iter-1", "status": "active"}))
    if not is_open:
        bench.decide("abort")
    chat = Chat(bench, real=True)
    assert bool(chat.run("stretto approve p prd --yes")) == is_open
    assert bool(chat.write("src/a.py", "stretto-tester")) == is_open
    assert bool(chat.send("Stop")) == is_open
    assert not stored.exists()


def test_allowing_and_strangers_load_nothing_heavy(bench):
    start(bench)
    for name in ("SessionStart", "UserPromptSubmit", "Stop"):
        assert not heavy_imports(bench, event(name, prompt="approve"))
    Chat(bench).use()
    for tool, arguments in [
        ("Write", {"file_path": str(bench.source / "src/a.py")}),
        ("Bash", {"command": "git status && ls > /dev/null"}),
        ("mcp__stretto__project_status", {"project_name": "p"}),
    ]:
        assert not heavy_imports(bench, event("PreToolUse", tool_name=tool, tool_input=arguments, agent_type="dev"))


@pytest.mark.parametrize(
    "stdin",
    [
        b"",
        b"\xff\xfe{",
        b"[]",
        b"null",
        b"[" * 100_000,
        b'{"hook_event_name": ["PreToolUse"]}',
        event("PreToolUse", session_id={"../": "\ud800"}, tool_name=7, tool_input=7),
        event("PreToolUse", tool_name="Write", tool_input={"content": "x" * 5_000_000}),
        event("PostToolUse", tool_name="mcp__stretto__x", tool_input=[], tool_response={"nextAction": 3}),
    ],
    ids=range(9),
)
def test_a_stranger_is_never_disturbed(tmp_path, stdin):
    (tmp_path / "file").touch()
    for data in (tmp_path / "missing", tmp_path / "file" / "unwritable"):
        done = hook(data, stdin)
        assert (done.stdout, done.stderr) == (b"", b"")


def test_a_byte_order_mark_does_not_blind_it(bench):
    start(bench)
    Chat(bench).use()
    stdin = event("PreToolUse", tool_name="Write", tool_input={"file_path": str(bench.source / "a")})
    assert b'"deny"' in hook(bench.data, b"\xef\xbb\xbf" + stdin).stdout


def test_firing_is_noted_but_not_for_the_doctor(bench, tmp_path):
    assert json.loads(hook(bench.data, event("StrettoDoctor")).stdout) == {"ok": True}
    assert not (bench.data / ".guard").exists()
    hook(bench.data, event("SessionStart"))
    os.utime(fired := bench.data / ".guard/fired/claude-code", (0, 0))
    hook(bench.data, event("Stop"))
    assert fired.stat().st_mtime > 0
    assert json.loads(hook(fired, event("StrettoDoctor")).stdout)["ok"] is False


def test_only_a_call_about_an_open_run_joins(bench):
    bench.init("a", roles=ROLES, coordinator="lead")
    chat = Chat(bench)
    chat.use()
    bench.call("iteration_start")
    chat.use(project_name=None)
    chat.use("issue_list")
    assert chat.denial("mcp__stretto__project_status", {"project_name": "nobody's"}) is None
    assert chat.write("a.py") is None
    chat.use()
    assert chat.denial("mcp__stretto__project_status", {"project_name": "nobody's"}) is None
    assert chat.write("a.py")


def test_it_follows_the_run_that_it_starts_and_no_other(bench):
    start(bench)
    bench.pack("a", name="free")
    chat, idle = Chat(bench), Chat(bench, id="s2")
    idle.use()
    chat.use()
    chat.use("patch_start", description="Mend it.", workflow="free")
    assert chat.write("a.py") is None
    assert idle.write("a.py")
    bench.person("run_abort", context="iter-1")
    assert idle.told("SessionStart") is None


def test_a_fault_denies_with_a_way_on_and_a_lost_project_frees(bench):
    start(bench)
    chat = Chat(bench)
    chat.use()
    next((bench.data / ".guard/sessions").glob("*/*.policy")).write_text("{")
    assert "JSONDecodeError" in (reason := chat.write("/tmp/a"))
    assert "project_status" in reason
    assert chat.send("Stop") is None
    chat.use()
    assert "may not write" in chat.write("a.py")
    bench.person("project_unregister")
    assert chat.write("a.py") is None


def test_old_sessions_are_cleared_away(bench):
    start(bench)
    Chat(bench, id="../../old").use()
    old = {path for path in (bench.data / ".guard/sessions").rglob("*") if path.is_file()}
    for path in old:
        os.utime(path, (0, 0))
    Chat(bench).use()
    assert old and not any(path.exists() for path in old)


def test_a_worker_is_its_dispatch(bench):
    start(bench, seq("a", "b"))
    dispatch = bench.dispatch("a")["dispatchId"]
    worker = Chat(bench, worker=Worker("p", dispatch), real=True)
    assert worker.write("src/a.py", "stretto-tester") is None
    assert (bench.data / ".guard/workers/p" / dispatch).exists()
    worker.real = False
    assert "dispatch_report" in worker.write("tests/a.py", "stretto-tester")
    assert "role_dispatch" in worker.told("SessionStart", source="compact")
    worker.use("dispatch_report", dispatch_id=dispatch, status="completed")
    assert "has ended" in worker.write("src/a.py")
    assert "has ended" in worker.run("ls")
    assert worker.send("Stop") is None


def test_the_users_own_hook_does_not_take_a_worker_for_the_coordinator(bench, monkeypatch):
    start(bench, "a")
    dispatch = bench.dispatch("a")["dispatchId"]
    Chat(bench, worker=Worker("p", dispatch)).send("SessionStart")
    unbound = Chat(bench)
    unbound.use()
    assert unbound.write("src/a.py") is None
    monkeypatch.setenv("STRETTO_PROJECT", "p")
    monkeypatch.setenv("STRETTO_DISPATCH", dispatch)
    marked = Chat(bench, id="s2")
    marked.use()
    assert marked.write("src/a.py") is None
    assert "The dev may not" in marked.write("a.py")


def test_a_worktree_stands_in_for_the_project(bench):
    start(bench, par("a", "b"))
    git(bench.source, "init")
    git(bench.source, "commit", "--allow-empty", "-m", "First")
    sleeper = {"agent": "command", "with": {"run": [sys.executable, "-c", "import time; time.sleep(60)"]}}
    with bench.engine.drive("p", agents={"*": sleeper}):
        own, other = eventually(lambda: len(running := bench.call("run_policy")["running"]) == 2 and running)
        worker = Chat(bench, worker=Worker("p", own["dispatchId"]))
        assert worker.write(f"{own['dir']}/src/a.py") is None
        assert worker.run(f"cd '{own['dir']}' && touch src/a.py") is None
        assert "may not write a.py" in worker.write(f"{own['dir']}/a.py")
        assert "Stretto's own data" in worker.write(f"{other['dir']}/src/a.py")
        assert f"{own['dir']}/src/a.py instead" in worker.write(bench.source / "src/a.py")


@pytest.mark.parametrize("role", ["dev", "qa-2_b", "Dev", "开发", "a b", "-a", "a" * 56, "a" * 57])
def test_it_agrees_with_setup_on_the_subagents(role):
    assert subagent_name(role) == (ROLE_PREFIX + role if can_have_subagent(role) else None)
