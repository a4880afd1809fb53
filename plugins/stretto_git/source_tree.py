"""Which files git counts as source, and their object ids. Its index saves reading the unchanged ones."""

import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from stretto_hookspecs import EXECUTABLE, StrettoError, Workspace, object_id

from .command import git, is_installed, ls_files
from .linked_worktrees import is_worktree_of

#: A file that git would notice a change of: not a link or a submodule, nor in conflict or marked as unchanged.
_WATCHED = re.compile(r"H 100\d+ (\w+) 0\t([^\0]*)\0")
_OTHER = re.compile(r"\0(?!H 100\d+ \w+ 0\t)[^\t\0]*\t([^\0]*)")
_EXECUTABLE = re.compile(r"\0. 100755 \w+ [02]\t([^\0]*)")
_SUBMODULE = re.compile(r". 160000 (\w+) 0\t([^\0]*)\0")
_CHARACTERS_A_COMMAND = 30_000


def list_files(folder: Path, fallback: Workspace) -> Iterator[str]:
    tracked, untracked = list_entries(folder, fallback)
    for relative in dict.fromkeys([*tracked, *untracked]):
        path = folder / relative
        if path.is_symlink() or path.is_file():
            yield relative
        elif is_inner_repository(path, folder):
            yield from (f"{relative.rstrip('/')}/{inner}" for inner in list_files(path, fallback))


def list_entries(folder: Path, fallback: Workspace) -> tuple[list[str], list[str]]:
    """The tracked paths, which may be gone, and the untracked ones. An inner repository is one entry."""
    with suppress(StrettoError):
        if not _is_ignored(folder):
            entries = ls_files(folder, "-t", "--cached", "--others", "--exclude-standard")
            return [e[2:] for e in entries if e[0] != "?"], [e[2:] for e in entries if e[0] == "?"]
    return [], list(fallback.files(folder))


def is_inner_repository(path: Path, folder: Path) -> bool:
    """Whether it is a repository whose files are source. Another session's worktree of the same one is not."""
    return (path / ".git").exists() and not is_worktree_of(path, folder)


def object_ids(folder: Path, fallback: Workspace) -> Mapping[str, str]:
    try:
        if not _is_ignored(folder):
            return _from_index(folder, fallback)
    except StrettoError as error:
        # Without git's index and settings, the same code could get another hash.
        if "otherOwner" in error.details or _is_in_repository(folder):
            raise
    except OSError as error:
        raise StrettoError("git_failed", f"The source cannot be read ({error}). Mend that and try again.") from None
    return fallback.hashes(folder)


def _is_ignored(folder: Path) -> bool:
    """Whether the repository around it ignores the folder."""
    return not (folder / ".git").exists() and bool(git(folder, "check-ignore", ".", passing=(0, 1)))


def _is_in_repository(folder: Path) -> bool:
    words = ("rev-parse", "--is-inside-work-tree")
    return is_installed() and folder.is_dir() and git(folder, *words, passing=(0, 128)) == "true"


def _from_index(folder: Path, fallback: Workspace) -> dict[str, str]:
    with ThreadPoolExecutor() as pool:
        changed = pool.submit(git, folder, "diff-files", "--name-only", "--relative", "--ignore-submodules", "-z")
        untracked = pool.submit(ls_files, folder, "--others", "--exclude-standard")
        index = git(folder, "ls-files", "--stage", "-v", "-z")
        ids = {path: id for id, path in _WATCHED.findall(index)}
        executables = set(_EXECUTABLE.findall(f"\0{index}"))
        ids.update((path, ids[path] + EXECUTABLE) for path in executables & ids.keys())
        others = _OTHER.findall(f"\0{index}") if len(ids) != index.count("\0") else []
        unknown = dict.fromkeys([*changed.result().split("\0")[:-1], *untracked.result(), *others])
    files, submodules = [], {path: id for id, path in _SUBMODULE.findall(index)} if others else {}
    for path in unknown:
        ids.pop(path, None)
        full = folder / path
        if full.is_symlink() or (full.is_file() and not os.access(full, os.R_OK)):
            ids[path] = object_id(full)
        elif full.is_file():
            files.append(path)
        elif is_inner_repository(full, folder):
            ids.update((f"{path.rstrip('/')}/{inner}", id) for inner, id in object_ids(full, fallback).items())
        elif path in submodules:  # It is not checked out, as in most CI.
            ids[path] = f"commit:{submodules[path]}"
    # Where the disk's bits are not trusted, git keeps the mode that the index has, and a new file is not executable.
    on_disk = {path for path in files if _is_executable(folder / path)}
    if on_disk != executables.intersection(files) and _trusts_modes(folder):
        executables = on_disk
    for batch in _batches(files):
        # Git's own filters apply, so that a file counts as it would be committed, whatever its line endings here.
        for path, id in _hash_files(folder, batch).items():
            ids[path] = id + EXECUTABLE if path in executables else id
    return ids


def _hash_files(folder: Path, paths: list[str]) -> dict[str, str]:
    try:
        return dict(zip(paths, git(folder, "hash-object", "--", *paths).split(), strict=True))
    except StrettoError:
        # A running program may have removed one since they were listed.
        if (left := [path for path in paths if (folder / path).is_file()]) == paths:
            raise
        return _hash_files(folder, left)


def _trusts_modes(folder: Path) -> bool:
    return git(folder, "config", "--type=bool", "--default=true", "core.fileMode") == "true"


def _is_executable(path: Path) -> bool:
    with suppress(OSError):
        return bool(path.stat().st_mode & 0o100)
    return False


def _batches(paths: list[str]) -> Iterator[list[str]]:
    size = max(1, _CHARACTERS_A_COMMAND // (max(map(len, paths), default=0) + 3))
    return (paths[start : start + size] for start in range(0, len(paths), size))
