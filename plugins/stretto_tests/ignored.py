"""New files that git ignores. A check sees them and a clone does not, so code must not hide there."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import PurePosixPath

from .additions import CODE
from .checks import Project
from .watched import FILE_BYTES, GENERATED

_BUILT = re.compile(r"(^|/)(dist|build|target|out|obj|coverage|htmlcov|vendor|\.[^/]+|[^/]+\.egg-info)/")


def new_files(project: Project) -> dict[str, tuple[int, int]]:
    """Each with its size and the time of its last change."""
    found = {}
    for path in project.workspace.ignored_since("start") if project.workspace else ():
        with suppress(OSError):
            if not GENERATED.search(path):
                status = (project.root / path).stat()
                found[path] = status.st_size, status.st_mtime_ns
    return found


def like_source(project: Project, paths: Collection[str]) -> list[str]:
    """Code outside the folders that builds write to, and any file that the run's changes mention."""
    if not paths:
        return []
    files = (project.root / path for path in project.changed or ())
    small = (file for file in files if file.name != ".gitignore" and file.is_file() and file.stat().st_size < FILE_BYTES)
    text = "\n".join(file.read_text("utf-8", "replace") for file in small)

    def counts(path: PurePosixPath) -> bool:
        if not CODE.search(path.name):
            return path.name in text
        return not _BUILT.search(str(path)) or any(f"{path.parent.name}{mark}{path.stem}" in text for mark in "./")

    return sorted(path for path in paths if counts(PurePosixPath(path)))
