"""Escalation, and what a person can do to a run. "Scenario N" marks a case from Harmonia's engine tests."""

import pytest

from core.rig import DOC, ids
from stretto import StrettoError
from support import approved, each, exists, gate, goto, loop, par, refusal, seq, task

FLOATING = {"floatingNodes": [task("e")]}


@pytest.fixture
def escalated(rig):
    """A gate that has spent its one retry."""
    rig.start(seq("a", gate(exists("doc"), "p", goto("a", 1, "e")), "z"), artifacts=DOC, **FLOATING)
    rig.ok("a")
    rig.ok("a")
    return rig


def test_a_gate_escalates_when_its_retries_are_spent(rig):
    rig.start(seq("a", gate(exists("doc"), "p", goto("a", 2, "e"))), artifacts=DOC, **FLOATING)
    assert [(ids(rig.ok("a")), rig.retries("a")) for _ in range(3)] == [(["a"], 1), (["a"], 2), (["e"], 2)]
    assert (rig.node("gate")["status"], rig.node("gate")["blocked"]) == ("active", True)
    assert '"gate"' in rig.prompt("e")
    assert '"doc"' in rig.prompt("e")


def test_a_task_escalates_and_stays_active_but_cannot_be_dispatched(rig):
    rig.start(seq(task("a", onFailed=goto("a", 1, "e"))), **FLOATING)
    assert [ids(rig.fail("a", "No network.")) for _ in range(2)] == [["a"], ["e"]]
    assert rig.statuses("main", "a") == ["active", "active"]
    rig.refused("not_ready", rig.dispatch, "a")
    assert "No network." in rig.prompt("e")


@pytest.mark.parametrize("status", ["completed", "failed"])
def test_when_the_floating_task_ends_a_person_decides(escalated, status):
    action = escalated.report(escalated.dispatch("e"), status)["nextAction"]
    assert (action["type"], action["tasks"]) == ("decide", [])
    assert "stretto decide" in action["instructions"]
    assert escalated.next() == action
    assert escalated.status()["status"] == "active"


def test_a_blocked_gate_does_not_open_by_itself(escalated):
    assert escalated.ok("e", doc="Written by the escalation.")["type"] == "decide"


def test_retry_clears_the_count_and_takes_the_jump(escalated):
    escalated.ok("e")
    assert ids(escalated.decide("retry", comment="Look in docs/.")) == ["a"]
    assert escalated.retries("a") == 1
    assert "Look in docs/." in escalated.prompt("a")
    assert ids(escalated.ok("a")) == ["e"]


def test_skip_is_a_recorded_waiver_and_a_gate_takes_pass(escalated):
    escalated.ok("e")
    assert ids(escalated.decide("skip")) == ["p"]
    [decision] = escalated.events("run.decided")
    assert (decision["data"]["choice"], decision["data"]["node"]) == ("skip", "gate")
    assert decision["caller"] == {"kind": "person", "name": "reviewer", "channel": "api"}
    escalated.ok("p")
    assert escalated.ok("z")["type"] == "completed"


def test_a_skipped_task_lets_the_run_go_on(rig):
    rig.start(seq(task("a", onFailed=goto("a", 0, "e")), "z"), **FLOATING)
    rig.fail("a")
    rig.ok("e")
    assert ids(rig.decide("skip")) == ["z"]
    assert (rig.node("a")["status"], rig.node("a")["waived"]) == ("skipped", True)


def test_abort_ends_the_run_for_good(escalated):
    escalated.ok("e")
    assert escalated.decide("abort")["type"] == "failed"
    assert escalated.status()["status"] == "cancelled"
    escalated.refused("run_ended", escalated.decide, "retry")


@pytest.mark.parametrize("choice", ["retry", "skip", "abort"])
def test_deciding_early_withdraws_the_floating_task(escalated, choice):
    floating = escalated.dispatch("e")
    action = escalated.decide(choice)
    assert "e" not in ids(action) + ids(action, "running")
    escalated.refused("dispatch_ended", escalated.report, floating)


def test_resetting_a_blocked_node_withdraws_its_escalation(rig):
    branches = par(task("a", onFailed=goto("a", 0, "e")), task("b", onFailed=goto("first", 1)))
    rig.start(seq("first", branches), **FLOATING)
    rig.ok("first")
    assert sorted(ids(rig.fail("a"))) == ["b", "e"]
    assert ids(rig.fail("b")) == ["first"]
    rig.refused("nothing_to_decide", rig.decide, "skip")


def test_a_decision_is_for_the_oldest_blocked_node_or_a_named_one(rig):
    rig.start(par(*(task(id, onFailed=goto(id, 0, "e")) for id in "abc"), "free"), **FLOATING)
    for id in "bac":
        rig.fail(id)
    rig.ok("e")
    rig.refused("nothing_to_decide", rig.decide, "skip", node_id="free")
    assert rig.person("run_decide", choice="skip")["nodeId"] == "b"
    assert "c" in ids(rig.decide("retry", node_id="c"))
    assert rig.node("a")["blocked"]


