"""Puts a workflow in the data folder whole or not at all, and clears up after a process that was killed at it."""

import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from . import CLEANUP

_HIDDEN = ".import-"


def install(staged: Path, home: Path) -> Path:
    """Copy a pack's folder into `home`, the data folder's `.workflows`."""
    data_dir = home.parent
    with _lock(data_dir):
        CLEANUP.folder(data_dir).mkdir(parents=True, exist_ok=True)
        _clear(home)
        try:
            return shutil.copytree(staged, home / f"{_HIDDEN}{staged.name}").rename(home / staged.name)
        finally:
            _finish(data_dir)


def clean_up(data_dir: Path) -> None:
    # A process that holds the lock is still at work. What is left is hidden, so it is no reason not to start.
    with suppress(Timeout, OSError), _lock(data_dir).acquire(blocking=False):
        _finish(data_dir)


def _lock(data_dir: Path) -> FileLock:
    return FileLock(data_dir / ".cache" / "import.lock", mode=0o600)


def _clear(home: Path) -> None:
    for folder in home.glob(f"{_HIDDEN}*"):
        shutil.rmtree(folder)


def _finish(data_dir: Path) -> None:
    _clear(data_dir / ".workflows")
    with suppress(OSError):  # Other plugins may have work in `.unfinished`.
        CLEANUP.folder(data_dir).rmdir()
        CLEANUP.folder(data_dir).parent.rmdir()
