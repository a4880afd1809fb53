"""Writes files so that a reader sees the old content or the new. Links are followed, and modes are kept."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from stretto_hookspecs import FileChange, StrettoError


def read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def missing_folders(files: Iterable[Path]) -> set[Path]:
    return {folder for file in files for folder in file.resolve().parents if not folder.exists()}


def write_all(changes: Iterable[FileChange], new_mode: int) -> None:
    """If one file cannot be written, the others are put back."""
    with ExitStack() as undo:
        for change in changes:
            try:
                before = read(change.path)
                for folder in sorted(missing_folders([change.path])):
                    folder.mkdir()
                    undo.callback(folder.rmdir)
                write(change.path, change.content, new_mode)
            except OSError as error:
                message = f"{change.path} cannot be written ({error.strerror}). Mend that and try again."
                raise StrettoError("os_error", message) from None
            undo.callback(write, change.path, before, new_mode)
        undo.pop_all()


def write(path: Path, content: bytes | None, new_mode: int) -> None:
    target = path.resolve()
    exists = target.exists()
    # Replacing a file needs only the folder's permission, but its owner may have locked it on purpose.
    if exists and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    if content is None:
        target.unlink(missing_ok=True)
        return
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    mode = 0o600 if exists else new_mode
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if exists:
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        with suppress(FileNotFoundError):
            draft.unlink()
