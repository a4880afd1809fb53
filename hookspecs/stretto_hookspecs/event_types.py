"""The type of each of the core's events. A key that is not required is left out of an event when it has no value."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NotRequired, TypeVar

from typing_extensions import TypedDict

T = TypeVar("T")

#: Each type → the name under which it is stored.
NAMES: dict[object, str] = {}

#: What an active node waits for: the engine's judgement, a person's decision, or (the root) the run's last checks.
Phase = Literal["judging", "blocked", "closing"]
EffectKind = Literal["action", "check", "baseline", "survey", "setup"]
RequestKind = Literal[
    "question",
    "approval",
    "operation",
    "command",
    "settings",
    "check",
    "changes",
    "overwrite",
    "unstable",
    "moved",
    "repository",
]
InboxKind = Literal["review", "question", "confirmation", "decision", "parked"]
#: Artifact → whether it is its approval, and not only its content, that a node relies on.
Relies = dict[str, bool]


class CommandSetting(TypedDict):
    argv: list[str]
    folder: str
    path: str
    timeout: NotRequired[float]
    junit: NotRequired[str]


class Settings(TypedDict):
    """A project's overrides, as they are in force."""

    review: bool | dict[str, bool]
    approvals: str
    commands: dict[str, CommandSetting]
    roles: dict[str, dict[str, Any]]
    #: Globs of files that the person has declared not to be source.
    notSource: NotRequired[list[str]]
    #: Values for packs' parameters.
    params: NotRequired[dict[str, Any]]


def _stored_as(name: str) -> Callable[[T], T]:
    def register(type: T) -> T:
        NAMES[type] = name
        return type

    return register


@_stored_as("project.registered")
class ProjectRegistered(TypedDict):
    """A folder or a URL became a project, or an unregistered one came back. `chosen`: the workflow was named."""

    folder: str
    workflow: str
    chosen: NotRequired[bool | None]


@_stored_as("project.unregistered")
class ProjectUnregistered(TypedDict):
    """A person removed the project."""


@_stored_as("project.imported")
class ProjectImported(TypedDict):
    """The project's history comes from another tool."""

    origin: str


@_stored_as("settings.confirmed")
class SettingsConfirmed(TypedDict):
    """These settings are now in force."""

    settings: Settings


@_stored_as("repository.confirmed")
class RepositoryConfirmed(TypedDict):
    """A person confirmed the project's .stretto: the stored files with the hash `content`, and their settings."""

    content: str | None
    shared: dict[str, Any]


@_stored_as("content.erased")
class ContentErased(TypedDict):
    """A person erased content. `events` pairs each changed event's seq with its new payload's SHA-256."""

    events: Sequence[tuple[int, str]]
    blobs: Sequence[str]


@_stored_as("issue.created")
class IssueCreated(TypedDict):
    """An issue was recorded. `at` is an imported one's own time."""

    issue: str
    title: str
    description: str
    source: str
    iteration: int
    at: NotRequired[int | None]


@_stored_as("issue.updated")
class IssueUpdated(TypedDict):
    """An issue was closed or reopened."""

    issue: str
    status: Literal["open", "closed"]
    resolvedBy: dict[str, Any] | None
    at: NotRequired[int | None]


@_stored_as("request.opened")
class RequestOpened(TypedDict):
    """Something was put to a person. `data` depends on `kind`."""

    request: str
    kind: RequestKind
    summary: str
    data: dict[str, Any]
    node: str | None


@_stored_as("request.closed")
class RequestClosed(TypedDict):
    """A request was answered, confirmed, declined or withdrawn."""

    request: str
    status: str
    reply: str | None
    edited: NotRequired[dict[str, Any] | None]
    replaced: NotRequired[str | None]


@_stored_as("approval.claimed")
class ApprovalClaimed(TypedDict):
    """A person's answer to an approval was used, which it can be once."""

    request: str


@_stored_as("person.needed")
class PersonNeeded(TypedDict):
    """An item entered the inbox."""

    item: str
    kind: InboxKind
    subject: str


@_stored_as("person.done")
class PersonDone(TypedDict):
    """An item left the inbox."""

    item: str
    kind: InboxKind


