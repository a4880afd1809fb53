"""The ASGI app: admits a request, and hands it to the route with the longest path."""

import asyncio
import logging
import os
from contextlib import nullcontext

import anyio
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from stretto_hookspecs import Route, RouteRequest, ServeRequest, StrettoError

from .admission import Admission, limit_body, token_in
from .api import Api
from .claims import narrowed
from .health import Health
from .mounts import STOPPING, Mount
from .replies import refusal

logger = logging.getLogger("stretto")

_CLOSE_SECONDS = 3
_OWN_SETTINGS = ("tokens", "identify", "until")


class App:
    def __init__(self, request: ServeRequest) -> None:
        if request.host is None:
            raise StrettoError("invalid_arguments", "The HTTP server needs an engine. Give it as the request's `host`.")
        self._host = request.host
        self._admission = Admission(request.settings)
        settings = {key: value for key, value in request.settings.items() if key not in _OWN_SETTINGS}
        mcp = request.server and ServeRequest(server=request.server, options=request.options, host=request.host)
        self._route_request = RouteRequest(host=request.host, mcp=mcp, settings=settings)
        self._own_routes = (Api(), Health())
        #: By the identity of the route, which a reload replaces.
        self._mounts: dict[int, Mount] = {}
        self._is_stopped = False
        self._is_traced = any(name.startswith("OTEL_") for name in os.environ)
        request.host.on_close(self.stop)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await (self._answer_in_span if self._is_traced else self._answer)(scope, receive, _Response(send))
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        elif scope["type"] == "lifespan":
            await receive()
            await send({"type": "lifespan.startup.complete"})
            await receive()
            await self.close_routes()
            await send({"type": "lifespan.shutdown.complete"})

    def stop(self) -> None:
        """Take no more requests, and begin to close the routes. It may be called from any thread."""
        self._is_stopped = True
        for mount in list(self._mounts.values()):
            mount.stop()

    async def has_ended(self) -> bool:
        return await self._admission.has_ended()

    async def close_routes(self) -> None:
        mounts, self._mounts = self._mounts.values(), {}
        for mount in mounts:
            mount.stop()
        if holders := [mount.holder for mount in mounts if not mount.holder.done()]:
            for late in (await asyncio.wait(holders, timeout=_CLOSE_SECONDS))[1]:
                late.cancel()

    async def _answer_in_span(self, scope: Scope, receive: Receive, response: "_Response") -> None:
        from .spans import request_span

        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if path != "/api/events" and path.removeprefix("/api/") not in self._host.operations:
            path = route.path if (route := self._find(path)) else ""
        with request_span(scope, path, lambda: response.status):
            await self._answer(scope, receive, response)

    async def _answer(self, scope: Scope, receive: Receive, response: "_Response") -> None:
        try:
            await self._pass_on(scope, receive, response.send)
            return
        except ClientDisconnect:
            error = StrettoError("invalid_request", "The request was cut short.")
        except StrettoError as refused:
            error = refused
        except (Exception, SystemExit):
            logger.exception("A request for %r failed", scope["path"][:200])
            error = StrettoError("internal", "The request failed, through a fault in a plugin. See the server's log.")
        if response.status is None:
            await refusal(error)(scope, receive, response.send)
        elif response.is_streaming and error.code in ("closed", "unauthorized"):
            await response.send({"type": "http.response.body"})

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, prefix = Headers(scope=scope), scope.get("root_path", "")
        token, route = token_in(headers), self._find(scope["path"].removeprefix(prefix))
        caller = None
        # A load balancer probes a replica by its bare address, and must not take it for dead during a flood.
        if not isinstance(route, Health):
            self._admission.check_site(headers)
            if await self.has_ended():
                raise StrettoError("closed", STOPPING)
            caller = await self._admission.identify(scope, token)
        if caller is None and not (route and route.public):
            raise _unauthorized(token)
        if route is None:
            raise StrettoError("not_found", "Nothing is at this path. GET /api lists the operations.")
        if caller and caller.scope is not None and not route.shared:
            if not route.public:
                raise StrettoError("forbidden", f"A team's server does not offer {route.path}. Use your own machine.")
            caller = None
        if caller and (claim := headers.get("stretto-caller")):
            caller = narrowed(caller, claim)
        receive = limit_body(headers, receive)
        inner = {
            **scope,
            "root_path": prefix + route.path.rstrip("/"),
            # What a route never sees, it can neither log nor echo.
            "headers": [header for header in scope["headers"] if header[0] != b"authorization"],
            "stretto.caller": caller,
        }

        async def send_while_valid(message: Message) -> None:
            # A stream outlasts the check at its start. Heartbeats bring an idle one here too.
            if message.get("more_body") and not await self._admission.still_holds(token):
                request.cancel()
                await anyio.sleep_forever()
            await send(message)

        with self._admission.holding(token) if caller else nullcontext(), anyio.CancelScope() as request:
            return await self._mount(route)(inner, receive, send_while_valid if caller else send)
        raise _unauthorized(token)

    def _routes(self) -> list[Route]:
        provided = self._host.routes.values()
        return [*self._own_routes, *(route for route in provided if isinstance(getattr(route, "path", None), str))]

    def _find(self, path: str) -> Route | None:
        above = (route for route in self._routes() if f"{path}/".startswith(f"{route.path.rstrip('/')}/"))
        # The server's own come first, or a route at /api/NAME would stand in for that operation.
        return max(above, key=lambda route: (route in self._own_routes, len(route.path.rstrip("/"))), default=None)

    def _mount(self, route: Route) -> Mount:
        if self._is_stopped:
            raise StrettoError("closed", STOPPING)
        mount = self._mounts.get(id(route))
        if mount is None or mount.is_spent:
            for replaced in self._mounts.keys() - map(id, self._routes()):
                self._mounts.pop(replaced).stop()
            mount = self._mounts[id(route)] = Mount(route, self._route_request)
        return mount


def _unauthorized(token: str) -> StrettoError:
    if token:
        return StrettoError("unauthorized", "This token is unknown, expired, or has been revoked. Ask for another.")
    return StrettoError("unauthorized", "Send a token of this server, as `Authorization: Bearer TOKEN`.")


class _Response:
    """Knows how far a route got, so that one that is cut short can still be ended properly."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self.status: int | None = None
        self.is_streaming = False

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            self.is_streaming = "content-length" not in Headers(raw=list(message.get("headers", ())))
        elif not message.get("more_body"):
            self.is_streaming = False
        await self._send(message)
