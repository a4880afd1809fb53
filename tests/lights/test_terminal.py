"""The terminal driver and `stretto lights test`, on a pseudo-terminal."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from stretto import Engine
from stretto_cli import main
from stretto_hookspecs import Light, hookimpl
from stretto_lights import terminal
from stretto_lights.commands import cycle
from stretto_lights.looks import LOOKS
from stretto_lights.terminal import TerminalLight
from support import STRETTO, refusal, task

RUNNING, WAITING = LOOKS[1:3]

# Opening a terminal makes it the controlling one of a session that has none.
IN_TERMINAL = """
import os, sys
os.setsid()
os.set_inheritable(os.open(sys.argv[1], os.O_RDWR), True)
os.execv(sys.argv[2], sys.argv[2:])
"""


class Screen:
    def __init__(self):
        self.reader, self.writer = os.openpty()
        self.device = os.ttyname(self.writer)

    def progress(self):
        """What was sent since the last time, all of which must be progress sequences."""
        os.write(self.writer, b"END")
        sent = b""
        while not sent.endswith(b"END"):
            sent += os.read(self.reader, 4096)
        sequence = r"\x1b]9;4;(\d;\d+)\x07"
        assert re.sub(sequence, "", sent.decode()) == "END"
        return re.findall(sequence, sent.decode())


@pytest.fixture
def screen():
    screen = Screen()
    yield screen
    os.close(screen.reader)
    os.close(screen.writer)


def test_each_state_has_its_sequence_and_a_label_is_never_sent(screen, monkeypatch):
    monkeypatch.setenv("WT_SESSION", "1")
    light = TerminalLight(screen.device)
    light.restore()
    for look in LOOKS:
        light.show(replace(look, label="\x07\x1b]0;title\x07"))
    light.restore()
    light.restore()
    assert screen.progress() == ["0;0", "3;0", "4;100", "1;100", "2;100", "0;0"]


@pytest.mark.parametrize(
    ("name", "value", "sent"),
    [
        ("TERM_PROGRAM", "iTerm.app", []),
        ("TERM_FEATURES", "T3PxSx", []),
        ("TERM_FEATURES", "T3SxP", ["4;100", "0;0"]),
        ("ConEmuANSI", "ON", ["4;100", "0;0"]),
        ("PTYXIS_VERSION", "48", ["4;100", "0;0"]),
        ("STRETTO_TERMINAL_PROGRESS", "1", ["4;100", "0;0"]),
        ("TERM_PROGRAM", "WezTerm", ["1;50", "0;0"]),
    ],
)
def test_a_terminal_gets_only_what_it_knows(screen, monkeypatch, name, value, sent):
    monkeypatch.setenv(name, value)
    light = TerminalLight(screen.device)
    light.show(WAITING)
    light.restore()
    assert screen.progress() == sent


def test_ghostty_is_reminded_until_the_end(screen, monkeypatch):
    monkeypatch.setenv("TERM_PROGRAM", "ghostty")
    monkeypatch.setattr(terminal, "_RESEND_SECONDS", 0.01)
    light = TerminalLight(screen.device)
    light.show(RUNNING)
    sent = b""
    while sent.count(b"9;4;3;0") < 3:
        sent += os.read(screen.reader, 4096)
    light.restore()
    assert screen.progress()[-1] == "0;0"


def test_what_is_no_terminal_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("WT_SESSION", "1")
    (tmp_path / "file").touch()
    for name in ("file", "absent"):
        TerminalLight(str(tmp_path / name)).show(RUNNING)
    assert (tmp_path / "file").read_text() == "" and not (tmp_path / "absent").exists()


def test_the_program_lights_its_terminal_restores_it_and_keeps_stdout_clean(screen, bench):
    bench.init(task("a"))
    command = [sys.executable, "-c", IN_TERMINAL, screen.device, *STRETTO, "call", "iteration_start"]
    environment = {**os.environ, "STRETTO_LIGHTS": "terminal", "WT_SESSION": "1"}
    done = subprocess.run([*command, '{"project_name": "p"}'], env=environment, capture_output=True, text=True)
    assert (done.stderr, json.loads(done.stdout)["context"]) == ("", "iter-1")
    assert screen.progress() == ["3;0", "0;0"]


def test_unless_lights_are_asked_for_there_is_no_observer(bench):
    assert sorted(bench.engine.provided_by("lights")) == ["stretto_commands", "stretto_lights", "stretto_operations"]


def test_the_trial_goes_through_the_states(capsys):
    assert main(["lights", "test", "--seconds", "0"]) == 0
    printed = capsys.readouterr().out
    assert re.findall(r"(\w+) +#", printed) == ["idle", "running", "waiting", "success", "error"]
    assert "STRETTO_TERMINAL_PROGRESS=1" in printed and "STRETTO_LIGHTS=terminal" in printed


class Broken(Light):
    name = "broken"

    def show(self, request):
        raise OSError("The bulb is out.")

    def restore(self):
        pass

    @hookimpl
    def stretto_lights(self):
        return [self]


@pytest.mark.parametrize(
    ("driver", "seconds", "code"),
    [("lava", 0, "unknown_light"), ("broken", float("nan"), "invalid_arguments"), ("broken", 0, "light_failed")],
)
def test_the_trial_says_what_is_wrong(driver, seconds, code):
    with Engine(plugins=[Broken()]) as engine:
        refusal(code, cycle, engine, [driver], seconds)
