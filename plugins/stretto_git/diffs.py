"""What differs between two snapshots, as a list of files and as a patch."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from stretto_hookspecs import ChangedFile

from .trees import NOT_KEPT, Edit, Snapshot, Trees, is_source

_STATUSES: dict[str, Any] = {"A": "added", "D": "deleted", "R": "renamed"}
_COMPARE = ("diff-tree", "-r", "-z", "--raw", "--numstat", "--find-renames", "--no-ext-diff", "--no-textconv")
_SECTION = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_CONTROLS = bytes([*range(9), *range(14, 32)])
_LARGEST_TEXT = 2**20


class _File(NamedTuple):
    change: ChangedFile
    #: Of its content before and after, where it has one.
    ids: list[str]
    patch: bytes


def changes(trees: Trees, old: Snapshot, new: Snapshot) -> list[ChangedFile]:
    return [file.change for file in _files(trees, old, new, (), "")]


def diff(trees: Trees, old: Snapshot, new: Snapshot, first: Sequence[str], prefix: str | None) -> bytes:
    """With a `prefix`, which is put before each path, it is a patch to apply."""
    options, leading = ("--patch",) if prefix is None else ("--patch", "--binary"), set(first)
    files = _files(trees, old, new, options, prefix or "")
    # The notes on files that were not kept come first, where `git apply` passes over them.
    files.sort(key=lambda file: (file.change.is_kept, leading.isdisjoint((file.change.path, file.change.was))))
    return b"".join(file.patch for file in files)


def _files(trees: Trees, old: Snapshot, new: Snapshot, options: Sequence[str], prefix: str) -> list[_File]:
    if not prefix and old.left_out == new.left_out:
        files = _compare(trees, old, new, options)
        paths = (path for file in files for path in (file.change.path, file.change.was) if path)
        if all(map(is_source, paths)) and not any(file.change.is_binary for file in files):
            return files
    # Caches are taken out before renames are looked for, or code that was moved among them would vanish unseen.
    [edits] = trees.edits([(old, new)])
    notes = {path: edit for path, edit in edits.items() if any(side and side.mode == NOT_KEPT for side in edit)}
    files = _compare_only(trees, {path: edits[path] for path in edits.keys() - notes}, options, prefix)
    if texts := _texts_among(trees, [file for file in files if file.change.is_binary]):
        paths = (path.removeprefix(prefix) for file in texts for path in (file.change.path, file.change.was) if path)
        shown = _compare_only(trees, {path: edits[path] for path in paths}, ("--patch", "--text"), prefix)
        replaced = {file.change.path for file in texts}
        files = [*(file for file in files if file.change.path not in replaced), *map(_counted, shown)]
    files += (_note(prefix + path, edit) for path, edit in notes.items())
    return sorted(files, key=lambda file: file.change.path)


def _compare_only(trees: Trees, edits: Mapping[str, Edit], options: Sequence[str], prefix: str) -> list[_File]:
    old, new = (trees.build({path: edit[side] for path, edit in edits.items()}, prefix) for side in (0, 1))
    return _compare(trees, old, new, options)


def _compare(trees: Trees, old: Snapshot, new: Snapshot, options: Sequence[str]) -> list[_File]:
    if old.tree == new.tree:
        return []
    listed, _, patch = trees.run(*_COMPARE, *options, old.tree, new.tree).partition(b"\0\0")
    fields, sections = iter(os.fsdecode(listed).removesuffix("\0").split("\0")), iter(_SECTION.split(patch)[1:])
    entries: list[list[str]] = []
    files: list[_File] = []
    for field in fields:
        if field.startswith(":"):
            entries.append(field.split())
            for _ in range(2 if entries[-1][4][0] == "R" else 1):
                next(fields)
            continue
        _, _, *ids, letter = entries[len(files)]
        added, removed, path = field.split("\t", 2)
        was, path = (None, path) if path else (next(fields), next(fields))
        is_binary = added == "-"
        plus, minus = (0, 0) if is_binary else (int(added), int(removed))
        status = _STATUSES.get(letter[0], "modified")
        change = ChangedFile(path=path, status=status, added=plus, removed=minus, is_binary=is_binary, was=was)
        # A file that becomes a link is removed in one section, and added in the next.
        own = next(sections, b"") + (next(sections, b"") if letter == "T" else b"")
        files.append(_File(change, [id for id in ids if id.strip("0")], own))
    return files


def _texts_among(trees: Trees, binaries: Sequence[_File]) -> list[_File]:
    """To git one NUL byte makes a file binary, and that would hide a script's lines from its reviewer."""
    if not binaries:
        return []
    ids = sorted({id for file in binaries for id in file.ids})
    sizes = trees.ask("cat-file", "--batch-check=%(objectsize)", stdin="\n".join(ids)).split("\n")
    small = [id for id, size in zip(ids, sizes, strict=True) if size.isdigit() and int(size) <= _LARGEST_TEXT]
    texts = set(_texts(trees, small))
    return [file for file in binaries if texts.issuperset(file.ids)]


def _texts(trees: Trees, ids: Sequence[str]) -> Iterator[str]:
    for start in range(0, len(ids), 100):  # So that few are in memory at once.
        batch = ids[start : start + 100]
        for id, content in zip(batch, trees.read(batch), strict=True):
            if content is not None:
                printable = content.translate(None, _CONTROLS).decode(errors="ignore").encode()
                if len(printable) >= 0.9 * len(content):
                    yield id


def _counted(file: _File) -> _File:
    """Git counts no lines in a file that has a NUL byte, even where it shows them."""
    change, hunks = file.change, file.patch.partition(b"\n@@ ")[2]
    added, removed = hunks.count(b"\n+"), hunks.count(b"\n-")
    counted = ChangedFile(path=change.path, status=change.status, added=added, removed=removed, was=change.was)
    return file._replace(change=counted)


def _note(path: str, edit: Edit) -> _File:
    status: Any = "added" if edit.old is None else "deleted" if edit.new is None else "modified"
    note = f"# Not in this patch, as too large to keep or unreadable: {json.dumps(path)} ({status})\n"
    return _File(ChangedFile(path=path, status=status, is_kept=False), [], note.encode())
