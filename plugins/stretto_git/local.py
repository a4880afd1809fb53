"""A project that is a folder. Whatever git cannot do for it is left to the workspace that came before."""

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from stretto_hookspecs import ChangedFile, Place, Replaced, Share, Span, StrettoError, Workspace, WorkspaceRequest

from .base import GitWorkspace

if TYPE_CHECKING:
    from .scratch.worktree import WorktreeEnvironment
    from .snapshots import Snapshots
    from .worktrees import Worktree

_CACHE_SECONDS = 30


class PrefixCache:
    """Whether a folder can have worktrees takes a scan of it, and is asked at each step for as long as a task waits."""

    def __init__(self) -> None:
        self._answers: dict[tuple[str, str, int], tuple[float, str | None]] = {}

    def prefix_of(self, request: WorkspaceRequest) -> str | None:
        from .worktrees import project_prefix

        key, now = (request.source, request.context, request.started_at), time.monotonic()
        answers = {key: answer for key, answer in self._answers.items() if now - answer[0] < _CACHE_SECONDS}
        if key not in answers:
            prefix = project_prefix(Path(request.source))
            answers[key] = time.monotonic(), prefix
            self._answers = answers  # Replaced whole, since other projects' threads read it.
        return answers[key][1]


class LocalWorkspace(GitWorkspace):
    """A place is `[name, prefix]`: the dispatch that first had the worktree, and the folder's path in it."""

    def __init__(self, request: WorkspaceRequest, fallback: Workspace, prefixes: PrefixCache) -> None:
        super().__init__(request, fallback)
        self._prefixes = prefixes

    def check_source(self) -> None:
        self._fallback.check_source()

    def other_folder(self, inside: Path) -> Path | None:
        from .linked_worktrees import other_folder

        return other_folder(inside, Path(self._request.source), self._request.data_dir / self._request.project)

    def make_folder(self, never_started: Sequence[str] = ()) -> Path:
        from .run_worktrees import make_worktree

        return make_worktree(self._request, never_started)

    def own_place(self) -> "WorktreeEnvironment | None":
        if (origin := self._request.origin) is None:
            return None
        from .branches import why_gone
        from .scratch.worktree import WorktreeEnvironment

        if not (folder := Path(self._request.source)).is_dir():
            raise StrettoError("no_workspace", why_gone(self._request))
        return WorktreeEnvironment(Path(origin), folder, self._request.data_dir, set(self.files(Path(origin))))

    def give_up_folder(self) -> None:
        from .run_worktrees import clear_if_untouched

        clear_if_untouched(self._request)

    def position(self) -> Any:
        from .branches import position

        return position(self._request)

    def displacement(self) -> str | None:
        from .branches import displacement

        return displacement(self._request)

    def facts(self, version: str | None) -> Mapping[str, Any]:
        known = {key: value for key, value in (self._request.position or {}).items() if value}
        return {**self._fallback.facts(version), **known}

    def choose_place(self, dispatch: str, earlier: Any, wish: Literal["shared", "any", "own"]) -> Any:
        if _is_worktree(earlier):
            return earlier
        if earlier is None and wish == "own" and (prefix := self._prefixes.prefix_of(self._request)) is not None:
            return [dispatch, prefix]
        return self._fallback.choose_place(dispatch, earlier, wish)

    def place(self, value: Any, dispatch: str) -> Place:
        if not _is_worktree(value):
            return self._fallback.place(value, dispatch)
        from .places import WorktreePlace

        return WorktreePlace(self._worktree(*value), is_reused=value[0] != dispatch, environment=self._environment_for)

    def snapshot(self, label: str) -> str | None:
        return self._snapshots().take(label)

    def carry_on(self, context: str) -> None:
        self._snapshots().carry_on(context)

    def changes(self, old: str, new: str) -> Sequence[ChangedFile] | None:
        return self._snapshots().changes(old, new)

    def diff(self, old: str, new: str, first: Sequence[str] = (), *, to_apply: bool = False) -> bytes | None:
        return self._snapshots().diff(old, new, first, to_apply)

    def share(self, own: Sequence[Span], others: Sequence[Span], until: str) -> Share | None:
        return self._snapshots().share(own, others, until)

    def undo(self, own: Sequence[Span], others: Sequence[Span]) -> Replaced:
        from .rewinding import Rewinder

        return Rewinder(self._request, self._snapshots()).undo(own, others)

    def bring_back(self, copy: int) -> Replaced:
        from .rewinding import Rewinder

        return Rewinder(self._request, self._snapshots()).bring_back(copy)

    def kept(self, label: str) -> Mapping[str, str] | None:
        return self._snapshots().ids(label)

    def read(self, label: str, path: str) -> bytes | None:
        return self._snapshots().read(label, path)

    def prune(self, open_runs: Collection[str]) -> None:
        self._snapshots().prune(open_runs)

    def ignored_files(self) -> Sequence[str]:
        from .ignored_source import ignored_source

        folder = Path(self._request.source)
        return ignored_source(folder, set(self.files(folder)), -1, self._request.data_dir)

    def ignored_since(self, label: str) -> Sequence[str]:
        from .ignored_source import ignored_source

        folder, found = Path(self._request.source), self._snapshots().find(label)
        return ignored_source(folder, set(self.files(folder)), found.taken_at, self._request.data_dir) if found else ()

    def borrow(self, *, at_start: bool = False) -> AbstractContextManager[Place]:
        from .scratch.checkout import scratch_checkout

        snapshots = self._snapshots()
        if (found := snapshots.find("start" if at_start else "")) is None:
            message = "There is no snapshot of that code. Check with `stretto doctor` that git is installed."
            raise StrettoError("no_workspace", message)
        return scratch_checkout(
            self._request, snapshots, found, list(self.files(Path(self._request.source))), self._within()
        )

    def discard(self, landed: Collection[Any], unlanded: Collection[Any], move_to: Path | None) -> Sequence[Path]:
        merged, unmerged = dict(filter(_is_worktree, landed)), dict(filter(_is_worktree, unlanded))
        moved = []
        for name, prefix in sorted((merged | unmerged).items()):
            worktree = self._worktree(name, prefix)
            if name not in unmerged or not worktree.holds_work():
                worktree.remove()
            elif move_to:
                moved.append(worktree.move_to(move_to / "worktrees" / name))
        if move_to:
            from .rewinding import Rewinder
            from .run_worktrees import rescue_all
            from .scratch.checkout import remove_leftovers

            moved += [] if self._request.context else rescue_all(self._request, move_to / "worktrees")
            moved += Rewinder(self._request, self._snapshots()).rescue(move_to / "rewound")
            self._snapshots().delete()
            remove_leftovers(self._request)
        landed, unlanded = ([value for value in values if not _is_worktree(value)] for values in (landed, unlanded))
        return [*moved, *self._fallback.discard(landed, unlanded, move_to)]

    def _within(self) -> "WorktreeEnvironment | None":
        if place := self.own_place():
            place.prepare(None)
        return place

    def _environment_for(self, folder: Path) -> "WorktreeEnvironment":
        """That of a task's worktree."""
        from .scratch.worktree import WorktreeEnvironment

        source = Path(self._request.source)
        return WorktreeEnvironment(source, folder, self._request.data_dir, set(self.files(source)), self._within())

    def _snapshots(self) -> "Snapshots":
        from .snapshots import Snapshots

        return Snapshots(self._request, self._fallback)

    def _worktree(self, name: str, prefix: str) -> "Worktree":
        from .worktrees import Worktree

        request = self._request
        return Worktree(Path(request.source), prefix, self._worktrees / name, request.data_dir, self._set_aside / name)


def _is_worktree(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and str(value[0]).startswith("dispatch-")
