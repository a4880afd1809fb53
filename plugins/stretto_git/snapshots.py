"""A run's snapshots of a local folder. Each is a commit in the project's private store, at refs/runs/RUN/LABEL."""

import json
import logging
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from stretto_hookspecs import ChangedFile, StrettoError, Workspace, WorkspaceRequest, listing

from . import diffs
from .command import is_installed, read_blob, tree_ids
from .snapshot_store import LARGEST_NEW_FILE, SnapshotStore

logger = logging.getLogger("stretto")

NO_GIT = "git is not installed, so the source has no snapshots, and no check can run on a copy of it. Install git."
#: Pruning rewrites the store, so it waits until twice as many runs have ended.
ENDED_RUNS_KEPT = 10
_LABEL = re.compile(r"[\w-]+")


class Snapshot(NamedTuple):
    tree: str
    #: Path → stamp, of the files that were not kept.
    left_out: dict[str, str]
    #: In nanoseconds, by the clock that dates files.
    taken_at: int


class Snapshots:
    def __init__(self, request: WorkspaceRequest, fallback: Workspace) -> None:
        self._source, self._run = Path(request.source), request.context or "none"
        path = request.data_dir / request.project / ".snapshots"
        self._store = SnapshotStore(path, self._source, request.data_dir, fallback, self._run if request.origin else "")
        self._has_project = bool(request.project)
        #: An empty file for each run that has snapshots, dated like its last.
        self._runs = path / "runs"

    def take(self, label: str) -> str | None:
        """Returns a warning if not everything was kept."""
        if not is_installed():
            return NO_GIT
        try:
            with self._store.locked():
                self._runs.mkdir(exist_ok=True)
                (self._runs / self._run).touch()
                if label == "start":  # A restored backup gives a run's id out again.
                    self._forget([self._run])
                tree, *facts = snapshot = self._present()
                commit = self._store.git("commit-tree", tree, stdin=json.dumps(facts))
                self._store.git("update-ref", f"refs/runs/{self._run}/{label}", commit)
        except (StrettoError, OSError) as error:
            logger.warning("No snapshot of %s was kept: %s", self._source, error)
            return f"No snapshot of the source was kept: {error}"
        if snapshot.left_out:
            why = f"unreadable, or over {LARGEST_NEW_FILE >> 20} MB and not tracked by git"
            return f"Snapshots of the source leave out {listing(sorted(snapshot.left_out))} ({why})."
        return None

    def find(self, label: str) -> Snapshot | None:
        """The label "" stands for the source as it is now."""
        if not (self._has_project and is_installed()):
            return None
        with suppress(StrettoError, OSError):
            if label == "":
                with self._store.locked():
                    return self._present()
            if _LABEL.fullmatch(label):
                commit = self._store.git("cat-file", "commit", f"refs/runs/{self._run}/{label}")
                return Snapshot(commit.split(maxsplit=2)[1], *json.loads(commit.partition("\n\n")[2]))
        return None

    def ids(self, label: str) -> dict[str, str] | None:
        with suppress(StrettoError):
            if found := self.find(label):
                return tree_ids(self._store.path, found.tree, self._store.variables) | found.left_out
        return None

    def read(self, label: str, path: str) -> bytes | None:
        found = self.find(label)
        return read_blob(self._store.path, found.tree, path, self._store.variables) if found else None

    def carry_on(self, run: str) -> None:
        with suppress(StrettoError, OSError), self._store.locked():
            (self._runs / self._run).touch()
            self._forget([self._run])
            self._store.git("update-ref", f"refs/runs/{self._run}/start", f"refs/runs/{run}/start")

    def changes(self, old: str, new: str) -> list[ChangedFile] | None:
        before, after = self.find(old), self.find(new)
        return (
            diffs.changes(self._store.path, before.tree, after.tree, self._store.variables)
            if before and after
            else None
        )

    def diff(self, old: str, new: str, first: Sequence[str]) -> bytes | None:
        before, after = self.find(old), self.find(new)
        return (
            diffs.diff(self._store.path, before.tree, after.tree, first, self._store.variables)
            if before and after
            else None
        )

    def check_out(self, snapshot: Snapshot, folder: Path, index: Path) -> dict[str, str]:
        """Write its files into an empty folder, and give their ids. `index` is a free name for git's use."""
        with self._store.locked():
            self._store.git_in(folder, index, "read-tree", "--reset", "-u", snapshot.tree)
            return tree_ids(self._store.path, snapshot.tree, self._store.variables)

    def prune(self, open_runs: Collection[str]) -> None:
        if not self._runs.exists():
            return
        with suppress(StrettoError, OSError), self._store.locked():
            ended = [marker for marker in self._runs.iterdir() if marker.name not in open_runs]
            if len(ended) >= 2 * ENDED_RUNS_KEPT:
                old = sorted(ended, key=lambda marker: marker.stat().st_mtime_ns)[:-ENDED_RUNS_KEPT]
                self._forget([marker.name for marker in old])
                for marker in old:
                    (self._store.path / f"index-{marker.name}").unlink(missing_ok=True)
                self._store.collect_garbage()
                for marker in old:
                    marker.unlink()

    def delete(self) -> None:
        self._store.delete()

    def _present(self) -> Snapshot:
        (clock := self._store.path / "clock").touch()
        tree, left_out = self._store.write_tree()
        return Snapshot(tree, left_out, clock.stat().st_mtime_ns)

    def _forget(self, runs: list[str]) -> None:
        if refs := self._store.git(
            "for-each-ref", "--format=delete %(refname)", *(f"refs/runs/{run}/" for run in runs)
        ):
            self._store.git("update-ref", "--stdin", stdin=f"{refs}\n")
