"""The servers of every source, each under one name. A source's crash stays that source's."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from stretto_hookspecs import StrettoError, Tool, ToolListRequest, ToolScope, ToolServer, ToolSource

from .shapes import ServerState

logger = logging.getLogger("stretto")

#: A plugin that calls sys.exit has crashed like any other.
CRASHES = (Exception, SystemExit)


@dataclass(frozen=True, slots=True)
class Server:
    source: ToolSource
    name: str
    state: ServerState = "ready"
    detail: str = ""
    always_allowed: Collection[str] = ()
    ask_first: Sequence[str] = ()
    list_seconds: float | None = None
    #: How the full names of other servers' tools start, where that is with this one's name: `a.b.` for `a`.
    taken: tuple[str, ...] = ()

    def full_name(self, tool: str) -> str:
        """Where it would be read as another server's, the dots in the tool's own name are escaped."""
        name = f"{self.name}.{tool}"
        return f"{self.name}.{tool.replace('.', '%2E')}" if name.startswith(self.taken) else name

    @property
    def is_mcp(self) -> bool:
        return self.source.name == "mcp"

    def tools(self, scope: ToolScope) -> list[Tool]:
        tools = list(self.source.tools(ToolListRequest(scope=scope, server=self.name)))
        if not all(isinstance(tool, Tool) for tool in tools):
            raise TypeError("tools() must return Tool objects")
        return tools


class Directory:
    def __init__(self, scope: ToolScope) -> None:
        self.servers: dict[str, Server] = {}
        #: Those that cannot be reached at all: the source crashed, or another has the name.
        self.unusable: list[Server] = []
        self.secrets: list[str] = []
        found = [server for source in scope.host.tools.values() for server in self._ask(source, scope)]
        # A source keeps its own name, so that no entry in a project's mcp.json can pose as `workspace`.
        for server in sorted(found, key=lambda server: (server.name != server.source.name, server.is_mcp)):
            holder = self.servers.setdefault(server.name, server)
            if holder is not server:
                detail = f'The source "{holder.source.name}" already has a server of this name. Rename this one.'
                self.unusable.append(Server(server.source, server.name, "failed", detail))
        dotted = [name for name in self.servers if "." in name]
        for name, server in self.servers.items():
            if taken := tuple(f"{other}." for other in dotted if other.startswith(f"{name}.")):
                self.servers[name] = replace(server, taken=taken)

    def _ask(self, source: ToolSource, scope: ToolScope) -> list[Server]:
        try:
            self.secrets += [secret for secret in source.secrets(scope) if isinstance(secret, str)]
            servers: Iterable[ToolServer] = source.servers(scope)
            return [
                Server(source, one.name, one.state, one.detail, one.always_allowed, one.ask_first, one.list_seconds)
                for one in servers
            ]
        except CRASHES as error:
            self.unusable.append(Server(source, source.name, "failed", cause_of(error)))
            return []

    def locate(self, name: str) -> tuple[Server, str]:
        """The server of `server.tool`, and the tool's own name. Either may hold dots."""
        head = name
        while head := head.rpartition(".")[0]:
            if head in self.servers:
                return self.servers[head], name[len(head) + 1 :]
        raise self.unknown(name.partition(".")[0], 'Tools are named "server.tool". ')

    def unknown(self, server: str, hint: str = "") -> StrettoError:
        failed = "".join(f' "{other.source.name}" is not loaded: {other.detail}' for other in self.unusable)
        return StrettoError(
            "unknown_tool",
            f'There is no server "{server[:100]}". {hint}{suggest(server, self.servers)}{failed}',
            then="tool_list",
        )


def cause_of(error: BaseException) -> str:
    if isinstance(error, StrettoError):
        return error.message
    logger.debug("A tool source raised %s", type(error).__name__)  # Its text may hold a secret.
    return f"{type(error).__name__}: {error}"


def suggest(word: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    if near := get_close_matches(word[:100].casefold(), by_folded, n=1):
        return f'Did you mean "{by_folded[near[0]]}"?'
    names = list(by_folded.values())
    return f"Known: {', '.join(names[:20]) or 'none'}{', …' if names[20:] else ''}."
