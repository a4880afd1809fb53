"""The SDK's client, over a real socket."""

import getpass

import pytest
from mcp.types import ElicitResult

from http_server.rig import AGENT, PERSON, WORKER, assistant_at, bearer, hosted, serving
from mcp_plugin.clients import LEGACY, MODERN
from support import approved, gate, seq, task

every_way = pytest.mark.parametrize("way", [LEGACY, MODERN, "sse"])
ASK = {"project_name": "p", "artifact_id": "plan", "approved": True}


@pytest.fixture
def plan_under_review(bench):
    bench.start(seq("a", gate(approved("plan")), "b"), artifacts={"plan": {"format": "md", "review": True}})
    bench.ok("a", plan="The plan.")


async def say_yes(context, params):
    return ElicitResult(action="accept", content={"approve": True})


@every_way
def test_an_assistant_does_a_task_below_a_hosts_prefix(bench, way):
    bench.start(task("a", outputs=["notes"]), artifacts={"notes": {"format": "md"}})
    with hosted(bench.engine, "/stretto") as url, assistant_at(url, way) as assistant:
        assert "role_dispatch" in assistant.tools()
        assistant.refusal("unknown_tool", "event_list", project_name="p")
        dispatch = assistant.call("role_dispatch", project_name="p", role="dev")["dispatchId"]
        assistant.call("artifact_write", project_name="p", artifact_id="notes", content="# 笔记")
        report = assistant.call("dispatch_report", project_name="p", dispatch_id=dispatch, status="completed")
    assert report["nextAction"]["type"] == "completed"


def test_an_artifact_beyond_the_sdks_default_limit_gets_through(bench, url):
    bench.start("a", artifacts={"notes": {"format": "md"}})
    with assistant_at(url, MODERN) as assistant:
        written = assistant.call("artifact_write", project_name="p", artifact_id="notes", content="x" * 5 * 2**20)
    assert written["revision"] == 1


@every_way
@pytest.mark.usefixtures("plan_under_review")
def test_no_token_gives_a_model_more_than_an_agents_rights(bench, way):
    with serving(bench.engine, groups=["admin"]) as url:
        with assistant_at(url, way, PERSON) as assistant:
            assert assistant.call("artifact_approve", **ASK)["review"] == "pending"
            assistant.refusal("needs_person", "run_decide", project_name="p", choice="abort")
        with assistant_at(url, way, WORKER) as assistant:
            assistant.refusal("forbidden", "issue_create", project_name="p", title="Not mine.")


@pytest.mark.parametrize(
    ("way", "token", "names", "judges"),
    [
        *((way, AGENT, [], [getpass.getuser]) for way in (LEGACY, MODERN, "sse")),
        (MODERN, PERSON, ["build.test"], [lambda: "reviewer"]),
        (MODERN, AGENT, ["build.test"], []),
    ],
)
@pytest.mark.usefixtures("plan_under_review")
def test_a_form_gives_a_verdict_where_it_is_known_who_answers(bench, way, token, names, judges):
    with (
        serving(bench.engine, allowed_hosts=names) as url,
        assistant_at(url, way, token, elicitation_callback=say_yes) as assistant,
    ):
        assert assistant.call("artifact_approve", **ASK)["review"] == ("approved" if judges else "pending")
    verdicts = [(event["data"]["by"], event["data"]["channel"]) for event in bench.events("artifact.judged")]
    assert verdicts == [(judge(), "elicitation") for judge in judges]


def test_a_session_is_its_callers_alone_and_outlasts_a_reload(bench, client):
    client.headers["Accept"] = "application/json, text/event-stream"
    hello = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": {"name": "stand-in", "version": "1"}}
    opened = client.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    client.headers["Mcp-Session-Id"] = opened.headers["mcp-session-id"]
    bench.engine.reload()
    ping = {"jsonrpc": "2.0", "id": 2, "method": "ping"}
    assert [client.post("/mcp", json=ping, headers=bearer(token)).status_code for token in (PERSON, AGENT)] == [
        404,
        200,
    ]
