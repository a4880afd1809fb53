"""A run's snapshots of a local folder. Each is a commit in the project's private store, at refs/runs/RUN/LABEL."""

import logging
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from stretto_hookspecs import ChangedFile, Share, Span, StrettoError, Workspace, WorkspaceRequest, listing

from . import diffs
from .command import is_installed, read_blob, tree_ids
from .snapshot_store import LARGEST_NEW_FILE, SnapshotStore
from .trees import Snapshot, Trees, is_commit_id, prefix_of

logger = logging.getLogger("stretto")

NO_GIT = "git is not installed, so the source has no snapshots, and no check can run on a copy of it. Install git."
WHY_NONE = (
    "Those of old runs are pruned, a backup holds none, and none are taken without git, for a pack with neither "
    '"writes" nor a check of the source, or by Stretto 0.1.'
)
#: Pruning rewrites the store, so it waits until twice as many runs have ended.
ENDED_RUNS_KEPT = 10
_LABEL = re.compile(r"[\w-]+")


class Snapshots:
    def __init__(self, request: WorkspaceRequest, fallback: Workspace) -> None:
        self._source, self._run = Path(request.source), request.context or "none"
        path = request.data_dir / request.project / ".snapshots"
        self.store = SnapshotStore(path, self._source, request.data_dir, fallback, self._run if request.origin else "")
        self.trees = Trees(path)
        self._project_folder = Path(request.origin or request.source)
        self._has_project = bool(request.project)
        #: An empty file for each run that has snapshots, dated like its last.
        self._runs = path / "runs"

    def take(self, label: str) -> str | None:
        """Returns a warning if not everything was kept."""
        if not is_installed():
            return NO_GIT
        try:
            with self.store.locked():
                self._runs.mkdir(exist_ok=True)
                (self._runs / self._run).touch()
                if label == "start":  # A restored backup gives a run's id out again.
                    self._forget([self._run])
                commit = self.trees.commit(snapshot := self.present())
                self.store.git("update-ref", f"refs/runs/{self._run}/{label}", commit)
        except (StrettoError, OSError) as error:
            logger.warning("No snapshot of %s was kept: %s", self._source, error)
            return f"No snapshot of the source was kept: {error}"
        if snapshot.left_out:
            why = f"unreadable, or over {LARGEST_NEW_FILE >> 20} MB and not tracked by git"
            return f"Snapshots of the source leave out {listing(sorted(snapshot.left_out))} ({why})."
        return None

    def find(self, label: str) -> Snapshot | None:
        """The label "" stands for the source as it is now."""
        with suppress(StrettoError, OSError):
            return self.find_all([label]).get(label)
        return None

    def find_all(self, labels: Sequence[str]) -> dict[str, Snapshot]:
        """Those that are there, oldest first."""
        if not (self._has_project and is_installed()):
            return {}
        found = {}
        if names := {label: self._name(label) for label in labels if _LABEL.fullmatch(label)}:
            for label, commit in zip(names, self.trees.read(names.values()), strict=True):
                if commit:
                    found[label] = Snapshot.of(commit)
        found = dict(sorted(found.items(), key=lambda item: item[1].taken_at))
        if "" in labels:
            with self.store.locked():
                found[""] = self.present()
        return found

    def _name(self, label: str) -> str:
        return label if is_commit_id(label) else f"refs/runs/{self._run}/{label}"

    def ids(self, label: str) -> dict[str, str] | None:
        with suppress(StrettoError):
            if found := self.find(label):
                return tree_ids(self.store.path, found.tree, self.store.variables) | found.left_out
        return None

    def read(self, label: str, path: str) -> bytes | None:
        found = self.find(label)
        return read_blob(self.store.path, found.tree, path, self.store.variables) if found else None

    def carry_on(self, run: str) -> None:
        with suppress(StrettoError, OSError), self.store.locked():
            (self._runs / self._run).touch()
            self._forget([self._run])
            self.store.git("update-ref", f"refs/runs/{self._run}/start", f"refs/runs/{run}/start")

    def changes(self, old: str, new: str) -> list[ChangedFile] | None:
        with suppress(StrettoError, OSError, KeyError):
            found = self.find_all([old, new])
            return diffs.changes(self.trees, found[old], found[new])
        return None

    def diff(self, old: str, new: str, first: Sequence[str], to_apply: bool) -> bytes | None:
        with suppress(StrettoError, OSError, KeyError):
            found = self.find_all([old, new])
            prefix = prefix_of(self._project_folder) if to_apply else None
            return diffs.diff(self.trees, found[old], found[new], first, prefix)
        return None

    def share(self, own: Sequence[Span], others: Sequence[Span], until: str) -> Share | None:
        from .timeline import Timeline, labels_of

        with suppress(StrettoError, OSError):
            found = self.find_all(["start", *labels_of([*own, *others]), until])
            if "start" in found and until in found:
                return Timeline(self.trees, found, own, others).share()
        return None

    def check_out(self, snapshot: Snapshot, folder: Path, index: Path) -> dict[str, str]:
        """Write its files into an empty folder, and give their ids. `index` is a free name for git's use."""
        with self.store.locked():
            self.store.git_in(folder, index, "read-tree", "--reset", "-u", snapshot.tree)
            return tree_ids(self.store.path, snapshot.tree, self.store.variables)

    def prune(self, open_runs: Collection[str]) -> None:
        if not self._runs.exists():
            return
        with suppress(StrettoError, OSError), self.store.locked():
            ended = [marker for marker in self._runs.iterdir() if marker.name not in open_runs]
            if len(ended) >= 2 * ENDED_RUNS_KEPT:
                old = sorted(ended, key=lambda marker: marker.stat().st_mtime_ns)[:-ENDED_RUNS_KEPT]
                self._forget([marker.name for marker in old])
                for marker in old:
                    (self.store.path / f"index-{marker.name}").unlink(missing_ok=True)
                self.store.collect_garbage()
                for marker in old:
                    marker.unlink()

    def delete(self) -> None:
        self.store.delete()

    def present(self) -> Snapshot:
        """The caller holds the store's lock."""
        (clock := self.store.path / "clock").touch()
        tree, left_out = self.store.write_tree()
        return Snapshot(tree, left_out, clock.stat().st_mtime_ns)

    def _forget(self, runs: list[str]) -> None:
        if refs := self.store.git("for-each-ref", "--format=delete %(refname)", *(f"refs/runs/{run}/" for run in runs)):
            self.store.git("update-ref", "--stdin", stdin=f"{refs}\n")
