"""Work that lay uncommitted when a run began. An agent could break things first, and start the run afterwards."""

import os
import subprocess
from collections.abc import Mapping
from typing import Any

from .checks import Check, NotEvidence, Project
from .comparing import compare
from .watched import Files, as_json, content_of, edits, is_watchable

_MOST_PATHS = 1000


def head(project: Project) -> str | None:
    return (_git(project, "rev-parse", "--verify", "--quiet", "HEAD") or b"").decode().strip() or None


def find(project: Project, commit: str, files: Files) -> dict[str, Any] | None:
    """The commit, the paths that differ from it, and its versions of the tests that have been edited since."""
    prefix = os.fsdecode(_git(project, "rev-parse", "--show-prefix") or b"").removesuffix("\n")
    status = _git(project, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", ".") or b""
    found = {os.fsdecode(line[3:]).removeprefix(prefix) for line in status.split(b"\0") if line}
    paths = sorted(filter(project.is_source, found))
    if not paths:
        return None
    tests = list(filter(is_watchable, paths))
    committed = {path: content for path in tests if (content := content_of(path, _read(project, commit, path)))}
    edited = edits(committed, {path: files[path] for path in tests if path in files})
    return {
        "commit": commit,
        "paths": paths if len(paths) <= _MOST_PATHS else None,
        "edited": [edit.path for edit in edited],
        "files": as_json({edit.path: edit.old for edit in edited if edit.old}),
    }


def failing_without(work: Mapping[str, Any], project: Project, check: Check, failing: Mapping[str, Any]) -> set[str]:
    """Those of the failing tests, and the files that cannot load, which fail on the commit too."""
    if work["paths"] is None:
        return set()
    try:
        with project.scratch([check], {path: _read(project, work["commit"], path) for path in work["paths"]}) as place:
            suite = project.run(check, place).suite
    except NotEvidence:
        return set()
    return {*compare(failing, suite.tests).already_failing, *(failure.file for failure in suite.load_failures)}


def _read(project: Project, commit: str, path: str) -> bytes | None:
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
