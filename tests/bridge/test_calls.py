"""Calls over the bridge: scope, schemas, faults, secrets, sizes and the audit."""

import json
import socket
import sys
import threading
import time
from datetime import date
from pathlib import Path

import pytest

from bridge.stand_ins import StandIn
from stretto import Caller
from stretto_hookspecs import Tool, ToolResult
from stretto_tools import calling
from support import refusal

CITY = {"type": "object", "properties": {"city": {"$ref": "#/$defs/name"}}, "required": ["city"]}
CITY["$defs"] = {"name": {"type": "string"}}


def test_a_call_has_its_scope_its_result_and_one_event(open_with):
    source = StandIn("mcp", {"sky.eu": ["get.now"]}, answer=lambda request: ToolResult(data={"c": 31}, attempts=2))
    bench = open_with(source, writes=["src/**"])
    result = bench.use("sky.eu.get.now", {"city": "Oslo"}, timeout=3, repeatable=True)
    latency = result.pop("latencyMs")
    assert result == {"tool": "sky.eu.get.now", "success": True, "data": {"c": 31}, "error": None, "attempts": 2}
    [request] = source.requests
    scope = request.scope
    assert (request.server, request.tool.name, request.timeout, request.repeatable) == ("sky.eu", "get.now", 3, True)
    assert (scope.folder, scope.project, scope.context, scope.role) == (bench.source, "p", "iter-1", "dev")
    assert (scope.policy["writes"], scope.pack_dir) == (["src/**"], bench.data / ".workflows/flow")
    [event] = bench.events("tools/called")
    assert (event["context"], event["caller"]["dispatch"]) == ("iter-1", "dispatch-001")
    assert event["data"] == {
        "tool": "sky.eu.get.now",
        "arguments": {"city": "Oslo"},
        "edited": False,
        "outcome": "success",
        "error": None,
        "latencyMs": latency,
        "attempts": 2,
        "dispatch": "dispatch-001",
        "role": "dev",
    }


def test_every_refusal_is_audited_and_reaches_no_source(open_with):
    source = StandIn("mcp", {"sky": [Tool(name="now", input_schema=CITY), "old"]})
    bench = open_with(source, tools=["sky.n*"])
    assert "city: 5 is not of type 'string'" in refusal("invalid_arguments", bench.use, "sky.now", {"city": 5}).message
    assert 'Did you mean "sky.now"?' in refusal("unknown_tool", bench.use, "sky.nwo").message
    assert 'Did you mean "sky"?' in refusal("unknown_tool", bench.use, "Sky.now").message
    assert "It may use sky.n*" in refusal("forbidden", bench.use, "sky.old").message
    bench.report({"dispatchId": "dispatch-001"})
    with pytest.raises(Exception, match="dispatch-001") as ended:
        bench.use("sky.now", {"city": "Oslo"})
    outcomes = ["invalid_arguments", "unknown_tool", "unknown_tool", "forbidden", ended.value.code]
    assert ([event["outcome"] for event in bench.audit()], source.requests) == (outcomes, [])


def test_outside_a_project_the_folder_is_the_working_one_and_the_journal_has_the_event(open_with):
    source = StandIn("own", {"own": ["echo"]})
    engine = open_with(source).engine
    assert engine.call("tool_call", {"tool": "own.echo"})["success"]
    assert (source.requests[0].scope.folder, source.requests[0].scope.project) == (Path.cwd(), None)
    refusal("unknown_project", engine.call, "tool_call", {"tool": "own.echo", "project_name": "none"})
    refusal("invalid_arguments", engine.call, "tool_call", {"tool": "own.echo", "role": "dev"})
    refusal("forbidden", engine.call, "tool_call", {"tool": "own.echo"}, caller=Caller.worker("p", "dispatch-001"))
    outcomes = [event.data["outcome"] for event in engine.journal("tools").read()]
    assert outcomes == ["success", "unknown_project", "invalid_arguments"]


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "thing"},
        {"required": 5},
        {"$ref": "#/nowhere"},
        {"$ref": "#"},
        {"$schema": []},
        None,
        {"properties": {"a": {"pattern": "\\p{L}("}}},
    ],
)
def test_a_broken_schema_is_not_fatal(open_with, schema):
    bench = open_with(StandIn("mcp", {"s": [Tool(name="t", input_schema=schema)]}))
    assert bench.use("s.t", {"a": "b"})["data"] == {"a": "b"}
    assert [tool["name"] for tool in bench.call("tool_list")["tools"]] == ["s.t"]


def test_a_ref_is_never_fetched_and_the_rest_of_the_schema_holds(open_with):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        remote = {"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/a.json"}
        schema = {"properties": {"a": remote, "b": {"type": "integer"}}}
        bench = open_with(StandIn("mcp", {"s": [Tool(name="t", input_schema=schema)]}))
        assert bench.use("s.t", {"a": 1, "b": 2})["success"]
        refusal("invalid_arguments", bench.use, "s.t", {"a": 1, "b": "two"})
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_arguments_that_are_no_json_are_refused(open_with):
    bench = open_with(StandIn("mcp", {"s": ["t"]}))
    cycle = []
    cycle += [cycle, cycle]
    for value in (float("nan"), {1, 2}, cycle, "\ud800", "x" * 17 * 2**20):
        refusal("invalid_arguments", bench.use, "s.t", {"a": value})
    assert [event["arguments"] for event in bench.audit()] == [{}] * 5


