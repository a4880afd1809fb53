"""Verdicts, and amendments to what a run relies on."""

import pytest

from core.rig import DOC, REVIEWED, ids
from stretto import Caller
from support import approved, exists, gate, goto, par, refusal, seq, task

WRITE = task("w", outputs=["prd"])


@pytest.fixture
def pending(rig):
    rig.start(seq(WRITE, gate(approved("prd"), None, goto("w", 1)), "build", "deliver"), artifacts=REVIEWED | DOC)
    rig.ok("w", prd="One.")
    return rig


@pytest.fixture
def relied_on(pending):
    """The gate has passed on revision 1, and only "deliver" is left."""
    pending.approve("prd")
    pending.ok("build")
    return pending


def test_a_verdict_records_its_revision_its_giver_and_its_channel(pending):
    assert [(r["artifactId"], r["revision"]) for r in pending.call("review_list")["reviews"]] == [("prd", 1)]
    pending.call("artifact_approve", Caller.person("李雷", "terminal"), artifact_id="prd", approved=True, revision=1)
    [event] = pending.events("artifact.judged")
    assert (event["data"]["revision"], event["data"]["verdict"]) == (1, "approved")
    assert event["caller"] == {"kind": "person", "name": "李雷", "channel": "terminal"}
    assert pending.call("review_list")["reviews"] == []


def test_only_a_pending_review_takes_a_verdict(pending):
    pending.refused("no_review", pending.approve, "doc")
    pending.write("doc", "Needs none.")
    pending.refused("no_review", pending.approve, "doc")
    pending.refused("stale_revision", pending.approve, "prd", revision=2)
    pending.approve("prd")
    pending.refused("no_review", pending.reject, "prd")


def test_a_rejection_sends_the_work_back_with_the_comment(pending):
    assert ids(pending.reject("prd", "Add logins.")) == ["w"]
    assert pending.retries("w") == 1
    assert "Add logins." in pending.prompt("w")
    assert pending.ok("w", prd="Two.")["reviews"] == [{"artifactId": "prd", "revision": 2}]
    old = pending.read("prd", revision=1)
    assert (old["review"], old["comment"]) == ("rejected", "Add logins.")
    assert pending.call("review_read", artifact_id="prd")["previous"] == 1


def test_a_relayed_rejection_counts(pending):
    assert ids(pending.call("artifact_approve", artifact_id="prd", approved=False)["nextAction"]) == ["w"]
    assert pending.events("artifact.judged")[0]["data"]["channel"] == "relayed"


def test_a_project_can_let_agents_relay_approvals(rig):
    rig.start(seq(WRITE, gate(approved("prd"), "p")), artifacts=REVIEWED, overrides={"approvals": "relay"})
    rig.ok("w", prd="One.")
    assert ids(rig.call("artifact_approve", artifact_id="prd", approved=True)["nextAction"]) == ["p"]
    assert rig.events("artifact.judged")[0]["data"]["channel"] == "relayed"


def test_writing_approved_content_again_keeps_its_approval(relied_on):
    written = relied_on.write("prd", "One.")
    assert (written["revision"], written["review"], ids(written["nextAction"])) == (1, "approved", ["deliver"])


def test_ready_tasks_come_before_a_review_in_the_next_action(rig):
    rig.start(seq(WRITE, "b"), artifacts=REVIEWED)
    action = rig.ok("w", prd="One.")
    assert (action["type"], action["reviews"]) == ("dispatch", [{"artifactId": "prd", "revision": 1}])


@pytest.mark.parametrize("way", ["write", "edit"])
def test_changing_what_a_gate_approved_stops_new_dispatches(relied_on, way):
    if way == "write":
        assert relied_on.write("prd", "Two.")["amendment"]
    else:
        relied_on.file("prd.md").write_text("Two.")
    action = relied_on.next()
    assert (action["type"], action["tasks"], action["reviews"][0]["revision"]) == ("review", [], 2)
    relied_on.refused("amendment_pending", relied_on.dispatch, "deliver")


def test_a_rejected_amendment_leaves_the_old_revision_standing(relied_on):
    relied_on.write("prd", "Two.")
    relied_on.write("prd", "Three.")
    assert ids(relied_on.reject("prd")) == ["deliver"]
    current = relied_on.read("prd")
    assert (current["revision"], current["content"], current["review"]) == (1, "One.", "approved")
    assert relied_on.file("prd.md").read_text() == "One."
    relied_on.refused("rejected_content", relied_on.write, "prd", "Three.")
    assert relied_on.ok("deliver")["type"] == "completed"


def test_an_approved_amendment_redoes_what_relied_on_it_at_no_cost(relied_on):
    relied_on.write("prd", "Two.")
    assert ids(relied_on.approve("prd")) == ["build"]
    assert relied_on.statuses("w", "deliver") == ["completed", "pending"]
    assert [relied_on.retries(id) for id in ("w", "gate", "build")] == [0, 0, 0]


