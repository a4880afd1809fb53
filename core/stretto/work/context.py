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
    Place,
    ProcessResult,
    ProjectCommand,
    StrettoError,
    Work,
    WorkRequest,
    Workspace,
    WorkspaceRequest,
    dispatch_access,
    program_environment,
)
from stretto_hookspecs.event_types import CommandSetting, Settings

from ..common.programs import search_path
from ..machine.nodes import Node
from ..machine.run import Run
from ..registry.workspaces import command_folder, open_workspace
from ..runs.reading import WORK_FOLDER, localised
from ..store.ledger import Ledger
from .source_tree import SourceFiles, source_ids

R = TypeVar("R", bound=WorkRequest)
_SETUP_SECONDS = 1800


class SetupFailed(Exception):
    def __init__(self, message: str, log: str) -> None:
        super().__init__(message)
        self.log = log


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
        self.setup: CommandSetting | None = None
        #: The prepared place that the programs in its folder go through.
        self._place: Place | None = None
        self._place_lock = threading.RLock()
        self._command_folders: set[str] = set()
        self.not_source: Sequence[str] = ()
        self.stop = stop or threading.Event()
        self.on_process: Callable[[tuple[int, float]], None] = lambda identity: None

    def serve(self, run: Run) -> None:
        self.origin, self.setup = run.origin, run.settings["commands"].get("setup")

    def prepare(self, place: Place) -> None:
        """Make a place ready, with the project's setup command if it has one, and start programs through it."""
        setup, shared = self.setup, self.origin or (self.workspace.folder if self.workspace else None)

        def set_up() -> None:
            assert setup
            folder = place.translate(
                str(command_folder(str(shared) if shared else None, place.folder, setup["folder"]))
            )
            path = as_command(setup).path if shared else search_path()
            argv, env = place.command(setup["argv"], path)
            if place.doubt:
                raise SetupFailed(f"The setup command cannot run in {folder}: {place.doubt}", "")
            ended = self._start(argv, folder, env, timeout=setup.get("timeout") or _SETUP_SECONDS)
            if ended.exit_code != 0:
                raise SetupFailed(f"The setup command failed in {folder}: {ended.stdout.rstrip()[-500:]}", ended.stdout)

        place.prepare(set_up if setup else None)
        self._place = place

    def ready_place(self) -> Place | None:
        """The place that it works in. If that is the run's own folder, it is prepared when first asked for."""
        with self._place_lock:
            if self._place is None and self.origin and self.workspace and (own := self.workspace.own_place()):
                self.prepare(own)
            return self._place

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
        if self._is_in_a_copy(cwd):
            argv, cwd, env = self._through_place(argv, str(cwd), env or {})
        return self._start(argv, cwd, env, stdin, timeout, split_output, on_output, cancelled)

    def _is_in_a_copy(self, cwd: Path | str) -> bool:
        """A plugin that has borrowed a place starts programs through that one itself."""
        if not (self.folder and self.workspace and self.workspace.folder and (self.origin or self._place)):
            return False
        return str(cwd) in self._command_folders or Path(cwd).resolve().is_relative_to(self.folder.resolve())

    def _through_place(
        self, argv: Sequence[str], cwd: str, env: Mapping[str, str | None]
    ) -> tuple[Sequence[str], str, Mapping[str, str | None]]:
        """Raises OSError, as for any program that cannot start."""
        with self._place_lock:
            try:
                place = self.ready_place()
            except (SetupFailed, StrettoError) as error:
                if isinstance(error, StrettoError) and error.is_store_fault:
                    raise
                raise OSError(str(error).rstrip(".")) from None
            if place is None:
                return argv, cwd, env
            # An agent's arguments are its prompt and its rules, in which a path means what it says.
            is_agent = "STRETTO_DISPATCH" in env
            path = env.get("PATH") or search_path()
            words, variables = place.command(argv[:1] if is_agent else argv, path)
            if place.doubt:
                raise OSError(place.doubt.rstrip("."))
        if is_agent:  # Its program need not be part of the code.
            words = argv if Path(words[0]).is_absolute() and not Path(words[0]).exists() else [*words, *argv[1:]]
        else:
            env = {name: value and place.translate(value) for name, value in env.items()}
        return words, place.translate(cwd), {**variables, **env, "PATH": variables["PATH"]}

    def _start(
        self,
        argv: Sequence[str],
        cwd: Path | str,
        env: Mapping[str, str | None] | None,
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
        command = as_command(setting)
        self._command_folders.add(command.folder)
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
            paths = {**paths, WORK_FOLDER: str(folder)}
            commands = {
                name: replace(command, folder=str(command_folder(None, folder, command.folder)), path=search_path())
                for name, command in commands.items()
            }
        return replace(request, project_dir=folder, params=localised(request.params, paths), commands=commands)


def as_command(setting: CommandSetting) -> ProjectCommand:
    """The PATH that it was confirmed with comes first. Should that have gone stale, the present one follows."""
    fields: dict[str, Any] = {**setting, "path": search_path(setting["path"])}
    return ProjectCommand(**fields)
