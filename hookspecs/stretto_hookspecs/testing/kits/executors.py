"""The contract of executors."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from typing import ClassVar
from uuid import uuid4

import pytest

from ... import Attempt, Executor, Queues, Ticket, WorkerRequest
from .base import PATIENCE_SECONDS, NamedContract, in_background, needs, outcome_of


class _Harness:
    """A queue of one test's own, and the attempts that it has seen."""

    def __init__(self, queues: Queues) -> None:
        self.queues = queues
        self.name = f"q-{uuid4().hex}"
        self.attempts: list[Attempt] = []
        self.release = threading.Event()

    def submit(self, queue: str | None = None) -> Ticket:
        ticket = Ticket(id=uuid4().hex, project="项目 '1'", work="effect-1", queue=queue or self.name)
        self.queues.submit(ticket)
        return ticket

    def worker(
        self, then: Callable[[Attempt], object] = id, jobs: int = 2, others: Sequence[str] = ()
    ) -> AbstractContextManager[object]:
        def perform(attempt: Attempt) -> None:
            self.attempts.append(attempt)
            then(attempt)

        return self.queues.worker(WorkerRequest(queues=[self.name, *others], jobs=jobs, perform=perform))

    def hold(self, attempt: Attempt) -> None:
        deadline = time.monotonic() + 2 * PATIENCE_SECONDS
        while not (self.release.wait(0.01) or attempt.cancelled() or time.monotonic() > deadline):
            pass

    def of(self, ticket: Ticket) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.ticket == ticket]

    def attempted(self, ticket: Ticket, times: int = 1) -> list[Attempt]:
        _until(lambda: len(self.of(ticket)) >= times, f"The ticket did not get attempt {times}.")
        return self.of(ticket)

    def drain(self) -> None:
        """What was going to be attempted should have been, once later tickets have."""
        for _ in range(2):
            self.attempted(self.submit())


class ExecutorContract(NamedContract):
    """An executor has each ticket attempted on its queue, in a known order, until that succeeds or is cancelled."""

    hook = "stretto_executors"
    #: Of a service that is only for tests.
    url: ClassVar[str | None] = None

    @pytest.fixture
    def harness(self, provider: Executor) -> Iterator[_Harness]:
        assert self.url
        with closing(provider.open(self.url)) as queues:
            yield _Harness(queues)

    @needs("url")
    def test_tickets_from_many_threads_wait_for_a_worker_and_arrive_once(self, harness: _Harness) -> None:
        tickets = [outcome_of(sent, "It hung.") for sent in [in_background(harness.submit) for _ in range(6)]]
        harness.queues.submit(tickets[0])
        with harness.worker():
            for ticket in tickets:
                harness.attempted(ticket)
            harness.drain()
        assert [len(harness.of(ticket)) for ticket in tickets] == [1] * len(tickets)

    @needs("url")
    def test_submitting_a_running_ticket_changes_nothing(self, harness: _Harness) -> None:
        ticket = harness.submit()
        with harness.worker(lambda attempt: harness.hold(attempt) if attempt.ticket == ticket else None):
            harness.attempted(ticket)
            harness.queues.submit(replace(ticket))
            harness.drain()
            assert [attempt.cancelled() for attempt in harness.of(ticket)] == [False]

    @needs("url")
    def test_a_worker_takes_only_its_queues_and_so_many_jobs_of_each(self, harness: _Harness) -> None:
        foreign = harness.submit(f"{harness.name}-foreign")
        tickets = [harness.submit() for _ in range(3)]
        with harness.worker(harness.hold, jobs=2, others=[f"{harness.name}-second"]):
            _until(lambda: len(harness.attempts) >= 2, "It did not run two jobs at once.")
            harness.attempted(harness.submit(f"{harness.name}-second"))
            assert len(harness.attempts) == 3
            harness.release.set()
            for ticket in tickets:
                harness.attempted(ticket)
        assert harness.of(foreign) == []

    @needs("url")
    def test_the_order_rises_after_a_failure_and_after_a_new_submission(self, harness: _Harness) -> None:
        def fail_at_first(attempt: Attempt) -> None:
            if len(harness.attempts) == 1:
                raise RuntimeError("The first attempt fails.")

        def is_taken_again() -> bool:
            harness.queues.submit(ticket)
            return len(harness.attempts) > 2

        ticket = harness.submit()
        with harness.worker(fail_at_first):
            harness.attempted(ticket, 2)
            _until(is_taken_again, "A ticket that had ended was not taken when it was submitted again.")
        orders = [attempt.order for attempt in harness.attempts]
        assert orders == sorted(set(orders))

    @needs("url")
    def test_cancelling_ends_a_waiting_ticket_and_tells_a_running_one(self, harness: _Harness) -> None:
        waiting, running = harness.submit(), harness.submit()
        for ticket in (waiting, waiting, replace(waiting, id="unknown")):
            harness.queues.cancel(ticket)
        with harness.worker(lambda attempt: harness.hold(attempt) if attempt.ticket == running else None):
            [attempt] = harness.attempted(running)
            harness.queues.cancel(running)
            _until(attempt.cancelled, "The attempt was not told.")
            harness.drain()
        assert [len(harness.of(waiting)), len(harness.of(running))] == [0, 1]

    @needs("url")
    def test_leaving_stops_the_attempts_waits_for_them_and_hands_them_on(self, harness: _Harness) -> None:
        ended = []

        def stop_slowly(attempt: Attempt) -> None:
            harness.hold(attempt)
            time.sleep(0.1)
            ended.append(attempt.cancelled())
            raise RuntimeError("It was stopped.")

        ticket = harness.submit()
        with harness.worker(stop_slowly):
            harness.attempted(ticket)
        assert ended == [True]
        with harness.worker():
            harness.attempted(ticket, 2)


def _until(check: Callable[[], object], otherwise: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not check():
        assert time.monotonic() < deadline, otherwise
        time.sleep(0.02)
