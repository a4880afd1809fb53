"""A git worktree for a task that writes code beside others.

Snapshots are made through a temporary index, so they include uncommitted work and never touch the user's branch, index
or stash. Their objects go to the worktree's own repository.
"""

import json
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from stretto_hookspecs import CACHES, StrettoError, listing

from . import ignored_files, task_repository
from .command import SUBMODULE, git, gitlinks, ls_files, merge, version
from .folder_changes import Change, InTheWay, Writer, changing, move_aside
from .linked_worktrees import checkout_at, is_worktree_of, top_of, worktrees_in
from .snapshot_store import remove_folder

HOW_TO_RESOLVE = (
    "Resolve the conflict markers so that both changes hold. Where a file is binary or was deleted, your version is "
    "beside it as NAME.yours (empty if you deleted it): settle that, and remove the copy."
)
# It belongs to one worktree, and goes with it: what the task's changes are measured from.
_BASE = "refs/worktree/stretto-base"
#: In the worktree's own part of .git: the ignored files that the setup command made.
_SET_UP = "stretto-set-up.json"
_ABSENT = "000000"
_TRIES = 3
_OWN_VERSION = ".yours"
_FIRST_WITH_MERGE_TREE = (2, 38)
_worktrees_lock = threading.Lock()


def _repositories_in(top: Path) -> list[str]:
    untracked = (entry for entry in ls_files(top, "--others", "--exclude-standard") if entry[-1] == "/")
    return [*gitlinks(top), *(entry for entry in untracked if not is_worktree_of(top / entry, top))]


def project_prefix(folder: Path) -> str | None:
    """The folder's path within its repository, if worktrees can be made for it."""
    try:
        can_merge = version(folder) >= _FIRST_WITH_MERGE_TREE
        prefix = git(folder, "rev-parse", "--show-prefix")
        if prefix:
            git(folder, "check-ignore", "--quiet", ".", passing=(1,))
        if checkout_at(top := top_of(folder, prefix)) is None:
            return None
        # A snapshot would leave out a submodule's files, and edits that git has been told to overlook.
        if _repositories_in(top) or any(entry[0] not in "HM" for entry in ls_files(top, "-v")):
            return None
    except StrettoError:
        return None
    return prefix if can_merge else None


def _not_written(top: Path, paths: list[str]) -> StrettoError:
    cause = "they keep changing, or cannot be written"
    return StrettoError("git_failed", f"{listing(paths)} in {top} were not merged: {cause}. Mend that and try again.")


def _has_markers(file: Path) -> bool:
    return file.is_file() and b"\n>>>>>>> " in file.read_bytes()


