import shlex
import sys

import psutil
import pytest

from support import eventually, refusal, seq


def python(source):
    """A stand-in for an agent."""
    return shlex.join([sys.executable, "-S", "-c", source])


def drives(bench):
    return bench.person("drive_status")["drives"]


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [
        *((name, {"project_name": "p"}) for name in ("drive_start", "drive_stop", "drive_status")),
        ("pack_open", {"pack": "flow"}),
        ("pack_create", {"pack": "new"}),
        ("pack_save", {"pack": "flow", "version": ""}),
    ],
)
def test_an_agent_may_neither_drive_nor_edit(bench, operation, arguments):
    bench.start(seq("a"))
    refusal("needs_person", bench.engine.call, operation, arguments)


def test_a_failed_run_stays_driven_and_a_completed_one_does_not(bench):
    bench.start(seq("a", "b"))
    bench.person("drive_start", program=python("open('mended')"))
    eventually(lambda: bench.next()["type"] == "failed")
    refusal("already_driven", bench.person, "drive_start")
    (bench.source / "mended").touch()
    bench.decide("retry")
    eventually(lambda: not drives(bench))
    assert bench.next()["type"] == "completed"
    refusal("no_run", bench.person, "drive_start")
    bench.person("run_rewind", node_id="b")
    assert (bench.status()["status"], drives(bench)) == ("active", {})


def test_stopping_ends_the_agent_and_leaves_its_task_open(bench):
    bench.start(seq("a"))
    bench.person("drive_start", program=python("import os, time; os.mkdir(str(os.getpid())); time.sleep(100)"))
    [pid] = eventually(lambda: [int(path.name) for path in bench.source.glob("[0-9]*")])
    assert bench.person("drive_stop")["drives"] == {}
    eventually(lambda: not psutil.pid_exists(pid))
    assert bench.statuses("a") == ["active"]


def test_a_program_that_cannot_start_is_a_problem_that_the_page_hears_of(bench):
    bench.start(seq("a"))
    bench.person("drive_start", program="./no-such-agent")
    [event] = eventually(lambda: bench.events("run.parked"))
    assert "no-such-agent" in event["data"]["reason"]
    assert drives(bench)["iter-1"] == {"agent": "command", "problems": [event["data"]["reason"]]}


@pytest.mark.parametrize(
    ("code", "arguments"),
    [
        ("unknown_agent", {"agent": "nobody"}),
        ("invalid_arguments", {"agent": "command"}),
        ("invalid_arguments", {"program": "'unclosed"}),
        ("invalid_arguments", {"program": "true", "budget": -1}),
    ],
)
def test_a_wrong_choice_is_refused_and_leaves_no_trace(bench, code, arguments):
    bench.start(seq("a"))
    refusal(code, bench.person, "drive_start", **arguments)
    assert (drives(bench), bench.events("studio/drive_started")) == ({}, [])
