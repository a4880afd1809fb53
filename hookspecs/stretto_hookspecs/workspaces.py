"""Where a run's code lives, and where each task works on it.

The core stores three opaque values for a workspace: the run's position, each task's own place, and the code's version.
A snapshot is known by a label: "start", "end", one for each review, one before and one after each task (the latter is
its dispatch's id), or "" for the source as it is now. Where the workspace keeps versions, each is a label too.
"""

import hashlib
import os
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

from .assistants import Guard
from .errors import StrettoError
from .records import record

#: What running the tests, or macOS's Finder, leaves behind. It is never a task's change, even where it is not ignored.
CACHES = ("__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".DS_Store")
#: Ends the id, in `Workspace.hashes`, of a file that git would commit as executable.
EXECUTABLE = "+x"
#: How the names of receipts end. One may be committed beside the code that it speaks of, and is no part of that.
RECEIPTS = (".receipt.json", ".receipt.md", ".receipt.html")
#: Caches and coverage reports, which running the tests leaves behind.
_NEVER_SOURCE = (
    r"(?:^|/)(?:(?:__pycache__|\.(?:pytest|mypy|ruff)_cache|\.hypothesis|\.tox|\.nox|\.nyc_output|htmlcov"
    r"|coverage/(?:lcov-report|tmp))/"
    r"|(?:\.DS_Store|\.eslintcache|\.coverage(?:\.[^/]+)?|coverage\.(?:xml|out)|lcov\.info"
    r"|coverage/(?:clover\.xml|coverage-(?:final|summary)\.json))$)"
)


def is_never_source(path: str) -> bool:
    return re.search(_NEVER_SOURCE, path) is not None


def change_times(folder: Path, paths: Iterable[str]) -> dict[str, tuple[int, int, int]]:
    """Each file's inode, ctime and mtime in nanoseconds. They differ after any write, even one that was undone."""
    times = {}
    for path in paths:
        with suppress(OSError):
            status = os.lstat(f"{folder}/{path}")
            times[path] = status.st_ino, status.st_ctime_ns, status.st_mtime_ns
    return times


def object_id(path: Path) -> str:
    """What stands for a file in `Workspace.hashes`: git's id of its bytes, or for a link its target."""
    try:
        if path.is_symlink():
            return f"link:{path.readlink().as_posix()}"
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            id = hashlib.file_digest(file, lambda: hashlib.sha1(b"blob %d\0" % status.st_size)).hexdigest()
        return id + EXECUTABLE if status.st_mode & 0o100 and os.name != "nt" else id
    except OSError:
        return "unreadable"


@record
class ChangedFile:
    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    #: In lines; 0 for a binary file, or one that was too large to keep.
    added: int = 0
    removed: int = 0
    is_binary: bool = False
    #: Its path before it was renamed.
    was: str | None = None
    #: False if it was too large to keep, or unreadable. A diff then only names it.
    is_kept: bool = True


@record
class Span:
    """The time in which one attempt at a task could change the run's code, as the labels of two snapshots."""

    #: None for what is no node's work: a rewind, or an attempt that one has undone.
    node: str | None
    before: str
    #: "" while it lasts. An attempt that was broken off has no snapshot of this name.
    after: str
    #: In milliseconds since the epoch.
    ended_at: int = 0
    #: All that changed in it is its own, as when a place lands. Otherwise spans may overlap.
    is_alone: bool = False
    #: The globs of the files that it may write; None for all.
    writes: Sequence[str] | None = None


@record
class Share:
    """The part of a run's change that some spans made, as two labels for `changes` and `diff`."""

    old: str
    new: str
    #: The files in which it cannot be told from the work of others.
    mixed: Sequence[str] = ()


@record
class Replaced:
    """What came of writing other code into the folder."""

    paths: Sequence[str] = ()
    #: The number under which the folder's earlier content is kept; None if nothing had to change.
    copy: int | None = None
    #: The files that stay as they are, since they were ignored then or are too large to keep.
    spared: Sequence[str] = ()


@record
class Landing:
    """What came of adding a place's changes to the run's code."""

    #: The files that conflict. If there are any, nothing was changed, and the task is done again with `advice`.
    conflicts: Sequence[str] = ()
    advice: str = ""
    #: The code's new version, where the workspace keeps versions.
    version: str | None = None
    #: Where files were put that the task wrote and that could not come along.
    set_aside: Sequence[str] = ()


class Place(ABC):
    """A folder that one piece of work has to itself. Only `land` runs inside a transaction; faults are StrettoError."""

    folder: Path
    #: How a prompt names it.
    description: str
    #: Rules for the agent that works there.
    guards: Sequence[Guard] = ()
    #: For a borrowed place: the variables that `command` gives to every command, once prepared.
    environment: Mapping[str, str | None] = MappingProxyType({})
    #: Why it cannot be shown that a command there loads this folder's code and harms nothing.
    #: `prepare` and `command` may set it; then nothing should run there.
    doubt: str | None = None
    #: For a borrowed place: the version that it holds.
    version: str | None = None
    #: For a run's own place: `prepare` would take too long for a caller to wait, even without a setup command.
    is_slow: bool = False

    @abstractmethod
    def prepare(self, set_up: Callable[[], None] | None) -> None:
        """Make it ready for work that is about to start. A new one calls `set_up`, whose products are no change."""

    def command(self, argv: Sequence[str], path: str) -> tuple[Sequence[str], Mapping[str, str | None]]:
        """The words and the variables with which a project's command, confirmed with that PATH, must run here."""
        return argv, {"PATH": path, **self.environment}

    def shell_line(self, argv: Sequence[str], path: str) -> str:
        """The same, as an assistant must type it into a shell of its own."""
        return shlex.join(argv)

    def translate(self, text: str) -> str:
        """A folder or a variable's value, with this place's paths for those of the project's code."""
        return text

    def update(self) -> Sequence[str]:
        """Once for each dispatch: bring in what the run's code has gained. Returns the files left in conflict."""
        return ()

    @abstractmethod
    def inspect(self, title: str, version: str | None, conflicts: Sequence[str]) -> Mapping[str, str | None]:
        """Get ready to land on `version`, and give each changed path with a hash of its content, or None if it is gone.

        It refuses with `cannot_merge` while one of `conflicts` is unresolved. `title` names the work.
        """

    @abstractmethod
    def land(self) -> Landing:
        """Add what `inspect` found to the run's code, which is still at the version that it was given."""

    @abstractmethod
    def leave(self, outcome: Literal["landed", "interrupted", "ended"]) -> None:
        """The work has stopped: its changes have landed, or it will be started again, or it has ended without that."""


class Workspace(ABC):
    """One run's code. Opening one is cheap, since most calls do."""

    #: The folder that its tasks share. With None the code is elsewhere: a worker gives each piece of work a place,
    #: which nobody else can reach, and a task that an assistant takes up has only `description` to go by.
    folder: Path | None
    #: How a prompt names it.
    description: str

    @abstractmethod
    def files(self, folder: Path) -> Iterable[str]:
        """The relative POSIX paths of the source files in its folder, or in a place's."""

    @abstractmethod
    def hashes(self, folder: Path) -> Mapping[str, str]:
        """Each of those paths with the git object id of its content, from which the source tree's hash is made."""

    def check_source(self) -> None:  # noqa: B027
        """Refuse a source that a project cannot be registered with."""

    def other_folder(self, inside: Path) -> Path | None:
        """The project's folder in another working copy of it, if `inside` lies in one. It is asked at most calls."""
        return None

    def make_folder(self, never_started: Sequence[str] = ()) -> Path:
        """A new working copy for the run that is about to start, with the code as it was last committed.

        What was made for the ids in `never_started`, whose starts were cut short, can be cleared away.
        """
        raise StrettoError("no_workspace", 'A run gets a folder of its own from a workspace plugin, such as "git".')

    def own_place(self) -> Place | None:
        """The run's folder, if that is another working copy: every program that the engine starts there goes through
        it. Each piece of work prepares it anew, so it must remember that it has been set up. Nothing lands from it.
        """
        return None

    def give_up_folder(self) -> None:  # noqa: B027
        """The run was aborted. What `make_folder` made for it may go, if nothing has been done there."""

    def position(self) -> Any:
        """A JSON value for where the folder stands, such as its branch. The run is given it back in each request."""
        return None

    def displacement(self) -> str | None:
        """A sentence, if the folder has left the run's position. The run then waits. It is asked at every call."""
        return None

    def facts(self, version: str | None) -> Mapping[str, Any]:
        """Keys to add to the run's status."""
        return {}

    def choose_place(self, dispatch: str, earlier: Any, wish: Literal["shared", "any", "own"]) -> Any:
        """The value that stands for a new dispatch's own place, or None if it gets none. It runs in a transaction.

        `earlier` is the place that holds unlanded work of the same task. An assistant wishes for the `shared` folder; a
        launched agent takes `any`, but would like its `own` when it writes beside others.
        """
        return earlier

    @abstractmethod
    def place(self, value: Any, dispatch: str) -> Place:
        """The place that `choose_place` gave, without touching the disk."""

    @abstractmethod
    def borrow(self, *, at_start: bool = False) -> AbstractContextManager[Place]:
        """A place for a command or an action, which holds the code as it is now or as it was when the run began.

        A run whose last work made a new version borrows one before it completes, so raise if that has not arrived.
        """

    def snapshot(self, label: str) -> str | None:
        """Keep the source as it is now.

        It must not raise: a run goes on without a snapshot. It returns a warning if anything could not be kept.
        """
        return None

    def carry_on(self, context: str) -> None:  # noqa: B027
        """The run takes the place of that one, and so starts from that one's snapshot "start"."""

    def changes(self, old: str, new: str) -> Sequence[ChangedFile] | None:
        """What differs between two snapshots, without caches and receipts; None if one of them is not there."""
        return None

    def diff(self, old: str, new: str, first: Sequence[str] = (), *, to_apply: bool = False) -> bytes | None:
        """The same for people and agents to read, as a patch that begins with the files `first`.

        With `to_apply` it is for `git apply`: it holds binary files, and its paths start at the repository's top.
        """
        return None

    def share(self, own: Sequence[Span], others: Sequence[Span], until: str) -> Share | None:
        """What the spans `own` changed, up to the snapshot `until`; None if the snapshots are not there."""
        return None

    def undo(self, own: Sequence[Span], others: Sequence[Span]) -> Replaced:
        """Put the folder back as it was before `own`, but for the work of `others`. If it raises, nothing has changed.

        It keeps what it replaces, and `prune` leaves that.
        """
        raise StrettoError(
            "no_workspace", 'Only a folder with snapshots, from a plugin such as "git", can be put back.'
        )

    def bring_back(self, copy: int) -> Replaced:
        """Write the files again that were replaced under that number. What this replaces is kept in turn."""
        raise StrettoError(
            "no_workspace", 'Only a folder with snapshots, from a plugin such as "git", has such copies.'
        )

    def kept(self, label: str) -> Mapping[str, str] | None:
        """Each path of a snapshot with an id of its content, or None if there is no such snapshot."""
        return None

    def read(self, label: str, path: str) -> bytes | None:
        """A file as a snapshot has it, or None if it is not there or was too large to keep."""
        return None

    def prune(self, open_runs: Collection[str]) -> None:  # noqa: B027
        """A run has ended. The project's old snapshots may go, but not those of the runs with these ids."""

    def ignored_since(self, label: str) -> Sequence[str]:
        """The ignored files that look like source and were written after a snapshot. A clone would lack them."""
        return ()

    def ignored_files(self) -> Sequence[str]:
        """The ignored code and text data, however old, that no tool seems to have made."""
        return ()

    def discard(self, landed: Collection[Any], unlanded: Collection[Any], move_to: Path | None) -> Sequence[Path]:
        """Remove the run's places, but none that holds unlanded work.

        With `move_to`, the project is being deleted: move those there and return their new paths. It is then called
        once more outside any run, for the folders that `make_folder` made.
        """
        return ()


@dataclass(frozen=True)
class WorkspaceRequest:
    #: The folder that the run works in, or the project's folder or URL.
    source: str
    data_dir: Path
    project: str = ""
    #: Empty outside a run.
    context: str = ""
    #: When the run started, in milliseconds since the epoch.
    started_at: int = 0
    #: Gives the version that the log has now.
    version: Callable[[], str | None] = lambda: None
    #: Given the old version and a new one, records the new one if the log still has the old, and says whether it did.
    advance: Callable[[str | None, str], bool] = lambda old, new: False
    #: The project's folder, if the run works in another working copy.
    origin: str | None = None
    #: What `Workspace.position` gave when the run started, or when a person last accepted a move.
    position: Any = None


class WorkspaceProvider(ABC):
    name: str

    @abstractmethod
    def open(self, request: WorkspaceRequest, fallback: Workspace) -> Workspace:
        """Its own workspace for that source, or else `fallback`: the plain folder, or an earlier plugin's."""
