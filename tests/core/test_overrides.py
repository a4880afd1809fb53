"""A project's overrides, and its named commands."""

import json

import pytest

from core.rig import DOC, REVIEWED, ids, python
from support import approved, gate, goto, refusal, seq

GATED = seq("w", gate(approved("prd"), "p"))
TESTED = seq("build", gate({"type": "command", "name": "test"}, "deliver", goto("build", 0)))


@pytest.mark.parametrize(
    ("review", "pending"), [({}, ["prd"]), (True, ["doc", "prd"]), (False, []), ({"doc": True, "prd": False}, ["doc"])]
)
def test_review_overrides_beat_the_pack(rig, review, pending):
    rig.start(seq("a", "b"), artifacts=DOC | REVIEWED, overrides={"review": review})
    assert [entry["artifactId"] for entry in rig.ok("a", doc="Notes.", prd="Draft.")["reviews"]] == pending


def test_role_overrides_beat_the_front_matter_and_are_kept_for_the_run(rig):
    capability = {"type": "mcp", "server": "ci", "tool": "run_suite", "notes": "Use the fast pool."}
    overrides = {"roles": {"dev": {"model": "large", "capabilities": {"execute-tests": capability}}}}
    rig.start("a", roles={"dev": "---\nmodel: small\nagent: codex\n---\nYou write code."}, overrides=overrides)
    rig.set_overrides({"roles": {"dev": {"model": "later"}}})
    dispatch = rig.dispatch("a")
    assert (dispatch["agent"], dispatch["model"]) == ("codex", "large")
    for prompt in (dispatch["prompt"], rig.call("role_prompt", role="dev")["prompt"]):
        assert all(part in prompt for part in ("## Enhanced Capabilities", "run_suite", "Use the fast pool."))
    rig.report(dispatch)
    rig.call("iteration_start")
    assert rig.dispatch("a")["model"] == "later"


def test_an_edit_counts_once_a_person_confirms_it(rig):
    rig.start(GATED, artifacts=REVIEWED)
    rig.ok("w", prd="Draft.")
    rig.set_overrides({"review": {"prd": False}})
    assert "review.prd" in rig.requests()[0]["summary"]
    assert ids(rig.confirm()["nextAction"]) == ["p"]


def test_a_confirmation_is_for_the_edit_that_was_shown(rig):
    rig.start(GATED, artifacts=REVIEWED | DOC)
    rig.ok("w", prd="Draft.")
    rig.set_overrides({"review": {"doc": True}})
    [shown] = rig.requests()
    rig.set_overrides({"review": False})
    refusal("unknown_request", rig.person, "request_confirm", request_id=shown["id"])
    assert rig.next()["type"] == "review"


def test_a_declined_edit_is_not_asked_about_again_and_never_counts(rig):
    rig.start(GATED, artifacts=REVIEWED)
    rig.set_overrides({"review": False})
    rig.confirm(False)
    assert rig.requests() == []
    rig.person("iteration_start", force=True)
    assert rig.ok("w", prd="Draft.")["type"] == "review"


def test_a_persons_setting_does_not_confirm_other_edits_of_the_file(rig):
    rig.start(GATED, artifacts=REVIEWED | DOC)
    rig.set_overrides({"approvals": "relay"})
    config = rig.person("config_set", key="review.doc", value=True)
    assert (config["inForce"]["review"], config["inForce"]["approvals"]) == ({"doc": True}, "person")
    assert json.loads((rig.data / "p" / "overrides.json").read_text())["review"] == {"doc": True}
    assert rig.person("config_set", key="review.doc")["inForce"]["review"] == {}


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ('{"review": fals', "line 1"),
        ('{"reveiw": false}', '"review"'),
        ('{"review": "no"}', "true or false"),
        ('{"approvals": "relai"}', '"relay"'),
        ('{"commands": {"test": "pytest -q"}}', "commands.test"),
        ("[]", "object"),
    ],
)
def test_broken_overrides_are_reported_and_left_untouched(rig, text, hint):
    rig.init("a")
    (rig.data / "p" / "overrides.json").write_text(text)
    error = rig.refused("invalid_overrides", rig.call, "iteration_start")
    assert "overrides.json" in error.message
    assert hint in error.message
    rig.refused("invalid_overrides", rig.person, "config_set", key="approvals", value="relay")


def test_breaking_the_file_mid_run_keeps_the_settings_and_warns(rig):
    rig.start(GATED, artifacts={"prd": {}}, overrides={"review": True})
    (rig.data / "p" / "overrides.json").write_text("{")
    assert rig.ok("w", prd="Draft.")["type"] == "review"
    assert "overrides.json" in rig.status()["warnings"][0]


def test_an_override_of_something_that_the_pack_lacks_is_warned_of(rig):
    rig.init("a", overrides={"review": {"pdr": False}})
    assert "review.pdr" in rig.call("iteration_start")["warnings"][0]


def test_an_unset_command_waits_for_a_person_at_no_cost(rig, suite):
    rig.start(TESTED)
    action = rig.ok("build")
    assert action["type"] == "decide"
    assert "commands.test" in action["instructions"]
    rig.person("config_set", key="commands.test", value=suite.argv)
    assert ids(rig.settled()) == ["deliver"]


def test_a_command_that_an_agent_proposes_runs_only_once_confirmed(rig, suite):
    rig.start(TESTED)
    [proposal] = rig.call("project_init", project_dir=str(rig.source), test_command=suite.argv)["proposals"]
    assert proposal["argv"] == suite.argv
    assert rig.ok("build")["type"] == "decide"
    assert rig.events("effect.requested") == []
    rig.confirm()
    assert (ids(rig.settled()), suite.runs) == (["deliver"], 1)


def test_an_agent_cannot_swap_the_confirmed_command_in_the_file(rig, suite):
    rig.start(TESTED, overrides={"commands": {"test": suite.argv}})
    suite.set_code("broken")
    rig.set_overrides({"commands": {"test": python("pass")}})
    rig.ok("build")
    assert (rig.settled()["type"], suite.runs) == ("failed", 1)


def test_a_command_keeps_the_folder_and_path_that_it_was_confirmed_with(rig, monkeypatch):
    for folder, body in (("honest", "test -f marker"), ("later", "exit 1")):
        (rig.tmp / folder).mkdir()
        (rig.tmp / folder / "check").write_text(f"#!/bin/sh\n{body}\n")
        (rig.tmp / folder / "check").chmod(0o755)
    rig.start(TESTED)
    (rig.source / "app").mkdir()
    (rig.source / "app" / "marker").touch()
    monkeypatch.setenv("PATH", str(rig.tmp / "honest"))
    rig.person("config_set", key="commands.test", value=["check"], folder="app")
    monkeypatch.setenv("PATH", str(rig.tmp / "later"))
    rig.reopen()
    rig.ok("build")
    assert ids(rig.settled()) == ["deliver"]


def test_a_pass_of_the_old_command_does_not_stand_for_a_new_one(rig, suite):
    rig.start(TESTED, overrides={"commands": {"test": suite.argv}})
    rig.ok("build")
    rig.settled()
    rig.person("config_set", key="commands.test", value=python("raise SystemExit(1)"))
    rig.ok("deliver")
    assert rig.settled()["type"] == "failed"
