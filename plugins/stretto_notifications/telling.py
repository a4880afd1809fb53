"""Turns each event into a message at least once. A journal of the project has the events that were told of."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from stretto_hookspecs import Caller, Event, Host, Store, StrettoError

from . import FOLDER, HEARD, outbox
from .addresses import addresses
from .messages import message_for

_JOURNAL = "notifications"
#: The stream whose slots name the projects.
_REGISTRY = ""
_BATCH = 1000


def tell(host: Host, event: Event) -> None:
    """The record comes after the message's file, so a kill between the two repeats it."""
    due = [address for address in addresses(host.data_dir).values() if address.was_set_by(event.at)]
    if not (message := message_for(event)) or not due:
        return
    journal, posted = host.journal(_JOURNAL, event.project), None
    with FileLock(host.data_dir / FOLDER / ".telling"):
        while True:
            try:
                told = journal.read()
                if any(entry.data["seq"] == event.seq for entry in told):
                    break
                posted = posted or outbox.post(host.data_dir, due, message)
                journal.append(("told", {"seq": event.seq}), after=len(told))
                break
            except StrettoError as error:
                if error.code != "journal_conflict":  # The project or the store is gone, which is no cause for silence.
                    posted = posted or outbox.post(host.data_dir, due, message)
                    break
    for address, path in (posted or {}).items():
        outbox.start_sender(host.data_dir, address, path)


def take_over(host: Host) -> None:
    """Leave a mark until this engine has closed, and tell what was committed since that of any that was killed."""
    if os.environ.get("STRETTO_URL"):  # The events are the server's.
        return
    store = sha256(os.fsencode(os.environ.get("STRETTO_STORE") or "sqlite:")).hexdigest()[:12]
    (folder := host.data_dir / FOLDER / "engines").mkdir(mode=0o700, exist_ok=True)
    others = sorted(folder.glob(f"*-{store}.open"))
    own = folder / f"{time.time_ns() // 10**6}-{os.urandom(4).hex()}-{store}.open"
    (lock := _lock_of(own)).acquire()
    own.touch()
    host.on_close(lambda: _remove(own, lock))
    for mark in others:
        with suppress(Timeout, StrettoError), _lock_of(mark) as unheld:
            if mark.exists():
                with closing(host.open_store()) as opened:
                    missed = list(_still_news(opened, int(mark.name.partition("-")[0])))
                for event in missed:
                    tell(host, event)
            _remove(mark, unheld)


def _lock_of(mark: Path) -> FileLock:
    return FileLock(mark.with_suffix(".lock"), blocking=False, thread_local=False)


def _remove(mark: Path, lock: FileLock) -> None:
    with suppress(OSError):
        mark.unlink(missing_ok=True)
        lock.release()
        Path(lock.lock_file).unlink()


def _still_news(store: Store, since: int) -> Iterator[Event]:
    """The store is read directly, since a call would have this engine take up the project's work."""
    for project in store.slots(_REGISTRY):
        events, seq = dict[object, Event](), _last_before(store, project, since)
        while rows := store.read(project, seq + 1, _BATCH):
            seq = rows[-1].seq
            for row in (row for row in rows if row.type in (*HEARD, "person.done")):
                data = json.loads(row.data)
                events.pop(key := data.get("item", row.seq), None)
                if row.type in HEARD:
                    facts = row.seq, row.type, row.version, row.at / 1000, row.context or None
                    events[key] = Event(project, *facts, Caller("engine"), data)
        yield from events.values()


def _last_before(store: Store, project: str, moment: int) -> int:
    """Found by doubling and halving, so that a long log is not read."""
    seq, step, is_growing = 0, 1, True
    while step:
        is_before = any(row.at < moment for row in store.read(project, seq + step, 1))
        seq, is_growing = seq + step * is_before, is_growing and is_before
        step = step * 2 if is_growing else step // 2
    return seq
