"""Who is behind a request: the agent that calls, and the person who would answer a form."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mcp.server import ServerRequestContext
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from starlette.types import Scope

from stretto_hookspecs import Caller

_AGENT, _PERSON = "stretto.mcp.agent", "stretto.mcp.person"
_CHANNEL = "elicitation"


def with_identity(scope: Scope, settings: Mapping[str, Any]) -> Scope:
    """A request over HTTP, with what its token means here. A model makes the calls, even with a person's token."""
    holder: Caller = scope["stretto.caller"]
    person = None
    if holder.kind == "person":
        person = replace(holder, channel=_CHANNEL)
    elif holder.scope is None and not settings.get("allowed_hosts"):
        # Only where every client is on this machine can a form's answer be taken for this account's.
        person = Caller.os_user(_CHANNEL)
    # With this the SDK keeps a session to the caller that opened it.
    user = AuthenticatedUser(AccessToken(token="", client_id=repr(holder), scopes=[]))
    # On a team's server an assistant keeps the token's projects, and the name of the person whose assistant it is.
    assistant = Caller() if holder.scope is None else Caller(name=holder.name, scope=holder.scope)
    return {**scope, "user": user, _AGENT: holder if holder.kind == "agent" else assistant, _PERSON: person}


def agent_of(ctx: ServerRequestContext[Any]) -> Caller:
    """Over stdio, the server was started in the assistant's folder."""
    agent: Caller = _scope(ctx).get(_AGENT) or Caller().here()
    return agent


def person_of(ctx: ServerRequestContext[Any]) -> Caller | None:
    person: Caller | None = _scope(ctx).get(_PERSON, Caller.os_user(_CHANNEL))
    return person


def _scope(ctx: ServerRequestContext[Any]) -> Mapping[str, Any]:
    return getattr(ctx.request, "scope", {})