@pytest.mark.parametrize(
    ("answer", "error"), [(lambda _: 1 / 0, "ZeroDivisionError"), (lambda _: sys.exit(3), "SystemExit: 3")]
)
def test_a_crash_is_a_failed_call(open_with, answer, error):
    bench = open_with(StandIn("mcp", {"s": ["t"]}, answer=answer))
    result = bench.use("s.t")
    assert (result["success"], error in result["error"], bench.audit()[0]["outcome"]) == (False, True, "failed")


def test_a_result_is_always_json(open_with):
    bench = open_with(StandIn("mcp", {"s": ["t"]}, answer=lambda _: {1: (date(2024, 1, 2), float("inf"), True)}))
    assert bench.use("s.t")["data"] == {"1": ["2024-01-02", None, True]}


def test_secrets_are_masked_in_results_errors_and_the_log(open_with):
    def answer(request):
        if request.tool.name == "fail":
            raise OSError(f"GET /?key=s3cr%2Bt%22key with {request.arguments}")
        return {"text": 's3cr+t"key and hunter22', "accessToken": "t0ken", "nextPageToken": "p2", "max_tokens": 5}

    strict = Tool(name="strict", input_schema={"properties": {"password": {"type": "integer"}}})
    keeper = StandIn("other", secrets=['s3cr+t"key'])
    bench = open_with(StandIn("mcp", {"s": ["get", "fail", strict]}, answer=answer), keeper)
    line = "curl -H 'Authorization: Bearer abcdefghijklmnop' https://me:pa55word@localhost/"
    given = {"password": "hunter22", "deep": [{"X-Api-Key": "k3y-k3y"}], "line": line}
    data = bench.use("s.get", given)["data"]
    assert data == {"text": "[secret] and [secret]", "accessToken": "[secret]", "nextPageToken": "p2", "max_tokens": 5}
    seen = bench.use("s.fail", given)["error"] + refusal("invalid_arguments", bench.use, "s.strict", given).message
    log = json.dumps(bench.events())
    assert [secret for secret in ("s3cr", "hunter22", "k3y-k3y") if secret in seen + log] == []
    assert (
        bench.audit()[0]["arguments"]["line"]
        == "curl -H 'Authorization: Bearer [secret]' https://me:[secret]@localhost/"
    )


def test_a_secret_that_the_call_brings_is_masked_too(open_with):
    secrets = []
    source = StandIn("mcp", {"s": ["t"]}, secrets, answer=lambda _: secrets.append("renewed") or "now renewed")
    assert open_with(source).use("s.t")["data"] == "now [secret]"


@pytest.mark.parametrize("large", ["汉" * 50_000, list(range(20_000)), {str(n): [n] for n in range(9_000)}], ids=type)
def test_a_large_result_goes_to_a_file_and_the_event_stays_small(open_with, large):
    bench = open_with(StandIn("mcp", {"s": ["t"]}))
    result = bench.use("s.t", {"a": large})
    assert len(json.dumps(result)) < 10_000 and len(json.dumps(bench.audit())) < 3_000
    assert Path(result["file"]).is_relative_to(bench.data)
    assert json.loads(Path(result["file"]).read_bytes())["data"] == {"a": large}
    assert bench.engine.call("tool_call", {"tool": "s.t", "arguments": {"a": large}}, paged=False)["data"]["a"] == large


def test_a_paged_call_runs_out_of_time(open_with, monkeypatch):
    monkeypatch.setattr(calling, "PAGED_SECONDS", 0.2)

    def answer(request):
        process = request.scope.work.run(["sleep", "60"], cwd=".")
        return ToolResult(data=[process.exit_code, request.scope.work.cancelled(60)], error="Stopped.")

    result = open_with(StandIn("mcp", {"s": ["t"]}, answer=answer)).use("s.t")
    assert (result["data"], "A paged call" in result["error"]) == ([None, True], True)


def test_a_paged_call_is_given_work_that_outlasts_it(open_with, monkeypatch):
    monkeypatch.setattr(calling, "PAGED_SECONDS", 0.5)

    def answer(request):
        return [request.scope.work.cancelled(60), request.scope.lasting_work.cancelled()]

    assert open_with(StandIn("mcp", {"s": ["t"]}, answer=answer)).use("s.t")["data"] == [True, False]


def test_a_batch_runs_at_once_and_keeps_its_order(open_with):
    meeting = threading.Barrier(8, timeout=20)

    def answer(request):
        meeting.wait()
        time.sleep((8 - request.arguments["n"]) / 1000)
        return request.arguments["n"]

    bench = open_with(StandIn("mcp", {"s": ["t"]}, answer=answer))
    calls = [{"tool": "s.t", "arguments": {"n": n}} for n in range(8)]
    *results, refused = bench.call("tool_batch", bench.worker, calls=[*calls, {"tool": "s.u"}])["results"]
    assert [result["data"] for result in results] == list(range(8))
    assert (refused["success"], refused["code"], len(bench.audit())) == (False, "unknown_tool", 9)


@pytest.mark.parametrize("count", [3, 100])
def test_a_large_batch_stays_under_10_kb(open_with, count):
    bench = open_with(StandIn("mcp", {"s": ["t"]}, answer=lambda _: "汉" * 2_000))
    reply = bench.call("tool_batch", calls=[{"tool": "s.t"}] * count)
    assert len(json.dumps(reply)) < 10_000 and len(reply["results"]) >= 3
    assert [result["data"] for result in json.loads(Path(reply["file"]).read_bytes())] == ["汉" * 2_000] * count
