"""Dispatches: their life, their prompts, questions, timeouts and sessions."""

import pytest

from core.rig import DATA, DOC, ids
from support import eventually, goto, par, refusal, seq, task


def role(**settings):
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in settings.items()) + "---\nYou write code."


def test_a_task_takes_two_calls(rig):
    rig.start(seq("a", "b"))
    dispatch = rig.call("role_dispatch", role="dev", task_brief="Go.")
    assert (dispatch["nodeId"], dispatch["dispatchId"]) == ("a", "dispatch-001")
    assert ids(rig.report(dispatch)["nextAction"]) == ["b"]


def test_dispatching_again_returns_the_open_dispatch(rig):
    rig.start(seq("a"))
    first = rig.dispatch("a")
    assert rig.dispatch("a") == rig.call("role_dispatch", role="dev") == first
    assert len(rig.events("dispatch.opened")) == 1


def test_running_work_is_not_offered_again_and_a_new_session_is_told_what_to_do_with_it(rig):
    rig.start(seq("a"))
    rig.dispatch("a")
    rig.reopen()
    action = rig.next()
    assert (action["type"], action["tasks"]) == ("wait", [])
    assert action["running"] == [{"nodeId": "a", "role": "dev", "dispatchId": "dispatch-001"}]
    assert "role_dispatch" in action["instructions"]
    assert "prompt again" in action["instructions"]


@pytest.mark.parametrize("status", ["running", "completed", "failed", "cancelled"])
def test_repeating_a_report_is_harmless(rig, status):
    rig.start(seq(task("a", onFailed=goto("a", 5)), "b", "c"))
    dispatch = rig.dispatch("a")
    first, events = rig.report(dispatch, status), rig.events()
    assert rig.report(dispatch, status) == first
    assert rig.events() == events


@pytest.mark.parametrize(
    ("first", "second"), [("failed", "completed"), ("completed", "failed"), ("completed", "running")]
)
def test_a_final_report_cannot_be_changed(rig, first, second):
    rig.start(seq(task("a", onFailed=goto("a", 5)), "b"))
    dispatch = rig.dispatch("a")
    rig.report(dispatch, first)
    rig.refused("dispatch_ended", rig.report, dispatch, second)


def test_a_wrong_role_node_or_dispatch_is_refused_with_the_right_one(rig):
    rig.start(seq("design"), roles={"tester": "You test."})
    assert '"dev"' in rig.refused("wrong_role", rig.dispatch, "design", "tester").message
    assert '"tester"' in rig.refused("unknown_role", rig.dispatch, "design", "testr").message
    assert '"design"' in rig.refused("unknown_node", rig.dispatch, "desing").message
    rig.refused("not_ready", rig.call, "role_dispatch", role="tester")
    rig.refused("unknown_artifact", rig.dispatch, "design", input_artifact_ids=["ghost"])
    rig.dispatch("design")
    assert "dispatch-001" in rig.refused("unknown_dispatch", rig.report, {"dispatchId": "dispatch-9"}).message


def test_the_prompt_holds_all_that_the_task_needs(rig):
    second = task("b", brief="Design the store.", inputArtifacts=["doc"], outputs=["design"])
    schema = {"guidance": "Name the tables.", "sections": [{"heading": "## Tables", "required": True}]}
    rig.start(seq("a", second), artifacts={**DOC, **DATA, "design": {}}, schemas={"design": schema})
    rig.ok("a", doc="Users keep lists.", data={"limit": 42})
    prompt = rig.dispatch("b", task_brief="Prefer SQLite.", input_artifact_ids=["data"])["prompt"]
    parts = ["You write code.", "Build it.", "Design the store.", "Prefer SQLite.", "Name the tables.", "## Tables"]
    parts += [str(rig.file("doc.md")), str(rig.file("data.json")), "dispatch-002", str(rig.source)]
    assert [part for part in parts if part not in prompt] == []


def test_a_missing_input_is_listed_and_not_refused(rig):
    rig.start(task("a", inputArtifacts=["doc"]), artifacts=DOC)
    assert "`doc`: has not been written" in rig.prompt("a")


def test_a_role_with_parallel_false_takes_one_task_at_a_time(rig):
    rig.start(par("a", "b"), roles={"dev": role(parallel="false")})
    first = rig.dispatch("a")
    assert first["nextAction"]["tasks"] == []
    rig.refused("role_busy", rig.dispatch, "b")
    assert ids(rig.report(first)["nextAction"]) == ["b"]


