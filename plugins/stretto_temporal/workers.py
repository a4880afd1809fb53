"""Takes tickets from Temporal, and has them performed on threads while it sends their heartbeats."""

import asyncio
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from stretto_hookspecs import Attempt, StrettoError, Ticket, WorkerRequest

from .tickets import ACTIVITY, PREFIX, TicketWorkflow

log = logging.getLogger("stretto.temporal")
_BEATS = 5
#: How long to go on trying to tell Temporal of the last attempts. If it never hears, their heartbeats time out.
_FAREWELL_SECONDS = 10
# Each poll that a cut-off worker has left open swallows a ticket for one heartbeat timeout. The SDK would open five.
_ONE_POLL = PollerBehaviorSimpleMaximum(1)


class Crew:
    def __init__(self, client: Client, request: WorkerRequest, heartbeat: timedelta) -> None:
        self._client, self._request, self._heartbeat = client, request, heartbeat
        self._queues = list(dict.fromkeys(request.queues))
        self._threads = ThreadPoolExecutor(request.jobs * len(self._queues), "stretto-attempt")
        self._running: dict[asyncio.Future[bool], threading.Event] = {}
        self.leaving = asyncio.Event()

    async def work(self) -> None:
        """Until `leaving` is set and every attempt has ended."""
        polling = [asyncio.create_task(self._poll(queue)) for queue in self._queues]
        await self.leaving.wait()
        for stop in self._running.values():
            stop.set()
        if self._running:
            await asyncio.wait(self._running)
        await asyncio.wait(polling, timeout=_FAREWELL_SECONDS)
        self._threads.shutdown()

    async def _poll(self, queue: str) -> None:
        # The SDK rides out an outage, but gives up on what it takes to be lasting, such as a refused key.
        while not self.leaving.is_set():
            try:
                await self._poll_until_leaving(queue)
            except Exception as error:
                log.warning('Temporal refused the worker of the queue "%s", which will try again: %s', queue, error)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.leaving.wait(), self._heartbeat.total_seconds())

    async def _poll_until_leaving(self, queue: str) -> None:
        worker = Worker(
            self._client,
            task_queue=PREFIX + queue,
            workflows=[TicketWorkflow],
            activities=[self._attempt],
            max_concurrent_activities=self._request.jobs,
            max_heartbeat_throttle_interval=self._heartbeat / _BEATS,
            # A cached workflow is tied to its worker, and would wait for a dead one.
            max_cached_workflows=0,
            workflow_task_poller_behavior=_ONE_POLL,
            activity_task_poller_behavior=_ONE_POLL,
        )
        running, leaving = asyncio.create_task(worker.run()), asyncio.create_task(self.leaving.wait())
        await asyncio.wait([running, leaving], return_when=asyncio.FIRST_COMPLETED)
        leaving.cancel()
        if not running.done():
            await worker.shutdown()
        await running

    @activity.defn(name=ACTIVITY)
    async def _attempt(self, ticket: Ticket) -> None:
        if self.leaving.is_set() or not await self._beat_while_performing(ticket):
            raise ApplicationError("", type="Unfinished", category=ApplicationErrorCategory.BENIGN)

    async def _beat_while_performing(self, ticket: Ticket) -> bool:
        info, stop = activity.info(), threading.Event()
        # By the server's clock, since the number of the attempt starts again when a ticket is submitted again.
        order = round(info.current_attempt_scheduled_time.timestamp() * 1e6)
        attempt = Attempt(ticket=ticket, order=order, cancelled=stop.is_set)
        performing = asyncio.wrap_future(self._threads.submit(self._perform, attempt))
        self._running[performing] = stop
        interval = (info.heartbeat_timeout or self._heartbeat).total_seconds() / _BEATS
        while True:
            try:
                if (await asyncio.wait([performing], timeout=interval))[0]:
                    break
                activity.heartbeat()
            except asyncio.CancelledError:
                # The work counts against the concurrency limit until it has really stopped.
                stop.set()
        del self._running[performing]
        return performing.result()

    def _perform(self, attempt: Attempt) -> bool:
        try:
            self._request.perform(attempt)
        except Exception as error:
            if not attempt.cancelled():
                ticket, is_a_bug = attempt.ticket, not isinstance(error, StrettoError)
                log.warning("%s of %s will be tried again: %s", ticket.work, ticket.project, error, exc_info=is_a_bug)
            return False
        return True
