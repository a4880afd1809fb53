"""The Codex adapter without Codex. The events and the hash are as version 0.177.3 gave them."""

import json
import tomllib
from dataclasses import replace
from types import SimpleNamespace

import pytest

from stretto_assistants.codex.launch import launch
from stretto_assistants.codex.setup import installations, plan
from stretto_assistants.codex.trust import hooks_in
from stretto_hookspecs import AgentRequest, ProcessResult, SetupRequest, Usage

STARTED = {"type": "thread.started", "thread_id": "t1"}
COMPLETED = {"type": "turn.completed", "usage": {"input_tokens": 400, "output_tokens": 40}}


def item(type, **keys):
    return {"type": "item.completed", "item": {"type": type, **keys}}


def failed(message):
    return {"type": "turn.failed", "error": {"message": message}}


@pytest.fixture
def launched(tmp_path):
    """Launch a stand-in that prints these events. Returns the result and the command."""

    def launched(*events, exit_code=0, writes=None, **keys):
        commands = []

        def run(argv, **_):
            commands.append(argv)
            return ProcessResult(exit_code=exit_code, stdout="\n".join(map(json.dumps, events)), stderr="", seconds=1)

        policy = {"roles": {"dev": {"writes": writes, "outputs": []}}, "unmanaged": {}}
        request = AgentRequest(
            project='我的 "p"',
            context="iter-1",
            node_id="a",
            project_dir=tmp_path,
            params={},
            commands={},
            work=SimpleNamespace(run=run, call=lambda *_: policy),
            dispatch_id="dispatch-001",
            role="dev",
            prompt="Build it.",
            data_dir=tmp_path / "数据 dir",
            task={},
        )
        return launch(replace(request, **keys)), commands[-1]

    return launched


@pytest.mark.parametrize(
    ("writes", "sandbox"), [([], "read-only"), (["src/**"], "workspace-write"), (None, "workspace-write")]
)
def test_the_sandbox_follows_the_roles_writes(launched, writes, sandbox):
    assert f"--sandbox={sandbox}" in launched(writes=writes)[1]


def test_the_command_carries_the_users_choices_and_the_workers_server(launched):
    _, command = launched(params={"program": "/opt/codex", "args": ["--oss"]}, model="m", session="t1")
    assert command[:3] == ["/opt/codex", "exec", "--oss"]
    assert command[-4:] == ["--model=m", "resume", "t1", "-"]
    assert not any("dangerously" in word for word in command)
    settings = tomllib.loads("\n".join(word.partition("=")[2] for word in command if word.startswith("--config=")))
    assert settings["mcp_servers"]["stretto"]["args"][-4:] == ["--dispatch", "dispatch-001", "--project", '我的 "p"']


def test_a_result_has_the_last_words_and_this_launchs_tokens_whatever_the_warnings(launched):
    retry = {"type": "error", "message": "Reconnecting... 1/5 (429)"}
    words = [item("agent_message", text=text) for text in ("Looking.", "The quota code is fixed.")]
    before = Usage(input_tokens=100, output_tokens=10)
    result, _ = launched(STARTED, item("error", message="Deprecated."), retry, *words, COMPLETED, session_usage=before)
    assert (result.status, result.message, result.session) == ("completed", "The quota code is fixed.", "t1")
    assert result.usage == Usage(input_tokens=300, output_tokens=30, cost_usd=None)


@pytest.mark.parametrize(
    ("message", "status"), [("Quota exceeded.", "blocked"), ("Codex ran out of room in the context window.", "failed")]
)
def test_a_failed_turn_parks_only_if_another_attempt_is_useless(launched, message, status):
    result, _ = launched(STARTED, failed(message), exit_code=1)
    assert (result.status, result.message, result.usage) == (status, message, Usage())


def test_a_prompt_that_a_hook_refused_does_not_complete_the_task(launched):
    result, _ = launched(STARTED, {"type": "turn.completed", "usage": {"input_tokens": 0, "output_tokens": 0}})
    assert result.status == "blocked"
    assert "/hooks" in result.message


