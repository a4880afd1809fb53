"""The action `mcp.call` in a run."""

import json
import subprocess

import pytest

from stretto import StrettoError
from stretto.store.ledger import Transaction
from support import STRETTO, eventually, field, gate, goto, refusal, seq, task


def calling(tool="s.send", arguments=None, **keys):
    return task("call", action="mcp.call", **{"with": {"tool": tool, "arguments": arguments or {}}}, **keys)


def reading(temperature):
    return {"result": {"structuredContent": {"temperature": temperature, "sky": "晴 ---\n---"}}}


@pytest.mark.parametrize("format", ["json", "md"])
def test_a_gate_reads_the_saved_result(desk, format):
    desk.declare(s=desk.stand_in())
    hot = gate(field("weather", "data.temperature", "gt", 30), "warn", "relax")
    desk.start(seq(calling("s.look", reading(31), outputs=["weather"]), hot), artifacts={"weather": {"format": format}})
    assert [entry["nodeId"] for entry in desk.settled()["tasks"]] == ["warn"]
    saved = json.loads(desk.read("weather")["content"].strip("-\n"))
    assert saved.keys() == {"tool", "success", "data", "error", "latencyMs", "attempts"}
    [event] = desk.events("tools/called")
    assert (event["context"], event["data"]["tool"]) == ("iter-1", "s.look")


@pytest.mark.parametrize(
    ("call", "moods", "words"),
    [
        (calling("s.look", {"result": {"isError": True, "content": [{"type": "text", "text": "No."}]}}), [], "No."),
        (calling("s.lok"), [], 'Did you mean "s.look"'),
        (calling(), ["crash"], "is wrong"),
    ],
)
def test_a_failed_call_fails_the_task(desk, call, moods, words):
    desk.declare(s=desk.stand_in(*moods, retries=0))
    desk.start(call)
    action = desk.settled()
    assert action["type"] == "failed" and words in action["instructions"]


@pytest.mark.parametrize(
    ("servers", "words"),
    [
        ({}, 'no server "s"'),
        ({"s": {"command": "${PROGRAM}"}}, "variable PROGRAM"),
        ({"s": {"command": "no-such-program"}}, "cannot start"),
        ({"s": {"disabled": True}}, "disabled"),
    ],
)
def test_what_is_not_set_up_waits_for_a_person(desk, servers, words):
    desk.declare(**servers)
    desk.start(calling())
    action = desk.settled()
    assert action["type"] == "decide" and words in action["instructions"]
    desk.declare(s=desk.stand_in())
    desk.decide("retry")
    assert desk.settled()["type"] == "completed"


@pytest.mark.parametrize("confirmed", [True, False])
def test_a_tool_that_asks_first_waits_for_the_person(desk, confirmed):
    desk.declare(s=desk.stand_in(askFirst=True))
    desk.start(calling())
    action = desk.settled()
    [request] = action["requests"]
    assert action["type"] == "decide"
    assert "s.send" in request["summary"] and "send" not in desk.notes()
    desk.person("request_confirm", request_id=request["id"], confirmed=confirmed)
    assert desk.settled()["type"] == ("completed" if confirmed else "failed")
    assert desk.notes().count("send") == confirmed


def test_the_server_is_told_when_the_run_is_aborted(desk):
    desk.declare(s=desk.stand_in())
    desk.start(calling(arguments={"sleep": 60}))
    eventually(lambda: "send" in desk.notes())
    desk.decide("abort")
    eventually(lambda: "cancelled" in desk.notes())


def stop_during_the_call(desk, tool, **keys):
    desk.start(task("call", action="mcp.call", **{"with": {"tool": f"s.{tool}", "arguments": {"sleep": 60}, **keys}}))
    eventually(lambda: tool in desk.notes())
    desk.reopen()


@pytest.mark.parametrize(
    ("tool", "entry", "keys"),
    [("look", {}, {}), ("put", {}, {}), ("send", {"repeatable": True}, {}), ("send", {}, {"repeatable": True})],
)
def test_a_call_that_was_broken_off_is_made_again_if_that_is_safe(desk, tool, entry, keys):
    desk.declare(s=desk.stand_in(**entry))
    stop_during_the_call(desk, tool, **keys)
    desk.status()
    eventually(lambda: desk.notes().count(tool) == 2)


