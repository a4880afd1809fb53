"""Read-only views of a project and its runs. A view is good only inside the `with` block that gave it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from .records import record

if TYPE_CHECKING:
    from .assistants import Guard
    from .packs import PackNode, PackTree, PackView
    from .summaries import NodeEntry
    from .workspaces import Span, Workspace


@record
class NodeView:
    id: str
    blueprint: PackNode
    status: str
    parent: str | None
    #: The siblings that wait for it.
    needed_by: Sequence[str]
    #: In the body of an `each`.
    item: Any
    #: Why it was sent back.
    why: str | None
    #: Why it has failed; and why it last did, which lasts until it has passed.
    error: str | None
    last_failure: str | None
    #: Why it is blocked or held.
    waits_for: str | None
    timed_out: bool
    #: In milliseconds since the epoch.
    started_at: int | None
    seconds: float | None
    #: The project's command for want of which it is held.
    missing_command: str | None = None


@record
class DispatchView:
    id: str
    context: str
    node: str
    role: str
    status: str
    note: str | None
    #: In milliseconds since the epoch.
    opened_at: int
    #: Of the agents that were launched for it. `usage` has the names of `Usage`.
    agent: str | None
    model: str | None
    usage: Mapping[str, float]
    #: The label of the snapshot before it began, or before its own place landed. That after it is its id.
    snapshot_before: str = "start"
    #: A rewind has taken its work out of the code.
    is_undone: bool = False


@record
class RevisionView:
    number: int
    sha256: str
    size: int
    #: In milliseconds since the epoch.
    at: int
    is_current: bool
    amendment: bool
    verdict: str | None
    comment: str | None
    by: str | None
    channel: str | None
    #: For the code: the label of the snapshot that it stands for.
    snapshot: str | None = None


@record
class CheckView:
    """The result of a plugin's condition."""

    provider: str
    params: Mapping[str, Any]
    status: str
    message: str
    evidence: Mapping[str, Any]
    #: The hash of the source tree that it speaks for.
    tree: str | None


class RunView(Protocol):
    """An id that the run does not have is refused with a StrettoError."""

    @property
    def context(self) -> str: ...

    @property
    def status(self) -> str: ...

    @property
    def source(self) -> str:
        """The folder that it works in, or the project's URL."""

    @property
    def folder(self) -> Path | None:
        """None if the source is a URL."""

    @property
    def workspace(self) -> Workspace:
        """Its code, with the snapshots. Unlike the view it lasts, so do slow work with it after the block."""

    @property
    def pack(self) -> PackView: ...

    @property
    def tree(self) -> PackTree: ...

    def nodes(self, within: str | None = None) -> Iterator[NodeView]:
        """All of them, or one and those inside it; each before those that it holds."""

    def node(self, id: str) -> NodeView: ...

    def summaries(self) -> Iterator[NodeEntry]:
        """The nodes as `project_status` lists them, in the order of `nodes`."""

    def nearest(self, pack_id: str, node: str) -> str:
        """The id of the node that an id in the pack means at `node`, which differs inside an `each`."""

    def inputs(self, node: str) -> Sequence[str]: ...

    def outputs(self, node: str, *, optional: bool = False) -> Sequence[str]:
        """With `optional`, a task that lists none gives the artifacts that it may write."""

    def checks(self, node: str) -> Sequence[CheckView]: ...

    def log(self, node: str) -> str | None:
        """That of its last agent, action or check. A sealed task's is for a person alone."""

    def dispatches(self, node: str) -> Sequence[DispatchView]:
        """The latest first."""

    def spans(self, node: str) -> tuple[Sequence[Span], Sequence[Span]]:
        """For `Workspace.share`: those of a node and of the nodes inside it, and all the others."""

    def last_snapshots(self) -> Sequence[str]:
        """The labels at which its change may end, the latest first. The first that its workspace has is the one."""

    def running(self) -> Sequence[DispatchView]: ...

    def prompt(self, dispatch: str) -> str | None:
        """As it was handed over, which the log up to then gives; None for one that was imported."""

    def place(self, dispatch: str) -> tuple[Path | None, Sequence[Guard]]:
        """The folder that a dispatch works in, if this machine has one, and the rules that hold there."""

    def written(self) -> Sequence[str]:
        """The artifacts that have a revision in this run."""

    def revisions(self, artifact: str) -> Sequence[RevisionView]:
        """Oldest first, after any edit of its file has been taken in. A sealed one is refused to an agent."""

    def code_revisions(self) -> Sequence[RevisionView]:
        """Those of the run's change, as it was put before a person."""

    def value(self, artifact: str, *, inherited: bool = True) -> Any:
        """The current revision: a JSON artifact's value, another's text, or None. Sealing holds as for `revisions`.

        A patch reads its iteration's until it has its own, unless `inherited` is false.
        """

    def folder_of(self, artifact: str) -> Path: ...

    def file_of(self, artifact: str) -> Path:
        """Where the copy of a written artifact is kept."""


class ProjectView(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def source(self) -> str:
        """Its folder or URL."""

    @property
    def folder(self) -> Path | None:
        """None if the source is a URL."""

    @property
    def workflow(self) -> str: ...

    @property
    def seq(self) -> int:
        """Of the last event that it shows."""

    @property
    def active(self) -> str | None:
        """The run that a call from the project's own folder is about if it names none."""

    @property
    def open_runs(self) -> Mapping[str, Path | None]:
        """Each with the folder that it works in."""

    def run(self, context: str | None = None) -> RunView:
        """By default a worker's own run, the run of the event that it was opened at, or that of the caller's folder."""

    def load_pack(self, name: str | None = None) -> PackView:
        """Its workflow, or the one of that name, as the next run would follow it. A faulty one is refused."""

    def pack_folders(self) -> Sequence[Path]:
        """The folders of that workflow and of those that it extends, the nearest first, without loading it."""

    def open_dispatch(self, id: str) -> DispatchView:
        """It is refused as `dispatch_ended` unless it is open."""
