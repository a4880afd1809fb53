"""A store's content at one moment, and the copying and verifying of it, wherever it is read from."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from typing import Protocol

from stretto_hookspecs import ChainVerifier, EventRow, Store, StrettoError

#: The stream whose slots list the projects: name → source folder.
REGISTRY = ""
#: A lease names processes of one machine at one moment, so it is never copied.
_LEASE = "lease:"
_EVENT_VERSION = 1
_BATCH = 1000
_BATCH_CHARACTERS = 8 * 2**20
_MOST_TRIES = 20


@dataclass(frozen=True)
class Stream:
    name: str
    #: The hash of its last event, in hex.
    head: str | None
    blobs: list[str]
    slots: dict[str, str]

    @property
    def project(self) -> str:
        """The one that it is, or that it is a journal of. Empty for what belongs to none."""
        return self.name.partition("/")[0]


class Source(Protocol):
    @property
    def streams(self) -> Mapping[str, Stream]: ...

    def rows(self, stream: Stream) -> Iterable[EventRow]: ...

    def blob(self, stream: Stream, digest: str) -> bytes | None: ...


class Damage(Exception):
    """The argument says what does not match."""


@contextmanager
def locked(store: Store, more: Iterable[str] = ()) -> Iterator[None]:
    """Shut every writer out of all streams, and of `more`. What the block does not commit is undone."""
    names = {REGISTRY, *more, *_names(store)}
    try:
        for _ in range(_MOST_TRIES):
            store.begin(sorted(names))
            if not (new := set(_names(store)) - names):
                yield
                return
            store.rollback()
            names |= new
    finally:
        store.rollback()
    raise StrettoError("store_busy", "New streams keep appearing in the store. Nothing changed; try again.")


def _names(store: Store) -> Iterable[str]:
    try:
        return store.streams()
    except NotImplementedError:
        raise StrettoError(
            "unknown_store", "This kind of store cannot list its streams. Upgrade its plugin, or use its own tools."
        ) from None


class Snapshot:
    """Make it while the store is locked. Events and blobs never change, so they can be read after that."""

    def __init__(self, store: Store) -> None:
        self.store = store
        found = (self._describe(name) for name in sorted(store.streams()))
        self.streams = {stream.name: stream for stream in found if stream.head or stream.blobs or stream.slots}

    @classmethod
    def take(cls, store: Store) -> "Snapshot":
        with locked(store):
            return cls(store)

    def _describe(self, name: str) -> Stream:
        head = self.store.head(name)
        slots = {key: value for key, value in self.store.slots(name).items() if not key.startswith(_LEASE)}
        return Stream(name, head.hex() if head else None, sorted(self.store.blob_digests(name)), slots)

    def rows(self, stream: Stream) -> Iterator[EventRow]:
        start, head = 1, bytes.fromhex(stream.head or "")
        while head and (rows := self.store.read(stream.name, start, _BATCH)):
            for row in rows:
                yield row
                if row.hash == head:
                    return
            start = max(start + len(rows), rows[-1].seq + 1)

    def blob(self, stream: Stream, digest: str) -> bytes | None:
        return self.store.get_blob(stream.name, digest)


class Verified:
    """A source that raises Damage instead of giving out anything that does not match its hash."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.streams = source.streams

    def rows(self, stream: Stream) -> Iterator[EventRow]:
        verifier, link = ChainVerifier(), bytes(32)
        for seq, row in enumerate(self._source.rows(stream), 1):
            if row.version > _EVENT_VERSION:
                cause = f'"{stream.name}" has an event from a newer Stretto.'
                raise StrettoError("store_newer", f"{cause} Nothing changed. Upgrade Stretto.")
            if row.seq != seq or not verifier.accepts(row):
                raise Damage(f'event {seq} of "{stream.name}" does not match the hash chain')
            link = row.hash
            yield row
        if verifier.unexplained:
            raise Damage(f'event {min(verifier.unexplained)} of "{stream.name}" does not match the hash chain')
        if link.hex() != (stream.head or "00" * 32):
            raise Damage(f'the last events of "{stream.name}" are missing')

    def blob(self, stream: Stream, digest: str) -> bytes:
        content = self._source.blob(stream, digest)
        if content is None or sha256(content).hexdigest() != digest:
            raise Damage(f'the content with hash {digest[:12]} in "{stream.name}" is missing or altered')
        return content

    def read_all(self, streams: Iterable[Stream]) -> int:
        """Returns the number of events."""
        events = 0
        for stream in streams:
            events += sum(1 for _ in self.rows(stream))
            for digest in dict.fromkeys(stream.blobs):
                self.blob(stream, digest)
        return events


def copy(source: Verified, stream: Stream, target: Store, after: int = 0) -> None:
    """Add a stream's events past `after`, and the blobs and slots that the target lacks."""
    for batch in _batches(islice(source.rows(stream), after, None)):
        target.append(stream.name, batch)
    for digest in set(stream.blobs).difference(target.blob_digests(stream.name)):
        target.put_blob(stream.name, digest, source.blob(stream, digest))
    for key in stream.slots.keys() - target.slots(stream.name).keys():
        target.set_slot(stream.name, key, stream.slots[key])


def _batches(rows: Iterable[EventRow]) -> Iterator[list[EventRow]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(row.data)
        if len(batch) == _BATCH or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def projects(source: Source) -> dict[str, str]:
    return source.streams[REGISTRY].slots if REGISTRY in source.streams else {}
