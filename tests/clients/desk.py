"""A user's machine in miniature: a new HOME, a PATH of known programs, and a git project with an awkward name."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from support import STRETTO, Bench

# Only these are on the PATH, so that no assistant but the pinned copy can be found.
TOOLS = [
    "sh",
    "bash",
    "env",
    "git",
    "cat",
    "ls",
    "echo",
    "printf",
    "mkdir",
    "rm",
    "cp",
    "mv",
    "touch",
    "sleep",
    "uname",
    "dirname",
    "basename",
    "grep",
    "sed",
    "head",
    "id",
    "ps",
]


class Desk(Bench):
    """A Bench whose engine runs no effects, so that all work is done by the processes under test."""

    def __init__(self, tmp_path, monkeypatch, programs):
        super().__init__(tmp_path)
        self.reopen(effects=False)
        self.home = Path(os.environ["HOME"])
        self.source = tmp_path / "我的 project"
        self.bin = tmp_path / "bin"
        for folder in (self.source, self.bin, tmp_path / "tmp"):
            folder.mkdir()
        for tool in TOOLS:
            if path := shutil.which(tool):
                (self.bin / tool).symlink_to(path)
        #: Client → the full path of a launcher of its pinned copy.
        self.programs = {name: self._link(name.partition("-")[0], command) for name, command in programs.items()}
        self._link("python", [sys.executable])
        self._link("stretto", STRETTO)
        self.setenv = monkeypatch.setenv
        for name, value in {"PATH": self.bin, "TMPDIR": tmp_path / "tmp", "SHELL": self.bin / "bash"}.items():
            self.setenv(name, str(value))
        self.run("git", "init", "--quiet")

    def _link(self, name, command):
        (self.bin / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (self.bin / name).chmod(0o755)
        return str(self.bin / name)

    def run(self, *command, input="", check=True, timeout=400):
        environment = {**os.environ, "PWD": str(self.source)}
        result = subprocess.run(
            command, cwd=self.source, env=environment, input=input, capture_output=True, text=True, timeout=timeout
        )
        assert result.returncode == 0 or not check, result.stdout + result.stderr
        return result

    def launches(self):
        return [event["data"] for event in self.events("agent.ended")]

    def stretto(self, *words, **keys):
        return self.run(*STRETTO, *words, **keys)
