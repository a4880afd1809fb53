"""Sequences and parallels. "Scenario N" marks a case from Harmonia's engine tests."""

import pytest

from core.rig import DOC, REVIEWED, ids
from support import approved, exists, gate, goto, par, seq, task


def test_nodes_that_have_not_been_reached_are_pending_with_no_retries(rig):
    rig.start(seq("first", par("a", "b"), gate(exists("doc"), "d", "e")), artifacts=DOC, floatingNodes=[task("f")])
    later = ["par", "a", "b", "gate", "d", "e", "f"]
    assert rig.statuses(*later) == ["pending"] * 7
    assert [rig.retries(id) for id in later] == [0] * 7


def test_starting_activates_the_first_task_and_names_its_role(rig):
    action = rig.start(seq("a"))
    assert (action["type"], action["tasks"]) == ("dispatch", [{"nodeId": "a", "role": "dev"}])
    assert (action["running"], action["reviews"]) == ([], [])
    assert rig.statuses("main", "a") == ["active", "active"]


@pytest.mark.parametrize("root", [seq(), par(), seq(par(), seq(id="inner"))])
def test_an_empty_container_completes_at_once(rig, root):
    assert rig.start(root)["type"] == "completed"
    assert rig.status()["status"] == "completed"


def test_a_sequence_runs_its_children_in_order(rig):
    rig.start(seq("a", "b", "c"))
    assert ids(rig.ok("a")) == ["b"]
    assert ids(rig.ok("b")) == ["c"]
    assert rig.ok("c")["type"] == "completed"


def test_a_single_task_can_be_the_root(rig):
    assert ids(rig.start("a")) == ["a"]
    assert rig.ok("a")["type"] == "completed"


def test_a_parallel_completes_when_all_of_its_children_have(rig):
    assert ids(rig.start(seq(par("a", "b")))) == ["a", "b"]
    b = rig.dispatch("b")
    assert rig.ok("a")["type"] == "wait"
    assert rig.report(b)["nextAction"]["type"] == "completed"


def test_fail_fast_cancels_the_other_children(rig):
    rig.start(par("a", "b", "c", strategy="fail-fast"))
    assert rig.fail("a")["type"] == "failed"
    assert rig.statuses("a", "b", "c", "par") == ["failed", "cancelled", "cancelled", "failed"]


def test_wait_all_fails_only_once_every_child_has_ended(rig):
    rig.start(par("a", "b"))
    assert ids(rig.fail("a")) == ["b"]
    assert rig.statuses("par") == ["active"]
    assert rig.ok("b")["type"] == "failed"
    assert rig.statuses("a", "b", "par") == ["failed", "completed", "failed"]


def test_what_follows_a_parallel_waits_for_all_of_it(rig):
    rig.start(seq("i", par("a", "b", "c"), "z"))
    assert [ids(rig.ok(id)) for id in "iabc"] == [["a", "b", "c"], ["b", "c"], ["c"], ["z"]]
    assert rig.ok("z")["type"] == "completed"


def test_a_sequence_fails_with_its_first_failed_child(rig):
    rig.start(seq("a", "b"))
    for action in (rig.fail("a", "The disk is full."), rig.next()):
        assert (action["type"], action["tasks"]) == ("failed", [])
        assert "The disk is full." in action["instructions"]
    assert rig.statuses("main", "a", "b") == ["failed", "failed", "pending"]
    assert rig.node("a")["note"] == "The disk is full."


def test_writing_an_artifact_completes_no_task(rig):
    rig.start(seq("a", "b"), artifacts=DOC)
    rig.dispatch("a")
    assert rig.write("doc", "Notes.")["nextAction"]["type"] == "wait"
    assert rig.statuses("a", "b") == ["active", "pending"]


def test_only_the_active_task_can_be_dispatched(rig):
    rig.start(seq("a", "b"))
    assert rig.dispatch("a")["nodeId"] == "a"
    assert ids(rig.refused("not_ready", rig.dispatch, "b").next_action, "running") == ["a"]


def test_a_container_cannot_be_dispatched(rig):
    rig.start(seq(par("a", "b")))
    assert ids(rig.refused("not_a_task", rig.dispatch, "par").next_action) == ["a", "b"]


def test_asking_for_the_status_changes_nothing(rig):
    rig.start(seq("a"))
    before = rig.events()
    assert ids(rig.next()) == ids(rig.next()) == ["a"]
    assert rig.events() == before
    rig.ok("a")
    assert rig.next()["type"] == "completed"