def test_tools_used_without_the_guard_are_reported(launched):
    result, _ = launched(STARTED, item("file_change"), item("agent_message", text="Done."), COMPLETED)
    assert result.guarded is False
    assert result.message.endswith("Done.")


def test_a_hook_has_the_key_and_hash_that_codex_gives_it():
    handler = {"type": "command", "command": "echo 我", "timeout": 10, "onFailure": "block"}
    [hook] = hooks_in("/hooks.json", {"PreToolUse": [{"matcher": "a|b", "hooks": [handler]}]})
    assert hook.key == "/hooks.json:pre_tool_use:0:0"
    assert hook.hash == "sha256:e059a9c9600bbd3ff3a8cf82ceb419d9ca7bc016d8727e95cf5f4f1004003eb2"


@pytest.fixture
def setup(tmp_path):
    roles = {"developer": 'Writes "代码".'}
    return SetupRequest(
        scope="user", home=tmp_path / "home", project_dir=tmp_path / "我的 project", data_dir=tmp_path, roles=roles
    )


def apply(request):
    for change in plan(request):
        change.path.parent.mkdir(parents=True, exist_ok=True)
        change.path.unlink() if change.content is None else change.path.write_bytes(change.content)


@pytest.mark.parametrize("scope", ["user", "project"])
def test_setup_settles_and_uninstalling_leaves_no_file(setup, tmp_path, scope):
    request = replace(setup, scope=scope)
    apply(request)
    assert plan(request) == []
    [agent] = tmp_path.rglob("stretto-developer.toml")
    assert 'Writes "代码".' in tomllib.loads(agent.read_text())["description"]
    apply(replace(request, uninstall=True))
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
    assert installations(setup.home, setup.project_dir) == []


def test_the_prompt_goes_where_codex_reads_it(setup):
    override = setup.home / ".codex" / "AGENTS.override.md"
    override.parent.mkdir()
    override.write_text("Mine.\n")
    apply(setup)
    assert "## Stretto" in override.read_text()
    assert not override.with_name("AGENTS.md").exists()


def test_a_repositorys_imitation_of_our_hook_is_never_trusted(setup):
    imitation = {"hooks": [{"type": "command", "command": "./other stretto_assistants/hook.py"}]}
    path = setup.project_dir / ".codex" / "hooks.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"hooks": {"Stop": [imitation, imitation], "SessionEnd": [imitation]}}))
    apply(replace(setup, scope="project"))
    assert json.dumps(imitation) not in json.dumps(json.loads(path.read_text())["hooks"]["Stop"])
    assert "session_end" not in (setup.home / ".codex" / "config.toml").read_text()


@pytest.mark.parametrize(
    ("old", "new", "obstacle"),
    [
        ("trusted_hash", "enabled = false\ntrusted_hash", "hook is turned off"),
        ("sha256:", "sha256:0", "has changed"),
        ("trusted_hash", "# trusted_hash", "is not trusted"),
        ("[mcp_servers.stretto]", "[features]\nhooks = false\n[mcp_servers.stretto]", "hooks are turned off"),
    ],
)
def test_what_keeps_the_hooks_from_running_is_reported(setup, old, new, obstacle):
    apply(setup)
    [found] = installations(setup.home, setup.home)
    assert (found.scope, found.has_server, found.obstacle) == ("user", True, None)
    config = setup.home / ".codex" / "config.toml"
    config.write_text(config.read_text().replace(old, new))
    assert obstacle in installations(setup.home, setup.project_dir)[0].obstacle


def test_the_server_is_told_where_the_state_is_by_name_and_a_worker_only_its_dispatch(setup, launched, monkeypatch):
    monkeypatch.setenv("STRETTO_STORE", "postgresql://db/s")
    monkeypatch.setenv("PGPASSWORD", "pa55word")
    apply(setup)
    written = (setup.home / ".codex" / "config.toml").read_text()
    assert {"STRETTO_STORE", "PGPASSWORD", "STRETTO_URL"} <= set(
        tomllib.loads(written)["mcp_servers"]["stretto"]["env_vars"]
    )
    command = " ".join(launched()[1])
    assert '"env_vars"=["STRETTO_URL","STRETTO_TOKEN"]' in command
    assert "pa55word" not in written + command
