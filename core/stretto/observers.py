"""Tells observers of committed events, on a thread of its own, so that a slow one holds up no call."""

import json
import threading
from queue import SimpleQueue

from stretto_hookspecs import Caller, Event, EventRow

from .plugins import Providers
from .state.project import Project

_FLUSH_SECONDS = 5


class Observers:
    def __init__(self, shared: Providers) -> None:
        self._shared = shared
        self._queue: SimpleQueue[tuple[Providers, str, EventRow] | None] = SimpleQueue()
        self._thread: threading.Thread | None = None

    def publish(self, project: Project, rows: list[EventRow]) -> None:
        for row in rows:
            if self._shared.observers:
                self._queue.put((self._shared, project.name, row))
            if row.context and (scoped := project.runs[row.context].pack.providers).observers:
                self._queue.put((scoped, project.name, row))
        if self._thread is None and not self._queue.empty():
            self._thread = threading.Thread(target=self._deliver, name="stretto-observers", daemon=True)
            self._thread.start()

    def close(self) -> None:
        if self._thread:
            self._queue.put(None)
            self._thread.join(_FLUSH_SECONDS)

    def _deliver(self) -> None:
        while item := self._queue.get():
            providers, project, row = item
            caller, data = Caller(**json.loads(row.caller)), json.loads(row.data)
            providers.notify(
                Event(project, row.seq, row.type, row.version, row.at / 1000, row.context or None, caller, data)
            )
