"""ASGI apps on the one HTTP server."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import field
from typing import Any

from .operations import Host, ServeRequest
from .records import record


@record
class RouteRequest:
    host: Host
    #: The MCP server that the command line set up, if it did.
    mcp: ServeRequest | None = None
    #: The server's settings, without its tokens.
    settings: Mapping[str, Any] = field(default_factory=dict)


class Route(ABC):
    """An app below a path. The server checks Host, Origin and the token, and sets `scope["stretto.caller"]`."""

    name: str
    #: Such as "/reports".
    path: str
    #: It needs no token, and its caller is None without one. It is for files that tell nothing, such as a page's code.
    public: bool = False
    #: A caller with a team's token may use it, so it must keep to what `Operation.shared` asks.
    shared: bool = False

    @abstractmethod
    def open(self, request: RouteRequest) -> AbstractAsyncContextManager[Callable[[Any, Any, Any], Awaitable[None]]]:
        """Give the ASGI app. It is entered before the route's first request, and left when the server stops."""
