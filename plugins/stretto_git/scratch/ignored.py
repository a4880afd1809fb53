"""What the working folder has beside its source: environments, and files such as `.env` that tests need."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..linked_worktrees import is_worktree_of
from .paths import Paths

#: Caches, and build folders that name their own path inside.
_NOT_COPIED = {".git", "__pycache__", ".tox", ".nox", ".pixi", ".gradle", ".hypothesis", ".cache"}
_SIGNS_OF_NOT_COPIED = {"CACHEDIR.TAG", "CMakeCache.txt", "meson-info"}
_SIGNS_OF_PYTHON = {"pyvenv.cfg", "conda-meta"}
#: For each ignored file or folder.
_MOST_BYTES, _MOST_FILES = 100 * 2**20, 10_000


@dataclass
class Ignored:
    python_environments: list[Path] = field(default_factory=list)
    node_modules: list[Path] = field(default_factory=list)
    #: An ignored file or outermost folder → its files. None if they are too much to copy.
    groups: dict[str, list[str] | None] = field(default_factory=dict)


def find_ignored(source: Path, files: Collection[str], data_dir: Path) -> Ignored:
    """`files` are the source files."""
    source_folders = {""}
    for path in files:
        while (path := path.rpartition("/")[0]) not in source_folders:
            source_folders.add(path)
    found, sizes, folders = Ignored(), dict[str, int](), [("", "")]
    for relative, group in folders:
        folder = source / relative
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
        except OSError:
            continue
        if relative and _SIGNS_OF_PYTHON & entries.keys():
            found.python_environments.append(folder)
            continue
        is_other = folder == data_dir or (".git" in entries and is_worktree_of(folder, source))
        if group and (is_other or _SIGNS_OF_NOT_COPIED & entries.keys() or found.groups.get(group, []) is None):
            continue
        for name, entry in entries.items():
            path = f"{relative}/{name}" if relative else name
            if name in _NOT_COPIED:
                continue
            if name == "node_modules" and path not in source_folders and entry.is_dir():
                found.node_modules.append(source / path)
            elif entry.is_dir(follow_symlinks=False):
                folders.append((path, "" if path in source_folders else group or path))
            elif entry.is_symlink() and os.path.exists(f"{entry.path}/pyvenv.cfg"):  # noqa: PTH110
                found.python_environments.append(source / path)
            elif path not in files and (members := found.groups.setdefault(key := group or path, [])) is not None:
                with suppress(OSError):
                    sizes[key] = sizes.get(key, 0) + entry.stat(follow_symlinks=False).st_size
                    members.append(path)
                    if sizes[key] > _MOST_BYTES or len(members) > _MOST_FILES:
                        found.groups[key] = None
    return found


def copy_unchanged(ignored: Ignored, paths: Paths, since: int) -> list[str]:
    """Copy those that are still as they were at that time. Returns the others."""
    changed = []
    for path in (path for members in ignored.groups.values() for path in members or ()):
        file, twin = paths.source / path, paths.copy / path
        with suppress(OSError):
            if max((status := file.lstat()).st_ctime_ns, status.st_mtime_ns) > since:
                changed.append(path)
            elif not os.path.lexists(twin) and twin.parent.resolve().is_relative_to(paths.copy):
                twin.parent.mkdir(parents=True, exist_ok=True)
                if file.is_symlink():
                    twin.symlink_to(paths.link_target(file))
                elif file.is_file():
                    shutil.copy2(file, twin)  # Older than the checkout, so a build tool makes it again.
    return changed
