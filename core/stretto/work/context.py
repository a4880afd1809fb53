"""What an action, a condition or an adapter is given to work with: the `Work` of the hooks."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from stretto_hookspecs import (
    Caller,
    Host,
    ProcessResult,
    ProjectCommand,
    Work,
    WorkRequest,
    Workspace,
    WorkspaceRequest,
    dispatch_access,
    program_environment,
)
from stretto_hookspecs.event_types import CommandSetting, Settings

from ..machine.nodes import Node
from ..machine.run import Run
from ..registry.workspaces import command_folder, open_workspace
from ..runs.reading import WORK_FOLDER, localised
from ..store.ledger import Ledger
from .source_tree import SourceFiles, source_ids

R = TypeVar("R", bound=WorkRequest)


@dataclass(frozen=True)
class Services:
    """What work needs of its engine."""

    host: Host
    ledger: Ledger
    #: Calls an operation, unpaged, as that caller and from within that work.
    invoke: Callable[[str, Mapping[str, Any], Caller, Work | None], dict[str, Any]]


class WorkContext:
    def __init__(
        self,
        services: Services,
        caller: Caller,
        project: str | None = None,
        workspace: Workspace | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        self._services = services
        self.host = services.host
        self.caller = caller
        self.project = project
        self.workspace = workspace
        self.folder = workspace.folder if workspace else None
        #: The project's folder, if the work is in another working copy of it.
        self.origin: str | None = None
        self.not_source: Sequence[str] = ()
        self.stop = stop or threading.Event()
        self.on_process: Callable[[tuple[int, float]], None] = lambda identity: None

    def cancelled(self, wait: float = 0) -> bool:
        return self.stop.wait(wait)

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path | str,
        env: Mapping[str, str | None] | None = None,
        stdin: str = "",
        timeout: float | None = None,
        split_output: bool = False,
        on_output: Callable[[str], object] | None = None,
        cancelled: Callable[[], bool] | None = None,
    ) -> ProcessResult:
        from .processes import run_process

        def is_cancelled() -> bool:
            return self.stop.is_set() or bool(cancelled and cancelled())

        inherited = program_environment()
        with self._access(env or {}) as access:
            whole = {**inherited, **(env or {}), **access}
            return run_process(argv, cwd, whole, stdin, timeout, split_output, self.on_process, is_cancelled, on_output)

    def _access(self, env: Mapping[str, str | None]) -> AbstractContextManager[dict[str, str]]:
        """An agent opens the data folder's own store itself. Any other it reaches through this process."""
        project, dispatch = self.caller.project, self.caller.dispatch
        is_elsewhere = os.environ.get("STRETTO_STORE") or self.host.executor or self._services.ledger.is_networked
        # A host that loads no HTTP plugin can still run the agents that hand over files or stdout.
        is_served = is_elsewhere and "http" in self.host.transports
        if is_served and project and dispatch and env.get("STRETTO_DISPATCH") == dispatch:
            return dispatch_access(self.host, project, dispatch)
        return nullcontext({})

    def call(self, operation: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        found = self.host.operations.get(operation)
        takes_project = self.project and found and "project_name" in found.input.model_fields
        defaults = {"project_name": self.project} if takes_project else {}
        return self._services.invoke(operation, {**defaults, **(arguments or {})}, self.caller, self)

    def source_files(self) -> SourceFiles:
        return SourceFiles(*self._source(), self._services.ledger)

    def source_ids(self) -> dict[str, str]:
        return source_ids(*self._source(), self._services.ledger.data_dir, self.not_source)

    def _source(self) -> tuple[Workspace, Path]:
        ledger, folder = self._services.ledger, self.folder or Path.cwd()
        return self.workspace or open_workspace(ledger, WorkspaceRequest(str(folder), ledger.data_dir)), folder

    def request_fields(
        self, context: str, node_id: str, params: Mapping[str, Any], settings: Settings
    ) -> dict[str, Any]:
        """What every kind of work request holds."""
        return {
            "project": self.project,
            "context": context,
            "node_id": node_id,
            "project_dir": self.folder or Path(),
            "params": params,
            "commands": {name: self._command(command) for name, command in settings["commands"].items()},
            "work": self,
        }

    def _command(self, setting: CommandSetting) -> ProjectCommand:
        command = _as_command(setting)
        if self.origin and self.folder:
            return replace(command, folder=str(command_folder(self.origin, self.folder, command.folder)))
        return command

    def action_fields(self, run: Run, node: Node, params: Mapping[str, Any]) -> dict[str, Any]:
        loop = node.enclosing_loop()
        return {
            **self.request_fields(run.id, node.id, params, run.settings),
            "role": getattr(node.spec, "role", None),
            "retry_count": node.retries,
            "loop_round": loop.round if loop else None,
        }

    def localise(self, request: R, paths: Mapping[str, str]) -> R:
        """The request with this machine's paths, and with those of its own place if the code is elsewhere."""
        if not paths:
            return request
        commands, folder = request.commands, self.folder or Path()
        if WORK_FOLDER in paths:
            paths, search_path = {**paths, WORK_FOLDER: str(folder)}, os.environ.get("PATH", os.defpath)
            commands = {
                name: replace(command, folder=str(command_folder(None, folder, command.folder)), path=search_path)
                for name, command in commands.items()
            }
        return replace(request, project_dir=folder, params=localised(request.params, paths), commands=commands)


def _as_command(setting: CommandSetting) -> ProjectCommand:
    """The PATH that it was confirmed with comes first. Should that have gone stale, the present one follows."""
    folders = os.pathsep.join((setting["path"], os.environ.get("PATH", os.defpath))).split(os.pathsep)
    fields: dict[str, Any] = {**setting, "path": os.pathsep.join(dict.fromkeys(filter(None, folders)))}
    return ProjectCommand(**fields)
