"""Manages an engine's pending work: chooses its scheduler, and drives runs."""

import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any, Self, cast

from stretto_hookspecs import (
    Adapter,
    Drive,
    Executor,
    Scheduler,
    SchedulerProvider,
    SchedulerRequest,
    StrettoError,
    name_fault,
    quoted,
    suggest,
)
from stretto_hookspecs import event_types as events

from ..machine.run import Run
from ..store.connections import engine_closed
from ..store.ledger import Transaction
from ..store.opening import no_such_scheme
from .context import Services
from .watcher import ProjectWatcher

_POLL_SECONDS = 0.01
# Asking an executor's scheduler takes a transaction.
_QUEUED_POLL_SECONDS = 0.1


def no_executor() -> StrettoError:
    return StrettoError("no_executor", "This needs an executor. Set STRETTO_EXECUTOR to temporal://HOST:7233.")


class WorkManager:
    """The scheduler and its thread start on first use, since most processes need neither."""

    def __init__(self, services: Services, executor_url: str | None, runs_effects: bool) -> None:
        self.services, self.runs_effects = services, runs_effects
        self._executor_url = executor_url
        self.executor = executor_url and executor_url.partition(":")[0]
        #: Set when the engine closes.
        self.closing = threading.Event()
        self._starting = threading.RLock()
        self._scheduler: Scheduler | None = None
        self._watcher: ProjectWatcher | None = None

    @property
    def scheduler(self) -> Scheduler:
        with self._starting:
            if self.closing.is_set():
                raise engine_closed()
            self._scheduler = self._scheduler or self._open_scheduler()
            return self._scheduler

    def _open_scheduler(self) -> Scheduler:
        if self._executor_url is None:
            from .scheduler import LocalScheduler

            return LocalScheduler(self.services, lambda: self.runs_effects)
        providers = self.services.ledger.catalog.plugins.providers
        request = SchedulerRequest(
            host=self.services.host, url=self._executor_url, wake=self._wake, executor=self._executor
        )
        for provider in reversed(providers.of("schedulers").values()):
            return cast(SchedulerProvider, provider).open(request)
        raise StrettoError("no_executor", f'An executor needs the plugin "workers".{providers.failed_plugins_note}')

    def _executor(self) -> Executor:
        executors: dict[str, Executor] = self.services.ledger.catalog.plugins.providers.of("executors")
        if self.executor not in executors:
            raise StrettoError("no_executor", no_such_scheme("executor", self._executor_url or "", executors))
        return executors[self.executor]

    def _watching(self) -> ProjectWatcher:
        with self._starting:
            self._watcher = self._watcher or ProjectWatcher(self.services.ledger, self.scheduler.look)
            return self._watcher

    def _wake(self, project: str) -> None:
        self._watching().wake(project)

    def work_on(self, project: str) -> None:
        """From now on, take part in running the project's effects."""
        if self.runs_effects:
            (self._watcher or self._watching()).watch(project)

    def start_effects(self) -> None:
        self.runs_effects = True
        if self.executor:
            self._executor()
            self._watching().watch_all()

    def on_commit(self, tx: Transaction) -> None:
        if self._watcher:
            self._watcher.on_commit(tx)

    def start_driving(
        self,
        tx: Transaction,
        run: Run,
        agents: Mapping[str, Mapping[str, Any]],
        jobs: int,
        budget: float | None,
        *,
        is_detached: bool = False,
    ) -> None:
        if self.executor:
            self._executor()
        _check_agents(run, agents)
        if budget is not None and not 0 <= budget < math.inf:
            raise StrettoError("invalid_arguments", f"A budget is a number of US dollars from 0 up, not {budget}.")
        drive = Drive(agents=agents, jobs=max(0, jobs), since=tx.now, is_detached=is_detached)
        self.scheduler.start_driving(tx.name, run.id, drive)
        if budget not in (None, run.budget):
            tx.emit(run.id, events.RunBudgetSet, budget=budget)
        tx.after_commit[self] = partial(self._wake, tx.name)

    def worker(self, queues: Sequence[str], jobs: int) -> AbstractContextManager[object]:
        names = list(dict.fromkeys([queues] if isinstance(queues, str) else queues))
        for name in names or [""]:
            if fault := name_fault(name, "-_."):
                raise StrettoError("invalid_name", f"{quoted(name)} cannot be a queue's name: {fault}. Choose another.")
        if jobs < 1:
            raise StrettoError("invalid_arguments", f"A worker does at least 1 job at a time, not {jobs}.")
        if not self.executor:
            raise no_executor()
        self._executor()
        self.services.ledger.registered()  # A store that cannot be reached is found out before any ticket is taken.
        return self.scheduler.worker(names, jobs)

    def close(self) -> None:
        self.runs_effects = False
        with self._starting:
            self.closing.set()
        if self._watcher:
            self._watcher.close()
        if self._scheduler:
            self._scheduler.close()


class RunDriver:
    """What `Engine.drive` gives. Leaving its block stops the driving."""

    def __init__(self, manager: WorkManager, project: str, context: str) -> None:
        self._scheduler, self._run = manager.scheduler, (project, context)
        self._poll_seconds = _QUEUED_POLL_SECONDS if manager.executor else _POLL_SECONDS
        self._problems: Sequence[str] = ()
        self._is_driving = True

    @property
    def problems(self) -> Sequence[str]:
        if self._is_driving:
            with suppress(StrettoError):
                self._is_idle()
        return list(self._problems)

    def wait(self, timeout: float | None = None) -> bool:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while not self._is_idle():
            if time.monotonic() >= deadline:
                return False
            time.sleep(self._poll_seconds)
        return True

    def listen(self, listener: Callable[[], object]) -> bool:
        """Have it called, on any thread, when the run may need its driver's eye. False if it must be polled instead."""
        from .scheduler import LocalScheduler

        if isinstance(self._scheduler, LocalScheduler):
            self._scheduler.listen(*self._run, listener)
        return isinstance(self._scheduler, LocalScheduler)

    def _is_idle(self) -> bool:
        outlook = self._scheduler.outlook(*self._run)
        self._problems = outlook.problems
        return outlook.idle

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._problems, self._is_driving = self.problems, False
        self._scheduler.stop_driving(*self._run)


def _check_agents(run: Run, agents: Mapping[str, Mapping[str, Any]]) -> None:
    """A fault found only when the role's turn comes would hold up all of the project's work."""
    for role, agent in agents.items():
        if role != "*" and role not in run.definition.roles:
            raise StrettoError(
                "unknown_role", f"There is no role {quoted(role)}. {suggest(role, run.definition.roles)}"
            )
        is_named = isinstance(agent.get("agent") or "", str | Adapter) and isinstance(agent.get("model") or "", str)
        if not (is_named and isinstance(agent.get("with") or {}, Mapping)):
            raise StrettoError(
                "invalid_arguments", f'For {quoted(role)}, give texts as "agent" and "model", and an object as "with".'
            )
