"""Git as a workspace: worktrees for parallel tasks, and projects that are a remote."""

from pathlib import Path

from stretto_hookspecs import Check, Cleanup, Finding, Host, Workspace, WorkspaceProvider, WorkspaceRequest, hookimpl

from .local import LocalWorkspace, PrefixCache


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
