"""Cuts texts and lists into pages."""

import json
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import stretto_hookspecs as hookspecs
from stretto_hookspecs import ToolScope

#: With the rest of a reply, a page stays under 10 KB.
_PAGED_BYTES = 8_000
PAGE_CHARACTERS = 40_000


class Paging(NamedTuple):
    """All that pages need of a scope, which cannot itself be sent to another process."""

    paged: bool
    secrets: list[str]


def paging(scope: ToolScope | Paging) -> Paging:
    if isinstance(scope, Paging):
        return scope
    secrets: list[str] = []
    for source in scope.host.tools.values():
        with suppress(Exception):  # The bridge reports a source that crashes.
            secrets += source.secrets(scope)
    return Paging(scope.paged, secrets)


def room(scope: ToolScope | Paging) -> int:
    return _PAGED_BYTES if scope.paged else PAGE_CHARACTERS


def size_of(scope: ToolScope | Paging, value: Any) -> int:
    """Where replies are paged, the bytes of JSON with all but ASCII escaped. Elsewhere, its characters."""
    return len(json.dumps(value, ensure_ascii=scope.paged))


def start_of(scope: ToolScope | Paging, text: str, size: int) -> str:
    start, end = _around(scope, text, _fitting(scope, text[:size], size))
    return text[: start or end]


def end_of(scope: ToolScope | Paging, text: str, size: int) -> str:
    return text[_around(scope, text, len(text) - _fitting(scope, text[: -size - 1 : -1], size))[1] :]


def _fitting(scope: ToolScope | Paging, kept: str, size: int) -> int:
    return len(hookspecs.page_of_text(kept, 0, size + len('""') if scope.paged else None)[0])


def _around(scope: ToolScope | Paging, text: str, cut: int) -> tuple[int, int]:
    """The ends of a secret that the cut would split, or else the cut twice. The bridge cannot mask half of one."""
    for secret in paging(scope).secrets if 0 < cut < len(text) else ():
        if (start := text.find(secret, max(0, cut - len(secret) + 1), cut + len(secret) - 1)) >= 0:
            return start, start + len(secret)
    return cut, cut


def clip(scope: ToolScope | Paging, text: str, size: int) -> str:
    kept = start_of(scope, text, size)
    return text if kept == text else f"{kept}…"


def page_of_text(scope: ToolScope | Paging, text: str, offset: int, limit: int | None) -> dict[str, Any]:
    offset = _around(scope, text, offset)[0]
    wanted = text[offset : offset + (limit or PAGE_CHARACTERS)]
    before, after = _around(scope, text, offset + _fitting(scope, wanted, _PAGED_BYTES))
    end = before if before > offset else after
    return {"content": text[offset:end], **({"nextOffset": end} if end < len(text) else {})}


def page_of_items(
    scope: ToolScope | Paging, key: str, items: Iterable[Any], offset: int, beside: int = 0
) -> dict[str, Any]:
    page: list[Any] = []
    left = room(scope) - beside
    for item in islice(items, min(offset, 2**31), None):
        if (left := left - size_of(scope, item) - 2) < 0 and page:
            return {key: page, "nextOffset": offset + len(page)}
        page.append(item)
    return {key: page}
