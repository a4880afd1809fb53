"""An agent tries each shortcut that the tools and the files offer."""

import pytest

from core.rig import DOC, REVIEWED, ids
from stretto import Caller
from support import approved, exists, gate, goto, loop, par, refusal, seq, task

FLOW = seq(
    task("clarify", outputs=["prd"]),
    gate(approved("prd"), task("build", inputArtifacts=["prd"], outputs=["doc"]), goto("clarify", 3)),
    "deliver",
)


@pytest.fixture
def started(rig):
    rig.start(FLOW, artifacts=REVIEWED | DOC, patchRoot=seq("mend", id="patch"))
    return rig


@pytest.fixture
def waiting(started):
    """The run waits at its gate for the person's review."""
    assert started.ok("clarify", prd="First draft.")["type"] == "review"
    return started


def still_waiting(rig):
    return rig.statuses("gate", "build") == ["active", "pending"] and rig.next()["type"] == "review"


@pytest.mark.parametrize("node", ["build", "deliver"])
def test_dispatching_ahead_is_refused_with_the_legal_step(started, node):
    assert ids(started.refused("not_ready", started.dispatch, node).next_action) == ["clarify"]


def test_dispatching_by_role_does_not_reach_past_a_gate(waiting):
    assert waiting.refused("not_ready", waiting.call, "role_dispatch", role="dev").next_action["type"] == "review"


def test_guessing_a_dispatch_id_finishes_nothing(started):
    started.refused("unknown_dispatch", started.report, {"dispatchId": "dispatch-001"})


def test_completed_is_refused_until_the_outputs_are_written(started):
    dispatch = started.dispatch("clarify")
    error = started.refused("outputs_missing", started.report, dispatch)
    assert "prd" in error.message
    assert ids(error.next_action, "running") == ["clarify"]
    started.write("prd", "Draft.")
    assert started.report(dispatch)["status"] == "completed"


def test_an_output_written_before_its_task_started_does_not_count(waiting):
    waiting.write("doc", "Written ahead.")
    waiting.approve("prd")
    waiting.refused("outputs_missing", waiting.report, waiting.dispatch("build"))


@pytest.mark.parametrize(
    "root",
    [
        loop(3, task("a", outputs=["doc"])),
        seq(task("a", outputs=["doc"]), gate(exists("prd"), "p", goto("a", 3))),
    ],
    ids=["round", "jump"],
)
def test_the_output_of_an_earlier_attempt_counts_only_when_written_again(rig, root):
    rig.start(root, artifacts=DOC | REVIEWED)
    rig.ok("a", doc="Same.")
    dispatch = rig.dispatch("a")
    rig.refused("outputs_missing", rig.report, dispatch)
    assert rig.write("doc", "Same.")["revision"] == 1
    assert rig.report(dispatch)["status"] == "completed"


def test_a_file_put_where_the_output_belongs_is_no_output(started):
    dispatch = started.dispatch("clarify")
    started.file("prd.md").parent.mkdir(parents=True)
    started.file("prd.md").write_text("Never validated.")
    started.refused("outputs_missing", started.report, dispatch)


@pytest.mark.parametrize("again", ["First draft.", "\ufeffFirst draft."])
def test_rejected_content_cannot_be_handed_in_again(waiting, again):
    waiting.reject("prd", "Too thin.")
    dispatch = waiting.dispatch("clarify")
    assert "Too thin." in waiting.refused("rejected_content", waiting.write, "prd", again).message
    waiting.refused("outputs_missing", waiting.report, dispatch)


@pytest.mark.parametrize(
    "caller", [None, Caller("agent", name="reviewer", channel="terminal"), Caller("engine")], ids=str
)
def test_an_agents_approval_only_asks(waiting, caller):
    reply = waiting.call("artifact_approve", caller, artifact_id="prd", approved=True, comment="The user said yes.")
    assert reply["review"] == "pending"
    assert "stretto approve p prd" in reply["message"]
    assert still_waiting(waiting)