def test_a_question_holds_its_task_across_restarts_until_a_person_answers(rig):
    rig.start(seq("a", "b"))
    dispatch = rig.dispatch("a")
    asked = rig.report(dispatch, "running", question="Which database?")
    assert asked["nextAction"]["type"] == "decide"
    rig.reopen()
    assert rig.next()["requests"][0]["summary"] == "Which database?"
    for status in ("completed", "failed"):
        rig.refused("question_open", rig.report, dispatch, status)
    action = rig.person("question_answer", question_id=asked["questionId"], answer="SQLite.")["nextAction"]
    assert action["running"][0]["answer"] == "SQLite."
    assert "SQLite." in rig.prompt("a")
    assert ids(rig.report(dispatch)["nextAction"]) == ["b"]


def test_repeating_a_question_asks_it_once(rig):
    rig.start(seq("a"))
    dispatch = rig.dispatch("a")
    assert len({rig.report(dispatch, "running", question="Which?")["questionId"] for _ in range(2)}) == 1
    rig.refused("question_open", rig.report, dispatch, "running", question="And why?")


def test_a_question_is_withdrawn_with_its_task(rig):
    rig.start(par("a", "b", strategy="fail-fast"))
    question = rig.report(rig.dispatch("a"), "running", question="Which?")["questionId"]
    rig.fail("b")
    assert rig.requests() == []
    rig.refused("unknown_request", rig.person, "question_answer", question_id=question, answer="That.")


def test_a_passed_timeout_is_a_failure_and_the_late_report_is_refused(rig):
    rig.start(seq(task("a", timeout=0.01, onFailed=goto("a", 1))))
    dispatch = rig.dispatch("a")
    assert eventually(rig.ready) == ["a"]
    assert rig.retries("a") == 1
    assert "timed out" in rig.refused("dispatch_ended", rig.report, dispatch).message


def test_a_timeout_passes_with_no_call_to_notice_it(rig):
    rig.start(seq(task("a", timeout=0.01)))
    rig.dispatch("a")
    assert eventually(lambda: rig.events("run.ended"))[0]["data"]["status"] == "failed"


def test_a_timeout_counts_from_the_dispatch(rig):
    rig.start(par(task("waiting", timeout=0.01), task("clock", timeout=0.05)))
    rig.dispatch("clock")
    eventually(lambda: rig.statuses("clock") == ["failed"])
    assert rig.ready() == ["waiting"]


def test_a_timeout_outlives_the_engine_that_dispatched(rig):
    rig.reopen(effects=False)
    rig.start(seq(task("a", timeout=0.05)))
    dispatch = rig.dispatch("a")
    rig.reopen(effects=False)
    eventually(lambda: rig.next()["type"] == "failed")
    refusal("dispatch_ended", rig.report, dispatch)


@pytest.mark.parametrize(("session", "offered"), [("none", None), ("persistent", "s-1"), ("optional", "s-1")])
def test_an_idle_session_is_offered_again_as_the_role_says(rig, session, offered):
    rig.start(seq("a", "b"), roles={"dev": role(session=session)})
    rig.report(rig.dispatch("a"), agent_session_id="s-1", label="first")
    assert [(s["agentSessionId"], s["status"]) for s in rig.status()["sessions"]] == [("s-1", "idle")]
    assert rig.dispatch("b").get("session", {}).get("agentSessionId") == offered


def test_an_idle_session_is_never_offered_to_two_dispatches(rig):
    rig.start(seq("a", par("b", "c")), roles={"dev": role(session="persistent")})
    rig.report(rig.dispatch("a"), agent_session_id="s-1")
    assert [rig.dispatch(id)["session"].get("agentSessionId") for id in "bc"] == ["s-1", None]


def test_the_most_recently_active_session_is_the_one_offered(rig):
    rig.start(seq(par("a", "b"), "c"), roles={"dev": role(session="persistent")})
    a, b = rig.dispatch("a"), rig.dispatch("b")
    rig.report(b, agent_session_id="earlier")
    rig.report(a, agent_session_id="later")
    assert rig.dispatch("c")["session"]["agentSessionId"] == "later"


def test_a_parallel_role_with_an_open_dispatch_gets_a_fresh_session(rig):
    rig.start(par("a", "b", "c"), roles={"dev": role(session="persistent", parallel="true")})
    a = rig.dispatch("a")
    rig.dispatch("b")
    rig.report(a, agent_session_id="s-1")
    assert "agentSessionId" not in rig.dispatch("c")["session"]


def test_a_session_that_failed_is_lost(rig):
    rig.start(seq(task("a", onFailed=goto("a", 1))), roles={"dev": role(session="persistent")})
    dispatch = rig.dispatch("a")
    rig.report(dispatch, "running", agent_session_id="s-1")
    assert rig.status()["sessions"][0]["status"] == "active"
    rig.report(dispatch, "failed")
    assert rig.status()["sessions"][0]["status"] == "lost"
    assert "agentSessionId" not in rig.dispatch("a")["session"]
