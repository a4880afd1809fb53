"""Keeps a paged result under 10 KB."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from stretto_hookspecs import Call, wire_size

from .history import Json

_REPLY_BYTES = 9_000


def fill(call: Call, reply: Json, key: str, items: Iterable[Json], offset: int = 0) -> Any:
    """The reply with as many of the items as fit, and `nextOffset` if there are more."""
    rest = islice(items, min(offset, 2**31), None)
    if not call.paged:
        return {**reply, key: list(rest)}
    page: list[Json] = []
    reply = {name: _within(value, _REPLY_BYTES // 4) for name, value in reply.items()}
    whole = room = _REPLY_BYTES - wire_size(reply)
    for item in rest:
        item = _within(item, whole - 2)
        if (room := room - wire_size(item) - 2) < 0:
            return {**reply, key: page, "nextOffset": offset + len(page)}
        page.append(item)
    return {**reply, key: page}


def _within(value: Any, room: int) -> Any:
    """What cannot fit even alone is abridged, and an object then says so."""
    most, short = room, value
    while wire_size(short) > room and most:
        most = most * 2 // 3
        short = _abridged(value, most)
        short = {**short, "truncated": True} if isinstance(short, dict) else short
    return short


def _abridged(value: Any, most: int) -> Any:
    count = most // 20 + 1
    if isinstance(value, dict):
        return {key[:100]: _abridged(item, most) for key, item in islice(value.items(), count + 15)}
    if isinstance(value, list):
        return [_abridged(item, most) for item in value[:count]]
    return f"{value[: most + 30]}…" if isinstance(value, str) and len(value) > most + 30 else value
