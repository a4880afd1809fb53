"""Runs a program so that it, and all that it starts, can be ended: by this process or by its successor."""

import mmap
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from stretto_hookspecs import ProcessResult, mask_secrets

from ..common import limits

#: A process id and its start time, which tells it from a later process with the same id.
ProcessId = tuple[int, float]

_LOG_BYTES = 2**20
_GRACE_SECONDS = 1.0


def run_process(
    argv: Sequence[str],
    cwd: Path | str,
    env: Mapping[str, str | None],
    stdin: str,
    timeout: float | None,
    split_output: bool,
    on_start: Callable[[ProcessId], None],
    is_cancelled: Callable[[], bool],
    on_output: Callable[[str], object] | None,
) -> ProcessResult:
    """`env` is the program's whole environment, in which None stands for unset."""
    # STRETTO_AGENT makes the CLI refuse a person's commands to any program that the engine started.
    laid_over = {**env, "STRETTO_AGENT": "1"}
    environment = {name: value for name, value in laid_over.items() if value is not None}
    # Also mask secrets that the program was not given, since it may still find and print them.
    known = {**os.environ, **environment}
    if sys.platform == "win32":
        from .windows import command_for

        argv = command_for(argv, cwd, environment)
    started = time.monotonic()
    # Files, not pipes: a child that keeps a pipe open, or fills one, cannot hold the engine up.
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        source.write(stdin.encode(errors="replace"))
        source.seek(0)
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=environment,
            stdin=source,
            stdout=out,
            stderr=err if split_output else out,
            start_new_session=True,
            # Windows has no sessions. Without this, Ctrl+C would fail a program before the engine could cancel it.
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        identity, exit_code = (process.pid, time.time()), None
        told = 0
        try:
            with suppress(psutil.Error):  # Only Linux still knows a program that has already ended.
                identity = process.pid, psutil.Process(process.pid).create_time()
            on_start(identity)
            while exit_code is None and not is_cancelled() and time.monotonic() - started < (timeout or float("inf")):
                with suppress(subprocess.TimeoutExpired):
                    exit_code = process.wait(0.05)
                if on_output:
                    lines = _whole_lines(out, told)
                    told += len(lines)
                    for line in _redact(lines.decode(errors="replace"), known).splitlines() if lines else ():
                        on_output(line)
        finally:
            if process.poll() is None:
                # The pid is still the child's, but its start time shifts when the clock is set, so read that again.
                with suppress(psutil.Error):
                    identity = process.pid, psutil.Process(process.pid).create_time()
            end_processes(identity)
            process.wait()
        stdout = _read_end(out, limits.ARTIFACT_BYTES + 1 if split_output else _LOG_BYTES)
        return ProcessResult(
            exit_code=exit_code,
            stdout=_redact(stdout, known),
            stderr=_redact(_read_end(err, _LOG_BYTES), known),
            seconds=time.monotonic() - started,
        )


def end_processes(identity: ProcessId) -> None:
    """End a process that the engine started, its descendants, and what is left of its process group."""
    pid, created = identity
    family: list[psutil.Process] = []
    with suppress(psutil.Error):
        leader = psutil.Process(pid)
        if abs(leader.create_time() - created) > 2:
            return
        family = [leader, *leader.children(recursive=True)]
    if created < psutil.boot_time() - 2:
        return
    if sys.platform == "win32" and not family:
        # There is no process group to end, but an orphan keeps its parent's pid.
        for other in psutil.process_iter():
            with suppress(psutil.Error):
                if other.ppid() == pid and other.create_time() >= created:
                    family += [other, *other.children(recursive=True)]
    for member in family:
        with suppress(psutil.Error):
            member.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(map(_is_running, family)) and time.monotonic() < deadline:
        time.sleep(0.02)
    for member in family:
        with suppress(psutil.Error):
            member.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


def _is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _whole_lines(file: IO[bytes], start: int) -> bytes:
    """The complete lines from `start`. It uses mmap, since the program writes through the same file position."""
    size = os.fstat(file.fileno()).st_size
    if size <= start:
        return b""
    with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as content:
        return content[start : content.rfind(b"\n", start) + 1]


def _read_end(file: IO[bytes], limit: int) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - limit))
    return file.read(limit).decode(errors="replace")


def _redact(text: str, environment: Mapping[str, str]) -> str:
    return mask_secrets(text, environment, words=True)
