"""`stretto serve`: the life of a server process, from its flags to its last signal."""

import asyncio
import gc
import os
import signal
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel

from stretto_hookspecs import Host, ServeRequest, StrettoError, Transport

from .toolbox import Toolbox
from .worker import find_worker

_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGINT", "SIGHUP") if hasattr(signal, name)]


def serve(host: Host, groups: Collection[str], dispatch: str | None, project: str | None) -> None:
    """Return when the client has gone or a signal has come. The caller then closes the engine."""
    if project is not None and dispatch is None:
        raise StrettoError("invalid_arguments", "--project names the project of --dispatch. Give both, or neither.")
    # A launched agent that starts a server of its own is still its task's worker.
    if dispatch is None and os.environ.get("STRETTO_PROJECT"):
        dispatch = os.environ.get("STRETTO_DISPATCH") or None
    toolbox = Toolbox(host, groups, None if dispatch is None else find_worker(host, dispatch, project))
    with _quick_imports():
        from .server import build_server
    server = build_server(toolbox)
    request = ServeRequest(server=server, options=server.create_initialization_options())
    # A worker's server ends with its agent, which would cut a gate's command short.
    if dispatch is None:
        host.start_effects()
    try:
        asyncio.run(_serve_until_signalled(host.transports["stdio"], request))
    finally:
        # Clients follow a closed stdin with SIGTERM, which must not stop the engine from ending its children.
        for number in _ENDING_SIGNALS:
            signal.signal(number, lambda *_: None)


@contextmanager
def _quick_imports() -> Iterator[None]:
    """The SDK defines hundreds of models, of which a server uses a few, and leaves no garbage worth looking for."""
    gc.disable()
    BaseModel.model_config["defer_build"] = True
    try:
        yield
    finally:
        del BaseModel.model_config["defer_build"]
        gc.freeze()
        gc.enable()


async def _serve_until_signalled(transport: Transport, request: ServeRequest) -> None:
    serving = asyncio.create_task(transport.serve(request))
    for number in _ENDING_SIGNALS:
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
    with suppress(asyncio.CancelledError):
        await serving
