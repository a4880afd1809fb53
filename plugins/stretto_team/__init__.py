"""A team's server and its client, tokens, and traces of runs. Every engine loads this module, so it stays small."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from stretto_hookspecs import Command, Operation, ProviderKind, ServeRequest, StrettoError, Transport, hookimpl

from .client import TeamClient

# An observer makes the engine decode every event on a second thread, so there is none unless traces are asked for.
if any(name.startswith("OTEL_") for name in os.environ):
    from .spans import stretto_on_event as stretto_on_event


class _TeamServer(Transport):
    """The HTTP server, for the holders of the store's tokens."""

    name = "team"

    async def serve(self, request: ServeRequest) -> None:
        http, request = _through_http(request)
        await http.serve(request)

    def asgi_app(self, request: ServeRequest) -> Callable[[Any, Any, Any], Awaitable[None]]:
        http, request = _through_http(request)
        return http.asgi_app(request)


def _through_http(request: ServeRequest) -> tuple[Transport, ServeRequest]:
    from .keyring import Keyring

    if request.host is None or "http" not in request.host.transports:
        raise StrettoError("unknown_transport", 'A team\'s server needs the plugin "http". See `stretto plugin list`.')
    keyring = Keyring(request.host)
    # Without allowed names, only this machine can reach it.
    if request.settings.get("allowed_hosts") and not keyring.tokens():
        raise StrettoError("no_tokens", "The store has no tokens. Make the first with `stretto token create`.")
    return request.host.transports["http"], replace(request, settings={**request.settings, "identify": keyring.holder})


@hookimpl
def stretto_transports() -> list[Transport]:
    return [_TeamServer()]


@hookimpl
def stretto_hooks() -> list[ProviderKind]:
    return [ProviderKind(name="team_clients", type=TeamClient)]


@hookimpl
def stretto_team_clients() -> list[TeamClient]:
    return [TeamClient()]


@hookimpl
def stretto_commands() -> list[Command]:
    token = Command(
        name="token",
        help="make, list or revoke the tokens of a team's server",
        configure=lambda parser: resolve_name(f"{__name__}.command:configure")(parser),
        run=lambda host, args: resolve_name(f"{__name__}.command:run")(host, args),
    )
    return [token]


@hookimpl
def stretto_operations() -> list[Operation]:
    def offer(name: str, description: str, **keys: Any) -> Operation:
        handler = f"{__name__}.operations:{name}"
        return Operation.deferred(handler, name=name, description=description, group="team", shared=True, **keys)

    return [
        offer("token_create", "Make a token for a team's server. It is shown this once.", access="person"),
        offer("token_list", "The tokens that have been made, without their secrets.", access="person", read_only=True),
        offer("token_revoke", "End a token, on every replica at once.", access="person"),
        offer("team_info", "Who the caller is taken for, and the executor in use.", access="worker", read_only=True),
    ]