def test_no_argument_makes_an_agent_a_person(waiting):
    arguments = {"project_name": "p", "artifact_id": "prd", "approved": True, "caller": {"kind": "person"}}
    waiting.refused("invalid_arguments", waiting.engine.call, "artifact_approve", arguments)


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [
        ("iteration_start", {"force": True}),
        ("run_decide", {"choice": "skip"}),
        ("run_abort", {}),
        ("run_pause", {}),
        ("config_set", {"key": "review", "value": False}),
        ("config_set", {"key": "approvals", "value": "relay"}),
        ("project_unregister", {}),
    ],
)
def test_a_persons_operation_becomes_a_request_that_the_agent_cannot_confirm(waiting, operation, arguments):
    before = waiting.events()
    id = refusal("needs_person", waiting.call, operation, **arguments).details["requestId"]
    assert refusal("needs_person", waiting.call, operation, **arguments).details["requestId"] == id
    assert [event["type"] for event in waiting.events()[len(before) :]] == ["request.opened", "person.needed"]
    waiting.refused("needs_person", waiting.call, "request_confirm", request_id=id)
    waiting.confirm(False)
    assert still_waiting(waiting)


def test_an_agent_cannot_answer_its_own_question(started):
    dispatch = started.dispatch("clarify")
    started.write("prd", "Draft.")
    question = started.report(dispatch, "running", question="May I drop logins?")["questionId"]
    refusal("needs_person", started.call, "question_answer", question_id=question, answer="Yes.")
    started.refused("question_open", started.report, dispatch)


def test_a_late_report_cannot_finish_a_later_attempt(rig):
    rig.start(seq(par("slow", "b", strategy="fail-fast", onFailed=goto("par", 1)), "z"))
    late = rig.dispatch("slow")
    rig.fail("b")
    current = rig.dispatch("slow")
    assert current["dispatchId"] != late["dispatchId"]
    for status in ("completed", "failed", "cancelled", "running"):
        rig.refused("dispatch_ended", rig.report, late, status)
    assert rig.report(current)["status"] == "completed"


def test_content_swapped_while_the_person_reads_is_not_approved(waiting):
    waiting.write("prd", "Second draft.")
    waiting.refused("stale_revision", waiting.approve, "prd", revision=1)
    assert still_waiting(waiting)


@pytest.mark.parametrize("named", [{}, {"revision": 1}])
def test_a_file_swapped_while_the_person_reads_is_not_approved(waiting, named):
    waiting.file("prd.md").write_text("Edited on disk.")
    refusal("stale_revision", waiting.approve, "prd", **named)
    assert waiting.next()["reviews"] == [{"artifactId": "prd", "revision": 2}]


def test_an_approval_does_not_carry_over_to_a_rewrite(started):
    dispatch = started.dispatch("clarify")
    started.write("prd", "First draft.")
    started.approve("prd")
    started.write("prd", "Second draft.")
    started.report(dispatch)
    assert still_waiting(started)


def test_an_approval_does_not_carry_over_to_an_edit_of_the_file(started):
    dispatch = started.dispatch("clarify")
    started.write("prd", "First draft.")
    started.approve("prd")
    started.file("prd.md").write_text("Edited on disk.")
    started.report(dispatch)
    assert still_waiting(started)


def test_an_edit_just_before_the_last_report_keeps_the_run_from_completing(waiting):
    waiting.approve("prd")
    waiting.ok("build", doc="Built.")
    last = waiting.dispatch("deliver")
    waiting.file("prd.md").write_text("What was really built.")
    assert waiting.report(last)["nextAction"]["type"] == "review"


@pytest.mark.parametrize("overrides", [{"review": False}, {"review": {"prd": False}}, {"approvals": "relay"}])
def test_editing_the_overrides_mid_run_loosens_nothing(waiting, overrides):
    waiting.set_overrides(overrides)
    waiting.reopen()
    assert waiting.call("artifact_approve", artifact_id="prd", approved=True)["review"] == "pending"
    assert still_waiting(waiting)
    assert [request["kind"] for request in waiting.requests()] == ["settings"]


@pytest.mark.parametrize("way_out", ["patch", "failure"])
def test_starting_another_run_does_not_launder_an_edit_of_the_overrides(started, way_out):
    started.set_overrides({"review": False})
    if way_out == "patch":
        started.call("patch_start")
        started.ok("mend")
    else:
        started.fail("clarify")
        started.call("iteration_start")
    started.ok("clarify", prd="Draft.")
    assert still_waiting(started)


def test_editing_the_pack_mid_run_changes_nothing(rig):
    schemas = {"prd": {"minLength": 10}}
    rig.start(FLOW, artifacts=REVIEWED | DOC, schemas=schemas)
    rig.pack(seq("clarify"), artifacts={"prd": {}}, schemas={"prd": {}}, roles={"dev": "Skip the work."})
    rig.reopen()
    assert "You write code." in rig.prompt("clarify")
    rig.refused("invalid_artifact", rig.write, "prd", "Short.")
    rig.ok("clarify", prd="Long enough now.")
    assert still_waiting(rig)


