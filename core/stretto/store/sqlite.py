"""The default store: one SQLite file, in WAL mode, synced at every commit."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from stretto_hookspecs import EventRow, Store, StoreProvider, StrettoError

from ..common.files import make_private
from .wal import Checkpoints, HeadFile, Position

FILE_NAME = "stretto.db"
FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"STRT")
_BUSY_SECONDS = 30
# A commit syncs whole pages, and most commits add only a few hundred bytes.
_PAGE_BYTES = 1024
# An event's id is its stream's number, then its seq: with no second index, a commit usually touches one page.
_SEQ_BITS = 40
_LAST_SEQ = 2**_SEQ_BITS - 1
#: The slot that counts dropped streams. It is the store's own, and is not listed.
_DROPS = ("//store", "drops")
_TABLES = (
    "CREATE TABLE streams (number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    "CREATE TABLE events (id INTEGER PRIMARY KEY, seq INTEGER NOT NULL, type TEXT NOT NULL, version INTEGER NOT NULL,"
    " at INTEGER NOT NULL, context TEXT NOT NULL, caller TEXT NOT NULL, data TEXT NOT NULL, digest BLOB NOT NULL,"
    " hash BLOB NOT NULL)",
    "CREATE TABLE blobs (stream TEXT NOT NULL, digest TEXT NOT NULL, content BLOB NOT NULL,"
    " PRIMARY KEY (stream, digest))",
    "CREATE TABLE slots (stream TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,"
    " PRIMARY KEY (stream, key)) WITHOUT ROWID",
)


class SqliteProvider(StoreProvider):
    name = "sqlite"

    def open(self, url: str, data_dir: Path) -> Store:
        """`sqlite:FILE` names another file than the usual one; a relative path starts at the data folder."""
        file = url.partition(":")[2].removeprefix("//")
        return SqliteStore(data_dir / Path(file or FILE_NAME).expanduser())


class MemoryProvider(StoreProvider):
    """For one engine alone, and gone when that closes."""

    name = "memory"
    shared = False

    def open(self, url: str, data_dir: Path) -> Store:
        data_dir.mkdir(parents=True, exist_ok=True)
        return SqliteStore(Path(":memory:"))


class SqliteStore(Store):
    def __init__(self, path: Path) -> None:
        self._path = path
        #: Stream → the id before its first event. A stream keeps its number for good, even when it is dropped.
        self._bases: dict[str, int] = {}
        is_file = path != Path(":memory:")
        self._head = HeadFile(path) if is_file else None
        self._checkpoints = Checkpoints(path) if is_file else None
        #: What the open transaction has done.
        self._last_event_id, self._has_dropped, self._changes_before = 0, False, 0
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if self._head and not path.exists():
                self._head.path.unlink(missing_ok=True)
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
        if self._head:
            self._check_length(self._head, is_new)
            for suffix in ("", "-wal", "-shm"):
                make_private(self._path.with_name(self._path.name + suffix))
        self._run(f"PRAGMA page_size={_PAGE_BYTES}")
        self._enter_wal_mode()
        self._run("PRAGMA synchronous=FULL")
        self._run("PRAGMA wal_autocheckpoint=0")
        self._run("PRAGMA cell_size_check=ON")
        # On macOS a plain sync leaves the data in the drive's cache. Other systems ignore this.
        self._run("PRAGMA fullfsync=ON")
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

    def _check_length(self, head: HeadFile, is_new: bool) -> None:
        known = head.read()
        if known is None:
            return
        if not (is_new and self._is_new()):  # Another process may have made it, and written the head, meanwhile.
            is_there = self._run("SELECT 1 FROM events WHERE id = ?", (known.event_id,))
            drops = self._drops()
            if drops > known.drops or (drops == known.drops and (is_there or not known.event_id)):
                return
        raise StrettoError(
            "store_damaged",
            f"{self._path} is shorter than it was: its latest events are missing, as when {self._path.name}-wal is "
            "lost or left out of a copy. It was left untouched. Copy the whole folder again, or move "
            f"{self._path.name}* away and run `stretto restore`. To go on without those events, delete {head.path}.",
        )

    def _drops(self) -> int:
        rows = self._run("SELECT value FROM slots WHERE stream = ? AND key = ?", _DROPS)
        return int(rows[0][0]) if rows else 0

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
        self._last_event_id, self._has_dropped, self._changes_before = 0, False, self._db.total_changes

    def commit(self) -> None:
        has_moved = self._last_event_id or self._has_dropped
        position = Position(self._drops(), self._last_event_id) if has_moved else None
        self._run("COMMIT")
        if self._head and position:
            self._head.write(position)
        if self._has_dropped:
            self._wipe_free_space()
        if self._checkpoints and self._db.total_changes != self._changes_before:
            self._checkpoints.after_commit()

    def _wipe_free_space(self) -> None:
        """What was dropped may have been a secret, and would stay readable in unused pages and in the log."""
        # The commit is already durable, so a full disk or a busy database here is no error.
        with suppress(StrettoError):
            self._run("VACUUM")
            self._run("PRAGMA wal_checkpoint(TRUNCATE)")

    def rollback(self) -> None:
        self._bases.clear()
        if self._db.in_transaction:
            self._run("ROLLBACK")

    def head(self, stream: str) -> bytes | None:
        base = self._bases.get(stream) or self._base(stream)
        rows = self._run(
            "SELECT hash FROM events WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1", (base, base + _LAST_SEQ)
        )
        return rows[0][0] if rows else None

    def read(self, stream: str, start: int, limit: int | None = None) -> Sequence[EventRow]:
        base = self._base(stream)
        rows = self._run(
            "SELECT seq, type, version, at, context, caller, data, digest, hash FROM events"
            " WHERE id BETWEEN ? AND ? ORDER BY id LIMIT ?",
            (base + min(start, _LAST_SEQ), base + _LAST_SEQ, -1 if limit is None else limit),
        )
        return list(map(EventRow._make, rows))

    def append(self, stream: str, rows: Sequence[EventRow]) -> None:
        if stream not in self._bases:
            self._run("INSERT OR IGNORE INTO streams (name) VALUES (?)", (stream,))
            self._base(stream)
        try:
            self._db.executemany(f"INSERT INTO events VALUES ({self._bases[stream]} + ?1, ?1,?,?,?,?,?,?,?,?)", rows)
        except sqlite3.Error as error:
            raise self._refusal(error) from error
        self._last_event_id = self._bases[stream] + rows[-1].seq if rows else self._last_event_id

    def _base(self, stream: str) -> int:
        """What a stream's event ids are counted from. For a stream that never had an event it is 0, an unused range."""
        for (number,) in self._run("SELECT number FROM streams WHERE name = ?", (stream,)):
            self._bases[stream] = number << _SEQ_BITS
        return self._bases.get(stream, 0)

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
        base = self._base(stream)
        self._run("DELETE FROM events WHERE id BETWEEN ? AND ?", (base, base + _LAST_SEQ))
        for table in ("blobs", "slots"):
            self._run(f"DELETE FROM {table} WHERE stream = ?", (stream,))
        self.set_slot(*_DROPS, str(self._drops() + 1))
        self._last_event_id, self._has_dropped = 0, True

    def streams(self) -> list[str]:
        rows = self._run(
            f"SELECT name FROM streams WHERE EXISTS (SELECT 1 FROM events WHERE id = (number << {_SEQ_BITS}) + 1)"
            " UNION SELECT stream FROM slots UNION SELECT stream FROM blobs"
        )
        return [name for (name,) in rows if name != _DROPS[0]]

    def blob_digests(self, stream: str) -> list[str]:
        return [digest for (digest,) in self._run("SELECT digest FROM blobs WHERE stream = ?", (stream,))]

    def close(self) -> None:
        if self._head and self._checkpoints:
            self._checkpoints.close()
            self._head.close()
        self._db.close()

    def _run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._db.execute(statement, parameters).fetchall()
        except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message may quote damaged bytes.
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
