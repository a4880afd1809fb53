import json
import shlex

import pytest

from stretto_assistants.claude_code.permissions import permissions
from stretto_assistants.claude_code.setup import installations, plan
from stretto_assistants.claude_code.transcript import Transcript
from stretto_assistants.command_hooks import hook_table, installed_guard
from stretto_assistants.wiring import guard_command
from stretto_hookspecs import SetupRequest, Usage

START = {
    "type": "system",
    "subtype": "init",
    "session_id": "s",
    "mcp_servers": [{"name": "stretto", "status": "connected"}],
}


def transcript(*events):
    return Transcript("\n".join(map(json.dumps, events)))


def result(share, **keys):
    return {"type": "result", "subtype": "success", "total_cost_usd": 9, "model_usage_since_last_result": share, **keys}


def test_usage_adds_up_the_turns_and_models_of_this_launch():
    used = {"inputTokens": 1, "cacheReadInputTokens": 10, "outputTokens": 5, "costUSD": 0.25}
    read = transcript(START, result({"big": used, "small": used}), result({}), result({"big": used}, result="Last."))
    assert (read.usage(Usage()), read.said, read.error) == (
        Usage(input_tokens=33, output_tokens=15, cost_usd=0.75),
        "Last.",
        None,
    )


@pytest.mark.parametrize(("written", "cost"), [(30, 0.25), (25, 0.75)])
def test_an_older_version_tells_the_sessions_total_or_else_the_launchs(written, cost):
    totals = {"total_cost_usd": 0.75, "modelUsage": {"big": {"outputTokens": written}}}
    ended = {"type": "result", "usage": {"output_tokens": 10 if cost == 0.25 else 25}, **totals}
    assert transcript(START, ended).usage(Usage(output_tokens=20, cost_usd=0.5)).cost_usd == cost


def test_a_launch_that_was_cut_short_knows_only_its_input_tokens():
    reply = {"type": "assistant", "message": {"id": "m", "content": [], "usage": {"input_tokens": 7}}}
    assert transcript(START, reply, reply).usage(Usage()) == Usage(input_tokens=7)
    assert transcript(START).usage(Usage()) == Usage()


def test_only_the_clients_own_report_is_an_error():
    assert transcript(START, result({}, result="I added a rate limit.")).error is None
    assert transcript(START, result({}, is_error=True, result="No.", api_error_status=403)).error == "No. (HTTP 403)"


def test_a_server_that_failed_is_noticed():
    assert transcript({**START, "mcp_servers": [{"name": "stretto", "status": "failed"}]}).lacked_server
    assert not transcript(START).lacked_server
    assert not transcript().lacked_server


@pytest.mark.parametrize(
    ("policy", "allow", "deny"),
    [
        ({}, ["Edit(//p/**)", "Bash"], []),
        ({"writes": []}, ["Bash"], ["Edit", "Write", "NotebookEdit"]),
        ({"tools": ["docs", "git-hub.get_*"]}, ["mcp__docs", "mcp__git-hub__get_*", "Edit(//p/**)", "Bash"], []),
        ({"allowCommands": []}, ["Edit(//p/**)"], ["Bash"]),
        (
            {"allowCommands": ["git", "npm run test*"], "denyCommands": ["git push"]},
            ["Edit(//p/**)", "Bash(git *)", "Bash(npm run test*)"],
            ["Bash(git push *)"],
        ),
    ],
)
def test_a_policy_becomes_permissions(policy, allow, deny):
    anything = {"writes": None, "allowCommands": None, "denyCommands": [], "tools": None}
    given = permissions({**anything, **policy}, "/p", [], [])
    assert [rule for rule in given["allow"] if not rule.startswith("Read")] == ["mcp__stretto", *allow]
    assert given["deny"] == deny


def test_the_guards_command_survives_awkward_paths_and_neighbours(tmp_path):
    guard = guard_command("claude-code", tmp_path / "我的 'data' $HOME")
    table = hook_table(guard)
    assert shlex.split(table["Stop"][0]["hooks"][0]["command"]) == guard
    table["PreToolUse"][0]["hooks"].insert(0, {"command": "echo 'unclosed"})
    table["PreToolUse"][:0] = [None, {"hooks": [7, {"type": "prompt"}]}]
    assert installed_guard(table) == guard


@pytest.fixture
def set_up(tmp_path):
    def apply(scope, **keys):
        places = {"home": tmp_path / "home", "project_dir": tmp_path, "data_dir": tmp_path / "data"}
        planned = plan(SetupRequest(scope=scope, roles={"dev": 'Says: "好"'}, **places, **keys))
        for change in planned:
            change.path.parent.mkdir(parents=True, exist_ok=True)
            change.path.unlink() if change.content is None else change.path.write_bytes(change.content)
        return {change.path.relative_to(tmp_path).as_posix() for change in planned}

    return apply


def test_a_project_gets_no_claude_md_that_it_did_not_have(set_up, tmp_path):
    ours = {".mcp.json", ".claude/settings.local.json", ".claude/agents/stretto-dev.md"}
    assert set_up("project") == {*ours, ".claude/rules/stretto.md"}
    (tmp_path / "CLAUDE.md").write_text("Mine.\n")
    assert not set_up("project")
    assert set_up("project", uninstall=True) == {*ours, ".claude/rules/stretto.md"}
    assert set_up("project") == {*ours, "CLAUDE.md"}


def test_the_nearest_setting_decides_whether_hooks_are_disabled(set_up, tmp_path):
    assert installations(tmp_path / "home", tmp_path) == []
    set_up("user")
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    [found] = installations(tmp_path / "home", tmp_path)
    assert (found.scope, found.guard, found.has_server) == (
        "user",
        guard_command("claude-code", tmp_path / "data"),
        True,
    )
    assert str(tmp_path / ".claude/settings.json") in found.obstacle
    (tmp_path / ".claude/settings.local.json").write_text('{"disableAllHooks": false}')
    assert installations(tmp_path / "home", tmp_path)[0].obstacle is None
