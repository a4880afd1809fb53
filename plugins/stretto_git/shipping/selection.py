"""Tells the run's change from the other uncommitted work in its folder, and says what the commit holds."""

import os
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from stretto_hookspecs import EXECUTABLE, RECEIPTS, StrettoError, is_never_source, listing

from ..command import git, ls_files, tree_ids
from ..ignore_rules import were_ignored
from ..snapshots import WHY_NONE
from .history import History
from .lines import keeps_change
from .refusals import cannot_ship, not_as_checked
from .repository import Files, Repository, differing
from .runs import CompletedRun

_NOT_KEPT = "not-kept:"
_EMPTY = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


class _Snapshot(NamedTuple):
    label: str
    #: The ids are of raw bytes, which git's filters may change on the way into a commit.
    files: Files


class Selection:
    """`changes` is what to lay over HEAD. It takes the run's files from its last snapshot, and not from the folder."""

    def __init__(
        self, run: CompletedRun, repository: Repository, scratch: Path, include: Sequence[str], without_edits: bool
    ) -> None:
        start, end, now = run.workspace.kept("start"), run.final_snapshot(), run.workspace.kept("")
        if start is None or end is None or now is None:
            message = f"{run.context} has no snapshots, so its change is not known. {WHY_NONE} Commit it with git."
            raise StrettoError("cannot_ship", message)
        self._run, self._repository, self._scratch, self._include = run, repository, scratch, include
        self._start, self._end, self._now = _Snapshot("start", start), _Snapshot(*end), _Snapshot("", now)
        self.history = history = History(run, repository, set(differing(start, self._end.files)))
        self.head, self._at_head, self._base = history.head, history.files(history.head), history.files(history.base)
        #: The folder's files, as `source_hash` counts them.
        self.present = run.workspace.hashes(repository.folder)
        self._has_modes = repository.answer("config", "--type=bool", "core.fileMode") != "false"
        self._inner = self._inner_repositories()
        self._converted = cache(self._convert)

        self.changes: dict[str, str | None] = {}
        #: The run's changes of files that git never had. No part of one can be committed without the rest.
        self.stranded: list[str] = []
        #: The two names of each of the person's files that the run has renamed, both ways round.
        self._other_name: dict[str, str] = {}
        self._ours = set(self._own(differing(start, self._end.files)))
        sparse = {entry[2:] for entry in ls_files(repository.folder, "-t") if entry.startswith("S ")} - {*start}
        self._moved = set(self._own(differing(self._base, self._at_head))) - sparse
        #: The person's work from before the run, uncommitted then or now; and what was edited after the run.
        self.earlier, self.edited = self._earlier_work(sparse), set(self._own(differing(self._end.files, now)))
        self._choose(without_edits)
        self._choose_submodules()

    @property
    def left_out(self) -> list[str]:
        """The files whose content in the folder the commit will not have."""
        paths = (path for path in self.earlier | self.edited if not self.is_included(path))
        return sorted(path for path in paths if self._id(self._now, path) != self._committed(path))

    def is_included(self, path: str) -> bool:
        return any(
            f"{name}/".startswith(f"{given}/") or (given == "." and not name.startswith("../"))
            for name in (path, self._other_name.get(path, path))
            for given in self._include
        )

    def is_as_run_left_it(self, path: str, id: str | None) -> bool:
        return id == self._id(self._end, path)

    def _committed(self, path: str) -> str | None:
        return self.changes.get(path, self._at_head.get(path))

    def _inner_repositories(self) -> tuple[str, ...]:
        """Submodules and other repositories inside, each with a slash. Their files are not this one's to commit."""
        links = [f"{path}/" for path, id in {**self._base, **self._at_head}.items() if id.startswith("commit:")]
        links += [f"{path}/" for path, id in self._repository.staged().items() if id.startswith("commit:")]
        others = ls_files(self._repository.folder, "--others", "--exclude-standard")
        return (*dict.fromkeys(links), *(path for path in others if path.endswith("/")))

    def _own(self, paths: Sequence[str]) -> Iterator[str]:
        for path in paths:
            if not (is_never_source(path) or path.endswith(RECEIPTS) or f"{path}/".startswith(self._inner)):
                yield path

    def _earlier_work(self, sparse: set[str]) -> set[str]:
        start, end, at_fork = self._start.files, self._end.files, self.history.files(self.history.fork)
        suspects = (path for path in self._own(differing(self._base, start)) if path not in sparse)
        earlier = {path for path in suspects if self._id(self._start, path) != self._base.get(path)}
        taken_out = self._moved & self.history.rewritten
        earlier |= {path for path in taken_out if self._at_head.get(path) == at_fork.get(path)}
        # A file of the person's is still theirs when the run has moved or copied it, or has stopped ignoring it.
        theirs = {start[path] for path in earlier if path in start} - {*at_fork.values(), _EMPTY}
        new = [path for path in self._own(list(end)) if path not in start and path not in self._base]
        ignored = were_ignored(self._repository.folder, new, start, partial(self._run.workspace.read, "start"))
        changes = self._run.workspace.changes("start", self._end.label) or ()
        renamed = {file.path: file.was for file in changes if file.was and start.get(file.was) in theirs}
        self._other_name = renamed | {was: path for path, was in renamed.items()}
        self._taken_over = {*(path for path in new if end[path] in theirs or path in renamed), *ignored}
        return earlier | self._taken_over

    def _choose(self, without_edits: bool) -> None:
        ours, moved, theirs = self._ours, self._moved, self.earlier | self.edited
        tangled, edited, undone = [], [], []
        for path in sorted(ours | moved | theirs):
            head = self._at_head.get(path)
            if self.is_included(path) and (path in theirs or path in moved):
                source = self._end if without_edits else self._now
                wanted = head if self._id(source, path) == head else self._id(source, path, write=True)
                wanted = self._with_later_pull(path, wanted)
            elif path in self._taken_over or (path not in ours and path in theirs):
                continue
            elif head == self._id(self._end, path) or (path in moved and head == self._id(self._now, path)):
                continue  # It is committed: by the agent, or by the person with their own edits.
            elif path in self.edited and not without_edits:
                edited.append(path)
                continue
            elif path in self.earlier and path in self._start.files and head is None:
                self.stranded.append(path)
                continue
            elif path in self.earlier or self._is_committed_over(path):
                start, end = (self._id(snapshot, path, write=True) for snapshot in (self._start, self._end))
                is_clean, wanted = self._repository.merge(start, head, end, self._scratch)
                if not is_clean or self._keeps_what_was_taken_back(path, start, wanted, end):
                    tangled.append(path)
                    continue
            else:
                wanted = self._with_later_pull(path, self._id(self._end, path, write=True))
                if path in moved and (path not in ours or self._undoes_others(path, wanted)):
                    undone.append(path)
            if wanted != head:
                self.changes[path] = wanted
        if edited:
            raise not_as_checked(
                "edited",
                f"{listing(edited)} changed after {self._run.context} was checked. Nothing was committed. Leave "
                "those edits out to commit what was checked, or include a file as it is now.",
                "without_edits",
                paths=edited,
            )
        if undone:
            raise not_as_checked(
                "undone",
                f"In {listing(undone)}, this would undo or replace a change that was committed since the run began, "
                "and the run's diff does not show that. Nothing was committed. To keep the change, put it back in the "
                "file, or if HEAD lacks the file, ignore or remove it. Include a file to commit it as it is.",
                paths=undone,
            )
        if tangled:
            raise not_as_checked(
                "tangled",
                f"In {listing(tangled)}, the run's change cannot be separated from other work on the same lines. "
                "Nothing was committed. Include a file to commit it whole.",
                paths=tangled,
            )

    def _is_committed_over(self, path: str) -> bool:
        """Whether others have changed it since the run, in a commit and in the folder, as a pull does."""
        return path in self._moved and path in self.edited and not self.history.has_own_commit_of(path)

    def _with_later_pull(self, path: str, wanted: str | None) -> str | None:
        """What others have committed, and the folder has gained since the run, is no edit to leave out."""
        change = self.history.change_by_others(path) if path in self._moved and path in self.edited else None
        if not (change and self._has(change, now := self._id(self._now, path, write=True))):
            return wanted
        is_clean, merged = self._repository.merge(*change, wanted, self._scratch)
        if is_clean:
            return merged
        # Only the folder has the person's resolution of that conflict.
        return now if self.is_included(path) and not self._has(change, wanted) else wanted

    def _undoes_others(self, path: str, wanted: str | None) -> bool:
        change = self.history.change_by_others(path)
        return change is not None and not self._has(change, wanted)

    def _keeps_what_was_taken_back(self, path: str, start: str | None, wanted: str | None, end: str | None) -> bool:
        """What the run has committed and then taken back is in no diff, so a merge leaves it in."""
        if wanted == end or not self.history.has_own_commit_of(path):
            return False
        return self._repository.merge(self._base.get(path), start, wanted, self._scratch) != (True, end)

    def _has(self, change: tuple[str | None, str | None], version: str | None) -> bool:
        """Whether a version of a file has all of a change, which is given as the file before and after it."""
        is_clean, merged = self._repository.merge(*change, version, self._scratch)
        ids = (*change, version)
        if is_clean or None in ids[1:] or any(id and ":" in id for id in ids):
            return is_clean and merged == version
        return keeps_change(*(self._repository.content(id) if id else b"" for id in ids))

    def _choose_submodules(self) -> None:
        """A commit can say only which commit each is at."""
        changed = differing(self._start.files, self._end.files)
        for inner in self._inner:
            path, folder = inner[:-1], self._repository.folder / inner
            if not any(file.startswith(inner) for file in changed) and not self.is_included(path):
                continue
            if not (folder / ".git").exists():
                if not any(file.startswith(inner) for file in self._end.files) and path in self._at_head:
                    self.changes[path] = None if not folder.exists() else self._at_head[path]
            elif path in self._at_head or path in self._repository.staged():
                if git(folder, "--no-optional-locks", "status", "--porcelain"):
                    message = f"The submodule {path} has uncommitted changes. Commit and push those, then ship again."
                    raise StrettoError("cannot_ship", message)
                self.changes[path] = f"commit:{git(folder, 'rev-parse', 'HEAD')}"
        self.changes = {path: id for path, id in self.changes.items() if id != self._at_head.get(path)}

    @cached_property
    def committed_beside(self) -> list[str]:
        """What the run's commits took along beside its diff, as `git add -A` does."""
        return [path for path in self._own(sorted(self.history.unpublished_paths())) if self._was_taken_along(path)]

    def _was_taken_along(self, path: str) -> bool:
        if path in self._taken_over:
            return True
        if path not in self.earlier:
            is_only_amended = path in self.history.rewritten and not self.history.has_moved(path)
            return not (path in self._ours or path in self.edited or is_only_amended)
        base, start = self._base.get(path), self._id(self._start, path, write=True)
        before, *versions = self.history.unpublished_versions(path)
        if self._has((base, start), before):  # The earlier work had been committed already.
            return False
        return any(self._repository.merge(start, base, one, self._scratch) != (True, one) for one in versions)

    def removed_secrets(self) -> list[str]:
        """The run's files in which its commits hold a known secret that its diff no longer shows."""
        history, found = self.history, []
        for path in sorted(self._ours & history.unpublished_paths()) if history.unpublished_secrets() else ():
            final = (self._run.workspace.read(self._end.label, path) or b"").decode(errors="replace")
            if not self.is_included(path) and history.unpublished_secrets(path) - set(final.splitlines()):
                found.append(path)
        return found

    def _id(self, snapshot: _Snapshot, path: str, write: bool = False) -> str | None:
        """What git would commit of a snapshot's file. With `write`, the repository then has that object."""
        raw = snapshot.files.get(path)
        if raw is None:
            return None
        is_present = raw == self._now.files.get(path)
        if is_present and not write and not raw.startswith("link:") and path in self.present:
            return self.present[path]
        return self._converted(snapshot.label, path, raw, write)

    def _convert(self, label: str, path: str, raw: str, write: bool) -> str:
        repository, is_link = self._repository, raw.startswith("link:")
        words = ("hash-object", *["-w"] * write)
        if raw.startswith(_NOT_KEPT):
            if raw == self._now.files.get(path):
                id = repository.text(*words, "--", repository.prefix + path)
                return id + EXECUTABLE * self.present.get(path, "").endswith(EXECUTABLE)
            if not write:
                return raw
        elif (content := self._run.workspace.read(label, path) if label else self._read(path, is_link)) is not None:
            filters = "--no-filters" if is_link else f"--path={repository.prefix}{path}"
            id = repository.text(*words, "--stdin", filters, stdin=content)
            mode_from = raw if self._has_modes else self.present.get(path, self._at_head.get(path, ""))
            return f"link:{id}" if is_link else id + EXECUTABLE * mode_from.endswith(EXECUTABLE)
        message = f"{path} was too large to keep, and has changed since. Include it as it is, or commit it with git."
        raise cannot_ship(message, paths=[path])

    def _read(self, path: str, is_link: bool) -> bytes:
        file = self._repository.folder / path
        return os.fsencode(file.readlink()) if is_link else file.read_bytes()


def source_files(folder: Path, tree: str) -> dict[str, str]:
    """A tree's files as `source_hash` counts them in a checkout of it."""
    found: dict[str, str] = {}
    for path, id in tree_ids(folder, tree).items():
        kind, _, name = id.partition(":")
        if kind == "commit" and (folder / path / ".git").exists():
            found |= {f"{path}/{inner}": id for inner, id in source_files(folder / path, name).items()}
        else:
            found[path] = f"link:{Path(git(folder, 'cat-file', 'blob', name)).as_posix()}" if kind == "link" else id
    return found
