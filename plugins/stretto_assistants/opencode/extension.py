"""What OpenCode is given, for good by setup or for one launch: the server's entry and the JavaScript plugin."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from ..moving import bare_guard
from ..wiring import SERVER_NAME

_WIRING = re.compile(r"^const WIRING = (\{.*\})$", re.MULTILINE)


def server_entry(command: Sequence[str]) -> dict[str, Any]:
    """In version 1's shape, which both read. Without `codemode`, version 2 hides the tools behind its code tool."""
    return {"type": "local", "command": list(command), "codemode": False}


def plugin_source(scope: Literal["user", "project", "worker"], guard: Sequence[str]) -> str:
    wiring = json.dumps({"scope": scope, "server": SERVER_NAME, "guard": list(guard)})
    template = Path(__file__).with_name("stretto.js").read_text(encoding="utf-8")
    return _WIRING.sub(lambda _: f"const WIRING = {wiring}", template)


def guard_in(source: str) -> list[str] | None:
    """The command that a copy of the plugin runs."""
    try:
        return bare_guard([str(word) for word in json.loads(_WIRING.findall(source)[0])["guard"]])
    except (LookupError, TypeError, ValueError):
        return None
