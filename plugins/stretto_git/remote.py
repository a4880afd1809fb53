"""A project that is a git URL. Each run has a branch there, and each piece of work a checkout."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from stretto_hookspecs import ChangedFile, Place, Share, Span, StrettoError, Workspace, WorkspaceRequest, quoted

from .base import GitWorkspace

if TYPE_CHECKING:
    from .checkouts import Checkout
    from .mirror import Mirror
    from .trees import Snapshot, Trees

_BRANCH = re.compile(r"(?!.*(\.\.|//))\w[\w./-]*(?<![./])")


class RemoteWorkspace(GitWorkspace):
    def __init__(self, request: WorkspaceRequest, fallback: Workspace) -> None:
        super().__init__(request, fallback)
        # The time keeps it apart from the branch of an earlier project on the same remote.
        self._branch = f"stretto/{request.context}-{request.started_at % 16**6:06x}"
        self.description = (
            f"the branch {self._branch} of {request.source}; make that branch if it is not there. Pull it before you "
            "start, and push to it before you report: checks run on what was pushed"
        )

    def check_source(self) -> None:
        given = self._request.source
        url, has_branch, branch = given.partition("#")
        try:
            parts = urlsplit(url)
        except ValueError:
            raise StrettoError("invalid_path", "That is not a git URL. Give the one that you clone from.") from None
        if parts.password or parts.query or (parts.username and parts.scheme.startswith("http")):
            raise StrettoError(
                "invalid_path",
                "A git URL is recorded for good, so it cannot hold credentials. Give it without them, and let each "
                "worker have an SSH key or a credential helper.",
            )
        if not given.isprintable() or len(given) > 1000 or (has_branch and not _BRANCH.fullmatch(branch)):
            message = f"{quoted(given, 300)} is not a git URL, with or without #BRANCH. Mend it."
            raise StrettoError("invalid_path", message)

    def facts(self, version: str | None) -> Mapping[str, Any]:
        return {"branch": self._branch, "commit": version}

    def choose_place(self, dispatch: str, earlier: Any, wish: Literal["shared", "any", "own"]) -> Any:
        """An earlier checkout is gone or on another machine, and an assistant has a clone of its own."""
        return None if wish == "shared" else [dispatch, ""]

    def place(self, value: Any, dispatch: str) -> Place:
        from .places import TaskCheckout

        return TaskCheckout(self._checkout(self._worktrees / dispatch))

    def kept(self, label: str) -> Mapping[str, str] | None:
        from .command import tree_ids

        mirror = self._mirror()
        commit = self._commit(mirror, label, mirror.catch_up if label == "" else mirror.current)
        return tree_ids(mirror.path, commit) if commit else None

    def read(self, label: str, path: str) -> bytes | None:
        from .command import read_blob

        mirror = self._mirror()
        commit = self._commit(mirror, label, mirror.current)
        return read_blob(mirror.path, commit, path) if commit else None

    def _commit(self, mirror: "Mirror", label: str, present: Callable[[], str]) -> str | None:
        """The branch's commits are the snapshots."""
        from .trees import is_commit_id

        if label == "start":
            return mirror.start_of(present())
        if is_commit_id(label):
            return mirror.commit_of(label) if mirror.current() else None
        return present() if label == "" else None

    def changes(self, old: str, new: str) -> Sequence[ChangedFile] | None:
        from . import diffs

        with suppress(StrettoError, OSError, KeyError):
            trees, found = self._find_all([old, new])
            return diffs.changes(trees, found[old], found[new])
        return None

    def diff(self, old: str, new: str, first: Sequence[str] = (), *, to_apply: bool = False) -> bytes | None:
        from . import diffs

        with suppress(StrettoError, OSError, KeyError):
            trees, found = self._find_all([old, new])
            return diffs.diff(trees, found[old], found[new], first, "" if to_apply else None)
        return None

    def share(self, own: Sequence[Span], others: Sequence[Span], until: str) -> Share | None:
        from .command import git
        from .timeline import Timeline

        with suppress(StrettoError, OSError):
            mirror = self._mirror()
            history = git(mirror.path, "rev-list", "--topo-order", "--reverse", mirror.current(), "--").split()
            versions = {label for span in (*own, *others) for label in (span.before, span.after)}
            labels = ["start", *(id for id in history if id in versions)]
            return Timeline(*self._find_all(labels), own, others).share()
        return None

    def _find_all(self, labels: Sequence[str]) -> tuple["Trees", dict[str, "Snapshot"]]:
        from .trees import Snapshot, Trees, is_commit_id

        mirror = self._mirror()
        trees, present = Trees(mirror.path), mirror.current()
        names = {
            label: label if is_commit_id(label) else self._commit(mirror, label, lambda: present) for label in labels
        }
        commits = zip(names, trees.read(name or "0" * 40 for name in names.values()), strict=True)
        return trees, {label: Snapshot(commit.split()[1].decode(), {}, 0) for label, commit in commits if commit}

    @contextmanager
    def borrow(self, *, at_start: bool = False) -> Iterator[Place]:
        from .checkouts import spare_folder
        from .places import BorrowedCheckout

        mirror = self._mirror()
        commit = mirror.catch_up()
        commit = mirror.start_of(commit) if at_start else commit
        with spare_folder(mirror) as path:
            checkout = self._checkout(path)
            checkout.switch_to(commit)
            yield BorrowedCheckout(checkout, commit)

    def discard(self, landed: Collection[Any], unlanded: Collection[Any], move_to: Path | None) -> Sequence[Path]:
        """Each job removes its own checkout, so one that is still there was left by a kill."""
        if move_to is None:
            return ()
        moved = []
        for path in sorted(self._worktrees.glob("*")):
            if (checkout := self._checkout(path)).holds_work():
                moved.append(checkout.move_to(move_to / "worktrees" / path.name))
            else:
                checkout.remove()
        self._mirror().delete()
        return moved

    def _mirror(self) -> "Mirror":
        from .mirror import Mirror

        return Mirror(self._request, self._branch)

    def _checkout(self, path: Path) -> "Checkout":
        from .checkouts import Checkout

        return Checkout(self._mirror(), path, self._request.data_dir, self._set_aside / path.name)
