"""`each`, and `${…}` references."""

import pytest

from core.rig import ids
from support import approved, each, exists, field, gate, goto, seq, task

ARTIFACTS = {"plan": {"format": "json"}, "report": {"format": "json"}, "doc": {}}
PLAN = task("plan", outputs=["plan"])
BUILD = task("build", outputs=["report"])


def planned(rig, items, *nodes, artifacts=ARTIFACTS):
    rig.start(seq(PLAN, *nodes), artifacts=artifacts)
    return rig.ok("plan", plan={"title": "Todo", "tasks": items})


def test_a_parallel_each_makes_a_node_for_every_item(rig):
    assert ids(planned(rig, ["x", "y"], each("plan.tasks", "build"), "z")) == ["build[0]", "build[1]"]
    assert ids(rig.ok("build[1]")) == ["build[0]"]
    assert ids(rig.ok("build[0]")) == ["z"]


def test_a_sequence_each_takes_the_items_in_order(rig):
    assert ids(planned(rig, ["x", "y"], each("plan.tasks", "build", kind="sequence"))) == ["build[0]"]
    rig.refused("not_ready", rig.dispatch, "build[1]")
    assert ids(rig.ok("build[0]")) == ["build[1]"]


def test_the_body_sees_its_item_and_index(rig):
    body = task("build", brief="Do ${item.title} (#${index}) of ${plan.title}, tagged ${item.tags}.")
    planned(rig, [{"title": "parse", "tags": []}, {"title": "打印", "tags": ["ui"]}], each("plan.tasks", body))
    assert 'Do 打印 (#1) of Todo, tagged ["ui"].' in rig.prompt("build[1]")


def test_the_list_can_be_in_front_matter(rig):
    rig.start(seq(task("w", outputs=["doc"]), each("doc.parts", "build")), artifacts=ARTIFACTS)
    assert "parts" in rig.prompt("w")
    assert ids(rig.ok("w", doc="---\nparts: [a, b]\n---\nText.")) == ["build[0]", "build[1]"]


def test_every_instance_needs_its_own_output(rig):
    planned(rig, ["x", "y"], each("plan.tasks", BUILD))
    first, second = rig.dispatch("build[0]"), rig.dispatch("build[1]")
    rig.refused("ambiguous_artifact", rig.write, "report", {"ok": True})
    rig.refused("unknown_artifact", rig.write, "report[2]", {"ok": True})
    rig.write("report[0]", {"ok": True})
    assert "report[1]" in rig.refused("outputs_missing", rig.report, second).message
    assert rig.report(first)["status"] == "completed"
    assert rig.file("report[0].json").is_file()


def test_a_workers_bare_id_means_its_own_instance(rig):
    planned(rig, ["x", "y"], each("plan.tasks", BUILD))
    rig.dispatch("build[0]")
    worker = rig.worker(rig.dispatch("build[1]"))
    assert rig.write("report", {"ok": True}, caller=worker)["artifactId"] == "report[1]"
    rig.refused("forbidden", rig.write, "report[0]", {"ok": True}, caller=worker)


def test_a_gate_in_the_body_reads_and_jumps_within_its_own_instance(rig):
    body = seq(BUILD, gate(field("report", "ok", "eq", True), None, goto("build", 1)), id="body")
    planned(rig, ["x", "y"], each("plan.tasks", body))
    assert ids(rig.ok("build[0]", report={"ok": True})) == ["build[1]"]
    assert ids(rig.ok("build[1]", report={"ok": False})) == ["build[1]"]
    assert (rig.statuses("body[0]"), rig.retries("build[0]"), rig.retries("build[1]")) == (["completed"], 0, 1)


@pytest.mark.parametrize(("second", "branch"), [(True, "p"), (False, "q")])
def test_a_bare_id_outside_the_body_means_every_instance(rig, second, branch):
    planned(rig, ["x", "y"], each("plan.tasks", BUILD), gate(field("report", "ok", "eq", True), "p", "q"))
    rig.ok("build[0]", report={"ok": True})
    assert ids(rig.ok("build[1]", report={"ok": second})) == [branch]


def test_a_task_after_the_body_gets_every_instance(rig):
    last = task("z", inputArtifacts=["report"], brief="Sum ${report.n}.")
    planned(rig, ["x", "y"], each("plan.tasks", BUILD), last)
    rig.ok("build[0]", report={"n": 4})
    rig.ok("build[1]", report={"n": 7})
    assert all(part in rig.prompt("z") for part in ("report[0]", "report[1]", "Sum [4, 7]."))
    assert rig.read("report")["content"] == '[{"n": 4}, {"n": 7}]'


