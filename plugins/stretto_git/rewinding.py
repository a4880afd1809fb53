"""Writes earlier code into a run's folder.

What it replaces is first kept at refs/replaced/RUN/NUMBER, which is never pruned: a commit of those files as they were,
whose parent has them as they were written.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from stretto_hookspecs import Replaced, Span, StrettoError, WorkspaceRequest, listing

from .folder_changes import Change, InTheWay, Writer, changing, move_aside, version
from .ignore_rules import were_ignored
from .snapshots import Snapshots
from .timeline import Timeline, labels_of
from .trees import NOT_KEPT, Edit, Entry, Snapshot


class Rewinder:
    def __init__(self, request: WorkspaceRequest, snapshots: Snapshots) -> None:
        self._request, self._folder = request, Path(request.source)
        self._snapshots, self._trees = snapshots, snapshots.trees
        self._refs = f"refs/replaced/{request.context}"

    def undo(self, own: Sequence[Span], others: Sequence[Span]) -> Replaced:
        with self._writing() as writer:
            found = self._snapshots.find_all(["start", *labels_of([*own, *others])])
            if "start" not in found:
                message = f"{self._request.context} has no snapshots any more, or never had. Rewind without the code."
                raise StrettoError("no_snapshot", message)
            present = found[""] = self._snapshots.present()
            timeline = Timeline(self._trees, found, own, others)
            edits = timeline.undoing()
            spared = {path for path, edit in edits.items() if any(side and side.mode == NOT_KEPT for side in edit)}
            new, then = [path for path, edit in edits.items() if not edit.new], self._entries(timeline.outset)
            spared |= were_ignored(self._folder, new, then, lambda path: next(self._trees.read([then[path].id])))
            edits = {path: edit for path, edit in edits.items() if path not in spared}
            if not edits and (last := max(self._copies(), default=0)):
                # A rewind that was killed before it could say where its copy is has been finished just now.
                entries = self._entries(present)
                if all(edit.new == entries.get(path) for path, edit in self._copy(last).items()):
                    return Replaced(copy=last, spared=sorted(spared))
            return Replaced(paths=sorted(edits), copy=self._replace(writer, edits), spared=sorted(spared))

    def bring_back(self, copy: int) -> Replaced:
        with self._writing() as writer:
            if copy not in (copies := self._copies()):
                known = f"It has {listing(map(str, copies))}." if copies else "No rewind has replaced any of its code."
                raise StrettoError("not_found", f"{self._request.context} has no copy {copy}. {known}")
            present = self._entries(self._snapshots.present())
            edits = {path: Edit(present.get(path), edit.old) for path, edit in self._copy(copy).items()}
            edits = {path: edit for path, edit in edits.items() if edit.old != edit.new}
            return Replaced(paths=sorted(edits), copy=self._replace(writer, edits))

    def rescue(self, folder: Path) -> list[Path]:
        """The store is about to be deleted, so the copies of all its runs become folders."""
        if not (self._trees.path / "refs" / "replaced").exists():
            return []
        saved = []
        for ref in self._trees.ask("for-each-ref", "--format=%(refname)", "refs/replaced/").split():
            with self._trees.scratch() as scratch:
                self._trees.check_out(self._entries(Snapshot(ref, {}, 0)), scratch / "files")
                saved.append(move_aside(scratch / "files", folder / "-".join(ref.split("/")[2:])))
        return saved

    @contextmanager
    def _writing(self) -> Iterator[Writer]:
        try:
            with changing(self._folder, self._request.data_dir) as writer, self._snapshots.store.locked():
                yield writer
        except InTheWay as error:
            raise StrettoError(
                "cannot_merge",
                f"{listing(error.paths)} would be written over and cannot be kept: ignored, too large, or just being "
                "edited. Nothing was changed. Move that aside and try again.",
            ) from None
        except OSError as error:
            message = f"{self._folder} cannot be written ({error}). Mend that and try again."
            raise StrettoError("git_failed", message) from None

    def _replace(self, writer: Writer, edits: Mapping[str, Edit]) -> int | None:
        if not edits:
            return None
        number, trees = max(self._copies(), default=0) + 1, self._trees
        old, new = ({path: edit[side] for path, edit in sorted(edits.items())} for side in (0, 1))
        keep = self._request.data_dir / self._request.project / self._request.context / "set-aside" / f"copy-{number}"
        with trees.scratch() as scratch:
            trees.check_out(old, scratch / "old")
            trees.check_out(new, scratch / "new")
            forward = _changes(old, scratch / "old", new, scratch / "new")
            if obstacles := writer.obstacles(forward):
                raise InTheWay(sorted(set(obstacles.values())))
            commit = trees.commit(trees.build(old), parent=trees.commit(trees.build(new)))
            # It will be the only copy, and git flushes a pack to the disk but not a loose object.
            trees.run("pack-objects", "-q", "--revs", "--window=0", "objects/pack/pack", stdin=f"{commit}\n")
            trees.run("-c", "core.fsync=reference", "update-ref", f"{self._refs}/{number}", commit, "")
            if left := writer.apply(forward, keep):
                back = [each for each in _changes(new, scratch / "new", old, scratch / "old") if each.path not in left]
                obstacles = writer.obstacles(back)
                writer.apply([each for each in back if each.path not in obstacles], keep)
                message = f"{listing(left)} kept changing or cannot be written, so the code stays. Mend that and retry."
                raise StrettoError("git_failed", message)
        return number

    def _copies(self) -> list[int]:
        return sorted(map(int, self._trees.ask("for-each-ref", "--format=%(refname:lstrip=-1)", self._refs).split()))

    def _copy(self, number: int) -> dict[str, Edit]:
        old, new = self._trees.read([f"{self._refs}/{number}", f"{self._refs}/{number}^"])
        assert old and new
        return self._trees.edits([(Snapshot.of(old), Snapshot.of(new))])[0]

    def _entries(self, snapshot: Snapshot) -> dict[str, Entry]:
        rows = (row.partition("\t") for row in self._trees.ask("ls-tree", "-r", "-z", snapshot.tree).split("\0")[:-1])
        return {path: Entry(*facts.split()[::2]) for facts, _, path in rows}


def _changes(
    old: Mapping[str, Entry | None], old_files: Path, new: Mapping[str, Entry | None], new_files: Path
) -> list[Change]:
    """Only a file that is exactly the kept one may be replaced."""
    return [
        Change(path, version(old_files / path) if old[path] else None, new_files / path if new[path] else None)
        for path in old
    ]
