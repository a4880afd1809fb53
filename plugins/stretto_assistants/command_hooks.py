"""The guard's entries in a `hooks` table, which has the same shape in Claude Code and Codex."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import Any

EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart", "Stop")

_TIMEOUT_SECONDS = 60


def hook_group(event: str, guard: Sequence[str]) -> dict[str, Any]:
    """The element of `hooks[event]` that runs the guard. It has no matcher, so it sees every tool."""
    handler = {"type": "command", "command": shlex.join(guard), "timeout": _TIMEOUT_SECONDS}
    # A guard that crashes must not let a call through. On other events, blocking would lock the person out.
    return {"hooks": [{**handler, "onFailure": "block"} if event == "PreToolUse" else handler]}


def hook_table(guard: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
    return {event: [hook_group(event, guard)] for event in EVENTS}


def is_guard(handler: Any) -> bool:
    """Whether this element of a group's `hooks` runs the guard, from whichever installation of Stretto."""
    return any(PurePath(word).parts[-2:] == ("stretto_assistants", "hook.py") for word in _words(handler))


def guard_of(group: Any) -> list[str] | None:
    """The guard's command, if this element of `hooks[event]` runs it."""
    match group:
        case {"hooks": list(handlers)}:
            return next(map(_words, filter(is_guard, handlers)), None)
    return None


def installed_guard(table: Any) -> list[str] | None:
    """The guard's command, if a `hooks` table runs it at every one of its events, whatever the tool."""
    guards = {event: _guard_at(table, event) for event in EVENTS}
    return guards["PreToolUse"] if all(guards.values()) else None


def _guard_at(table: Any, event: str) -> list[str] | None:
    groups = table.get(event) if isinstance(table, dict) else None
    for group in groups if isinstance(groups, list) else ():
        if (guard := guard_of(group)) and group.get("matcher") in (None, "", "*"):
            return guard
    return None


def _words(handler: Any) -> list[str]:
    match handler:
        case {"command": str(command)}:
            with suppress(ValueError):
                return shlex.split(command)
    return []
