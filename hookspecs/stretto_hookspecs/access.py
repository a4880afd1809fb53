"""What a program that Stretto starts may reach: no store, and if it is an agent, its own dispatch."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from types import MappingProxyType
from typing import Any, cast

from .errors import StrettoError
from .events import Caller
from .operations import Host, ServeRequest
from .routes import Route
from .secrets import is_secret_name, known_secrets

_OWN_VARIABLES = "STRETTO_(?:STORE|EXECUTOR|URL|TOKEN|ALLOW_HTTP)"
#: A URL's scheme → the variables that its client library reads. With another store they are the project's own.
_LIBRARY_VARIABLES = {"postgresql": "PG[A-Z]+", "postgres": "PG[A-Z]+", "temporal": r"TEMPORAL_\w+"}
#: The URLs of the stores and executors of this process's open engines.
_in_use: list[str | None] = []


@contextmanager
def withholding(url: str | None) -> Iterator[None]:
    """For as long as an engine is open, `program_environment` leaves out what leads to this URL."""
    _in_use.append(url)
    try:
        yield
    finally:
        _in_use.remove(url)


def program_environment() -> dict[str, str]:
    """This process's environment, without what leads to its store, its executor or a team's server."""
    used = {url for url in (*_in_use, os.getenv("STRETTO_STORE"), os.getenv("STRETTO_EXECUTOR")) if url}
    names = "|".join([_OWN_VARIABLES, *filter(None, (_LIBRARY_VARIABLES.get(url.partition(":")[0]) for url in used))])
    kept = dict(os.environ)
    withheld = {name: kept.pop(name) for name in list(kept) if re.fullmatch(names, name)}
    if not withheld and used <= {"sqlite:"}:
        return kept
    # A container is often given the same password under a second name.
    secrets = known_secrets({**withheld, **{f"URL{index}": url for index, url in enumerate(used)}})
    return {
        name: value
        for name, value in kept.items()
        if not ("://" in value and value in used) and not (value in secrets and is_secret_name(name, setting=True))
    }


@contextmanager
def dispatch_access(host: Host, project: str, dispatch: str) -> Iterator[dict[str, str]]:
    """Serve one dispatch's worker on loopback, and give the variables with which `stretto` reaches it.

    The token in them holds until the dispatch or the block ends. `Work.run` does this for an agent's program.
    """
    import asyncio
    from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
    from secrets import compare_digest, token_urlsafe

    if "http" not in host.transports:
        raise StrettoError("unknown_transport", 'With this store, agents need the plugin "http". Switch it on.')
    # The prefix tells a client that a refusal of this token means that the dispatch has ended.
    token, worker = f"dispatch_{token_urlsafe(32)}", Caller.worker(project, dispatch)

    def identify(given: str) -> Caller | None:
        if not compare_digest(given.encode(), token.encode()):
            return None
        running = host.call("run_policy", {"project_name": project}, caller=worker, paged=False)["running"]
        return worker if any(entry["dispatchId"] == dispatch for entry in running) else None

    address: Future[str] = Future()
    done: Future[None] = Future()

    async def serve() -> None:
        settings = {"identify": identify, "rate_limit": 0, "on_ready": address.set_result}
        request = ServeRequest(host=cast(Host, _OperationsOnly(host)), settings=settings)
        serving = asyncio.create_task(host.transports["http"].serve(request))
        asyncio.wrap_future(done).add_done_callback(lambda _: serving.cancel())
        with suppress(asyncio.CancelledError):
            await serving

    with ThreadPoolExecutor(1, f"stretto-{dispatch}") as thread:
        server = thread.submit(asyncio.run, serve())
        try:
            wait([cast(Future[Any], address), server], return_when=FIRST_COMPLETED)
            if server.done():
                server.result()
            yield {"STRETTO_URL": address.result(0), "STRETTO_TOKEN": token}
        finally:
            done.set_result(None)


class _OperationsOnly:
    """A host without the studio or any other plugin's route."""

    routes: Mapping[str, Route] = MappingProxyType({})

    def __init__(self, host: Host) -> None:
        self._host = host

    def __getattr__(self, name: str) -> Any:
        return getattr(self._host, name)

    def on_close(self, callback: Callable[[], object]) -> None:
        """The server ends before the engine does, which would otherwise keep one callback for each launch."""
