"""Keeps SQLite's write-ahead log short, and guards against its loss, as when a folder is copied without it."""

import os
import sqlite3
import struct
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

_IDLE_SECONDS = 0.25
#: About as many as fill the 1,000 pages at which SQLite would checkpoint by itself.
_MOST_COMMITS = 250
_FORMAT = struct.Struct("<QQ")


class Position(NamedTuple):
    #: How often streams have been dropped. Between two drops, events are only added.
    drops: int
    event_id: int


class HeadFile:
    """Names the last event that was committed. It is written after the commit, so it may lag but never leads."""

    def __init__(self, database: Path) -> None:
        self.path = database.with_name(f"{database.name}-head")
        self._descriptor: int | None = None

    def read(self) -> Position | None:
        try:
            return Position(*_FORMAT.unpack(self.path.read_bytes()))
        except (OSError, struct.error):
            return None

    def write(self, position: Position) -> None:
        with suppress(OSError):  # The commit is durable even if this file cannot be written.
            if self._descriptor is None:
                self._descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
            os.lseek(self._descriptor, 0, os.SEEK_SET)
            os.write(self._descriptor, _FORMAT.pack(*position))

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


class Checkpoints:
    """Copies the write-ahead log into the database file whenever commits pause, or go on for long.

    SQLite's own checkpoints are off, since they take no write lock. Before 3.51.3, a commit that meets the start of
    one can be lost: its "WAL-reset bug".
    """

    def __init__(self, database: Path) -> None:
        self._address = f"{database.absolute().as_uri()}?mode=rw"
        self._commits, self._committed_at = 0, 0.0
        self._thread: threading.Thread | None = None
        self._closing = threading.Event()

    def after_commit(self) -> None:
        self._commits, self._committed_at = self._commits + 1, time.monotonic()
        if self._commits % _MOST_COMMITS == 0:
            self._checkpoint()
        if self._thread is None:
            self._thread = threading.Thread(target=self._wait_for_pause, name="stretto-checkpoint", daemon=True)
            self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if thread := self._thread:
            thread.join()

    def _wait_for_pause(self) -> None:
        saved_at = 0.0
        while True:
            is_last = self._closing.wait(_IDLE_SECONDS)
            committed_at = self._committed_at
            if committed_at != saved_at and (is_last or time.monotonic() - committed_at >= _IDLE_SECONDS):
                saved_at = committed_at if self._checkpoint() else saved_at
            if is_last:
                return

    def _checkpoint(self) -> bool:
        """False if a reader, a writer or a fault kept it from copying everything."""
        try:
            with closing(self._connect()) as lock, closing(self._connect()) as db:
                db.execute("PRAGMA checkpoint_fullfsync=ON")
                # A FULL checkpoint would not do, since it goes on without the lock where it cannot get it.
                lock.execute("BEGIN IMMEDIATE")
                is_busy, pages, copied = db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        except sqlite3.Error:
            return False
        return not is_busy and bool(pages == copied)

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._address, uri=True, timeout=0, isolation_level=None)
