"""The `rehearse` fixture."""

import re
import sys

import pytest

from support import each, gate, goto, loop, seq, task, write_pack

PRD = "---\ncriteria:\n  AC1: {kind: new, text: double(4) is 8}\n---\n"
DEV = {
    "clarify": [{"prd": PRD}, {"prd": PRD + "Of whole numbers."}],
    "design": {"task-breakdown": {"tasks": [{"title": "Code", "details": "In calc.py."}]}},
    "write-tests": {"acceptance-tests": {"tests": {"AC1": ["test_double"]}}},
    "review": [
        {"review-report": {"result": "fail", "findings": ["It crashes."], "manual": {}}},
        {"review-report": {"result": "pass", "findings": [], "manual": {}}},
    ],
    "deliver": {"delivery": "## Summary\nThere is double().\n## How to Try It\ndouble(4)\n"},
}


def test_dev_goes_down_each_rework_path(rehearse):
    conditions = {"setup-gate": ["unmet", "met"], "test-gate": ["unmet", "met", "met"]}
    run = rehearse("dev", tasks=DEV, verdicts={"prd": [False, True]}, conditions=conditions)
    assert " ".join(run.path) == "clarify clarify design setup write-tests build[0] mend review mend review deliver"
    assert run.status == "completed"


@pytest.fixture
def flow(tmp_path):
    """Its action and its commands would leave a file behind, if they ran."""
    touch = [sys.executable, "-c", f"open({str(tmp_path / 'ran')!r}, 'w')"]
    command = {"type": "command", "run": touch}
    conditions = [command, {"type": "not", "condition": {**command, "name": "lint"}}]
    root = seq(
        task("build", action="command", outputs=["log"], onFailed=goto("build", 1, "help"), **{"with": {"run": touch}}),
        gate(conditions, fail=goto("build", 1)),
    )
    yield write_pack(tmp_path / "flow", root, artifacts={"log": {"name": "Log"}}, floatingNodes=[task("help")])
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("script", "path", "status"),
    [
        ({"conditions": {"gate.lint": "unmet"}}, "build", "completed"),
        ({"conditions": {"gate.lint": ["met", "unmet"]}}, "build build", "completed"),
        ({"conditions": {"gate": "unmet"}}, "build build", "failed"),
        ({"conditions": {"gate": "blocked"}}, "build", "waiting"),
        ({"tasks": {"build": "failed"}}, "build build help", "waiting"),
        (
            {
                "tasks": {"build": ["failed", "failed", {}]},
                "decisions": ["retry"],
                "conditions": {"gate.lint": "unmet"},
            },
            "build build help build",
            "completed",
        ),
    ],
)
def test_actions_commands_and_decisions_follow_the_script(rehearse, flow, script, path, status):
    run = rehearse(flow, **script)
    assert (" ".join(run.path), run.status) == (path, status)


def test_one_item_of_an_each_can_have_its_own_script(rehearse, tmp_path):
    part = loop(3, "part", until=[{"type": "command", "name": "test"}])
    root = seq(task("plan", outputs=["plan"]), each("plan.parts", part, kind="sequence"))
    pack = write_pack(tmp_path / "flow", root, artifacts={"plan": {"name": "Plan", "format": "json"}})
    run = rehearse(pack, tasks={"plan": {"plan": {"parts": [1, 2]}}}, conditions={"loop[1]": ["unmet", "met"]})
    assert run.path == ["plan", "part[0]", "part[1]", "part[1]"]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ({"tasks": {"biuld": "failed"}}, 'no task "biuld". Did you mean "build"?'),
        ({"tasks": {"build": {"lgo": ""}}}, 'no artifact "lgo"'),
        ({"verdicts": {"essay": True}}, 'no artifact "essay". It has: log.'),
        ({"conditions": {"gate": True}}, 'is "met", "unmet" or "blocked", not True'),
        ({"tasks": {"build": ["failed"]}}, 'the task "build" has run out'),
        ({"conditions": {"gate": ["unmet"]}}, '"gate" has run out'),
        ({"tasks": {"build": "failed"}, "decisions": ["retry"]}, "decisions have run out"),
    ],
)
def test_a_script_that_does_not_fit_fails_clearly(rehearse, flow, script, said):
    with pytest.raises(pytest.fail.Exception, match=re.escape(said)):
        rehearse(flow, **script)


def test_an_output_with_a_schema_must_be_scripted(rehearse):
    with pytest.raises(pytest.fail.Exception, match='Script what the task "clarify" writes'):
        rehearse("dev")
