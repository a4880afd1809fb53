"""Gates and the built-in conditions. "Scenario N" marks a case from Harmonia's engine tests."""

import pytest

from core.rig import DATA, DOC, REVIEWED, either, ids, negation
from support import approved, exists, field, gate, goto, par, seq, task

TRUE, FALSE = exists("doc"), exists("absent")
BOTH = {"doc": {}, "absent": {}}


def branches_taken(rig, conditions, artifacts, **outputs):
    """Whether each condition held, judged side by side after one task."""
    gates = [gate(condition, f"yes{n}", f"no{n}", id=f"gate{n}") for n, condition in enumerate(conditions)]
    rig.start(seq("w", par(*gates)), artifacts=artifacts)
    rig.ok("w", **outputs)
    return [rig.node(f"gate{n}")["branch"] == "pass" for n in range(len(gates))]


def test_a_gate_passes_when_all_of_its_conditions_hold(rig):
    rig.start(seq("w", gate([exists("prd"), approved("prd")], "p", "q")), artifacts=REVIEWED)
    rig.write("prd", "Draft.")
    rig.approve("prd")
    assert ids(rig.ok("w")) == ["p"]


def test_the_fail_branch_is_told_only_of_the_conditions_that_failed(rig):
    rig.start(seq("w", gate([exists("doc"), approved("prd")], "p", "q")), artifacts=DOC | REVIEWED)
    rig.ok("w", doc="Notes.", prd="Draft.")
    assert ids(rig.reject("prd", "It says nothing of logins.")) == ["q"]
    assert "It says nothing of logins." in rig.prompt("q")
    assert '"doc"' not in rig.prompt("q")


COMPARISONS = {
    "eq": [("pass", "pass", True), ("fail", "pass", False), (1, True, False), (0, False, False), ("1", 1, False),
           (1, 1.0, True), (None, None, True), ([1], [1], False), ({}, {}, False)],
    "neq": [("active", "blocked", True), ("blocked", "blocked", False), (1, True, True)],
    "gt": [(90, 80, True), (80, 80, False), ("90", 80, False), (True, 0, False), (90, "80", False)],
    "gte": [(80, 80, True), (79.5, 80, False)],
    "lt": [(79, 80, True), (80, 80, False), (None, 80, False)],
    "lte": [(80, 80, True), (81, 80, False)],
    "contains": [("an urgent fix", "urgent", True), (["urgent", "bug"], "urgent", True), ("calm", "urgent", False),
                 (["very urgent"], "urgent", False), ({"urgent": 1}, "urgent", False), ("a1", 1, False)],
    "in": [("pass", ["pass", "skip"], True), ("fail", ["pass", "skip"], False), (1, [True], False)],
}  # fmt: skip


@pytest.mark.parametrize("operator", COMPARISONS)
def test_fields_are_compared_strictly_and_a_missing_one_is_false(rig, operator):
    actual, wanted, expected = zip(*COMPARISONS[operator], strict=True)
    conditions = [field("data", f"values.{n}", operator, value) for n, value in enumerate(wanted)]
    conditions += [field("data", "nowhere", operator, wanted[0]), field("absent", "values.0", operator, wanted[0])]
    assert branches_taken(rig, conditions, DATA | BOTH, data={"values": actual}) == [*expected, False, False]


def test_a_failed_comparison_reports_the_actual_value(rig):
    rig.start(seq("w", gate(field("data", "score", "gt", 80), "p", "q")), artifacts=DATA)
    rig.ok("w", data={"score": 73})
    assert all(word in rig.prompt("q") for word in ("score", "73", "80"))


def test_one_markdown_report_can_satisfy_both_its_headings_and_a_field_gate(rig):
    root = seq(task("test", outputs=["doc"]), gate(field("doc", "summary.result", "eq", "pass"), "deliver"))
    rig.start(root, artifacts=DOC, schemas={"doc": {"sections": [{"heading": "## Results", "required": True}]}})
    assert "summary.result" in rig.prompt("test")
    assert ids(rig.ok("test", doc="---\nsummary: {result: pass}\n---\n## Results\nAll green.")) == ["deliver"]


def test_any_and_not_combine_conditions(rig):
    table = [
        ([], True),
        ([TRUE, FALSE], False),
        (either(FALSE, TRUE), True),
        (either(FALSE, FALSE), False),
        (negation(FALSE), True),
        (negation(TRUE), False),
        (negation(either(FALSE, negation(TRUE))), True),
        (negation(field("doc", "nowhere", "eq", 1)), False),
    ]
    assert branches_taken(rig, [row[0] for row in table], BOTH, doc="Notes.") == [row[1] for row in table]


def test_a_gate_stays_active_until_its_branch_ends(rig):
    assert ids(rig.start(seq(gate([], "p", "q"), "z"))) == ["p"]
    assert rig.statuses("gate", "q") == ["active", "skipped"]
    assert ids(rig.ok("p")) == ["z"]
    assert rig.statuses("gate") == ["completed"]
    assert rig.ok("z")["type"] == "completed"


def test_a_false_gate_takes_its_fail_branch_and_skips_the_other(rig):
    assert ids(rig.start(seq(gate(FALSE, seq("p", id="inner"), "q")), artifacts=BOTH)) == ["q"]
    assert rig.statuses("gate", "inner", "p") == ["active", "skipped", "skipped"]
    assert rig.ok("q")["type"] == "completed"


