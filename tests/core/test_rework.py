"""Tasks that run only for rework, and work that an agent sends back."""

import pytest

from support import each, field, gate, goto, par, seq, task

ARTIFACTS = {"plan": {"format": "json"}}
HELP = [task("help")]


def ready(action):
    return [one["nodeId"] for one in action["tasks"]]


def send_back(rig, id, note="It is wrong."):
    return rig.report(rig.dispatch(id), "back", note=note)["nextAction"]


def test_a_task_on_demand_runs_only_when_a_jump_leads_to_it(rig):
    mend, check = task("mend", onDemand=True), task("check", outputs=["plan"])
    root = seq("build", mend, check, gate(field("plan", "ok", "eq", True), otherwise=goto("mend", 2)), "last")
    rig.start(root, artifacts=ARTIFACTS)
    assert ready(rig.ok("build")) == ["check"] and rig.node("mend")["status"] == "skipped"
    assert ready(rig.ok("check", plan={"ok": False})) == ["mend"]
    assert "Why this is needed" in rig.prompt("mend")
    rig.ok("mend")
    assert ready(rig.ok("check", plan={"ok": True})) == ["last"]
    rig.person("run_rewind", node_id="build")
    assert ready(rig.ok("build")) == ["check"]
    assert ready(rig.person("run_rewind", node_id="mend")["nextAction"]) == ["mend"]


def test_a_run_may_begin_and_end_with_one(rig):
    rig.start(seq(task("first", onDemand=True), "work", task("last", onDemand=True)))
    assert rig.ok("work")["type"] == "completed"


def test_work_that_is_sent_back_keeps_finished_items_and_escalates_in_the_end(rig):
    build = task("build", sendBack=goto("tests", 1, "help"))
    root = seq(task("plan", outputs=["plan"]), "tests", each("plan.items", build, kind="sequence"))
    rig.start(root, artifacts=ARTIFACTS, floatingNodes=HELP)
    rig.ok("plan", plan={"items": ["a", "b"]})
    rig.ok("tests")
    assert 'If the work of "tests" is wrong' in rig.prompt("build[0]")
    rig.ok("build[0]")
    assert ready(send_back(rig, "build[1]", "Twice 4 is not 9.")) == ["tests"]
    assert "Twice 4 is not 9." in rig.prompt("tests")
    assert ready(rig.ok("tests")) == ["build[1]"]
    assert ready(send_back(rig, "build[1]")) == ["help"]
    rig.ok("help")
    assert ready(rig.decide("retry")) == ["tests"]
    assert ready(rig.ok("tests")) == ["build[1]"]


def test_sending_back_needs_a_handler_and_a_note(rig):
    rig.start(seq("a", task("b", sendBack=goto("a", 0))))
    rig.refused("invalid_arguments", rig.report, rig.dispatch("a"), "back", note="It is wrong.")
    rig.ok("a")
    rig.refused("invalid_arguments", rig.report, rig.dispatch("b"), "back", note=" ")
    assert send_back(rig, "b")["type"] == "failed"


@pytest.mark.parametrize(
    ("root", "fault"),
    [
        (par(task("a", onDemand=True), "b"), "children of a sequence"),
        (seq(task("a", sendBack=goto("b", 1)), "b"), '"b"'),
    ],
)
def test_they_are_checked_when_the_pack_loads(rig, root, fault):
    rig.pack(root)
    assert any(fault in text for text, *_ in rig.engine.load_pack("flow").faults)
