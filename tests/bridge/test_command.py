"""`stretto tools`, and the bridge's contracts and manual."""

import json
import os
import re
import subprocess
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from bridge.stand_ins import StandIn
from stretto_hookspecs import Tool, ToolResult
from stretto_hookspecs.testing.suite import classes_for
from support import STRETTO, refusal

with TemporaryDirectory() as folder:
    globals().update(classes_for("tools", Path(folder)))

STEERING = "\x1b[2J\x9b1m\u202e\rhello"


@pytest.fixture
def tools(open_with, capsys, monkeypatch):
    def answer(request):
        return ToolResult(data=request.arguments.get("data"), error=request.arguments.get("error"))

    offered = [Tool(name="say", description=f"{STEERING}\nfake.tool"), Tool(name="pay", needs_approval=True), "other"]
    bench = open_with(StandIn("mcp", {"s": offered}, answer=answer), tools=["s.?ay"])
    (bench.source / "src").mkdir(parents=True)
    monkeypatch.chdir(bench.source / "src")

    def run(*words):
        command, parser = bench.engine.commands["tools"], ArgumentParser()
        command.configure(parser)
        return command.run(bench.engine, parser.parse_args(words)), *capsys.readouterr()

    return run


def test_a_call_belongs_to_the_folders_project_and_fails_with_1(tools, bench):
    assert tools("call", "s.say", '{"data": {"名": 1}}') == (0, '{\n  "名": 1\n}\n', "")
    assert tools("call", "s.say", '{"error": "No."}') == (1, "", "s.say failed: No.\n")
    assert [event["outcome"] for event in bench.audit()] == ["success", "failed"]
    for text in ("{a}", "[]"):
        refusal("invalid_arguments", tools, "call", "s.say", text)


def test_a_server_cannot_steer_the_terminal(tools):
    as_json = tools("call", "s.say", json.dumps({"data": STEERING}), "--json")[1]
    _, out, err = tools("call", "s.say", json.dumps({"data": STEERING, "error": STEERING}))
    table = tools("list")[1]
    assert not re.search("[\x1b\x9b\u202e\r]", as_json + out + err + table)
    assert (json.loads(as_json)["data"], len(table.splitlines())) == (STEERING, 4)


def test_only_an_unmarked_terminal_is_a_persons(tools, monkeypatch):
    refusal("needs_approval", tools, "call", "s.pay")
    monkeypatch.setattr("os.isatty", lambda descriptor: descriptor == 0)
    assert tools("call", "s.pay")[0] == 0
    monkeypatch.setenv("CLAUDECODE", "1")
    refusal("needs_approval", tools, "call", "s.pay")


def test_a_launched_agents_shell_is_its_worker(tools, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STRETTO_PROJECT", "p")
    monkeypatch.setenv("STRETTO_DISPATCH", "dispatch-001")
    assert [tool["name"] for tool in json.loads(tools("list", "--json")[1])["tools"]] == ["s.say", "s.pay"]
    refusal("forbidden", tools, "call", "s.other")
    refusal("forbidden", tools, "call", "s.say", "--project", "another")


@pytest.mark.slow
def test_the_real_command_on_a_pipe_and_on_a_terminal(tmp_path):
    def call(*words, **options):
        return subprocess.run([*STRETTO, "tools", "call", *words], cwd=tmp_path, capture_output=True, **options)

    piped = call("workspace.run_command", "-", input=b'\xef\xbb\xbf{"command": "echo hi"}')
    assert (piped.returncode, b"nobody to ask" in piped.stderr) == (1, True)
    ours, theirs = os.openpty()
    typed = call("workspace.run_command", '{"command": "echo hi"}', stdin=theirs)
    os.close(ours), os.close(theirs)
    assert (typed.returncode, json.loads(typed.stdout)["output"]) == (0, "hi\n")


def test_the_manuals_sample_prints_what_its_comments_say(capsys):
    page = (Path(__file__).parents[2] / "docs/agent-tools.md").read_text(encoding="utf-8")
    [source] = re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    exec(source, {"__name__": "sample"})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", source) != []
