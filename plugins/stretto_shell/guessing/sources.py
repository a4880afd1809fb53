"""A project's files, as far as they can tell of its commands."""

import json
import os
import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NamedTuple

from stretto_hookspecs import decode_text, glob_matcher

#: A path from the project's folder.
Folder = PurePosixPath
TOP = Folder()
WINDOWS = os.name == "nt"
TEST_FOLDERS = frozenset(("test", "tests", "__tests__", "spec"))
#: Other people's code, and code that is not the project's product.
_PASSED_OVER = frozenset(
    (
        *("node_modules", "site-packages", "vendor", "_vendor", "third_party", "__pycache__", "target", "dist"),
        *("examples", "docs", "docs_src", "fixtures", "__fixtures__", "testdata", "templates"),
    )
)
_MOST_FOLDERS = 20_000


class Guess(NamedTuple):
    kind: Literal["test", "lint", "setup"]
    folder: Folder
    #: Tells it from the others of its folder.
    label: str
    argv: list[str]
    path: str = ""


class Sources:
    def __init__(self, project: Path) -> None:
        self.project = project
        #: Each folder's file names, the shallowest folder first.
        self.files: dict[Folder, list[str]] = {}
        is_ignored = glob_matcher(self.text(TOP, ".gitignore").splitlines())
        queue = [TOP]
        for folder in queue:
            _, inner, names = next(os.walk(project / folder), ("", list[str](), list[str]()))
            # An environment, or another repository or worktree.
            if folder != TOP and {"pyvenv.cfg", ".git", "conda-meta"} & {*inner, *names}:
                continue
            self.files[folder] = sorted(names)
            for name in sorted(inner) if len(queue) < _MOST_FOLDERS else ():
                is_foreign = name[0] == "." or name in _PASSED_OVER or (project / folder / name).is_symlink()
                if not (is_foreign or is_ignored(f"{folder / name}/")):
                    queue.append(folder / name)

    def names(self, folder: Folder, *globs: str) -> list[str]:
        return [name for name in self.files.get(folder, ()) if any(fnmatchcase(name, glob) for glob in globs)]

    def roots(self, *globs: str) -> list[Folder]:
        """The folders with such a manifest. One among tests is their input, and no part of the project."""
        return [folder for folder in self.files if TEST_FOLDERS.isdisjoint(folder.parts) and self.names(folder, *globs)]

    def text(self, folder: Folder, *names: str) -> str:
        return "\n".join(_read(self.project / folder / name) for name in names)

    def data(self, folder: Folder, name: str) -> Any:
        """A JSON or TOML file; None if it cannot be read."""
        try:
            return (json.loads if name.endswith(".json") else tomllib.loads)(self.text(folder, name))
        except (ValueError, RecursionError):
            return None


def upwards(folder: Folder) -> list[Folder]:
    return [folder, *folder.parents]


def table(data: Any, *keys: str) -> dict[str, Any]:
    """Empty where a manifest has something else there."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def texts(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def below(folder: Folder, others: Iterable[Folder]) -> list[Folder]:
    return [other for other in others if folder in other.parents]


def _read(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), errors="replace") if path.is_file() else ""
    except OSError:
        return ""