def test_any_other_call_that_was_broken_off_waits_for_a_person(desk):
    desk.declare(s=desk.stand_in())
    stop_during_the_call(desk, "send")
    action = desk.settled()
    assert action["type"] == "decide" and "may have run" in action["instructions"]
    assert desk.notes().count("send") == 1 and desk.retries("call") == 0
    desk.decide("retry")
    eventually(lambda: desk.notes().count("send") == 2)


def test_a_server_that_is_gone_after_a_broken_off_call_is_named_as_the_cause(desk):
    desk.declare(s=desk.stand_in())
    stop_during_the_call(desk, "look")
    desk.declare(s={"command": "no-such-program"})
    instructions = desk.settled()["instructions"]
    assert "may have run" in instructions and "cannot start" in instructions


def test_a_call_whose_audit_event_cannot_be_stored_is_not_repeated(desk, monkeypatch):
    append = Transaction.append

    def lose_the_store(tx, context, type, *rest, **keys):
        if type == "tools/called":
            raise StrettoError("store_unavailable", "The store is away.")
        return append(tx, context, type, *rest, **keys)

    monkeypatch.setattr(Transaction, "append", lose_the_store)
    desk.declare(s=desk.stand_in())
    desk.start(calling(onFailed=goto("call", 1)))
    assert "may have run" in desk.settled()["instructions"] and desk.notes().count("send") == 1


@pytest.mark.slow
def test_a_kill_during_a_call_does_not_repeat_it(desk):
    desk.declare(s=desk.stand_in())
    desk.init(calling(arguments={"sleep": 60}))
    desk.reopen(effects=False)
    desk.call("iteration_start")
    run = [*STRETTO, "--data-dir", desk.data, "run", "p", "--", "true"]
    with subprocess.Popen(run, stdin=subprocess.DEVNULL) as first:
        try:
            eventually(lambda: "send" in desk.notes())
        finally:
            first.kill()
    second = subprocess.run(run, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert second.returncode == 3 and "may have run" in second.stdout, second.stderr
    assert desk.notes().count("send") == 1


def test_a_run_that_is_not_the_active_one_uses_its_own_packs_servers(desk):
    desk.init(seq("first", calling("own.look")))
    desk.declare(desk.data / ".workflows" / "flow", own=desk.stand_in())
    desk.pack(task("other"), name="other")
    desk.call("iteration_start")
    dispatch = desk.dispatch("first")
    desk.call("patch_start", description="Meanwhile.", workflow="other")
    desk.report(dispatch)
    eventually(lambda: desk.status(context="iter-1")["status"] == "completed")


@pytest.mark.parametrize(
    "params", [{}, {"tool": "look"}, {"tool": "s.look", "arguments": []}, {"tool": "s.a", "timeout": 0}]
)
def test_a_pack_with_a_bad_call_does_not_load(desk, params):
    assert "must be" in refusal("invalid_pack", desk.init, task("a", action="mcp.call", **{"with": params})).message


@pytest.mark.parametrize(
    ("arguments", "entry"),
    [({"deaths": 1}, {}), pytest.param({"freezes": 1}, {"timeout": 3}, marks=pytest.mark.slow)],
    ids=["it dies", "it times out"],
)
def test_a_call_without_an_answer_waits_for_a_person_whatever_on_failed_says(desk, arguments, entry):
    desk.declare(s=desk.stand_in(**entry))
    desk.start(calling(arguments=arguments, onFailed=goto("call", 2)))
    action = desk.settled()
    assert action["type"] == "decide" and "may have run" in action["instructions"]
    assert desk.notes().count("send") == 1 and desk.retries("call") == 0
    eventually(lambda: desk.tool("s.look")["success"])
    desk.decide("retry")
    assert desk.settled()["type"] == "completed" and desk.notes().count("send") == 2


def test_a_safe_call_without_an_answer_takes_on_failed(desk):
    desk.declare(s=desk.stand_in(retries=0))
    desk.start(calling("s.put", {"deaths": 1}, onFailed=goto("call", 2)))
    assert desk.settled()["type"] == "completed" and desk.retries("call") == 1


@pytest.mark.slow
def test_a_call_that_outlasts_its_task_is_not_repeated_unasked(desk):
    desk.declare(s=desk.stand_in())
    desk.init(calling(arguments={"sleep": 60}, timeout=2, onFailed=goto("call", 2)))
    desk.data_of("s.look", project_name="p")
    desk.call("iteration_start")
    action = desk.settled()
    assert action["type"] == "decide" and "may have done the work" in action["instructions"]
    assert desk.notes().count("send") == 1
