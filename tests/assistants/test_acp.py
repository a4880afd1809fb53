"""The generic adapter, against a stand-in agent. The tests with real clients drive OpenCode through it."""

import json
import sys
from pathlib import Path

import pytest

from support import seq

pytestmark = pytest.mark.slow

ROLES = {"dev": "---\nwrites: [src/**]\nshell: {deny: [git push]}\nsession: persistent\n---\nYou write code."}
STAND_IN = str(Path(__file__).with_name("stand_in_acp_agent.py"))


def drive(bench, *args, program=sys.executable):
    agents = {"*": {"agent": "acp", "with": {"program": program, "args": [STAND_IN, *map(str, args)]}}}
    with bench.engine.drive("p", agents=agents) as driver:
        assert driver.wait(60)
    return driver.problems


def test_permissions_follow_the_roles_policy(bench, tmp_path):
    calls = [
        {"kind": "edit", "locations": [{"path": str(bench.source / "src/a.py")}]},
        {"kind": "edit", "locations": [{"path": str(bench.source / "README.md")}]},
        {"kind": "delete", "raw_input": {"path": "README.md"}},
        {"kind": "execute", "raw_input": {"command": ["pytest", "-q"]}},
        {"kind": "execute", "title": "git push origin main"},
    ]
    bench.start("a", roles=ROLES)
    assert drive(bench, json.dumps(calls), tmp_path / "chosen") == []
    chosen = json.loads((tmp_path / "chosen").read_text())
    assert chosen == ["allow_once", "reject_once", "reject_once", "allow_once", "reject_once"]
    assert "src/**" in (tmp_path / "chosen.told").read_text()
    assert "unguarded" not in bench.events("agent.ended")[0]["data"]


def test_an_agent_that_acts_without_asking_is_unguarded(bench, tmp_path):
    bench.start("a", roles=ROLES)
    drive(bench, json.dumps([{"kind": "execute", "title": "git push"}]), tmp_path / "chosen", "unasked")
    assert bench.events("agent.ended")[0]["data"]["unguarded"]


def test_a_resumed_sessions_cost_is_counted_once(bench, tmp_path):
    bench.start(seq("a", "b"), roles=ROLES)
    drive(bench, "[]", tmp_path / "chosen")
    assert bench.status()["status"] == "completed"
    assert [event["data"]["usage"] for event in bench.events("agent.ended")] == [{"cost_usd": 0.25}] * 2
    assert len(bench.status()["sessions"]) == 1


def test_an_agent_that_only_resumes_keeps_its_session_and_its_cached_tokens_count(bench, tmp_path):
    bench.start(seq("a", "b"), roles=ROLES)
    usage = {"inputTokens": 3, "cachedReadTokens": 900, "outputTokens": 20, "thoughtTokens": 5, "totalTokens": 923}
    drive(bench, "[]", tmp_path / "chosen", "resumes", json.dumps(usage))
    assert [event["data"]["usage"] for event in bench.events("agent.ended")] == [
        {"input_tokens": 903, "output_tokens": 20, "cost_usd": cost} for cost in (0.25, 0.5)
    ]


@pytest.mark.parametrize(
    ("told", "counted"),
    [
        ({}, {}),
        ({"totalTokens": "many"}, {}),
        ({"inputTokens": 90, "cachedReadTokens": 5}, {"input_tokens": 90, "output_tokens": 10}),
        ({"outputTokens": 10, "thoughtTokens": 5}, {"input_tokens": 90, "output_tokens": 10}),
        ({"inputTokens": 120}, {"input_tokens": 120, "output_tokens": 0}),
    ],
)
def test_an_agent_may_leave_out_a_count_of_tokens(bench, tmp_path, told, counted):
    bench.start("a", roles=ROLES)
    assert drive(bench, "[]", tmp_path / "chosen", json.dumps({"totalTokens": 100, **told})) == []
    assert [event["data"]["usage"] for event in bench.events("agent.ended")] == [{"cost_usd": 0.25, **counted}]


@pytest.mark.parametrize("also_for_the_turn", [False, True])
def test_tokens_told_for_each_model_call_are_counted_once(bench, tmp_path, also_for_the_turn):
    bench.start("a", roles=ROLES)
    calls = [{"inputTokens": n, "cachedReadTokens": 50, "outputTokens": 10, "totalTokens": n + 10} for n in (90, 200)]
    drive(bench, "[]", tmp_path / "chosen", json.dumps(calls), *[json.dumps(calls[-1])] * also_for_the_turn)
    [launch] = bench.events("agent.ended")
    assert launch["data"]["usage"] == {"input_tokens": 290, "output_tokens": 20, "cost_usd": 0.25}


@pytest.mark.parametrize(("program", "cause"), [(sys.executable, "Authentication"), ("/no/such/agent", "No such file")])
def test_an_agent_that_cannot_work_parks_the_task(bench, program, cause):
    bench.start("a")
    [problem] = drive(bench, "logged-out", program=program)
    assert cause in problem
    assert bench.statuses("a") == ["active"]
