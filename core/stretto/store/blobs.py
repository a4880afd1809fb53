"""Plugins' named contents, which belong to no project."""

from collections.abc import Mapping

from ..common.hashing import digest
from .ledger import Ledger


class StoredBlobs:
    def __init__(self, ledger: Ledger, name: str) -> None:
        # The stream's slots map each name to a blob. No project's name starts like this.
        self._ledger, self._stream = ledger, f"./{name}"

    @property
    def is_store_open(self) -> bool:
        return self._ledger.connection.is_open

    def hashes(self) -> Mapping[str, str]:
        with self._ledger.connection as store:
            return store.slots(self._stream)

    def get(self, sha256: str) -> str:
        return self._ledger.read_blob(self._stream, sha256)

    def set(self, name: str, content: str | None) -> None:
        with self._ledger.writing(self._stream) as store:
            if content is not None:
                store.put_blob(self._stream, digest(content), content.encode())
            store.set_slot(self._stream, name, None if content is None else digest(content))
