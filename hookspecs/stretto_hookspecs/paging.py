"""Keeps a reply under 10,000 bytes, by giving a long text or list a page at a time."""

import json
import sys
from collections.abc import Iterable
from itertools import islice, tee
from typing import Any, TypeVar

T = TypeVar("T")

_REPLY_BYTES = 9_400
_SMALLEST_PAGE = 500
_WIDEST_CHARACTER = len(r"\ud83d\ude00")


def add_page(reply: Any, key: str, content: str | Iterable[Any], offset: int = 0, *, paged: bool = True) -> None:
    """Set `reply[key]` to as much of a text or a list, from `offset`, as fits; and `nextOffset` if there is more."""
    # Measuring the rest of the reply would be a good part of a plain call's time.
    is_tiny = isinstance(content, str) and len(content) < _SMALLEST_PAGE and content.isascii()
    room = max(_SMALLEST_PAGE, _REPLY_BYTES - wire_size(reply)) if paged and not is_tiny else None
    if isinstance(content, str):
        reply[key], end = page_of_text(content, offset, room)
    else:
        page, rest = tee(islice(content, min(offset, sys.maxsize), None))
        reply[key] = fit(page, room)
        end = offset + len(reply[key]) if any(True for _ in islice(rest, len(reply[key]), None)) else None
    if end is not None:
        reply["nextOffset"] = end


def wire_size(value: Any) -> int:
    """Its bytes as JSON with every non-ASCII character escaped, which no client's encoding exceeds."""
    return len(json.dumps(value))


def page_of_text(text: str, offset: int, budget: int | None) -> tuple[str, int | None]:
    """The text from character `offset` that fits `budget` bytes, and the offset of the rest."""
    if budget is None or len(text) * _WIDEST_CHARACTER < budget:
        return text[offset:], None
    page = text[offset : offset + budget]
    while (size := wire_size(page)) > budget:
        page = page[: len(page) * budget // size]
    end = offset + len(page)
    return page, end if end < len(text) else None


def fit(items: Iterable[T], budget: int | None) -> list[T]:
    """The leading items that fit `budget` bytes; at least one, so that paging always moves on."""
    if budget is None:
        return list(items)
    kept: list[T] = []
    for item in items:
        budget -= wire_size(item) + 2
        if budget < 0 and kept:
            break
        kept.append(item)
    return kept
