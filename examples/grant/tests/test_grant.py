"""The pack, found by its entry point, with functions standing in for the agents."""

import json

import pytest

from stretto import Caller, Engine, Verdict

TERMS = {"funder": "the parks fund", "ceiling": 0.3, "wordLimit": 12, "criteria": ["Open to all"]}
APPLICATION = "## Need\nNo shade.\n\n## Plan\nSow three acorns.\n\n## Budget\nThirty cents.\n"


@pytest.fixture
def engine():
    with Engine(store="memory:", installed=["grant"]) as engine:
        yield engine


def test_the_pack_has_no_fault_and_raises_no_doubt(engine):
    report = engine.call("pack_check", {"pack": "grant"}, caller=Caller.person("author"))
    assert (report["faults"], report["findings"]) == ([], [])


def test_a_budget_over_the_ceiling_and_a_text_over_the_limit_come_back(engine, tmp_path):
    told = []

    def treasurer(task):
        told.extend(task.feedback)
        return {"costs": [{"item": "acorn", "quantity": 3 if task.feedback else 4, "unitPrice": 0.1}]}

    def writer(task):
        told.extend(task.feedback)
        return APPLICATION if task.feedback else APPLICATION + "We thank you for reading this far."

    project = engine.project("oaks", tmp_path, workflow="grant")
    roles = {"researcher": lambda task: TERMS, "treasurer": treasurer, "writer": writer}
    status = project.run("Trees for the square.", roles=roles, reviewer=lambda review: Verdict(True, "applicant"))

    assert status["status"] == "completed"
    assert json.loads(project.read("totals")["content"]) == {"total": 0.3, "excess": 0}
    assert project.read("application")["content"] == APPLICATION
    assert "excess" in told[0]
    assert "It has 17 words, and the funder allows 12." in told[-1]
