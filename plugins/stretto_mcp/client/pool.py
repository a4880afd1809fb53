"""An engine's connections, on one background loop, and the rule for trying again."""

import asyncio
import atexit
import logging
import random
import threading
import time
from collections.abc import Awaitable, Callable, Collection, Coroutine
from concurrent.futures import Future
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import mcp_types as types

from stretto_hookspecs import ConnectRequest, Host, StrettoError, ToolRequest, ToolResult, Work

from .catalog import Server
from .connection import Connection
from .failures import Failure
from .results import as_result

T = TypeVar("T")
_FIRST_DELAY, _LONGEST_DELAY = 0.25, 8.0
#: `Work` can only be asked whether it is cancelled.
_POLL_SECONDS = 0.05

# The SDK logs a traceback for each stray line of a server, which would reach the terminal unmasked.
logging.getLogger("mcp.client").addHandler(logging.NullHandler())


def delay_before(retry: int) -> float:
    """Half of it is random, so that callers that failed together do not return together."""
    return min(_FIRST_DELAY * 2.0 ** (retry - 1), _LONGEST_DELAY) * random.uniform(0.5, 1)


class Pool:
    def __init__(self, host: Host) -> None:
        self._host = host
        #: Identity → its latest connection. Any thread may read this; only the loop changes it.
        self.connections: dict[str, Connection] = {}
        self._alive: set[Connection] = set()
        self._lock = threading.Lock()
        self._is_closed = False
        self._loop, self._stop = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="stretto-mcp-client", daemon=True)
        self._thread.start()
        host.on_close(self.close)
        atexit.register(self.close)

    def tools(self, server: Server, folder: Path, work: Work) -> list[types.Tool]:
        async def attempt(number: int) -> list[types.Tool]:
            return await self._connection(server, folder).tools(server.policy.timeout)

        try:
            return self.wait(self._persist(attempt, server, is_repeatable=True), work)
        except Failure as failure:
            raise StrettoError("server_failed", failure.about(server.name)) from None

    def call(self, server: Server, request: ToolRequest) -> ToolResult:
        """The caller's timeout is for the whole call; the server's is for each attempt."""
        tool, attempts = request.tool, 0
        is_repeatable = tool.read_only or tool.idempotent or request.repeatable
        deadline = time.monotonic() + request.timeout if request.timeout else float("inf")

        async def attempt(number: int) -> types.CallToolResult:
            nonlocal attempts
            attempts = number
            timeout = deadline - time.monotonic() if request.timeout else server.policy.timeout
            return await self._connection(server, request.scope.folder).call(tool.name, request.arguments, timeout)

        try:
            result = self.wait(self._persist(attempt, server, is_repeatable, deadline), request.scope.work, deadline)
        except Failure as failure:
            return ToolResult(error=failure.about(server.name), attempts=attempts, may_have_run=failure.may_have_run)
        return as_result(result, attempts)

    def submit(self, job: Coroutine[Any, Any, T]) -> Future[T]:
        with self._lock:
            if self._is_closed:
                job.close()
                raise StrettoError("closed", "The engine has been closed. Open another.")
            return asyncio.run_coroutine_threadsafe(job, self._loop)

    def wait(self, job: Coroutine[Any, Any, T], work: Work, deadline: float = float("inf")) -> T:
        future = self.submit(job)
        try:
            while True:
                try:
                    return future.result(_POLL_SECONDS)
                except TimeoutError:
                    if future.done():
                        return future.result()
                if work.cancelled():
                    raise Failure("The call was cancelled.", may_have_run=True)
                if time.monotonic() > deadline + 1:
                    raise Failure('It did not connect in time. Give a longer "timeout".', may_have_run=True)
        finally:
            future.cancel()

    def keep_only(self, identities: Collection[str]) -> None:
        """End the other connections, each once its calls have."""

        async def retire() -> None:
            for identity in self.connections.keys() - identities:
                self.connections.pop(identity).retire()

        self.submit(retire())

    def close(self) -> None:
        with self._lock:
            if not self._is_closed:
                self._is_closed = True
                self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        atexit.unregister(self.close)

    def _run(self) -> None:
        async def serve() -> None:
            await self._stop.wait()
            for connection in self._alive:
                connection.close()
            await asyncio.gather(*(connection.life for connection in self._alive))

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(serve())

    def _connection(self, server: Server, folder: Path) -> Connection:
        connection = self.connections.get(server.identity)
        if connection is None or connection.is_over:
            if self._is_closed:
                raise Failure("The engine has been closed.")
            host = self._host
            request = ConnectRequest(server=server.name, config=server.config, data_dir=host.data_dir, folder=folder)
            connection = new = Connection(host.transports[server.policy.type], request, server.policy.timeout)
            self.connections[server.identity] = new
            self._alive.add(new)
            new.life.add_done_callback(lambda _: self._alive.discard(new))
        return connection

    async def _persist(
        self, attempt: Callable[[int], Awaitable[T]], server: Server, is_repeatable: bool, deadline: float = 1e18
    ) -> T:
        for number in count(1):
            try:
                return await attempt(number)
            except Failure as failure:
                delay = delay_before(number)
                is_safe = is_repeatable or not failure.may_have_run
                has_room = number <= server.policy.retries and time.monotonic() + delay < deadline
                if not (failure.is_transient and is_safe and has_room):
                    raise
            await asyncio.sleep(delay)
        raise AssertionError
