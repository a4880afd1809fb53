"""Text for messages and replies, and text from files."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from .paging import page_of_text


def decode_text(raw: bytes, *, errors: str = "strict") -> str:
    """UTF-8 as editors save it, with or without a BOM, and with any line ends made LF. Raises UnicodeDecodeError."""
    return raw.decode("utf-8-sig", errors).replace("\r\n", "\n").replace("\r", "\n")


def timestamp(milliseconds: int) -> str:
    """The time as results give it: ISO 8601, in UTC."""
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def clip(text: str, limit: int = 200) -> str:
    """At most `limit` characters, and about twice as many bytes as JSON, where a CJK character takes six."""
    kept, rest = page_of_text(text[:limit], 0, 2 * limit + 2)
    return text if len(text) <= limit and rest is None else kept[: limit - 1] + "…"


def quoted(value: Any, limit: int = 80) -> str:
    """A value from outside as JSON, short enough for a message."""
    return clip(json.dumps(value, ensure_ascii=False, default=str), limit).encode(errors="replace").decode()


def listing(names: Iterable[str], limit: int = 12) -> str:
    """The first names, and how many more there are."""
    every = list(names)
    more = f" and {len(every) - limit} more" if len(every) > limit else ""
    return ", ".join(every[:limit]) + more if every else "none"


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence with the nearest valid spelling, or else the choices."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(word[:100].casefold(), by_folded, n=1)
    return f'Did you mean "{by_folded[near[0]]}"?' if near else f"Known: {listing(by_folded.values())}."


def describe_error(error: BaseException) -> str:
    """An exception's type and message, short and without known secrets."""
    from .secrets import mask_secrets

    return clip(mask_secrets(f"{type(error).__name__}: {error}"), 500)
