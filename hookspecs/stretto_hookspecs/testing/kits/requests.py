"""Real requests for work, captured from a real run, and a `Work` that starts no program."""

import errno
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pytest

from ... import (
    Action,
    ActionRequest,
    ActionResult,
    Adapter,
    AgentRequest,
    AgentResult,
    Host,
    ProcessResult,
    StrettoError,
    Work,
    Workspace,
)
from ..sandbox import PROJECT, plugin_of
from .base import Stage, outcome_of

Trouble = Literal["missing", "failure", "crash", "cancellation"]
_EXIT_CODES = {"failure": 1, "crash": -11, "cancellation": None}


class Program(NamedTuple):
    """What a program would have been started with."""

    argv: list[str]
    cwd: Path
    env: dict[str, str | None]
    stdin: str
    on_output: Callable[[str], object] | None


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


class StandInWork:
    """It starts no program. `answer` is given each, and says how that ends. All else is real."""

    def __init__(self, real: Work, answer: Callable[[Program], ProcessResult], folder: Path | None = None) -> None:
        self._real = real
        self._answer = answer
        self.folder = folder or real.folder
        self.programs: list[Program] = []

    @property
    def host(self) -> Host:
        return self._real.host

    @property
    def workspace(self) -> Workspace | None:
        return self._real.workspace

    def cancelled(self, wait: float = 0) -> bool:
        return self._real.cancelled(wait)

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
        program = Program(list(map(str, argv)), Path(cwd).resolve(), dict(env or {}), stdin, on_output)
        self.programs.append(program)
        return self._answer(program)

    def call(self, operation: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        return self._real.call(operation, arguments)

    def source_files(self) -> Mapping[str, str]:
        return self._real.source_files()

    def source_ids(self) -> Mapping[str, str]:
        return self._real.source_ids()


class TroubledWork(StandInWork):
    """Each of its programs is missing, exits with 1, dies of a signal, or is ended by a cancellation."""

    def __init__(self, real: Work, trouble: Trouble) -> None:
        super().__init__(real, self._go_wrong)
        self._trouble = trouble

    def cancelled(self, wait: float = 0) -> bool:
        return self._trouble == "cancellation" or super().cancelled(wait)

    def _go_wrong(self, program: Program) -> ProcessResult:
        if self._trouble == "missing":
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", program.argv[0])
        return ProcessResult(exit_code=_EXIT_CODES[self._trouble], stdout="", stderr="", seconds=0)


def refusals_to(work: Work, patch: pytest.MonkeyPatch) -> list[tuple[str, StrettoError]]:
    """A list that gets each operation which `work.call` is refused from now on, with the refusal."""
    refusals: list[tuple[str, StrettoError]] = []
    real = work.call

    def call(operation: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        try:
            return real(operation, arguments)
        except StrettoError as error:
            refusals.append((operation, error))
            raise

    patch.setattr(work, "call", call)
    return refusals
