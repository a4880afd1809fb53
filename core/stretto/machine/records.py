"""The things that a project keeps track of, besides its nodes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from stretto_hookspecs.event_types import EffectKind, InboxKind, RequestKind

if TYPE_CHECKING:
    from .nodes import Node


@dataclass(slots=True)
class Revision:
    number: int
    sha256: str
    size: int
    at: int
    amendment: bool
    verdict: Literal["approved", "rejected", "withdrawn"] | None = None
    comment: str | None = None
    judged_by: str | None = None
    channel: str | None = None
    #: The seq of its verdict.
    judged: int = 0
    #: For the code: the label of the snapshot that it stands for.
    snapshot: str | None = None


@dataclass(slots=True)
class Artifact:
    #: The id, with an index for each `each` around its task: `report[0]`.
    key: str
    revisions: list[Revision] = field(default_factory=list)
    #: The newest revision, unless that was an amendment which did not stand.
    current: Revision | None = None
    #: What stands if the pending amendment is rejected.
    before_amendment: Revision | None = None
    #: Seq of the last write, whether or not it changed the content.
    written: int = 0
    #: Step id → content hash, for the steps done so far.
    steps: dict[str, str] = field(default_factory=dict)
    #: Its path in the project, if it has a `file`.
    file: str | None = None
    #: What is wrong with an edit of its file.
    invalid_edit: str | None = None
    #: Hash of what its file held at the last write, by which a copy that a crash left behind is known.
    replaced: str | None = None
    #: A cache: the hash of a revision, and its JSON value or front matter.
    parsed: tuple[str, Any] | None = None


@dataclass(slots=True)
class Session:
    id: str
    role: str
    agent_session_id: str
    status: Literal["active", "idle", "lost"] = "active"
    agent_type: str | None = None
    label: str | None = None
    #: Sums of what launches in it have used, by the names of `Usage`. What is unknown has no key.
    usage: dict[str, Any] = field(default_factory=dict)


def label_after(id: str) -> str:
    """Of the snapshot after a dispatch, or after an action, whose id begins with its run's."""
    return id.rpartition("/")[2]


def label_before(id: str) -> str:
    return f"{label_after(id)}-before"


@dataclass(slots=True)
class Attempt:
    """A dispatch or an action, as far as the source goes. Most fields are those of a `Span`."""

    #: Its node and those around it, each with the round that it was in. The items of an `each` may be gone by now.
    lineage: dict[str, int]
    before: str
    after: str = ""
    ended_at: int = 0
    is_alone: bool = False
    writes: list[str] | None = None
    is_undone: bool = False
    #: Where the code is elsewhere: all that it pushed is in the run's code.
    is_taken_in: bool = False

    @property
    def node(self) -> str | None:
        return next(iter(self.lineage), None)


@dataclass(slots=True)
class Watch:
    """What is needed to tell whether a task has kept to its role's `writes`."""

    #: Hash of the list of the files that it may not write, as they were when it began.
    manifest: str | None = None
    #: The `writes` of the roles that have been at work in the same folder meanwhile.
    neighbours: set[tuple[str, ...]] = field(default_factory=set)
    #: Path → content that the engine's own commands made, or a person has accepted.
    excused: dict[str, str | None] = field(default_factory=dict)
    #: The last request to accept changes.
    request: Request | None = None


@dataclass(slots=True, eq=False)
class Dispatch:
    id: str
    context: str
    node: Node
    role: str
    brief: str
    #: Artifact key → revision; 0 for one that is missing or unmanaged.
    inputs: dict[str, int]
    round: int | None
    attempt: int
    deadline: int | None
    session: Session | None
    status: str = "dispatched"
    note: str | None = None
    #: The engine ended it: a jump, a cancellation or a timeout.
    withdrawn: bool = False
    #: It was withdrawn because its worker was lost.
    lost: bool = False
    opened_at: int = 0
    #: The seq of the event after which its prompt was last handed over; 0 for one that was imported.
    prompted: int = 0
    #: What its `beforeDispatch` actions gave; None until they have run and its folder is ready.
    injected: list[str] | None = None
    #: The blob that lists the project's commands as they must be typed in its worktree.
    commands: str | None = None
    watch: Watch | None = None
    #: The workspace's value for the place that it has to itself; None if it works in the shared folder.
    place: Any = None
    #: The files in that place that were left in conflict.
    conflicts: list[str] = field(default_factory=list)
    #: Its agent has finished, and only the report is left to make.
    awaits_report: bool = False
    #: Its questions, and what it asked to have approved.
    questions: tuple[Request, ...] = ()
    #: The one before it of the same node.
    previous: Dispatch | None = None
    #: Of the agents that were launched for it.
    agent: str | None = None
    model: str | None = None
    usage: dict[str, Any] | None = None

    @property
    def is_open(self) -> bool:
        return self.status in ("dispatched", "running")


@dataclass(slots=True, eq=False)
class Effect:
    """Slow work that has been asked for and has no result yet."""

    id: str
    kind: EffectKind
    #: The node that waits for it. For a baseline, and for the last checks of a run, that is the root.
    node: Node
    provider: str
    params: dict[str, Any]
    #: For a check: the node whose condition it is, and the condition's path.
    subject: str | None
    clause: str | None
    requested: int
    #: It is a check that, by holding, shows the code to be good: not one under a `not`, or of a moment.
    vouches: bool = False
    #: Known only of an action that has its own `recover`.
    is_started: bool = False


@dataclass(slots=True)
class CheckResult:
    """The result of a plugin's condition."""

    provider: str
    params: dict[str, Any]
    #: A ConditionResult's status, or "expired".
    status: str
    message: str
    #: The hash of its whole log, the log's last lines, and the file that holds a copy.
    log: str | None
    tail: str
    log_file: str | None
    #: The hash of the source tree that it speaks for; None if that changed while it ran.
    tree: str | None
    evidence: dict[str, Any]
    tree_format: int
    version: str | None
    vouches: bool
    #: The seq of the event that asked for it.
    requested: int


@dataclass(slots=True, eq=False)
class Request:
    """Something that only a person can settle."""

    id: str
    kind: RequestKind
    context: str | None
    node: Node | None
    summary: str
    data: dict[str, Any]
    #: "open", "answered", "confirmed", "declined" or "withdrawn".
    status: str = "open"
    reply: str | None = None
    #: For an approval: what the person approved in its subject's place.
    edited: dict[str, Any] | None = None
    #: The run and the node of each action that waits for it.
    waiting: tuple[tuple[str, str], ...] = ()


@dataclass(slots=True)
class Advice:
    """What a person said when they sent work back to `target`. It stays in the prompts until `until` has passed."""

    text: str
    target: str
    until: str


@dataclass(slots=True)
class BuiltItem:
    """An item of an `each` that was done when an amendment sent the run back."""

    item: Any
    #: The pack's id of each task that was done for it → the id and the content's hash of each of its outputs.
    tasks: dict[str, dict[str, str]]


@dataclass(slots=True)
class InboxItem:
    """Something that waits for a person."""

    id: str
    kind: InboxKind
    context: str | None
    #: The artifact, request or node that it is about.
    subject: str
    #: When it entered the inbox.
    since: int = 0


@dataclass(slots=True)
class Issue:
    id: str
    title: str
    description: str
    source: str
    iteration: int
    created_at: int
    status: Literal["open", "closed"] = "open"
    closed_at: int | None = None
    resolved_by: dict[str, Any] | None = None
