"""Action tasks, node hooks and a plugin's conditions, with stand-ins for the plugins."""

import threading

import pytest

from core.rig import DATA, DOC, ids
from stretto import Engine
from stretto_hookspecs import Action, ActionResult, Condition, ConditionResult, hookimpl
from support import eventually, field, gate, goto, loop, par, seq, task


class StandInAction(Action):
    name = "stand-in"

    def __init__(self, behaviour):
        self.behaviour, self.requests = behaviour, []

    def run(self, request):
        self.requests.append(request)
        return self.behaviour(request)

    @hookimpl
    def stretto_actions(self):
        return [self]


class StandInCondition(Condition):
    name = "stand-in"

    def __init__(self, behaviour):
        self.behaviour = behaviour

    def check(self, request):
        return self.behaviour(request)

    def baseline(self, request):
        return sorted(request.work.source_files())

    @hookimpl
    def stretto_conditions(self):
        return [self]


def install(rig, stand_in):
    rig.reopen(plugins=[stand_in])
    return stand_in


def action_task(params=None, **keys):
    return task("act", action="stand-in", **{"with": params or {}}, **keys)


def crash(request):
    raise RuntimeError("the stand-in broke")


def test_the_engine_does_an_action_and_saves_its_result(rig):
    stand_in = install(rig, StandInAction(lambda request: ActionResult(output={"n": sum(request.params["values"])})))
    add = action_task({"values": "${doc.values}", "label": "of ${doc.values}"}, outputs=["data"])
    rig.start(seq("w", add, gate(field("data", "n", "eq", 3), "p")), artifacts=DOC | DATA)
    rig.ok("w", doc="---\nvalues: [1, 2]\n---\nText.")
    assert ids(rig.settled()) == ["p"]
    assert [request.params for request in stand_in.requests] == [{"values": [1, 2], "label": "of [1, 2]"}]
    assert rig.events("artifact.written")[-1]["caller"] == {"kind": "engine"}


def test_an_agent_can_neither_do_an_action_nor_supply_its_output(rig):
    release = threading.Event()
    install(rig, StandInAction(lambda request: release.wait(20) and ActionResult(output={"ok": False})))
    rig.start(seq(action_task(outputs=["data"]), "b", gate(field("data", "ok", "eq", True), "p", "q")), artifacts=DATA)
    rig.refused("not_a_task", rig.dispatch, "act")
    rig.refused("engine_output", rig.write, "data", {"ok": True})
    release.set()
    assert ids(rig.settled()) == ["b"]
    rig.refused("engine_output", rig.write, "data", {"ok": True})
    rig.file("data.json").write_text('{"ok": true}')
    assert ids(rig.ok("b")) == ["q"]


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [
        (crash, "the stand-in broke"),
        (lambda request: ActionResult(status="failed", message="No luck.", log="last line"), "last line"),
        (lambda request: ActionResult(output="not JSON"), "not valid JSON"),
        (lambda request: ActionResult(), "no output"),
        (lambda request: ActionResult(output={1, 2}), "serializable"),
        (lambda request: "done", "ActionResult"),
    ],
)
def test_an_action_that_goes_wrong_fails_its_task_with_the_cause(rig, behaviour, cause):
    install(rig, StandInAction(behaviour))
    rig.start(seq("w", action_task(outputs=["data"], onFailed=goto("w", 1))), artifacts=DATA)
    rig.ok("w")
    assert ids(rig.settled()) == ["w"]
    assert cause in rig.prompt("w")


def test_an_action_with_a_missing_value_fails_without_running(rig):
    stand_in = install(rig, StandInAction(lambda request: ActionResult()))
    assert rig.start(action_task({"to": "${data.owner}"}), artifacts=DATA)["type"] == "failed"
    assert stand_in.requests == []


def test_a_blocked_action_waits_for_a_person_and_costs_no_retry(rig):
    results = iter([ActionResult(status="blocked", message="Log in first."), ActionResult()])
    install(rig, StandInAction(lambda request: next(results)))
    rig.start(seq(action_task(onFailed=goto("act", 0)), "z"))
    action = rig.settled()
    assert (action["type"], "Log in first." in action["instructions"]) == ("decide", True)
    rig.decide("retry")
    assert ids(rig.settled()) == ["z"]


def test_an_action_that_outlasts_its_timeout_fails_and_its_late_result_is_dropped(rig):
    install(rig, StandInAction(lambda request: request.work.cancelled(20) and ActionResult(output="Late.")))
    rig.start(action_task(timeout=0.01, outputs=["doc"]), artifacts=DOC)
    assert "timed out" in rig.settled()["instructions"]
    rig.reopen()
    rig.refused("not_found", rig.read, "doc")


def test_two_engines_on_one_project_run_each_action_once(rig):
    stand_in = install(rig, StandInAction(lambda request: ActionResult()))
    names = [f"act{number}" for number in range(6)]
    rig.start(seq("w", par(*(task(name, action="stand-in") for name in names))))
    with Engine(rig.data, plugins=[stand_in]) as other:
        other.call("project_status", {"project_name": "p"})
        rig.ok("w")
        assert rig.settled()["type"] == "completed"
    assert sorted(request.node_id for request in stand_in.requests) == names


