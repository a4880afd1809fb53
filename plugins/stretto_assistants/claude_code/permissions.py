"""A role's policy as Claude Code's permissions. They are the outer fence; the guard judges each call within it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Any

from .settings import OUR_TOOLS

_EDIT_TOOLS = ("Edit", "Write", "NotebookEdit")
# What these may touch comes from `writes` and `shell`; a rule with the bare name would allow everything.
_SCOPED_TOOLS = (*_EDIT_TOOLS, "Bash")


def permissions(
    policy: Mapping[str, Any], inputs: Iterable[str], output_folders: Sequence[str]
) -> dict[str, list[str]]:
    """`inputs` are the paths that the task may read, and `output_folders` those of its unmanaged artifacts."""
    tools, commands = policy["tools"], policy["allowCommands"]
    allow = [OUR_TOOLS, *(f"Read({_place(path)})" for path in inputs)]
    allow += [tool for tool in tools or () if tool not in _SCOPED_TOOLS and tool != "*"]
    deny = [_command_rule(command) for command in policy["denyCommands"]]

    # A rule for Edit holds for all the edit tools.
    places = [*(() if policy["writes"] == [] else ("./**",)), *(f"{_place(folder)}/**" for folder in output_folders)]
    allow += [f"Edit({place})" for place in places]
    allow += ["Bash"] if commands is None else map(_command_rule, commands)

    # A denied bare name takes the tool away.
    deny += [tool for tool in _EDIT_TOOLS if not places or not _is_listed(tool, tools)]
    if commands == [] or not _is_listed("Bash", tools):
        deny.append("Bash")
    return {"allow": allow, "deny": deny}


def _is_listed(tool: str, tools: Sequence[str] | None) -> bool:
    return tools is None or any(fnmatchcase(tool.lower(), pattern.lower()) for pattern in tools)


def _command_rule(command: str) -> str:
    """It matches the command with any arguments, or none."""
    return f"Bash({command})" if command.endswith("*") else f"Bash({command} *)"


def _place(path: str) -> str:
    """A path as a pattern. Two slashes start an absolute one, and an item's artifact has brackets in its name."""
    return "/" + re.sub(r"[][*?]", r"\\\g<0>", PurePath(path).as_posix())
