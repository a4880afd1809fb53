"""Small steps on the disk. What they make is private, since a backup holds the whole store."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path


def make_folder(folder: Path) -> None:
    """`mkdir(parents=True)` would give its mode to the last folder alone."""
    for missing in reversed([one for one in (folder, *folder.parents) if not one.is_dir()]):
        missing.mkdir(0o700, exist_ok=True)


def move(source: Path, target: Path) -> None:
    make_folder(target.parent)
    source.rename(target)


def remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in sorted(set(folders), reverse=True):
        with suppress(OSError):
            folder.rmdir()


def holds(path: Path, digest: str | None) -> bool:
    """Whether it is a plain file with that hash."""
    if digest is None or path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest() == digest


def sync(folders: Iterable[Path]) -> None:
    """Make the renames in them outlast a power cut, where the system has a way to."""
    for folder in set(folders) if sys.platform != "win32" else ():
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
