"""The operations and their events, as a route."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, NoReturn

import anyio
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from stretto_hookspecs import Caller, Host, Route, RouteRequest, StrettoError

from .descriptions import openapi, operation_list
from .events import Feed
from .replies import reply, require_method

#: Each call has a thread, and may wait on it for long.
CALLS_AT_ONCE = 256


class Api(Route):
    name, path, shared = "api", "/api", True

    @asynccontextmanager
    async def open(self, request: RouteRequest) -> AsyncIterator[ASGIApp]:
        yield _Operations(request.host)


class _Operations:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._feed = Feed(host)
        self._threads = anyio.CapacityLimiter(CALLS_AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, caller = Request(scope, receive), scope["stretto.caller"]
        name = scope["path"].removeprefix(_prefix(scope)).removeprefix(Api.path).strip("/")
        if name == "events" and request.method == "GET":
            await self._feed.stream(request, caller, send)
        else:
            response = await self._respond(name, request, caller)
            await response(scope, receive, send)

    async def _respond(self, name: str, request: Request, caller: Caller) -> Response:
        require_method(request.method, "GET" if name in ("", "openapi.json") else "POST")
        if name == "":
            return await self._answer(lambda: operation_list(self._host, caller))
        if name == "openapi.json":
            return await self._answer(lambda: openapi(self._host, caller, _prefix(request.scope)))
        body = await request.body()
        if body and request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise StrettoError("not_json", "Send the arguments as JSON, with `Content-Type: application/json`.")
        paged = request.query_params.get("paged") == "true"
        # After the body, all that can still be received is that the client has gone.
        gone = asyncio.ensure_future(request.receive())
        caller = replace(caller, has_left=gone.done)
        try:
            return await self._answer(lambda: self._host.call(name, _arguments(body), caller=caller, paged=paged))
        finally:
            gone.cancel()

    async def _answer(self, work: Callable[[], object]) -> Response:
        def run() -> Response:
            try:
                return reply(work())
            except KeyboardInterrupt as error:  # Raised in the event loop, a plugin's would end the server.
                raise RuntimeError("an operation was interrupted") from error

        if not self._threads.available_tokens:
            raise StrettoError("busy", f"{CALLS_AT_ONCE} calls are running already. Call again in a moment.")
        return await anyio.to_thread.run_sync(run, abandon_on_cancel=True, limiter=self._threads)


def _prefix(scope: Scope) -> str:
    """Where a host has mounted the app."""
    return str(scope["root_path"]).removesuffix(Api.path)


def _arguments(body: bytes) -> dict[str, Any]:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON value")

    try:
        arguments = json.loads(body.strip() or b"{}", parse_constant=refuse)
    except (ValueError, RecursionError) as error:
        raise StrettoError("invalid_json", f"The body cannot be read as JSON: {error}. Correct it.") from None
    if not isinstance(arguments, dict):
        raise StrettoError("invalid_json", 'The body must be an object of arguments, such as {"project_name": "todo"}.')
    return arguments
