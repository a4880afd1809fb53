"""What Claude Code is told about Stretto's server, in its files or for one launch."""

from collections.abc import Sequence
from typing import Any

from ..wiring import SERVER_NAME

#: The permission rule for all of the server's tools.
OUR_TOOLS = f"mcp__{SERVER_NAME}"


def server_entry(command: Sequence[str]) -> dict[str, Any]:
    # Without `alwaysLoad`, the tools are hidden behind a search.
    return {"type": "stdio", "command": command[0], "args": list(command[1:]), "alwaysLoad": True}
