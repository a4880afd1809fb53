"""A plugin's own durable records."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from .events import Caller, Event


class Journal(Protocol):
    """An append-only log in the store, for what is too bulky for a project's own. It is deleted with its project."""

    def append(
        self, *entries: tuple[str, Mapping[str, Any]], after: int | None = None, caller: Caller | None = None
    ) -> int:
        """Add (type, JSON data) pairs in one commit, and return the last one's seq, counted from 1.

        With `after`, it is refused as `journal_conflict` unless that is the last seq so far.
        """

    def read(self, after: int = 0, limit: int | None = None) -> Sequence[Event]:
        """The entries with a greater seq, in order."""

    def last(self) -> int:
        """The last entry's seq, or 0."""


class NamedBlobs(Protocol):
    """Blobs stored by name. A blob whose name was removed can still be read by its hash."""

    @property
    def is_store_open(self) -> bool:
        """False while the engine has had no need of its store, which using this would open or create."""

    def hashes(self) -> Mapping[str, str]:
        """Name → the SHA-256 of its content."""

    def get(self, sha256: str) -> str:
        """It is refused as `store_damaged` if the content is missing or altered."""

    def set(self, name: str, content: str | None) -> None:
        """None removes the name."""
