"""Recognises the folders that `git worktree add` made. It reads git's own files, so that it costs no process."""

import os
from pathlib import Path
from typing import NamedTuple

from stretto_hookspecs import StrettoError


class Checkout(NamedTuple):
    top: Path
    #: The repository's .git, which all of its worktrees share.
    repository: Path
    is_linked: bool


def checkout_at(top: Path) -> Checkout | None:
    try:
        own = top / ".git"
        if not own.is_dir():
            own = top / _path_in(own).removeprefix("gitdir: ")
        if (own / "commondir").is_file():
            return Checkout(top, (own / _path_in(own / "commondir")).resolve(), True)
        return Checkout(top, own.resolve(), False)
    except (OSError, ValueError):
        return None


def checkouts_around(folder: Path) -> list[Checkout]:
    """From the innermost outwards."""
    return [found for top in (folder, *folder.parents) if (found := checkout_at(top))]


def is_worktree_of(path: Path, folder: Path) -> bool:
    """Whether `path` is the top of a linked worktree of a repository that holds `folder`."""
    inner = checkout_at(path)
    return bool(inner and inner.is_linked and inner.repository in (c.repository for c in checkouts_around(folder)))


def check_not_in_worktree(folder: Path, source: Path, data_dir: Path) -> None:
    """Refuse work in a linked worktree of the source's repository, other than the source's own or a task's."""
    linked = [checkout for checkout in checkouts_around(folder.resolve()) if checkout.is_linked]
    own = checkouts_around(source.resolve()) if linked else []
    for checkout in linked:
        if checkout in own or data_dir.resolve() in checkout.top.parents:
            return
        if own and checkout.repository == own[0].repository:
            raise StrettoError(
                "other_worktree",
                f"This call comes from the git worktree {checkout.top}, but the project's checks run in {source} and "
                f"would not see what is changed here. Bring any changes over and work in {source}, in a session "
                "started there. Or make this worktree a project of its own, with project_init or `stretto init NAME`.",
            )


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