def test_a_gate_fails_when_its_branch_does(rig):
    rig.start(seq(gate([], "p", "q"), "z"))
    assert rig.fail("p")["type"] == "failed"
    assert rig.statuses("gate", "q", "z") == ["failed", "skipped", "pending"]


def test_a_gate_without_pass_goes_on(rig):
    assert ids(rig.start(seq(gate([], None, "q"), "z"))) == ["z"]


def test_a_false_gate_without_fail_fails(rig):
    action = rig.start(seq(gate(FALSE, "p"), "z"), artifacts=BOTH)
    assert action["type"] == "failed"
    assert "absent" in action["instructions"]


def test_a_gate_waits_for_a_pending_review_at_no_cost(rig):
    rig.start(seq("w", gate(approved("prd"), "p", goto("w", 0))), artifacts=REVIEWED)
    action = rig.ok("w", prd="Draft.")
    assert (action["type"], action["reviews"]) == ("review", [{"artifactId": "prd", "revision": 1}])
    assert "end your turn" in action["instructions"]
    assert rig.statuses("gate", "p") == ["active", "pending"]
    assert ids(rig.approve("prd")) == ["p"]
    assert rig.retries("w") == 0


def test_an_artifact_that_was_never_written_is_not_waited_for(rig):
    rig.start(seq("w", gate(approved("prd"), "p", "q")), artifacts=REVIEWED)
    assert ids(rig.ok("w")) == ["q"]


@pytest.mark.parametrize(
    ("conditions", "ready"),
    [
        ([approved("prd"), FALSE], ["q"]),
        (either(approved("prd"), TRUE), ["p"]),
        (either(approved("prd"), FALSE), []),
        (negation(approved("prd")), []),
    ],
)
def test_a_pending_review_holds_a_gate_only_while_it_could_decide_it(rig, conditions, ready):
    rig.start(seq("w", gate(conditions, "p", "q")), artifacts=BOTH | REVIEWED)
    assert ids(rig.ok("w", doc="Notes.", prd="Draft.")) == ready


@pytest.mark.parametrize(
    ("artifacts", "overrides"),
    [({"prd": {"review": False}}, None), (REVIEWED, {"review": False}), (REVIEWED, {"review": {"prd": False}})],
)
def test_with_review_off_an_artifact_that_exists_is_approved(rig, artifacts, overrides):
    rig.start(seq("w", gate(approved("prd"), "p", goto("w", 1))), artifacts=artifacts, overrides=overrides)
    assert ids(rig.ok("w")) == ["w"]
    assert ids(rig.ok("w", prd="Draft.")) == ["p"]


def test_one_approval_opens_every_gate_that_waits_for_it(rig):
    gates = [gate(approved("prd"), f"p{n}", id=f"gate{n}") for n in range(3)]
    rig.start(seq("w", par(*gates)), artifacts=REVIEWED)
    rig.ok("w", prd="Draft.")
    assert sorted(ids(rig.approve("prd"))) == ["p0", "p1", "p2"]


def test_the_first_gate_of_a_run_sees_an_unmanaged_file_that_is_already_there(rig):
    rig.source.mkdir()
    (rig.source / "notes.json").write_text('{"ready": true}')
    artifacts = {"notes": {"unmanaged": True, "format": "json", "output": "{project}"}}
    root = seq(gate([exists("notes"), field("notes", "ready", "eq", True)], "p", "q"))
    assert ids(rig.start(root, artifacts=artifacts)) == ["p"]


def test_a_whole_workflow_in_which_each_gate_fails_once(rig):
    root = seq(
        "clarify",
        gate(approved("prd"), "design", goto("clarify", 5, "escalate"), id="prd-gate"),
        gate(exists("doc"), "develop", goto("design", 3, "escalate"), id="design-gate"),
        "test",
        gate(field("data", "result", "eq", "pass"), "deliver", goto("develop", 3, "escalate"), id="test-gate"),
    )
    rig.start(root, artifacts=REVIEWED | DOC | DATA, floatingNodes=[task("escalate")])
    assert ids(rig.ok("clarify")) == ["clarify"]
    rig.ok("clarify", prd="Draft.")
    assert ids(rig.approve("prd")) == ["design"]
    assert ids(rig.ok("design")) == ["design"]
    assert ids(rig.ok("design", doc="Design.")) == ["develop"]
    assert ids(rig.ok("develop")) == ["test"]
    assert ids(rig.ok("test", data={"result": "fail"})) == ["develop"]
    assert ids(rig.ok("develop")) == ["test"]
    assert ids(rig.ok("test", data={"result": "pass"})) == ["deliver"]
    assert rig.ok("deliver")["type"] == "completed"
    assert [rig.retries(id) for id in ("clarify", "design", "develop", "test")] == [1, 1, 1, 0]


def test_a_gate_says_in_fields_that_it_awaits_a_review_and_why_it_did_not_pass(rig):
    review = gate(either(approved("prd"), FALSE), otherwise=goto("a", 1))
    rig.start(seq(task("a", outputs=["prd"]), review, "b"), artifacts={**REVIEWED, "absent": {}})
    assert "awaitsReview" not in rig.node("gate")
    rig.ok("a", prd="One.")
    assert rig.node("gate")["awaitsReview"]
    rig.reject("prd", "Too short.")
    assert "awaitsReview" not in rig.node("gate")
    assert rig.node("gate")["cause"] == 'Revision 1 of "prd" was rejected: Too short.\n"absent" has not been written.'
    rig.ok("a", prd="Two.")
    rig.approve("prd")
    assert "cause" not in rig.node("gate")
