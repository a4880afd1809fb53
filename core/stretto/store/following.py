"""Follows the events of every process that shares the store."""

import logging
import threading
from collections.abc import Callable

from stretto_hookspecs import Event, EventRow, describe_error

from .journals import as_event, last_row
from .ledger import REGISTRY, Ledger

logger = logging.getLogger("stretto")

_POLL_SECONDS = 0.1
_BATCH = 1000


class Follower:
    def __init__(self, ledger: Ledger, listener: Callable[[Event], object]) -> None:
        self._ledger = ledger
        self._listener = listener
        self._stop = threading.Event()
        with ledger.connection as store:
            self._seen = {name: last_row(store, name) for name in ledger.registered()}
        self._changes = ledger.changes.reader()
        self._thread = threading.Thread(target=self._follow, name="stretto-follower", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._changes.wake()
        self._changes.close()
        if threading.current_thread() is not self._thread:
            self._thread.join(5)

    def _follow(self) -> None:
        last_fault, is_last = "", False
        while not is_last:
            changed = self._changes.take(_POLL_SECONDS)
            is_last = self._stop.is_set()
            try:
                self._look(None if is_last or last_fault else changed)
                last_fault = ""
            except Exception as error:
                if last_fault != (last_fault := describe_error(error)):
                    logger.warning("New events cannot be read: %s", last_fault)

    def _look(self, changed: set[str] | None) -> None:
        registered = self._ledger.registered() if changed is None or REGISTRY in changed else self._seen
        for name in {**self._seen, **registered}:
            if changed is not None and name not in changed and name in self._seen:
                continue
            while rows := self._new_rows(name):
                self._seen[name] = rows[-1]
                for row in rows:
                    self._tell(as_event(name, row))
            if name not in registered and self._ledger.head(name) is None:
                self._seen.pop(name, None)

    def _new_rows(self, name: str) -> list[EventRow]:
        seen = self._seen.get(name)
        with self._ledger.connection as store:
            if seen and store.head(name) == seen.hash:
                return []
            rows = list(store.read(name, seen.seq, _BATCH)) if seen else []
            # If the last event seen is not there, the project is new or was recreated, so read from the start.
            return rows[1:] if rows and rows[0] == seen else list(store.read(name, 1, _BATCH))

    def _tell(self, event: Event) -> None:
        try:
            self._listener(event)
        except Exception as error:
            logger.warning("A subscriber failed on %s: %s", event.type, describe_error(error))
