"""`Engine.drive`, with a stand-in for the agents."""

import threading

import pytest

from core.rig import DOC, REVIEWED, ids
from stretto import StrettoError
from stretto_hookspecs import Adapter, AgentResult, hookimpl
from support import approved, eventually, gate, goto, par, refusal, seq, task

EVERY_ROLE = {"*": {"agent": "stand-in"}}


def write_outputs(request):
    for output in request.task["outputs"]:
        request.work.call("artifact_write", {"artifact_id": output["id"], "content": f"By {request.dispatch_id}."})


class StandInAgent(Adapter):
    name = "stand-in"

    def __init__(self, rig, behaviour=write_outputs):
        self.behaviour, self.requests = behaviour, []
        rig.reopen(plugins=[self])

    def launch(self, request):
        self.requests.append(request)
        return self.behaviour(request) or AgentResult()

    @property
    def nodes(self):
        return [request.node_id for request in self.requests]

    @hookimpl
    def stretto_adapters(self):
        return [self]


def drive(rig, agents=EVERY_ROLE, **keys):
    """Drive until nothing more can be started. Returns the driver's problems."""
    with rig.engine.drive("p", agents=agents, **keys) as driver:
        assert driver.wait(20)
        return driver.problems


def test_a_driven_run_goes_to_its_end_through_real_commands(rig, suite):
    agent = StandInAgent(rig, lambda request: suite.set_code("good" if request.task["attempt"] > 1 else "buggy"))
    rig.start(seq("build", gate(suite.condition, None, goto("build", 1))))
    assert drive(rig) == []
    assert rig.next()["type"] == "completed"
    assert agent.nodes == ["build", "build"]
    assert "the code is buggy" in agent.requests[1].prompt


def test_a_driven_run_stops_at_a_review_and_never_approves(rig):
    def try_to_approve(request):
        write_outputs(request)
        refusal("forbidden", request.work.call, "artifact_approve", {"artifact_id": "prd", "approved": True})

    agent = StandInAgent(rig, try_to_approve)
    rig.start(seq(task("w", outputs=["prd"]), gate(approved("prd"), "p")), artifacts=REVIEWED)
    with rig.engine.drive("p", agents=EVERY_ROLE) as driver:
        assert driver.wait(20)
        assert (rig.next()["type"], agent.nodes) == ("review", ["w"])
        rig.approve("prd")
        assert driver.wait(20)
    assert rig.next()["type"] == "completed"
    assert rig.events("artifact.written")[0]["caller"]["dispatch"] == "dispatch-001"


def test_parallel_branches_run_at_once_but_no_more_than_jobs(rig):
    pair, open_at_launch = threading.Barrier(2), []

    def meet(request):
        pair.wait(20)
        open_at_launch.append(len(request.work.call("project_status")["nextAction"]["running"]))

    StandInAgent(rig, meet)
    rig.start(par(*"abcd"))
    drive(rig, jobs=2)
    assert rig.next()["type"] == "completed"
    assert max(open_at_launch) == 2


def test_a_run_passes_from_an_assistant_to_the_driver_and_back(rig):
    agent = StandInAgent(rig)
    rig.start(seq("a", "b", task("c", role="tester")), roles={"tester": "You test."})
    rig.ok("a")
    begun = rig.dispatch("b")
    [problem] = drive(rig, {"dev": {"agent": "stand-in"}})
    assert "tester" in problem
    assert [request.dispatch_id for request in agent.requests] == [begun["dispatchId"]]
    assert rig.ok("c", "tester")["type"] == "completed"


def test_leaving_the_block_ends_the_agents_and_keeps_their_dispatches(rig):
    agent = StandInAgent(rig, lambda request: request.work.cancelled(20) and AgentResult(status="failed"))
    rig.start("a")
    with rig.engine.drive("p", agents=EVERY_ROLE) as driver:
        eventually(lambda: agent.requests)
        assert not driver.wait(0)
    assert ids(rig.next(), "running") == ["a"]
    agent.behaviour = write_outputs
    drive(rig)
    assert [request.dispatch_id for request in agent.requests] == ["dispatch-001"] * 2
    assert rig.next()["type"] == "completed"


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [
        (lambda request: None, "without writing doc"),
        (lambda request: 1 / 0, "ZeroDivisionError"),
        (lambda request: AgentResult(status="failed", message="Gave up.", log="last line"), "last line"),
    ],
)
def test_an_agent_that_does_not_deliver_fails_its_task_and_the_next_is_told(rig, behaviour, cause):
    agent = StandInAgent(rig, behaviour)
    rig.start(seq(task("a", outputs=["doc"], onFailed=goto("a", 1))), artifacts=DOC)
    drive(rig)
    assert rig.next()["type"] == "failed"
    assert cause in agent.requests[1].prompt


