"""Looks around the workspace."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from pathspec import GitIgnoreSpec
from pydantic import Field

from stretto_hookspecs import ToolScope, decode_text

from ..pages import page_of_items
from ..places import Workspace, is_real_folder
from ..signatures import Offset, PathText
from ..sources import Failure
from .text import LIMIT_MIB, NotText, TextFile

_TYPES = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "link"}
_LINE_SECONDS = 2
_SHOWN_CHARACTERS = 240
#: Each .gitignore that applies, outermost first, with its folder.
Ignores = list[tuple[Path, GitIgnoreSpec]]


def list_directory(scope: ToolScope, path: PathText = ".", offset: Offset = 0) -> dict[str, Any]:
    workspace = Workspace(scope)
    folder = workspace.existing(path)
    if not folder.is_dir():
        raise Failure(f"{path} is not a folder. Read it with read_file.")
    items = sorted(folder.iterdir())
    entries = ({"name": item.name, **_kind(item.lstat())} for item in items)
    return {"path": workspace.name_of(folder), "total": len(items), **page_of_items(scope, "entries", entries, offset)}


def get_file_info(scope: ToolScope, path: PathText) -> dict[str, Any]:
    workspace = Workspace(scope)
    item = workspace.existing(path, follow=False)
    status = item.lstat()
    return {
        "path": workspace.name_of(item),
        **_kind(status),
        "mode": f"{stat.S_IMODE(status.st_mode):o}",
        "modified": datetime.fromtimestamp(status.st_mtime, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        **({"target": str(item.readlink())} if item.is_symlink() else {}),
    }


def _kind(status: os.stat_result) -> dict[str, Any]:
    kind = _TYPES.get(stat.S_IFMT(status.st_mode), "other")
    return {"type": kind, **({"size": status.st_size} if kind == "file" else {})}


def search_files(
    scope: ToolScope,
    pattern: Annotated[str, Field(max_length=2000, description="The text to find in files")] = "",
    glob: Annotated[str, Field(max_length=500, description="Which files, as in .gitignore: *.py, src/**")] = "",
    path: PathText = ".",
    regex: Annotated[bool, Field(description="pattern is a regular expression")] = False,
    ignore_case: bool = False,
    offset: Offset = 0,
) -> dict[str, Any]:
    workspace = Workspace(scope)
    top = workspace.existing(path)
    files = _files_under(scope, workspace, top)
    if glob:
        wanted, base = _spec([glob.removeprefix("./")]), top if top.is_dir() else top.parent
        files = (
            file for file in files if any(wanted.match_file(file.relative_to(at)) for at in (base, workspace.root))
        )
    if not pattern:
        return page_of_items(scope, "matches", ({"path": workspace.name_of(file)} for file in files), offset)
    find = _finder(pattern, regex, ignore_case)
    lines = ({"path": workspace.name_of(file), **line} for file in files for line in _lines_in(scope, file, find))
    try:
        return page_of_items(scope, "matches", lines, offset)
    except TimeoutError:
        raise Failure(f"The pattern takes more than {_LINE_SECONDS} s on one line. Write a simpler one.") from None


def _finder(pattern: str, is_regex: bool, ignore_case: bool) -> Callable[[str], Any]:
    # Unlike `re`, it can give up on an expression that backtracks without end.
    import regex

    try:
        compiled = regex.compile(pattern if is_regex else regex.escape(pattern), regex.IGNORECASE if ignore_case else 0)
    except regex.error as error:
        raise Failure(f"The pattern is not a regular expression: {error}. Correct it, or leave regex out.") from None
    return lambda line: compiled.search(line, timeout=_LINE_SECONDS)


def _lines_in(scope: ToolScope, file: Path, find: Callable[[str], Any]) -> Iterator[dict[str, Any]]:
    try:
        text = TextFile(file).text if file.stat().st_size <= LIMIT_MIB * 2**20 else ""
    except (NotText, OSError):
        return
    for number, line in enumerate(text.removesuffix("\n").split("\n") if text else (), 1):
        if found := find(line):
            start = max(0, min(found.start() - _SHOWN_CHARACTERS // 3, len(line) - _SHOWN_CHARACTERS))
            yield {"line": number, "text": line[start : start + _SHOWN_CHARACTERS]}
        if number % 16 == 0:
            _check_wanted(scope)


def _files_under(scope: ToolScope, workspace: Workspace, top: Path) -> Iterator[Path]:
    """In order. Links are not followed, and what is asked for by name is searched even if it is ignored."""
    above = [folder for folder in reversed(top.parents) if folder.is_relative_to(workspace.root)]
    ignores = [rule for folder in above for rule in _ignores_of(folder)]
    waiting = [(top, [] if _is_ignored(top, ignores) else ignores)]
    while waiting:
        _check_wanted(scope)
        item, ignores = waiting.pop()
        if is_real_folder(item) and os.access(item, os.R_OK | os.X_OK):
            ignores = ignores + _ignores_of(item)
            inside = (one for one in sorted(item.iterdir(), reverse=True) if one.name != ".git")
            waiting += [(one, ignores) for one in inside if not (workspace.is_data(one) or _is_ignored(one, ignores))]
        elif item.is_file() and not item.is_symlink():
            yield item


def _check_wanted(scope: ToolScope) -> None:
    if scope.work.cancelled():
        raise Failure("The search was stopped. Narrow it with path or glob.")


def _ignores_of(folder: Path) -> Ignores:
    file = folder / ".gitignore"
    if not file.is_file() or file.is_symlink():
        return []
    return [(folder, _spec(decode_text(file.read_bytes(), errors="replace").splitlines()))]


def _spec(lines: list[str]) -> GitIgnoreSpec:
    """As in git, a line that is no pattern matches nothing."""
    patterns: list[Any] = []
    for line in lines:
        with suppress(ValueError, re.error):
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)


def _is_ignored(item: Path, ignores: Ignores) -> bool:
    end = "/" if is_real_folder(item) else ""
    verdicts = (
        spec.check_file(item.relative_to(folder).as_posix() + end).include for folder, spec in reversed(ignores)
    )
    return next((verdict for verdict in verdicts if verdict is not None), False)