@_stored_as("run.started")
class RunStarted(TypedDict):
    """An iteration or a patch began. `pack` and each of `baselines` is the hash of stored content.

    `origin` is the project's folder, if `folder` is the run's own. `position` is the workspace's value for where that
    stands. `replaces` is the run whose work it carries on. `version` and `params` are its pack's.
    """

    kind: str
    number: int
    request: str
    issue: str | None
    base: str | None
    folder: str
    workflow: str
    settings: Settings
    pack: str
    baselines: dict[str, str]
    python: NotRequired[str | None]
    origin: NotRequired[str | None]
    position: NotRequired[Any]
    replaces: NotRequired[str | None]
    version: NotRequired[str | None]
    params: NotRequired[dict[str, Any] | None]


class FileEntry(TypedDict):
    path: str
    status: str
    added: int
    removed: int
    was: NotRequired[str]


@_stored_as("source.replaced")
class SourceReplaced(TypedDict):
    """A person had the code put back, or brought back what that replaced."""

    #: The label of the snapshot after it.
    snapshot: str
    #: The dispatches and actions whose work it took out.
    undone: list[str]
    #: The number under which what it replaced is kept.
    copy: int | None


@_stored_as("source.changed")
class SourceChanged(TypedDict):
    """What the run has changed since it started. `files` has the first 200 of `total`; the sums are of lines."""

    files: list[FileEntry]
    total: int
    added: int
    removed: int


@_stored_as("source.change_lost")
class SourceChangeLost(TypedDict):
    """What the run has changed can no longer be told, as after a restore without its snapshots."""


@_stored_as("run.imported")
class RunImported(TypedDict):
    """The events that follow replay another tool's run, which had this status."""

    status: str


@_stored_as("run.ended")
class RunEnded(TypedDict):
    """The run completed, failed or was cancelled."""

    status: str


@_stored_as("run.retried")
class RunRetried(TypedDict):
    """A run that had ended is open again."""


@_stored_as("run.paused")
class RunPaused(TypedDict):
    """Nothing new starts until it is resumed."""


@_stored_as("run.resumed")
class RunResumed(TypedDict):
    """A person lifted the pause."""


@_stored_as("run.decided")
class RunDecided(TypedDict):
    """A person chose retry, skip or abort. The events that follow carry it out."""

    choice: str
    node: str | None
    comment: str | None


@_stored_as("run.rewound")
class RunRewound(TypedDict):
    """A person sent the run back to a node."""

    node: str
    comment: str | None
    settings: Settings


@_stored_as("run.pack_changed")
class RunPackChanged(TypedDict):
    """The run took an edit of its pack."""

    pack: str


@_stored_as("run.budget_set")
class RunBudgetSet(TypedDict):
    """No agent is launched once the run has cost this many US dollars."""

    budget: float | None


@_stored_as("run.driven")
class RunDriven(TypedDict):
    """Workers launch an agent for each of the run's tasks."""

    agents: dict[str, Any]
    jobs: int


@_stored_as("run.released")
class RunReleased(TypedDict):
    """Workers no longer drive the run."""


@_stored_as("run.parked")
class RunParked(TypedDict):
    """A driven run has tasks, and no agent can be launched for any of them."""

    reason: str


@_stored_as("node.started")
class NodeStarted(TypedDict):
    """A node became active. With a `phase`, it waits for the engine first."""

    node: str
    phase: NotRequired[Phase | None]


@_stored_as("node.waiting")
class NodeWaiting(TypedDict):
    """An active node waits for the engine."""

    node: str
    phase: Phase


@_stored_as("node.held")
class NodeHeld(TypedDict):
    """The engine cannot judge a node yet, or can again. If it is `stuck`, only a person can free it."""

    node: str
    reason: str | None
    stuck: bool
    #: The project command that it lacks.
    command: NotRequired[str | None]


@_stored_as("node.unstuck")
class NodeUnstuck(TypedDict):
    """A person had the engine try a held node again."""

    node: str


@_stored_as("node.completed")
class NodeCompleted(TypedDict):
    """A node is done."""

    node: str


@_stored_as("node.failed")
class NodeFailed(TypedDict):
    """A node failed, and no handler took it up."""

    node: str
    error: str


@_stored_as("node.cancelled")
class NodeCancelled(TypedDict):
    """A node was stopped."""

    node: str


@_stored_as("node.waived")
class NodeWaived(TypedDict):
    """A person let the run go on without a node."""

    node: str


@_stored_as("node.skipped")
class NodeSkipped(TypedDict):
    """A node, and all inside it, will not be reached."""

    node: str