def test_the_task_redone_after_an_amendment_is_told_why(relied_on):
    relied_on.write("prd", "Two.")
    relied_on.approve("prd")
    assert "was amended" in relied_on.prompt("build")


def test_keep_lets_the_run_go_on_and_is_the_persons_choice_alone(relied_on):
    relied_on.write("prd", "Two.")
    relied_on.refused("needs_person", relied_on.call, "artifact_approve", artifact_id="prd", approved=True, keep=True)
    assert ids(relied_on.approve("prd", keep=True)) == ["deliver"]
    assert relied_on.write("prd", "Three.")["amendment"]


def test_writing_the_old_content_back_withdraws_an_amendment(relied_on):
    relied_on.write("prd", "Two.")
    assert ids(relied_on.write("prd", "One.")["nextAction"]) == ["deliver"]


@pytest.mark.parametrize(
    ("verdict", "keys", "outcome"), [("reject", {}, []), ("approve", {"keep": True}, []), ("approve", {}, ["build"])]
)
def test_a_run_cannot_complete_while_an_amendment_is_pending(relied_on, verdict, keys, outcome):
    last = relied_on.dispatch("deliver")
    relied_on.write("prd", "Two.")
    assert relied_on.report(last)["nextAction"]["type"] == "review"
    relied_on.reopen()
    action = getattr(relied_on, verdict)("prd", **keys)
    assert (action["type"], ids(action)) == ("dispatch" if outcome else "completed", outcome)


def test_an_amendment_is_redone_in_every_branch_that_relied_on_it(rig):
    left = seq("before", task("a", inputArtifacts=["prd"]), "after", id="left")
    rig.start(seq(WRITE, par(left, task("b", inputArtifacts=["prd"]), "apart"), "z"), artifacts={"prd": {}})
    rig.ok("w", prd="One.")
    for id in ("before", "a", "after", "apart"):
        rig.ok(id)
    running = rig.dispatch("b")
    assert rig.write("prd", "Two.")["review"] == "pending"
    assert sorted(ids(rig.approve("prd"))) == ["a", "b"]
    assert rig.statuses("before", "after", "apart") == ["completed", "pending", "completed"]
    rig.refused("dispatch_ended", rig.report, running)


@pytest.mark.parametrize(
    ("writer", "user", "is_amendment"),
    [
        (WRITE, gate(exists("prd"), "u"), True),
        (WRITE, task("u", inputArtifacts=["prd"]), True),
        (WRITE, "u", False),
        ("w", gate(approved("prd"), "u"), True),
        ("w", gate(exists("prd"), "u"), False),
        ("w", task("u", inputArtifacts=["prd"]), False),
    ],
    ids=["output, gate", "output, input", "output, unused", "approval", "no output, gate", "no output, input"],
)
def test_what_a_run_relies_on(rig, writer, user, is_amendment):
    rig.start(seq(writer, user, "z"), artifacts={"prd": {"review": False}})
    rig.ok("w", prd="One.")
    rig.ok("u")
    assert rig.write("prd", "Two.")["nextAction"]["type"] == ("review" if is_amendment else "dispatch")


def test_a_reset_ends_the_reliance(rig):
    rig.start(seq(WRITE, "b", task("u", inputArtifacts=["prd"], onFailed=goto("b", 1))), artifacts={"prd": {}})
    rig.ok("w", prd="One.")
    rig.ok("b")
    rig.fail("u")
    assert ids(rig.write("prd", "Two.")["nextAction"]) == ["b"]


@pytest.mark.parametrize(("verdict", "outcome"), [("approve", "completed"), ("reject", "dispatch")])
def test_a_later_tasks_own_revision_must_be_approved_before_the_run_completes(rig, verdict, outcome):
    root = seq(WRITE, gate(approved("prd"), None, goto("w", 1)), task("revise", outputs=["prd"]), "z")
    rig.start(root, artifacts=REVIEWED)
    rig.ok("w", prd="One.")
    rig.approve("prd")
    assert ids(rig.ok("revise", prd="Two.")) == ["z"]
    assert rig.ok("z")["type"] == "review"
    assert getattr(rig, verdict)("prd")["type"] == outcome


def test_an_invalid_edit_of_an_approved_artifact_keeps_the_run_from_completing(relied_on):
    last = relied_on.dispatch("deliver")
    relied_on.file("prd.md").write_text(" ")
    assert relied_on.report(last)["nextAction"]["type"] == "decide"
    relied_on.file("prd.md").write_text("One.")
    assert relied_on.next()["type"] == "completed"


def test_an_edited_input_is_found_at_the_dispatch_that_needs_it(rig):
    rig.start(seq(WRITE, gate(approved("prd"), task("u", inputArtifacts=["prd"]))), artifacts=REVIEWED)
    rig.ok("w", prd="One.")
    rig.approve("prd")
    rig.file("prd.md").write_text("Two.")
    assert refusal("amendment_pending", rig.dispatch, "u").next_action["type"] == "review"
