"""Seals events into a hash chain, and checks them when they are read back.

The chain covers the hash of each payload and not the payload itself, so that one can be erased.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from hashlib import sha256
from typing import Any

from stretto_hookspecs import Caller, ChainVerifier, EventRow, StrettoError

from ..common.hashing import canonical

EVENT_VERSION = 1
GENESIS = bytes(32)
_RECORDED = ("kind", "name", "channel", "session", "project", "dispatch")


def seal(previous: bytes, seq: int, type: str, at: int, context: str, caller: Caller, data: dict[str, Any]) -> EventRow:
    payload, who = canonical(data), _caller_json(caller)
    digest = sha256(payload.encode()).digest()
    # The same hash as `EventRow.link`; calling that would mean building each row twice.
    link = sha256(previous + digest + f"{seq}\n{type}\n{EVENT_VERSION}\n{at}\n{context}\n{who}".encode()).digest()
    return EventRow(seq, type, EVENT_VERSION, at, context, who, payload, digest, link)


def verify(
    project: str, previous: bytes, rows: Iterable[EventRow], later: Callable[[], Iterable[EventRow]] = tuple
) -> None:
    """`later` reads the rest of the stream, which is needed only to vouch for an event that was erased."""
    verifier = ChainVerifier(previous)
    _follow(project, verifier, rows)
    if verifier.unexplained:
        _follow(project, verifier, later())
    if verifier.unexplained:
        raise damaged(project, f"event {min(verifier.unexplained)} does not match the hash chain")


def _follow(project: str, verifier: ChainVerifier, rows: Iterable[EventRow]) -> None:
    for row in rows:
        if isinstance(row.version, int) and row.version > EVENT_VERSION:
            raise newer(project, row)
        if not verifier.accepts(row):
            raise damaged(project, f"event {row.seq} does not match the hash chain")


def newer(project: str, row: EventRow) -> StrettoError:
    return StrettoError(
        "store_newer",
        f'Project "{project}" has an event from a newer Stretto ({row.type}, version {row.version}). '
        "It was left untouched. Upgrade Stretto.",
    )


def damaged(project: str, cause: str) -> StrettoError:
    return StrettoError(
        "store_damaged",
        f'The record of project "{project}" is damaged: {cause}. It was left untouched. '
        "Put a backup back with `stretto restore`.",
    )


@lru_cache(maxsize=256)
def _caller_json(caller: Caller) -> str:
    return canonical({key: value for key in _RECORDED if (value := getattr(caller, key)) is not None})
