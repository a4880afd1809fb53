"""A role's policy as Claude Code's permissions. They are the outer fence; the guard judges each call within it."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

from .settings import OUR_TOOLS

_EDIT_TOOLS = ("Edit", "Write", "NotebookEdit")


def permissions(
    policy: Mapping[str, Any], inputs: Iterable[str], output_folders: Iterable[str]
) -> dict[str, list[str]]:
    """`inputs` are the paths that the task may read, and `output_folders` those of its unmanaged artifacts."""
    commands = policy["allowCommands"]
    editable = [*([] if policy["writes"] == [] else ["./**"]), *(f"{_place(folder)}/**" for folder in output_folders)]
    return {
        "allow": [
            OUR_TOOLS,
            *map(_tool_rule, policy["tools"] or ()),
            *(f"Read({_place(path)})" for path in inputs),
            # A rule for Edit holds for all the edit tools.
            *(f"Edit({place})" for place in editable),
            *(["Bash"] if commands is None else map(_command_rule, commands)),
        ],
        # A bare name takes the tool away.
        "deny": [
            *([] if editable else _EDIT_TOOLS),
            *(["Bash"] if commands == [] else map(_command_rule, policy["denyCommands"])),
        ],
    }


def _tool_rule(tool: str) -> str:
    """For `server` or `server.tool`."""
    return "mcp__" + re.sub(r"[^\w*-]", "_", tool.replace(".", "__", 1))


def _command_rule(command: str) -> str:
    """It matches the command with any arguments, or none."""
    return f"Bash({command})" if command.endswith("*") else f"Bash({command} *)"


def _place(path: str) -> str:
    """A path as a pattern. Two slashes start an absolute one, and an item's artifact has brackets in its name."""
    return "/" + re.sub(r"[][*?]", r"\\\g<0>", PurePath(path).as_posix())
