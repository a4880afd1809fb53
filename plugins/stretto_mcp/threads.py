"""Blocking work that can be walked away from."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    """Run `work` on a daemon thread of its own: in a pool, long waits would hold up other calls, and the exit."""
    future: Future[T] = Future()

    def run() -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)
        except BaseException as error:
            # Raised in the event loop, a plugin's KeyboardInterrupt would end the server.
            future.set_exception(RuntimeError(repr(error)))

    Thread(target=run, name="stretto-mcp", daemon=True).start()
    return await asyncio.wrap_future(future)