@_stored_as("node.blocked")
class NodeBlocked(TypedDict):
    """A node has spent its retries, and is escalated to a floating task."""

    node: str
    target: str
    floating: str
    why: str
    unmet: bool


@_stored_as("node.reset")
class NodeReset(TypedDict):
    """A node, and all inside it, is pending again. With `amended`, an amendment is the cause."""

    node: str
    retries: NotRequired[int | None]
    why: NotRequired[str | None]
    overturned: NotRequired[str | None]
    amended: NotRequired[bool | None]


@_stored_as("node.reopened")
class NodeReopened(TypedDict):
    """A container is open again, and keeps what was done inside it."""

    node: str


@_stored_as("node.imported")
class NodeImported(TypedDict):
    """A node's counts come from another tool, and so does its outcome if it is `taken`."""

    node: str
    retries: int
    taken: bool
    round: NotRequired[int | None]
    last: NotRequired[bool | None]


@_stored_as("node.retries_cleared")
class NodeRetriesCleared(TypedDict):
    """A node's count of retries is 0 again."""

    node: str


@_stored_as("node.expanded")
class NodeExpanded(TypedDict):
    """An `each` got its items. `needs` has, for each, the indexes of those that it waits for.

    `kept` are the tasks that need no doing again.
    """

    node: str
    items: list[Any]
    needs: list[list[int]]
    relies: Relies
    kept: NotRequired[list[str] | None]


@_stored_as("task.briefed")
class TaskBriefed(TypedDict):
    """The references in a task's brief were filled in."""

    node: str
    brief: str
    relies: Relies


@_stored_as("gate.judged")
class GateJudged(TypedDict):
    """A gate passed or failed. `cause` is `why` in brief. `proofs` are the checks that must still hold at the end."""

    node: str
    passed: bool
    why: NotRequired[str | None]
    cause: NotRequired[str | None]
    relies: NotRequired[Relies | None]
    proofs: NotRequired[list[str] | None]
    waived: NotRequired[bool | None]


@_stored_as("loop.repeated")
class LoopRepeated(TypedDict):
    """A loop began another round."""

    node: str
    round: int
    why: str | None


@_stored_as("loop.satisfied")
class LoopSatisfied(TypedDict):
    """A loop's `until` held."""

    node: str
    relies: Relies
    proofs: list[str]


@_stored_as("loop.done")
class LoopDone(TypedDict):
    """That round is the loop's last."""

    node: str
    round: int


@_stored_as("artifact.written")
class ArtifactWritten(TypedDict):
    """An artifact has a new revision. `replaced` is the hash of what its file held."""

    artifact: str
    revision: int
    sha256: str
    size: int
    amendment: bool
    replaced: str | None
    edited: NotRequired[bool | None]
    imported: NotRequired[bool | None]
    snapshot: NotRequired[str | None]


@_stored_as("artifact.reaffirmed")
class ArtifactReaffirmed(TypedDict):
    """The content of a standing revision was written again."""

    artifact: str
    revision: int
    replaced: str | None
    edited: NotRequired[bool | None]


@_stored_as("artifact.step_written")
class ArtifactStepWritten(TypedDict):
    """A step of an artifact was saved, and later steps were dropped."""

    artifact: str
    step: str
    position: int
    sha256: str


@_stored_as("artifact.edit_checked")
class ArtifactEditChecked(TypedDict):
    """An edit of an artifact's file was found to be invalid, or no longer is."""

    artifact: str
    fault: str | None


@_stored_as("artifact.judged")
class ArtifactJudged(TypedDict):
    """A revision was approved or rejected. `kept` means that nothing is done again for an amendment."""

    artifact: str
    revision: int
    verdict: Literal["approved", "rejected"]
    comment: str | None
    by: str | None
    channel: str | None
    kept: bool


@_stored_as("artifact.placed")
class ArtifactPlaced(TypedDict):
    """From now on an artifact that has a `file` lies at this path in the project."""

    artifact: str
    file: str


@_stored_as("artifact.review_withdrawn")
class ReviewWithdrawn(TypedDict):
    """The run went back from the gate that waited for a verdict on the code."""

    artifact: str


@_stored_as("dispatch.opened")
class DispatchOpened(TypedDict):
    """A task was handed out. `worktree` is the workspace's own value for the place that it works in.

    `unwatched` marks a host's own function in a run that writes no source: the folder is not compared around it.
    """

    dispatch: str
    node: str
    role: str
    brief: str
    inputs: NotRequired[list[tuple[str, int]] | None]
    relies: NotRequired[Relies | None]
    round: NotRequired[int | None]
    session: NotRequired[str | None]
    after: NotRequired[str | None]
    worktree: NotRequired[Any]
    unwatched: NotRequired[bool | None]


