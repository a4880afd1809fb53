"""The one HTTP server. Every engine loads this module, so the rest is imported on use."""

from __future__ import annotations

from typing import TYPE_CHECKING

from stretto_hookspecs import ServeRequest, Transport, hookimpl

if TYPE_CHECKING:
    from starlette.types import ASGIApp


class _Http(Transport):
    name = "http"

    async def serve(self, request: ServeRequest) -> None:
        from .listening import serve

        await serve(request)

    def asgi_app(self, request: ServeRequest) -> ASGIApp:
        from .app import App

        return App(request)


@hookimpl
def stretto_transports() -> list[Transport]:
    return [_Http()]
