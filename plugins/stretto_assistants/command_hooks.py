"""The guard's entries in a `hooks` table, which has the same shape in Claude Code and Codex."""

import re
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any

from .moving import bare_guard

EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart", "Stop")

_TIMEOUT_SECONDS = 60
#: PowerShell takes each of these for a single quote.
_QUOTE = "['\u2018-\u201b]"


def hook_group(event: str, guard: Sequence[str], takes_args: bool = False) -> dict[str, Any]:
    """The element of `hooks[event]` that runs the guard. It has no matcher, so it sees every tool."""
    handler = {"type": "command", **_invocation(guard, takes_args), "timeout": _TIMEOUT_SECONDS}
    # A guard that crashes must not let a call through. On other events, blocking would lock the person out.
    return {"hooks": [{**handler, "onFailure": "block"} if event == "PreToolUse" else handler]}


def _invocation(guard: Sequence[str], takes_args: bool) -> dict[str, Any]:
    if sys.platform != "win32":
        return {"command": shlex.join(guard)}
    # Claude Code's shell there may be Git Bash or PowerShell, and with `args` it uses neither. Codex's is PowerShell.
    if takes_args:
        return {"command": guard[0], "args": list(guard[1:])}
    doubled = (re.sub(_QUOTE, lambda quote: quote[0] * 2, word) for word in guard)
    return {"command": " ".join(["&", *(f"'{word}'" for word in doubled)])}


def hook_table(guard: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
    return {event: [hook_group(event, guard)] for event in EVENTS}


def is_guard(handler: Any) -> bool:
    """Whether this element of a group's `hooks` runs the guard, from whichever installation of Stretto."""
    return any(PureWindowsPath(word).parts[-2:] == ("stretto_assistants", "hook.py") for word in _words(handler))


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
        case {"command": str(program), "args": list(args)}:
            return [program, *map(str, args)]
        case {"command": str(command)} if command.startswith("& '"):
            return [re.sub(f"({_QUOTE})\\1", r"\1", word) for word in re.findall(r"'((?:[^']|'')*)'", command)]
        case {"command": str(command)}:
            with suppress(ValueError):
                return bare_guard(shlex.split(command))
    return []
