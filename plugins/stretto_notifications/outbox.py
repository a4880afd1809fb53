"""Messages wait in files, which a process of its own sends. So no service delays an engine, or needs it to stay."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from stretto_hookspecs import program_environment, save_file

from . import OUTBOX
from .addresses import Address, addresses
from .messages import Message

#: After this, a message is no news.
LIFE_SECONDS = 3600

#: For this long a sender is taken to be starting, so that a burst of messages starts only one.
_START_SECONDS = 5

#: An address's lock → the message for which this process last started a sender, and when.
_started: dict[Path, tuple[Path, float]] = {}


def waiting(data_dir: Path, name: str) -> list[Path]:
    """Oldest first."""
    try:
        return sorted(path for path in OUTBOX.folder(data_dir).iterdir() if path.name.startswith(f"{name}."))
    except FileNotFoundError:
        return []


def has_expired(path: Path) -> bool:
    return time.time() - path.stat().st_mtime > LIFE_SECONDS


def post(data_dir: Path, to: list[Address], message: Message) -> dict[Address, Path]:
    folder, stamp = OUTBOX.folder(data_dir), f"{time.time_ns()}-{os.urandom(4).hex()}"
    paths = {address: folder / f"{address.name}.{stamp}.json" for address in to}
    for path in paths.values():
        save_file(path, json.dumps(message).encode(), mode=0o600)
    return paths


def resume(data_dir: Path) -> None:
    """For what a sender left when it was killed, or the machine went down. It never keeps an engine from starting."""
    known = addresses(data_dir)
    with suppress(OSError):
        for path in OUTBOX.folder(data_dir).iterdir():
            if path.name.partition(".")[0] not in known and has_expired(path):
                path.unlink()
    for address in known.values():
        with suppress(OSError):
            if paths := waiting(data_dir, address.name):
                start_sender(data_dir, address, paths[0])
    tidy(data_dir)


def drop(data_dir: Path, name: str) -> None:
    for path in waiting(data_dir, name):
        path.unlink(missing_ok=True)
    tidy(data_dir)


def tidy(data_dir: Path) -> None:
    if not addresses(data_dir):
        with suppress(OSError):
            OUTBOX.folder(data_dir).rmdir()


def start_sender(data_dir: Path, address: Address, path: Path) -> None:
    # A sender looks again after each message, and after it has let go of the lock.
    earlier, since = _started.get(address.lock, (None, 0))
    if (earlier and earlier.exists() and time.monotonic() - since < _START_SECONDS) or _is_held(address.lock):
        return
    _started[address.lock] = path, time.monotonic()
    command = [sys.executable, "-P", "-m", f"{__package__}.sender", str(data_dir), address.name]
    # The shell leaves it an orphan. As a descendant of an agent's MCP server, it would be ended with the agent.
    shell = ["/bin/sh", "-c", '"$@" &', "sh"] if os.name == "posix" else []
    try:
        process = subprocess.Popen(
            [*shell, *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=data_dir.anchor,
            env=program_environment(),
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        address.note(f"The process that sends could not be started ({error.strerror}).")
    else:
        if shell:
            process.wait()


def _is_held(lock: Path) -> bool:
    from filelock import FileLock, Timeout

    try:
        with FileLock(lock, blocking=False):
            return False
    except Timeout:
        return True
