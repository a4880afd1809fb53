import getpass
import json

import pytest

from stretto_hookspecs.marks import MARKS
from support import seq, task

PERSONS_COMMANDS = [
    "approve p prd",
    "reject p prd --comment No",
    "decide p abort",
    "answer p Yes",
    "confirm p",
    "pause p",
    "resume p",
    "abort p",
    "config p review false",
    "config p review --unset",
    "unregister p",
    "start p --force",
]


def test_a_persons_commands_want_a_terminal_or_yes(cli, reviewed):
    before = reviewed.events()
    for line in PERSONS_COMMANDS:
        assert "not a terminal" in cli(*line.split(), status=1).err
    assert reviewed.events() == before


def test_a_persons_commands_are_refused_in_an_assistants_shell(cli, reviewed, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    before = reviewed.events()
    for line in [*PERSONS_COMMANDS, "init q", "call run_pause"]:
        said = cli(*line.split(), "--yes", status=1)
        assert "belongs to Claude Code" in said.out + said.err
        assert "--yes" not in said.out + said.err + cli(line.split()[0], "--help").out
    assert reviewed.events() == before


def test_each_mark_counts(cli, reviewed, monkeypatch):
    for mark in MARKS:
        with monkeypatch.context() as patch:
            patch.setenv(mark, "1")
            assert "Only a person" in cli("approve", "p", "prd", "--yes", status=1).err


def test_an_assistants_terminal_is_not_a_persons(spawn, reviewed, monkeypatch):
    monkeypatch.setenv("CODEX_CI", "1")
    process = spawn("call", "artifact_approve", '{"project_name": "p", "artifact_id": "prd", "approved": true}')
    assert process.finish() == 0
    assert reviewed.read("prd")["review"] == "pending"


def test_call_has_an_agents_rights_unless_a_person_makes_it(cli, reviewed):
    arguments = json.dumps({"project_name": "p"})
    assert cli("call", "run_pause", arguments, status=1).json["error"]["requestId"] == "request-1"
    cli("call", "run_pause", arguments, "--yes")
    assert reviewed.events("run.paused")[0]["caller"] == {
        "kind": "person",
        "name": getpass.getuser(),
        "channel": "script",
    }


@pytest.mark.parametrize("text", ["{", "[1]"])
def test_call_refuses_arguments_that_are_no_json_object(cli, text):
    assert cli("call", "project_status", text, status=1).json["error"]["code"] == "invalid_arguments"


def test_call_alone_lists_the_operations(cli):
    assert "role_dispatch" in cli("call").out


def test_a_worker_reaches_only_its_task(cli, bench, monkeypatch):
    bench.start(seq(task("write", outputs=["a"]), task("later", outputs=["b"])), artifacts={"a": {}, "b": {}})
    monkeypatch.setenv("STRETTO_PROJECT", "p")
    monkeypatch.setenv("STRETTO_DISPATCH", bench.dispatch("write")["dispatchId"])
    assert "write" in cli("status").out
    assert cli("call", "artifact_write", '{"artifact_id": "a", "content": "A"}').json["revision"] == 1
    refused = cli("call", "artifact_write", '{"artifact_id": "b", "content": "B"}', status=1)
    assert refused.json["error"]["code"] == "forbidden"
    assert "cannot" in cli("run", "--", "true", status=1).err
