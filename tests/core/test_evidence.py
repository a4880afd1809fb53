"""What was verified and what was only reported, and the hash of the source that it holds for."""

import sys

import pytest

from support import approved, eventually, field, gate, goto, par, refusal, seq, task

PASSES = {"type": "command", "run": [sys.executable, "-Sc", ""]}


def test_a_change_to_what_is_not_source_repeats_no_check(bench):
    bench.start(seq(gate(PASSES), "a"), notSource=["docs/"])
    bench.settled()
    (bench.source / "docs").mkdir()
    (bench.source / "docs/a.md").write_text("Text.")
    bench.ok("a")
    assert bench.settled()["type"] == "completed"
    assert [event["data"]["kind"] for event in bench.events("effect.requested")] == ["check", "survey"]
    assert bench.status()["verifiedTree"] == bench.call("source_hash")["tree"]
    assert bench.status()["freshness"] == "current"
    (bench.source / "a.py").touch()
    assert bench.status()["freshness"] == "stale"
    assert bench.status()["verifiedTree"] != bench.call("source_hash")["tree"]
    refusal("forbidden", bench.call, "source_hash", folder=str(bench.source))


def test_an_ended_run_says_if_nothing_was_checked_or_its_folder_is_gone(bench):
    bench.start(seq("a", gate(PASSES)))
    assert "freshness" not in bench.status()
    bench.person("run_abort")
    assert bench.status()["freshness"] == "unchecked"
    bench.call("iteration_start")
    bench.ok("a")
    assert bench.settled()["type"] == "completed"
    bench.source.rename(bench.source.with_name("moved"))
    assert bench.status()["freshness"] == "unknown"


def test_each_step_says_what_it_rests_on(bench):
    root = seq(
        task("write", outputs=["x", "y"]),
        gate(approved("x"), id="read"),
        gate(approved("y"), id="passed-on"),
        gate(field("x", "ok", "eq", True), id="said"),
        gate(PASSES, id="tested"),
        gate(field("x", "ok", "eq", False), id="skipped", fail=goto("skipped", 0, "help")),
        "open",
    )
    artifacts = {"x": {"format": "json", "review": True}, "y": {"review": True}}
    bench.start(root, artifacts=artifacts, floatingNodes=[task("help")], overrides={"approvals": "relay"})
    bench.ok("write", x={"ok": True}, y="Text.")
    bench.approve("x")
    bench.call("artifact_approve", artifact_id="y", approved=True)
    eventually(lambda: bench.ready() == ["help"])
    bench.ok("help")
    bench.decide("skip")
    assert [node.get("basis") for node in bench.status()["nodes"][1:-1]] == [
        *("reported", "approved", "relayed", "reported", "verified", "waived", None)
    ]


def test_a_check_that_the_gate_did_not_pass_on_verifies_nothing(bench):
    fails = {"type": "command", "run": [sys.executable, "-Sc", "raise SystemExit(1)"]}
    asks = """
from stretto_hookspecs import Condition, ConditionResult, hookimpl

class Asks(Condition):
    name = "asks"

    def check(self, request):
        return ConditionResult(status="ask", message="A test was changed.")

@hookimpl
def stretto_conditions():
    return [Asks()]
"""
    root = seq(
        gate({"type": "not", "condition": fails}, id="red"),
        gate({"type": "asks"}, id="excused"),
        par(
            gate({"type": "any", "conditions": [fails, {"type": "asks"}]}, id="overruled"),
            gate({"type": "any", "conditions": [fails, PASSES]}, id="second"),
        ),
    )
    bench.start(root, hooks=asks)
    [request] = eventually(lambda: bench.call("request_list")["requests"])
    bench.person("request_confirm", request_id=request["id"])
    eventually(lambda: bench.status()["status"] == "completed")
    bases = [bench.node(id)["basis"] for id in ("red", "excused", "overruled", "second")]
    assert bases == ["verified", "approved", "approved", "verified"]


@pytest.mark.parametrize(("exit_code", "status"), [(1, "met"), (0, "unmet")])
def test_the_status_of_a_check_under_not_says_how_it_counts(bench, exit_code, status):
    red = gate({"type": "not", "condition": {"type": "command", "name": "test"}}, id="red")
    commands = {"test": [sys.executable, "-Sc", f"raise SystemExit({exit_code})"]}
    bench.start(seq(red, "next"), overrides={"commands": commands})
    bench.settled()
    [check] = bench.status()["checks"]
    assert (check["status"], check["summary"]) == (status, "Must fail: exit code only")
