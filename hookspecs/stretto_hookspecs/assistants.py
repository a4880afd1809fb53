"""What keeps an assistant within its role, and what sets it up and checks on it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from .records import record

if TYPE_CHECKING:
    from .operations import Host


@record
class Guard:
    """More rules for assistants' hooks, as data. Globs and commands are written as in a role's policy."""

    name: str
    #: The roles that it binds; None is all of them.
    roles: Sequence[str] | None = None
    deny_writes: Sequence[str] = ()
    deny_commands: Sequence[str] = ()
    #: What a denial tells the agent to do instead.
    reason: str = ""
    #: Added to the briefing of a session that has joined the run.
    reminder: str = ""


@record
class Subagent:
    """One that carries out the tasks of a role."""

    name: str
    #: One line, in any script: quote it.
    description: str
    prompt: str


@record
class SetupRequest:
    scope: Literal["user", "project"]
    home: Path
    #: The folder of the scope "project".
    project_dir: Path
    data_dir: Path
    #: Role id → its description, for clients that have subagents.
    roles: Mapping[str, str]
    uninstall: bool = False
    #: The commands of the guard, for this adapter's assistant, and of the MCP server, which must be named `stretto`.
    guard: Sequence[str] = ()
    server: Sequence[str] = ()
    #: The environment variables that must reach both. Their values are secret, so have the client pass them on by name.
    variables: Sequence[str] = ()
    #: Markdown for the assistant's standing instructions.
    instructions: str = ""
    subagents: Sequence[Subagent] = ()


@record
class Installation:
    """What an assistant's own files say about Stretto."""

    scope: Literal["user", "project"]
    #: The guard's command as it stands in those files; None if the hooks are not there.
    guard: Sequence[str] | None
    has_server: bool
    #: Why the client would not run the hooks, and what to do about it.
    obstacle: str | None = None


@record
class FileChange:
    path: Path
    #: The file's whole new content; None removes it.
    content: bytes | None


@record
class Finding:
    subject: str
    status: Literal["ok", "warning", "error"]
    #: What was found and, unless it is fine, what to do.
    message: str


class Check(ABC):
    """Something that `stretto doctor` looks at."""

    name: str

    @abstractmethod
    def run(self, host: Host) -> Sequence[Finding]:
        """Look, and change nothing. An exception is shown as an error."""
