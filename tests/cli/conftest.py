"""Ways to use the `stretto` command: in this process, and as a real process on a pipe or a terminal."""

import json
import os
import select
import signal
import subprocess
import time
from functools import partial
from types import SimpleNamespace
from typing import NamedTuple

import psutil
import pytest

import stretto
from stretto_cli import main
from stretto_hookspecs import hookimpl
from support import STRETTO, approved, gate, goto, seq, task


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capfd, monkeypatch, tmp_path):
    """Runs a command line in this process, with no terminal, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        capfd.readouterr()
        result = Result(main([str(word) for word in words]), *capfd.readouterr())
        assert result.status == status, result
        return result

    return run


@pytest.fixture
def plug(monkeypatch):
    """Gives the command one more plugin, whose hooks return these providers. None makes a hook crash."""

    def hook(providers):
        return hookimpl(lambda: list(providers))

    def add(**hooks):
        plugin = SimpleNamespace(**{name: hook(providers) for name, providers in hooks.items()})
        monkeypatch.setattr(stretto, "Engine", partial(stretto.Engine, plugins=[plugin]))

    return add


class Process:
    """The real script, with its three streams on one pseudo-terminal or with its output on a pipe."""

    def __init__(self, words, on_terminal, cwd):
        self._fd, theirs = os.openpty() if on_terminal else os.pipe()
        stdin = theirs if on_terminal else subprocess.DEVNULL
        self.popen = subprocess.Popen(
            [*STRETTO, *map(str, words)],
            stdin=stdin,
            stdout=theirs,
            stderr=theirs,
            cwd=cwd,
            env={**os.environ, "TERM": "xterm"},
            start_new_session=True,
            # A test run in the background inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(theirs)
        self._received, self._seen = b"", 0

    @property
    def text(self):
        return self._received.decode(errors="replace")

    def _receive(self, deadline):
        assert select.select([self._fd], [], [], max(0, deadline - time.monotonic()))[0], self.text
        try:
            chunk = os.read(self._fd, 65536)
        except OSError:
            return False
        self._received += chunk
        return bool(chunk)

    def expect(self, text):
        deadline = time.monotonic() + 30
        while (at := self._received.find(text.encode(), self._seen)) < 0:
            assert self._receive(deadline), self.text
        self._seen = at + len(text.encode())

    def type(self, keys):
        os.write(self._fd, keys.encode())

    def reply(self, question, line):
        self.expect(question)
        self.type(f"{line}\n")

    def finish(self):
        deadline = time.monotonic() + 30
        while self._receive(deadline):
            pass
        assert "Traceback" not in self.text
        return self.popen.wait(30)

    def close(self):
        if self.popen.poll() is None:
            for process in psutil.Process(self.popen.pid).children(recursive=True):
                process.kill()
            self.popen.kill()
        self.popen.wait()
        os.close(self._fd)


@pytest.fixture
def spawn(tmp_path):
    started = []

    def start(*words, terminal=True):
        started.append(Process(words, terminal, tmp_path))
        return started[-1]

    yield start
    for process in started:
        process.close()


@pytest.fixture
def reviewed(bench):
    """A run in which "prd" waits for its review. A rejection sends it back to "write"."""
    review = gate(approved("prd"), "build", goto("write", 3))
    bench.start(seq(task("write", outputs=["prd"]), review), artifacts={"prd": {"format": "md", "review": True}})
    bench.ok("write", prd="# Plan\n\nFirst line.\n")
    return bench
