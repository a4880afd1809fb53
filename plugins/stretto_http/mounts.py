"""The life of one route: opened by its first request, and kept apart from the others when it fails."""

import asyncio
import logging
from contextlib import suppress
from contextvars import Context

import anyio
from starlette.types import ASGIApp, Receive, Scope, Send

from stretto_hookspecs import Route, RouteRequest, StrettoError

logger = logging.getLogger("stretto")

STOPPING = "The server, or this route of it, is stopping. Connect again."


class Mount:
    def __init__(self, route: Route, request: RouteRequest) -> None:
        self.route = route
        self._app: ASGIApp | None = None
        self._fault: StrettoError | None = None
        self._settled = asyncio.Event()
        self._stopping = asyncio.Event()
        self._requests: set[anyio.CancelScope] = set()
        # A task of its own, since a task group must be left by the task that entered it, and outlives a request.
        self.holder = asyncio.create_task(self._hold(request), context=Context())

    @property
    def is_spent(self) -> bool:
        """It has closed without a fault, as when its event loop ended, so it may be opened anew."""
        return self.holder.done() and self._fault is None

    def stop(self) -> None:
        """End its requests, streams too, and then close it. It may be called from any thread."""
        with suppress(RuntimeError):  # Its loop has ended, and closed it.
            self.holder.get_loop().call_soon_threadsafe(self._stop)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with anyio.CancelScope() as request:
            self._requests.add(request)
            try:
                await self._settled.wait()
                if self._fault:
                    # The cause is not for strangers on a public route.
                    cause = self._fault.message if scope["stretto.caller"] else "See the server's log."
                    raise StrettoError("route_failed", f'The route "{self.route.name}" has been disabled. {cause}')
                if self._app:
                    return await self._app(scope, receive, send)
            finally:
                self._requests.discard(request)
        raise StrettoError("closed", STOPPING)

    def _stop(self) -> None:
        self._stopping.set()
        for request in self._requests:
            request.cancel()

    async def _hold(self, request: RouteRequest) -> None:
        try:
            async with self.route.open(request) as self._app:
                self._settled.set()
                # Where no lifespan event comes, the loop's end cancels this, and the route is still left in order.
                with suppress(asyncio.CancelledError):
                    await self._stopping.wait()
                self._app = None
                self._stop()
        except (Exception, SystemExit) as error:
            self._fault = error if isinstance(error, StrettoError) else StrettoError("internal", f"{error!r}")
            logger.warning('The route "%s" is disabled: %s', self.route.name, self._fault)
            logger.debug("Its traceback", exc_info=True)
        finally:
            self._app = None
            self._settled.set()
