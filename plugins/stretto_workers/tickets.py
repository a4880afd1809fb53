"""Tickets in the store. Queued work has a lease without a holder, until a worker claims it."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import uuid4

from stretto_hookspecs import Backlog, Lease, Plan, Queued, Ticket

_DEFAULT_QUEUE = "default"
#: How long a worker has to end cancelled work, before it counts as lost.
_CANCELLING_MS = 20_000


def ticket_of(project: str, work: str, queued: Queued) -> Ticket:
    return Ticket(id=queued.ticket, project=project, work=work, queue=queued.queue)


def queued_in(backlog: Backlog, context: str) -> dict[str, Queued]:
    """By the id of the work: all of a run's that has a ticket, whether it is waiting, claimed or parked."""
    return {
        id: lease.queued for id, lease in backlog.leases.items() if lease.queued and lease.queued.context == context
    }


def issue(backlog: Backlog, context: str) -> Plan:
    """Write a ticket for everything that can start in a run."""
    if drive := backlog.recorded_drive(context):
        drive.parked = {id: queued.parked for id, queued in queued_in(backlog, context).items() if queued.parked}
    plan = backlog.plan(context, drive)
    for pending in plan.pending:
        backlog.hold(pending.id, Lease("", None, queued=Queued(uuid4().hex, pending.queue or _DEFAULT_QUEUE, context)))
    return plan


def withdraw(backlog: Backlog, project: str) -> Sequence[Ticket]:
    """Drop what has lapsed or is no longer wanted, and return the tickets to cancel."""
    for id in backlog.expire():
        backlog.give_up(id)
        backlog.release(id)
    unwanted = []
    for id, lease in list(backlog.leases.items()):
        if lease.queued and lease.expires is None and not backlog.is_wanted(id, lease.queued.context):
            unwanted.append(ticket_of(project, id, lease.queued))
            if lease.holder:
                backlog.hold(id, replace(lease, expires=backlog.now + _CANCELLING_MS))
            else:
                backlog.release(id)
    return unwanted


def park(backlog: Backlog, work: str, queued: Queued, reason: str) -> None:
    """Keep an agent from being launched again until its run is driven anew."""
    backlog.hold(work, Lease("", None, queued=replace(queued, parked=reason)))
