"""Serves the HTTP API on a socket, until it is cancelled or the setting `until` holds."""

import asyncio
import errno
import os
import secrets
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import uvicorn

from stretto_hookspecs import Caller, ServeRequest, StrettoError

from .admission import is_loopback
from .app import App

_TOKEN_CHARACTERS = 16
_UNTIL_SECONDS = 0.25
_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


async def serve(request: ServeRequest) -> None:
    settings = dict(request.settings)
    address = str(settings.get("address") or "127.0.0.1").strip("[]")
    if not is_loopback(address):
        _check_exposure(address, settings)
    made_token = None if settings.get("tokens") or settings.get("identify") else secrets.token_urlsafe(32)
    if made_token:
        settings["tokens"] = {made_token: settings.get("caller") or Caller()}
    app = App(replace(request, settings=settings))
    with _listen(address, settings.get("port") or 0) as listener:
        server = _Server(app)
        serving = asyncio.create_task(server.serve([listener]))
        try:
            if made_token:
                print(f"Token: {made_token}", file=sys.stderr, flush=True)
            # The socket listens already, so whoever connects now waits in its backlog.
            if on_ready := settings.get("on_ready"):
                on_ready(_url(listener))
            while not (serving.done() or await app.has_ended()):
                await asyncio.wait([serving], timeout=_UNTIL_SECONDS if settings.get("until") else None)
        finally:
            app.stop()
            server.stopping.set()
            await serving


class _Server(uvicorn.Server):
    """It leaves signals and logging to the program, and sleeps while it is idle."""

    def __init__(self, app: App) -> None:
        config = uvicorn.Config(
            app,
            interface="asgi3",
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            # uvicorn reads the proxies' addresses from it. Otherwise any local client could choose its own.
            proxy_headers="FORWARDED_ALLOW_IPS" in os.environ,
            timeout_graceful_shutdown=1,
        )
        super().__init__(config)
        self.stopping = asyncio.Event()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def main_loop(self) -> None:
        await self.stopping.wait()


def _check_exposure(address: str, settings: Mapping[str, Any]) -> None:
    tokens = settings.get("tokens")
    has_tokens = settings.get("identify") or (tokens and all(len(token) >= _TOKEN_CHARACTERS for token in tokens))
    if not (has_tokens and settings.get("allowed_hosts")):
        own = f"tokens (`stretto token create`, or one of {_TOKEN_CHARACTERS} characters or more in STRETTO_TOKEN) and "
        raise StrettoError(
            "unsafe_address",
            f"Other machines could reach {address}. That takes {'' if settings.get('identify') else own}the names that "
            "clients will use (--allow-host). Or listen on 127.0.0.1.",
        )


def _listen(address: str, port: object) -> socket.socket:
    if not isinstance(port, int) or not 0 <= port < 2**16:
        raise StrettoError("invalid_arguments", f"A port is a number from 0 (any free one) to 65535, not {port!r}.")
    try:
        listener = socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = f"Port {port} of {address} is in use. Stop what listens there, or choose another with --port."
            raise StrettoError("port_in_use", message) from None
        message = f"Cannot listen on port {port} of {address}: {error.strerror}. Choose another address or port."
        raise StrettoError("cannot_listen", message) from None
    # Connections inherit this. Without it, a body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    address = _WILDCARDS.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
