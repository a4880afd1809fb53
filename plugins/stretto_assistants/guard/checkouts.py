"""Which copy of a repository a path lies in. It reads git's own files, so that it costs no process."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def _checkouts(path: str) -> Iterator[tuple[str, str, bool]]:
    """From the innermost outwards: its top, the .git that all copies share, and whether it is a linked worktree."""
    if not os.path.isabs(path):  # A remote project's source is a URL.
        return
    top = os.path.realpath(path)
    while True:
        own = os.path.join(top, ".git")
        if os.path.isdir(own):
            yield top, os.path.realpath(own), False
        elif pointer := _path_in(own):
            own = os.path.join(top, pointer.removeprefix("gitdir: "))
            common = _path_in(os.path.join(own, "commondir"))
            yield top, os.path.realpath(os.path.join(own, common)), bool(common)
        if top == (top := os.path.dirname(top)):
            return


def _path_in(file: str) -> str:
    try:
        with open(file, "rb") as opened:
            return os.fsdecode(opened.read(4096)).rstrip("\r\n")
    except OSError:
        return ""


def worktree_around(path: str) -> str | None:
    """The top of the linked worktree that holds it."""
    return next((top for top, _, is_linked in _checkouts(path) if is_linked), None)


def has_worktrees(path: str) -> bool:
    return any(os.path.isdir(os.path.join(repository, "worktrees")) for _, repository, _ in _checkouts(path))


def twin_in(folder: str, path: str) -> str | None:
    """If the path lies in another copy of the folder's repository, the same path in the folder's copy."""
    for own_top, own_repository, _ in _checkouts(folder):
        top = next((top for top, repository, _ in _checkouts(path) if repository == own_repository), own_top)
        if os.path.samefile(top, own_top):
            break
        return os.path.normpath(os.path.join(own_top, os.path.relpath(os.path.realpath(path), top)))
    return None
