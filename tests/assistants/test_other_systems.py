"""What assistants are given on Windows, and names as Windows and macOS spell them. The platform is a stand-in."""

import os
import sys

import pytest

from assistants.guarding import Chat, start
from stretto_assistants.claude_code.permissions import permissions
from stretto_assistants.command_hooks import EVENTS, hook_group, hook_table, installed_guard
from stretto_assistants.guard import files
from stretto_assistants.guard.calls import ToolCall

GUARD = [
    r"C:\Program Files\python.exe",
    "-ESP",
    r"C:\py\stretto_assistants\hook.py",
    "codex",
    "D:\\O'Neil\u2019s $数据",
]


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")


def test_codexs_hook_is_a_call_in_powershell(windows):
    table = hook_table(GUARD)
    assert table["Stop"][0]["hooks"][0]["command"] == (
        r"& 'C:\Program Files\python.exe' '-ESP' 'C:\py\stretto_assistants\hook.py' 'codex' "
        "'D:\\O''Neil\u2019\u2019s $数据'"
    )
    assert installed_guard(table) == GUARD


def test_claude_codes_hook_needs_no_shell(windows):
    table = {event: [hook_group(event, GUARD, takes_args=True)] for event in EVENTS}
    [handler] = table["Stop"][0]["hooks"]
    assert [handler["command"], *handler["args"]] == installed_guard(table) == GUARD


def test_claude_codes_rules_have_its_spelling_of_a_drive_and_both_shells(windows):
    policy = {"writes": [], "allowCommands": ["git"], "denyCommands": ["git push"], "tools": None}
    given = permissions(policy, r"C:\code", [r"C:\data\prd[1].md"], [r"D:\site"])
    assert {r"Read(//c/data/prd\[1\].md)", "Edit(//d/site/**)", "Bash(git *)", "PowerShell(git *)"} < {*given["allow"]}
    assert given["deny"] == ["Bash(git push *)", "PowerShell(git push *)"]


@pytest.mark.parametrize(("client", "script"), [("codex", "a/b"), ("claude-code", r"a\b")])
def test_a_backslash_escapes_only_in_claude_codes_bash(windows, client, script):
    assert ToolCall(client, {"tool_name": "Bash", "tool_input": {"command": r"a\b"}}).script == script


def test_the_guard_knows_a_program_or_a_file_by_any_of_its_spellings(bench):
    start(bench)
    chat = Chat(bench)
    chat.use()
    for command in ("Stretto approve", "STRETTO.EXE approve", r"'C:\py\stretto.exe' approve"):
        assert "a person's alone" in chat.run(command), command
    assert "a person's alone" in chat.denial("PowerShell", {"command": r"& .venv\Scripts\stretto.exe approve"})
    assert "may not run `git push`" in chat.run("Git push", "stretto-dev")
    assert chat.run("npm.cmd run test", "stretto-tester") is None
    assert "sets up the assistant's hooks" in chat.write("~/.Claude/Settings.json", "stretto-dev")


def test_the_guard_waits_for_a_file_that_is_being_read(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, os.replace

    def stand_in(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", stand_in)
    files.write(str(tmp_path / "policy"), {"a": 1})
    assert files.read(str(tmp_path / "policy")) == {"a": 1}
