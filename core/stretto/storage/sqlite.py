"""The default store: one SQLite file, in WAL mode, synced at every commit."""

import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stretto_hookspecs import EventRow, Store, StoreProvider, StrettoError

FILE_NAME = "stretto.db"
FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"STRT")
_BUSY_SECONDS = 30
_TABLES = (
    "CREATE TABLE events (stream TEXT NOT NULL, seq INTEGER NOT NULL, type TEXT NOT NULL, version INTEGER NOT NULL,"
    " at INTEGER NOT NULL, context TEXT NOT NULL, caller TEXT NOT NULL, data TEXT NOT NULL, digest BLOB NOT NULL,"
    " hash BLOB NOT NULL, PRIMARY KEY (stream, seq)) WITHOUT ROWID",
    "CREATE TABLE blobs (stream TEXT NOT NULL, digest TEXT NOT NULL, content BLOB NOT NULL,"
    " PRIMARY KEY (stream, digest))",
    "CREATE TABLE slots (stream TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,"
    " PRIMARY KEY (stream, key)) WITHOUT ROWID",
)


class SqliteProvider(StoreProvider):
    name = "sqlite"

    def open(self, url: str, data_dir: Path) -> Store:
        return SqliteStore(data_dir / FILE_NAME)


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise self._refusal(error) from error
        try:
            self._prepare()
        except StrettoError:
            self._db.close()
            raise

    def _prepare(self) -> None:
        # Look before any write, so that a store we refuse stays as it was.
        is_new = self._is_new()
        self._enter_wal_mode()
        self._run("PRAGMA synchronous=FULL")
        if is_new:
            self.begin(())
            if self._is_new():
                for statement in _TABLES:
                    self._run(statement)
                self._run(f"PRAGMA application_id={_APPLICATION_ID}")
                self._run(f"PRAGMA user_version={FORMAT_VERSION}")
            self.commit()

    def _is_new(self) -> bool:
        [(application, version, tables)] = self._run(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        )
        if (application, version, tables) == (0, 0, 0):
            return True
        if application != _APPLICATION_ID:
            raise self._refusal(sqlite3.DatabaseError("it is not a Stretto store"))
        if version > FORMAT_VERSION:
            raise StrettoError(
                "store_newer",
                f"{self._path} has format {version}, and this Stretto reads up to {FORMAT_VERSION}. "
                "It was left untouched. Upgrade Stretto.",
            )
        return False

    def _enter_wal_mode(self) -> None:
        # Changing the journal mode does not wait for locks, and several processes may be creating the store.
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._run("PRAGMA journal_mode=WAL")
                return
            except StrettoError as error:
                if error.code != "store_busy" or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def begin(self, streams: Sequence[str]) -> None:
        self._run("BEGIN IMMEDIATE")

    def commit(self) -> None:
        self._run("COMMIT")

    def rollback(self) -> None:
        if self._db.in_transaction:
            self._run("ROLLBACK")

    def read(self, stream: str, start: int, limit: int | None = None) -> Sequence[EventRow]:
        rows = self._run(
            "SELECT seq, type, version, at, context, caller, data, digest, hash FROM events"
            " WHERE stream = ? AND seq >= ? ORDER BY seq LIMIT ?",
            (stream, start, -1 if limit is None else limit),
        )
        return list(map(EventRow._make, rows))

    def append(self, stream: str, rows: Sequence[EventRow]) -> None:
        try:
            self._db.executemany("INSERT INTO events VALUES (?,?,?,?,?,?,?,?,?,?)", [(stream, *row) for row in rows])
        except sqlite3.Error as error:
            raise self._refusal(error) from error

    def put_blob(self, stream: str, digest: str, content: bytes) -> None:
        self._run("INSERT OR IGNORE INTO blobs VALUES (?,?,?)", (stream, digest, content))

    def get_blob(self, stream: str, digest: str) -> bytes | None:
        rows = self._run("SELECT content FROM blobs WHERE stream = ? AND digest = ?", (stream, digest))
        return rows[0][0] if rows else None

    def slots(self, stream: str) -> dict[str, str]:
        return dict(self._run("SELECT key, value FROM slots WHERE stream = ?", (stream,)))

    def set_slot(self, stream: str, key: str, value: str | None) -> None:
        if value is None:
            self._run("DELETE FROM slots WHERE stream = ? AND key = ?", (stream, key))
        else:
            self._run("INSERT OR REPLACE INTO slots VALUES (?,?,?)", (stream, key, value))

    def drop(self, stream: str) -> None:
        for table in ("events", "blobs", "slots"):
            self._run(f"DELETE FROM {table} WHERE stream = ?", (stream,))

    def close(self) -> None:
        self._db.close()

    def _run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._db.execute(statement, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._refusal(error) from error

    def _refusal(self, error: Exception) -> StrettoError:
        kind = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").partition("_")[0]
        if kind in ("BUSY", "LOCKED"):
            return StrettoError("store_busy", f"Another process is holding {self._path}. Nothing changed; try again.")
        if isinstance(error, OSError) or kind in ("FULL", "IOERR", "READONLY", "CANTOPEN", "PERM"):
            return StrettoError(
                "store_unavailable",
                f"{self._path} cannot be written ({error}). Nothing changed. Check the disk's free space and the "
                "folder's permissions, or set STRETTO_DATA_DIR to another folder.",
            )
        return StrettoError(
            "store_damaged",
            f"{self._path} is damaged ({error}). It was left untouched. "
            "Restore it from a backup, or set STRETTO_DATA_DIR to another folder.",
        )
