"""Wakes those who wait for a commit. A networked store tells which streams have changed; any other is polled."""

import threading
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from typing import Self

from stretto_hookspecs import Store, StrettoError

_LISTEN_SECONDS = 0.25


class Changes:
    def __init__(self, open_store: Callable[[], Store], is_networked: bool) -> None:
        self._open_store = open_store
        self._thread = (
            threading.Thread(target=self._listen, name="stretto-changes", daemon=True) if is_networked else None
        )
        self._stop = threading.Event()
        self.lock = threading.Lock()
        #: By the stream that they wait for; None stands for all.
        self.readers: dict[str | None, set[ChangeReader]] = {}
        self.is_listening = False

    def reader(self, stream: str | None = None) -> "ChangeReader":
        reader = ChangeReader(self, stream)
        with self.lock:
            self.readers.setdefault(stream, set()).add(reader)
            if self._thread and not self._thread.ident:
                self._thread.start()
        return reader

    def close(self) -> None:
        self._stop.set()
        if self._thread and self._thread.ident:
            self._thread.join(4 * _LISTEN_SECONDS)

    def _listen(self) -> None:
        with suppress(NotImplementedError):
            while not self._stop.is_set():
                with suppress(StrettoError), closing(self._open_store()) as store:
                    while not self._stop.is_set():
                        self._tell(store.changes(_LISTEN_SECONDS))
                        self.is_listening = True
                self.is_listening = False
                self._stop.wait(2 * _LISTEN_SECONDS)

    def _tell(self, streams: Collection[str] | None) -> None:
        with self.lock:
            for key in self.readers if streams is None else (None, *streams) if streams else ():
                for reader in self.readers.get(key, ()):
                    reader.add(streams)


class ChangeReader:
    def __init__(self, changes: Changes, stream: str | None) -> None:
        self._changes, self._stream = changes, stream
        self._changed: set[str] | None = None
        self._woken = threading.Event()

    def add(self, streams: Collection[str] | None) -> None:
        self._changed = None if streams is None or self._changed is None else self._changed.union(streams)
        self.wake()

    def wake(self) -> None:
        self._woken.set()

    def take(self, timeout: float) -> set[str] | None:
        """Wait for a commit, and give the streams that have changed since the last call, or None if any may have."""
        self._woken.wait(timeout)
        self._woken.clear()
        with self._changes.lock:
            changed, self._changed = self._changed, set()
        return changed if self._changes.is_listening else None

    def close(self) -> None:
        with self._changes.lock:
            readers = self._changes.readers.get(self._stream, set())
            readers.discard(self)
            if not readers:
                self._changes.readers.pop(self._stream, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
