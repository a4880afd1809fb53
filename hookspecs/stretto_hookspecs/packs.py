"""A loaded pack, and playing it on the real machine with the caller choosing each outcome."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from .records import record

if TYPE_CHECKING:
    from .assistants import Finding
    from .operations import Host


class PackCondition(Protocol):
    """One of a gate's or a loop's conditions."""

    @property
    def spec(self) -> Any:
        """Its keys in the pack, as snake_case attributes with their defaults."""

    @property
    def inner(self) -> Sequence[PackCondition]:
        """What an `any` or a `not` holds."""

    def accepts(self, value: Any) -> bool:
        """For `artifact_field`: whether a field with that value meets it."""


class PackNode(Protocol):
    """A node as the pack wrote it, with its patterns expanded."""

    @property
    def spec(self) -> Any:
        """Its keys in the pack, as snake_case attributes with their defaults."""

    @property
    def parent(self) -> PackNode | None: ...

    @property
    def edge(self) -> str:
        """ "child", "body", "pass" or "fail" in its parent; at the top "root", "patchRoot" or "floatingNodes"."""

    @property
    def inner(self) -> Sequence[PackNode]: ...

    @property
    def scope(self) -> Sequence[str]:
        """The ids of the `each` nodes around it, outermost first."""

    @property
    def each(self) -> str | None: ...

    @property
    def clauses(self) -> Sequence[PackCondition]:
        """A gate's `conditions` or a loop's `until`."""

    @property
    def on_unmet(self) -> Any:
        """A gate's `fail`, where that is a jump."""

    def walk(self) -> Iterator[PackNode]:
        """Itself and all inside it, in order."""

    def lineage(self) -> Iterator[PackNode]:
        """Itself, then its ancestors."""

    def handlers(self) -> Sequence[Any]:
        """Its `onFailed`, `on_unmet` and `sendBack`."""

    def leaves(self) -> Iterator[PackCondition]:
        """Its conditions, without `any` and `not`."""

    def references(self) -> Sequence[str]:
        """What its brief, `with` and `each` refer to, each as `artifact.field`."""


class PackTree(Protocol):
    """What one run follows: `root` or `patchRoot`, with the floating tasks."""

    @property
    def root(self) -> PackNode: ...

    @property
    def floating(self) -> Sequence[PackNode]: ...

    @property
    def blueprints(self) -> Sequence[PackNode]:
        """All of its nodes, in order."""

    @property
    def producers(self) -> Mapping[str, Sequence[PackNode]]:
        """Artifact id → the tasks that list it in `outputs`."""


class PackView(Protocol):
    """A pack that loads. Nothing in it may be changed."""

    @property
    def name(self) -> str: ...

    @property
    def folder(self) -> Path:
        """Where this machine has its files."""

    @property
    def base_folders(self) -> Sequence[Path]:
        """Those of the packs that it extends, the nearest first."""

    @property
    def workflow(self) -> Any:
        """Its workflow file's keys, as snake_case attributes with their defaults; likewise each of `artifacts`."""

    @property
    def code(self) -> str:
        """The artifact id under which a run's change is read and reviewed."""

    @property
    def roles(self) -> Mapping[str, Any]:
        """Each role's front matter, in the same form."""

    @property
    def schemas(self) -> Mapping[str, Any]: ...

    @property
    def patterns(self) -> Mapping[str, str]:
        """Node id → the pattern that it stands for."""

    @property
    def trees(self) -> Sequence[PackTree]:
        """That of `root`, then that of `patchRoot` if it has one."""

    def providers(self, kind: str) -> Mapping[str, Any]:
        """As `Host.providers`, with those of its `hooks.py`."""

    def provided(self) -> Mapping[str, Sequence[Any]]:
        """As `Host.provided_by`, for its `hooks.py`."""

    def play(self, kind: Literal["iteration", "patch"], on_start: Callable[[PlayedNode], object]) -> Play:
        """A run in memory, which is stored nowhere. `on_start` hears of each node that starts."""


@record
class LoadedPack:
    name: str
    folder: Path
    #: None if it has faults.
    pack: PackView | None
    #: Each fault's sentence, the id of the node that it is about, and the sentence without its place.
    faults: Sequence[tuple[str, str | None, str]]


