"""Transactions: catch up with the log, decide, append, commit. State in memory is only a cache of the log."""

import json
import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Any, ParamSpec

from stretto_hookspecs import Caller, EventRow, Store, StrettoError
from stretto_hookspecs import event_types as events

from ..common.files import joined
from ..common.hashing import FileHashes, digest
from ..machine.inbox import waiting_items
from ..machine.project import Project
from ..machine.reducers.registry import REDUCERS, payload_of
from ..packs.catalog import Catalog, Pack
from . import chain, journals
from .changes import Changes
from .connections import ConnectionPool, OneConnection

logger = logging.getLogger("stretto")

P = ParamSpec("P")
ENGINE = Caller("engine")
#: The stream whose slots list the registered projects: name → folder.
REGISTRY = ""
ERASED = "[erased]"
# Replaying fewer events than this is faster than writing a snapshot.
_UNSAVED_EVENTS = 500


def is_plugin_event(event_type: str) -> bool:
    """A plugin's event is only a record, so a project opens without that plugin."""
    return "/" in event_type


class _Cache:
    def __init__(self, project: Project, seq: int = 0, hash: bytes = chain.GENESIS) -> None:
        self.project = project
        self.seq = seq
        self.hash = hash
        #: The seq that its snapshot reaches.
        self.saved = seq

    @property
    def is_worth_saving(self) -> bool:
        return self.seq - self.saved >= _UNSAVED_EVENTS

    def apply(self, rows: Sequence[EventRow], later: Callable[[], Sequence[EventRow]] = tuple) -> None:
        project = self.project
        chain.verify(project.name, self.hash, rows, later)
        for row in rows:
            if row.type in REDUCERS:
                REDUCERS[row.type](project, json.loads(row.data), row)
            elif is_plugin_event(row.type):
                project.note_record(row.context, row.type, row.seq)
            else:
                raise chain.newer(project.name, row)
            self.seq, self.hash, project.updated_at = row.seq, row.hash, row.at
            project.note_event(row.context, row.seq)
        for run in project.runs.values():
            run.due.clear()


class Ledger:
    def __init__(
        self,
        open_store: Callable[[], Store],
        is_networked: bool,
        catalog: Catalog,
        data_dir: Path,
        on_commit: Callable[["Transaction", list[EventRow]], None],
    ) -> None:
        self.catalog = catalog
        self.data_dir = data_dir
        self.file_hashes = FileHashes()
        #: Other machines share the store, so no file of this one is an input.
        self.is_networked = is_networked
        self.connection = ConnectionPool(open_store) if is_networked else OneConnection(open_store)
        #: The lock that guards a project's state in memory.
        self.lock_of = self.connection.lock_of
        self.changes = Changes(open_store, is_networked)
        self._on_commit = on_commit
        self._caches: dict[str, _Cache] = {}
        #: By thread.
        self._current: dict[int, Transaction] = {}

    def transaction(
        self, project: str, caller: Caller = ENGINE, registry: bool = False, also: Sequence[str] = ()
    ) -> "Transaction":
        """A context manager, which locks the streams in `also` too. Inside another transaction it joins that one."""
        if current := self._current.get(threading.get_ident()):
            assert current.name == project, "one transaction covers one project"
            return current
        return Transaction(self, project, caller, registry, also)

    @contextmanager
    def writing(self, stream: str) -> Iterator[Store]:
        """A transaction on a stream that is no project's log. Inside another transaction it joins that one."""
        with self.connection as store:
            if threading.get_ident() in self._current:
                yield store
                return
            try:
                store.begin([stream])
                yield store
                store.commit()
            except BaseException:
                store.rollback()
                raise

    def registered(self) -> dict[str, str]:
        with self.connection as store:
            return store.slots(REGISTRY)

    def head(self, project: str) -> bytes | None:
        """The hash of the project's last event, whichever process wrote it. Reading it takes no write lock."""
        with self.connection as store:
            return store.head(project)

    def read_blob(self, project: str, key: str) -> str:
        with self.connection as store:
            content = store.get_blob(project, key)
        if content is None or digest(content) != key:
            raise chain.damaged(project, f"the content with hash {key[:12]} is missing or altered")
        return content.decode()

    def forget(self, *names: str) -> None:
        """Drop the state in memory, of those projects or of all."""
        for name in names or list(self._caches):
            with self.lock_of(name):
                self._caches.pop(name, None)

    def close(self) -> None:
        self.changes.close()
        for name, cache in list(self._caches.items()):
            if cache.is_worth_saving:
                with suppress(StrettoError), self.lock_of(name), self.writing(name) as store:
                    if store.head(name) == cache.hash:  # Else it may hold what another process has erased.
                        self._save(cache)
        self.connection.close()

    def _load_pack(self, project: str, key: str) -> Pack:
        return self.catalog.pinned(key) or self.catalog.restore(self.read_blob(project, key))

    def project_at(self, name: str, seq: int) -> Project:
        """The project as it was after that event."""
        with self.connection as store:
            cache = self._blank(name)
            cache.apply(store.read(name, 1, seq), later=lambda: store.read(name, seq + 1))
        return cache.project

    def rebuild(self, name: str) -> None:
        """Verify the whole log, and derive the state from that alone."""
        with self.lock_of(name), self.connection as store:
            self._snapshot_file(name).unlink(missing_ok=True)
            self._caches.pop(name, None)
            self._catch_up(store, name)

    def _blank(self, name: str) -> _Cache:
        return _Cache(Project(name, partial(self._load_pack, name)))

    def _catch_up(self, store: Store, name: str) -> _Cache:
        known = self._caches.get(name)
        if known and store.head(name) == known.hash:
            return known
        cache = self._caches.pop(name, None) or self._from_snapshot(name)
        rows = store.read(name, cache.seq) if cache else ()
        if any(row.type == "content.erased" for row in rows[1:]):  # The cache may hold the erased text.
            self._snapshot_file(name).unlink(missing_ok=True)
            cache = None
        # The last cached event is read again: if it differs, the project was restored or recreated.
        if cache and rows and rows[0].hash == cache.hash:
            cache.apply(rows[1:])
        else:
            cache = self._blank(name)
            head, rows = store.head(name), store.read(name, 1)
            cache.apply(rows)
            # A damaged page can end the reading early, and a chain that is cut short still verifies.
            if head and all(row.hash != head for row in reversed(rows)):
                raise chain.damaged(name, f"its log cannot be read beyond event {cache.seq}")
        if cache.seq:
            self._caches[name] = cache
        elif name in store.slots(REGISTRY):
            raise chain.damaged(name, "it is registered, and its log is missing")
        if cache is not known:
            self._save(cache)
        return cache

    def _snapshot_file(self, name: str) -> Path:
        return self.data_dir / ".cache" / f"{digest(name)[:32]}.state"

    def _from_snapshot(self, name: str) -> _Cache | None:
        if not (path := self._snapshot_file(name)).exists():
            return None
        from . import snapshots

        snapshot = snapshots.load(path, partial(self._load_pack, name))
        return _Cache(*snapshot) if snapshot else None

    def _save(self, cache: _Cache) -> None:
        if cache.is_worth_saving:
            from . import snapshots

            cache.saved = cache.seq
            snapshots.save(
                self._snapshot_file(cache.project.name), snapshots.Snapshot(cache.project, cache.seq, cache.hash)
            )


