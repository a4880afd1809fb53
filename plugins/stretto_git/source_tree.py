"""Which files git counts as source, and their object ids. Its index saves reading the unchanged ones."""

import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from stretto_hookspecs import StrettoError, Workspace, object_id

from .command import git, ls_files

#: A file that git would notice a change of: not a link or a submodule, nor in conflict or marked as unchanged.
_WATCHED = re.compile(r"H 100\d+ (\w+) 0\t([^\0]*)\0")
_OTHER = re.compile(r"\0(?!H 100\d+ \w+ 0\t)[^\t\0]*\t([^\0]*)")
_SUBMODULE = re.compile(r". 160000 (\w+) 0\t([^\0]*)\0")
_CHARACTERS_A_COMMAND = 30_000


def list_files(folder: Path, fallback: Workspace) -> Iterator[str]:
    try:
        _check_in_git(folder)
        listed = dict.fromkeys(ls_files(folder, "--cached", "--others", "--exclude-standard"))
    except StrettoError:
        yield from fallback.files(folder)
        return
    for relative in listed:
        path = folder / relative
        if path.is_symlink() or path.is_file():
            yield relative
        elif (path / ".git").exists():
            yield from (f"{relative.rstrip('/')}/{inner}" for inner in list_files(path, fallback))


def object_ids(folder: Path, fallback: Workspace) -> Mapping[str, str]:
    with suppress(StrettoError, OSError):
        _check_in_git(folder)
        return _from_index(folder, fallback)
    return fallback.hashes(folder)


def _check_in_git(folder: Path) -> None:
    """Raises without git, outside a repository, or in a folder that its repository ignores."""
    if not (folder / ".git").exists():
        git(folder, "check-ignore", "--quiet", ".", passing=(1,))


def _from_index(folder: Path, fallback: Workspace) -> dict[str, str]:
    with ThreadPoolExecutor() as pool:
        changed = pool.submit(git, folder, "diff-files", "--name-only", "--relative", "--ignore-submodules", "-z")
        untracked = pool.submit(ls_files, folder, "--others", "--exclude-standard")
        index = git(folder, "ls-files", "--stage", "-v", "-z")
        ids = {path: id for id, path in _WATCHED.findall(index)}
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
        elif (full / ".git").exists():
            ids.update((f"{path.rstrip('/')}/{inner}", id) for inner, id in object_ids(full, fallback).items())
        elif path in submodules:  # It is not checked out, as in most CI.
            ids[path] = f"commit:{submodules[path]}"
    for batch in _batches(files):
        # Git's own filters apply, so that a file counts as it would be committed, whatever its line endings here.
        ids.update(zip(batch, git(folder, "hash-object", "--", *batch).split(), strict=True))
    return ids


def _batches(paths: list[str]) -> Iterator[list[str]]:
    size = max(1, _CHARACTERS_A_COMMAND // (max(map(len, paths), default=0) + 3))
    return (paths[start : start + size] for start in range(0, len(paths), size))
