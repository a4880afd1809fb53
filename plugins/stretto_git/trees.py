"""Reads, compares and builds the trees of one of Stretto's own bare repositories."""

import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from stretto_hookspecs import RECEIPTS, StrettoError, is_never_source

from .command import git, git_bytes

_COMMIT_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_PAIR_OR_ENTRY = re.compile(r"\w+ \w+\n|:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]*)\0")
#: The mode of a file that was not kept. Its id is then its stamp.
NOT_KEPT = "not kept"


class Snapshot(NamedTuple):
    tree: str
    #: Path → stamp, of the files that were not kept.
    left_out: dict[str, str]
    #: In nanoseconds, by the clock that dates files.
    taken_at: int

    @staticmethod
    def of(commit: bytes) -> "Snapshot":
        return Snapshot(commit.split(maxsplit=2)[1].decode(), *json.loads(commit.partition(b"\n\n")[2]))


class Entry(NamedTuple):
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class Edit(NamedTuple):
    """Of one path. None stands for no file."""

    old: Entry | None
    new: Entry | None


def is_commit_id(label: str) -> bool:
    return _COMMIT_ID.fullmatch(label) is not None


def is_source(path: str) -> bool:
    return not (is_never_source(path) or path.endswith(RECEIPTS))


def prefix_of(folder: Path) -> str:
    """The folder's path in the repository around it, if there is one."""
    with suppress(StrettoError):
        return git(folder, "rev-parse", "--show-prefix")
    return ""


class Trees:
    def __init__(self, path: Path) -> None:
        self.path = path
        # No setting and no attribute, the person's or the project's, has a say in how a file is shown.
        self._variables = {
            "GIT_DIR": str(path),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_0": "core.attributesFile",
            "GIT_CONFIG_VALUE_0": os.devnull,
            "GIT_CONFIG_KEY_1": "core.quotePath",
            "GIT_CONFIG_VALUE_1": "false",
        }

    def run(self, *arguments: str | Path, stdin: str | bytes = "", index: Path | None = None) -> bytes:
        return git_bytes(self.path, *arguments, stdin=stdin, index=index, variables=self._variables)

    def ask(self, *arguments: str | Path, stdin: str | bytes = "", index: Path | None = None) -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin, index=index)).removesuffix("\n")

    def read(self, names: Iterable[str]) -> Iterator[bytes | None]:
        """The content of each object, or None if it is not there."""
        output, start = self.run("cat-file", "--batch", stdin="".join(f"{name}\n" for name in names)), 0
        while start < len(output):
            end = output.index(b"\n", start) + 1
            size = output[start:end].split()[-1]
            yield output[end : end + int(size)] if size.isdigit() else None
            start = end + int(size) + 1 if size.isdigit() else end

    def commit(self, snapshot: Snapshot, parent: str | None = None) -> str:
        tree, *facts = snapshot
        return self.ask("commit-tree", *(("-p", parent) if parent else ()), tree, stdin=json.dumps(facts))

    def edits(self, pairs: Sequence[tuple[Snapshot, Snapshot]]) -> list[dict[str, Edit]]:
        """For each pair, the source files that differ."""
        lines = "".join(f"{old.tree} {new.tree}\n" for old, new in pairs)
        output = os.fsdecode(self.run("diff-tree", "--stdin", "-r", "-z", "--no-renames", stdin=lines))
        found: list[dict[str, Edit]] = []
        for old_mode, new_mode, old_id, new_id, path in _PAIR_OR_ENTRY.findall(output):
            if path:
                found[-1][path] = Edit(_entry(old_mode, old_id), _entry(new_mode, new_id))
            else:
                found.append({})
        for (old, new), edits in zip(pairs, found, strict=True):
            for path in {path for path, _ in old.left_out.items() ^ new.left_out.items()}:
                sides = zip((old, new), edits.get(path, (None, None)), strict=True)
                edits[path] = Edit(
                    *(Entry(NOT_KEPT, side.left_out[path]) if path in side.left_out else kept for side, kept in sides)
                )
        return [{path: edit for path, edit in edits.items() if is_source(path)} for edits in found]

    def build(self, entries: Mapping[str, Entry | None], prefix: str = "") -> Snapshot:
        """One that holds only these files."""
        with self._index(entries, prefix) as index:
            left_out = {path: entry.id for path, entry in entries.items() if entry and entry.mode == NOT_KEPT}
            return Snapshot(self.ask("write-tree", index=index), left_out, 0)

    def check_out(self, entries: Mapping[str, Entry | None], folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with self._index(entries, "") as index:
            git(folder, "checkout-index", "--all", index=index, variables=self._variables | {"GIT_WORK_TREE": "."})

    def carry_over(self, edit: Edit, onto: Entry | None) -> Edit | None:
        """The same change, made to another version of the file; None if the two conflict."""
        old, new = edit
        if onto in (old, new):
            return Edit(onto, new)
        if not (old and new and onto and old.is_file and new.is_file and onto.is_file):
            return None
        mode = onto.mode if old.mode == new.mode else new.mode
        if old.id in (new.id, onto.id):
            return Edit(onto, Entry(mode, onto.id if old.id == new.id else new.id))
        with self.scratch() as folder:
            files = [folder / name for name in ("onto", "old", "new")]
            for file, content in zip(files, self.read([onto.id, old.id, new.id]), strict=True):
                file.write_bytes(content or b"")
            try:
                merged = self.run("merge-file", "--stdout", *files)
            except StrettoError:
                return None
        return Edit(onto, Entry(mode, self.ask("hash-object", "-w", "--stdin", stdin=merged)))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="stretto-") as folder:
            yield Path(folder)

    @contextmanager
    def _index(self, entries: Mapping[str, Entry | None], prefix: str) -> Iterator[Path]:
        kept = ((path, entry) for path, entry in sorted(entries.items()) if entry and entry.mode != NOT_KEPT)
        lines = "".join(f"{mode} {id}\t{prefix}{path}\0" for path, (mode, id) in kept)
        with self.scratch() as folder:
            self.run("update-index", "-z", "--index-info", stdin=lines, index=folder / "index")
            yield folder / "index"


def _entry(mode: str, id: str) -> Entry | None:
    return Entry(mode, id) if int(mode) else None
