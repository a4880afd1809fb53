"""The branch and the commit at which a run started."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from stretto_hookspecs import StrettoError

from .linked_worktrees import head_of


def position(folder: Path) -> dict[str, str] | None:
    from .command import git

    if (branch := head_of(folder)) is not None:
        with suppress(StrettoError):
            return {"branch": branch, "baseCommit": git(folder, "rev-parse", "-q", "--verify", "HEAD", passing=(0, 1))}
    return None


def displacement(folder: Path, started: Any) -> str | None:
    branch = head_of(folder)
    if branch in (None, started["branch"]):
        return None
    return f"{folder} was switched from {_named(started['branch'])} to {_named(branch)}."


def _named(branch: str | None) -> str:
    return f"the branch {branch}" if branch else "no branch"
