"""Ignored files that the code has begun to use. The tests pass here, and fail in a clone."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from . import uncommitted
from .checks import Project
from .references import CODE, Index, name_of

Reader = Callable[[str], bytes | None]


def newly_used(project: Project) -> set[str]:
    """What the code used already is taken as the person's, as a file that the build generates or local settings are."""
    if project.workspace is None or project.is_remote or project.start is None:
        return set()
    commit = uncommitted.head(project)
    changed, pending = project.changed or [], uncommitted.paths(project) if commit else []
    ignored = set(project.workspace.ignored_files()) if changed or pending else set()
    found = _begun(project, ignored, changed, project.at_start)
    # One that was source when the run began counts whoever uses it.
    found |= _used(project, ignored & project.start.keys(), project.ids, partial(_read, project))
    if commit:
        # The import may have come before the run. A person's own scripts often name ignored data, so that is left out.
        code = set(filter(CODE.fullmatch, ignored)) - found
        found |= _begun(project, code, pending, partial(uncommitted.read, project, commit))
    return found


def _begun(project: Project, ignored: set[str], changed: Collection[str], earlier: Reader) -> set[str]:
    now = partial(_read, project)
    used = _used(project, ignored, changed, now)
    used -= _used(project, used, changed, earlier)
    return used - _used(project, used, project.ids.keys() - set(changed), now)


def _used(project: Project, targets: set[str], users: Collection[str], read: Reader) -> set[str]:
    if not targets:
        return set()
    found, index, names = set[str](), Index(targets, project.ids), {os.fsencode(name_of(path)) for path in targets}
    for path in filter(CODE.fullmatch, users):
        content = read(path) or b""
        if any(name in content for name in names):
            found |= index.used_by(path, content)
    return found


def _read(project: Project, path: str) -> bytes | None:
    with suppress(OSError):
        if (file := project.root / path).is_file():
            return file.read_bytes()
    return None