def test_every_instance_is_reviewed_on_its_own(rig):
    artifacts = {**ARTIFACTS, "report": {"format": "json", "review": True}}
    planned(rig, ["x", "y"], each("plan.tasks", BUILD), gate(approved("report"), "p"), artifacts=artifacts)
    rig.ok("build[0]", report={"n": 1})
    rig.ok("build[1]", report={"n": 2})
    rig.refused("no_review", rig.approve, "report")
    assert rig.approve("report[1]")["reviews"] == [{"artifactId": "report[0]", "revision": 1}]
    assert ids(rig.approve("report[0]")) == ["p"]


def test_eaches_nest(rig):
    inner = each("item.files", task("build", brief="Edit ${item}."), id="files")
    action = planned(rig, [{"files": ["a.py"]}, {"files": ["b.py", "c.py"]}], each("plan.tasks", inner))
    assert ids(action) == ["build[0][0]", "build[1][0]", "build[1][1]"]
    assert "Edit c.py." in rig.prompt("build[1][1]")


def test_items_can_need_each_other(rig):
    items = [{"id": "ui", "needs": ["api", "db"]}, {"id": "api", "needs": ["db"]}, {"id": "db"}, {"id": "docs"}]
    assert ids(planned(rig, items, each("plan.tasks", "build"))) == ["build[2]", "build[3]"]
    assert ids(rig.ok("build[2]")) == ["build[3]", "build[1]"]
    assert ids(rig.ok("build[1]")) == ["build[3]", "build[0]"]


def test_max_concurrency_limits_the_items(rig):
    assert ids(planned(rig, [1, 2, 3], each("plan.tasks", "build", maxConcurrency=2))) == ["build[0]", "build[1]"]
    assert ids(rig.ok("build[0]")) == ["build[1]", "build[2]"]


@pytest.mark.parametrize(
    ("items", "cause"),
    [
        ([], "empty"),
        ("text", "must be a list"),
        (None, "plan.tasks"),
        ([{"id": "a", "needs": ["b"]}, {"id": "b", "needs": ["a"]}], "circle"),
        ([{"id": "a", "needs": ["ghost"]}], "ghost"),
        ([{"id": "a"}, {"id": "a", "needs": ["a"]}], "Two items"),
        ([0] * 100_000, "100,000"),
    ],
    ids=["empty", "no list", "null", "cycle", "unknown need", "same id", "too many"],
)
def test_a_list_that_cannot_be_worked_through_goes_back_to_its_author(rig, items, cause):
    assert ids(planned(rig, items, each("plan.tasks", "build", onFailed=goto("plan", 1)))) == ["plan"]
    assert cause in rig.prompt("plan")


def test_allow_empty_lets_an_empty_list_complete(rig):
    assert ids(planned(rig, [], each("plan.tasks", "build", allowEmpty=True), "z")) == ["z"]


def test_a_new_plan_gives_new_instances_and_old_ones_do_not_count(rig):
    check = gate([exists("report"), field("report", "ok", "eq", True)], "p", goto("plan", 1))
    planned(rig, ["x", "y"], each("plan.tasks", BUILD), check)
    rig.ok("build[0]", report={"ok": True})
    assert ids(rig.ok("build[1]", report={"ok": False})) == ["plan"]
    assert ids(rig.ok("plan", plan={"tasks": ["only"]})) == ["build[0]"]
    rig.refused("outputs_missing", rig.report, rig.dispatch("build[0]"))
    assert ids(rig.ok("build[0]", report={"ok": True})) == ["p"]


def test_a_missing_value_fails_the_task_that_refers_to_it(rig):
    action = planned(rig, [], task("b", brief="Ask ${plan.owner}."))
    assert action["type"] == "failed"
    assert "plan.owner" in action["instructions"]


def test_an_inserted_value_is_data_and_is_not_expanded_again(rig):
    planned(rig, ["${plan.title}"], task("b", brief="Say ${plan.tasks.0}, then $${HOME}."))
    assert "Say ${plan.title}, then ${HOME}." in rig.prompt("b")


@pytest.mark.parametrize(("value", "shown"), [(0, "0"), (False, "false"), ("", "")])
def test_a_falsy_value_is_not_missing(rig, value, shown):
    planned(rig, value, task("b", brief="It is <${plan.tasks}>."))
    assert f"It is <{shown}>." in rig.prompt("b")
