"""A worker's side of an executor: one attempt at one ticket."""

import platform
import time
from contextlib import suppress
from dataclasses import replace
from threading import Thread

from stretto_hookspecs import Attempt, Backlog, Host, Job, Lease, StrettoError

from . import tickets

_SUPERVISE_SECONDS = 1
_PATIENCE_SECONDS = 60
# A task that kills its workers must not cost money for ever.
_MOST_LOSSES = 5


def perform(host: Host, attempt: Attempt) -> None:
    """Return once the ticket needs no further attempt."""
    project = attempt.ticket.project
    with host.backlog(project) as backlog:
        job = _claim(host, backlog, attempt)
    if job is None:
        return
    performed: list[bool] = []
    thread = Thread(target=lambda: performed.append(job.perform()), name=f"stretto-{job.id}", daemon=True)
    thread.start()
    thread.join(_SUPERVISE_SECONDS)
    while thread.is_alive():
        if attempt.cancelled():
            job.cancel()
        # The work goes on while the store is away; only its result needs that.
        with suppress(StrettoError), host.backlog(project) as backlog:
            _supervise(backlog, job)
        thread.join(_SUPERVISE_SECONDS)
    if not any(performed):
        raise StrettoError("attempt_lost", f"{job.id} was broken off.")
    _hand_in(host, project, job)


def _claim(host: Host, backlog: Backlog, attempt: Attempt) -> Job | None:
    id = attempt.ticket.work
    lease = backlog.leases.get(id)
    if not (lease and lease.queued and lease.queued.ticket == attempt.ticket.id) or lease.queued.parked:
        return None
    if lease.queued.order is not None and lease.queued.order >= attempt.order:
        raise StrettoError("attempt_lost", f"A later attempt has taken {id}.")
    if lease.holder:
        backlog.give_up(id)
    # Without its lease, the question is whether it should start, and not whether it should go on.
    backlog.release(id)
    queued = replace(lease.queued, order=attempt.order)
    if not backlog.is_wanted(id, queued.context):
        return None
    drive = backlog.recorded_drive(queued.context)
    if drive and backlog.times_lost(id, drive.since) >= _MOST_LOSSES:
        with host.view(attempt.ticket.project) as project:
            task = project.open_dispatch(id).node
        tickets.park(backlog, id, queued, f'{_MOST_LOSSES} workers in a row were lost on "{task}". See their logs.')
        return None
    job = backlog.claim(id, queued.context, drive)
    if isinstance(job, str):
        tickets.park(backlog, id, queued, f"On {platform.node()}: {job}")
        return None
    backlog.hold(id, Lease(job.token, None, [], platform.node(), queued))
    return job


def _supervise(backlog: Backlog, job: Job) -> None:
    lease = backlog.leases.get(job.id)
    if lease and lease.holder == job.token and lease.expires is None and backlog.is_wanted(job.id, job.context):
        job.supervise()
    else:
        job.cancel()


def _hand_in(host: Host, project: str, job: Job) -> None:
    """A result is worth waiting for the store to come back, since otherwise the work is done again."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            with host.backlog(project) as backlog:
                lease = backlog.leases.get(job.id)
                if job.hand_in() and job.parked and lease and lease.queued:
                    tickets.park(backlog, job.id, lease.queued, job.parked)
            return
        except StrettoError as error:
            is_passing = error.code in ("store_busy", "store_unavailable") and time.monotonic() < deadline
            if not is_passing or job.cancelled(_SUPERVISE_SECONDS):
                raise
