"""The guard before a tool call that it allows, in a session that has joined the run of the project "demo"."""

import json
import subprocess
import sys
import time
from statistics import median

from stretto import Engine
from stretto_assistants.wiring import guard_command

CALLS = {
    "write": ("Write", {"file_path": "tests/test_todo.py", "content": "assert True\n" * 200}),
    "command": ("Bash", {"command": "cd tests && python -m pytest -q 2>&1 | tail -n 20 > /tmp/log; git status"}),
}


def _typical(command, stdin=b""):
    def once():
        started = time.perf_counter()
        assert not subprocess.run(command, input=stdin, check=True, stdout=subprocess.PIPE).stdout
        return time.perf_counter() - started

    return {"seconds": median(once() for _ in range(9))}


def bare_python():
    return _typical([sys.executable, "-c", "pass"])


def before_tool(call):
    """`call` is a key of CALLS."""
    with Engine(effects=False) as engine:
        command = guard_command("claude-code", engine.data_dir)
        folder = engine.call("run_policy", {"project_name": "demo"})["dir"]

    def event(tool, arguments):
        session = {"session_id": "benchmark", "cwd": folder, "agent_id": "1", "agent_type": "stretto-tester"}
        return json.dumps(
            {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments, **session}
        ).encode()

    subprocess.run(command, input=event("mcp__stretto__project_status", {"project_name": "demo"}), check=True)
    assert b"deny" in subprocess.check_output(command, input=event("Write", {"file_path": "todo.py"}))
    return _typical(command, event(*CALLS[call]))
