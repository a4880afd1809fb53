"""Lists servers and their tools. All are asked at once, and a slow one is left behind."""

import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import cast

from stretto_hookspecs import Call, Tool, ToolScope, wire_size

from . import sizes
from .directory import CRASHES, Directory, Server, cause_of
from .masks import Mask
from .rules import Rules
from .scopes import PAGED_SECONDS, scope_of
from .shapes import Listed, Listing, Place, ServerEntry, Servers, ToolEntry

#: For a server that has no limit of its own, or failed last time. One that is asked for by name has longer.
SHARED_SECONDS = 10.0
_SERVERS_BYTES = 4_000
_SLOW = "It is slow to list its tools. Ask for this server alone, or try again later."


class Inquiry(threading.Thread):
    """Asks one server for its tools. It is a daemon, so that a silent server does not keep the process alive."""

    def __init__(self, server: Server, scope: ToolScope) -> None:
        super().__init__(name=f"stretto-tools-{server.name}", daemon=True)
        self.server, self.scope = server, scope
        self.key = (id(server.source), server.name, scope.folder)
        #: Its tools, or why it has none. None until it has answered.
        self.outcome: list[Tool] | str | None = None

    def run(self) -> None:
        try:
            self.outcome = self.server.tools(self.scope)
        except CRASHES as error:
            self.outcome = cause_of(error)


#: Those that were given up on. While one lasts, its server is not waited for again.
_overdue: dict[tuple[int, str, Path], Inquiry] = {}


def tool_servers(call: Call, args: Place) -> Servers:
    directory = Directory(scope_of(call, args, call.work))
    return _servers(call, [*directory.servers.values(), *directory.unusable], Mask(directory.secrets))


def tool_list(call: Call, args: Listing) -> Listed:
    scope = scope_of(call, args, call.work)
    directory, rules = Directory(scope), Rules(scope, args.allow)
    if args.server is not None and args.server not in directory.servers:
        error = directory.unknown(args.server)
        error.message = Mask(directory.secrets).text(error.message)
        raise error
    wanted = [server for server in directory.servers.values() if args.server in (None, server.name)]
    inquiries = [Inquiry(server, scope) for server in wanted if server.state != "disabled" and rules.may_reach(server)]
    _wait_for(inquiries, is_alone=args.server is not None, is_paged=call.paged)
    outcomes = {inquiry.server.name: inquiry.outcome for inquiry in inquiries}

    # Connecting has changed the states, and may have brought secrets.
    now = Directory(scope)
    mask = Mask([*directory.secrets, *now.secrets])
    servers, tools = [], []
    for server in wanted:
        outcome = outcomes.get(server.name, [])
        server = now.servers.get(server.name, server)
        if outcome is None:
            # One that has a limit of its own is still within it.
            server = replace(server, state="connecting" if server.list_seconds else "failed", detail=_SLOW)
        elif isinstance(outcome, str):
            server = replace(server, state="failed", detail=outcome)
        else:
            asking = {*rules.asking(server, outcome), *(tool.name for tool in outcome if tool.needs_approval)}
            asking = set() if scope.caller.kind == "person" else asking
            allowed = (tool for tool in outcome if rules.allows(server, tool.name))
            tools += [_entry(server, tool, tool.name in asking, mask) for tool in allowed]
        servers.append(server)
    servers += [server for server in now.unusable if args.server in (None, server.name)]
    reply = cast(Listed, {**_servers(call, servers, mask), "tools": []})
    if not call.paged:
        reply["tools"] = tools[args.offset :]
        return reply
    room = sizes.REPLY_BYTES - wire_size(reply)
    for position, entry in enumerate(tools[args.offset :], args.offset):
        if (room := room - wire_size(entry) - 2) < 0 and reply["tools"]:
            reply["nextOffset"] = position
            break
        reply["tools"].append(entry if room >= 0 else _shortened(call, entry))
    return reply


def _wait_for(inquiries: list[Inquiry], is_alone: bool, is_paged: bool) -> None:
    for key, earlier in _overdue.copy().items():
        if not earlier.is_alive():
            _overdue.pop(key, None)
    started = [inquiry for inquiry in inquiries if is_alone or inquiry.key not in _overdue]
    began = time.monotonic()
    for inquiry in started:
        inquiry.start()
    for inquiry in started:
        server = inquiry.server
        own = server.list_seconds if is_alone or server.state != "failed" else None
        seconds = max(own or 0, PAGED_SECONDS if is_alone else SHARED_SECONDS)
        inquiry.join(max(0, began + (min(seconds, PAGED_SECONDS) if is_paged else seconds) - time.monotonic()))
        if inquiry.is_alive():
            _overdue[inquiry.key] = inquiry


def _servers(call: Call, servers: list[Server], mask: Mask) -> Servers:
    entries = [
        ServerEntry(name=server.name, source=server.source.name, state=server.state, detail=mask.text(server.detail))
        for server in servers
    ]
    if not call.paged or wire_size(entries) <= _SERVERS_BYTES:
        return {"servers": entries}
    return {"servers": sizes.abridge(entries, _SERVERS_BYTES), "file": sizes.save(call.data_dir, entries)}


def _entry(server: Server, tool: Tool, asks: bool, mask: Mask) -> ToolEntry:
    return {
        "name": server.full_name(tool.name),
        "server": server.name,
        "source": server.source.name,
        "description": mask.text(tool.description or ""),
        "inputSchema": mask.value(tool.input_schema, by_key=False),
        "readOnly": tool.read_only,
        "idempotent": tool.idempotent,
        "needsApproval": asks,
    }


def _shortened(call: Call, entry: ToolEntry) -> ToolEntry:
    short = entry.copy()
    short["description"] = sizes.clip(entry["description"], 1_000)
    if wire_size(entry["inputSchema"]) > 3_000:
        short["inputSchema"] = {"type": "object"}
    short["file"] = sizes.save(call.data_dir, entry)
    return short
