"""Stretto's parts of a JSON or TOML file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .documents import Document, Keys, Uneditable


@dataclass(frozen=True)
class ConfigValue:
    """The value at a key path is ours; None means that there should be none. Keys added to our object stay."""

    keys: Sequence[str]
    value: Any

    def install(self, document: Document) -> None:
        if self.value is None:
            self.uninstall(document)
        elif isinstance(self.value, dict) and isinstance(document.get(self.keys), dict):
            for key, value in self.value.items():
                ConfigValue((*self.keys, key), value).install(document)
        elif document.get(self.keys) != self.value:
            _put(document, self.keys, self.value)

    def uninstall(self, document: Document) -> None:
        if document.get(self.keys) is not None:
            _drop(document, self.keys)


@dataclass(frozen=True)
class ConfigEntries:
    """Our entries in the array at a key path, among the user's. They keep their places when they change."""

    keys: Sequence[str]
    entries: Sequence[Any]
    #: Whether an entry, which may be any value, is ours: from this or from an earlier setup.
    is_ours: Callable[[Any], bool]
    #: For entries that are groups, the key of their members. `is_ours` then judges members, so that one which the
    #: user has put into our group stays.
    inner: str | None = None

    def install(self, document: Document) -> None:
        found = document.get(self.keys)
        if found is None and self.entries:
            _put(document, self.keys, list(self.entries))
        elif isinstance(found, list):
            self._settle(document, self.entries)
        elif self.entries:
            raise Uneditable(f'has something other than an array at "{".".join(self.keys)}"')

    def uninstall(self, document: Document) -> None:
        if isinstance(document.get(self.keys), list):
            self._settle(document, ())

    def _settle(self, document: Document, wanted: Sequence[Any]) -> None:
        missing = list(wanted)
        stale = []
        for index, entry in enumerate(document.get(self.keys)):
            share = self._our_share(entry)
            if share in missing:
                missing.remove(share)
            elif share == entry and share is not None:
                stale.append(index)
            elif share is not None and self.inner:
                members = entry[self.inner]
                for place in reversed([place for place, member in enumerate(members) if self.is_ours(member)]):
                    document.drop((*self.keys, index, self.inner, place))
        for entry in missing:
            document.put((*self.keys, stale.pop(0) if stale else len(document.get(self.keys))), entry)
        for index in reversed(stale):
            _drop(document, (*self.keys, index))

    def _our_share(self, entry: Any) -> Any:
        if self.inner is None:
            return entry if self.is_ours(entry) else None
        members = entry.get(self.inner) if isinstance(entry, dict) else None
        ours = [member for member in members if self.is_ours(member)] if isinstance(members, list) else []
        return {**entry, self.inner: ours} if ours else None


def _put(document: Document, keys: Sequence[str], value: Any) -> None:
    """Set a value, making the objects that lead to it."""
    while (parent := document.get(keys[:-1])) is None:
        keys, value = keys[:-1], {keys[-1]: value}
    if not isinstance(parent, dict):
        raise Uneditable(f'has something other than an object at "{".".join(keys[:-1])}"')
    document.put(keys, value)


def _drop(document: Document, keys: Keys) -> None:
    """Remove a value, and the containers that this leaves empty."""
    document.drop(keys)
    for depth in range(len(keys) - 1, 0, -1):
        if document.get(keys[:depth]) in ({}, []):
            document.drop(keys[:depth])