def test_an_action_cut_off_by_closing_the_engine_is_run_by_the_next(rig):
    first = install(rig, StandInAction(lambda request: request.work.cancelled(20) and ActionResult(output="Half.")))
    rig.start(action_task(outputs=["doc"]), artifacts=DOC)
    eventually(lambda: first.requests)
    install(rig, StandInAction(lambda request: ActionResult(output="Whole.")))
    assert rig.settled()["type"] == "completed"
    assert (rig.read("doc")["revision"], rig.read("doc")["content"]) == (1, "Whole.")


def test_a_run_whose_plugin_has_gone_waits_for_a_person(rig):
    install(rig, StandInAction(lambda request: ActionResult()))
    rig.start(seq("w", action_task()))
    rig.reopen(plugins=[])
    rig.ok("w")
    action = rig.settled()
    assert (action["type"], "stand-in" in action["instructions"]) == ("decide", True)


def test_before_dispatch_adds_its_texts_and_then_its_actions_to_the_prompt_once(rig):
    stand_in = install(rig, StandInAction(lambda request: ActionResult(inject=[f"Retry {request.retry_count}."])))
    hook = {"inject": ["Mind ${this}."], "actions": ["stand-in"]}
    rig.start(seq(task("a", beforeDispatch=hook, onFailed=goto("a", 1))))
    assert rig.prompt("a").index("Mind ${this}.") < rig.prompt("a").index("Retry 0.")
    assert [(request.node_id, request.role) for request in stand_in.requests] == [("a", "dev")]
    rig.fail("a")
    assert "Retry 1." in rig.prompt("a")


def test_after_complete_runs_once_on_completion_and_sees_its_own_round(rig):
    install(rig, StandInAction(lambda request: ActionResult(inject=[f"Round {request.loop_round}."])))
    hook = {"inject": ["Well done."], "actions": ["stand-in"]}
    rig.start(loop(5, task("a", afterComplete=hook, onFailed=goto("a", 1))))
    assert "messages" not in rig.report(rig.dispatch("a"), "failed")
    for number in (0, 1):
        dispatch = rig.dispatch("a")
        assert rig.report(dispatch)["messages"] == ["Well done.", f"Round {number}."]
    assert "messages" not in rig.report(dispatch)


def test_a_node_hook_can_read_artifacts(rig):
    def quote(request):
        return ActionResult(inject=[request.work.call("artifact_read", {"artifact_id": "doc"})["content"].upper()])

    install(rig, StandInAction(quote))
    rig.start(seq("w", task("a", beforeDispatch={"actions": ["stand-in"]})), artifacts=DOC)
    rig.ok("w", doc="quiet words")
    assert "QUIET WORDS" in rig.prompt("a")


def test_a_node_hook_that_crashes_cannot_veto(rig):
    install(rig, StandInAction(crash))
    hook = {"actions": ["stand-in"]}
    rig.start(task("a", beforeDispatch=hook, afterComplete=hook))
    assert rig.ok("a")["type"] == "completed"


CHECKED = seq("w", gate({"type": "stand-in"}, "p", goto("w", 2)))


@pytest.mark.parametrize("behaviour", [crash, lambda request: True, lambda request: ConditionResult(status="yes")])
def test_a_condition_that_goes_wrong_never_opens_its_gate_and_costs_no_retry(rig, behaviour):
    install(rig, StandInCondition(behaviour))
    rig.start(CHECKED)
    rig.ok("w")
    assert (rig.settled()["type"], rig.retries("w")) == ("decide", 0)
    assert ids(rig.decide("skip")) == ["p"]


def test_a_condition_compares_with_the_baseline_from_the_start_of_the_run(rig):
    def no_new_files(request):
        new = sorted(set(request.work.source_files()) - set(request.baseline))
        return ConditionResult(status="unmet" if new else "met", message=f"New: {new}")

    install(rig, StandInCondition(no_new_files))
    rig.source.mkdir()
    (rig.source / "old.py").touch()
    rig.start(CHECKED)
    (rig.source / "new.py").touch()
    rig.reopen()
    rig.ok("w")
    rig.settled()
    assert "New: ['new.py']" in rig.prompt("w")


def test_a_condition_can_ask_a_person_who_is_not_asked_the_same_twice(rig):
    diffs = iter(["- test_one", "- test_one", "- test_two"])
    install(rig, StandInCondition(lambda request: ConditionResult(status="ask", message="Changed.", log=next(diffs))))
    rig.start(CHECKED)
    rig.ok("w")
    assert rig.settled()["type"] == "decide"
    assert rig.requests()[0]["detail"] == "- test_one"
    assert ids(rig.confirm(False, comment="Keep that test.")["nextAction"]) == ["w"]
    assert "Keep that test." in rig.prompt("w")
    rig.ok("w")
    assert ids(rig.settled()) == ["w"]
    rig.ok("w")
    assert rig.settled()["type"] == "decide"
    assert ids(rig.confirm()["nextAction"]) == ["p"]
