"""Clears away the temporary files of a setup that was killed. They can hold a copy of the person's settings."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from stretto_hookspecs import save_file

#: The names that `save_file` gives them.
_DRAFTS = f".stretto-{'[0-9a-f]' * 12}.tmp"


@contextmanager
def noted(unfinished: Path, files: Iterable[Path]) -> Iterator[None]:
    """While these files are written, a note in `unfinished` says where their drafts would be."""
    note = unfinished / f"{os.getpid()}-{psutil.Process().create_time():.0f}" / "folders.json"
    save_file(note, json.dumps(sorted({str(file.resolve().parent) for file in files})).encode())
    try:
        yield
    finally:
        _forget(note.parent)


def clear(unfinished: Path) -> None:
    for setup in unfinished.glob("*-*"):
        if _is_running(setup.name):
            continue
        with suppress(OSError, ValueError):
            for folder in json.loads((setup / "folders.json").read_bytes()):
                for draft in Path(folder).glob(_DRAFTS):
                    draft.unlink(missing_ok=True)
        _forget(setup)
    with suppress(OSError):  # It is gone already, or a setup is running.
        unfinished.rmdir()


def _is_running(name: str) -> bool:
    pid, _, started = name.partition("-")
    try:
        process = psutil.Process(int(pid))
        return process.status() != psutil.STATUS_ZOMBIE and abs(process.create_time() - int(started)) < 2
    except (psutil.Error, ValueError):
        return False


def _forget(setup: Path) -> None:
    with suppress(OSError):  # Another process was quicker, or has work of its own in the folders above.
        for file in setup.iterdir():
            file.unlink()
        for folder in (setup, *setup.parents[:2]):
            folder.rmdir()
