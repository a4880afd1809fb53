"""The entry module. Every engine loads it, so each client's code is imported on first use."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stretto_hookspecs import (
    Adapter,
    AgentRequest,
    AgentResult,
    Check,
    Cleanup,
    Command,
    FileChange,
    Finding,
    Host,
    Installation,
    Operation,
    SetupRequest,
    add_yes_option,
    hookimpl,
)

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


class Launcher(Adapter):
    """An agent program, launched by `launch` in its package's module of that name."""

    keys = ("program", "args")
    has_guard = True

    def __init__(self, name: str, package: str) -> None:
        self.name = name
        self.package = f"{__package__}.{package}"

    def faults(self, params: Mapping[str, Any]) -> Sequence[str]:
        args = params.get("args", [])
        faults = [] if isinstance(params.get("program", ""), str) else ['"program" must be a name or a path.']
        if not isinstance(args, list) or not all(isinstance(word, str) for word in args):
            faults.append('"args" must be a list of strings.')
        return faults

    def launch(self, request: AgentRequest) -> AgentResult:
        from stretto_hookspecs import CannotStart

        try:
            result: AgentResult = import_module(f"{self.package}.launch").launch(request)
        except CannotStart as error:
            return AgentResult(status="blocked", message=str(error))
        return result


class Assistant(Launcher):
    """One that can also be set up, by `plan` in its package's `setup` module."""

    def __init__(self, name: str, package: str, program: str) -> None:
        super().__init__(name, package)
        self.program = program

    def is_installed(self) -> bool:
        return shutil.which(self.program) is not None

    def plan_setup(self, request: SetupRequest) -> Sequence[FileChange]:
        changes: Sequence[FileChange] = import_module(f"{self.package}.setup").plan(request)
        return changes

    def installations(self, home: Path, project_dir: Path) -> Sequence[Installation]:
        found: Sequence[Installation] = import_module(f"{self.package}.setup").installations(home, project_dir)
        return found


ASSISTANTS = [
    Assistant("claude-code", "claude_code", "claude"),
    Assistant("codex", "codex", "codex"),
    Assistant("opencode", "opencode", "opencode"),
    Assistant("openclaw", "openclaw", "openclaw"),
]


class Boundaries(Check):
    name = "assistants"

    def run(self, host: Host) -> Sequence[Finding]:
        from .doctor import examine

        return list(filter(None, (examine(adapter, host.data_dir) for adapter in host.adapters.values())))


def _setup_options(parser: ArgumentParser) -> None:
    names = ", ".join(assistant.name for assistant in ASSISTANTS)
    add = parser.add_argument
    add("--agent", metavar="NAME", action="append", help=f"{names}, gemini or a plugin's (default: all installed)")
    add("--scope", choices=("project", "user"), default="user", help="this folder, or all of yours (default: user)")
    add("--dry-run", action="store_true", help="show the changes as a diff, and make none")
    add("--uninstall", action="store_true", help="take out all that setup put in")
    add_yes_option(parser)


def _setup(host: Host, args: Namespace) -> int:
    from .setup_command.command import run

    return run(host, args)


def _clear_drafts(host: Host, unfinished: Path) -> None:
    from .setup_command.drafts import clear

    clear(unfinished)


CLEANUP = Cleanup(name="assistants", run=_clear_drafts)


@hookimpl
def stretto_cleanups() -> list[Cleanup]:
    return [CLEANUP]


@hookimpl
def stretto_commands() -> list[Command]:
    return [Command(name="setup", help="connect your coding assistants", run=_setup, configure=_setup_options)]


@hookimpl
def stretto_operations() -> list[Operation]:
    return [
        Operation.deferred(
            f"{__package__}.operations:agent_wiring",
            name="agent_wiring",
            description="The commands of the guard and the MCP server, for an adapter to give its assistant.",
            access="worker",
            group="admin",
            read_only=True,
        )
    ]


@hookimpl
def stretto_checks() -> list[Check]:
    return [Boundaries()]


@hookimpl
def stretto_adapters() -> list[Adapter]:
    return [*ASSISTANTS, Launcher("acp", "acp")]
