"""A team's tokens. They are a journal in the store, which holds only their hashes."""

import secrets
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Literal

from stretto_hookspecs import Caller, Event, Host, StrettoError

Kind = Literal["person", "agent"]

DEFAULT_DAYS = 90
_DAY = 24 * 3600


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    kind: Kind
    projects: tuple[str, ...]
    created_at: float
    created_by: str | None
    #: None for a token of an earlier release, until one of those is first used.
    expires_at: float | None
    revoked_at: float | None = None


class Keyring:
    def __init__(self, host: Host) -> None:
        self._journal = host.journal("team/tokens")
        self._lock = threading.Lock()
        self._by_id: dict[str, Token] = {}
        self._ids_by_hash: dict[str, str] = {}
        self._seq = 0
        self._looked_at = 0
        self._fault: StrettoError | None = None

    def create(self, name: str, kind: Kind, projects: Sequence[str], days: int, by: Caller) -> tuple[Token, str]:
        """The token's record, and the token itself."""
        id = secrets.token_hex(6)
        # The id in it says which one to revoke when a token turns up in the wrong place.
        secret = f"stretto_{id}_{secrets.token_hex(32)}"
        facts = {"id": id, "name": name, "kind": kind, "projects": list(projects), "sha256": _hash(secret)}
        self._journal.append(("created", {**facts, "expiresAt": time.time() + days * _DAY}), caller=by)
        return self.tokens()[id], secret

    def revoke(self, id: str, by: Caller) -> Token:
        token = self.tokens().get(id)
        if token is None:
            raise StrettoError("unknown_token", "No token has that id. See `stretto token list`.")
        if token.revoked_at is None:
            self._journal.append(("revoked", {"id": id}), caller=by)
        return self.tokens()[id]

    def tokens(self) -> dict[str, Token]:
        self._catch_up()
        return dict(self._by_id)

    def holder(self, secret: str) -> Caller | None:
        """As the store has it now. The lookup is by hash, so its time tells nothing of any token."""
        self._catch_up()
        token = self._by_id.get(self._ids_by_hash.get(_hash(secret), ""))
        if token is None or token.revoked_at is not None:
            return None
        if token.expires_at is None:
            self._date_old_tokens()
        elif token.expires_at <= time.time():
            return None
        return Caller(token.kind, token.name, "api" if token.kind == "person" else None, scope=token.projects)

    def _date_old_tokens(self) -> None:
        """Counted from now, so that an upgrade locks nobody out."""
        end = time.time() + DEFAULT_DAYS * _DAY
        if undated := [id for id, token in self.tokens().items() if token.expires_at is None]:
            self._journal.append(*(("dated", {"id": id, "expiresAt": end}) for id in undated))

    def _catch_up(self) -> None:
        asked_at = time.monotonic_ns()
        with self._lock:
            # One look at the store answers for all who were waiting when it began.
            if self._looked_at <= asked_at:
                began, self._fault = time.monotonic_ns(), None
                try:
                    self._read_news()
                except StrettoError as fault:
                    self._fault = fault
                self._looked_at = began
            if self._fault:
                raise StrettoError(self._fault.code, self._fault.message)

    def _read_news(self) -> None:
        if self._journal.last() != self._seq:
            # Whole, since a restored store may have other entries than those that were read.
            entries = self._journal.read()
            self._by_id = _replay(entries)
            self._ids_by_hash = {entry.data["sha256"]: entry.data["id"] for entry in entries if entry.type == "created"}
            self._seq = len(entries)


def _replay(entries: Sequence[Event]) -> dict[str, Token]:
    tokens: dict[str, Token] = {}
    for entry in entries:
        data, id = entry.data, entry.data["id"]
        if entry.type == "created":
            holder = data["name"], data["kind"], tuple(data["projects"])
            tokens[id] = Token(id, *holder, entry.at, entry.caller.name, data.get("expiresAt"))
        elif entry.type == "dated" and tokens[id].expires_at is None:
            tokens[id] = replace(tokens[id], expires_at=data["expiresAt"])
        elif entry.type == "revoked":
            tokens[id] = replace(tokens[id], revoked_at=entry.at)
    return tokens


def _hash(secret: str) -> str:
    # With 256 random bits there is nothing for a salt or a slow hash to protect.
    return sha256(secret.encode()).hexdigest()
