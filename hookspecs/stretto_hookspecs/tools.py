"""Tools that workflows, agents and people call. Every call passes the bridge, the operation `tool_call`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from .records import record

if TYPE_CHECKING:
    from .events import Caller
    from .operations import Host
    from .work import Work


@record
class Tool:
    #: Its name within its server. Callers say `server.name`.
    name: str
    description: str = ""
    #: A JSON Schema. The bridge checks the arguments against it before the source sees them.
    input_schema: Mapping[str, Any] = field(default_factory=lambda: {"type": "object"})
    read_only: bool = False
    idempotent: bool = False
    #: Unless a person makes the call, the bridge has one approve it first.
    needs_approval: bool = False


@record
class ToolServer:
    """A named set of tools."""

    name: str
    #: "idle" is a connection that has not been tried yet.
    state: Literal["ready", "idle", "connecting", "failed", "disabled"] = "ready"
    #: Why it failed, or how it is reached. It holds no secret.
    detail: str = ""
    #: Its tools that no allow-list takes away, since a task cannot be finished without them.
    always_allowed: Collection[str] = ()
    #: Rules for its tools that need approval, which the bridge reads as it does a role's `askFirst`.
    ask_first: Sequence[str] = ()
    #: The seconds within which `tools` ends by itself. Without them, a list of all servers waits 10.
    list_seconds: float | None = None


@record
class ToolScope:
    """Who is asking, and where. What does not apply, as outside any project, is None."""

    host: Host
    caller: Caller
    #: It runs programs, and tells when the call is no longer wanted.
    work: Work
    #: The folder to work in: a task's worktree, the project's folder, or else the working directory.
    folder: Path
    project: str | None = None
    context: str | None = None
    dispatch_id: str | None = None
    role: str | None = None
    pack_dir: Path | None = None
    #: The folders of the packs that it extends, the nearest first.
    base_dirs: Sequence[Path] = ()
    #: What the role may do, as the operation `work_scope` gives it.
    policy: Mapping[str, Any] | None = None
    #: The run's guards that bind this role, likewise.
    guards: Sequence[Mapping[str, Any]] = ()
    #: The result must stay under 10 KB, so a source that can page should.
    paged: bool = False
    #: Where `work` ends with the call's time limit: work that outlasts it, for a job that the caller can wait on.
    lasting_work: Work | None = None


@record
class ToolListRequest:
    scope: ToolScope
    server: str


@record
class ToolRequest:
    scope: ToolScope
    server: str
    tool: Tool
    arguments: Mapping[str, Any]
    #: Seconds, in place of the server's own limit.
    timeout: float | None = None
    #: The caller says that running it twice does no harm.
    repeatable: bool = False


@record
class ToolResult:
    #: Any JSON value.
    data: Any = None
    #: Why it failed, with the next step. None is success.
    error: str | None = None
    attempts: int = 1
    #: With `error`: no answer came, so the tool may have done its work.
    may_have_run: bool = False


class ToolSource(ABC):
    """Gives tools to the bridge, which calls it from many threads at once."""

    name: str

    def servers(self, scope: ToolScope) -> Sequence[ToolServer]:
        """Its servers as they stand. It must wait for nothing."""
        return [ToolServer(name=self.name)]

    @abstractmethod
    def tools(self, request: ToolListRequest) -> Sequence[Tool]:
        """One server's tools. It is asked before every call, so it keeps what is slow to find."""

    @abstractmethod
    def call(self, request: ToolRequest) -> ToolResult:
        """Run the tool. An exception fails the call, which after a timeout or a broken connection may have run."""

    def secrets(self, scope: ToolScope) -> Sequence[str]:
        """Values that the bridge must mask in events, errors and results."""
        return ()
