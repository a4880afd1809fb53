"""The source tree: the content of the files that a workspace counts as source."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse
from pathlib import Path

from stretto_hookspecs import EXECUTABLE, RECEIPTS, Workspace, glob_matcher, is_never_source

from ..common.hashing import digest
from ..store.ledger import Ledger

#: Format 2 counts the executable bit, and leaves out what is never source. Receipts may have either.
TREE_FORMAT = 2


class SourceFiles(Mapping[str, str]):
    """Relative POSIX path → content hash. A file is read only when its hash is asked for."""

    def __init__(self, workspace: Workspace, folder: Path, ledger: Ledger) -> None:
        self._folder = folder
        self._hashes = ledger.file_hashes
        own = _data_prefix(folder, ledger.data_dir)
        self._paths = dict.fromkeys(sorted(path for path in workspace.files(folder) if not path.startswith(own)))

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, relative: str) -> str:
        if relative not in self._paths:
            raise KeyError(relative)
        path = f"{self._folder}/{relative}"
        try:
            return self._hashes.of(path) or hashlib.sha256(b"link:" + os.fsencode(Path(path).readlink())).hexdigest()
        except OSError:
            return "unreadable"


def differences(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str | None]:
    """Path → its new hash, or None if it is gone."""
    return {path: after.get(path) for path in {*before, *after} if before.get(path) != after.get(path)}


def source_ids(
    workspace: Workspace, folder: Path, data_dir: Path, not_source: Sequence[str] = (), format: int = TREE_FORMAT
) -> dict[str, str]:
    """Each source file's path with the id of its content."""
    return only_source(workspace.hashes(folder), folder, data_dir, not_source, format)


def only_source(
    ids: Mapping[str, str], folder: Path, data_dir: Path, not_source: Sequence[str], format: int
) -> dict[str, str]:
    own = _data_prefix(folder, data_dir)
    paths = [path for path in ids if not path.endswith(RECEIPTS)]
    if own or not_source:
        is_declared = glob_matcher(not_source)
        paths = [path for path in paths if not (path.startswith(own) or is_declared(path))]
    if format == 1:
        return {path: ids[path].removesuffix(EXECUTABLE) for path in paths}
    return {path: ids[path] for path in filterfalse(is_never_source, paths)}


def tree_hash(ids: Mapping[str, str]) -> str:
    return digest(os.fsencode("".join([f"{path}\0{ids[path]}\n" for path in sorted(ids)])))


def _data_prefix(folder: Path, data_dir: Path) -> tuple[str, ...]:
    """How the paths of the engine's own files begin, if they lie in the source."""
    is_inside = data_dir != folder and data_dir.is_relative_to(folder)
    return (f"{data_dir.relative_to(folder).as_posix()}/",) if is_inside else ()
