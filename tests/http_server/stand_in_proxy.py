"""A stand-in for a client's own credentials: a loopback proxy that adds the token, and changes nothing else."""

import asyncio
import re
from contextlib import closing, suppress
from urllib.parse import urlsplit

from http_server.rig import in_background

_REQUEST_LINE = re.compile(rb"\A[A-Z]+ \S+ HTTP/1\.1\r\n")


def adding_token(url, token):
    """Gives the proxy's URL."""
    header = f"Authorization: Bearer {token}\r\n".encode()

    async def copy(reader, writer):
        with closing(writer), suppress(ConnectionError):
            while chunk := await reader.read(2**16):
                writer.write(_REQUEST_LINE.sub(lambda line: line[0] + header, chunk))

    async def forward(from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        await asyncio.gather(copy(from_client, to_server), copy(from_server, to_client))

    async def serve(on_ready):
        with closing(await asyncio.start_server(forward, "127.0.0.1", 0)) as proxy:
            on_ready(f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
            await asyncio.Event().wait()

    return in_background(serve)
