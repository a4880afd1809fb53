"""`stretto serve`: the life of a server process, from its flags to its last signal."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlsplit

from pydantic import BaseModel

from stretto import Engine
from stretto_hookspecs import Caller, Host, Reload, ServeRequest, StrettoError, Transport

from . import HTTP_PORT
from .toolbox import Toolbox, groups_of, suggest
from .worker import find_worker

if TYPE_CHECKING:
    from .changes import ToolChanges

_TEAM = "team"
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGINT", "SIGHUP") if hasattr(signal, name)]


def serve(
    host: Host,
    groups: Collection[str],
    dispatch: str | None,
    project: str | None,
    transport: str,
    watched: Sequence[str] | None,
    listening: Mapping[str, Any],
) -> None:
    """Return when the client has gone or a signal has come. The caller then closes the engine.

    With `watched`, even if it is empty, the server reloads what is installed and those paths. `listening` holds the
    settings of a transport that has an address.
    """
    port = _serve(host, groups, dispatch, project, transport, watched, listening)
    if port is not None:
        print("The store has its first token, so this becomes a team's server.", file=sys.stderr, flush=True)
        # An engine that runs effects does so until it closes, which also ends the programs that it has started.
        cast(Engine, host).close()
        with Engine(host.data_dir, effects=False) as engine:
            _serve(engine, groups, None, None, _TEAM, watched, {**listening, "port": port})


def _serve(
    host: Host,
    groups: Collection[str],
    dispatch: str | None,
    project: str | None,
    transport: str,
    watched: Sequence[str] | None,
    listening: Mapping[str, Any],
) -> int | None:
    """Returns its port if it has stopped to become a team's server."""
    if project is not None and dispatch is None:
        raise StrettoError("invalid_arguments", "--project names the project of --dispatch. Give both, or neither.")
    if listening and transport == "stdio":
        raise StrettoError(
            "invalid_arguments", "--address, --port, --allow-host and --rate-limit need HTTP. Add --http."
        )
    # A launched agent that starts a server of its own is still its task's worker.
    if dispatch is None and os.environ.get("STRETTO_PROJECT"):
        dispatch = os.environ.get("STRETTO_DISPATCH") or None
    if dispatch is not None and watched is not None:
        print("A worker's server does not reload, since that would let it change its own run.", file=sys.stderr)
        watched = None
    # The paths come first: a plugin among them may bring the group or the transport that was asked for.
    with nullcontext() if watched is None else _reloading(host, watched) as changes:
        if transport == "http" and dispatch is None and _has_tokens(host):
            transport = _TEAM
        if transport == _TEAM and dispatch is not None:
            raise StrettoError("invalid_arguments", "A team's server is no one task's worker. Leave out --dispatch.")
        if transport not in host.transports:
            hint = suggest(transport, host.transports)
            raise StrettoError("unknown_transport", f'There is no transport "{transport}". {hint}')
        worker = None if dispatch is None else find_worker(host, dispatch, project)
        toolbox = Toolbox(host, [*groups, *_additional_groups(host)], worker)
        with _quick_imports():
            from .server import build_server
        server = build_server(toolbox)
        if changes:
            changes.attach(server)
        urls: list[str] = []
        if transport == "http":
            listening = {**_http_settings(worker.caller if worker else Caller(), urls), **listening}
            listening["until"] = None if worker else partial(_has_become_a_teams, host)
        elif transport == _TEAM:
            listening = {**_team_settings(host), **listening}
        options = server.create_initialization_options()
        request = ServeRequest(server=server, options=options, host=host, settings=listening)
        # A worker's server ends with its agent, which would cut a gate's command short. A team's only queues work.
        if dispatch is None and (transport != _TEAM or host.executor):
            host.start_effects()
        handlers, goes_on = {number: signal.getsignal(number) for number in _ENDING_SIGNALS}, False
        try:
            has_returned = asyncio.run(_serve_until_signalled(host.transports[transport], request))
            goes_on = has_returned and bool(listening.get("until"))
        finally:
            # Clients follow a closed stdin with SIGTERM, which must not stop the engine from ending its children.
            for number, handler in handlers.items():
                signal.signal(number, handler if goes_on else lambda *_: None)
    return urlsplit(urls[0]).port if goes_on else None


def names_in(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _additional_groups(host: Host) -> Iterator[str]:
    """Another server may read the same variable, so a name that is unknown here stops nothing."""
    for name in names_in(os.environ.get("ADDITIONAL_TOOL_GROUPS", "")):
        if name in (known := groups_of(host)):
            yield name
        else:
            print(f"ADDITIONAL_TOOL_GROUPS: there is no group {name!r}. {suggest(name, known)}", file=sys.stderr)


def _http_settings(caller: Caller, urls: list[str]) -> dict[str, Any]:
    def announce(url: str) -> None:
        urls.append(url)
        print(f"Serving MCP at {url}/mcp and the operations at {url}/api. Ctrl-C stops.", file=sys.stderr, flush=True)

    # Taken out, so that not even a program that a plugin starts by itself inherits it.
    token = os.environ.pop("STRETTO_TOKEN", "").strip()
    return {"port": HTTP_PORT, "on_ready": announce, **({"tokens": {token: caller}} if token else {"caller": caller})}


def _has_tokens(host: Host) -> bool:
    """Revoked ones count, or a team's server could come back from a restart as one that runs commands."""
    return _TEAM in host.transports and bool(host.call("token_list", caller=Caller.os_user("terminal"))["tokens"])


def _has_become_a_teams(host: Host) -> bool:
    try:
        return _has_tokens(host)
    except StrettoError:  # Nothing is run without the store, and a call says what is wrong with it.
        return False


def _team_settings(host: Host) -> dict[str, Any]:
    def announce(url: str) -> None:
        work = (
            f"Commands and agents are queued on {host.executor}, for `stretto worker`."
            if host.executor
            else "There is no executor (STRETTO_EXECUTOR), so commands, actions and agents wait: none is run here."
        )
        served = f"Serving a team: the studio at {url}, MCP at {url}/mcp and the operations at {url}/api."
        print(f"Only the tokens of `stretto token list` are taken. {work}\n{served}", file=sys.stderr, flush=True)

    return {"port": HTTP_PORT, "on_ready": announce}


@contextmanager
def _reloading(host: Host, paths: Sequence[str]) -> Iterator["ToolChanges"]:
    with _quick_imports():
        from .changes import ToolChanges
    from .saves import outcome_of, overview, tell

    changes = ToolChanges()

    def on_reload(save: Reload) -> None:
        if save.plugins:
            changes.announce()
        tell(outcome_of(save), sys.stderr)

    with host.watch(*paths, on_reload=on_reload):
        tell(overview(host), sys.stderr)
        yield changes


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


async def _serve_until_signalled(transport: Transport, request: ServeRequest) -> bool:
    """Whether it ended by itself."""
    serving = asyncio.create_task(transport.serve(request))
    for number in _ENDING_SIGNALS:
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
    with suppress(asyncio.CancelledError):
        await serving
    return not serving.cancelled()
