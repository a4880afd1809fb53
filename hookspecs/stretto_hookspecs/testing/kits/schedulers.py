"""The contract of schedulers."""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import pytest

from ... import (
    Adapter,
    AgentRequest,
    AgentResult,
    Attempt,
    Executor,
    Queues,
    SchedulerProvider,
    Ticket,
    WorkerRequest,
    hookimpl,
)
from ..sandbox import PROJECT, open_engine
from .base import PATIENCE_SECONDS, NamedContract, Stage


class _StandInQueues(Executor, Queues):
    """It has one worker, which is there before any ticket."""

    name = "stand-in"

    def __init__(self) -> None:
        self._orders, self._submitted = itertools.count(1), set[str]()

    def open(self, url: str) -> Queues:
        return self

    def submit(self, ticket: Ticket) -> None:
        if ticket.id not in self._submitted:
            self._submitted.add(ticket.id)
            self._pool.submit(self._perform, Attempt(ticket=ticket, order=next(self._orders), cancelled=bool))

    def cancel(self, ticket: Ticket) -> None:
        pass

    @contextmanager
    def worker(self, request: WorkerRequest) -> Iterator[None]:
        self._perform = request.perform
        with ThreadPoolExecutor(request.jobs) as self._pool:
            yield

    def close(self) -> None:
        pass


class _StandInAgent(Adapter):
    name = "stand-in"

    def __init__(self) -> None:
        self.launches = 0

    def launch(self, request: AgentRequest) -> AgentResult:
        self.launches += 1
        return AgentResult()


class SchedulerContract(NamedContract):
    """A scheduler has a driven run's task done once, and tells truly whether the run is driven and idle."""

    hook = "stretto_schedulers"

    @pytest.fixture
    def engine(self, provider: SchedulerProvider, stage: Stage) -> Iterator[Any]:
        class Parts:
            stretto_schedulers = staticmethod(hookimpl(lambda: [provider]))
            stretto_executors = staticmethod(hookimpl(lambda: [_StandInQueues()]))
            stretto_adapters = staticmethod(hookimpl(lambda: [_StandInAgent()]))

        plugins = [*self.plugins, Parts()]
        with (
            open_engine(stage.data_dir, executor="stand-in:", plugins=plugins, installed=False) as engine,
            engine.worker(["default"]),
        ):
            stage.start(engine, {"role": "writer"})
            yield engine

    def test_a_driven_task_is_done_once(self, engine: Any) -> None:
        with engine.drive(PROJECT, agents={"*": {"agent": "stand-in"}}) as driver:
            assert driver.wait(PATIENCE_SECONDS), "The run never became idle."
            assert engine.call("project_status", {"project_name": PROJECT})["status"] == "completed"
        assert engine.adapters["stand-in"].launches == 1

    def test_it_tells_of_a_role_without_an_agent_until_it_is_stopped(self, engine: Any) -> None:
        with engine.drive(PROJECT) as driver:
            assert driver.wait(PATIENCE_SECONDS) and driver.problems
            assert engine.call("run_driver", {"project_name": PROJECT})["driven"]
        assert not engine.call("run_driver", {"project_name": PROJECT})["driven"]
