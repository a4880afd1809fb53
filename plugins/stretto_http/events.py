"""Server-sent events. All streams share one subscription, which lasts only while there is a reader."""

import asyncio
import re
import threading
import unicodedata
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

import anyio
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.types import Send

from stretto_hookspecs import Caller, Event, Host, StrettoError

from .replies import HEADERS, encode

HEARTBEAT_SECONDS = 15
#: How far a reader may fall behind before its stream is ended.
BACKLOG_BYTES = 8 * 2**20
_STALLED_SECONDS = 60


class _Entry(NamedTuple):
    seq: int
    at: str
    json: bytes

    @classmethod
    def of(cls, project: str, event: Mapping[str, Any]) -> "_Entry":
        shown = {key: event[key] for key in ("seq", "type", "at", "context", "caller", "data")}
        return cls(event["seq"], event["at"], encode({"project": project, **shown}))


class _Reader:
    """One stream's queue, which the subscription's thread fills and the event loop empties."""

    def __init__(self, project: str | None, caller: Caller) -> None:
        self.project = project
        self._caller = caller
        self._loop = asyncio.get_running_loop()
        self._has_news = asyncio.Event()
        self._lock = threading.Lock()
        self._entries: list[_Entry] = []
        self._bytes = 0

    def follows(self, project: str) -> bool:
        return self.project in (None, project) and self._caller.reaches(project)

    def put(self, entry: _Entry) -> None:
        with self._lock:
            if self._bytes > BACKLOG_BYTES:
                return
            self._entries.append(entry)
            self._bytes += len(entry.json)
            if len(self._entries) == 1:
                with suppress(RuntimeError):  # The loop has ended.
                    self._loop.call_soon_threadsafe(self._has_news.set)

    async def batches(self) -> AsyncIterator[list[_Entry]]:
        """It ends where events may have been dropped, so that a stream never has a gap."""
        while True:
            await self._has_news.wait()
            self._has_news.clear()
            with self._lock:
                entries, is_full = self._entries, self._bytes > BACKLOG_BYTES
                self._entries, self._bytes = [], 0
            yield entries
            if is_full:
                return

    def frames(self, entries: list[_Entry]) -> bytes:
        # Each project counts its own events, so only its own stream can be resumed.
        if self.project is None:
            return b"".join(b"data: %b\n\n" % entry.json for entry in entries)
        return b"".join(b"id: %d\ndata: %b\n\n" % (entry.seq, entry.json) for entry in entries)


class Feed:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._lock = threading.Lock()
        self._readers: frozenset[_Reader] = frozenset()
        self._unsubscribe: Callable[[], None] | None = None

    async def stream(self, request: Request, caller: Caller, send: Send) -> None:
        if caller.dispatch:
            raise StrettoError("forbidden", "A worker cannot follow events. Keep to your task's inputs and outputs.")
        reader = _Reader(unicodedata.normalize("NFC", request.query_params.get("project", "")) or None, caller)
        after = _resumes_after(request, reader.project)
        try:
            # Before the log is read, so that nothing falls between the two.
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self._join, reader)
            head = (await self._page(reader.project, caller, limit=0))["head"] if reader.project else 0
            # A reader that is ahead of the log knew an earlier project of this name.
            frames = self._frames(reader, caller, 0 if after and after > head else after, head)
            response = EventSourceResponse(
                frames, headers=HEADERS, ping=HEARTBEAT_SECONDS, sep="\n", send_timeout=_STALLED_SECONDS
            )
            with suppress(TimeoutError):
                await response(request.scope, request.receive, send)
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self._leave, reader)

    async def _frames(self, reader: _Reader, caller: Caller, after: int | None, head: int) -> AsyncIterator[bytes]:
        yield b": subscribed\n\n"
        last = _Entry(0, "", b"")
        if reader.project and after is not None:
            try:
                # From one event earlier, so that there is a last one even if none was missed.
                async for entries in self._log(reader.project, caller, max(after - 1, 0), head):
                    last = entries[-1]
                    yield reader.frames([entry for entry in entries if entry.seq > after])
            except StrettoError:  # The reader learns the cause when it connects again.
                return
        async for entries in reader.batches():
            # The log has given some of these already. A low seq at a later time is of a project that was made anew.
            yield reader.frames([entry for entry in entries if entry.seq > last.seq or entry.at > last.at])

    async def _log(self, project: str, caller: Caller, after: int, head: int) -> AsyncIterator[list[_Entry]]:
        """Up to `head` at least. The subscription has all that came after it."""
        while after < head and (events := (await self._page(project, caller, after=after))["events"]):
            yield [_Entry.of(project, event) for event in events]
            after = events[-1]["seq"]

    async def _page(self, project: str, caller: Caller, **query: int) -> dict[str, Any]:
        return await anyio.to_thread.run_sync(
            lambda: self._host.call("event_list", {"project_name": project, **query}, caller=caller, paged=False)
        )

    def _join(self, reader: _Reader) -> None:
        with self._lock:
            self._readers |= {reader}
            self._unsubscribe = self._unsubscribe or self._host.subscribe(self._publish, everywhere=True)

    def _leave(self, reader: _Reader) -> None:
        with self._lock:
            self._readers -= {reader}
            if self._unsubscribe and not self._readers:
                self._unsubscribe()
                self._unsubscribe = None

    def _publish(self, event: Event) -> None:
        if readers := [reader for reader in self._readers if reader.follows(event.project)]:
            entry = _Entry.of(event.project, _as_listed(event))
            for reader in readers:
                reader.put(entry)


def _as_listed(event: Event) -> dict[str, Any]:
    """As `event_list` gives it."""
    return {
        "seq": event.seq,
        "type": event.type,
        "at": datetime.fromtimestamp(event.at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "context": event.context,
        "caller": {
            key: value
            for key in ("kind", "name", "channel", "session", "project", "dispatch")
            if (value := getattr(event.caller, key)) is not None
        },
        "data": event.data,
    }


def _resumes_after(request: Request, project: str | None) -> int | None:
    # A client that reconnects repeats its first URL, so the header is the later news.
    seq = request.headers.get("last-event-id") or request.query_params.get("after")
    if seq is not None and not (project and re.fullmatch("[0-9]{1,15}", seq)):
        raise StrettoError(
            "invalid_arguments", "`after` and Last-Event-ID take the `seq` of an event, and need `project` beside them."
        )
    return None if seq is None else int(seq)
