"""Stretto's entry in Codex's `mcp_servers`."""

from collections.abc import Sequence
from typing import Any


def server_entry(command: Sequence[str]) -> dict[str, Any]:
    return {
        "command": command[0],
        "args": list(command[1:]),
        # Otherwise a turn may start before the server has.
        "required": True,
        "startup_timeout_sec": 60,
        "default_tools_approval_mode": "approve",
    }
