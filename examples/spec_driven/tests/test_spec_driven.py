"""The pack, with functions standing in for the agents."""

import sys

import pytest
from spec_driven.deltas import DeltaError, merge

from stretto import Caller, Engine, Verdict

PERSON = Caller.person("author")


def requirement(name, text="work"):
    return f"### Requirement: {name}\nIt SHALL {text}.\n\n#### Scenario: Plain\n- **WHEN** asked\n- **THEN** it does\n"


SPEC = f"# greeting Specification\n\n## Purpose\nGreets.\n\n## Requirements\n\n{requirement('Hello')}"
DELTAS = {
    "greeting": f"## MODIFIED Requirements\n\n{requirement('Hello', 'say the name')}",
    "farewell": "## Purpose\nLets a visitor leave with a friendly word, in the voice that greeted them.\n\n"
    f"## ADDED Requirements\n\n{requirement('Bye')}",
}
PROPOSAL = "## Why\nManners.\n\n## What Changes\nWords.\n\n## Capabilities\nTwo.\n\n## Impact\nNone.\n"
TASKS = "## 1. Words\n\n- [ ] 1.1 Greet by name\n- [ ] 1.2 Say goodbye\n"


@pytest.fixture
def engine():
    with Engine(store="memory:", installed=["spec-driven", "tests", "shell"]) as engine:
        yield engine


def test_the_pack_has_no_fault(engine):
    report = engine.call("pack_check", {"pack": "spec-driven"}, caller=PERSON)
    assert (report["faults"], report["findings"]) == ([], [])


def test_a_change_is_proposed_approved_applied_and_archived(engine, tmp_path):
    source, built, told, reviewed = tmp_path / "site", [], [], []
    (source / "openspec/specs/greeting").mkdir(parents=True)
    (source / "openspec/specs/greeting/spec.md").write_text(SPEC)
    change = source / "openspec/changes/add-farewell"

    def author(task):
        told.extend(task.feedback)
        if task.node_id == "propose":
            task.write("change", {"id": "add-farewell", "capabilities": list(DELTAS)})
            task.write("proposal", PROPOSAL)
        elif task.node_id == "plan":
            task.write("design", "Two functions.")
            task.write("tasks", TASKS)
        else:
            task.write("delta", DELTAS[task.item] if told else DELTAS[task.item].replace("Hello", "Hullo"))

    def developer(task):
        if task.item:
            built.append(title := task.item["title"])
            (source / "words.txt").write_text("\n".join(built))
            (change / "tasks.md").write_text((change / "tasks.md").read_text().replace(f"[ ] {title}", f"[x] {title}"))

    def reviewer(review):
        reviewed.append(review.artifact)
        assert not built and (change / "proposal.md").exists()
        return Verdict(True, "owner")

    project = engine.project("site", source, workflow="spec-driven")
    test = {"project_name": "site", "key": "commands.test", "value": [sys.executable, "-c", ""]}
    engine.call("config_set", test, caller=PERSON)
    status = project.run("Say goodbye.", roles={"author": author, "developer": developer}, reviewer=reviewer)

    assert status["status"] == "completed", status["nextAction"]
    assert '"Hullo" is modified, but the spec has no such requirement' in told[0]
    assert set(reviewed) == {"delta[0]", "delta[1]", "design", "proposal", "tasks"}
    assert built == ["1.1 Greet by name", "1.2 Say goodbye"]
    (archived,) = source.glob("openspec/changes/archive/????-??-??-add-farewell")
    assert not change.exists() and (archived / "tasks.md").read_text() == TASKS.replace("[ ]", "[x]")
    assert (source / "openspec/specs/greeting/spec.md").read_text() == SPEC.replace("work", "say the name")
    assert "### Requirement: Bye" in (source / "openspec/specs/farewell/spec.md").read_text()


def test_a_merge_keeps_the_rest_and_can_be_repeated():
    example = "```md\n## Not a heading\n### Requirement: Quoted\n```\n"
    spec = f"{SPEC}\n{requirement('Old')}\n{requirement('Kept')}\n{example}\n## Notes\nOurs.\n"
    delta = (
        f"## ADDED Requirements\n{requirement('New')}\n## REMOVED Requirements\n### Requirement: Old\n\n"
        "## RENAMED Requirements\n- FROM: `### Requirement: Hello`\n- TO: `### Requirement: Hi`\n"
    )
    merged = merge("greeting", spec, delta)
    kept = [SPEC.replace("Hello", "Hi"), requirement("Kept"), example, requirement("New"), "## Notes\nOurs.\n"]
    assert merged == "\n".join(kept)
    assert merge("greeting", merged, delta, again=True) == merged
    with pytest.raises(DeltaError, match="no such requirement"):
        merge("greeting", merged, delta)
