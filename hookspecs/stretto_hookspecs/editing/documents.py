"""What the edits need of a format."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

Keys = Sequence[str | int]


class Uneditable(Exception):
    """What is wrong with a file, worded to follow its path."""


class Document(ABC):
    """Text that changes only where it is told to."""

    text: str
    data: dict[str, Any]

    @abstractmethod
    def put(self, keys: Keys, value: Any) -> None:
        """Set a value in a container that exists. An array's length as the last key appends."""

    @abstractmethod
    def drop(self, keys: Keys) -> None:
        """Remove a value that exists."""

    def get(self, keys: Keys) -> Any:
        """None if there is no such value."""
        value: Any = self.data
        for key in keys:
            try:
                value = value[key]
            except (LookupError, TypeError):
                return None
        return value
