"""The branch and the commit at which a run started, and whether its folder is still there."""

import os
import shlex
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from stretto_hookspecs import StrettoError, WorkspaceRequest

from .linked_worktrees import own_git_folder

#: What HEAD holds in a repository that keeps its refs in tables.
_REFTABLE = "ref: refs/heads/.invalid"


def position(request: WorkspaceRequest) -> Any:
    from .command import git

    folder = Path(request.source)
    if _is_gone(request):
        return request.position
    if (branch := head_of(folder)) is not None:
        with suppress(StrettoError):
            return {"branch": branch, "baseCommit": git(folder, "rev-parse", "-q", "--verify", "HEAD", passing=(0, 1))}
    return None


def displacement(request: WorkspaceRequest) -> str | None:
    folder, started = Path(request.source), request.position
    if _is_gone(request):
        return why_gone(request)
    branch = head_of(folder)
    if branch in (None, started["branch"]):
        return None
    return f"{folder} was switched from {_named(started['branch'])} to {_named(branch)}."


def why_gone(request: WorkspaceRequest) -> str:
    from .linked_worktrees import checkouts_around

    origin, top, started = Path(request.origin or ""), Path(request.source), request.position or {}
    for checkout in checkouts_around(origin)[:1]:
        top = Path(*top.parts[: len(top.parts) - len(origin.relative_to(checkout.top).parts)])
    where = started.get("branch") or started.get("baseCommit") or "HEAD"
    remedy = shlex.join(["git", "-C", str(origin), "worktree", "add", "--force", str(top), where])
    return f"The worktree {top} has been deleted. `{remedy}` brings back what was committed; or abort the run."


def head_of(folder: Path) -> str | None:
    """The branch that is checked out there, "" if none is, or None if that cannot be told."""
    with suppress(OSError, StopIteration, StrettoError):
        top = next(top for top in (folder, *folder.parents) if (top / ".git").exists())
        own = own_git_folder(top)
        if (head := _read(own / "HEAD")) == _REFTABLE:
            head = _ask_git(top, _read(own / "reftable" / "tables.list"))
        if head.startswith("ref: "):
            return head.removeprefix("ref: refs/heads/")
        # A rebase leaves the branch only for as long as it takes.
        for record in own.glob("rebase-*/head-name"):
            return name.removeprefix("refs/heads/") if (name := _read(record)).startswith("refs/") else ""
        return ""
    return None


@lru_cache(maxsize=64)
def _ask_git(top: Path, tables: str) -> str:
    """HEAD as other repositories write it. The list of tables changes whenever it does."""
    from .command import git

    ref = git(top, "symbolic-ref", "--quiet", "HEAD", passing=(0, 1))
    return ref and f"ref: {ref}"


def _is_gone(request: WorkspaceRequest) -> bool:
    return request.origin is not None and not Path(request.source).is_dir()


def _read(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).rstrip("\r\n")


def _named(branch: str | None) -> str:
    return f"the branch {branch}" if branch else "no branch"
