"""The one way to write a change into a folder in which somebody else may be working.

Nothing is written over. A change is checked, staged and journalled; then each old file is moved out and checked again,
and each new one is linked in. Every step can be repeated, so whoever comes next finishes what a kill broke off.
"""

import hashlib
import json
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from . import CLEANUP

_FOLDER, _SPECIAL = "folder", "special"


class Change(NamedTuple):
    #: Within the folder, written with "/".
    path: str
    #: The `version` that may be replaced or removed, or None if nothing may.
    old: str | None
    #: The file or link to copy there, or None to remove the old one.
    new: Path | None


class InTheWay(Exception):
    """Nothing was changed, since these paths hold something that the change does not know of."""

    def __init__(self, paths: list[str]) -> None:
        super().__init__(", ".join(paths))
        self.paths = paths


def version(path: Path) -> str | None:
    """What is at a path, without following a link there."""
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return f"link:{path.readlink()}"
    if not stat.S_ISREG(mode):
        return _FOLDER if stat.S_ISDIR(mode) else _SPECIAL
    with path.open("rb") as file:
        return f"{'program' if mode & stat.S_IXUSR else 'file'}:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def move_aside(path: Path, wanted: Path) -> Path:
    """Move it to `wanted`, or to a numbered name beside that if it is taken."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    names = (wanted.with_name(f"{wanted.name}.{number}") if number else wanted for number in count())
    free = next(name for name in names if not os.path.lexists(name))
    shutil.move(path, free)
    return free


@contextmanager
def changing(folder: Path, data_dir: Path, wait: bool = True) -> Iterator["Writer"]:
    """Lock the folder against other changes, and finish the last one if it was broken off.

    The journals lie outside it, so that nothing in a cloned repository can pass for one.
    """
    from filelock import FileLock

    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:32]
    lock = data_dir / ".locks" / f"{name}.lock"
    with FileLock(lock, blocking=wait):
        writer = Writer(folder.resolve(), CLEANUP.folder(data_dir) / f"{name}.json", lock.with_suffix(".tmp"))
        writer.finish()
        yield writer


def finish_all(data_dir: Path) -> None:
    """Finish the changes that were broken off. One that is locked is still being made."""
    journals = CLEANUP.folder(data_dir)
    for journal in journals.glob("*.json"):
        with suppress(OSError), changing(Path(json.loads(journal.read_bytes())["folder"]), data_dir, wait=False):
            pass
    with suppress(OSError):
        journals.rmdir()


class Writer:
    """Made by `changing`."""

    def __init__(self, folder: Path, journal: Path, draft: Path) -> None:
        self._folder = folder
        self._journal = journal
        self._draft = draft

    def found(self, path: str) -> str | None:
        """The `version` at a path. What lies behind a link is not in the folder."""
        return None if self._non_folder_above(path) else version(self._folder / path)

    def obstacles(self, changes: Sequence[Change]) -> dict[str, str]:
        """The path of each change that cannot be made → the path of what is in its way."""
        removed = {change.path for change in changes if change.old and not change.new}
        # Where letter case does not count, a file that is renamed by case is also found under its new name.
        renamed = {change.path.casefold(): change.old for change in changes if change.path in removed}
        obstacles = {}
        for path, old, new in changes:
            if above := self._non_folder_above(path):
                if new and above not in removed:
                    obstacles[path] = above
            elif (found := version(self._folder / path)) == _FOLDER:
                if new and any(inner not in removed for inner in self._files_in(path)):
                    obstacles[path] = path
            elif found not in (None, old, renamed.get(path.casefold())) and not (new and found == version(new)):
                obstacles[path] = path
        return obstacles

    def apply(self, changes: Sequence[Change], keep: Path) -> list[str]:
        """Raises InTheWay, or returns the paths left as they were: changed just then by somebody, or not writable.

        An old file that was moved out, and can be neither replaced nor put back, goes below `keep`.
        """
        for change in changes:
            path = PurePosixPath(change.path)
            if not path.parts or path.is_absolute() or Path(path).anchor or ".." in Path(path).parts:
                raise ValueError(f"{change.path!r} is not a path within the folder")
        if obstacles := self.obstacles(changes):
            raise InTheWay(sorted(set(obstacles.values())))
        if not changes:
            return []
        # Within the folder, since renaming and linking need one file system.
        stage = self._folder / f".stretto-{uuid.uuid4().hex[:12]}"
        self._record(stage, keep, [])
        try:
            stage.mkdir()
            (stage / ".gitignore").write_text("*\n")
            # Removals come first, to make room where a file becomes a folder or a folder a file.
            ordered = sorted(changes, key=lambda change: change.new is not None)
            for number, change in enumerate(ordered):
                self._stage(change, stage / f"{number}.new")
            self._record(stage, keep, [(path, old, new is not None) for path, old, new in ordered])
        finally:
            left = self.finish()
        return left

    def finish(self) -> list[str]:
        if not self._journal.exists():
            return []
        journal = json.loads(self._journal.read_bytes())
        stage, keep, left = self._folder / journal["stage"], Path(journal["keep"]), []
        if not stage.is_dir():
            if self._folder.is_dir():  # Otherwise its disk may only be unmounted.
                self._remove_journal()
            return []
        for number, (path, old, has_new) in enumerate(journal["steps"]):
            moved, new = stage / f"{number}.old", stage / f"{number}.new" if has_new else None
            try:
                is_done = self._step(Change(path, old, new), moved)
            except OSError:
                is_done = False
            # Checked once more, since a program that had the file open may have written to it.
            if os.path.lexists(moved) and not (is_done and version(moved) == old):
                is_done = False
                self._put_back(moved, path, keep)
            if not is_done:
                left.append(path)
        self._record(stage, keep, [])
        for file in sorted(stage.iterdir(), key=lambda file: file.name == ".gitignore"):
            _delete(file)
        stage.rmdir()
        self._remove_journal()
        return left

    def _record(self, stage: Path, keep: Path, steps: list[tuple[str, str | None, bool]]) -> None:
        self._draft.write_text(
            json.dumps({"folder": str(self._folder), "stage": stage.name, "keep": str(keep), "steps": steps})
        )
        _sync(self._draft)
        while self._draft.exists():
            # Another process removes the journals' folder when it finds it empty.
            with suppress(FileNotFoundError):
                self._journal.parent.mkdir(parents=True, exist_ok=True)
                self._draft.replace(self._journal)

    def _remove_journal(self) -> None:
        self._journal.unlink()
        with suppress(OSError):
            self._journal.parent.rmdir()

    def _stage(self, change: Change, staged: Path) -> None:
        if change.new is None:
            return
        shutil.copy2(change.new, staged, follow_symlinks=False)
        present = self._folder / change.path
        if change.old and not staged.is_symlink():
            _sync(staged)
            if present.is_file() and not present.is_symlink():
                # A private file stays private. Whoever may read a program may run it.
                mode = present.stat().st_mode & 0o666
                staged.chmod(mode | (mode & 0o444) >> 2 if staged.stat().st_mode & stat.S_IXUSR else mode)

    def _step(self, change: Change, moved: Path) -> bool:
        path, old, new = change
        target = self._folder / path
        if new and not os.path.lexists(new):
            return True
        found = self.found(path)
        if new and found == version(new):
            return True
        if old and found == old:
            shutil.move(target, moved)
        elif found not in (None, _FOLDER):
            return False
        if os.path.lexists(moved) and version(moved) != old:
            return False
        if new:
            return self._link_in(new, path)
        if os.path.lexists(moved):
            with suppress(OSError):
                for parent in PurePosixPath(path).parents[:-1]:
                    with suppress(FileNotFoundError):
                        (self._folder / parent).rmdir()
        return True

    def _put_back(self, moved: Path, path: str, keep: Path) -> None:
        with suppress(OSError):
            if self._link_in(moved, path):
                return
        move_aside(moved, keep / path)

    def _link_in(self, file: Path, path: str) -> bool:
        """Unlike a rename, a link never replaces anything."""
        target = self._folder / path
        if self._non_folder_above(path):
            return False
        if target.is_dir() and not target.is_symlink():
            if any(self._files_in(path)):
                return False
            for folder, _, _ in os.walk(target, topdown=False):
                Path(folder).rmdir()
        target.parent.mkdir(parents=True, exist_ok=True)
        if file.is_symlink():
            target.symlink_to(file.readlink())
        else:
            try:
                target.hardlink_to(file)
            except OSError:
                if os.path.lexists(target):
                    return False
                shutil.move(file, target)  # The file system has no hard links, or another is mounted here.
                return True
        _delete(file)
        return True

    def _non_folder_above(self, path: str) -> str | None:
        for parent in reversed(PurePosixPath(path).parents[:-1]):
            try:
                if not stat.S_ISDIR((self._folder / parent).lstat().st_mode):
                    return str(parent)
            except FileNotFoundError:
                break
        return None

    def _files_in(self, path: str) -> Iterable[str]:
        for entry in list(os.scandir(self._folder / path)):
            inner = f"{path}/{entry.name}"
            yield from self._files_in(inner) if entry.is_dir(follow_symlinks=False) else [inner]


def _sync(path: Path) -> None:
    with suppress(PermissionError), path.open("r+b") as file:
        os.fsync(file.fileno())


def _delete(file: Path) -> None:
    try:
        file.unlink()
    except PermissionError:  # Windows does not delete a read-only file.
        file.chmod(stat.S_IWRITE)
        file.unlink()