class Transaction:
    project: Project
    store: Store
    #: Milliseconds since the epoch.
    now: int

    def __init__(self, ledger: Ledger, name: str, caller: Caller, registry: bool, also: Sequence[str]) -> None:
        self.ledger = ledger
        self.name = name
        self.caller = caller
        self._streams = (REGISTRY, name, *also) if registry else (name, *also)
        self._rows: list[EventRow] = []
        self._kept = 0
        self._depth = 0
        self._is_erasing = False
        #: A scheduler has looked for work in it, and so need not be told of its commit.
        self.is_planned = False
        #: What higher layers have read from the store, so that they read it once.
        self.memo: dict[str, Any] = {}
        #: Files that mirror the state, so a crash before they are written loses nothing. See `_write_copies`.
        self.copies: dict[object, Callable[[], object]] = {}
        #: Whatever else follows the commit. Other processes go on meanwhile.
        self.after_commit: dict[object, Callable[[], object]] = {}

    @property
    def seq(self) -> int:
        """The sequence number of the project's last event."""
        return self._cache.seq

    @property
    def head(self) -> bytes | None:
        return self._cache.hash if self._cache.seq else None

    @property
    def folder(self) -> Path:
        return joined(self.ledger.data_dir, self.name)

    def emit(self, context: str | None, type: Callable[P, object], /, *args: P.args, **data: P.kwargs) -> None:
        """Record what the caller did, as one of `event_types`, and apply it."""
        self.append(context, events.NAMES[type], payload_of(type, data), self.caller)

    def emit_as_engine(
        self, context: str | None, type: Callable[P, object], /, *args: P.args, **data: P.kwargs
    ) -> None:
        """Record what the engine found or decided."""
        self.append(context, events.NAMES[type], payload_of(type, data), ENGINE)

    def append(self, context: str | None, type: str, data: dict[str, Any], caller: Caller) -> None:
        cache = self._cache
        row = chain.seal(cache.hash, cache.seq + 1, type, self.now, context or "", caller, data)
        self._rows.append(row)
        cache.seq, cache.hash = row.seq, row.hash
        self.project.note_event(row.context, row.seq)
        if is_plugin_event(type):
            self.project.note_record(row.context, type, row.seq)
        else:
            REDUCERS[type](self.project, data, row)

    def update_inbox(self, since: int = 0) -> None:
        """Mark each item that has come to wait for a person, or no longer does, in the runs that have changed."""
        project, inbox = self.project, self.project.inbox
        changed = project.changed_since(since)
        waiting = {item.id: item for item in waiting_items(project, [project.open_runs[id] for id in changed])}
        if not (waiting or inbox):
            return
        in_view = dict.fromkeys(["", *changed, *project.touched_since(since)])
        for item in [inbox[id] for key in in_view for id in project.inbox_of.get(key, ()) if id not in waiting]:
            # A later run must not add events to an earlier one, whose receipt would then change.
            has_moved = item.context in self.project.open_runs or any(row.context == item.context for row in self._rows)
            self.emit_as_engine(item.context if has_moved else None, events.PersonDone, item=item.id, kind=item.kind)
        for item in waiting.values():
            if item.id not in inbox:
                self.emit_as_engine(
                    item.context, events.PersonNeeded, item=item.id, kind=item.kind, subject=item.subject
                )

    @contextmanager
    def acting_as(self, caller: Caller) -> Iterator[None]:
        """For another caller's call that shares this commit."""
        own, self.caller = self.caller, caller
        try:
            yield
        finally:
            self.caller = own

    def keep(self) -> None:
        """Commit the events so far even if the call is then refused: they are not the call's own doing."""
        if self._depth == 1:
            self._kept = len(self._rows)

    def put_blob(self, text: str) -> str:
        content = text.encode(errors="replace")
        key = digest(content)
        self.store.put_blob(self.name, key, content)
        return key

    def is_erased(self, key: str) -> bool:
        """The same content may have been written again since."""
        return key in self.project.erased and self.store.get_blob(self.name, key) is None

    def blob(self, key: str) -> str:
        return ERASED if self.is_erased(key) else self.ledger.read_blob(self.name, key)

    def rewrite(self, payloads: Mapping[int, str], blobs: Collection[str]) -> None:
        """Give those events other payloads, and delete those blobs. A store can only add or drop, so it drops all."""
        store, name = self.store, self.name
        rows, slots = store.read(name, 1), store.slots(name)
        kept = {key: store.get_blob(name, key) for key in store.blob_digests(name) if key not in blobs}
        store.drop(name)
        store.append(name, [row._replace(data=payloads.get(row.seq, row.data)) for row in rows])
        for key, content in kept.items():
            store.put_blob(name, key, content or b"")
        for key, value in slots.items():
            store.set_slot(name, key, value)
        self.ledger._snapshot_file(name).unlink(missing_ok=True)
        self.after_commit[name] = lambda: self.ledger.forget(name)

    def erase_project(self) -> None:
        """Observers still hear of this transaction's events."""
        self._is_erasing = True

    def __enter__(self) -> "Transaction":
        ledger = self.ledger
        if not self._depth:
            self._lock = ledger.lock_of(self.name)
            self._lock.acquire()
            try:
                self._begin()
            except BaseException:
                self._lock.release()
                raise
            self.project, self.now = self._cache.project, time.time_ns() // 1_000_000
            ledger._current[threading.get_ident()] = self
        self._depth += 1
        return self

    def _begin(self) -> None:
        self.store = self.ledger.connection.__enter__()
        try:
            self.store.begin(self._streams)
            self._cache = self.ledger._catch_up(self.store, self.name)
        except BaseException:
            try:
                self.store.rollback()
            finally:
                self.ledger.connection.__exit__()
            raise

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        ledger = self.ledger
        self._depth -= 1
        if self._depth:
            return
        try:
            del ledger._current[threading.get_ident()]
            if error is None or (isinstance(error, StrettoError) and self._kept == len(self._rows)):
                self._commit()
            else:
                self._abandon()
        finally:
            ledger.connection.__exit__()
            self._lock.release()

    def _commit(self) -> None:
        ledger, store = self.ledger, self.store
        try:
            if self._rows:
                self.update_inbox(self._rows[0].seq - 1)
            if self._is_erasing:
                index = journals.index_of(self.name)
                for stream in (*(index + name for name in store.slots(index)), index, self.name):
                    store.drop(stream)
                ledger._snapshot_file(self.name).unlink(missing_ok=True)
            elif self._rows:
                store.append(self.name, self._rows)
            store.commit()
        except BaseException:
            self._abandon()
            raise
        if self._rows:
            self.project.updated_at = self.now
            ledger._caches[self.name] = self._cache
            ledger._on_commit(self, self._rows)
        if self._is_erasing:
            ledger._caches.pop(self.name, None)
        if self.copies:
            self._write_copies()
        for action in self.after_commit.values():
            action()

    def _write_copies(self) -> None:
        """The commit has let other processes in. So take the lock again, and show each write the state as it is now."""
        try:
            with self.ledger.writing(self.name) as store:
                self.project = self.ledger._catch_up(store, self.name).project
                for write in self.copies.values():
                    write()
        except StrettoError as error:  # The call has been committed, so it must not be refused.
            logger.warning("Files of %s could not be written (%s). They are safe in the store.", self.name, error.code)

    def _abandon(self) -> None:
        # The events were applied as they were emitted, so the cache must go with them.
        if self._rows:
            self.ledger._caches.pop(self.name, None)
        self.store.rollback()
