"""What differs between two trees of one repository."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stretto_hookspecs import RECEIPTS, ChangedFile, is_never_source

from .command import git, git_bytes

_STATUSES: dict[str, Any] = {"A": "added", "D": "deleted", "R": "renamed"}
_COMPARE = ("diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv")


def changes(repository: Path, old: str, new: str, variables: dict[str, str] | None = None) -> list[ChangedFile]:
    fields = iter(
        git(repository, *_COMPARE, "--raw", "--numstat", "-z", old, new, variables=variables).split("\0")[:-1]
    )
    statuses: list[str] = []
    found: list[ChangedFile] = []
    for field in fields:
        if field.startswith(":"):
            statuses.append(letter := field.split()[4][0])
            for _ in range(2 if letter == "R" else 1):
                next(fields)
            continue
        added, removed, path = field.split("\t", 2)
        was, path = (None, path) if path else (next(fields), next(fields))
        status, is_binary = _STATUSES.get(statuses[len(found)], "modified"), added == "-"
        plus, minus = (0, 0) if is_binary else (int(added), int(removed))
        found.append(ChangedFile(path=path, status=status, added=plus, removed=minus, is_binary=is_binary, was=was))
    return [file for file in found if not (is_never_source(file.path) or file.path.endswith(RECEIPTS))]


def diff(repository: Path, old: str, new: str, first: Sequence[str], variables: dict[str, str] | None = None) -> bytes:
    files = changes(repository, old, new, variables)
    groups = ([file for file in files if (file.path in first) == is_first] for is_first in (True, False))
    paths = ([f":(literal){path}" for file in group for path in (file.path, file.was) if path] for group in groups)
    return b"".join(
        git_bytes(repository, *_COMPARE, "-p", old, new, "--", *one, variables=variables) for one in paths if one
    )
