"""Plugins' own logs. Each is a chained stream beside its project's, which no reducer reads."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from stretto_hookspecs import Caller, Event, EventRow, Store, StrettoError, quoted

from ..common import limits
from ..common.hashing import canonical
from . import chain

if TYPE_CHECKING:
    from .ledger import Ledger


def index_of(project: str) -> str:
    """The stream whose slots name a project's journals. A project's name has no slash, so none is mistaken for it."""
    return f"{project}/"


def names_in(store: Store, project: str) -> list[str]:
    made = store.slots(index_of(project))
    return sorted(made, key=lambda name: int(made[name]))


def streams_of(store: Store, project: str) -> list[str]:
    return [index_of(project) + name for name in names_in(store, project)]


def rewrite(store: Store, stream: str, change: Callable[[Any], Any]) -> None:
    """Change each entry's data and seal the chain anew. An entry that vouched for this would confuse its readers."""
    rows = store.read(stream, 1)
    payloads = [canonical(change(json.loads(row.data))) for row in rows]
    if payloads == [row.data for row in rows]:
        return
    chain.verify(stream, chain.GENESIS, rows)  # Or new seals would hide damage.
    link, sealed = chain.GENESIS, []
    for row, payload in zip(rows, payloads, strict=True):
        changed = row._replace(data=payload, digest=sha256(payload.encode()).digest())
        link = changed.link(link)
        sealed.append(changed._replace(hash=link))
    store.drop(stream)
    store.append(stream, sealed)


def last_row(store: Store, stream: str, known: int = 0) -> EventRow | None:
    """Found by doubling and halving, so that a long stream is not read. `known` is a seq that it probably has."""
    found, step, is_growing = None, 1, True
    seq = known - 1 if known and store.read(stream, known, 1) else 0
    while step:
        rows = store.read(stream, seq + step, 1)
        if rows:
            found, seq = rows[0], seq + step
        is_growing = is_growing and bool(rows)
        step = step * 2 if is_growing else step // 2
    return found


def plain(type: str, data: Mapping[str, Any]) -> dict[str, Any]:
    """A plugin's data, if it can be stored."""
    try:
        size = len(canonical(dict(data)))
    except (TypeError, ValueError, RecursionError) as error:
        raise StrettoError("invalid_arguments", f"The data of {quoted(type)} is not JSON: {error}.") from None
    if size > limits.ARTIFACT_BYTES:
        raise StrettoError("too_large", f"The data of {quoted(type)} is past the limit of 16 MiB. Put it in a file.")
    return dict(data)


def as_event(project: str, row: EventRow) -> Event:
    caller = Caller(**json.loads(row.caller))
    return Event(
        project, row.seq, row.type, row.version, row.at / 1000, row.context or None, caller, json.loads(row.data)
    )


class StoredJournal:
    def __init__(self, ledger: Ledger, project: str, name: str) -> None:
        if not re.fullmatch(r"[^\x00-\x1f\ud800-\udfff]{1,200}", name):
            raise StrettoError("invalid_arguments", f"{quoted(name)} cannot name a journal: use 1 to 200 characters.")
        self._ledger, self._project, self._name = ledger, project, name
        self._stream = index_of(project) + name
        self._last: EventRow | None = None

    def append(
        self, *entries: tuple[str, Mapping[str, Any]], after: int | None = None, caller: Caller | None = None
    ) -> int:
        checked = [(type, plain(type, data)) for type, data in entries]
        with self._ledger.writing(self._stream) as store:
            last, now = self._tail(store), time.time_ns()
            seq, link = (last.seq, last.hash) if last else (0, chain.GENESIS)
            if after not in (None, seq):
                raise StrettoError(
                    "journal_conflict", f'Someone else has added to "{self._name}" meanwhile. Read it again first.'
                )
            rows = []
            for type, data in checked:
                rows.append(chain.seal(link, seq + 1, type, now // 10**6, "", caller or Caller("engine"), data))
                seq, link = rows[-1].seq, rows[-1].hash
            if rows and last is None:
                self._enrol(store, now)
            store.append(self._stream, rows)
        self._last = rows[-1] if rows else last
        return seq

    def read(self, after: int = 0, limit: int | None = None) -> list[Event]:
        with self._ledger.connection as store:
            rows = store.read(self._stream, max(after, 1), limit and limit + (after > 0))
        link, rows = (rows[0].hash, rows[1:]) if after and rows else (chain.GENESIS, rows)
        chain.verify(self._stream, link, rows)
        return [as_event(self._project, row) for row in rows]

    def last(self) -> int:
        with self._ledger.connection as store:
            return last.seq if (last := self._tail(store)) else 0

    def _tail(self, store: Store) -> EventRow | None:
        last = self._last
        if last is None or store.head(self._stream) != last.hash:
            last = self._last = last_row(store, self._stream, last.seq if last else 0)
        return last

    def _enrol(self, store: Store, now: int) -> None:
        if self._project and self._project not in self._ledger.registered():
            raise StrettoError("unknown_project", f"There is no project {quoted(self._project)}. Register it first.")
        store.set_slot(index_of(self._project), self._name, str(now))
