"""What launched agents use, and the budget. The adapter is a stand-in for an assistant."""

import pytest

from stretto_hookspecs import Adapter, AgentResult, Guard, Usage, hookimpl
from support import Bench, par, refusal, seq, task


class StandIn(Adapter):
    name = "stand-in"

    def __init__(self):
        self.requests = []
        self.result = AgentResult(session="s1", usage=Usage(input_tokens=100, cost_usd=0.5), log="transcript")

    @hookimpl
    def stretto_adapters(self):
        return [self]

    @hookimpl
    def stretto_guards(self):
        return [Guard(name="locks", deny_writes=["*.lock"], reason="Use the package manager.")]

    def launch(self, request):
        self.requests.append(request)
        if self.result.status == "completed":
            request.work.call("dispatch_report", {"dispatch_id": request.dispatch_id, "status": "completed"})
            request.work.cancelled(0.3)
        return self.result


@pytest.fixture
def agent():
    return StandIn()


@pytest.fixture
def bench(tmp_path, agent):
    with Bench(tmp_path, [agent]) as bench:
        yield bench


def drive(bench, **keys):
    with bench.engine.drive("p", agents={"*": {"agent": "stand-in"}}, **keys) as driver:
        assert driver.wait(30)
    return driver.problems


def test_the_budget_holds_across_restarts(bench, agent):
    bench.start(seq("a", "b", "c"))
    assert drive(bench, budget=0.75) == ["The budget of $0.75 is spent ($1). Give a larger one to go on."]
    bench.reopen(plugins=[agent])
    assert "is spent" in drive(bench)[0]
    assert bench.statuses("a", "b", "c") == ["completed", "completed", "active"]
    assert drive(bench, budget=2) == []
    assert [request.budget for request in agent.requests] == [0.75, 0.25, 1]
    assert bench.status()["usage"] == {"inputTokens": 300, "costUsd": 1.5, "unpricedLaunches": 0}
    refusal("invalid_arguments", drive, bench, budget=float("nan"))


def test_an_unknown_cost_stays_unknown(bench, agent):
    agent.result = AgentResult()
    bench.start("a")
    drive(bench)
    assert bench.status()["usage"] == {"unpricedLaunches": 1}


def test_a_session_is_resumed_even_when_its_agent_reported_before_it_exited(bench, agent):
    bench.start(seq("a", "b"), roles={"dev": "---\nsession: persistent\n---\nYou write code."})
    drive(bench)
    assert [(request.session, request.session_usage.cost_usd) for request in agent.requests] == [
        (None, None),
        ("s1", 0.5),
    ]
    assert (bench.data / "p/iter-1/logs/dispatch-001.log").read_text() == "transcript"


def test_a_parked_task_does_not_time_out(bench, agent):
    agent.result = AgentResult(status="blocked", message="Log in first.")
    bench.start(task("a", timeout=1))
    assert "Log in first." in drive(bench)[0]
    assert bench.call("project_status", wait=1.5)["status"] == "active"


def test_the_policy_is_given_as_data(bench):
    role = "---\nwrites: [src/**]\nshell: {deny: [git push]}\n---\nYou write code."
    bench.start(task("a", outputs=["note"]), roles={"dev": role}, artifacts={"note": {}})
    policy = bench.call("run_policy")
    assert {key: policy["roles"]["dev"][key] for key in ("writes", "denyCommands", "outputs")} == {
        "writes": ["src/**"],
        "denyCommands": ["git push"],
        "outputs": ["note"],
    }
    assert [guard["reason"] for guard in policy["guards"]] == ["Use the package manager."]


def test_agents_side_by_side_share_what_is_left(bench, agent):
    agent.result = AgentResult(status="blocked")
    bench.start(par("a", "b", "c", "d"))
    drive(bench, budget=1)
    assert [request.budget for request in agent.requests] == [0.25] * 4
