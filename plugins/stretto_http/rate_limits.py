"""Quick refusals for those who ask too often. Each replica counts for itself, on its event loop."""

import math
import time
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import IPv6Address, IPv6Network

from starlette.types import Scope

from stretto_hookspecs import StrettoError

#: Requests a second, for one token.
DEFAULT_RATE = 50
_BURST_SECONDS = 10
_TOKENS_AT_AN_ADDRESS = 20
_WRONG_TOKENS_A_SECOND = 2
#: Streams and waiting calls. It keeps one token from taking every thread.
OPEN_AT_ONCE = 64
_REMEMBERED = 50_000


class _Buckets:
    """A token bucket for each key. The keys that were used longest ago are forgotten."""

    def __init__(self, rate: float, what: str) -> None:
        self._rate, self._what = rate, what
        #: Key → when its bucket will be full again.
        self._full_at: OrderedDict[str, float] = OrderedDict()

    def take(self, key: str) -> None:
        now = time.monotonic()
        debt = max(self._full_at.get(key, now) - now, 0) + 1 / self._rate
        if debt > _BURST_SECONDS:
            raise _refusal(f"{self._what}: the limit is {self._rate:g} a second.", debt - _BURST_SECONDS)
        self._full_at[key] = now + debt
        self._full_at.move_to_end(key)
        if len(self._full_at) > _REMEMBERED:
            self._full_at.popitem(last=False)

    def give_back(self, key: str) -> None:
        if key in self._full_at:
            self._full_at[key] -= 1 / self._rate


class RateLimiter:
    """Strangers are counted apart, so that their flood does not shut out the members who share their address."""

    def __init__(self, rate: int) -> None:
        self._tokens = _Buckets(rate, "Too many requests with this token")
        self._addresses = _Buckets(rate * _TOKENS_AT_AN_ADDRESS, "Too many requests from this address")
        self._strangers = _Buckets(rate, "Too many requests without a token from this address")
        self._guesses = _Buckets(_WRONG_TOKENS_A_SECOND, "Too many wrong tokens from this address")
        #: The digests of the tokens that were valid when last seen.
        self._members: set[str] = set()
        self._open = Counter[str]()

    def count(self, scope: Scope, digest: str | None) -> None:
        """Before the token is looked up, so that a flood does not reach the store."""
        address = _address(scope)
        if digest is None:
            self._strangers.take(address)
        elif digest in self._members:
            self._tokens.take(digest)
            self._addresses.take(address)
        else:
            self._guesses.take(address)

    def note(self, scope: Scope, digest: str, is_valid: bool) -> None:
        if is_valid and digest not in self._members:
            self._members.add(digest)
            self._guesses.give_back(_address(scope))
        elif not is_valid:
            self._members.discard(digest)

    @contextmanager
    def holding(self, digest: str) -> Iterator[None]:
        if self._open[digest] >= OPEN_AT_ONCE:
            raise _refusal(f"This token has {OPEN_AT_ONCE} requests open already.", 1)
        self._open[digest] += 1
        try:
            yield
        finally:
            self._open[digest] -= 1


def _address(scope: Scope) -> str:
    name = str((scope.get("client") or [""])[0])
    try:
        address = IPv6Address(name)
    except ValueError:
        return name
    # One machine often has a whole /64.
    return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))


def _refusal(cause: str, seconds: float) -> StrettoError:
    wait = math.ceil(seconds)
    return StrettoError("rate_limited", f"{cause} Nothing was done. Try again in {wait} s.", {"retryAfter": wait})
