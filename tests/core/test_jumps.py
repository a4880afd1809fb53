"""Failures, jumps and their counts. "Scenario N" marks a case from Harmonia's engine tests."""

import pytest

from core.rig import DOC, ids
from support import exists, gate, goto, loop, par, seq, task

UNMET = exists("doc")


def test_a_failed_gate_jumps_back_and_counts_on_its_target(rig):
    rig.start(seq("a", gate(UNMET, "p", goto("a", 5))), artifacts=DOC)
    for count in (1, 2):
        assert ids(rig.ok("a")) == ["a"]
        assert (rig.retries("a"), rig.statuses("gate")) == (count, ["pending"])
    assert '"doc"' in rig.prompt("a")


def test_a_jump_resets_the_later_siblings(rig):
    rig.start(seq("a", task("b", onFailed=goto("b", 3)), task("c", onFailed=goto("a", 3))))
    rig.ok("a")
    rig.fail("b")
    rig.ok("b")
    assert ids(rig.fail("c", "The parser hangs.")) == ["a"]
    assert rig.statuses("a", "b", "c") == ["active", "pending", "pending"]
    assert [rig.retries(id) for id in "abc"] == [1, 0, 0]
    assert "The parser hangs." in rig.prompt("a")


def test_a_task_can_retry_itself(rig):
    rig.start(seq(task("a", onFailed=goto("a", 2))))
    assert ids(rig.fail("a")) == ["a"]
    assert rig.retries("a") == 1


@pytest.mark.parametrize("retries", [0, 1, 3])
def test_there_is_one_more_attempt_than_max_retries(rig, retries):
    rig.start(seq(task("a", onFailed=goto("a", retries))))
    assert [rig.fail("a")["type"] for _ in range(retries + 1)] == ["dispatch"] * retries + ["failed"]
    assert rig.statuses("main", "a") == ["failed", "failed"]


def test_a_parallel_can_retry_itself(rig):
    rig.start(seq(par("a", "b", strategy="fail-fast", onFailed=goto("par", 2))))
    assert ids(rig.fail("a")) == ["a", "b"]
    assert (rig.statuses("par"), rig.retries("par")) == (["active"], 1)


@pytest.mark.parametrize("node", [seq("a", id="x"), gate([], "a", id="x"), loop(2, "a", id="x"), par("a", id="x")])
def test_any_node_can_have_a_handler_that_leads_to_itself(rig, node):
    rig.start({**node, "onFailed": goto("x", 1)})
    assert ids(rig.fail("a")) == ["a"]
    assert rig.retries("x") == 1
    assert rig.fail("a")["type"] == "failed"


def test_a_gate_with_no_retries_left_fails_on_to_its_parent(rig):
    inner = seq("a", gate(UNMET, "p", goto("a", 0)), id="inner", onFailed=goto("first", 1))
    rig.start(seq("first", inner), artifacts=DOC)
    rig.ok("first")
    assert ids(rig.ok("a")) == ["first"]
    rig.ok("first")
    assert rig.ok("a")["type"] == "failed"
    assert rig.statuses("gate", "inner", "main") == ["failed"] * 3


def test_handlers_with_one_target_share_its_count(rig):
    rig.start(seq("a", task("b", onFailed=goto("a", 1)), task("c", onFailed=goto("a", 1))))
    rig.ok("a")
    rig.fail("b")
    rig.ok("a")
    rig.ok("b")
    assert rig.fail("c")["type"] == "failed"


def test_a_jump_resets_what_is_inside_its_target(rig):
    rig.start(seq(seq(task("a", onFailed=goto("a", 1)), "b", id="inner"), task("c", onFailed=goto("inner", 1))))
    rig.fail("a")
    rig.ok("a")
    rig.ok("b")
    assert ids(rig.fail("c")) == ["a"]
    assert (rig.retries("inner"), rig.retries("a"), rig.statuses("b")) == (1, 0, ["pending"])


def test_a_jump_reopens_ancestors_and_leaves_their_other_branches_alone(rig):
    rig.start(seq(par(seq("a", "b", "c", id="left"), "other"), "d", task("z", onFailed=goto("b", 1))))
    for id in ("a", "b", "c", "other", "d"):
        rig.ok(id)
    assert ids(rig.fail("z")) == ["b"]
    assert rig.statuses("par", "left", "a", "other") == ["active", "active", "completed", "completed"]
    assert rig.statuses("c", "d", "z") == ["pending"] * 3
    assert [ids(rig.ok(id)) for id in "bcd"] == [["c"], ["d"], ["z"]]


def test_a_jump_inside_a_branch_leaves_a_running_sibling_running(rig):
    rig.start(par(seq("a", task("b", onFailed=goto("a", 1))), "other"))
    other = rig.dispatch("other")
    rig.ok("a")
    assert ids(rig.fail("b"), "running") == ["other"]
    assert rig.report(other)["status"] == "completed"


def test_a_jump_out_of_a_parallel_cancels_what_runs_in_it(rig):
    rig.start(seq("first", par(task("a", onFailed=goto("first", 1)), "b")))
    rig.ok("first")
    rig.dispatch("b")
    action = rig.fail("a")
    assert (ids(action), action["running"]) == (["first"], [])
    assert rig.statuses("par", "a", "b") == ["pending"] * 3


def test_a_jump_into_the_chosen_branch_does_not_judge_the_gate_again(rig):
    rig.start(seq(gate(UNMET, "p", "q"), task("z", onFailed=goto("q", 1))), artifacts=DOC)
    rig.ok("q", doc="Now it exists.")
    assert ids(rig.fail("z")) == ["q"]
    assert (rig.retries("q"), rig.retries("gate"), rig.statuses("gate")) == (1, 0, ["active"])


def test_a_jump_into_a_branch_that_was_not_chosen_goes_to_the_outermost_such_gate(rig):
    outer = gate(UNMET, gate([], "deep", id="inner"), "q", id="outer")
    rig.start(seq(outer, task("z", onFailed=goto("deep", 1))), artifacts=DOC)
    rig.ok("q")
    assert ids(rig.fail("z")) == ["q"]
    assert (rig.retries("outer"), rig.statuses("deep")) == (1, ["skipped"])
    rig.ok("q")
    assert rig.fail("z")["type"] == "failed"


def test_a_gate_can_jump_to_its_own_ancestor(rig):
    rig.start(seq("a", gate(UNMET, "p", goto("main", 1))), artifacts=DOC)
    assert ids(rig.ok("a")) == ["a"]
    assert (rig.retries("main"), rig.statuses("gate")) == (1, ["pending"])
    assert ids(rig.ok("a", doc="Notes.")) == ["p"]


@pytest.mark.parametrize(
    "root",
    [
        seq(gate(UNMET, "p", goto("main", 10**9))),
        loop(10**9, gate([], None, "q")),
    ],
)
def test_a_tree_that_goes_round_without_reaching_a_task_fails(rig, root):
    assert rig.start(root, artifacts=DOC)["type"] == "failed"


def test_a_cancelled_report_is_a_failure(rig):
    rig.start(seq(task("a", onFailed=goto("a", 1))))
    assert ids(rig.report(rig.dispatch("a"), "cancelled")["nextAction"]) == ["a"]
    assert rig.report(rig.dispatch("a"), "cancelled")["nextAction"]["type"] == "failed"
    assert rig.statuses("a") == ["failed"]
