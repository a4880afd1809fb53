"""Real requests for work, captured from a real run, and a `Work` whose programs go wrong."""

import errno
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Literal

from ... import (
    Action,
    ActionRequest,
    ActionResult,
    Adapter,
    AgentRequest,
    AgentResult,
    Host,
    ProcessResult,
    Work,
    Workspace,
)
from ..sandbox import PROJECT, plugin_of
from .base import Stage, outcome_of

Trouble = Literal["missing", "crash", "cancellation"]


class _Recorder(Action, Adapter):
    """Hands its request to the test, and keeps the work open until the engine closes."""

    name = "recorder"

    def __init__(self) -> None:
        self.request: Future[Any] = Future()

    def run(self, request: ActionRequest) -> ActionResult:
        self._hold(request)
        return ActionResult()

    def launch(self, request: AgentRequest) -> AgentResult:
        self._hold(request)
        return AgentResult()

    def _hold(self, request: ActionRequest | AgentRequest) -> None:
        self.request.set_result(request)
        request.work.cancelled(wait=3600)


def capture_action_request(stage: Stage) -> ActionRequest:
    recorder = _Recorder()
    stage.start(stage.engine(plugin_of(stretto_actions=[recorder])), {"action": recorder.name})
    request: ActionRequest = outcome_of(recorder.request, "The engine did not start the sample run.")
    return request


def capture_agent_request(stage: Stage) -> AgentRequest:
    recorder, engine = _Recorder(), stage.engine()
    stage.start(engine)
    stage.cleanup.enter_context(engine.drive(PROJECT, agents={"*": {"agent": recorder}}))
    request: AgentRequest = outcome_of(recorder.request, "The engine did not start the sample run.")
    return request


class TroubledWork:
    """It starts no program: each one is missing, dies of a signal, or is ended by a cancellation."""

    def __init__(self, real: Work, trouble: Trouble) -> None:
        self._real = real
        self._trouble = trouble
        self.programs: list[str] = []

    @property
    def host(self) -> Host:
        return self._real.host

    @property
    def folder(self) -> Path | None:
        return self._real.folder

    @property
    def workspace(self) -> Workspace | None:
        return self._real.workspace

    def cancelled(self, wait: float = 0) -> bool:
        return self._trouble == "cancellation" or self._real.cancelled(wait)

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
        self.programs.append(argv[0])
        if self._trouble == "missing":
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", argv[0])
        return ProcessResult(exit_code=-11 if self._trouble == "crash" else None, stdout="", stderr="", seconds=0)

    def call(self, operation: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        return self._real.call(operation, arguments)

    def source_files(self) -> Mapping[str, str]:
        return self._real.source_files()

    def source_ids(self) -> Mapping[str, str]:
        return self._real.source_ids()
