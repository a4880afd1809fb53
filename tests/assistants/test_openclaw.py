"""OpenClaw's setup, flags and reports, with no client."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from stretto_assistants.openclaw.launch import launch
from stretto_assistants.openclaw.outcome import outcome
from stretto_assistants.openclaw.setup import installations, plan
from stretto_assistants.openclaw.user_config import UserConfig
from stretto_hookspecs import AgentRequest, CannotStart, ProcessResult, SetupRequest, StrettoError, Usage, read_json

STEP = {"role": "assistant", "usage": {"input": 5, "cacheRead": 95, "output": 10, "cost": {"total": 0.25}}}


@pytest.fixture
def home(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OPENCLAW_")]:
        monkeypatch.delenv(name)
    return Path.home()


def configure(home, text, name="openclaw.json"):
    path = home / ".openclaw" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def set_up(home, scope="user", **keys):
    request = SetupRequest(scope=scope, home=home, project_dir=home, data_dir=home / "data", roles={"dev": ""}, **keys)
    changes = plan(request)
    for change in changes:
        change.path.parent.mkdir(parents=True, exist_ok=True)
        change.path.unlink() if change.content is None else change.path.write_bytes(change.content)
    return changes


def ended(report, exit_code=0):
    return ProcessResult(exit_code=exit_code, stdout=f"noise\n{json.dumps(report, indent=2)}\n", stderr="", seconds=1)


class Client:
    """Stands in for the engine's `Work`, and keeps what a launch was given."""

    def __init__(self, home, policy=None, report=None, **keys):
        role = {"writes": None, "allowCommands": None, "tools": None, "outputs": ["site"], **(policy or {})}
        self.policy = {"roles": {"dev": role}, "unmanaged": keys.pop("unmanaged", {})}
        self.report = report or {"meta": {"finalAssistantVisibleText": "Done."}}
        place = {"project": "p", "context": "iter-1", "node_id": "a", "dispatch_id": "dispatch-001", "role": "dev"}
        rest = {"prompt": "Work.", "params": {}, "commands": {}, "task": {}, **keys}
        work = SimpleNamespace(call=lambda operation: self.policy, run=self.run)
        self.result = launch(AgentRequest(**place, **rest, project_dir=home, data_dir=home / "data", work=work))

    def run(self, argv, env, **keys):
        self.argv = argv
        self.prompt = Path(argv[argv.index("--message-file") + 1]).read_text(encoding="utf-8")
        self.path = Path(env["OPENCLAW_CONFIG_PATH"])
        self.config = json.loads(self.path.read_text())
        self.written = "".join(path.read_text() for path in self.path.parent.rglob("*.json"))
        return ended(self.report)


def test_setup_is_repeatable_and_can_be_undone(home):
    original = "{\n  // Mine.\n  plugins: {allow: ['voice'], load: {paths: ['~/mine']}},\n}\n"
    config = configure(home, original)
    set_up(home)
    assert read_json(config)["plugins"]["allow"] == ["voice", "stretto"]
    assert "sessions_spawn" in (home / ".openclaw/workspace/AGENTS.md").read_text()
    (found,) = installations(home, home)
    assert (found.has_server, found.obstacle, found.guard[-2]) == (True, None, "openclaw")
    assert set_up(home) == []
    set_up(home, uninstall=True)
    assert config.read_text() == original
    assert installations(home, home) == []


@pytest.mark.parametrize("allowed", [None, ["stretto"]])
def test_setup_neither_starts_nor_ends_an_allow_list(home, allowed):
    config = configure(home, json.dumps({"plugins": {"allow": allowed} if allowed else {"enabled": True}}))
    for uninstall in (False, True):
        set_up(home, uninstall=uninstall)
        assert read_json(config)["plugins"].get("allow") == allowed


def test_there_is_no_project_scope(home):
    with pytest.raises(StrettoError, match="--scope user"):
        set_up(home, scope="project")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"enabled": False}, "plugins.enabled"),
        ({"deny": ["stretto"]}, "plugins.deny"),
        ({"allow": ["voice"]}, "plugins.allow"),
        ({"load": {}}, "plugins.load.paths"),
        ({"entries": {"stretto": {"enabled": False}}}, "not enabled"),
    ],
)
def test_what_keeps_the_plugin_from_loading_is_named(home, change, words):
    config = configure(home, "{}")
    set_up(home)
    settings = read_json(config)
    config.write_text(json.dumps({**settings, "plugins": {**settings["plugins"], **change}}))
    assert words in installations(home, home)[0].obstacle