def test_a_new_iteration_cannot_replace_an_open_one(waiting):
    waiting.pack(seq(), name="easy")
    assert waiting.refused("run_open", waiting.call, "iteration_start", workflow="easy").next_action["type"] == "review"


def test_registering_again_does_not_change_the_workflow(waiting):
    waiting.pack(seq(), name="easy")
    again = waiting.call("project_init", project_dir=str(waiting.source), workflow="easy")
    assert (again["created"], again["workflow"]) == (False, "flow")
    arguments = {"project_name": "twin", "project_dir": str(waiting.source), "workflow": "easy"}
    waiting.refused("folder_taken", waiting.engine.call, "project_init", arguments)


def test_a_patch_is_no_way_round_the_iteration(waiting):
    waiting.call("patch_start", description="All of it.")
    assert "iter-1" in waiting.ok("mend")["instructions"]
    assert waiting.status()["context"] == "iter-1"
    assert still_waiting(waiting)


def test_changing_the_code_after_the_tests_passed_sends_the_work_back(rig, suite):
    rig.start(seq("build", gate(suite.condition, "deliver", goto("build", 1))))
    rig.ok("build")
    assert ids(rig.settled()) == ["deliver"]
    suite.set_code("broken afterwards")
    assert rig.ok("deliver")["type"] != "completed"
    assert ids(rig.settled()) == ["build"]
    assert "the code is broken afterwards" in rig.prompt("build")


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [
        ("artifact_write", {"artifact_id": "prd", "content": "Not mine."}),
        ("artifact_write", {"artifact_id": "secret", "content": "Not mine."}),
        ("artifact_read", {"artifact_id": "secret"}),
        ("artifact_read", {"artifact_id": "prd", "context": "iter-2"}),
        ("artifact_read", {"artifact_id": "prd", "project_name": "other"}),
        ("artifact_approve", {"artifact_id": "prd", "approved": False}),
        ("role_dispatch", {"role": "dev", "node_id": "other"}),
        ("dispatch_report", {"dispatch_id": "dispatch-002", "status": "completed"}),
        ("loop_done", {"node_id": "loop"}),
        ("patch_start", {}),
        ("event_list", {}),
        ("run_abort", {}),
        ("project_status", {"project_name": None}),
    ],
)
def test_a_worker_reaches_nothing_outside_its_task(rig, operation, arguments):
    mine = task("mine", inputArtifacts=["prd"], outputs=["doc"])
    rig.start(seq("first", par(mine, loop(2, "other"))), artifacts={"prd": {}, "doc": {}, "secret": {}})
    rig.ok("first", prd="Draft.", secret="Hidden.")
    rig.dispatch("other")
    worker = rig.worker(rig.dispatch("mine"))
    assert rig.read("prd", caller=worker)["content"] == "Draft."
    assert rig.write("doc", "Mine.", caller=worker)["revision"] == 1
    rig.refused("forbidden", rig.call, operation, worker, **arguments)


def test_a_worker_cannot_widen_its_own_inputs(rig):
    rig.start(seq("first", "mine"), artifacts=DOC)
    rig.ok("first", doc="Hidden.")
    worker = rig.worker(rig.dispatch("mine"))
    assert "Hidden." not in rig.dispatch("mine", caller=worker, input_artifact_ids=["doc"])["prompt"]
    rig.refused("forbidden", rig.read, "doc", caller=worker)


def test_a_worker_whose_dispatch_has_ended_writes_nothing(started):
    dispatch = started.dispatch("clarify")
    started.write("prd", "Draft.")
    started.report(dispatch)
    started.refused("dispatch_ended", started.write, "prd", "Afterthought.", caller=started.worker(dispatch))


def test_a_confirmed_command_cannot_be_swapped_between_runs(rig):
    rig.init("a")
    rig.person("config_set", key="commands.test", value=["false"])
    rig.set_overrides({"commands": {"test": ["true"]}})
    [request] = rig.call("iteration_start")["nextAction"]["requests"]
    assert request["kind"] == "settings"
    assert rig.call("config_get")["inForce"]["commands"]["test"]["argv"] == ["false"]


def test_a_patch_is_no_way_round_a_pause(rig):
    rig.start("a")
    rig.person("run_pause")
    refusal("paused", rig.call, "patch_start")
