"""Which tools a caller may use, and which of them need a person's approval."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from stretto_hookspecs import StrettoError, Tool, ToolScope

from .directory import Server

#: The toolkit's tools, under the names that Claude Code has for them.
ASSISTANTS_NAMES = {
    "Bash": ("run_command",),
    "Edit": ("edit_file",),
    "Glob": ("list_directory", "search_files"),
    "Grep": ("search_files",),
    "Read": ("read_file",),
    "WebSearch": ("web_search",),
    "Write": ("write_file",),
}


class Rules:
    def __init__(self, scope: ToolScope, allow: Sequence[str] | None) -> None:
        policy = scope.policy or {}
        lists = {f"The {scope.role}": policy.get("tools"), "This call": allow}
        self._lists = {owner: rules for owner, rules in lists.items() if rules is not None}
        self._ask_first = policy.get("askFirst", ())

    def allows(self, server: Server, tool: str) -> bool:
        return tool in server.always_allowed or all(matches(rules, server, tool) for rules in self._lists.values())

    def check(self, server: Server, tool: str) -> None:
        for owner, rules in self._lists.items():
            if tool not in server.always_allowed and not matches(rules, server, tool):
                raise StrettoError(
                    "forbidden",
                    f"{owner} may not use {server.full_name(tool)}. It may use {', '.join(rules) or 'no tools'}. "
                    "Do without it, or report that the task needs it.",
                )

    def may_reach(self, server: Server) -> bool:
        """False only if none of its tools can be allowed, so that it need not be started."""
        reaching = (any(_may_reach(rule, server) for rule in rules) for rules in self._lists.values())
        return bool(server.always_allowed) or all(reaching)

    def asking(self, server: Server, tools: Sequence[Tool]) -> set[str]:
        """The tools that an `askFirst` names."""
        rules = (*self._ask_first, *server.ask_first)
        return {name for rule in rules for name in _meant_by(rule, server, [tool.name for tool in tools])}


def _meant_by(rule: str, server: Server, tools: Sequence[str]) -> list[str]:
    """A rule that missed would let a call through, so it is read widely: in any case or spelling, or nearly right."""
    name = rule.partition("(")[0].strip()
    globs = [_folded(glob) for glob in (name, *ASSISTANTS_NAMES.get(name, ()))]
    own = _folded(server.name)
    starts = ("", f"{own}.", f"mcp{own}", f"mcp{own.replace('.', '')}")
    if any(fnmatchcase(start.rstrip("."), glob) for glob in globs for start in starts[1:]):
        return list(tools)
    folded = {tool: _folded(tool) for tool in tools}
    found = [tool for tool in tools if any(fnmatchcase(s + folded[tool], glob) for glob in globs for s in starts)]
    found += [tool for tool in tools if matches([name], server, tool)]
    bare = min((globs[0].removeprefix(start) for start in starts), key=len)
    if found or "." in bare:
        return found
    near = get_close_matches(bare, folded.values(), cutoff=0.85)
    return [tool for tool in tools if folded[tool] in near]


def _folded(name: str) -> str:
    return re.sub(r"[-_ ]|%2e", lambda found: "." if found[0] == "%2e" else "", name.casefold())


def matches(rules: Sequence[str], server: Server, tool: str) -> bool:
    return any(fnmatchcase(name, rule) for rule in rules for name in _spellings(rule, server, tool))


def _spellings(rule: str, server: Server, tool: str) -> Sequence[str]:
    """The names of a tool that a rule of this form is held against. A server's name stands for all its tools."""
    if rule.startswith("mcp__"):
        names = [f"mcp__{server.name}", f"mcp__{server.name}__{tool}"]
        return [*names, *(re.sub(r"[^A-Za-z0-9_-]", "_", name) for name in names)]
    if "." in rule:
        return server.name, server.full_name(tool)
    return (server.name,) if server.is_mcp else (server.name, tool)


def _may_reach(rule: str, server: Server) -> bool:
    if "." not in rule and not rule.startswith("mcp__"):
        return not server.is_mcp or fnmatchcase(server.name, rule)
    start = re.split(r"[*?[]", rule, maxsplit=1)[0]
    return any(name.startswith(start) or start.startswith(name) for name in _spellings(rule, server, ""))
