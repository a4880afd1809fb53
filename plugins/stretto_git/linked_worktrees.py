"""Recognises the folders that `git worktree add` made. It reads git's own files, so that it costs no process."""

import os
from pathlib import Path
from typing import NamedTuple

#: The file that tells a task's worktree, which has a repository of its own.
TASK_MARK = ".git/stretto-task"


class Checkout(NamedTuple):
    top: Path
    #: The repository's .git, which all of its worktrees share.
    repository: Path
    is_linked: bool


def own_git_folder(top: Path) -> Path:
    """Where a checkout's HEAD and index are. Raises OSError if it is none."""
    own = top / ".git"
    return own if own.is_dir() else top / _path_in(own).removeprefix("gitdir: ")


def checkout_at(top: Path) -> Checkout | None:
    try:
        own = own_git_folder(top)
        if (own / "commondir").is_file():
            return Checkout(top, (own / _path_in(own / "commondir")).resolve(), True)
        return Checkout(top, own.resolve(), False)
    except (OSError, ValueError):
        return None


def top_of(folder: Path, prefix: str) -> Path:
    """`prefix` is the folder's path in its checkout, as git gives it."""
    return folder.parents[prefix.count("/") - 1] if prefix else folder


def checkouts_around(folder: Path) -> list[Checkout]:
    """From the innermost outwards."""
    return [found for top in (folder, *folder.parents) if (found := checkout_at(top))]


def is_worktree_of(path: Path, folder: Path) -> bool:
    """Whether `path` is the top of a task's worktree, or of a linked one of a repository that holds `folder`."""
    if os.path.lexists(path / TASK_MARK):
        return True
    inner = checkout_at(path)
    return bool(inner and inner.is_linked and inner.repository in (c.repository for c in checkouts_around(folder)))


def other_folder(inside: Path, source: Path, task_worktrees: Path) -> Path | None:
    """The source's twin in the other linked worktree of its repository that holds `inside`. A task's is not one."""
    linked = [checkout for checkout in checkouts_around(inside.resolve()) if checkout.is_linked]
    own = checkouts_around(source.resolve()) if linked else []
    for checkout in linked:
        if checkout in own or checkout.top.parent.parent.parent == task_worktrees.resolve():
            return None
        if own and checkout.repository == own[0].repository:
            return checkout.top / source.resolve().relative_to(own[0].top)
    return None


def worktrees_in(top: Path) -> list[str]:
    """The relative paths of a checkout's linked worktrees that lie inside it."""
    checkout, top = checkout_at(top), top.resolve()
    records = checkout.repository.glob("worktrees/*/gitdir") if checkout else ()
    found = []
    for record in records:
        try:
            path = (record.parent / _path_in(record)).resolve().parent
        except OSError:
            continue
        if top in path.parents and is_worktree_of(path, top):
            found.append(path.relative_to(top).as_posix())
    return found


def _path_in(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).rstrip("\r\n")
