"""The workspace that is only a folder: every task works in it, and its .gitignore files say what is source."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from stretto_hookspecs import (
    Place,
    StrettoError,
    Workspace,
    WorkspaceProvider,
    WorkspaceRequest,
    decode_text,
    ignore_rules,
    is_url,
    object_id,
)

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class FolderProvider(WorkspaceProvider):
    name = "folder"

    def open(self, request: WorkspaceRequest, fallback: Workspace) -> Workspace:
        return PlainFolder(request.source)


class PlainFolder(Workspace):
    """It also stands in for a workspace whose plugin is missing, so that the run can be read and says what it lacks."""

    def __init__(self, source: str) -> None:
        self.description = source
        self.folder = None if is_url(source) else Path(source)

    def files(self, folder: Path) -> Iterator[str]:
        return _walk(folder)

    def hashes(self, folder: Path) -> dict[str, str]:
        return {path: object_id(folder / path) for path in _walk(folder)}

    def check_source(self) -> None:
        if self.folder is None:
            raise _needs_plugin("A project that is a URL")

    def choose_place(self, dispatch: str, earlier: Any, wish: Literal["shared", "any", "own"]) -> Any:
        if wish != "shared":
            self.check_source()
        return earlier

    def place(self, value: Any, dispatch: str) -> Place:
        raise _needs_plugin(f"The work of {dispatch}, which lies in a place of its own,")

    def borrow(self, *, at_start: bool = False) -> AbstractContextManager[Place]:
        raise _needs_plugin("A copy of the code")


def _needs_plugin(what: str) -> StrettoError:
    return StrettoError("no_workspace", f'{what} needs a workspace plugin, such as "git". See `stretto plugin list`.')


def _walk(root: Path) -> Iterator[str]:
    # Each folder comes with the .gitignore files above it, as (the prefix that they apply below, their rules).
    folders: list[tuple[str, list[tuple[str, GitIgnoreSpec]]]] = [("", [])]
    while folders:
        prefix, rules = folders.pop()
        try:
            if (ignore_file := root / prefix / ".gitignore").is_file():
                lines = decode_text(ignore_file.read_bytes(), errors="replace").splitlines()
                rules = [(prefix, ignore_rules(lines)), *rules]
            entries = list(os.scandir(root / prefix))
        except OSError:
            continue
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            relative = prefix + entry.name + ("/" if is_folder else "")
            verdicts = (spec.check_file(relative.removeprefix(base)).include for base, spec in rules)
            if entry.name == ".git" or next((verdict for verdict in verdicts if verdict is not None), False):
                continue
            if is_folder:
                folders.append((relative, rules))
            elif entry.is_symlink() or entry.is_file():
                yield relative
