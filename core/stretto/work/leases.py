"""Leases, which are kept in a project's slots: which process is doing a piece of work, and what it has started."""

import json
import platform
from functools import lru_cache
from typing import cast

from stretto_hookspecs import Lease, Queued

from ..store.ledger import Transaction

LIFETIME_MS = 7000
RENEW_SECONDS = 2.0
_PREFIX = "lease:"


def read_all(tx: Transaction) -> dict[str, Lease]:
    if _PREFIX not in tx.memo:
        slots = tx.store.slots(tx.name).items()
        tx.memo[_PREFIX] = {key.removeprefix(_PREFIX): _parse(value) for key, value in slots if key.startswith(_PREFIX)}
    return cast(dict[str, Lease], tx.memo[_PREFIX])


@lru_cache(maxsize=4096)  # Most leases are read many times between two renewals.
def _parse(text: str) -> Lease:
    fields = json.loads(text)
    queued = fields.pop("queued", None)
    return Lease(**fields, queued=Queued(**queued) if queued else None)


def save(tx: Transaction, work_id: str, lease: Lease) -> None:
    read_all(tx)[work_id] = lease
    tx.store.set_slot(
        tx.name, _PREFIX + work_id, json.dumps({**vars(lease), "queued": lease.queued and vars(lease.queued)})
    )


def release(tx: Transaction, work_id: str) -> None:
    read_all(tx).pop(work_id, None)
    tx.store.set_slot(tx.name, _PREFIX + work_id, None)


def held_by(tx: Transaction, work_id: str, holder: str) -> Lease | None:
    lease = read_all(tx).get(work_id)
    return lease if lease and lease.holder == holder else None


def has_lapsed(lease: Lease, now: int) -> bool:
    # A lease that expires far in the future was written before the clock was set back.
    return lease.expires is not None and not now < lease.expires <= now + 4 * LIFETIME_MS


def end_programs(lease: Lease) -> None:
    from .processes import end_processes

    for identity in lease.processes if lease.machine == platform.node() else ():
        end_processes(identity)
