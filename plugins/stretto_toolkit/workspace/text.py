"""Reads and changes text files. A caller sees "\\n" and no byte order mark; the file keeps what it has."""

import re
import threading
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from stretto_hookspecs import ToolScope, save_file

from ..pages import page_of_text
from ..places import Workspace
from ..signatures import Limit, Offset, PathText
from ..sources import Failure

LIMIT_MIB = 16
_MARKS = {BOM_UTF8: "utf-8", BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be", b"": "utf-8"}
_MASK = "[secret]"
#: Two edits of one file, as in a batch, must not both start from its old text.
_changing = threading.Lock()


class NotText(Failure):
    pass


class TextFile:
    def __init__(self, file: Path) -> None:
        content = file.read_bytes()
        self._file = file
        self._mark = next(mark for mark in _MARKS if content.startswith(mark))
        try:
            self.stored = content[len(self._mark) :].decode(_MARKS[self._mark])
        except UnicodeDecodeError:
            self.stored = "\0"
        if "\0" in self.stored:
            raise NotText(
                f"{file.name} is not UTF-8 text. Read a PDF, DOCX or XLSX file with read_document, and convert text "
                "in another encoding first."
            )
        self._is_crlf = self.stored.count("\r\n") * 2 > self.stored.count("\n")

    @property
    def text(self) -> str:
        return self.stored.replace("\r\n", "\n")

    def in_its_style(self, text: str) -> str:
        if text.count(_MASK) > self.stored.count(_MASK):
            raise Failure(
                f"{_MASK} stands for a value that was masked, and saving it would lose that value. Change only the "
                "other lines, with edit_file."
            )
        return re.sub(r"\r?\n", "\r\n" if self._is_crlf else "\n", text) if "\n" in self.stored else text

    def save(self, stored: str) -> None:
        text = stored.removeprefix("\ufeff") if self._mark else stored
        save_file(self._file, self._mark + text.encode(_MARKS[self._mark]))


def read_file(
    scope: ToolScope,
    path: PathText,
    line: Annotated[int, Field(ge=1, description="The line to start at, if there is no offset")] = 1,
    offset: Offset = 0,
    limit: Limit = None,
) -> dict[str, Any]:
    workspace = Workspace(scope)
    file = workspace.file(path, LIMIT_MIB)
    text = TextFile(file).text
    lines = text.count("\n") + (text[-1:] not in ("", "\n"))
    if line > max(lines, 1):
        raise Failure(f"{path} has {lines} lines. Start at one of those.")
    offset = offset or len(text) - len(text.split("\n", line - 1)[-1])
    facts = {"path": workspace.name_of(file), "line": text.count("\n", 0, offset) + 1, "totalLines": lines}
    return {**facts, **page_of_text(scope, text, offset, limit)}


def write_file(scope: ToolScope, path: PathText, content: str) -> dict[str, Any]:
    workspace = Workspace(scope)
    file = workspace.locate(path)
    workspace.check_write(file)
    with _changing:
        if is_new := not file.exists():
            save_file(file, content.encode())
        else:
            try:
                old = TextFile(workspace.file(path, LIMIT_MIB))
            except NotText:
                raise Failure(f"{path} is not UTF-8 text. To replace it all the same, delete it first.") from None
            old.save(old.in_its_style(content))
    return {"path": workspace.name_of(file), "created": is_new, "bytes": file.stat().st_size}


def edit_file(
    scope: ToolScope,
    path: PathText,
    old_text: Annotated[str, Field(min_length=1, description="As it stands in the file, indentation included")],
    new_text: str,
    replace_all: bool = False,
) -> dict[str, Any]:
    workspace = Workspace(scope)
    file = workspace.file(path, LIMIT_MIB)
    workspace.check_write(file)
    pattern = r"\r?\n".join(map(re.escape, re.split(r"\r?\n", old_text)))
    with _changing:
        old = TextFile(file)
        replacement = old.in_its_style(new_text)
        stored, count = re.subn(pattern, lambda found: replacement, old.stored)
        if count == 0:
            raise Failure(f"old_text is not in {path}. Read the file again, and copy the text exactly.")
        if count > 1 and not replace_all:
            raise Failure(f"old_text occurs {count} times in {path}. Add the lines around it, or set replace_all.")
        old.save(stored)
    return {"path": workspace.name_of(file), "replacements": count}
