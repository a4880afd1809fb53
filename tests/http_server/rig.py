"""The server on a real loopback socket, served by a thread of the test's process."""

import asyncio
import json
import os
import re
import socket
import subprocess
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager, suppress
from threading import Thread

import httpx2
import uvicorn
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from starlette.applications import Starlette
from starlette.routing import Mount

from mcp_plugin.clients import LEGACY, connect
from stretto_hookspecs import Caller, ServeRequest
from support import STRETTO

AGENT, PERSON, WORKER = "token-of-the-agent", "token-of-the-person", "token-of-the-worker"
TOKENS = {AGENT: Caller(), PERSON: Caller.person("reviewer"), WORKER: Caller.worker("p", "dispatch-001")}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def client_of(url, token=AGENT):
    # It speaks no TLS, and loading the certificates would take longer than most tests.
    return httpx2.Client(base_url=url, headers=bearer(token) if token else {}, timeout=20, verify=False)


@contextmanager
def in_background(serve):
    """Run `serve(on_ready)` and give what it passes to `on_ready`. Then cancel it, as Ctrl+C would."""
    ready, ended = Future(), Future()

    async def main():
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        with suppress(asyncio.CancelledError):
            await serve(lambda value: ready.set_result((value, lambda: loop.call_soon_threadsafe(task.cancel))))

    def run():
        try:
            ended.set_result(asyncio.run(main()))
        except BaseException as error:
            (ended if ready.done() else ready).set_exception(error)

    Thread(target=run, daemon=True).start()
    value, cancel = ready.result(20)
    try:
        yield value
    finally:
        cancel()
        ended.result(20)


def serving(engine, **settings):
    """Gives the server's URL."""

    def serve(on_ready):
        request = ServeRequest(host=engine, settings={"tokens": TOKENS, "on_ready": on_ready, **settings})
        return engine.transports["http"].serve(request)

    return in_background(serve)


def refused(response):
    return response.status_code, response.json()["error"]["code"]


@contextmanager
def following(client, path="/api/events", headers=None, **query):
    """Gives the stream's events, each with its `id` if it has one."""

    def events(lines):
        fields = {}
        for line in lines:
            name, _, value = line.partition(": ")
            fields[name] = value
            if not line and "data" in fields:
                yield {**json.loads(fields["data"]), **({"id": int(fields["id"])} if "id" in fields else {})}
                fields = {}

    with client.stream("GET", path, params=query, headers=headers) as response:
        assert response.status_code == 200, response.read()
        assert response.headers["content-type"].startswith("text/event-stream")
        yield events(response.iter_lines())


@contextmanager
def process(*words, **environment):
    """A real `stretto … --http`. Gives the process, its URL, and the token if it made one."""
    command = [*STRETTO, *words, "--http", "--port", "0"]
    with subprocess.Popen(command, env={**os.environ, **environment}, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = ""
            while "Serving" not in said:
                line = server.stderr.readline()
                assert line, said
                said += line
            token = re.search(r"^Token: (\S+)$", said, re.MULTILINE)
            yield server, re.search(r"(http://\S+)/mcp", said)[1], token and token[1]
        finally:
            server.kill()


def hosted(engine, prefix):
    """The HTTP API mounted in a host's own app and server, which forward no lifespan event. Gives its URL."""
    app = Starlette(routes=[Mount(prefix, engine.asgi_app(tokens=TOKENS))])

    async def serve(on_ready):
        server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            running = asyncio.create_task(server.serve([listener]))
            on_ready(f"http://127.0.0.1:{listener.getsockname()[1]}{prefix}")
            try:
                await asyncio.shield(running)
            finally:
                server.should_exit = True
                await running

    return in_background(serve)


@asynccontextmanager
async def streamable(url, token):
    async with (
        httpx2.AsyncClient(headers=bearer(token), timeout=30, verify=False) as http,
        streamable_http_client(f"{url}/mcp", http_client=http) as streams,
    ):
        yield streams


def assistant_at(url, way, token=AGENT, **options):
    """The SDK's client. `way` is a version of the protocol, for streamable HTTP, or "sse"."""
    if way == "sse":
        return connect(sse_client(f"{url}/sse", headers=bearer(token)), LEGACY, **options)
    return connect(streamable(url, token), way, **options)
