"""One engine's MCP client. The SDK is imported only when a server is first needed."""

from __future__ import annotations

import re
import threading
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any, cast
from weakref import WeakKeyDictionary

from stretto_hookspecs import (
    Host,
    StrettoError,
    Tool,
    ToolListRequest,
    ToolRequest,
    ToolResult,
    ToolScope,
    ToolServer,
    Transport,
)

from . import secrecy
from .catalog import Catalog, Place, Server

if TYPE_CHECKING:
    from .pool import Pool


class Client:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._catalogs: dict[Place, Catalog] = {}
        #: The list as the server gave it, and as the bridge gets it.
        self._tools: WeakKeyDictionary[Server, tuple[Any, list[Tool]]] = WeakKeyDictionary()
        self._pool: Pool | None = None
        #: `scope` and `catalog` of the call that each thread is in.
        self._latest = threading.local()
        self._lock = threading.RLock()
        #: The address that was given to the person → the end of that login.
        self.logins: dict[str, Future[None]] = {}

    @property
    def pool(self) -> Pool:
        if self._pool is None:
            from .pool import Pool

            with self._lock:
                self._pool = self._pool or Pool(self._host)
        return self._pool

    def catalog(self, place: Place) -> Catalog:
        catalog = self._catalogs.get(place)
        return catalog if catalog and catalog.is_current() else self._read_again(place)

    def _catalog_of(self, scope: ToolScope) -> Catalog:
        """The bridge asks five times in one call, which sees the files as they were at its start."""
        latest = self._latest
        if getattr(latest, "scope", None) is not scope:
            latest.catalog, latest.scope = self.catalog(_place(scope)), scope
        return cast(Catalog, latest.catalog)

    def _read_again(self, place: Place) -> Catalog:
        """Also let go of the servers that no file declares any more, and of those whose worktree has gone."""
        with self._lock:
            kept = {
                other: catalog if catalog.is_current() else Catalog(other)
                for other, catalog in self._catalogs.items()
                if other != place and other.folder.is_dir()
            }
            self._catalogs = {**kept, place: Catalog(place)}
            if self._pool:
                self._pool.keep_only({s.identity for each in self._catalogs.values() for s in each.servers.values()})
            return self._catalogs[place]

    def servers(self, scope: ToolScope) -> list[ToolServer]:
        return [self._status(server) for server in self._catalog_of(scope).servers.values()]

    def secrets(self, scope: ToolScope) -> list[str]:
        return [*self._catalog_of(scope).secrets, *secrecy.ACCESS_TOKENS.values()]

    def tools(self, request: ToolListRequest) -> list[Tool]:
        server = self.usable(self._catalog_of(request.scope), request.server)
        connection = self.pool.connections.get(server.identity)
        listed = connection.fresh_tools if connection else None
        if listed is None:
            listed = self.pool.tools(server, request.scope.folder, request.scope.work)
        known, tools = self._tools.get(server, (None, []))
        if known is not listed:
            from .results import as_tool

            tools = [as_tool(tool, server) for tool in listed]
            self._tools[server] = listed, tools
        return tools

    def call(self, request: ToolRequest) -> ToolResult:
        return self.pool.call(self.usable(self._catalog_of(request.scope), request.server), request)

    def usable(self, catalog: Catalog, name: str) -> Server:
        server = catalog.servers.get(name)
        if server is None:
            message = f'There is no server "{name[:100]}". Declare it in {catalog.place.files[-1]}.'
            raise StrettoError("invalid_server", message)
        if server.policy.disabled:
            raise server.refusal('It is disabled. Remove "disabled" to use it.')
        if fault := fault_of(server, self._host):
            raise StrettoError("invalid_server", fault)
        return server

    def needs_person(self, place: Place, name: str) -> bool:
        """Whether a declared server is of no use until a person has corrected, installed or logged in to something."""
        server = self.catalog(place).servers.get(name)
        if server is None:
            return False
        connection = self._pool.connections.get(server.identity) if self._pool else None
        is_refused = bool(connection and connection.failure and connection.failure.needs_person)
        return is_refused or server.policy.disabled or fault_of(server, self._host) is not None

    def _status(self, server: Server) -> ToolServer:
        name = server.name
        if server.policy.disabled:
            return ToolServer(name=name, state="disabled", detail=f"{server.file} says so.")
        if fault := fault_of(server, self._host):
            return ToolServer(name=name, state="failed", detail=fault)
        connection = self._pool.connections.get(server.identity) if self._pool else None
        # The timeout is once for connecting and once for listing.
        usable = partial(
            ToolServer, name=name, ask_first=server.policy.ask_first, list_seconds=2 * server.policy.timeout
        )
        if connection is None:
            return usable(state="idle", detail=route_of(server))
        if connection.failure:
            return usable(state="failed", detail=connection.failure.about(name))
        return usable(state="ready" if connection.is_ready else "connecting", detail=route_of(server))


#: Each open engine's, so that connections outlast a reload of the plugins.
_clients: dict[Host, Client] = {}
_clients_lock = threading.Lock()


def client_of(host: Host) -> Client:
    with _clients_lock:
        if host not in _clients:
            _clients[host] = Client(host)
            host.on_close(lambda: _clients.pop(host))
        return _clients[host]


def _place(scope: ToolScope) -> Place:
    return Place(scope.host.data_dir, scope.folder, scope.project, scope.pack_dir, tuple(scope.base_dirs))


def fault_of(server: Server, host: Host) -> str | None:
    if server.fault or _connects(host.transports.get(server.policy.type)):
        return server.fault
    known = ", ".join(name for name, transport in host.transports.items() if _connects(transport))
    cause = f'No plugin reaches the type "{server.policy.type[:50]}". Install one, or use one of {known}.'
    return server.refusal(cause).message


def _connects(transport: Transport | None) -> bool:
    return transport is not None and type(transport).connect is not Transport.connect


def route_of(server: Server) -> str:
    """How it is reached, without the arguments, path or query, where secrets go."""
    config, kind = server.config, server.policy.type
    if kind in ("streamable-http", "sse"):
        return f"{kind}: {re.split('[/?#]', config['url'])[2].rpartition('@')[2]}"
    return f"{kind}: {config['command']}" if kind == "stdio" else kind
