"""What an exception means for a call: what to tell, whether to try again, and whether the tool may have run."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

import httpx2
from mcp.client.oauth import AuthorizationRequiredError, Challenge, OAuthError, OAuthUnavailableError
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from stretto_hookspecs import StrettoError

#: An internal error, and what a proxy says when the server behind it has gone or is silent.
_BROKEN_OFF = (-32603, -32000, -32001)


@dataclass(eq=False)
class Failure(Exception):
    message: str
    #: Another attempt could go better.
    is_transient: bool = False
    may_have_run: bool = False
    #: The next attempt needs a new connection.
    ends_connection: bool = False
    #: Nothing will help until a person has installed, corrected or logged in to something.
    needs_person: bool = False

    def about(self, server: str) -> str:
        return self.message.replace("mcp login SERVER", f"mcp login {shlex.quote(server)}")


class Ended(Exception):
    """The server closed its side."""


class Rejected(httpx2.RequestError):
    """An HTTP status that the SDK would not tell us."""

    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(f"HTTP {response.status_code}", request=response.request)
        self.response = response


def failure_of(error: BaseException) -> Failure:
    if isinstance(error, Failure):
        return error
    parts = list(_parts(error))
    failure = _judge(next(part for part in parts if not isinstance(part, BaseExceptionGroup)))
    notes = (note for part in parts for note in getattr(part, "__notes__", ()))
    failure.message = " ".join([failure.message, *notes])
    return failure


def _parts(error: BaseException) -> Iterator[BaseException]:
    yield error
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _parts(inner)


def _judge(error: BaseException) -> Failure:
    if isinstance(error, ConnectionClosedError) and isinstance(error.__cause__, httpx2.RequestError):
        error = error.__cause__
    match error:
        case StrettoError(message=message):
            return Failure(message, needs_person=True)
        case AuthorizationRequiredError(challenge=Challenge(insufficient_scope=True, scopes=scopes)) if scopes:
            # A login has no challenge to go by, and would ask for the same scopes again.
            advice = 'A person adds those to "scopes" in its "oauth", and runs `stretto mcp login SERVER`.'
            return Failure(f"It needs the scopes {json.dumps(scopes)}. {advice}", needs_person=True)
        case AuthorizationRequiredError():
            return Failure("It needs a login. A person gives it with `stretto mcp login SERVER`.", needs_person=True)
        case OAuthUnavailableError():
            return Failure(f"Its authorization server is unavailable ({error}).", is_transient=True)
        case OAuthError():
            return Failure(f'OAuth failed ({error}). Correct its "oauth".', needs_person=True)
        case Rejected(response=response) | httpx2.HTTPStatusError(response=response):
            return _judge_status(response)
        case SessionNotFoundError():
            return Failure("It has forgotten the session.", is_transient=True, ends_connection=True)
        case httpx2.ConnectError() | httpx2.ConnectTimeout():
            message = f'It cannot be reached ({str(error) or "no answer"}). Start it, or correct its "url".'
            return Failure(message, is_transient=True, ends_connection=True)
        case Ended() | ConnectionClosedError() | httpx2.RequestError() | ConnectionError():
            return Failure("It closed the connection.", is_transient=True, may_have_run=True, ends_connection=True)
        case MCPError(code=code, message=message):
            return Failure(f"It answered with error {code}: {message}", may_have_run=code in _BROKEN_OFF)
    # Such as an answer that cannot be read.
    return Failure(f"{type(error).__name__}: {error}", may_have_run=True)


def is_lost_session(response: httpx2.Response) -> bool:
    """The protocol says 404, but many servers say 400 about a session from before they were restarted."""
    return response.status_code in (400, 404) and "mcp-session-id" in response.request.headers


def _judge_status(response: httpx2.Response) -> Failure:
    status = response.status_code
    answer = f"It answered HTTP {status} {response.reason_phrase}."
    if status in (401, 403):
        advice = 'Give it a valid key in "headers", or add "oauth": true and run `stretto mcp login SERVER`.'
        return Failure(f"{answer} {advice}", needs_person=True)
    if is_lost_session(response):
        return Failure(answer, is_transient=True, ends_connection=True)
    if status == 429 or status >= 500:
        # A gateway cannot tell whether the server behind it acted.
        return Failure(answer, is_transient=True, may_have_run=status != 429)
    return Failure(f'{answer} Correct its "url" or its "type".')
