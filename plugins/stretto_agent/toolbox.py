"""The bridge's tools, under the names by which the model knows them."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches

from stretto_hookspecs import StrettoError, Tool

from .history import Json
from .place import Operate, Place

#: What every wire format takes as a tool's name.
_LEGAL = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


def wire_names(entries: Sequence[Json]) -> dict[str, Json]:
    """A built-in tool has its bare name, and any other `server__tool`. A hash mends a name that is unfit or shared."""
    bare = [entry["name"].removeprefix(entry["server"] + ".") for entry in entries]
    uses = Counter(name for name, entry in zip(bare, entries, strict=True) if entry["source"] != "mcp")
    wanted = [
        name
        if entry["source"] == "agent" or (entry["source"] != "mcp" and uses[name] == 1)
        else f"{entry['server']}__{name}"
        for name, entry in zip(bare, entries, strict=True)
    ]
    uses, named = Counter(wanted), {}
    for name, entry in zip(wanted, entries, strict=True):
        if uses[name] > 1 or not _LEGAL.fullmatch(name):
            mark = hashlib.sha256(entry["name"].encode(errors="replace")).hexdigest()[:8]
            name = f"{re.sub(r'^(?=[0-9-])|[^A-Za-z0-9_-]', '_', name)[:55]}_{mark}"
        named[name] = entry
    return named


def _listed(place: Place) -> list[Json]:
    """A task lists its tools once, so a server that was slow to start gets the longer wait of one asked for by name."""
    found = place.operate("tool_list", place.address)
    tools = {tool["name"]: tool for tool in found["tools"]}
    for server in found["servers"] if place.dispatch else ():
        # An MCP server that has failed has had all of its own time.
        if server["state"] == ("connecting" if server["source"] == "mcp" else "failed"):
            # A source that has crashed has no server to ask for.
            with suppress(StrettoError):
                again = place.operate("tool_list", {**place.address, "server": server["name"]})
                tools |= {tool["name"]: tool for tool in again["tools"]}
                server = again["servers"][0]
        is_missing = not any(tool["server"] == server["name"] for tool in tools.values())
        if is_missing and server["state"] == "failed" and _is_named(server["name"], place):
            message = f'The {place.role} needs the server "{server["name"]}", which has failed: {server["detail"]}'
            raise StrettoError("server_failed", message)
    return list(tools.values())


def _is_named(server: str, place: Place) -> bool:
    rules = (place.scope["policy"] or {}).get("tools") or ()
    return any(f"{rule}.".startswith((f"{server}.", f"mcp__{server}.", f"mcp__{server}__")) for rule in rules)


class Toolbox:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._entries = wire_names(_listed(place))
        self.offered = [
            Tool(name=name, description=entry["description"], input_schema=entry["inputSchema"])
            for name, entry in self._entries.items()
        ]

    def full_name(self, name: str) -> str:
        """A name that was not offered stays as it is, for the bridge to judge and record."""
        return str(self._entries[name]["name"]) if name in self._entries else name

    def call(self, name: str, arguments: Json, skills: Sequence[str], operate: Operate | None = None) -> Json:
        call = {**self._place.address, "tool": self.full_name(name), "arguments": arguments, "skills": skills}
        try:
            return (operate or self._place.operate)("tool_call", call)
        except StrettoError as error:
            if error.code == "unknown_tool" and name not in self._entries:
                near = get_close_matches(name[:100], self._entries, n=3) or list(self._entries)[:40]
                error.message = f'You have no tool "{name[:100]}". Among yours: {", ".join(near)}.'
            raise
