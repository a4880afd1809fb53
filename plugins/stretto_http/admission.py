"""Who may come in: the checks of Host, Origin, token, rate and size that every request passes."""

import logging
import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from hashlib import sha256
from hmac import compare_digest
from ipaddress import ip_address
from typing import Any

import anyio
from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope

from stretto_hookspecs import Caller, StrettoError, count_json_values

from .rate_limits import DEFAULT_RATE, RateLimiter

logger = logging.getLogger("stretto")

#: The largest artifact fits, even with its non-ASCII characters escaped.
BODY_BYTES = 64 * 2**20
_BODY_VALUES = 1_000_000
_NAME = r"[a-z0-9_.-]+|\[[0-9a-f:.]+\]"
_HOST = re.compile(rf"({_NAME})(?::[0-9]+)?")


def is_loopback(name: str) -> bool:
    try:
        return ip_address(name.strip("[]")).is_loopback
    except ValueError:
        return name.lower() == "localhost"


class Admission:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        #: Looks a token up where it may be revoked at any time. It blocks.
        self._look_up: Callable[[str], Caller | None] | None = settings.get("identify")
        self._callers = [] if self._look_up else _callers_by_digest(settings.get("tokens"))
        self._names = _host_names(settings.get("allowed_hosts") or ())
        rate = settings.get("rate_limit", DEFAULT_RATE if self._look_up or self._names else 0)
        if not isinstance(rate, int) or not 0 <= rate <= 10**6:
            raise StrettoError("invalid_arguments", "A rate limit is 1 to 1,000,000 requests a second, or 0 for none.")
        self._limiter = RateLimiter(rate) if rate else None
        self._last_fault = ""
        #: Says that the server must stop. It blocks.
        self._until: Callable[[], bool] | None = settings.get("until")

    async def has_ended(self) -> bool:
        return self._until is not None and await anyio.to_thread.run_sync(self._until, abandon_on_cancel=True)

    def check_site(self, headers: Headers) -> None:
        """Host stops a page whose name was pointed at this machine, and Origin a page of any other site or port."""
        host = ",".join(headers.getlist("host")).lower()
        match = _HOST.fullmatch(host)
        if not match or not (match[1] in self._names or is_loopback(match[1])):
            raise StrettoError(
                "wrong_host", "This server does not answer to that Host. Use localhost, or allow the name at its start."
            )
        if any(origin.lower() not in (f"http://{host}", f"https://{host}") for origin in headers.getlist("origin")):
            raise StrettoError("wrong_origin", "A page of another origin cannot use this server.")

    async def identify(self, scope: Scope, token: str) -> Caller | None:
        digest = _digest(token) if token else None
        if self._limiter:
            self._limiter.count(scope, digest)
        if digest is None:
            return None
        holder = await self._holder(token)
        if self._limiter:
            self._limiter.note(scope, digest, holder is not None)
        return holder

    def holding(self, token: str) -> AbstractContextManager[None]:
        """Counts a request of a valid token as open."""
        return self._limiter.holding(_digest(token)) if self._limiter else nullcontext()

    async def still_holds(self, token: str) -> bool:
        try:
            return self._look_up is None or await self._holder(token) is not None
        except StrettoError:
            return False

    async def _holder(self, token: str) -> Caller | None:
        if self._look_up is None:
            digest = _digest(token)
            # Digests have one length, and all are compared, so the time tells nothing of any token.
            matches = [caller for known, caller in self._callers if compare_digest(known, digest)]
            return matches[0] if matches else None
        try:
            holder = await anyio.to_thread.run_sync(self._look_up, token, abandon_on_cancel=True)
        except StrettoError as fault:
            if fault.message != self._last_fault:
                logger.warning("Tokens cannot be checked: %s", fault.message)
            self._last_fault = fault.message
            # The cause may name the database, and this may be a stranger.
            raise StrettoError(fault.code, "The server cannot read its store. Nothing was done; try again.") from None
        self._last_fault = ""
        return holder


def token_in(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def limit_body(headers: Headers, receive: Receive) -> Receive:
    """Refuse a declared length at once, and an undeclared one as soon as too much has come."""
    received, is_json, chunks = 0, "json" in headers.get("content-type", "").lower(), list[bytes]()

    def check(size: int) -> None:
        if size > BODY_BYTES:
            raise StrettoError("too_large", f"A request's body is at most {BODY_BYTES >> 20} MiB. Send less at a time.")

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        if is_json and message["type"] == "http.request":
            chunks.append(message.get("body", b""))
            if not message.get("more_body"):
                if received > _BODY_VALUES:
                    await anyio.to_thread.run_sync(_check_values, b"".join(chunks))
                chunks.clear()
        return message

    check(int(headers.get("content-length", 0)))
    return counting


def _check_values(body: bytes) -> None:
    if count_json_values(body, _BODY_VALUES) > _BODY_VALUES:
        raise StrettoError(
            "too_large", f"A body holds at most {_BODY_VALUES:,} JSON values. Send less, or a document as one string."
        )


def _digest(token: str) -> str:
    return sha256(token.encode()).hexdigest()


def _callers_by_digest(tokens: object) -> list[tuple[str, Caller]]:
    if not (tokens and isinstance(tokens, Mapping) and all(isinstance(caller, Caller) for caller in tokens.values())):
        raise StrettoError("invalid_arguments", "The HTTP server needs `tokens`, which maps each token to its Caller.")
    if not all(isinstance(token, str) and re.fullmatch("[!-~]+", token) for token in tokens):
        raise StrettoError(
            "invalid_arguments",
            "A token goes in a header, so it is ASCII without spaces. `openssl rand -hex 32` makes one.",
        )
    return [(_digest(token), caller) for token, caller in tokens.items()]


def _host_names(allowed: Any) -> frozenset[str]:
    names = [str(name).lower() for name in ([allowed] if isinstance(allowed, str) else allowed)]
    if wrong := [name for name in names if not re.fullmatch(_NAME, name)]:
        raise StrettoError(
            "invalid_arguments",
            f"{wrong[0]!r} is not a host's name. Give one such as build.example.com or [2001:db8::1], "
            "without a scheme, a port or a wildcard.",
        )
    return frozenset(names)
