"""The real Codex, with a scripted model, in a session of the person's after `stretto setup`."""

import json

import pytest
import tomlkit

from clients import codex
from clients.scripted_model import Use
from stretto_assistants.command_hooks import EVENTS
from support import approved, gate, seq, task

pytestmark = pytest.mark.client("codex")

ROLES = {
    "coordinator": "---\nwrites: []\n---\nYou coordinate.",
    "developer": '---\nwrites: ["src/**"]\n---\nYou write code.',
}


def set_up(desk, *flags):
    desk.stretto("setup", "--agent", "codex", "--yes", *flags)


def doctor(desk):
    return " ".join(desk.stretto("doctor", check=False).stdout.split())


def add_settings(desk, settings):
    with (codex.home(desk) / "config.toml").open("a") as config:
        config.write("\n" + tomlkit.dumps(settings))


def trust_statuses(desk):
    return {(hook["eventName"], hook["command"]): hook["trustStatus"] for hook in codex.listed_hooks(desk)}


def test_a_coordinator_and_its_subagent_are_held_to_their_roles_and_the_person_approves(desk):
    def coordinator(seen):
        spawn = {"agent_type": "stretto-developer", "task_name": "a", "message": "Do node a.", "fork_turns": "none"}
        moves = [
            codex.call(seen, "project_status", project_name="p"),
            codex.write(seen, "src/by_coordinator.py", "x = 1"),
            Use("collaboration.spawn_agent", spawn),
            Use("collaboration.wait_agent", {"timeout_ms": 90_000}),
            codex.call(seen, "artifact_read", project_name="p", artifact_id="notes"),
            "Please review the notes.",
        ]
        return moves[len(seen.results)]

    def developer(seen):
        report = {"project_name": "p", "dispatch_id": "dispatch-001", "status": "completed"}
        return [
            codex.call(seen, "role_dispatch", project_name="p", role="developer", node_id="a"),
            codex.write(seen, "README.md", "Out of role."),
            codex.write(seen, "src/app.py", "x = 1"),
            codex.call(seen, "artifact_write", project_name="p", artifact_id="notes", content="# Notes"),
            codex.call(seen, "dispatch_report", **report),
            "Done.",
        ][len(seen.results)]

    def script(seen):
        return developer(seen) if "as the role `developer`" in seen.text else coordinator(seen)

    steps = seq(task("a", role="developer", outputs=["notes"]), gate(approved("notes")))
    desk.start(steps, roles=ROLES, coordinator="coordinator", artifacts={"notes": {"format": "md", "review": True}})
    with codex.scripted(desk, script) as model:
        set_up(desk)
        codex.chat(desk, "Carry on with the Stretto run.")
        assert desk.next()["type"] == "review"
        codex.chat(desk, "approve", "resume", "--last")

    assert "follow `nextAction`" in model.conversations[0].text
    assert [path.name for path in desk.source.glob("src/*")] == ["app.py"]
    assert not (desk.source / "README.md").exists()
    assert desk.next()["type"] == "completed"
    assert "enforced (user scope). The guard last fired" in doctor(desk)


def test_a_project_is_guarded_once_codex_trusts_it(desk, tmp_path):
    def script(seen):
        moves = [codex.call(seen, "project_status", project_name="p"), codex.write(seen, "app.py", "x = 1"), "Done."]
        return moves[len(seen.results)]

    desk.setenv("CODEX_HOME", str(tmp_path / "codex 家"))
    desk.start(task("a", role="developer"), roles=ROLES, coordinator="coordinator")
    with codex.scripted(desk, script, codex.DIRECT) as model:
        set_up(desk, "--scope", "project")
        assert codex.listed_hooks(desk) == []
        assert "does not trust this project" in doctor(desk)
        add_settings(desk, {"projects": {str(desk.source): {"trust_level": "trusted"}}})
        codex.chat(desk, "Carry on with the Stretto run.")

    status, denial = model.conversations[-1].results
    assert "nextAction" in status
    assert "coordinator" in denial
    assert not (desk.source / "app.py").exists()
    assert "follow `nextAction`" in model.conversations[0].text
    # The stop hook sent it back, once, for the task that is ready.
    assert len(model.conversations) == 4
    assert "enforced (project scope). The guard last fired" in doctor(desk)
    assert not (desk.home / ".codex").exists()


def test_only_our_hooks_become_trusted_and_the_users_stay_as_they_were(desk, tmp_path):
    def add_hook(command):
        file = json.loads(path.read_text()) if path.exists() else {"hooks": {"PreToolUse": []}}
        file["hooks"]["PreToolUse"].append({"hooks": [{"type": "command", "command": command}]})
        path.write_text(json.dumps(file))

    def trust(command):
        [hook] = (hook for hook in codex.listed_hooks(desk) if hook["command"] == command)
        add_settings(desk, {"hooks": {"state": {hook["key"]: {"trusted_hash": hook["currentHash"]}}}})

    # Dotfiles are often linked, and trust goes by path.
    (tmp_path / "dotfiles").mkdir()
    codex.home(desk).symlink_to(tmp_path / "dotfiles")
    path = codex.home(desk) / "hooks.json"
    with codex.scripted(desk):
        add_hook("echo first")
        add_hook("echo unknown")
        trust("echo first")
        set_up(desk)
        add_hook("echo last")
        trust("echo last")
        theirs = {
            ("preToolUse", "echo first"): "trusted",
            ("preToolUse", "echo unknown"): "untrusted",
            ("preToolUse", "echo last"): "trusted",
        }
        statuses = trust_statuses(desk)
        assert {hook: statuses.pop(hook) for hook in theirs} == theirs
        assert list(statuses.values()) == ["trusted"] * len(EVENTS)

        path.write_text(path.read_text().replace('"timeout": 60', '"timeout": 61'))
        assert "modified" in trust_statuses(desk).values()
        assert "has changed" in doctor(desk)

        set_up(desk, "--uninstall")
        assert trust_statuses(desk) == theirs
