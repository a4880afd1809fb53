"""One entry of `mcpServers`: its spellings, its keys and their types."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from stretto_hookspecs import StrettoError

#: Other clients' spellings. In `host.transports`, "http" is the server's side.
_TYPES = {"stdio": "stdio", "sse": "sse", "http": "streamable-http", "streamablehttp": "streamable-http"}
_KEYS = {"transport": "type", "transportType": "type", "serverUrl": "url", "httpUrl": "url"}
_NAME = re.compile(r"\w(?:[\w .@/:-]{0,98}\w)?")
_WELL_KNOWN = re.compile(r"/\.well-known/(oauth-authorization-server|openid-configuration)")
_HEADER_NAME = re.compile(r"[!#-'*+.^_`|~0-9A-Za-z-]+")


def _as_text(value: Any) -> Any:
    """`"PORT": 8080` and `"DEBUG": true` mean their text."""
    return str(value).lower() if isinstance(value, int | float) else value


def _as_globs(value: Any) -> Any:
    return ["*"] if value is True else [] if value is False else [value] if isinstance(value, str) else value


def _as_words(value: Any) -> Any:
    return value.split() if isinstance(value, str) else value


_Text = Annotated[str, BeforeValidator(_as_text)]
_Globs = Annotated[list[str], BeforeValidator(_as_globs)]


class OAuth(BaseModel):
    model_config = ConfigDict(extra="forbid", alias_generator=to_camel)

    grant: Literal["authorization_code", "client_credentials"] = "authorization_code"
    issuer: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    scopes: Annotated[list[str] | None, BeforeValidator(_as_words)] = None
    redirect_uri: str | None = None
    callback_port: int | None = Field(default=None, ge=1, le=65535)
    auth_server_metadata_url: str | None = None

    @model_validator(mode="after")
    def _find_issuer(self) -> "OAuth":
        if self.auth_server_metadata_url and not self.issuer:
            self.issuer = _WELL_KNOWN.sub("", self.auth_server_metadata_url)
        return self


class Policy(BaseModel):
    """The keys of every entry, whatever its transport."""

    model_config = ConfigDict(extra="allow", alias_generator=to_camel)

    type: str
    timeout: float = Field(default=60, gt=0, le=3600)
    retries: int = Field(default=2, ge=0, le=10)
    disabled: bool = False
    repeatable: _Globs = []
    ask_first: _Globs = []
    description: str = ""


class _Program(Policy):
    command: str = Field(min_length=1)
    args: list[_Text] = []
    env: dict[str, _Text] = {}
    cwd: str = ""


class _Address(Policy):
    url: str
    headers: dict[str, _Text] = {}
    oauth: Annotated[OAuth | None, BeforeValidator(lambda value: {} if value is True else value or None)] = None


_MODELS: Mapping[str, type[Policy]] = {"stdio": _Program, "streamable-http": _Address, "sse": _Address}
_POLICY_KEYS = {to_camel(name) for name in Policy.model_fields}


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise fault("Its name must be up to 100 letters and digits, with only spaces and -_.@/: between them.")


def respelled(written: Any) -> dict[str, Any]:
    """The entry in our own spellings, without what is null."""
    if not isinstance(written, dict):
        raise fault('It must be an object, such as {"command": "…"} or {"url": "…"}.')
    entry = {_KEYS.get(key) or key: value for key, value in written.items() if value is not None}
    if entry.pop("enabled", True) in (False, "false"):
        entry["disabled"] = True
    return entry


def validate(entry: Mapping[str, Any]) -> Policy:
    """`entry` is respelled. Keys that belong to other clients, or to a plugin's transport, are let through."""
    kind = _type_of(entry)
    model = _MODELS.get(kind, Policy)
    _check_spelling(entry, [to_camel(name) for name in model.model_fields])
    try:
        return model.model_validate({**entry, "type": kind})
    except ValidationError as error:
        # Not str(error), which quotes the values.
        faults = (f'"{".".join(map(str, item["loc"]))}": {item["msg"]}' for item in error.errors()[:3])
        unit = " A timeout is in seconds." if error.errors()[0]["loc"] == ("timeout",) else ""
        raise fault(f"{'; '.join(faults)}.{unit}") from None


def for_transport(policy: Policy) -> dict[str, Any]:
    """What decides how the server is reached. A change to anything else keeps the connection."""
    config = policy.model_dump(by_alias=True, exclude_none=True, exclude=set(ignored_keys(policy)))
    return {key: value for key, value in config.items() if key == "type" or key not in _POLICY_KEYS}


def ignored_keys(policy: Policy) -> list[str]:
    return list(policy.model_extra or ()) if policy.type in _MODELS else []


def check_address(config: Mapping[str, Any]) -> None:
    """What can be judged only once the variables are filled in."""
    if not re.match(r"https?://[^\s/?#]+\S*$", config.get("url", ""), re.IGNORECASE):
        raise fault('"url" must be an address that starts with http:// or https://, without spaces.')
    for name, value in config.get("headers", {}).items():
        if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.strip().isprintable()):
            raise fault(f'The header "{name}" must be one line of ASCII.')
    oauth = config.get("oauth", {})
    # A secret goes only to an issuer that the person has named, never to one that the server names.
    needed = ["issuer", "clientId"] if "clientSecret" in oauth else []
    needed = ["issuer", "clientId", "clientSecret"] if oauth.get("grant") == "client_credentials" else needed
    if missing := [key for key in needed if not oauth.get(key)]:
        raise fault(f'"oauth" also needs {" and ".join(missing)}.')


def _type_of(entry: Mapping[str, Any]) -> str:
    if "type" in entry:
        kind = str(entry["type"]).strip()
        return _TYPES.get(re.sub(r"[-_ ]", "", kind.lower()), kind)
    if ("command" in entry) == ("url" in entry):
        _check_spelling(entry, ["type", "command", "url"])
        raise fault('It needs either "command" or "url", or a "type" that says how to reach it.')
    if "command" in entry:
        return "stdio"
    return "sse" if re.match(r"[^?#]*/sse/?($|[?#])", str(entry["url"])) else "streamable-http"


def _check_spelling(keys: Iterable[str], known: list[str]) -> None:
    """A misspelt `askFirst` that was ignored would let calls through unasked."""
    by_folded = {key.lower(): key for key in known}
    for key in keys:
        if key not in known and (near := get_close_matches(key[:50].strip().lower(), by_folded, 1, 0.8)):
            raise fault(f'There is no key "{key}". Did you mean "{by_folded[near[0]]}"?')


def fault(message: str) -> StrettoError:
    return StrettoError("invalid_server", message)
