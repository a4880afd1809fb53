"""OpenCode's adapter, as far as it can be tested without the client."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from stretto_assistants.opencode.setup import installations, plan
from stretto_assistants.opencode.transcript import read_result
from stretto_assistants.wiring import guard_command
from stretto_hookspecs import ProcessResult, SetupRequest, Usage
from support import STRETTO, seq

STEP = {"type": "step_start", "sessionID": "ses_1"}
OVERFLOW = {"type": "error", "error": {"name": "ContextOverflowError", "data": {"message": "Too long."}}}
STAND_IN = """
import json, os, sys
if sys.argv[1:] == ["--version"]:
    sys.exit(print(os.environ["VERSION"]))
given = {"argv": sys.argv[1:], "prompt": sys.stdin.read(), "config": json.loads(os.environ["OPENCODE_CONFIG_CONTENT"])}
open(os.environ["RECORD"], "w").write(json.dumps(given))
print('{"type": "step_start", "sessionID": "ses_1"}\\n{"type": "tool_use"}')
"""


def result(*events, exit_code=0):
    return read_result(
        ProcessResult(exit_code=exit_code, stdout="\n".join(map(json.dumps, events)), stderr="", seconds=1)
    )


def finish(cost, reason="stop"):
    tokens = {"input": 10, "output": 2, "reasoning": 1, "cache": {"read": 100, "write": 5}}
    return {"type": "step_finish", "part": {"reason": reason, "cost": cost, "tokens": tokens}}


def test_usage_is_the_sum_of_the_steps_and_the_message_is_the_last_text():
    texts = [{"type": "text", "part": {"text": text}} for text in ("First.", "The quota code is done.")]
    ended = result(STEP, texts[0], finish(0.25, "tool-calls"), texts[1], finish(0.5))
    assert (ended.status, ended.message, ended.session) == ("completed", "The quota code is done.", "ses_1")
    assert ended.usage == Usage(input_tokens=230, output_tokens=6, cost_usd=0.75)


def test_what_is_unknown_is_not_zero():
    assert result(STEP, finish(0)).usage.cost_usd is None
    assert result(STEP).usage == Usage()


@pytest.mark.parametrize(
    ("error", "status"),
    [
        ({"name": "APIError", "data": {"message": "Slow down.", "statusCode": 429}}, "blocked"),
        ({"type": "provider.auth", "message": "No.", "status": 401}, "blocked"),
        ({"type": "provider.quota", "message": "No."}, "blocked"),
        ({"name": "APIError", "data": {"message": "Oops", "statusCode": 500}}, "blocked"),
        ({"type": "provider.transport", "message": "ECONNREFUSED: Unable to connect."}, "blocked"),
        (OVERFLOW["error"], "failed"),
    ],
)
def test_only_errors_that_need_a_person_park(error, status):
    assert result(STEP, {"type": "error", "error": error}, exit_code=1).status == status


def test_an_error_before_the_first_step_parks_and_one_that_was_overcome_does_not_count():
    unknown_model = {"type": "error", "sessionID": "ses_1", "error": {"type": "provider.no-route", "message": "No."}}
    assert result(unknown_model, exit_code=1).status == "blocked"
    assert result(STEP, OVERFLOW, STEP, finish(1)).status == "completed"


@pytest.fixture
def launch(bench, tmp_path, monkeypatch):
    program = tmp_path / "stand-in"
    program.write_text(f"#!{sys.executable}{STAND_IN}")
    program.chmod(0o755)
    monkeypatch.setenv("RECORD", str(tmp_path / "record"))

    def launch(version, policy="{}"):
        monkeypatch.setenv("VERSION", version)
        binding = {"agent": "opencode", "model": "a/b", "with": {"program": str(program), "args": ["--thinking"]}}
        bench.start(seq("build"), roles={"dev": f"---\n{policy}\n---\nWork."}, overrides={"roles": {"dev": binding}})
        subprocess.run([*STRETTO, "run", "p"], capture_output=True)
        return bench.events("agent.ended")[0]["data"]

    return launch


@pytest.mark.parametrize(("version", "is_standalone"), [("1.19.5", False), ("opencode v2.2.5", True)])
def test_a_launch_suits_the_version_and_tells_of_a_guard_that_never_fired(launch, tmp_path, version, is_standalone):
    assert launch(version)["unguarded"]
    given = json.loads((tmp_path / "record").read_text())
    assert ("--standalone" in given["argv"]) == is_standalone
    assert given["argv"][-2:] == ["--model=a/b", "--thinking"]
    assert "Work." in given["prompt"]
    assert not {"edit", "bash"} & set(given["config"]["agent"]["build"]["permission"])


def test_a_launch_denies_what_the_role_has_no_use_for_and_keeps_the_users_inline_config(launch, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"model": "mine", "plugin": ["theirs"]}')
    launch("1.19.5", '{"writes": [], "shell": {"allow": []}}')
    config = json.loads((tmp_path / "record").read_text())["config"]
    assert (config["model"], config["plugin"][0]) == ("mine", "theirs")
    assert {"edit": "deny", "bash": "deny"}.items() <= config["agent"]["build"]["permission"].items()


def test_a_program_that_is_not_opencode_parks(launch):
    assert launch("Who?")["status"] == "blocked"


@pytest.fixture
def request_(tmp_path):
    folders = {"home": tmp_path / "home", "project_dir": tmp_path / "我的 project", "data_dir": tmp_path / 'da"ta\\1'}
    return SetupRequest(scope="user", roles={"dev": "Writes code."}, **folders)


def apply(request):
    for change in plan(request):
        change.path.parent.mkdir(parents=True, exist_ok=True)
        change.path.unlink() if change.content is None else change.path.write_bytes(change.content)


def test_setup_follows_opencodes_own_config_folder(request_, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg"))
    monkeypatch.setenv("OPENCODE_CONFIG_DIR", str(tmp_path / "own"))
    apply(replace(request_, scope="user"))
    assert (tmp_path / "own/plugins/stretto.js").is_file() and not (tmp_path / "xdg").exists()
    assert [found.has_server for found in installations(request_.home, request_.project_dir)] == [True]


@pytest.mark.parametrize(
    ("scope", "name"), [("user", "xdg/opencode/opencode.jsonc"), ("project", "我的 project/opencode.json")]
)
def test_setup_uses_the_config_that_is_there_and_gives_it_back(request_, tmp_path, monkeypatch, scope, name):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg"))
    request, config = replace(request_, scope=scope), tmp_path / name
    original = '{\n  // Mine.\n  "instructions": ["STYLE.md"],\n}\n'
    config.parent.mkdir(parents=True)
    config.write_text(original)
    apply(request)
    assert list(tmp_path.rglob("opencode.json*")) == [config]
    assert plan(request) == []
    [found] = installations(request.home, request.project_dir)
    assert (found.scope, found.has_server, found.obstacle) == (scope, True, None)
    assert found.guard == guard_command("opencode", request.data_dir)
    apply(replace(request, uninstall=True))
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [config]
    assert config.read_text() == original


def test_what_would_keep_the_plugin_or_the_server_off_is_found(request_, monkeypatch):
    apply(request_)
    config = request_.home / ".config/opencode/opencode.json"
    config.write_text(config.read_text().replace('"type"', '"enabled": false, "type"'))
    monkeypatch.setenv("OPENCODE_PURE", "1")
    [found] = installations(request_.home, request_.project_dir)
    assert not found.has_server
    assert "OPENCODE_PURE" in found.obstacle