class PackLibrary(ABC):
    """Packs that come and go while an engine runs, such as those uploaded to a team's server."""

    name: str

    @abstractmethod
    def folders(self, host: Host) -> Mapping[str, Path]:
        """Each pack's folder on this machine. A new version of a pack has a new folder."""

    def local_copy(self, host: Host, folder: Path) -> Path | None:
        """If `folder` is where some machine has one of its packs: the folder of the same version on this one."""
        return None

    def verify(self, host: Host) -> Sequence[Finding]:
        """What is damaged in the packs that it keeps, for `data_verify`."""
        return ()


class PlayedNode(Protocol):
    """A node of a run that is being played."""

    @property
    def id(self) -> str: ...

    @property
    def blueprint(self) -> PackNode: ...

    @property
    def status(self) -> str: ...

    @property
    def phase(self) -> str | None:
        """ "judging" until its outcome, "blocked" when out of retries, "closing" for the root at the end."""

    @property
    def round(self) -> int: ...

    @property
    def loop_done(self) -> bool: ...

    @property
    def children(self) -> Sequence[PlayedNode]: ...

    def ancestors(self) -> Iterator[PlayedNode]: ...


class Play(Protocol):
    """The machine, with no agents, files or commands. After each step it carries out all that follows."""

    @property
    def root(self) -> PlayedNode: ...

    @property
    def nodes(self) -> Mapping[str, PlayedNode]:
        """By id, the floating tasks among them."""

    def start(self) -> None: ...

    def waiting(self) -> Iterator[PlayedNode]:
        """The nodes that wait for an outcome: first those that the engine would judge, then the ready tasks."""

    def decide(
        self, node: str, succeeds: bool, *, why: str = "", relies: Mapping[str, bool] | None = None, items: int = 0
    ) -> None:
        """Complete or fail a task, pass or fail a gate, end or repeat a loop, give an `each` its items, or end the run.

        `relies` has the artifacts that a gate passes on, each with whether it is the approval that counts.
        """

    def waive(self, node: str) -> None: ...

    def end_loop(self, node: str) -> None:
        """Make a loop's current round its last."""

    def relies_on(self, artifact: str) -> bool: ...


class RecordedPlay(Play, Protocol):
    """A play whose events go into a project's log, marked as imported. Add its artifacts before you start it."""

    @property
    def context(self) -> str: ...

    def add_artifact(
        self, id: str, content: str | None, steps: Mapping[str, str], verdict: str | None, comment: str | None
    ) -> str | None:
        """Keep it as it is, and say why it would be refused today, if it would."""

    def mark(self, node: str, *, taken: bool, retries: int, round: int | None = None, last: bool = False) -> None:
        """Restore an active node's counts. `taken` says that its outcome, which follows, was not reached here."""

    def evaluate(self, gate: str) -> tuple[Mapping[str, bool] | None, Sequence[str]]:
        """What a gate would rely on if it was judged now, or None if it would not pass; and the reasons."""

    def settle(self) -> None:
        """Let the engine judge what is waiting for it, as in any run."""

    def end(self, status: str, error: str) -> None:
        """End it as completed, failed or cancelled. One that has not come to its end cannot be completed."""

    def open_dispatch(self, node: str, role: str, brief: str, running: bool) -> str | None:
        """The id of a new dispatch, or None if that task is not ready for that role."""

    def add_dispatch(
        self, *, node: str | None, role: str, brief: str, status: str, note: str | None, was: str, at: int | None
    ) -> str:
        """Record one that has ended, which had the id `was`, and give its new id."""

    def link_session(self, dispatch: str, agent_session_id: str, agent_type: str | None, label: str | None) -> None: ...


class ProjectImport(Protocol):
    """A new project that is being given a history, inside one transaction."""

    @property
    def folder(self) -> Path:
        """Its place in the data folder, where a run's unmanaged files go under `<context>/artifacts/`."""

    def add_issue(
        self, number: int, fields: Mapping[str, Any], created_at: int | None, closing: Mapping[str, Any] | None
    ) -> None:
        """`fields` has `title`, `description`, `source` and `iteration`; `closing` has `resolvedBy` and `at`."""

    def add_run(
        self, pack: PackView, kind: str, number: int, *, request: str, issue: str | None, status: str
    ) -> RecordedPlay:
        """Add runs oldest first. `status` is what it had in the other tool."""
