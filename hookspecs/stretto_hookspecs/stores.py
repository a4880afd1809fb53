"""Where state lives: streams of events, with blobs and a few mutable slots beside each."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple


class EventRow(NamedTuple):
    """An event as it is stored. A store gives back every field exactly as it got it."""

    seq: int
    type: str
    version: int
    #: Milliseconds since the epoch.
    at: int
    #: Empty for an event of the project as a whole.
    context: str
    caller: str
    data: str
    digest: bytes
    hash: bytes

    def link(self, previous: bytes) -> bytes:
        """What `hash` must be after an event with the hash `previous`, which for a stream's first is 32 zero bytes."""
        return sha256(previous + self.digest + ("%s\n%s\n%s\n%s\n%s\n%s" % self[:6]).encode()).digest()  # noqa: UP031


class ChainVerifier:
    """Verifies a stream's events, given in order.

    A payload that no longer matches its digest counts only once a later `content.erased` event has given its new hash.
    """

    def __init__(self, previous: bytes = bytes(32)) -> None:
        self._previous = previous
        #: Seq → the hash of a changed payload that nothing has vouched for yet.
        self.unexplained: dict[int, str] = {}

    def accepts(self, row: EventRow) -> bool:
        """Whether it is the next link. After the stream's last, `unexplained` must be empty."""
        payload = str(row.data)  # In a damaged row, any column may have any type.
        if not isinstance(row.digest, bytes) or row.link(self._previous) != row.hash:
            return False
        self._previous = row.hash
        if (digest := sha256(payload.encode()).digest()) != row.digest:
            self.unexplained[row.seq] = digest.hex()
            return '"erased":true' in payload
        if row.type == "content.erased":
            for seq, new in json.loads(payload)["events"]:
                if self.unexplained.get(seq) == new:
                    del self.unexplained[seq]
        return True


class Store(ABC):
    """One connection, used by one thread at a time. Faults are raised as StrettoError.

    Writes happen between `begin` and `commit`; reads may also happen outside.
    """

    @abstractmethod
    def begin(self, streams: Sequence[str]) -> None:
        """Start a transaction, shutting every other writer out of `streams` until it ends."""

    @abstractmethod
    def commit(self) -> None:
        """Make all of the transaction's writes durable, or none."""

    @abstractmethod
    def rollback(self) -> None:
        """Undo the transaction, if one is open."""

    @abstractmethod
    def head(self, stream: str) -> bytes | None:
        """The hash of the stream's last event, if it has any."""

    @abstractmethod
    def read(self, stream: str, start: int, limit: int | None = None) -> Sequence[EventRow]:
        """The stream's events from seq `start` on, in order."""

    @abstractmethod
    def append(self, stream: str, rows: Sequence[EventRow]) -> None:
        """Add events. A seq that the stream already has is refused."""

    @abstractmethod
    def put_blob(self, stream: str, digest: str, content: bytes) -> None:
        """Keep content under its hash. Doing so twice is harmless."""

    @abstractmethod
    def get_blob(self, stream: str, digest: str) -> bytes | None: ...

    @abstractmethod
    def slots(self, stream: str) -> dict[str, str]:
        """The stream's mutable values, such as leases."""

    @abstractmethod
    def set_slot(self, stream: str, key: str, value: str | None) -> None:
        """Set a slot, or remove it with None."""

    @abstractmethod
    def drop(self, stream: str) -> None:
        """Delete a stream with its blobs and slots."""

    @abstractmethod
    def close(self) -> None: ...

    def streams(self) -> Sequence[str]:
        """The names of the streams that hold anything. Backups and migrations need it."""
        raise NotImplementedError

    def blob_digests(self, stream: str) -> Sequence[str]:
        """The hashes of the stream's blobs. Backups and migrations need it."""
        raise NotImplementedError

    def changes(self, timeout: float) -> Collection[str] | None:
        """Wait up to `timeout` seconds for commits, and give the streams whose events or slots they changed.

        None means that any may have changed: it is the answer to the first call, and after a gap in listening. The
        connection is used for nothing else. A networked store that lacks this is polled.
        """
        raise NotImplementedError


class StoreProvider(ABC):
    #: The scheme of the store URLs that it opens.
    name: str
    #: Whether several connections, and later ones, see the same data.
    shared: bool = True
    #: Whether several machines may. An engine then opens a connection for each transaction that runs at once, and
    #: takes no settings or edits from the files in its data folder. A connection that breaks must mend itself.
    networked: bool = False

    @abstractmethod
    def open(self, url: str, data_dir: Path) -> Store:
        """Open or create the store. One of a newer format, or damaged, is refused and left untouched."""
