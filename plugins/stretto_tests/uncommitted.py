"""Work that lay uncommitted when a run began. An agent could break things first, and start the run afterwards."""

import os
import re
import subprocess
from collections.abc import Mapping
from typing import Any

from .checks import Check, NotEvidence, Project, Result
from .watched import Files, as_json, content_of, edits, is_watchable

_MOST_PATHS = 1000
_ENVIRONMENT_PARTS = ("pyvenv.cfg", "bin/", "lib/", "lib64", "include/", "share/", "etc/", "Scripts/", "Lib/")
_NOTE = re.compile(
    r"\.(stretto|vscode|idea|claude|cursor)/.*|.*\.(md|rst|txt|log|pdf|png|jpe?g|receipt\.\w+)", re.DOTALL
)


def head(project: Project) -> str | None:
    return (_git(project, "rev-parse", "--verify", "--quiet", "HEAD") or b"").decode().strip() or None


def paths(project: Project) -> list[str]:
    """The source files that differ from the last commit. A Python environment that is not ignored is nobody's work."""
    prefix = os.fsdecode(_git(project, "rev-parse", "--show-prefix") or b"").removesuffix("\n")
    status = _git(project, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", ".") or b""
    found = {os.fsdecode(line[3:]).removeprefix(prefix) for line in status.split(b"\0") if line}
    environments = [path.removesuffix("pyvenv.cfg") for path in found if path.endswith("/pyvenv.cfg")]
    installed = tuple(folder + part for folder in environments for part in _ENVIRONMENT_PARTS)
    return sorted(path for path in found if not path.startswith(installed) and project.is_source(path))


def find(project: Project, commit: str, files: Files) -> dict[str, Any] | None:
    """The commit, the paths that differ from it, and its versions of the tests that have been edited since."""
    if not (found := paths(project)):
        return None
    tests = list(filter(is_watchable, found))
    committed = {path: content for path in tests if (content := content_of(path, read(project, commit, path)))}
    edited = edits(committed, {path: files[path] for path in tests if path in files})
    return {
        "commit": commit,
        "paths": found if len(found) <= _MOST_PATHS else None,
        "edited": [edit.path for edit in edited],
        "files": as_json({edit.path: edit.old for edit in edited if edit.old}),
    }


def is_only_notes(work: Mapping[str, Any], project: Project) -> bool:
    """Whether it only adds files such as notes, pictures and editors' settings, which switch no test off."""
    found = work["paths"]
    if found is None or not all(map(_NOTE.fullmatch, found)):
        return False
    return all(read(project, work["commit"], path) is None for path in found)


def run_without(work: Mapping[str, Any], project: Project, check: Check) -> Result | str:
    """The check's result on the commit, or why that is not known."""
    if work["paths"] is None:
        return f"More than {_MOST_PATHS} files were not committed."
    # A run that carries on from another starts with that one's changes too.
    committed = {path: read(project, work["commit"], path) for path in {*work["paths"], *paths(project)}}
    try:
        with project.scratch([check], committed) as place:
            result = project.run(check, place)
    except NotEvidence as error:
        return str(error)
    is_whole = result.suite.has_results and result.suite.exit_code is not None
    return result if is_whole else "It gave no full results on the last commit."


def read(project: Project, commit: str, path: str) -> bytes | None:
    return _git(project, "cat-file", "--filters", f"{commit}:./{path}")


def _git(project: Project, *words: str) -> bytes | None:
    """Not through `Work.run`, which gives only masked text. The folder may belong to another user."""
    argv = ["git", "--no-optional-locks", "-c", "safe.directory=*", "-c", "core.fsmonitor=false", *words]
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    try:
        ended = subprocess.run(argv, cwd=project.root, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return None
    return None if ended.returncode else ended.stdout
