"""Gemini CLI's hook, given events as that client sends them. tests/clients/test_gemini.py runs the real one."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from assistants.guarding import as_text, start
from stretto_cli import main
from support import task

pytestmark = pytest.mark.slow


@pytest.fixture
def settings(bench, monkeypatch):
    monkeypatch.setenv("STRETTO_DISABLE_PLUGINS", "packs")
    start(bench, task("a"))
    assert main(["--data-dir", str(bench.data), "setup", "--agent", "gemini", "--yes"]) == 0
    return Path.home() / ".gemini/settings.json"


@pytest.fixture
def fire(bench, settings):
    def fire(name, python=sys.executable, status=0, **fields):
        command = json.loads(settings.read_text())["hooks"][name][0]["hooks"][0]["command"]
        event = json.dumps({"hook_event_name": name, "session_id": "s", "cwd": str(bench.source), **fields})
        words = ["bash", "-c", python.join(command.rsplit(sys.executable, 2 if status else 1))]
        done = subprocess.run(words, input=event, text=True, capture_output=True)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout or "null")

    return fire


def tool(operation, **arguments):
    mcp = {"server_name": "stretto", "tool_name": operation}
    return {
        "tool_name": f"mcp_stretto_{operation}",
        "tool_input": {"project_name": "p", **arguments},
        "mcp_context": mcp,
    }


def test_a_refusal_shows_its_request(bench, fire):
    bench.call("command_propose", name="lint", argv=["git", "diff"])
    refusal = as_text({"error": {"code": "needs_person", "message": "Ask."}})
    quoted = json.dumps([{"functionResponse": {"response": {"error": refusal}}}], separators=(",", ":"))
    response = {"llmContent": f"MCP tool 'x' reported tool error for function call: {{}} with response: {quoted}"}
    assert "`confirm request-1`" in str(fire("AfterTool", **tool("project_status"), tool_response=response))
    assert "has recorded" in str(fire("BeforeAgent", prompt="<hook_context>Earlier</hook_context>\n\nconfirm"))


def test_a_general_subagent_that_is_given_a_task_is_known_as_one(fire):
    invoking = {"tool_name": "invoke_agent", "tool_input": {"agent_name": "generalist", "prompt": "Call role_dispatch"}}
    fire("BeforeTool", **tool("project_status"))
    fire("BeforeTool", **invoking)
    assert "without `next`" in fire("BeforeTool", **tool("project_status", next=True))["reason"]


def test_a_subagent_lasts_until_it_returns_or_the_turn_ends(fire):
    invoking = {"tool_name": "invoke_agent", "tool_input": {"agent_name": "stretto-dev"}}
    write = {"tool_name": "replace", "tool_input": {"file_path": "src/a.py"}}
    fire("BeforeTool", **tool("project_status"))
    assert fire("BeforeTool", **invoking) is fire("BeforeTool", **write) is None
    assert "one at a time" in fire("BeforeTool", **invoking)["reason"]
    fire("BeforeAgent", prompt="Never mind.")
    assert "The lead may not write" in fire("BeforeTool", **write)["reason"]


def test_the_briefing_comes_with_the_next_prompt(fire):
    fire("BeforeTool", **tool("project_status"))
    assert fire("SessionStart") is None
    assert "You are the lead" in str(fire("BeforeAgent", prompt="Go on."))


def test_a_turn_is_sent_back_once(fire):
    fire("BeforeTool", **tool("project_status"))
    reason = fire("AfterAgent")["reason"]
    assert fire("BeforeAgent", prompt=reason) is fire("AfterAgent") is None


def test_a_broken_guard_denies_calls_and_a_stretto_that_has_gone_only_warns(fire):
    call = {"tool_name": "read_file", "tool_input": {}}
    assert fire("BeforeTool", python="/no/python", **call)["decision"] == "deny"
    assert "decision" not in fire("BeforeAgent", python="/no/python", prompt="Hello")
    assert fire("BeforeTool", python="/no/python", status=1, **call) is None


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"hooks": {}}, "stretto setup --agent gemini"),
        ({"hooksConfig": {"enabled": False}}, "runs no hooks"),
        ({"hooksConfig": {"disabled": ["stretto-guard"]}}, "skips the guard"),
    ],
)
def test_it_is_not_launched_without_its_guard(bench, settings, edit, cause):
    settings.write_text(json.dumps({**json.loads(settings.read_text()), **edit}))
    with bench.engine.drive("p", agents={"*": {"agent": "gemini", "with": {"program": "/no/gemini"}}}) as driver:
        assert driver.wait(60)
    [problem] = driver.problems
    assert cause in problem
