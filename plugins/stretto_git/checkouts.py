"""The folders in which a remote project's work is done."""

import json
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path

from stretto_hookspecs import StrettoError, listing

from . import lfs, submodules
from .command import git, gitlinks, merge
from .folder_changes import move_aside
from .mirror import Mirror
from .worktrees import Worktree

logger = logging.getLogger("stretto")

_START = "refs/worktree/stretto-start"
#: In the checkout's own part of .git: what the setup command changed in submodules.
_SET_UP_EDITS = "stretto-submodules.json"


class Checkout(Worktree):
    def __init__(self, mirror: Mirror, path: Path, data_dir: Path, keep: Path) -> None:
        super().__init__(mirror.path, "", path, data_dir, keep)
        self.mirror = mirror

    def create(self) -> None:
        """For the dispatch that it is named after, going on from the draft that an earlier launch left."""
        commit, draft = self.mirror.catch_up(), self.mirror.draft_of(self._path.name)
        self.switch_to(f"{draft}^" if draft else commit)

    def mark_ready(self, was_set_up: bool = False) -> None:
        super().mark_ready(was_set_up)
        if draft := self.mirror.draft_of(self._path.name):
            git(self._path, "read-tree", "-m", "-u", _START, draft)
            self._update_submodules(unless_at=gitlinks(self._path, _START))
        if paths := submodules.checked_out(self._path):
            edits = {path: submodules.edits(self._path / path) for path in paths}
            self._own_file(_SET_UP_EDITS).write_text(json.dumps(edits))

    def switch_to(self, commit: str) -> None:
        """Files that git ignores stay, so that a build need not start from nothing."""
        if not (self._path / ".git").exists():
            with self._lock():
                git(self._top, "worktree", "add", "--force", "--detach", "--no-checkout", self._path, commit)
        lfs.check_installed(self._path, commit)
        git(self._path, "reset", "--quiet", "--hard", commit)
        git(self._path, "clean", "--quiet", "-d", "--force", "--force")
        self._update_submodules(unless_at={})
        git(self._path, "update-ref", _START, "HEAD")

    def _update_submodules(self, unless_at: dict[str, str]) -> None:
        if paths := submodules.declared(self._path):
            wanted = gitlinks(self._path)
            if paths := [path for path in paths if wanted[path] != unless_at.get(path)]:
                with self._lock():
                    submodules.register(self._path, paths)
                submodules.update(self._path, paths, self.mirror.url)

    def _submodules(self) -> set[str]:
        return {*super()._submodules(), *submodules.declared(self._path)}

    def check_can_merge(self, conflicts: Sequence[str]) -> None:
        super().check_can_merge(conflicts)
        if paths := submodules.checked_out(self._path):
            record = self._own_file(_SET_UP_EDITS)
            set_up = json.loads(record.read_bytes()) if record.exists() else {}
            self._refuse([path for path in paths if submodules.edits(self._path / path) not in ("", set_up.get(path))])

    def _refuse(self, edited: list[str]) -> None:
        """Work in a submodule that its own remote lacks cannot be handed in. It is kept as a patch."""
        if not edited:
            return
        start, patches = gitlinks(self._path, _START), []
        for path in edited:
            patch = self._own_file("stretto.patch")
            patch.write_bytes(os.fsencode(submodules.edits(self._path / path, start.get(path, "HEAD")) + "\n"))
            patches.append(str(move_aside(patch, self._keep / f"{path}.patch")))
        raise StrettoError(
            "cannot_merge",
            f"The submodule {listing(edited)} has changes that its own remote lacks, so no other machine could get "
            f"them. Undo them, or commit and push them there, and report again. They are kept in {listing(patches)}.",
        )

    def as_commit(self, message: str) -> str:
        """What `changes` saw, as one commit on the one that the work began from."""
        start, tree = git(self._path, "rev-parse", _START), f"{self._handed_in}^{{tree}}"
        if paths := submodules.checked_out(self._path):
            known = gitlinks(self._path, start)
            self._refuse([path for path in paths if submodules.is_unpushed(self._path / path, known.get(path))])
        if self._base != start:
            # The products of the setup command stay behind.
            without = self.mirror.make_commit(f"{start}^{{tree}}", message, self._base)
            merged, conflicts = merge(self._top, without, self._handed_in)
            tree = tree if conflicts else merged
        commit = self.mirror.make_commit(tree, message, start)
        lfs.upload(self._path, self.mirror.url, start, commit)
        return commit

    def save_draft(self) -> None:
        """The dispatch may be launched again on another machine."""
        try:
            if self.is_ready and (self.changes() or self.mirror.draft_of(self._path.name)):
                self.mirror.save_draft(self._path.name, self.as_commit("Draft"))
        except StrettoError as error:
            # Raised, it would lose the attempt, and the agent would be launched again for as long as the fault lasts.
            logger.warning("The unfinished work of %s was not kept: %s", self._path.name, error.message)

    def clear_away(self) -> None:
        """Remove it, but for the ignored files that the task wrote, which no commit has."""
        try:
            if self.is_ready:
                self.changes()
                self.find_ignored()
                self.set_ignored_aside()
        except (StrettoError, OSError):
            self.move_to(self._keep / "checkout")  # They cannot be told from the rest.
        self.remove()

    def _lock(self) -> AbstractContextManager[object]:
        """With fetches too, which look at every worktree of the mirror."""
        return self.mirror.lock()


@contextmanager
def spare_folder(mirror: Mirror) -> Iterator[Path]:
    """For a command or an action: the first of the project's checkouts on this machine that is not in use."""
    from filelock import FileLock, Timeout

    folder = mirror.checkouts
    for number in count(1):
        lock = FileLock(folder / f"{number}.lock", blocking=False)
        with suppress(Timeout):
            lock.acquire()
            break
    try:
        yield folder / str(number)
    finally:
        lock.release()
