"""The scheduler of an engine with an executor. All that it knows is in the store, so any number may run at once."""

import math
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial

from stretto_hookspecs import (
    Backlog,
    Drive,
    Lease,
    Outlook,
    Queues,
    Scheduler,
    SchedulerRequest,
    StrettoError,
    WorkerRequest,
)

from . import attempts, tickets

# Only a lease that expires can end unannounced, so the others are looked at seldom.
_EXPIRING_SECONDS, _QUEUED_SECONDS = 5, 30
# A ticket is submitted again this often, in case the executor has lost it.
_RESUBMIT_MS = 120_000


class QueueScheduler(Scheduler):
    def __init__(self, request: SchedulerRequest) -> None:
        self._request, self._host = request, request.host
        self._connecting = threading.Lock()
        self._queues: Queues | None = None
        #: Project → ticket → when to submit it again.
        self._resubmit_at: dict[str, dict[str, int]] = {}
        #: Project → why its work is held up.
        self._faults: dict[str, Exception] = {}

    def _connected(self) -> Queues:
        with self._connecting:
            if self._queues is None:
                self._queues = self._request.executor().open(self._request.url)
            return self._queues

    def look(self, project: str) -> float:
        try:
            with self._host.backlog(project) as backlog:
                unwanted = tickets.withdraw(backlog, project)
                for context in backlog.contexts:
                    tickets.issue(backlog, context)
                leases, now, seconds = dict(backlog.leases), backlog.now, _seconds_to_next_look(backlog)
            # After the commit, so that a worker finds each ticket in the store.
            self._submit(project, leases, now)
            for ticket in unwanted:
                self._connected().cancel(ticket)
        except Exception as error:
            self._faults[project] = error
            raise
        self._faults.pop(project, None)
        return seconds

    def _submit(self, project: str, leases: Mapping[str, Lease], now: int) -> None:
        earlier = self._resubmit_at.get(project, {})
        first_times = {
            tickets.ticket_of(project, id, lease.queued): now + _RESUBMIT_MS if lease.holder else 0
            for id, lease in leases.items()
            if lease.queued and lease.expires is None and not lease.queued.parked
        }
        times = {ticket.id: earlier.get(ticket.id, first) for ticket, first in first_times.items()}
        self._resubmit_at[project] = times
        for ticket in first_times:
            if times[ticket.id] <= now:
                self._connected().submit(ticket)
                times[ticket.id] = now + _RESUBMIT_MS

    def start_driving(self, project: str, context: str, drive: Drive) -> None:
        if not all(isinstance(agent.get("agent") or "", str) for agent in drive.agents.values()):
            raise StrettoError(
                "invalid_arguments", "A worker cannot be handed a Python object. Name an installed agent."
            )
        with self._host.backlog(project) as backlog:
            backlog.record_drive(context, drive)
            for id, queued in tickets.queued_in(backlog, context).items():
                if queued.parked:
                    backlog.release(id)

    def stop_driving(self, project: str, context: str) -> None:
        with self._host.backlog(project) as backlog:
            backlog.record_drive(context, None)

    def outlook(self, project: str, context: str) -> Outlook:
        self._request.executor()
        with self._host.backlog(project) as backlog:
            # Planned here too, or the run would seem idle between a result and the next look.
            plan = tickets.issue(backlog, context) if context in backlog.contexts else None
            live = {id: queued for id, queued in tickets.queued_in(backlog, context).items() if not queued.parked}
            waiting = Counter(queued.queue for id, queued in live.items() if not backlog.leases[id].holder)
            drive = backlog.recorded_drive(context)
        if project not in self._resubmit_at or (plan and plan.pending):
            self._request.wake(project)
        problems = list(plan.problems if plan else ())
        if fault := self._faults.get(project):
            problems.append(f"Work cannot be queued: {fault}")
        is_busy = live or (plan and plan.is_busy)
        return Outlook(drive=drive, idle=not is_busy, problems=problems, waiting=waiting)

    def worker(self, queues: Sequence[str], jobs: int) -> AbstractContextManager[object]:
        perform = partial(attempts.perform, self._host)
        return self._connected().worker(WorkerRequest(queues=queues, jobs=jobs, perform=perform))

    def close(self) -> None:
        queues, self._queues = self._queues, None
        if queues:
            queues.close()


def _seconds_to_next_look(backlog: Backlog) -> float:
    waits: list[float] = [
        _QUEUED_SECONDS if lease.expires is None else _EXPIRING_SECONDS for lease in backlog.leases.values()
    ]
    if backlog.contexts and backlog.next_deadline is not None:
        waits.append((backlog.next_deadline - backlog.now) / 1000)
    return min(waits, default=math.inf)
