"""The folder in which a dispatch is worked on: made ready before the task, and looked at after it.

One is made inside a transaction. `prepare` and `inspect` are slow, and run between two.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..runs import boundaries, copies
from ..runs.dispatches import HOW_TO_RESOLVE, Conflict
from ..runs.scope import RunScope
from ..state.records import Dispatch
from ..state.run import Run
from ..storage.ledger import Transaction
from ..text import canonical
from .folder_changes import move_aside
from .source_tree import SourceFiles, differences
from .worktrees import Worktree

if TYPE_CHECKING:
    from .checkouts import Checkout


def checkout_of(tx: Transaction, run: Run, dispatch: Dispatch) -> Checkout:
    from .checkouts import Checkout
    from .remote import Remote

    folder = copies.work_folder(tx, run, dispatch)
    return Checkout(Remote(tx, run), folder, tx.ledger.data_dir, tx.folder / run.id / "set-aside" / dispatch.id)


def worktree_of(tx: Transaction, run: Run, name: str, prefix: str) -> Worktree:
    path, keep = copies.worktrees_folder(tx, run) / name, tx.folder / run.id / "set-aside" / name
    return Worktree(Path(run.folder), prefix, path, tx.ledger.data_dir, keep)


def rescue(tx: Transaction, run: Run, to: Path) -> list[Path]:
    """Before a run's folder is deleted: move out what is nowhere else, and remove the other worktrees."""
    rescued = []
    dispatches = (dispatch for dispatch in tx.project.dispatches.values() if dispatch.context == run.id)
    merged = {dispatch.worktree[0] for dispatch in dispatches if dispatch.worktree}
    merged -= {name for name, _ in run.worktrees.values()}
    prefixes = dict(run.worktrees.values())
    for path in sorted(copies.worktrees_folder(tx, run).glob("*")):
        worktree = worktree_of(tx, run, path.name, prefixes.get(path.name, ""))
        if path.name not in merged and worktree.holds_work():
            rescued.append(worktree.move_to(to / "worktrees" / path.name))
        else:
            worktree.remove()
    for path in sorted((tx.folder / run.id / "set-aside").glob("*")):
        rescued.append(move_aside(path, to / "set-aside" / path.name))
    return rescued


class Workplace:
    def __init__(self, tx: Transaction, run: Run, dispatch: Dispatch) -> None:
        assert dispatch.watch
        self._ledger = tx.ledger
        self._folder = Path(run.folder)
        self._may_write = boundaries.matcher(run.definition.roles[dispatch.role].writes or ())
        self._before = dispatch.watch.manifest and tx.blob(dispatch.watch.manifest)
        self._is_reused = dispatch.worktree is not None and dispatch.worktree[0] != dispatch.id
        self._conflicts = dispatch.conflicts
        self._in_folder: dict[str, str | None] = {}
        self._in_worktree: dict[str, str | None] = {}
        #: Where `hand_in` has put the ignored files that the task wrote and that could not come back.
        self.set_aside: list[str] = []
        self.worktree = worktree_of(tx, run, *dispatch.worktree) if dispatch.worktree and not run.branch else None

    def _manifest(self) -> dict[str, str]:
        files = SourceFiles(self._folder, self._ledger.data_dir, self._ledger.file_hashes)
        return {path: files[path] for path in files if not self._may_write(path)}

    def prepare(self) -> None:
        self._before = self._before or canonical(self._manifest())
        if self.worktree is None:
            return
        if not self.worktree.is_ready:
            self.worktree.create()
            self.worktree.mark_ready()
        elif self._is_reused:
            self._conflicts = self.worktree.catch_up()

    def facts(self, tx: Transaction) -> dict[str, Any]:
        """What `prepare` found, for its event."""
        return {"manifest": self._before and tx.put_blob(self._before), "conflicts": self._conflicts}

    def inspect(self) -> None:
        self._in_folder = differences(json.loads(self._before), self._manifest()) if self._before else {}
        if self.worktree and self.worktree.is_ready:
            self.worktree.check_can_merge(self._conflicts)
            self._in_worktree = self.worktree.changes()
            self.worktree.find_ignored()

    def is_outdated(self, run: Run) -> bool:
        """Whether it must be inspected again."""
        return False

    def hand_in(self, scope: RunScope, dispatch: Dispatch) -> Conflict | None:
        """Check what `inspect` found, and bring a worktree's changes back, or say why they conflict."""
        boundaries.check(scope, dispatch, self._in_folder, self._in_worktree)
        # The transaction's lock keeps two merges from meeting in the working folder.
        if self.worktree is None:
            return None
        if self._in_worktree and (conflicts := self.worktree.bring_back()):
            return Conflict(conflicts, f"That work has been merged into your folder. {HOW_TO_RESOLVE}")
        self.set_aside = self.worktree.bring_back_ignored()
        return None


class RemoteWorkplace(Workplace):
    """Its worker has made the checkout. The merge is pushed ahead, and counts if the run's code has not moved since."""

    def __init__(self, tx: Transaction, run: Run, dispatch: Dispatch) -> None:
        super().__init__(tx, run, dispatch)
        self._checkout = checkout_of(tx, run, dispatch)
        self._message = f"{dispatch.node.id} ({dispatch.role}, {dispatch.id})"
        self._ours = self._merged = run.commit
        self._conflicts = []

    def prepare(self) -> None:
        pass

    def inspect(self) -> None:
        checkout = self._checkout
        checkout.check_can_merge([])
        self._in_worktree = checkout.changes()
        checkout.find_ignored()
        if self._in_worktree:
            self._merged, self._conflicts = checkout.remote.offer(self._ours, checkout.as_commit(self._message))

    def is_outdated(self, run: Run) -> bool:
        return bool(self._in_worktree) and run.commit != self._ours

    def hand_in(self, scope: RunScope, dispatch: Dispatch) -> Conflict | None:
        boundaries.check(scope, dispatch, {}, self._in_worktree)
        if self._conflicts:
            advice = f"Your folder now has that work. Make yours again; `git show {self._merged}` has them."
            return Conflict(self._conflicts, advice)
        self.set_aside = self._checkout.set_ignored_aside()
        if self._in_worktree:
            scope.note("source.moved", {"commit": self._merged, "dispatch": dispatch.id})
        return None
