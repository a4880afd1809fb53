"""What the `allowed-tools` of the skills in use say about a call: they are its pre-approved tools."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from stretto_hookspecs import Tool, ToolScope

from .directory import Server
from .rules import ASSISTANTS_NAMES, matches

#: With any of these, a line can run or write more than its words show.
_HIDING = re.compile(r"[\n`$]")
_SEPARATORS = ("&&", "||", ";", "|")
_OPERATORS = "();<>|&"


class Skills:
    def __init__(self, scope: ToolScope, names: Sequence[str]) -> None:
        self._folder = scope.folder.resolve()
        self._skills: list[Mapping[str, Any]] = []
        if names:
            query = {"project_name": scope.project, "role": scope.role}
            listed = scope.host.call("skill_list", query, caller=scope.caller, paged=False)["skills"]
            self._skills = [skill for skill in listed if skill["name"] in names and skill["allowedTools"] is not None]
        self._data_dir = scope.host.data_dir.resolve()

    def leave_out(self, server: Server, tool: Tool, arguments: Mapping[str, Any]) -> bool:
        """Whether the call can change something, and is not among those that the skills name."""
        if not self._skills or tool.read_only or tool.name in server.always_allowed:
            return False
        limits = _limits(self._skills, server, tool)
        if None in limits:
            return False
        globs = [limit for limit in limits if limit]
        return not (_covers_line(globs, arguments) if _is_shell(server, tool) else self._covers_paths(globs, arguments))

    def approve(self, server: Server, tool: Tool, arguments: Mapping[str, Any]) -> bool:
        """Whether they name this very command. One that the agent could have written itself approves nothing."""
        trusted = [skill for skill in self._skills if not self._is_writable(Path(skill["path"]).resolve())]
        globs = [limit for limit in _limits(trusted, server, tool) if limit and not limit.startswith(("*", ":*"))]
        return _is_shell(server, tool) and _covers_line(globs, arguments)

    def _is_writable(self, path: Path) -> bool:
        return path.is_relative_to(self._folder) and not path.is_relative_to(self._data_dir)

    def _covers_paths(self, globs: Sequence[str], arguments: Mapping[str, Any]) -> bool:
        given = [str(arguments[key]) for key in ("path", "destination") if key in arguments]
        paths = [Path(os.path.realpath(self._folder / path.replace("\0", ""))) for path in given]
        return bool(paths) and all(
            path.is_relative_to(self._folder)
            and any(fnmatchcase(path.relative_to(self._folder).as_posix(), glob.removeprefix("./")) for glob in globs)
            for path in paths
        )


def _is_shell(server: Server, tool: Tool) -> bool:
    return (server.source.name, tool.name) == ("workspace", "run_command")


def _limits(skills: Sequence[Mapping[str, Any]], server: Server, tool: Tool) -> list[str | None]:
    """What stands in brackets after each mention of the tool; None where nothing does."""
    limits: list[str | None] = []
    for word in (word for skill in skills for word in skill["allowedTools"]):
        name, bracket, limit = word.removesuffix(")").partition("(")
        rules = ASSISTANTS_NAMES.get(name, (name, f"mcp__{name}"))
        if matches(rules, server, tool.name):
            limits.append(limit.strip() if bracket else None)
    return limits


def _covers_line(globs: Sequence[str], arguments: Mapping[str, Any]) -> bool:
    """Every command of the line must match. `git:*` and `git *` are both git with any arguments, or none."""
    line = str(arguments["command"]).strip()
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        return False
    commands: list[list[str]] = [[]]
    for word in words:
        if word in _SEPARATORS:
            commands.append([])
        elif word and not word.strip(_OPERATORS):
            return False
        else:
            commands[-1].append(word)
    patterns = [re.escape(re.sub(r":\*$", " *", glob)) for glob in globs]
    patterns = [re.sub(r"\\ \\\*$", "( .*)?", pattern).replace(r"\*", ".*") for pattern in patterns]
    return not _HIDING.search(line) and all(
        any(re.fullmatch(pattern, " ".join(command)) for pattern in patterns) for command in commands
    )
