"""One call a task: a report brings its outputs, and gets the next task."""

import json
import sys

import pytest

from stretto import Caller
from stretto_hookspecs import hookimpl
from support import approved, gate, goto, par, refusal, seq, task

DOCUMENTS = {"note": {}, "facts": {"format": "json"}}
SCHEMAS = {"facts": {"type": "object", "required": ["size"]}}
TWO_OUTPUTS = seq(task("a", outputs=["note", "facts"]), "b")


def start(bench, root, **keys):
    bench.init(root, **keys)
    return bench.call("iteration_start", next=True)


def test_a_run_takes_one_call_for_each_task(bench):
    check = {"type": "command", "run": [sys.executable, "-c", "import time; time.sleep(0.2)"]}
    reply = start(bench, seq(task("a", outputs=["note", "facts"]), gate(check), "b"), artifacts=DOCUMENTS)
    assert reply["dispatch"]["prompt"].startswith("# Task a") and "next: true" in reply["nextAction"]["instructions"]
    reply = bench.report(reply["dispatch"], outputs={"note": "Done.", "facts": {"size": 1}}, next=True)
    assert reply["dispatch"]["nodeId"] == "b" and json.loads(bench.read("facts")["content"]) == {"size": 1}
    reply = bench.report(reply["dispatch"], next=True)
    assert reply["nextAction"]["type"] == "completed" and "dispatch" not in reply


@pytest.mark.parametrize(
    ("outputs", "code"),
    [
        ({"note": "Fine.", "facts": {}}, "invalid_artifact"),
        ({"note": "Fine."}, "outputs_missing"),
        ({"note": "Fine.", "facts": "unchanged"}, "outputs_missing"),
        ({"note": "Fine.", "facts": {"size": 1}, "other": "x"}, "unknown_artifact"),
    ],
)
def test_a_refused_report_saves_nothing(bench, outputs, code):
    dispatch = start(bench, TWO_OUTPUTS, artifacts={**DOCUMENTS, "other": {}}, schemas=SCHEMAS)["dispatch"]
    refusal(code, bench.report, dispatch, outputs=outputs)
    assert bench.events("artifact.written") == [] and not bench.file("note.md").exists()
    assert bench.next()["running"]


def test_nor_does_one_whose_role_wrote_out_of_bounds(bench):
    roles = {"dev": "---\nwrites: []\n---\nYou think."}
    dispatch = start(bench, seq(task("a", outputs=["note"])), artifacts=DOCUMENTS, roles=roles)["dispatch"]
    (bench.source / "stray").write_text("x")
    refusal("outside_writes", bench.report, dispatch, outputs={"note": "Fine."})
    assert bench.events("artifact.written") == []


def test_a_report_can_be_repeated_but_brings_nothing_new_then(bench):
    dispatch = start(bench, TWO_OUTPUTS, artifacts=DOCUMENTS)["dispatch"]
    outputs = {"note": "Fine.", "facts": {"size": 1}}
    bench.report(dispatch, outputs=outputs)
    assert bench.report(dispatch, outputs=outputs, next=True)["dispatch"]["nodeId"] == "b"
    refusal("dispatch_ended", bench.report, dispatch, outputs={**outputs, "note": "Better."})


def test_steps_come_in_any_order(bench):
    steps = [{"id": "facts", "format": "json"}, {"id": "final"}]
    dispatch = start(bench, seq(task("a", outputs=["plan"])), artifacts={"plan": {"steps": steps}})["dispatch"]
    refusal("step_order", bench.report, dispatch, outputs={"plan": "Prose."})
    bench.report(dispatch, outputs={"plan": "Prose.", "plan.facts": {"a": 1}})
    assert bench.read("plan")["content"] == "Prose."


def test_a_veto_on_writing_holds_for_outputs(bench):
    class NoShouting:
        @hookimpl
        def stretto_before_operation(self, request):
            is_shouted = request.operation == "artifact_write" and request.arguments["content"].isupper()
            return "Do not shout." if is_shouted else None

    bench.reopen(plugins=[NoShouting()])
    dispatch = start(bench, seq(task("a", outputs=["note"])), artifacts=DOCUMENTS)["dispatch"]
    refusal("vetoed", bench.report, dispatch, outputs={"note": "DONE"})


def test_nothing_is_handed_to_a_worker_or_among_several(bench):
    dispatch = start(bench, seq("a", "b", par("c", "d")))["dispatch"]
    worker = Caller.worker("p", dispatch["dispatchId"])
    assert "dispatch" not in bench.report(dispatch, caller=worker, next=True)
    reply = bench.report(bench.call("project_status", next=True)["dispatch"], next=True)
    assert "dispatch" not in reply and len(reply["nextAction"]["tasks"]) == 2


def test_a_fresh_session_fetches_its_own_prompt(bench):
    reply = start(bench, seq("a"), roles={"dev": "---\nfresh: true\n---\nYou look afresh."})
    told = reply["nextAction"]["instructions"]
    assert "prompt" not in reply["dispatch"]
    taken = bench.engine.call("role_dispatch", json.loads(told[told.index("{") : told.index("}") + 1]))
    assert taken["dispatchId"] == reply["dispatch"]["dispatchId"] and "You look afresh." in taken["prompt"]


@pytest.mark.parametrize("arguments", [{}, {"next": True}])
def test_the_status_repeats_how_to_hand_a_task_to_a_fresh_session(bench, arguments):
    reply = start(bench, seq("a"), roles={"dev": "---\nfresh: true\n---\nYou look afresh."})
    told = bench.call("project_status", **arguments)["nextAction"]["instructions"]
    assert reply["nextAction"]["instructions"] in told and "Finish the work" not in told
    assert "Tell it only" not in bench.dispatch("a")["nextAction"]["instructions"]
    bench.call("dispatch_report", dispatch_id=reply["dispatch"]["dispatchId"], status="running")
    assert "Tell it only" not in bench.call("project_status", **arguments)["nextAction"]["instructions"]


def test_a_long_prompt_comes_in_pages(bench):
    reply = start(bench, seq(task("a", brief="Many words. " * 1500)))
    assert len(json.dumps(reply)) < 10_000
    rest = bench.dispatch("a", offset=reply["dispatch"]["nextOffset"])["prompt"]
    whole = bench.engine.call("role_dispatch", {"project_name": "p", "role": "dev"}, paged=False)["prompt"]
    assert whole.startswith(reply["dispatch"]["prompt"] + rest)


def test_a_review_ends_the_wait_and_its_verdict_lets_the_next_call_go_on(bench):
    root = seq(task("a", outputs=["note"]), gate(approved("note"), otherwise=goto("a", 2)), "b")
    reply = bench.report(start(bench, root, artifacts=DOCUMENTS)["dispatch"], outputs={"note": "One."}, next=True)
    assert reply["nextAction"]["type"] == "review" and "dispatch" not in reply
    bench.reject("note")
    dispatch = bench.call("project_status", next=True)["dispatch"]
    refusal("rejected_content", bench.report, dispatch, outputs={"note": "unchanged"})
    bench.report(dispatch, outputs={"note": "Two."})
    bench.approve("note")
    assert bench.call("project_status", next=True)["dispatch"]["nodeId"] == "b"
