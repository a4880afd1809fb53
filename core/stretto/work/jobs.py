"""What all jobs share. A job is made in one transaction, performed outside it, and handed in in another."""

import logging
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, get_args

from typing_extensions import TypedDict

from stretto_hookspecs import (
    ActionResult,
    AgentResult,
    Caller,
    ConditionResult,
    StrettoError,
    clip,
    describe_error,
    mask_secrets,
)

from ..artifacts import copies
from ..common.hashing import canonical
from ..machine.nodes import Node
from ..registry.workspaces import workspace_of
from ..runs import evaluator
from ..runs.reading import local_paths
from ..store.ledger import Transaction
from ..store.scope import RunScope
from . import leases
from .context import Services, WorkContext

logger = logging.getLogger("stretto")
R = TypeVar("R", ActionResult, ConditionResult, AgentResult)
_STATUSES = {kind: get_args(kind.__annotations__["status"]) for kind in (ActionResult, ConditionResult, AgentResult)}
TAIL_CHARACTERS = 2000
_MESSAGE_CHARACTERS = 4000


def message_of(error: Exception) -> str:
    """The message of an error in the work. A store error is re-raised, so that the work is retried."""
    if isinstance(error, StrettoError) and error.is_store_fault:
        raise error
    return str(error)


class SavedLog(TypedDict):
    log: str | None
    tail: str
    logFile: str | None


class BaseJob(ABC):
    def __init__(self, services: Services, scope: RunScope, id: str, caller: Caller) -> None:
        tx, run = scope.tx, scope.run
        self._services, self._ledger = services, services.ledger
        self.id, self.project, self.context = id, tx.name, run.id
        self.token = os.urandom(12).hex()
        self.processes: list[tuple[int, float]] = []
        self.cancelled_at: float | None = None
        self._workspace = workspace_of(tx, run)
        self._work = WorkContext(services, caller, tx.name, self._workspace)
        self._work.serve(run)
        self._work.on_process = self._track
        self._paths = local_paths(tx, run, Path())
        self._is_performed = False

    @property
    def parked(self) -> str | None:
        return None

    @abstractmethod
    def _perform(self) -> None: ...

    @abstractmethod
    def _supervise(self, scope: RunScope) -> None: ...

    @abstractmethod
    def _record(self, scope: RunScope) -> None:
        """Put the result into the run, in the transaction that releases the lease."""

    def perform(self) -> bool:
        try:
            self._perform()
            self._is_performed = True
        except Exception as error:
            log_lost_result(self.id, error)
        return self._is_performed

    def supervise(self) -> None:
        with self._open_run() as scope:
            self._supervise(scope)

    def hand_in(self) -> bool:
        with self._open_run() as scope:
            counts = self._is_performed and self._holds_lease(scope.tx)
            if counts:
                self._record(scope)
                leases.release(scope.tx, self.id)
            return counts

    def cancel(self) -> None:
        self.cancelled_at = self.cancelled_at or time.monotonic()
        self._work.stop.set()

    def cancelled(self, wait: float = 0) -> bool:
        return self._work.cancelled(wait)

    @contextmanager
    def _open_run(self) -> Iterator[RunScope]:
        with self._ledger.transaction(self.project) as tx:
            scope = RunScope(tx, tx.project.runs[self.context])
            yield scope
            evaluator.settle(scope)

    def _holds_lease(self, tx: Transaction) -> bool:
        return leases.held_by(tx, self.id, self.token) is not None

    def _track(self, identity: tuple[int, float]) -> None:
        with self._ledger.transaction(self.project) as tx:
            self.processes.append(identity)
            if lease := leases.held_by(tx, self.id, self.token):
                leases.save(tx, self.id, replace(lease, processes=self.processes))
            else:
                self.cancel()

    def _save_log(self, scope: RunScope, node: Node, log: str) -> SavedLog:
        # A sealed output would show in the log of its task, so that is kept for a person alone.
        if not log or scope.run.writes_sealed(node):
            return {"log": scope.tx.put_blob(log) if log else None, "tail": "", "logFile": None}
        path = scope.tx.folder / self.context / "logs" / f"{self.id.rpartition('/')[2]}.log"
        # A dispatch can be launched more than once.
        path = path.with_suffix(f".{scope.tx.seq}.log") if path.exists() else path
        copies.write_log(scope.tx, scope.run, path, log)
        return {"log": scope.tx.put_blob(log), "tail": log.rstrip()[-TAIL_CHARACTERS:], "logFile": str(path)}


def log_lost_result(id: str, error: Exception) -> None:
    """The lease lapses, and the work is done again."""
    logger.warning("The result of %s was not recorded: %s", id, describe_error(error))
    logger.debug("Its traceback", exc_info=True)


def is_passing_fault(error: BaseException) -> bool:
    """The store was busy or full. That is no result of the work, which is done again when its lease has lapsed."""
    return isinstance(error, StrettoError) and error.code in ("store_busy", "store_unavailable")


def ask_provider(name: str, ask: Callable[[], object], on_crash: R) -> R:
    """A plugin's answer, or `on_crash` with the reason if it gave no usable one."""
    try:
        result = ask()
        if not isinstance(result, type(on_crash)):
            raise TypeError(f"it must return {type(on_crash).__name__}, not {type(result).__name__}")
        if result.status not in _STATUSES[type(on_crash)]:
            raise ValueError(f"its status must be one of {', '.join(_STATUSES[type(on_crash)])}")
        if not isinstance(result, AgentResult):
            canonical([getattr(result, "output", None), dict(result.evidence)])
        elif not all(amount is None or 0 <= amount < 1e15 for amount in vars(result.usage).values()):
            raise ValueError("its usage must be numbers from 0 up")
        if result.message == result.log == "":
            return result
        message, log = mask_secrets(str(result.message)), mask_secrets(str(result.log))
        return replace(result, message=clip(message, _MESSAGE_CHARACTERS), log=log)
    except BaseException as error:  # Nothing else on this thread would catch SystemExit or a cancellation.
        if is_passing_fault(error):
            raise
        logger.debug("%s failed", name, exc_info=True)
        return replace(on_crash, message=f'"{name}" failed: {describe_error(error)}')
