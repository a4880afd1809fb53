import json
import subprocess
import sys
import threading
from functools import partial

import pytest

from mcp_plugin import stand_in_plugin
from mcp_plugin.clients import LEGACY, MODERN, both_generations, connect, install_stand_in_plugin, serve, serve_raw
from stretto_mcp import server
from stretto_mcp.toolbox import Toolbox
from support import STRETTO, Bench, eventually, gate, seq, task

DEFAULT_TOOLS = {
    *("project_init", "project_status", "iteration_start", "patch_start", "role_prompt", "role_dispatch"),
    *("dispatch_report", "loop_done", "artifact_write", "artifact_read", "artifact_list", "artifact_schema"),
    *("artifact_approve", "review_list", "issue_create", "issue_update", "issue_list", "command_propose"),
}


@both_generations
def test_the_default_tools_are_listed_flat_and_small(version):
    with serve_raw(version, words=()) as client:
        client.send("tools/list")
        line = client.process.stdout.readline()

    tools = {tool["name"]: tool for tool in json.loads(line)["result"]["tools"]}
    assert set(tools) == DEFAULT_TOOLS
    assert len(line) <= 6900
    assert not any(word in line for word in (b"$ref", b"$defs", b"anyOf", b'"title":"', b"null", b"outputSchema"))
    assert tools["issue_create"]["inputSchema"]["required"] == ["project_name", "title"]
    assert tools["artifact_read"]["annotations"] == {"readOnlyHint": True}
    assert "annotations" not in tools["artifact_write"]


@both_generations
def test_results_and_refusals_reach_the_client_in_both_forms(bench, version):
    bench.start(seq(task("write", outputs=["notes"])), artifacts={"notes": {"format": "md"}})
    notes = '# 笔记\n\nA "quoted" line with a \\ in it.\n' * 600

    with serve(version) as assistant:
        assert "nextAction" in assistant.client.instructions
        dispatch = assistant.reply("role_dispatch", project_name="p", role="dev", meta={"sessionId": "session-7"})
        assert dispatch.structured_content["prompt"] in dispatch.content[0].text
        assert dispatch.structured_content["nextAction"]["instructions"] in dispatch.content[0].text
        assert bench.events()[-1]["caller"] == {"kind": "agent", "session": "session-7"}

        assistant.call("artifact_write", project_name="p", artifact_id="notes", content=notes)
        pages, offset = [], 0
        while offset is not None:
            page = assistant.reply("artifact_read", project_name="p", artifact_id="notes", offset=offset)
            assert page.content[0].text.endswith(page.structured_content["content"])
            pages.append(page.structured_content["content"])
            offset = page.structured_content.get("nextOffset")
        assert len(pages) > 1
        assert "".join(pages) == notes

        refused = assistant.refusal("unknown_artifact", "artifact_read", project_name="p", artifact_id="note")
        assert refused["nextAction"]["type"] == "wait"
        assistant.refusal("invalid_arguments", "artifact_read")
        assistant.refusal("needs_person", "iteration_start", project_name="p", force="true")
        assert "project_status" in assistant.refusal("unknown_tool", "project_stats")["error"]["message"]
        assert "admin" in assistant.refusal("unknown_tool", "run_abort", project_name="p")["error"]["message"]


def test_a_handed_task_is_told_once_with_its_prompt_last(bench):
    bench.init(seq("a"), description="Does  one\nthing.")
    with connect(server.build_server(Toolbox(bench.engine)), LEGACY) as assistant:
        listed = assistant.call("project_status")
        reply = assistant.reply("iteration_start", project_name="p", next=True)
    task, text = reply.structured_content["dispatch"], reply.content[0].text
    assert listed["descriptions"][reply.structured_content["workflow"]] == "Does one thing."
    assert {"dev", "fix"} <= listed["descriptions"].keys() <= set(listed["workflows"])
    facts, prompt = text.split("\n\n--- prompt ---\n")
    assert prompt == task["prompt"]
    assert facts.count(task["dispatchId"]) == 1
    assert "[]" not in facts


@both_generations
def test_a_wait_for_the_next_task_holds_up_nothing_and_ends_when_it_is_cancelled(bench, tmp_path, version):
    go = tmp_path / "go"
    script = f"import os, time\nwhile not os.path.exists({str(go)!r}): time.sleep(0.02)"
    bench.start(seq("a", gate({"type": "command", "run": [sys.executable, "-c", script]}), "b"))
    dispatch, before = bench.call("role_dispatch", role="dev")["dispatchId"], set(threading.enumerate())
    report = {"project_name": "p", "dispatch_id": dispatch, "status": "completed", "next": True}

    with connect(server.build_server(Toolbox(bench.engine)), version) as assistant:
        waiting = assistant.portal.start_task_soon(partial(assistant.client.call_tool, "dispatch_report", report))
        eventually(lambda: bench.events("dispatch.ended"))
        assert assistant.call("project_status", project_name="p")["nextAction"]["type"] == "wait"
        waiting.cancel()
        eventually(lambda: not any(thread.name == "stretto-mcp" for thread in set(threading.enumerate()) - before))
        go.touch()
        assert assistant.call("project_status", project_name="p", next=True)["dispatch"]["nodeId"] == "b"


def test_groups_and_outside_plugins_add_tools(bench, tmp_path, monkeypatch):
    install_stand_in_plugin(tmp_path, monkeypatch)
    bench.start(seq("a"))

    with serve(MODERN, "--groups", "admin") as assistant:
        assert set(assistant.tools()) > DEFAULT_TOOLS | {"event_list", "run_abort", "flood"}
        assistant.refusal("needs_person", "run_abort", project_name="p")
        assistant.refusal("internal", "crash")
        assert assistant.call("oddities") == {"path": "a", "ratio": None, "name": "?"}
        flood = assistant.call("flood")

    assert bench.status()["status"] == "active"
    assert flood["count"] == 9000
    assert flood["text"].startswith("漢" * 500)
    assert flood["rows"][:2] == [{"row": 0}, {"row": 1}]
    assert "too long" in flood["truncated"]


def test_a_call_that_does_not_end_is_answered_all_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "CALL_SECONDS", 0.05)
    with (
        Bench(tmp_path, [stand_in_plugin]) as bench,
        connect(server.build_server(Toolbox(bench.engine)), LEGACY) as one,
    ):
        assert "may still take effect" in one.refusal("timeout", "hang")["error"]["message"]
        stand_in_plugin.release.set()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--groups", "admin,admn"], 'Did you mean "admin"?'),
        (["--project", "p"], "--dispatch"),
        (["--dispatch", "dispatch-001"], "--project"),
        (["--dispatch", "dispatch-009", "--project", "p"], "has no dispatch"),
    ],
)
def test_bad_flags_are_refused_before_serving(bench, tmp_path, flags, words):
    bench.start(seq("a"))
    ended = subprocess.run([*STRETTO, "serve", *flags], input="", capture_output=True, text=True, cwd=tmp_path)
    assert ended.returncode != 0
    assert ended.stdout == ""
    assert words in " ".join(ended.stderr.split())
    assert "Traceback" not in ended.stderr
