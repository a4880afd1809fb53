"""Workflow packs and schema dialects."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .records import record


@record
class PackFolder:
    """A workflow pack that a plugin ships."""

    name: str
    path: Path


@record
class Document:
    """Content to be validated, already parsed."""

    #: md, json or html.
    format: str
    text: str
    #: A JSON document's value, or a Markdown one's front matter; None if there is neither.
    data: Any = None
    #: Where `text` goes on after a Markdown document's front matter.
    body_start: int = 0

    @property
    def body(self) -> str:
        """The text without its front matter."""
        return self.text[self.body_start :]


@dataclass(frozen=True, slots=True)
class Violation:
    code: str
    message: str


class Validator(ABC):
    """A schema dialect."""

    name: str

    @abstractmethod
    def claims(self, schema: Mapping[str, Any]) -> bool:
        """Whether `schema` is written in this dialect. Outside dialects are asked before the built-in ones."""

    @abstractmethod
    def validate(self, schema: Mapping[str, Any], document: Document) -> Sequence[Violation]:
        """Everything that is wrong with `document`."""

    @abstractmethod
    def describe(self, schema: Mapping[str, Any], format: str) -> str:
        """What a document must contain, in Markdown, for its author."""

    def faults(self, schema: Mapping[str, Any]) -> Sequence[str]:
        """What is wrong with the schema itself. A pack with such a schema does not load."""
        return ()
