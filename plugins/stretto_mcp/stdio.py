"""The stdio transport: the SDK's framing, over streams that nothing else can reach and that never hold up the exit."""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, BinaryIO, cast

import anyio
from mcp.server.stdio import stdio_server

from stretto_hookspecs import ServeRequest

from .streams import claim_streams
from .threads import in_thread

_LAST_REPLIES_SECONDS = 1


async def serve_stdio(request: ServeRequest) -> None:
    lines = cast("anyio.AsyncFile[str]", _Lines(*claim_streams()))
    async with stdio_server(lines, lines) as (incoming, outgoing):
        await request.server.run(incoming, outgoing, request.options)


class _Lines:
    """As much of an `anyio.AsyncFile` as the SDK uses. A read from a real one cannot be cancelled."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._unanswered: set[str] = set()

    async def __aiter__(self) -> AsyncIterator[str]:
        while raw := await in_thread(self._incoming.readline):
            line = raw.decode("utf-8-sig", errors="replace")
            # A subscription is answered only when it ends.
            if (message := _parse(line)).get("method") not in (None, "subscriptions/listen") and "id" in message:
                self._unanswered.add(str(message["id"]))
            yield line
        # The SDK drops every open call at the end of input, but a script that pipes requests in wants its replies.
        with anyio.move_on_after(_LAST_REPLIES_SECONDS):
            while self._unanswered:
                await anyio.sleep(0.01)

    async def write(self, line: str) -> None:
        await in_thread(lambda: self._send(line))
        if "method" not in (message := _parse(line)):
            self._unanswered.discard(str(message.get("id")))

    async def flush(self) -> None:
        """Each write has flushed already."""

    def _send(self, line: str) -> None:
        # If the client has gone, the end of input follows.
        with suppress(OSError):
            self._outgoing.write(line.encode())
            self._outgoing.flush()


def _parse(line: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(message := json.loads(line), dict):
            return message
    return {}
