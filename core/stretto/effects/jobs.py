"""One piece of leased work on its own thread."""

from __future__ import annotations

import logging
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from stretto_hookspecs import (
    ActionResult,
    AgentResult,
    Caller,
    ConditionResult,
    StrettoError,
    Usage,
    mask_secrets,
)

from ..hosting.providers import describe
from ..runs import copies, referee
from ..runs.reading import places_here
from ..runs.scope import RunScope
from ..state.nodes import Node
from ..state.run import Run
from ..storage.ledger import Transaction
from ..text import canonical, clip
from . import leases
from .work import LentWork

if TYPE_CHECKING:
    from ..runtime import Runtime

logger = logging.getLogger("stretto")
R = TypeVar("R", ActionResult, ConditionResult, AgentResult)
_STATUSES = {kind: get_args(kind.__annotations__["status"]) for kind in (ActionResult, ConditionResult, AgentResult)}
TAIL_CHARACTERS = 2000
_MESSAGE_CHARACTERS = 4000
_SETUP_SECONDS = 1800


class SetupFailed(Exception):
    def __init__(self, message: str, log: str) -> None:
        super().__init__(message)
        self.log = log


def unless_stores(error: Exception) -> str:
    """The message of a fault of the work. One of the store is raised, so that the work is simply done again."""
    if isinstance(error, StrettoError) and error.code.startswith("store_"):
        raise error
    return str(error)


class Job(ABC):
    def __init__(self, runtime: Runtime, tx: Transaction, run: Run, id: str, caller: Caller) -> None:
        self.runtime = runtime
        self.id = id
        self.project = tx.name
        self.context = run.id
        self.token = os.urandom(12).hex()
        self.work = LentWork(runtime, tx.name, run.folder, caller)
        self.work.on_process = self._track
        self.processes: list[tuple[int, float]] = []
        self.cancelled_at: float | None = None
        self.started_at = time.monotonic()
        self.thread: threading.Thread | None = None
        self.is_performed = False
        self._places = places_here(tx, run, self.work.folder)
        self._setup = run.settings["commands"].get("setup")
        self._is_remote = run.branch is not None

    @property
    def parked(self) -> str | None:
        """Why it is not to be tried again unasked."""
        return None

    @abstractmethod
    def perform(self) -> None:
        """Do the work, outside any transaction."""

    @abstractmethod
    def record(self, scope: RunScope) -> None:
        """Put the result into the run, in the transaction that gives the lease up."""

    @abstractmethod
    def supervise(self, scope: RunScope) -> None:
        """Cancel the job if the run no longer wants it."""

    def cancel(self) -> None:
        self.cancelled_at = self.cancelled_at or time.monotonic()
        self.work.stop.set()

    def start(self, finish: Callable[[Job], None]) -> threading.Thread:
        """`finish` is called on the job's thread, and is to call `hand_in`."""
        self.thread = threading.Thread(target=self._live, args=(finish,), name=f"stretto-{self.id}", daemon=True)
        self.thread.start()
        return self.thread

    def _live(self, finish: Callable[[Job], None]) -> None:
        with self._logging_faults():
            self.perform()
            self.is_performed = True
        with self._logging_faults():
            finish(self)

    @contextmanager
    def _logging_faults(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # The lease lapses, and the work is done again.
            logger.warning("The result of %s was not recorded: %s", self.id, describe(error))
            logger.debug("Its traceback", exc_info=True)

    def hand_in(self, tx: Transaction) -> None:
        if self.is_performed and (lease := leases.held_by(tx, self.id, self.token)):
            scope = RunScope(tx, tx.project.runs[self.context])
            self.record(scope)
            referee.settle(scope)
            if lease.queued and self.parked:
                leases.save(tx, self.id, leases.Lease("", None, queued=replace(lease.queued, parked=self.parked)))
            else:
                leases.release(tx, self.id)

    def _track(self, identity: tuple[int, float]) -> None:
        with self.runtime.ledger.transaction(self.project) as tx:
            self.processes.append(identity)
            if lease := leases.held_by(tx, self.id, self.token):
                leases.save(tx, self.id, replace(lease, processes=self.processes))
            else:
                self.cancel()

    def _set_up(self, folder: Path) -> None:
        """Run the project's setup command in a new worktree or checkout."""
        if setup := self._setup:
            env = {} if self._is_remote else {"PATH": setup["path"]}
            ended = self.work.run(setup["argv"], cwd=folder, env=env, timeout=_SETUP_SECONDS)
            if ended.exit_code != 0:
                message = f"The setup command failed in its worktree: {ended.stdout.rstrip()[-500:]}"
                raise SetupFailed(message, ended.stdout)

    def _save_log(self, scope: RunScope, node: Node, log: str) -> dict[str, Any]:
        # A sealed output would show in the log of its task, so that is kept for a person alone.
        if not log or scope.run.writes_sealed(node):
            return {"log": scope.tx.put_blob(log) if log else None, "tail": "", "logFile": None}
        path = scope.tx.folder / self.context / "logs" / f"{self.id.rpartition('/')[2]}.log"
        # A dispatch can be launched more than once.
        path = path.with_suffix(f".{scope.tx.seq}.log") if path.exists() else path
        copies.write_later(scope.tx, scope.run, path, log)
        return {"log": scope.tx.put_blob(log), "tail": log.rstrip()[-TAIL_CHARACTERS:], "logFile": str(path)}


def ask_provider(name: str, ask: Callable[[], object], on_crash: R) -> R:
    """A plugin's answer, or `on_crash` with the reason if it gave no usable one."""
    try:
        result = ask()
        if not isinstance(result, type(on_crash)):
            raise TypeError(f"it must return {type(on_crash).__name__}, not {type(result).__name__}")
        if result.status not in _STATUSES[type(on_crash)]:
            raise ValueError(f"its status must be one of {', '.join(_STATUSES[type(on_crash)])}")
        canonical([getattr(result, "output", None), dict(getattr(result, "evidence", {}))])
        if not all(amount is None or 0 <= amount < 1e15 for amount in vars(getattr(result, "usage", Usage())).values()):
            raise ValueError("its usage must be numbers from 0 up")
        message, log = mask_secrets(str(result.message)), mask_secrets(str(result.log))
        return replace(result, message=clip(message, _MESSAGE_CHARACTERS), log=log)
    except BaseException as error:  # On this thread nobody else would catch an exit or a cancellation.
        logger.debug("%s failed", name, exc_info=True)
        return replace(on_crash, message=f'"{name}" failed: {describe(error)}')
