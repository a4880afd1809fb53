"""Making, listing and revoking tokens."""

import unicodedata
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call, StrettoError

from .keyring import DEFAULT_DAYS, Keyring, Kind, Token


def _as_stored(given: str) -> str:
    name = unicodedata.normalize("NFC", given.strip())
    if not (name and name.isprintable()):
        raise ValueError("a name must be printable, and not blank")
    return name


Name = Annotated[str, Field(max_length=64), AfterValidator(_as_stored)]


class Nothing(BaseModel, extra="forbid"):
    pass


class NewToken(Nothing):
    name: Name = Field(description="Its holder's, which the log and verdicts will carry")
    kind: Kind
    projects: list[Name] = Field(description='Their names, or "*" for all', min_length=1, max_length=1000)
    days: int = Field(DEFAULT_DAYS, description="How long it lasts", ge=1, le=3650)


class TokenId(Nothing):
    id: str = Field(max_length=12)


class Entry(TypedDict):
    id: str
    name: str
    kind: Kind
    projects: list[str]
    createdAt: str
    createdBy: str | None
    expiresAt: str | None
    revokedAt: str | None


class Created(Entry):
    token: str


class Entries(TypedDict):
    tokens: list[Entry]


class Info(TypedDict):
    kind: str
    name: str | None
    #: None without a team's token.
    projects: list[str] | None
    executor: str | None


def token_create(call: Call, args: NewToken) -> Created:
    projects = ["*"] if "*" in args.projects else list(dict.fromkeys(args.projects))
    token, secret = _keyring(call).create(args.name, args.kind, projects, args.days, call.caller)
    return {**_entry(token), "token": secret}


def token_list(call: Call, args: Nothing) -> Entries:
    return {"tokens": [_entry(token) for token in _keyring(call).tokens().values()]}


def token_revoke(call: Call, args: TokenId) -> Entry:
    return _entry(_keyring(call).revoke(args.id.lower(), call.caller))


def team_info(call: Call, args: Nothing) -> Info:
    caller = call.caller
    projects = None if caller.scope is None else list(caller.scope)
    return {"kind": caller.kind, "name": caller.name, "projects": projects, "executor": call.host.executor}


def _keyring(call: Call) -> Keyring:
    if not call.caller.reaches("*"):
        raise StrettoError("forbidden", "Managing tokens takes a person's token for all projects. Ask its holder.")
    return Keyring(call.host)


def _entry(token: Token) -> Entry:
    return {
        "id": token.id,
        "name": token.name,
        "kind": token.kind,
        "projects": list(token.projects),
        "createdAt": _timestamp(token.created_at),
        "createdBy": token.created_by,
        "expiresAt": None if token.expires_at is None else _timestamp(token.expires_at),
        "revokedAt": None if token.revoked_at is None else _timestamp(token.revoked_at),
    }


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