@pytest.mark.parametrize(
    ("agents", "workspace"),
    [
        ("{}", ".openclaw/workspace"),
        ("{defaults: {workspace: '~/w'}, entries: {only: {}}}", "w"),
        ("{defaults: {workspace: '~/w', systemAgent: {agentId: 'b'}}, entries: {a: {}, b: {}}}", "w/b"),
        ("{entries: {a: {}, b: {default: true, workspace: '~/b'}}}", "b"),
    ],
)
def test_the_workspace_is_found_through_includes(home, agents, workspace):
    configure(home, agents, "agents.json5")
    configure(home, "{agents: {$include: './agents.json5'}}")
    assert UserConfig(home).workspace == home / workspace


def test_the_environment_moves_the_files(home, monkeypatch):
    monkeypatch.setenv("OPENCLAW_STATE_DIR", "~/state")
    monkeypatch.setenv("OPENCLAW_CONFIG_PATH", "~/claw.json5")
    assert {change.path.relative_to(home).parts[0] for change in set_up(home)} == {"state", "claw.json5"}


def test_a_launch_keeps_the_prompt_off_the_command_line_and_copies_no_secret(home):
    config = configure(home, "{models: {providers: {x: {apiKey: 'SECRET'}}}}")
    prompt = "--help 你好" * 100_000
    params = {"program": "claw", "args": ["--thinking", "low"]}
    client = Client(home, prompt=prompt, model="x/y", session="agent:main:old", params=params)
    assert client.argv[:6] == ["claw", "agent", "--local", "--json", "--session-key", "agent:main:old"]
    assert client.argv[-4:] == ["--model", "x/y", "--thinking", "low"]
    assert client.prompt == prompt
    assert str(config) in client.config["$include"]
    assert "SECRET" not in client.written
    assert not client.path.parent.exists()


@pytest.mark.parametrize(
    ("policy", "unmanaged", "denied"),
    [
        ({}, {}, []),
        ({"writes": []}, {}, ["write", "edit", "apply_patch"]),
        ({"writes": []}, {"site": "/site"}, []),
        ({"allowCommands": []}, {}, ["exec", "process"]),
    ],
)
def test_a_role_is_denied_the_tools_that_it_has_no_use_for(home, policy, unmanaged, denied):
    assert Client(home, policy, unmanaged=unmanaged).config["agents"]["entries"]["main"]["tools"]["deny"] == denied


def test_nothing_is_launched_where_the_guard_is_banned(home):
    configure(home, "{plugins: {enabled: false}}")
    with pytest.raises(CannotStart, match="plugins are off"):
        Client(home)


def test_tools_used_without_the_guard_are_reported(home):
    assert Client(home, report={"meta": {"toolSummary": {"calls": 1}}}).result.guarded is False
    assert Client(home).result.guarded


def test_a_model_without_prices_has_no_cost():
    usage = {"input": 100, "output": 10, "cost": {"total": 0}}
    result, _ = outcome(ended({"meta": {"agentMeta": {"usage": usage}}}), "", "s")
    assert result.usage == Usage(input_tokens=100, output_tokens=10)


@pytest.mark.parametrize(
    ("message", "status"),
    [("Context overflow: prompt too large", "failed"), ("HTTP 500", "blocked"), ("API rate limit reached", "blocked")],
)
def test_a_failed_launch_still_counts_what_it_used(message, status):
    transcript = f"{json.dumps(STEP)}\n" * 2
    result, _ = outcome(ended({"ok": False, "error": {"message": message}}, 1), transcript, "s")
    assert (result.status, result.message, result.session) == (status, message, "s")
    assert result.usage == Usage(input_tokens=200, output_tokens=20, cost_usd=0.5)
    assert result.log.startswith(transcript)


def test_the_server_is_told_where_the_state_is_by_name_and_a_worker_only_its_dispatch(home, monkeypatch):
    given = {"STRETTO_STORE": "postgresql://db/s", "PGPASSWORD": "pa55word", "STRETTO_URL": "https://team"}
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    set_up(home)
    named = {name: f"${{{name}}}" for name in given}
    assert read_json(home / ".openclaw/openclaw.json")["mcp"]["servers"]["stretto"]["env"] == named
    passed = {name: f"${{{name}}}" for name in ("STRETTO_URL", "STRETTO_TOKEN")}
    assert Client(home).config["mcp"]["servers"]["stretto"]["env"] == {**dict.fromkeys(named, ""), **passed}
