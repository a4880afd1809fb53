"""Small helpers for text that goes into messages and replies."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, TypeVar

T = TypeVar("T")

_WIDEST_CHARACTER = len(r"\ud83d\ude00")

canonical = json.JSONEncoder(separators=(",", ":"), sort_keys=True, allow_nan=False, check_circular=False).encode


def digest(content: str | bytes) -> str:
    return sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def timestamp(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def clip(text: str, limit: int = 200) -> str:
    """At most `limit` characters, and about twice as many bytes on the wire, where CJK takes six each."""
    kept, rest = page_of_text(text[:limit], 0, 2 * limit + 2)
    return text if len(text) <= limit and rest is None else kept[: limit - 1] + "…"


def show(value: Any, limit: int = 80) -> str:
    """A value from outside, quoted and short enough for a message."""
    return clip(json.dumps(value, ensure_ascii=False, default=str), limit).encode(errors="replace").decode()


def listing(names: Iterable[str], limit: int = 12) -> str:
    every = list(names)
    more = f" and {len(every) - limit} more" if len(every) > limit else ""
    return ", ".join(every[:limit]) + more if every else "none"


def suggest(word: str, choices: Iterable[str]) -> str:
    """The nearest valid spelling, or else the choices."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(word[:100].casefold(), by_folded, n=1)
    return f'Did you mean "{by_folded[near[0]]}"?' if near else f"Known: {listing(by_folded.values())}."


def wire_size(value: Any) -> int:
    """Bytes as JSON with every non-ASCII character escaped, which no client's encoding exceeds."""
    return len(json.dumps(value))


def page_of_text(text: str, offset: int, budget: int | None) -> tuple[str, int | None]:
    """The text from character `offset` that fits `budget` bytes, and the offset of the rest."""
    if budget is not None and len(text) * _WIDEST_CHARACTER < budget:
        return text[offset:], None
    page = text[offset:] if budget is None else text[offset : offset + budget]
    while budget is not None and (size := wire_size(page)) > budget:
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
