"""An engine's connections to its store. Entering gives the thread one, the same for as long as it stays inside."""

import threading
from collections.abc import Callable
from weakref import WeakValueDictionary

from stretto_hookspecs import Store, StrettoError

_POOL_SIZE = 16
_BUSY_SECONDS = 30


def engine_closed() -> StrettoError:
    return StrettoError("closed", "This engine has been closed. Open a new one.")


class OneConnection:
    """For a store that lets in one writer at a time, so that one lock serves every project."""

    def __init__(self, open_store: Callable[[], Store]) -> None:
        self._open_store = open_store
        self._lock = threading.RLock()
        self._store: Store | None = None
        self._is_closed = False
        self.is_open = False

    def lock_of(self, project: str) -> threading.RLock:
        return self._lock

    def __enter__(self) -> Store:
        self._lock.acquire()
        if self._store is None:
            try:
                if self._is_closed:
                    raise engine_closed()
                self._store, self.is_open = self._open_store(), True
            except BaseException:
                self._lock.release()
                raise
        return self._store

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    def close(self) -> None:
        with self._lock:
            self._is_closed, store, self._store = True, self._store, None
            if store:
                store.close()


class _Held(threading.local):
    store: Store
    depth = 0


class ConnectionPool:
    """For a networked store. Take a project's lock before a connection, never after."""

    is_open = True

    def __init__(self, open_store: Callable[[], Store]) -> None:
        self._open_store = open_store
        self._guard = threading.Lock()
        self._locks: WeakValueDictionary[str, threading.RLock] = WeakValueDictionary()
        self._room = threading.Semaphore(_POOL_SIZE)
        self._idle: list[Store] = []
        self._held = _Held()
        self._is_closed = False

    def lock_of(self, project: str) -> threading.RLock:
        with self._guard:
            return self._locks.setdefault(project, threading.RLock())

    def __enter__(self) -> Store:
        held = self._held
        if not held.depth:
            held.store = self._take()
        held.depth += 1
        return held.store

    def _take(self) -> Store:
        if not self._room.acquire(timeout=_BUSY_SECONDS):
            raise StrettoError("store_busy", f"All {_POOL_SIZE} connections are in use. Nothing changed; try again.")
        try:
            with self._guard:
                if self._is_closed:
                    raise engine_closed()
                store = self._idle.pop() if self._idle else None
            return store or self._open_store()
        except BaseException:
            self._room.release()
            raise

    def __exit__(self, *exception: object) -> None:
        held = self._held
        held.depth -= 1
        if not held.depth:
            self._idle.append(held.store)
            self._room.release()
            if self._is_closed:
                self.close()

    def close(self) -> None:
        with self._guard:
            self._is_closed = True
            while self._idle:
                self._idle.pop().close()