def test_a_floating_task_cannot_be_dispatched_unless_it_was_escalated_to(rig):
    rig.start(seq(task("a", onFailed=goto("a", 0, "e"))), **FLOATING)
    rig.refused("not_ready", rig.dispatch, "e")


def test_an_agents_request_to_skip_never_waives_a_node_that_it_was_not_about(rig):
    rig.start(seq(*(task(id, onFailed=goto(id, 0, "e")) for id in "ab"), "z"), **FLOATING)
    rig.fail("a")
    asked = refusal("needs_person", rig.call, "run_decide", choice="skip", comment="a is only a spelling check")
    rig.decide("retry")
    rig.ok("a")
    rig.fail("b")
    with pytest.raises(StrettoError):
        rig.person("request_confirm", request_id=asked.details["requestId"])
    assert rig.node("b")["blocked"]


def test_retrying_a_failed_run_restarts_the_failed_and_cancelled_tasks_only(rig):
    rig.start(seq("first", par("done", "bad", seq("kept", "cut", id="inner"), strategy="fail-fast"), "z"))
    for id in ("first", "done", "kept"):
        rig.ok(id)
    assert rig.fail("bad", "No network.")["type"] == "failed"
    rig.refused("run_ended", rig.decide, "skip")
    assert ids(rig.decide("retry")) == ["bad", "cut"]
    assert rig.statuses("first", "done", "kept") == ["completed"] * 3
    assert "No network." in rig.prompt("bad")
    rig.ok("bad")
    assert ids(rig.ok("cut")) == ["z"]


@pytest.mark.parametrize(
    ("root", "steps", "ready"),
    [
        ("a", "a!", ["a"]),
        (seq("a", gate(exists("doc"), "p", goto("a", 1))), "a a", ["a"]),
        (seq(gate([], seq("a", "b", id="inner"))), "a b!", ["b"]),
        (loop(2, seq("a", "b")), "a b!", ["b"]),
        (loop(1, "a"), "a", ["a"]),
        (par("a", task("b", needs=["a"])), "a!", ["a"]),
        (seq("a", each("doc.items", "b")), "a+ b[0] b[1]!", ["b[1]"]),
    ],
    ids=["root task", "spent gate", "in a branch", "in a loop", "spent loop", "needs", "each"],
)
def test_a_failed_run_of_any_shape_can_be_retried(rig, root, steps, ready):
    rig.start(root, artifacts=DOC)
    for step in steps.split():
        if step.endswith("+"):
            rig.write("doc", "---\nitems: [1, 2]\n---\nText.")
        action = (rig.fail if step.endswith("!") else rig.ok)(step.rstrip("!+"))
    assert action["type"] == "failed"
    assert ids(rig.decide("retry")) == ready


def test_a_retried_parallel_still_runs_what_needed_the_failed_child(rig):
    rig.start(par("a", task("b", needs=["a"])))
    rig.fail("a")
    rig.decide("retry")
    assert ids(rig.ok("a")) == ["b"]
    assert rig.ok("b")["type"] == "completed"


def test_a_paused_run_finishes_what_is_running_and_starts_nothing(rig):
    rig.start(seq("a", "b"))
    running = rig.dispatch("a")
    rig.person("run_pause")
    action = rig.report(running)["nextAction"]
    assert (action["type"], action["tasks"]) == ("decide", [])
    assert "stretto resume" in action["instructions"]
    rig.reopen()
    rig.refused("paused", rig.dispatch, "b")
    assert ids(rig.person("run_resume")["nextAction"]) == ["b"]


def test_a_run_that_ends_while_paused_is_complete_once_resumed(rig):
    rig.start(seq("a"))
    running = rig.dispatch("a")
    rig.person("run_pause")
    rig.report(running)
    rig.reopen()
    assert rig.person("run_resume")["nextAction"]["type"] == "completed"


def test_aborting_cancels_dispatches_and_frees_the_project(rig):
    rig.start(seq("a", "b"))
    running = rig.dispatch("a")
    assert rig.person("run_abort")["nextAction"]["type"] == "failed"
    rig.refused("dispatch_ended", rig.report, running)
    rig.refused("run_ended", rig.dispatch, "a")
    assert rig.call("iteration_start")["context"] == "iter-2"


def test_a_run_that_failed_on_an_artifact_can_be_mended_and_retried(rig):
    rig.start(seq(task("a", outputs=["doc"]), gate(approved("doc"))), artifacts={"doc": {"review": True}})
    rig.ok("a", doc="First.")
    assert rig.reject("doc")["type"] == "failed"
    rig.write("doc", "Second.")
    assert rig.decide("retry")["type"] == "review"
    assert rig.approve("doc")["type"] == "completed"
