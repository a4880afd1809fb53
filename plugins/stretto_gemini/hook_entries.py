"""The entries in Gemini CLI's `hooks` that run hook.py, with the guard's command as its arguments."""

import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .hook import EVENTS

HOOK_NAME = "stretto-guard"
_TIMEOUT_MILLISECONDS = 60_000
# To Gemini CLI any exit status above 1 is a refusal, so a Stretto that has gone would stop every session.
_STARTER = [
    "/bin/sh",
    "-c",
    'test -x "$0" && test -f "$2" && exec "$0" "$@"; echo "Stretto has moved. Run stretto setup again." >&2; exit 1',
]
#: PowerShell takes each of these for a single quote.
_QUOTE = "['\u2018-\u201b]"


def hook_group(guard: Sequence[str], env: Mapping[str, str]) -> dict[str, Any]:
    """It has no matcher, so it sees every tool."""
    words = [*_translator(), *guard]
    if sys.platform == "win32":
        command = " ".join(["&", *(f"'{re.sub(_QUOTE, lambda quote: quote[0] * 2, word)}'" for word in words)])
    else:
        command = shlex.join([*_STARTER, *words])
    handler = {"name": HOOK_NAME, "type": "command", "command": command, "timeout": _TIMEOUT_MILLISECONDS}
    return {"hooks": [{**handler, "env": dict(env)}]}


def is_ours(handler: Any) -> bool:
    return isinstance(handler, dict) and handler.get("name") == HOOK_NAME


def installed_guard(table: Any) -> list[str] | None:
    """The guard's command, if a `hooks` table has it at every event, whatever the tool."""
    commands = {event: _command_at(table, event) for event in EVENTS}
    return _words(commands["BeforeTool"])[len(_translator()) :] or None if all(commands.values()) else None


def _translator() -> list[str]:
    return [sys.executable, "-ESP", str(Path(__file__).with_name("hook.py"))]


def _command_at(table: Any, event: str) -> str:
    groups = table.get(event) if isinstance(table, dict) else None
    for group in groups if isinstance(groups, list) else ():
        match group:
            case {"hooks": list(handlers)} if group.get("matcher") in (None, "", "*"):
                for handler in filter(is_ours, handlers):
                    return str(handler.get("command", ""))
    return ""


def _words(command: str) -> list[str]:
    if command.startswith("& '"):
        return [re.sub(f"({_QUOTE})\\1", r"\1", word) for word in re.findall(r"'((?:[^']|'')*)'", command)]
    with suppress(ValueError):
        return shlex.split(command)[len(_STARTER) :]
    return []
