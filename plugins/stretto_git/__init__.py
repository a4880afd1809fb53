"""Git as a workspace: worktrees for parallel tasks, and projects that are a remote."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from stretto_hookspecs import (
    Check,
    Cleanup,
    Command,
    Finding,
    Host,
    Operation,
    Workspace,
    WorkspaceProvider,
    WorkspaceRequest,
    hookimpl,
)

from .local import LocalWorkspace, PrefixCache

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


class GitProvider(WorkspaceProvider):
    name = "git"

    def __init__(self) -> None:
        self._prefixes = PrefixCache()

    def open(self, request: WorkspaceRequest, fallback: Workspace) -> Workspace:
        if fallback.folder is not None:
            return LocalWorkspace(request, fallback, self._prefixes)
        from .remote import RemoteWorkspace

        return RemoteWorkspace(request, fallback)


class GitCheck(Check):
    name = "git"

    def run(self, host: Host) -> list[Finding]:
        from .command import is_installed
        from .snapshots import NO_GIT

        return [] if is_installed() else [Finding(subject="git", status="warning", message=NO_GIT)]


def _finish_merges(host: Host, folder: Path) -> None:
    from .folder_changes import finish_all

    finish_all(host.data_dir)


CLEANUP = Cleanup(name="git", run=_finish_merges)


@hookimpl
def stretto_workspaces() -> list[WorkspaceProvider]:
    return [GitProvider()]


@hookimpl
def stretto_cleanups() -> list[Cleanup]:
    return [CLEANUP]


@hookimpl
def stretto_checks() -> list[Check]:
    return [GitCheck()]


@hookimpl
def stretto_operations() -> list[Operation]:
    return [
        Operation.deferred(
            "stretto_git.diff_operation:code_diff",
            name="code_diff",
            description="What a run, or one of its nodes, has changed in the source: the files, or a diff.",
            group="admin",
            read_only=True,
            shared=True,
        ),
        Operation.deferred(
            "stretto_git.unshipped:ship_list",
            name="ship_list",
            description="The completed runs whose change is not committed yet.",
            group="admin",
            read_only=True,
            shared=True,
        ),
        Operation.deferred(
            "stretto_git.shipping.operation:run_ship",
            name="run_ship",
            description="Commit a completed run's change with its receipt; push it, and open a pull request.",
            access="person",
            group="admin",
        ),
    ]


@hookimpl
def stretto_commands() -> list[Command]:
    help = "commit a completed run, push it and open a pull request"
    return [
        Command(name="diff", help="show what a run, or one task, has changed", run=_diff, configure=_configure_diff),
        Command(name="ship", help=help, run=_ship, configure=_configure_ship),
    ]


def _configure_diff(parser: ArgumentParser) -> None:
    from .diff_command import configure

    configure(parser)


def _configure_ship(parser: ArgumentParser) -> None:
    from .shipping.command import configure

    configure(parser)


def _diff(host: Host, args: Namespace) -> int:
    from .diff_command import run

    return run(host, args)


def _ship(host: Host, args: Namespace) -> int:
    from .shipping.command import run

    return run(host, args)