def test_a_join_waits_for_the_branch_of_a_gate_and_fires_once(rig):
    rig.start(seq(par(gate([], "p"), "b"), "z"))
    assert ids(rig.ok("b")) == ["p"]
    assert rig.statuses("gate", "par", "z") == ["active", "active", "pending"]
    assert ids(rig.ok("p")) == ["z"]
    assert [event["data"]["node"] for event in rig.events("node.started")].count("z") == 1


def test_ready_tasks_are_listed_at_any_depth(rig):
    root = par(seq("a", "later", id="left"), par("b", gate([], "c"), id="right"))
    assert ids(rig.start(root)) == ids(rig.next()) == ["a", "b", "c"]


def test_fail_fast_cancels_grandchildren_and_their_dispatches(rig):
    rig.start(par("a", seq(par("deep", "idle", id="inner"), "later"), strategy="fail-fast"))
    deep = rig.dispatch("deep")
    assert rig.fail("a")["running"] == []
    assert rig.statuses("main", "inner", "deep", "idle") == ["cancelled"] * 4
    rig.refused("dispatch_ended", rig.report, deep)


def test_fail_fast_cancels_a_gate_that_is_waiting(rig):
    rig.start(seq("w", par("a", gate(approved("prd"), "p"), strategy="fail-fast")), artifacts=REVIEWED)
    rig.ok("w", prd="Draft.")
    assert rig.fail("a")["type"] == "failed"
    assert rig.statuses("gate") == ["cancelled"]


def test_a_childs_own_handler_comes_before_the_strategy(rig):
    rig.start(par(task("a", onFailed=goto("a", 1)), "b", strategy="fail-fast"))
    assert sorted(ids(rig.fail("a"))) == ["a", "b"]
    assert rig.fail("a")["type"] == "failed"


def test_only_the_first_twenty_ready_tasks_are_listed(rig):
    names = [f"t{number}" for number in range(25)]
    assert ids(rig.start(par(*names))) == names[:20]
    assert rig.dispatch("t24")["nodeId"] == "t24"


def test_max_concurrency_starts_a_child_as_another_ends(rig):
    assert ids(rig.start(par("a", "b", "c", "d", maxConcurrency=2))) == ["a", "b"]
    rig.refused("not_ready", rig.dispatch, "c")
    assert ids(rig.ok("b")) == ["a", "c"]
    assert ids(rig.fail("a")) == ["c", "d"]


def test_fail_fast_starts_no_queued_child(rig):
    rig.start(par("a", "b", strategy="fail-fast", maxConcurrency=1))
    assert rig.fail("a")["type"] == "failed"
    assert "b" not in [event["data"]["node"] for event in rig.events("node.started")]


@pytest.mark.parametrize(("completing", "outcome"), [("abc", "completed"), ("ab", "completed"), ("a", "failed")])
def test_min_completed_waits_for_all_and_then_counts(rig, completing, outcome):
    rig.start(par("a", "b", "c", minCompleted=2))
    kinds = [(rig.ok if id in completing else rig.fail)(id)["type"] for id in "abc"]
    assert kinds == ["dispatch", "dispatch", outcome]


DIAMOND = par(task("end", needs=["left", "right"]), task("left", needs=["top"]), task("right", needs=["top"]), "top")


def test_needs_order_the_children_of_a_parallel(rig):
    assert ids(rig.start(DIAMOND)) == ["top"]
    assert ids(rig.ok("top")) == ["left", "right"]
    assert ids(rig.ok("right")) == ["left"]
    rig.refused("not_ready", rig.dispatch, "end")
    assert ids(rig.ok("left")) == ["end"]
    assert rig.ok("end")["type"] == "completed"


def test_a_child_whose_need_failed_never_starts(rig):
    rig.start(DIAMOND)
    rig.ok("top")
    assert ids(rig.fail("left")) == ["right"]
    assert rig.ok("right")["type"] == "failed"
    assert rig.statuses("end") == ["skipped"]


def test_a_jump_to_a_need_redoes_all_that_needed_it(rig):
    checker = task("check", needs=["top"], onFailed=goto("top", 1))
    rig.start(par("top", task("user", needs=["top"]), checker, "apart"))
    for id in ("top", "user", "apart"):
        rig.ok(id)
    assert ids(rig.fail("check")) == ["top"]
    assert rig.statuses("user", "check", "apart") == ["pending", "pending", "completed"]
    assert ids(rig.ok("top")) == ["user", "check"]
