"""Reads a document in pages."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from typing import Annotated, Any

from pydantic import Field

from stretto_hookspecs import ToolScope

from ..pages import PAGE_CHARACTERS, page_of_text
from ..signatures import Limit, Offset, PathText
from ..sources import Failure
from .isolation import isolated
from .opening import Document, find

_LIMIT_CHARACTERS = 16 * 2**20
_AHEAD_SECONDS = 5
#: Read past the page, so that a secret which its end would split is seen whole.
_MARGIN = 4096


class _Text:
    """As much of a document's text as has been read so far."""

    def __init__(self, document: Document, page: int, sheet: str | None) -> None:
        self._part = document, page, sheet
        self.facts: dict[str, Any] = {}
        self._read, self._is_whole = "", False
        self._lock = threading.Lock()

    def beyond(self, scope: ToolScope, end: int) -> str:
        """More than `end` characters, unless the document is shorter."""
        with self._lock:
            if len(self._read) <= end + _MARGIN and not self._is_whole:
                self._read_past(scope, end)
            return self._read

    def _read_past(self, scope: ToolScope, end: int) -> None:
        """Each reading starts at the top, so it goes on for as long again: all pages then cost a few readings."""
        began, deadline = time.monotonic(), math.inf
        pieces, length = [], 0
        reader = isolated(lambda: scope.work.cancelled() or time.monotonic() > deadline, _pieces, *self._part)
        with closing(reader):
            self.facts = next(reader)
            try:
                for piece in reader:
                    pieces.append(piece)
                    length += len(piece)
                    if length > _LIMIT_CHARACTERS + _MARGIN:
                        break
                    if length > end + _MARGIN and deadline == math.inf:
                        deadline = time.monotonic() + min(time.monotonic() - began, _AHEAD_SECONDS)
                else:
                    self._is_whole = True
            except Failure:
                if length <= end:
                    raise
        self._read = "".join(pieces)


def _pieces(document: Document, page: int, sheet: str | None) -> Iterator[Any]:
    """The facts, and then the text."""
    from . import formats

    if document.kind == "pdf":
        facts, pieces = formats.open_pdf(document, page)
    elif document.kind == "xlsx":
        facts, pieces = formats.open_xlsx(document, sheet)
    else:
        facts, pieces = formats.open_docx(document)
    yield facts
    for piece in pieces:
        yield from (piece[at : at + PAGE_CHARACTERS] for at in range(0, len(piece), PAGE_CHARACTERS))


_kept = lru_cache(maxsize=4)(_Text)


def read_document(
    scope: ToolScope,
    path: PathText,
    page: Annotated[int, Field(ge=1, description="For a PDF: the page to start at")] = 1,
    sheet: Annotated[str | None, Field(description="For a workbook: only this sheet")] = None,
    offset: Offset = 0,
    limit: Limit = None,
) -> dict[str, Any]:
    document = find(scope, path)
    if (page > 1 and document.kind != "pdf") or (sheet and document.kind != "xlsx"):
        raise Failure("page is for a PDF, and sheet for a workbook. To read on, give offset.")
    if offset >= _LIMIT_CHARACTERS:
        raise Failure("That is past the limit of 16 million characters. Start further on with page or sheet.")
    limit = min(limit or PAGE_CHARACTERS, _LIMIT_CHARACTERS - offset)
    text = _kept(document, page, sheet)
    read = text.beyond(scope, offset + limit)
    return {"path": document.name, "format": document.kind, **text.facts, **page_of_text(scope, read, offset, limit)}
