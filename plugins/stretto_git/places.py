"""Worktrees and checkouts, as the places that the engine works with."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from stretto_hookspecs import Guard, Landing, Place, listing

from .checkouts import Checkout
from .worktrees import HOW_TO_RESOLVE, Worktree

if TYPE_CHECKING:
    from .scratch.worktree import WorktreeEnvironment

Outcome = Literal["landed", "interrupted", "ended"]
_NO_STASH = Guard(
    name="worktree",
    deny_commands=["git stash"],
    reason="What is stashed in a worktree does not come back. Copy it to a temporary folder instead.",
)


def _set_up(worktree: Worktree, set_up: Callable[[], None] | None) -> None:
    if set_up:
        set_up()
    worktree.mark_ready(was_set_up=set_up is not None)


class WorktreePlace(Place):
    """A task's worktree of a local project. It lasts until its work has been merged into the working folder."""

    guards = (_NO_STASH,)

    def __init__(
        self, worktree: Worktree, is_reused: bool, environment: Callable[[Path], "WorktreeEnvironment"]
    ) -> None:
        self._worktree, self._is_reused, self._make_environment = worktree, is_reused, environment
        self._environment: WorktreeEnvironment | None = None
        self._changes: Mapping[str, str | None] = {}
        self.folder = worktree.folder
        self.description = f"{self.folder}, a git worktree of your own"

    def prepare(self, set_up: Callable[[], None] | None) -> None:
        if is_new := not self._worktree.is_ready:
            self._worktree.create()
        if is_new or self._environment is None:
            self._environment = environment = self._make_environment(self.folder)
            has_additions = environment.narrow()
            environment.prepare(set_up if is_new else None)
            self.doubt = environment.doubt
            if is_new:
                self._worktree.mark_ready(was_set_up=set_up is not None or has_additions)

    def command(self, argv: Sequence[str], path: str) -> tuple[Sequence[str], Mapping[str, str | None]]:
        assert self._environment
        found, self.doubt = self._environment.command(argv, path), self._environment.doubt
        return found

    def shell_line(self, argv: Sequence[str], path: str) -> str:
        assert self._environment
        line, self.doubt = self._environment.shell_line(argv, path), self._environment.doubt
        return line

    def translate(self, text: str) -> str:
        return self._environment.translate(text) if self._environment else text

    def update(self) -> Sequence[str]:
        if self._is_reused and self._worktree.is_ready:
            return self._worktree.catch_up()
        self.prepare(None)
        return ()

    def inspect(self, title: str, version: str | None, conflicts: Sequence[str]) -> Mapping[str, str | None]:
        if self._worktree.is_ready:
            self._worktree.check_can_merge(conflicts)
            self._changes = self._worktree.changes()
            self._worktree.find_ignored()
        return self._changes

    def land(self) -> Landing:
        if self._changes and (conflicts := self._worktree.bring_back()):
            return Landing(conflicts=conflicts, advice=f"That work has been merged into your folder. {HOW_TO_RESOLVE}")
        return Landing(set_aside=self._worktree.bring_back_ignored())

    def leave(self, outcome: Outcome) -> None:
        if outcome == "landed":
            self._worktree.remove()


class _CheckoutPlace(Place):
    """`inspect` pushes the merge ahead. It counts only once the engine has recorded what `land` gives."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._merged: str | None = None
        self._conflicts: list[str] = []
        self.folder, self.description = checkout.folder, str(checkout.folder)

    def inspect(self, title: str, version: str | None, conflicts: Sequence[str]) -> Mapping[str, str | None]:
        if changes := self._checkout.changes():
            self._merged, self._conflicts = self._checkout.mirror.offer(version, self._checkout.as_commit(title))
        return changes

    def land(self) -> Landing:
        if self._conflicts:
            advice = f"Your folder now has that work. Make yours again; `git show {self._merged}` has them."
            return Landing(conflicts=self._conflicts, advice=advice)
        return Landing(version=self._merged)

    def leave(self, outcome: Outcome) -> None:
        if outcome == "landed":
            self._checkout.mirror.publish()


class BorrowedCheckout(_CheckoutPlace):
    """For a command or an action. Its ignored files stay, for the next build."""

    def __init__(self, checkout: Checkout, version: str) -> None:
        super().__init__(checkout)
        self.version = version

    def prepare(self, set_up: Callable[[], None] | None) -> None:
        _set_up(self._checkout, set_up)


class TaskCheckout(_CheckoutPlace):
    """It lasts for one launch of an agent. However that ends, the ignored files that the agent wrote are set aside."""

    guards = (_NO_STASH,)

    def __init__(self, checkout: Checkout) -> None:
        super().__init__(checkout)
        self.description += ", a git worktree of your own, from which files that git ignores do not come back"

    def prepare(self, set_up: Callable[[], None] | None) -> None:
        self._checkout.clear_away()
        self._checkout.create()
        _set_up(self._checkout, set_up)

    def inspect(self, title: str, version: str | None, conflicts: Sequence[str]) -> Mapping[str, str | None]:
        self._checkout.check_can_merge(())
        changes = super().inspect(title, version, conflicts)
        self._checkout.find_ignored()
        return changes

    def land(self) -> Landing:
        landing, set_aside = super().land(), self._checkout.set_ignored_aside()
        if landing.conflicts:
            kept = f" The ignored files that you wrote are in {listing(set_aside)}." if set_aside else ""
            return Landing(conflicts=landing.conflicts, advice=landing.advice + kept)
        return Landing(version=landing.version, set_aside=set_aside)

    def leave(self, outcome: Outcome) -> None:
        if outcome == "interrupted":
            self._checkout.save_draft()
        super().leave(outcome)
        self._checkout.clear_away()
