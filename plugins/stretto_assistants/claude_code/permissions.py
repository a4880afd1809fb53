"""A role's policy as Claude Code's permissions. They are the outer fence; the guard judges each call within it."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import PureWindowsPath
from typing import Any

from ..launching import LIBRARY_FOLDERS
from .settings import OUR_TOOLS

_EDIT_TOOLS = ("Edit", "Write", "NotebookEdit")


def permissions(
    policy: Mapping[str, Any], folder: str, inputs: Iterable[str], output_folders: Iterable[str]
) -> dict[str, list[str]]:
    """The task works in `folder` and may read `inputs`. `output_folders` are those of its unmanaged artifacts."""
    commands = policy["allowCommands"]
    # By full path, since `./` follows the shell's `cd`. Claude Code checks a path as written and with links resolved.
    folders = [*([] if policy["writes"] == [] else [folder]), *output_folders]
    editable = dict.fromkeys(f"{_place(form)}/**" for path in folders for form in (path, os.path.realpath(path)))
    # A role that may run any command can read any file as it is.
    reading = ["Read"] if commands is None else [f"Read(//**/{library}/**)" for library in LIBRARY_FOLDERS]
    return {
        "allow": [
            OUR_TOOLS,
            *map(_tool_rule, policy["tools"] or ()),
            *reading,
            *(f"Read({_place(path)})" for path in inputs),
            # A rule for Edit holds for all the edit tools.
            *(f"Edit({place})" for place in editable),
            *_command_rules(commands),
        ],
        # A bare name takes the tool away.
        "deny": [
            *([] if editable else _EDIT_TOOLS),
            *_command_rules(None if commands == [] else policy["denyCommands"]),
        ],
    }


def _tool_rule(tool: str) -> str:
    """For `server` or `server.tool`."""
    return "mcp__" + re.sub(r"[^\w*-]", "_", tool.replace(".", "__", 1))


def _command_rules(commands: Iterable[str] | None) -> list[str]:
    """Each matches its command with any arguments, or none. None stands for all commands."""
    shells = ["Bash", "PowerShell"] if sys.platform == "win32" else ["Bash"]
    if commands is None:
        return shells
    globs = (command if command.endswith("*") else f"{command} *" for command in commands)
    return [f"{shell}({glob})" for glob in globs for shell in shells]


def _place(path: str) -> str:
    """A path as a pattern. Two slashes start an absolute one, and an item's artifact has brackets in its name."""
    if sys.platform == "win32":
        path = re.sub(r"^(\w):", lambda drive: f"/{drive[1].lower()}", PureWindowsPath(path).as_posix())
    return "/" + re.sub(r"[][*?]", r"\\\g<0>", path)
