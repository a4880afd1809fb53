"""Leases: which process is doing a piece of work, and what it has started."""

import json
from dataclasses import asdict, dataclass, field

from ..storage.ledger import Transaction

LIFETIME_MS = 7000
RENEW_SECONDS = 2.0
_PREFIX = "lease:"


@dataclass
class Lease:
    holder: str
    expires: int
    processes: list[tuple[int, float]] = field(default_factory=list)

    def has_lapsed(self, now: int) -> bool:
        # One that ends far in the future was written before the clock was put back.
        return not now < self.expires <= now + 2 * LIFETIME_MS


def read_all(tx: Transaction) -> dict[str, Lease]:
    slots = tx.store.slots(tx.name).items()
    return {key.removeprefix(_PREFIX): Lease(**json.loads(value)) for key, value in slots if key.startswith(_PREFIX)}


def hold(tx: Transaction, work_id: str, holder: str, processes: list[tuple[int, float]]) -> None:
    lease = Lease(holder, tx.now + LIFETIME_MS, processes)
    tx.store.set_slot(tx.name, _PREFIX + work_id, json.dumps(asdict(lease)))


def is_held_by(tx: Transaction, work_id: str, holder: str) -> bool:
    lease = read_all(tx).get(work_id)
    return lease is not None and lease.holder == holder


def release(tx: Transaction, work_id: str) -> None:
    tx.store.set_slot(tx.name, _PREFIX + work_id, None)
