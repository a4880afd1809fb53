"""Codex silently skips a hook unless the table `hooks.state` holds its hash, under a key made of its place."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..command_hooks import EVENTS, is_guard

_DEFAULT_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Hook:
    event: str
    key: str
    #: Its group, with this hook as the only member.
    group: Mapping[str, Any]

    @property
    def is_ours(self) -> bool:
        return is_guard(self.group["hooks"][0])

    @property
    def hash(self) -> str:
        handler = {"async": False, "timeout": _DEFAULT_TIMEOUT_SECONDS, **self.group["hooks"][0]}
        if isinstance(handler["timeout"], float) and handler["timeout"].is_integer():
            handler["timeout"] = int(handler["timeout"])
        identity = {**self.group, "event_name": _snake_case(self.event), "hooks": [handler]}
        canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


def hooks_in(source: str, table: Any) -> Iterator[Hook]:
    """All hooks on the guard's events in the `hooks` table of the file `source`."""
    for event in EVENTS:
        for position, group in enumerate(_list_at(table, event)):
            for place, handler in enumerate(_list_at(group, "hooks")):
                yield Hook(event, f"{source}:{_snake_case(event)}:{position}:{place}", {**group, "hooks": [handler]})


def state_after_edit(state: Mapping[str, Any], before: list[Hook], after: list[Hook]) -> dict[str, Any]:
    """`hooks.state` once our hooks have come or gone: ours are trusted, and the user's take their state along."""
    places = {hook.key for hook in (*before, *after)}
    edited = {key: entry for key, entry in state.items() if key not in places}
    theirs = ([hook for hook in hooks if not hook.is_ours] for hooks in (before, after))
    edited |= {new.key: state[old.key] for old, new in zip(*theirs, strict=True) if old.key in state}
    return edited | {hook.key: {"trusted_hash": hook.hash} for hook in after if hook.is_ours}


def _list_at(table: Any, key: str) -> list[Any]:
    found = table.get(key) if isinstance(table, dict) else None
    return found if isinstance(found, list) else []


def _snake_case(event: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", event).lower()
