"""The agent takes the `fix` pack through a real repository."""

import json
import subprocess
import sys
import time

import pytest

from agent.rig import DONE, read, role, save, write
from agent.stand_in_models import APIS, Cut, HttpError, Use
from cli.conftest import Process
from support import eventually, task

TEST = """\
import unittest

from calc import double


class DoubleTest(unittest.TestCase):
    def test_double(self):
        self.assertEqual(double(4), 8)
"""
SERVER = """
from typing import Annotated
from mcp.server import MCPServer
from pydantic import Field

server = MCPServer("shop")

@server.tool()
def stock(item: Annotated[str, Field(pattern="[a-z]")]) -> str:
    return f"12 of {item}"

@server.tool()
def sell() -> str:
    return "Sold."

server.run()
"""


@pytest.mark.parametrize("api", APIS)
def test_the_fix_pack(rig, api, cli):
    (rig.source / "calc.py").write_text("def double(a):\n    return a + 2\n")
    subprocess.run(["git", "init", "--quiet"], cwd=rig.source, check=True)
    command = [sys.executable, "-B", "-m", "unittest", "discover", "-s", "tests"]
    made = rig.call("project_init", project_dir=str(rig.source), workflow="fix", test_command=command)
    rig.person("request_confirm", request_id=made["proposals"][0]["requestId"])
    rig.call("iteration_start", request="double(4) gives 6.")
    model = rig.script(
        HttpError(429),
        write("calc.py", "The tester may not write this."),
        Cut(write("tests/half.py")),
        Use("ask_human", {"question": "What should double(4) be?"}),
        api=api,
    )
    assert rig.drive() == []
    assert "Error:" in model.requests[-1].last and "a + 2" in (rig.source / "calc.py").read_text()

    rig.reopen()
    assert rig.request()["summary"] == "What should double(4) be?"
    cli("answer", "p", "Eight.", "--yes")
    edit = Use("edit_file", {"path": "calc.py", "old_text": "a + 2", "new_text": "a * 2"})
    model.then(write("tests/test_double.py", TEST), save("reproduction", "tests/test_double.py fails."), DONE)
    model.then(*[read("calc.py")] * 4, edit, "It is mended.", save("fix-note", "It added."), DONE)
    assert rig.drive() == []

    assert rig.status()["status"] == "completed"
    assert sorted(path.name for path in (rig.source / "tests").iterdir()) == ["test_double.py"]
    assert model.requests[4].last == "The person answered: Eight."
    assert "You are repeating one step" in model.requests[10].last
    assert "kept repeating one step" in model.requests[11].text
    assert "fix-note must be written" in model.requests[13].last
    role = "Test what a user or a caller would see"
    assert role in model.requests[0].system and model.requests[0].text.count(role) == 1

    trace = rig.ask("run_trace")
    assert [(retry["nodeId"], retry["count"]) for retry in trace["retries"]] == [("fix", 1)]
    assert [call["attempts"] for call in trace["steps"][1]["calls"] if call["kind"] == "model"] == [2, 2, 1, 1, 1]
    counts = {key: trace["totals"][key] for key in ("modelCalls", "toolCalls", "toolErrors", "inputTokens")}
    assert counts == {"modelCalls": 13, "toolCalls": 12, "toolErrors": 1, "inputTokens": 1300}
    assert sum(event["data"]["usage"]["input_tokens"] for event in rig.events("agent.ended")) == 1300
    assert len(rig.audited()) == 12
    shown = cli("trace", "p")
    assert "Retries of fix: 1" in shown and "loop_detected" in shown and "red-gate (check, tests)" in shown


@pytest.mark.slow
def test_a_killed_agent_repeats_no_call(rig):
    (rig.data / "toolkit.json").parent.mkdir(exist_ok=True)
    (rig.data / "toolkit.json").write_text('{"askFirst": []}')
    count = Use("run_command", {"command": "echo once >> count"})
    hang = Use("run_command", {"command": "echo started >> hung; exec sleep 60"})
    model = rig.script(count, [hang, write("never")], DONE)
    rig.start(task("a"))
    runner = Process(["run", "p", "--agent", "builtin"], False, rig.source)
    try:
        eventually((rig.source / "hung").exists, 60)
        time.sleep(0.5)  # For the engine to note the child in its lease.
        runner.popen.kill()
        assert rig.drive() == []
    finally:
        runner.close()
    assert rig.status()["status"] == "completed"
    assert {path.name: path.read_text() for path in rig.source.iterdir()} == {"count": "once\n", "hung": "started\n"}
    finished, in_flight, unstarted = model.requests[2].results
    assert '"exitCode": 0' in finished and "may or may not have taken effect" in in_flight and "not run" in unstarted
    assert [event["data"]["usage"]["input_tokens"] for event in rig.events("agent.ended")] == [300]


@pytest.mark.slow
def test_a_real_mcp_server_under_the_roles_list(rig):
    model = rig.script([Use("stock", {"item": "tea"}), Use("stock", {"item": "1"}), Use("shop.sell")], DONE)
    servers = {"shop": {"command": sys.executable, "args": ["-c", SERVER]}}
    (rig.data / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    rig.start(task("a"), roles={"dev": role(tools=["shop.stock"])})
    assert rig.drive() == []
    assert [name for name in model.requests[0].tools if "shop" in name] == ["shop__stock"]
    assert "12 of tea" in model.requests[1].results[0]
    assert [outcome for _, outcome in rig.audited()] == ["success", "invalid_arguments", "forbidden", "success"]
