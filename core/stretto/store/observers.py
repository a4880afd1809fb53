"""Tells observers of committed events, on a thread of its own, so that a slow one holds up no call."""

import atexit
import logging
import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from stretto_hookspecs import Event, EventRow, Host, describe_error

from ..hosting.providers import Providers, notify
from ..machine.project import Project
from .following import Follower
from .journals import as_event
from .ledger import Ledger

logger = logging.getLogger("stretto")

_FLUSH_SECONDS = 5


class Observers:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._listeners: dict[object, Callable[[Event], object]] = {}
        self._queue: SimpleQueue[tuple[Callable[[Event], object], str, EventRow] | None] = SimpleQueue()
        self._followers: set[Follower] = set()
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()

    def subscribe(self, listener: Callable[[Event], object]) -> Callable[[], None]:
        key = object()

        def unsubscribe() -> None:
            self._listeners.pop(key, None)

        self._listeners[key] = listener
        return unsubscribe

    def follow(self, ledger: Ledger, listener: Callable[[Event], object]) -> Callable[[], None]:
        follower = Follower(ledger, listener)
        self._followers.add(follower)

        def unsubscribe() -> None:
            self._followers.discard(follower)
            follower.close()

        return unsubscribe

    def publish(self, shared: Providers, project: Project, rows: list[EventRow]) -> None:
        for row in rows:
            for providers in (shared, project.runs[row.context].pack.providers) if row.context else (shared,):
                for observer in providers.observers_of(row.type):
                    self._queue.put((partial(notify, observer, self._host), project.name, row))
            for listener in tuple(self._listeners.values()):
                self._queue.put((listener, project.name, row))
        if self._thread or self._queue.empty():
            return
        with self._starting:
            if self._thread is None:
                self._thread = threading.Thread(target=self._deliver, name="stretto-observers", daemon=True)
                self._thread.start()
                atexit.register(self._flush)  # For a host that never closes its engine.

    def close(self) -> None:
        for follower in list(self._followers):
            follower.close()
        atexit.unregister(self._flush)
        self._flush()

    def _flush(self) -> None:
        if self._thread:
            self._queue.put(None)
            self._thread.join(_FLUSH_SECONDS)

    def _deliver(self) -> None:
        while item := self._queue.get():
            listener, project, row = item
            try:
                listener(as_event(project, row))  # Each gets its own, which it may change.
            except Exception as error:
                logger.warning("A subscriber failed on %s: %s", row.type, describe_error(error))
