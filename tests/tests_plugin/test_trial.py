"""A command is tried as soon as the person confirms it."""

import signal
import sys
from pathlib import Path

import pytest

from cli.conftest import cli as cli
from cli.conftest import spawn as spawn
from support import eventually, gate, is_alive, refusal, seq

PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]


@pytest.fixture
def project(bench):
    files = {
        "cart/tests/test_cart.py": "def test_adds(): pass\ndef test_breaks(): assert False",
        "shop/tests/test_shop.py": "def test_sells(): pass",
        "shop/tests/test_helpers.py": "VALUE = 1",
    }
    for name, text in files.items():
        (bench.source / name).parent.mkdir(parents=True, exist_ok=True)
        (bench.source / name).write_text(text)
    bench.init(seq("work", gate({"type": "command", "name": "test"})))
    return bench


def test_the_counts_and_the_unreached_files_are_shown(project, cli):
    said = cli("config", "p", "commands.test", "--yes", "--", *PYTEST, "cart").out
    assert "test: 1 passed, 1 failed, 0 skipped" in said
    assert "Failing: cart/tests/test_cart.py::test_breaks" in said
    assert "No test command reaches shop/tests/test_shop.py. " in said


@pytest.mark.slow
@pytest.mark.parametrize("command", ["confirm", "init"])
def test_a_proposal_is_tried(project, cli, monkeypatch, command):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    said = cli(command, "p", *([project.source] if command == "init" else []), "--yes").out
    assert "test: 2 passed, 1 failed" in said and "reaches" not in said


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["--", "true"], "(exit code only)"),
        (["--", "sh", "-c", "echo No database; exit 3"], "│ No database"),
        (["--", "no-such-program"], "It cannot start"),
        (["--timeout", "0.1", "--", "sleep", "60"], "It timed out"),
    ],
)
def test_a_command_without_results_says_why_and_stays_set(project, cli, words, told):
    said = cli("config", "p", "commands.test", "--yes", *words).out
    assert told in said and "reaches" not in said
    assert "test" in project.call("config_get")["inForce"]["commands"]


def test_only_confirmed_checks_are_run(project, cli):
    cli("config", "p", "commands.setup", "--yes", "--", "touch", "ran")
    cli("confirm", "p", "--decline", "--yes")
    for name in ("setup", "test"):
        refusal("not_found", project.person, "command_try", names=[name])
    assert not (project.source / "ran").exists()


def test_a_command_that_broke_down_is_not_called_too_narrow(project, cli):
    (project.source / "cart/tests/test_cart.py").write_text("import missing_module")
    said = cli("config", "p", "commands.test", "--yes", "--", *PYTEST, "cart").out
    assert "cannot be loaded: cart/tests/test_cart.py" in said and "reaches" not in said


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_command_and_keeps_it_confirmed(project, spawn, number):
    process = spawn("config", "p", "commands.test", "--", "sh", "-c", "sleep 1; echo $$ > pid; exec sleep 60")
    pid = int(eventually(lambda: (file := project.source / "pid").exists() and file.read_text()))
    process.popen.send_signal(number)
    assert process.finish() == 128 + number
    assert not is_alive(pid)
    assert "test" in project.call("config_get")["inForce"]["commands"]
