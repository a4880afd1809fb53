"""An amendment redoes only what it changes, and what a person has said is not forgotten on the way."""

import sys

import pytest

from support import approved, each, gate, goto, seq, task

FLOW = seq(
    task("specify", outputs=["spec"]),
    gate(approved("spec"), otherwise=goto("specify", 2)),
    task("plan", inputArtifacts=["spec"], outputs=["tasks"]),
    each("tasks", task("build", inputArtifacts=["spec"], outputs=["note"]), kind="sequence"),
    "deliver",
)
ARTIFACTS = {"spec": {}, "tasks": {"format": "json"}, "note": {}}


@pytest.fixture
def amended(bench):
    bench.start(FLOW, artifacts=ARTIFACTS)
    bench.ok("specify", spec="Red.\nRound.\n")
    bench.approve("spec")
    bench.ok("plan", tasks=["colour", "shape"])
    bench.ok("build[0]", note="Coloured.")
    bench.ok("build[1]", note="Shaped.")
    bench.write("spec", "Red.\nSquare.\n")
    bench.approve("spec")
    return bench


def test_a_task_is_shown_what_changed_and_may_leave_its_output(amended):
    dispatch = amended.dispatch("plan")
    assert "-Round.\n+Square." in dispatch["prompt"] and '"unchanged"' in dispatch["prompt"]
    assert amended.report(dispatch, outputs={"tasks": "unchanged"})["nextAction"]["tasks"][0]["nodeId"] == "deliver"
    assert amended.read("tasks")["revision"] == 1


def test_only_new_and_changed_items_are_built_wherever_the_others_have_moved(amended):
    amended.reopen()
    amended.ok("plan", tasks=["size", "colour", "square shape"])
    assert amended.ready() == ["build[0]"]
    assert amended.ok("build[0]", note="Sized.")["tasks"][0]["nodeId"] == "build[2]"
    assert "+Square." in amended.dispatch("build[2]")["prompt"]
    assert amended.read("note[1]")["content"] == "Coloured."


def test_a_rewind_builds_every_item_again(amended):
    amended.person("run_rewind", node_id="plan")
    amended.ok("plan", tasks=["colour", "shape"])
    assert amended.ready() == ["build[0]"]


def test_a_rewind_to_a_review_gate_asks_again(bench):
    bench.start(FLOW, artifacts=ARTIFACTS)
    bench.ok("specify", spec="Red.")
    bench.approve("spec")
    assert bench.person("run_rewind", node_id="gate")["nextAction"]["reviews"] == [
        {"artifactId": "spec", "revision": 2}
    ]
    assert bench.reject("spec", "Blue.")["tasks"][0]["nodeId"] == "specify"


@pytest.mark.parametrize("how", ["retry", "rewind"])
def test_a_persons_comment_stays_until_the_work_has_passed(bench, how):
    check = {"type": "command", "run": [sys.executable, "-c", "import os; exit(not os.path.exists('good'))"]}
    root = seq("build", gate(check, otherwise=goto("build", 2, "help")), task("later", onFailed=goto("later", 1)))
    bench.start(root, floatingNodes=[task("help")])
    for _ in range(3):
        bench.ok("build")
        bench.settled()
    if how == "retry":
        bench.decide("retry", comment="Make the file.")
    else:
        bench.person("run_rewind", node_id="build", comment="Make the file.")
    bench.ok("build")
    bench.settled()
    assert bench.dispatch("build")["prompt"].count("Make the file.") == 1
    (bench.source / "good").touch()
    bench.ok("build")
    bench.settled()
    bench.fail("later")
    assert "Make the file." not in bench.dispatch("later")["prompt"]