def test_an_agent_that_cannot_start_is_a_problem_and_costs_no_retry(rig):
    agent = StandInAgent(rig, lambda request: AgentResult(status="blocked", message="Not installed."))
    rig.start(seq(task("a", onFailed=goto("a", 3))))
    [problem] = drive(rig)
    assert "Not installed." in problem
    assert (agent.nodes, rig.retries("a"), rig.statuses("a")) == (["a"], 0, ["active"])


def test_an_agent_that_asks_is_launched_again_with_the_answer(rig):
    def ask_once(request):
        if not request.task["answers"]:
            request.work.call("dispatch_report", {"dispatch_id": request.dispatch_id, "question": "Which port?"})

    agent = StandInAgent(rig, ask_once)
    rig.start("a")
    drive(rig)
    assert rig.next()["type"] == "decide"
    rig.person("question_answer", question_id=rig.requests()[0]["id"], answer="8080")
    drive(rig)
    assert agent.requests[1].task["answers"] == [{"question": "Which port?", "answer": "8080"}]
    assert rig.next()["type"] == "completed"


def test_an_agent_whose_dispatch_was_cancelled_is_told_to_stop(rig):
    started, stopped = threading.Event(), []

    def behave(request):
        if request.node_id == "bad":
            started.wait(20)
            return AgentResult(status="failed")
        started.set()
        stopped.append(request.work.cancelled(60))
        return AgentResult()

    StandInAgent(rig, behave)
    rig.start(par("slow", "bad", strategy="fail-fast"))
    with rig.engine.drive("p", agents=EVERY_ROLE):
        assert eventually(lambda: stopped) == [True]
    assert rig.statuses("slow", "par") == ["cancelled", "failed"]


def test_a_paused_run_is_not_driven(rig):
    agent = StandInAgent(rig)
    rig.start("a")
    rig.person("run_pause")
    drive(rig)
    assert agent.nodes == []


def test_a_persistent_roles_session_is_resumed_by_its_next_task(rig):
    agent = StandInAgent(rig, lambda request: AgentResult(session="s-1"))
    rig.start(seq("a", "b"), roles={"dev": "---\nsession: persistent\n---\nYou write code."})
    drive(rig)
    assert [request.session for request in agent.requests] == [None, "s-1"]


def test_a_roles_agent_can_come_from_its_file_and_the_overrides(rig):
    agent = StandInAgent(rig)
    role = "---\nagent: stand-in\nmodel: small\nwith: {goal: '${run.request}'}\n---\nYou write code."
    rig.start("a", roles={"dev": role}, overrides={"roles": {"dev": {"model": "large"}}})
    drive(rig, None)
    assert [(request.model, request.params) for request in agent.requests] == [("large", {"goal": "Build it."})]


def test_driving_with_an_unknown_role_or_agent_says_so(rig):
    rig.start("a")
    with pytest.raises(StrettoError, match='"dev"'):
        drive(rig, {"devs": {"agent": "command"}})
    [problem] = drive(rig, {"dev": {"agent": "ghost"}})
    assert "ghost" in problem
    assert rig.ready() == ["a"]


@pytest.fixture
def deaf_agent(rig, monkeypatch):
    """Its first launch takes no notice of being cancelled, and lasts until the event is set."""
    monkeypatch.setattr("stretto.work.scheduler._ENDING_SECONDS", 0.05)
    release = threading.Event()

    def hang_at_first(request):
        if len(agent.requests) == 1:
            release.wait(60)

    agent = StandInAgent(rig, hang_at_first)
    yield agent, release
    release.set()


@pytest.mark.parametrize("jobs", [1, 8])
def test_an_agent_that_hangs_past_its_timeout_does_not_hold_up_the_retry(rig, deaf_agent, jobs):
    agent, _ = deaf_agent
    rig.start(seq(task("a", timeout=1, onFailed=goto("a", 2))))
    assert drive(rig, jobs=jobs) == []
    assert (rig.next()["type"], agent.nodes) == ("completed", ["a", "a"])


def test_a_driver_is_not_idle_while_an_earlier_ones_agent_holds_an_open_dispatch(rig, deaf_agent):
    agent, release = deaf_agent
    rig.start(task("a"))
    with rig.engine.drive("p", agents=EVERY_ROLE):
        eventually(lambda: agent.requests)
    with rig.engine.drive("p", agents=EVERY_ROLE) as driver:
        assert not driver.wait(0.5)
        release.set()
        assert driver.wait(20)
    assert (rig.next()["type"], agent.nodes) == ("completed", ["a", "a"])
