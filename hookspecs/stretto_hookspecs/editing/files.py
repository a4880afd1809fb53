"""The kinds of file that a setup touches, and the changes that they need."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..assistants import FileChange, SetupRequest
from ..errors import StrettoError
from .documents import Document, Uneditable
from .edits import ConfigEntries, ConfigValue
from .json_document import JsonDocument
from .toml_document import TomlDocument

#: A file that is wholly ours says this somewhere, in a comment or a description.
OWN_MARK = "Written by stretto setup"
START_MARK, _END_MARK = "<!-- stretto:start -->", "<!-- stretto:end -->"
_BOM = "\ufeff"


class SetupFile(ABC):
    """A file that a setup touches. Its text has no BOM, and LF for CRLF. Empty text is no file."""

    path: Path

    @abstractmethod
    def installed(self, text: str) -> str: ...

    @abstractmethod
    def uninstalled(self, text: str) -> str: ...


class _ConfigFile(SetupFile):
    def __init__(self, path: Path, *edits: ConfigValue | ConfigEntries) -> None:
        self.path = path
        self.edits = edits

    @abstractmethod
    def open(self, text: str) -> Document: ...

    def installed(self, text: str) -> str:
        document = self.open(text)
        before = document.text
        for edit in self.edits:
            edit.install(document)
        return text if document.text == before else document.text

    def uninstalled(self, text: str) -> str:
        document = self.open(text)
        before = document.text
        for edit in reversed(self.edits):
            edit.uninstall(document)
        if document.text == before:
            return text
        return "" if document.text.strip() in ("", "{}") else document.text


class JsonFile(_ConfigFile):
    """`JsonFile(path, *edits, strict=False)`: Stretto's parts of a JSON, JSONC or JSON5 file, whose other text is kept.

    Each edit is a `ConfigValue` or `ConfigEntries`. With `strict`, comments and trailing commas are faults.
    """

    def __init__(self, path: Path, *edits: ConfigValue | ConfigEntries, strict: bool = False) -> None:
        super().__init__(path, *edits)
        self.strict = strict

    def open(self, text: str) -> Document:
        return JsonDocument(text, strict=self.strict)


class TomlFile(_ConfigFile):
    """`TomlFile(path, *edits)`: Stretto's parts of a TOML file, whose other text is kept."""

    def open(self, text: str) -> Document:
        return TomlDocument(text)


@dataclass
class MarkedBlock(SetupFile):
    """Our passage in a Markdown file of the user's."""

    path: Path
    text: str

    def installed(self, text: str) -> str:
        block = f"{START_MARK}\n{self.text.strip()}\n{_END_MARK}"
        if span := self._span(text):
            # Another assistant that reads the same file may have added to it.
            if text.startswith(f"{START_MARK}\n{self.text.strip()}\n\n", span[0]):
                return text
            return text[: span[0]] + block + text[span[1] :]
        # The block ends as the file did, so that taking it out can tell what was there.
        return f"{text}\n{block}\n" if text.endswith("\n") else f"{text}\n\n{block}" if text else f"{block}\n"

    def uninstalled(self, text: str) -> str:
        if not (span := self._span(text)):
            return text
        before, after = text[: span[0]], text[span[1] :]
        if not after:
            return before.removesuffix("\n\n")
        return (before[:-1] if before.endswith("\n\n") or before == "\n" else before) + after.removeprefix("\n")

    def _span(self, text: str) -> tuple[int, int] | None:
        marks = list(re.finditer(f"^[ \t]*({START_MARK}|{_END_MARK})(?=[ \t\r]*$)", text, re.MULTILINE))
        if not marks:
            return None
        if [mark[1] for mark in marks] != [START_MARK, _END_MARK]:
            line = text.count("\n", 0, marks[-1].start()) + 1
            raise Uneditable(f"should have one {START_MARK} and then one {_END_MARK}: see line {line}")
        return marks[0].start(1), marks[1].end()


@dataclass
class OwnFile(SetupFile):
    """A file that is wholly ours, which `text` shows by holding OWN_MARK. Empty text means that it should not exist."""

    path: Path
    text: str

    def __post_init__(self) -> None:
        if self.text and OWN_MARK not in self.text:
            raise ValueError(f"The text of {self.path} lacks OWN_MARK.")

    def installed(self, text: str) -> str:
        if not self.text:
            return self.uninstalled(text)
        if text and OWN_MARK not in text:
            raise Uneditable("is a file of your own, whose name Stretto needs")
        return self.text

    def uninstalled(self, text: str) -> str:
        return "" if OWN_MARK in text else text


def own_files(folder: Path, pattern: str, texts: Mapping[str, str]) -> list[SetupFile]:
    """Our files in a folder, by name. Others of ours that match the glob, such as a former role's, are removed."""
    former = {path.name: "" for path in sorted(folder.glob(pattern)) if path.is_file()}
    return [OwnFile(folder / name, text) for name, text in {**former, **texts}.items()]


def file_changes(request: SetupRequest, files: Iterable[SetupFile]) -> list[FileChange]:
    """What must be written to install or to uninstall. A file that cannot be edited safely is a StrettoError."""
    planned: dict[str, FileChange] = {}
    for file in files:
        target = os.path.realpath(file.path)
        with _reporting(file.path):
            raw = (planned[target].content or b"").decode() if target in planned else _read(file.path)
            bom, raw = _BOM * raw.startswith(_BOM), raw.removeprefix(_BOM)
            # A file with mixed line ends is edited as it is.
            newline = "\r\n" if 0 < raw.count("\r\n") == raw.count("\n") else "\n"
            old = raw.replace(newline, "\n")
            new = file.uninstalled(old) if request.uninstall else file.installed(old)
        if new != old:
            content = (bom + new.replace("\n", newline)).encode() if new else None
            planned[target] = FileChange(path=file.path, content=content)
    return list(planned.values())


def read_json(path: Path, *, strict: bool = False) -> dict[str, Any]:
    """Empty if there is no such file; a StrettoError if it is broken."""
    with _reporting(path):
        return JsonDocument(_read(path).removeprefix(_BOM), strict=strict).data


def read_toml(path: Path) -> dict[str, Any]:
    """Empty if there is no such file; a StrettoError if it is broken."""
    with _reporting(path):
        return TomlDocument(_read(path).removeprefix(_BOM)).data


def says_all_of(path: Path, text: str, other: str) -> bool:
    """Whether `text`, as the content of this file, is well formed and has every setting that `other` has."""
    if not path.suffix.startswith((".json", ".toml")):
        return True
    read = TomlDocument if path.suffix == ".toml" else JsonDocument
    try:
        return _includes(read(text.removeprefix(_BOM)).data, read(other.removeprefix(_BOM)).data)
    except Uneditable:
        return False


def _includes(whole: Any, part: Any) -> bool:
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and _includes(whole[key], value) for key, value in part.items())
    if isinstance(whole, list) and isinstance(part, list):
        return whole == part or all(any(_includes(item, wanted) for item in whole) for wanted in part)
    return repr(whole) == repr(part)  # NaN is not equal to itself.


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise Uneditable(f"cannot be read ({error.strerror})") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Uneditable(f"is not UTF-8 text: see line {line}") from None


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except Uneditable as fault:
        raise StrettoError("invalid_config", f"{path} {fault}. Mend or move it, and try again.") from None
