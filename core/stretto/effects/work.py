"""What the engine lends to an action, a condition or an adapter while it works."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from stretto_hookspecs import (
    Caller,
    Host,
    ProcessResult,
    ProjectCommand,
    WorkRequest,
    dispatch_access,
    program_environment,
)

from ..runs.copies import in_checkout
from ..runs.reading import CHECKOUT, localised
from ..state.nodes import Node
from ..state.records import Settings
from ..state.run import Run

if TYPE_CHECKING:
    from ..runtime import Runtime
    from .source_tree import SourceFiles

R = TypeVar("R", bound=WorkRequest)


class LentWork:
    def __init__(
        self,
        runtime: Runtime,
        project: str | None,
        folder: str | Path,
        caller: Caller,
        stop: threading.Event | None = None,
    ) -> None:
        self.runtime = runtime
        self.project = project
        self.folder = Path(folder)
        self.caller = caller
        self.stop = stop or threading.Event()
        self.on_process: Callable[[tuple[int, float]], None] = lambda identity: None

    @property
    def host(self) -> Host:
        return self.runtime.host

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

        inherited = program_environment(self.runtime._store_url, self.runtime._executor_url)
        with self._access(env or {}) as access:
            whole = {**inherited, **(env or {}), **access}
            return run_process(argv, cwd, whole, stdin, timeout, split_output, self.on_process, is_cancelled, on_output)

    def _access(self, env: Mapping[str, str | None]) -> AbstractContextManager[dict[str, str]]:
        """An agent opens the data folder's own store itself. Any other it reaches through this process."""
        project, dispatch = self.caller.project, self.caller.dispatch
        is_elsewhere = os.environ.get("STRETTO_STORE") or self.runtime.executor or self.runtime.ledger.is_networked
        # A host that loads no HTTP plugin can still run the agents that hand over files or stdout.
        is_served = is_elsewhere and "http" in self.host.transports
        if is_served and project and dispatch and env.get("STRETTO_DISPATCH") == dispatch:
            return dispatch_access(self.host, project, dispatch)
        return nullcontext({})

    def call(self, operation: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        found = self.runtime.plugins.providers.operations.get(operation)
        takes_project = self.project and found and "project_name" in found.input.model_fields
        defaults = {"project_name": self.project} if takes_project else {}
        return self.runtime.call(operation, {**defaults, **(arguments or {})}, self.caller, paged=False, work=self)

    def source_files(self) -> SourceFiles:
        from .source_tree import SourceFiles

        return SourceFiles(self.folder, self.runtime.data_dir, self.runtime.ledger.file_hashes)

    def request_fields(
        self, context: str, node_id: str, params: Mapping[str, Any], settings: Settings
    ) -> dict[str, Any]:
        """What every kind of work request holds."""
        return {
            "project": self.project,
            "context": context,
            "node_id": node_id,
            "project_dir": self.folder,
            "params": params,
            "commands": {name: ProjectCommand(**command) for name, command in settings["commands"].items()},
            "work": self,
        }

    def localise(self, request: R, places: Mapping[str, str]) -> R:
        """The request with this machine's paths, and for a remote project with the checkout's."""
        commands = request.commands
        if CHECKOUT in places:
            places, path = {**places, CHECKOUT: str(self.folder)}, os.environ.get("PATH", os.defpath)
            commands = {
                name: ProjectCommand(argv=command.argv, folder=str(in_checkout(self.folder, command.folder)), path=path)
                for name, command in commands.items()
            }
        return replace(request, project_dir=self.folder, params=localised(request.params, places), commands=commands)

    def action_fields(self, run: Run, node: Node, params: Mapping[str, Any]) -> dict[str, Any]:
        loop = node.enclosing_loop()
        return {
            **self.request_fields(run.id, node.id, params, run.settings),
            "role": getattr(node.spec, "role", None),
            "retry_count": node.retries,
            "loop_round": loop.round if loop else None,
        }
