"""What Claude Code is told about Stretto, in its files or for one launch: the server and the guard."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..command_hooks import EVENTS, hook_group
from ..moving import lasting_guard
from ..wiring import SERVER_NAME, Worker, guard_command

#: The permission rule for all of the server's tools.
OUR_TOOLS = f"mcp__{SERVER_NAME}"


def server_entry(command: Sequence[str]) -> dict[str, Any]:
    # Without `alwaysLoad`, the tools are hidden behind a search.
    return {"type": "stdio", "command": command[0], "args": list(command[1:]), "alwaysLoad": True}


def guard_hooks(data_dir: Path, worker: Worker | None = None) -> dict[str, list[dict[str, Any]]]:
    guard = guard_command("claude-code", data_dir, worker) if worker else lasting_guard("claude-code", data_dir)
    # A refusal has its own event, and can show the session a request that the person then confirms in the chat.
    events = (*EVENTS, "PostToolUseFailure", *(["PermissionRequest"] if worker else []))
    return {event: [hook_group(event, guard, takes_args=True)] for event in events}
