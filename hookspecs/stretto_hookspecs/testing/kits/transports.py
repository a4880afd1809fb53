"""The contract of transports. Each serves in a process of its own, since it may take over stdin and stdout."""

import asyncio
import json
import multiprocessing
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, ClassVar, TextIO

import pytest

from ... import ServeRequest, Transport
from .base import PATIENCE_SECONDS, NamedContract, in_background, needs, outcome_of

_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "contract", "version": "1"}}


class TransportContract(NamedContract):
    """A transport carries a client's messages to a real MCP server, and serves until it is cancelled."""

    hook = "stretto_transports"
    #: A method `(message, stdin, stdout)` that sends one JSON-RPC message as a client would, and returns the reply.
    #: The streams are those of the serving process.
    exchange: ClassVar[Callable[[Any, str, TextIO, TextIO], str] | None] = None

    def test_it_serves_until_it_is_cancelled(self, provider: Transport) -> None:
        with _serving(provider):
            pass

    @needs("exchange")
    def test_a_client_reaches_the_server(self, provider: Transport) -> None:
        exchange = self.exchange
        assert exchange
        message = json.dumps({"jsonrpc": "2.0", "id": "一", "method": "initialize", "params": _HELLO})
        with _serving(provider) as streams:
            reply = json.loads(outcome_of(in_background(lambda: exchange(message, *streams)), "No reply came."))
        assert (reply["id"], reply["result"]["serverInfo"]["name"]) == ("一", "sample")


@contextmanager
def _serving(transport: Transport) -> Iterator[tuple[TextIO, TextIO]]:
    """Serve while the block lasts; then cancel, and see that it ends cleanly."""
    if not hasattr(os, "fork"):
        pytest.skip("This test needs `os.fork`.")
    server = import_module("mcp.server").Server("sample")
    request = ServeRequest(server=server, options=server.create_initialization_options())
    (its_input, our_output), (our_input, its_output) = os.pipe(), os.pipe()
    ours, its = multiprocessing.Pipe()

    def live() -> None:
        os.dup2(its_input, 0)
        os.dup2(its_output, 1)
        asyncio.run(_serve(transport, request, its))

    process = multiprocessing.get_context("fork").Process(target=live, daemon=True)
    process.start()
    os.close(its_input)
    os.close(its_output)
    with ours, its, os.fdopen(our_output, "w", 1, "utf-8") as stdin, os.fdopen(our_input, encoding="utf-8") as stdout:
        try:
            yield stdin, stdout
            ours.send("cancel")
            ending = ours.recv() if ours.poll(PATIENCE_SECONDS) else "It did not end when it was cancelled."
            assert ending is None, ending
        finally:
            process.kill()
            process.join()


async def _serve(transport: Transport, request: ServeRequest, test: Connection) -> None:
    try:
        serving = asyncio.ensure_future(transport.serve(request))
        while not (await asyncio.wait([serving], timeout=0.05))[0] and not test.poll():
            pass
        was_serving = serving.cancel()
        with suppress(asyncio.CancelledError):
            await serving
        test.send(None if was_serving else "It returned although no peer had gone away.")
    except Exception as error:
        test.send(f"It raised {error!r}.")