class Worktree:
    def __init__(self, project_dir: Path, prefix: str, path: Path, data_dir: Path, keep: Path) -> None:
        """`keep` is the folder for what can neither be merged nor be thrown away."""
        self._keep = keep
        self._top = top_of(project_dir, prefix)
        self._prefix = prefix
        self._path = path
        self._data_dir = data_dir
        #: The commits that `changes` compared.
        self._base = self._handed_in = ""
        self._ignored: list[ignored_files.Ignored] = []
        #: The project's folder within the worktree.
        self.folder = path / prefix

    @property
    def is_ready(self) -> bool:
        return (self._path / ".git").exists() and bool(
            git(self._path, "rev-parse", "-q", "--verify", _BASE, passing=(0, 1))
        )

    def create(self) -> None:
        """Check out the working folder as it is now. `mark_ready` follows, once it has been set up."""
        self.remove()
        head = git(self._top, "rev-parse", "-q", "--verify", "HEAD", passing=(0, 1))
        task_repository.create(self._top, self._path)
        with self._changing(self._top), self._snapshot(self._top, head) as (commit, _):
            pass
        git(self._path, "update-ref", "--no-deref", "HEAD", commit)
        git(self._path, "reset", "--quiet", "--hard")
        self.folder.mkdir(parents=True, exist_ok=True)

    def mark_ready(self, was_set_up: bool = False) -> None:
        """What is there now, such as the products of the setup command, is not the task's work."""
        with self._snapshot(self._path, "HEAD") if was_set_up else nullcontext(("HEAD", None)) as (commit, index):
            if was_set_up:
                self._own_file(_SET_UP).write_text(json.dumps(ignored_files.stamps(self._scan(index))))
            git(self._path, "update-ref", _BASE, commit)

    def check_can_merge(self, conflicts: Sequence[str]) -> None:
        unresolved = [
            path
            for path in conflicts
            if _has_markers(self.folder / path) or (self.folder / f"{path}{_OWN_VERSION}").exists()
        ]
        if unresolved:
            message = f"The conflicts in {listing(unresolved)} are not resolved. {HOW_TO_RESOLVE} Then report again."
            raise StrettoError("cannot_merge", message)
        repositories = _repositories_in(self._path)
        if repositories and (nested := sorted(set(repositories) - self._submodules())):
            message = (
                f"{listing(nested)} is a git repository, so it cannot be merged. Remove its .git and report again."
            )
            raise StrettoError("cannot_merge", message)

    def _submodules(self) -> set[str]:
        return set(gitlinks(self._path, _BASE))

    def changes(self) -> dict[str, str | None]:
        """Path from the project's folder → git's hash of the new content, or None if it was deleted."""
        self._follow_repository()
        self._base = git(self._path, "rev-parse", _BASE)
        with self._snapshot(self._path, self._base) as (self._handed_in, _):
            fields = git(self._path, "diff-tree", "-r", "-z", "--no-renames", _BASE, self._handed_in).split("\0")
        changed = {}
        for facts, path in zip(fields[::2], fields[1::2], strict=False):
            relative = path.removeprefix(self._prefix) if path.startswith(self._prefix) else f"../{path}"
            changed[relative] = None if facts.endswith("D") else facts.split()[3]
        return changed

    def find_ignored(self) -> None:
        """After `changes`: note what the task wrote that those leave out."""
        record = self._own_file(_SET_UP)
        with tempfile.TemporaryDirectory(prefix="stretto-") as scratch:
            git(self._path, "read-tree", self._handed_in, index=Path(scratch, "index"))
            found = self._scan(Path(scratch, "index"))
        self._ignored = ignored_files.written_since(json.loads(record.read_bytes()) if record.exists() else {}, found)

    def bring_back(self) -> list[str]:
        """Merge what `changes` saw into the working folder, or change nothing and return the files that conflict."""
        with self._changing(self._top) as writer:
            for _ in range(_TRIES):
                with self._snapshot(self._top, self._base) as (ours, index):
                    merged, conflicts = merge(self._path, ours, self._handed_in)
                    if conflicts or not (left := self._write_tree(self._top, writer, ours, index, merged)):
                        return [path.removeprefix(self._prefix) for path in conflicts]
        raise _not_written(self._top, left)

    def bring_back_ignored(self) -> list[str]:
        """Of what `find_ignored` saw, bring over what has nothing in its way. The rest is set aside, and named."""
        if self._ignored:
            with self._changing(self._top) as writer:
                self._ignored = ignored_files.bring_over(self._ignored, self._path, writer, self._prefix, self._keep)
        return self.set_ignored_aside()

    def set_ignored_aside(self) -> list[str]:
        return ignored_files.set_aside(self._ignored, self._path, self._keep)

    def catch_up(self) -> list[str]:
        """Merge what the working folder has gained into the worktree. Returns the files that are left in conflict."""
        self._follow_repository()
        base = git(self._path, "rev-parse", _BASE)
        with self._changing(self._top), self._snapshot(self._top, base) as (ours, _):
            pass
        with self._changing(self._path) as writer, self._snapshot(self._path, base) as (theirs, index):
            merged, conflicts = merge(self._path, ours, theirs)
            own = {path: file.read_bytes() if (file := self._path / path).is_file() else b"" for path in conflicts}
            try:
                left = self._write_tree(self._path, writer, theirs, index, merged)
            except InTheWay as error:
                # The task's ignored files give way to the working folder's source.
                for path in error.paths:
                    move_aside(self._path / path, self._keep / path)
                left = self._write_tree(self._path, writer, theirs, index, merged)
            if left:
                raise _not_written(self._path, left)
        for path, content in own.items():
            if not _has_markers(self._path / path):
                (self._path / f"{path}{_OWN_VERSION}").write_bytes(content)
        # A file that came in and is ignored here would otherwise count as deleted by the task.
        git(self._path, "read-tree", merged)
        for path in gitlinks(self._path):
            (self._path / path).mkdir(parents=True, exist_ok=True)
        git(self._path, "update-ref", _BASE, ours)
        return [path.removeprefix(self._prefix) for path in conflicts]

    def holds_work(self) -> bool:
        """Whether anything would be lost with it. Where git cannot tell, it is taken to."""
        try:
            if not self.is_ready:
                return self._path.exists() and not (self._path / ".git").exists()
            has_changes = bool(self.changes())
            self.find_ignored()
        except (StrettoError, OSError):
            return True
        return has_changes or bool(self._ignored)

    def move_to(self, wanted: Path) -> Path:
        moved = move_aside(self._path, wanted)
        if (moved / ".git").is_file():
            with suppress(StrettoError), self._lock():
                git(moved, "worktree", "repair")
        return moved

    def remove(self) -> None:
        # A remote project's checkouts are linked worktrees, and so are those that earlier releases left.
        if (self._path / ".git").is_file():
            with suppress(StrettoError), self._lock():
                git(self._top, "worktree", "remove", "--force", "--force", self._path)
        remove_folder(self._path)

    def _write_tree(self, top: Path, writer: Writer, present: str, index: Path, wanted: str) -> list[str]:
        """Turn a checkout from one tree into another. Returns the files that were left, since they changed meanwhile.

        `index` is that of `present`. git itself would write over ignored files, and cannot go on after a kill.
        """
        fields = self._git(top, "diff-tree", "-r", "-z", "--no-renames", present, wanted).split("\0")
        modes = {path: facts[1:].split()[:2] for facts, path in zip(fields[::2], fields[1::2], strict=False)}
        old = {path: writer.found(path) for path, (mode, _) in modes.items() if mode not in (_ABSENT, SUBMODULE)}
        new = {path for path, (_, mode) in modes.items() if mode not in (_ABSENT, SUBMODULE)}
        # Only now is it known that those versions are the ones in `present`.
        if edited := old.keys() & self._git(top, "diff-files", "-z", "--name-only", index=index).split("\0"):
            return sorted(edited)
        with tempfile.TemporaryDirectory(prefix="stretto-") as scratch:
            files, new_index = Path(scratch, "files"), Path(scratch, "index")
            files.mkdir()
            self._git(top, "read-tree", wanted, index=new_index)
            # In an empty work tree, git takes the attributes from the index, so new ones apply.
            elsewhere = (
                {"GIT_WORK_TREE": str(files)} if any(path.endswith(".gitattributes") for path in modes) else None
            )
            words = ("checkout-index", f"--prefix={files.as_posix()}/", "-z", "--stdin")
            self._git(top, *words, index=new_index, stdin="".join(f"{path}\0" for path in new), variables=elsewhere)
            paths = sorted({*old, *new})
            return writer.apply(
                [Change(path, old.get(path), files / path if path in new else None) for path in paths], self._keep
            )

    def _git(self, top: Path, *words: str, variables: dict[str, str] | None = None, **more: Any) -> str:
        """In either checkout, with the worktree's objects, those of LFS included."""
        if top != self._path and task_repository.is_at(self._path):
            words = ("-c", f"lfs.storage={self._path / '.git/lfs'}", *words)
            variables = {**(variables or {}), "GIT_OBJECT_DIRECTORY": str(self._path / ".git/objects")}
        return git(top, *words, variables=variables, **more)

    def _follow_repository(self) -> None:
        if task_repository.is_at(self._path):
            task_repository.link(self._top, self._path)

    def _own_file(self, name: str) -> Path:
        return task_repository.own_file(self._path, name)

    def _scan(self, index: Path | None) -> list[ignored_files.Ignored]:
        return list(ignored_files.scan(self._path, set(ls_files(self._path, "--recurse-submodules", index=index))))

    @contextmanager
    def _changing(self, top: Path) -> Iterator[Writer]:
        try:
            with changing(top, self._data_dir) as writer:
                yield writer
        except InTheWay as error:
            message = (
                f"Merging would write over {listing(error.paths)} in {top}, where there are files that git ignores. "
                f"Nothing was merged. The person can move them aside, or undo that change in {self._path}."
            )
            raise StrettoError("git_failed", message) from None
        except OSError as error:
            raise StrettoError("git_failed", f"{top} cannot be written ({error}). Mend that and try again.") from None

    def _lock(self) -> AbstractContextManager[object]:
        """git can trip over a worktree that another git is halfway through adding or removing."""
        return _worktrees_lock

    @contextmanager
    def _snapshot(self, top: Path, parent: str) -> Iterator[tuple[str, Path]]:
        """A commit, on no branch, of all that is in a checkout; and the index that was made for it."""
        left_out = [f":(exclude,glob)**/{cache}**" for cache in CACHES]
        left_out += [
            f":(exclude,literal){path}" for path in worktrees_in(top) if not (top / path).is_relative_to(self._data_dir)
        ]
        if self._data_dir.is_relative_to(top):
            left_out.append(f":(exclude,literal){self._data_dir.relative_to(top).as_posix()}")
        with tempfile.TemporaryDirectory(prefix="stretto-") as scratch:
            index = Path(scratch, "index")
            with suppress(FileNotFoundError):
                shutil.copy2(task_repository.own_file(top, "index"), index)
            # It exits with 1 where something that is left out is ignored anyway.
            self._git(top, "add", "--all", "--", ".", *left_out, index=index, passing=(0, 1))
            tree = self._git(top, "write-tree", index=index)
            yield (
                self._git(
                    top, "commit-tree", "--no-gpg-sign", "-m", "Snapshot", *(("-p", parent) if parent else ()), tree
                ),
                index,
            )