@_stored_as("dispatch.prepared")
class DispatchPrepared(TypedDict):
    """A dispatch's node hooks have run, and its folder is ready."""

    dispatch: str
    texts: list[str]
    manifest: NotRequired[str | None]
    conflicts: NotRequired[list[str] | None]
    #: The blob that lists the project's commands as they must be typed in a worktree.
    commands: NotRequired[str | None]


@_stored_as("dispatch.running")
class DispatchRunning(TypedDict):
    """An agent began work on a dispatch."""

    dispatch: str
    agentType: NotRequired[str | None]
    note: NotRequired[str | None]


@_stored_as("dispatch.ended")
class DispatchEnded(TypedDict):
    """A dispatch completed, failed or was cancelled. It is `withdrawn` if the engine ended it."""

    dispatch: str
    status: str
    note: NotRequired[str | None]
    withdrawn: NotRequired[bool | None]
    lost: NotRequired[bool | None]


@_stored_as("dispatch.imported")
class DispatchImported(TypedDict):
    """A dispatch that had ended in another tool, under the id `was`."""

    dispatch: str
    node: str | None
    role: str
    brief: str
    status: str
    note: str | None
    was: str
    at: int | None


@_stored_as("session.linked")
class SessionLinked(TypedDict):
    """An assistant's session worked on a dispatch."""

    dispatch: str
    agentSessionId: str
    agentType: str | None
    label: str | None


@_stored_as("agent.started")
class AgentStarted(TypedDict):
    """The engine launched an agent."""

    dispatch: str
    agent: str
    model: str | None


@_stored_as("agent.ended")
class AgentEnded(TypedDict):
    """A launched agent exited. `log` is the hash of its transcript."""

    dispatch: str
    agent: str
    model: str | None
    status: str
    message: str
    usage: dict[str, float]
    awaitsReport: bool
    #: Its tool calls were not judged by its role's rules.
    unguarded: NotRequired[bool]
    log: str | None
    tail: str
    logFile: str | None


@_stored_as("effect.requested")
class EffectRequested(TypedDict):
    """The run needs an action, a check, a baseline, or the source tree's hash ("survey")."""

    node: str
    effect: str
    kind: EffectKind
    provider: str
    params: dict[str, Any]
    subject: NotRequired[str | None]
    clause: NotRequired[str | None]
    negated: NotRequired[bool | None]
    #: The check speaks of a moment, as a failing test does, and so does not vouch for the code.
    momentary: NotRequired[bool | None]
    relies: NotRequired[Relies | None]


@_stored_as("effect.started")
class EffectStarted(TypedDict):
    """An action that must not happen twice is about to be tried."""

    node: str
    effect: str


@_stored_as("effect.withdrawn")
class EffectWithdrawn(TypedDict):
    """The run no longer needs an effect."""

    node: str
    effect: str


@_stored_as("effect.finished")
class EffectFinished(TypedDict):
    """An effect has a result. `tree` is the source tree's hash, and `commit` the code's version."""

    node: str
    effect: str
    status: str
    message: str
    evidence: dict[str, Any]
    tree: str | None
    log: str | None
    tail: str
    logFile: str | None
    request: NotRequired[str | None]
    #: How `tree` was made; 1 if left out.
    treeFormat: NotRequired[int | None]
    notSource: NotRequired[list[str] | None]
    commit: NotRequired[str | None]
    baseline: NotRequired[str | None]


@_stored_as("source.touched")
class SourceTouched(TypedDict):
    """The engine's own work changed these files, which is not held against a running task."""

    effect: str
    files: dict[str, str | None]


@_stored_as("source.moved")
class SourceMoved(TypedDict):
    """The run's code has a new version."""

    commit: str
    dispatch: NotRequired[str | None]
    effect: NotRequired[str | None]


@_stored_as("worktree.merged")
class WorktreeMerged(TypedDict):
    """The changes in a task's own place have landed."""

    node: str
    dispatch: str
    setAside: NotRequired[list[str] | None]


@_stored_as("worktree.conflicted")
class WorktreeConflicted(TypedDict):
    """The changes in a task's own place conflict with others, so it is done again."""

    node: str
    dispatch: str
    files: list[str]
