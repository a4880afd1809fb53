"""The files in a worktree that no commit carries, and what becomes of those that a task wrote."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from .folder_changes import Change, Writer, move_aside
from .linked_worktrees import TASK_MARK

_CACHE = re.compile(r"(^|/)(__pycache__|\.\w+_cache|\.hypothesis|\.DS_Store|node_modules/\.(cache|vite[\w-]*))$")
#: A folder with one of these names its own path inside, or breaks when it is mixed with another copy.
_SIGNS_OF_A_FIXED_FOLDER = {"pyvenv.cfg", "conda-meta", "CMakeCache.txt", "meson-info", ".git"}
#: What npm, pnpm, Yarn and Python's installers write last.
_INSTALL_RECORD = re.compile(r"(/\.(package-lock\.json|modules\.yaml|yarn-integrity|yarn-state\.yml)|-info/RECORD)$")
_STEM = re.compile(r"\.?[^.-]*")


class Ignored(NamedTuple):
    path: str
    #: Files of one group belong together, as a database and its log do: a folder that holds no source, or a stem.
    group: str
    #: The folder around it that cannot be moved into another checkout, if there is one.
    fixed: str | None
    modified: int
    size: int


def scan(top: Path, tracked: Collection[str]) -> Iterator[Ignored]:
    """Every file and link that is not among `tracked`, leaving out caches."""
    source_folders = {"", *(path[: slash.end()] for path in tracked for slash in re.finditer("/", path))}
    folders: list[tuple[str, str | None, str | None]] = [("", None, None)]
    while folders:
        prefix, group, fixed = folders.pop()
        entries = {entry.name: entry for entry in os.scandir(top / prefix)}
        if prefix in source_folders:
            entries.pop(".git", None)
        elif "CACHEDIR.TAG" in entries:
            continue
        else:
            group = group or prefix
            if PurePosixPath(prefix).name == "node_modules" or _SIGNS_OF_A_FIXED_FOLDER & entries.keys():
                # A repository stands alone, so that an install inside or around it does not speak for its files.
                is_part = fixed and ".git" not in entries and not os.path.lexists(top / fixed / ".git")
                fixed = fixed if is_part else prefix
        for name, entry in entries.items():
            path = prefix + name
            if path in tracked or _CACHE.search(path):
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append((f"{path}/", group, fixed))
            elif entry.is_symlink() or entry.is_file():
                facts, stem = entry.stat(follow_symlinks=False), _STEM.findall(name)[0]
                yield Ignored(path, group or prefix + stem, fixed, facts.st_mtime_ns, facts.st_size)


def stamps(files: Iterable[Ignored]) -> dict[str, list[int]]:
    return {file.path: [file.modified, file.size] for file in files}


def written_since(before: Mapping[str, list[int]], files: Iterable[Ignored]) -> list[Ignored]:
    """What a package manager installed is left out, since it can do so again. A later edit of that is not."""
    files = list(files)
    installed: dict[str | None, int] = {}
    for file in files:
        if file.fixed and _INSTALL_RECORD.search(file.path):
            installed[file.fixed] = max(file.modified, installed.get(file.fixed, 0))
    return [
        file
        for file in files
        if before.get(file.path) != [file.modified, file.size] and file.modified > installed.get(file.fixed, -1)
    ]


def bring_over(files: list[Ignored], top: Path, writer: Writer, within: str, keep: Path) -> list[Ignored]:
    """Copy each group whose way is clear, if it lies `within` that prefix. Returns the other files."""
    movable = [file for file in files if not file.fixed and file.path.startswith(within)]
    changes = {file: Change(file.path, None, top / file.path) for file in movable}
    obstacles = writer.obstacles(list(changes.values()))
    blocked = {file.group for file in movable if file.path in obstacles}
    clear = [change for file, change in changes.items() if file.group not in blocked]
    # Dated from the worktree's making, a build product is older than all source that it may not have been built from.
    made = (top / (TASK_MARK if (top / ".git").is_dir() else ".git")).stat().st_mtime_ns
    for change in clear:
        if not (top / change.path).is_symlink():
            os.utime(top / change.path, ns=(made, made))
    brought = {change.path for change in clear} - set(writer.apply(clear, keep))
    return [file for file in files if file.path not in brought]


def set_aside(files: list[Ignored], top: Path, keep: Path) -> list[str]:
    """Move them below `keep`, and name them there: a folder stands for its files."""
    names = set()
    for file in files:
        moved = move_aside(top / file.path, keep / file.path)
        names.add(str(keep / file.group if file.group.endswith("/") else moved))
    return sorted(names)
