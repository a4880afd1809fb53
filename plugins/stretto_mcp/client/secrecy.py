"""Tells which parts of an entry are secret, and hides them from a page that edits it."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any
from urllib.parse import unquote

from stretto_hookspecs import find_secrets, is_secret_name

from .entries import fault
from .variables import REFERENCE, map_texts

MASK = "[secret]"
#: Server address → the OAuth access token that this process last sent there.
ACCESS_TOKENS: dict[str, str] = {}

_SCHEME = re.compile(r"^\s*(?:bearer|basic|token)\s+", re.IGNORECASE)
_SETTINGS = {"true", "false", "none", "oauth", "basic", "bearer"}
_ORDINARY_VARIABLES = {"HOME", "USER", "USERNAME", "LOGNAME", "PATH", "LANG", "TERM", "HOSTNAME"}
#: Masking every "1" or "debug" would wreck results.
_SHORTEST_UNNAMED = 8
#: A word or a small number, as a person would write it and a generator of keys would not.
_WORD = r"(?:[A-Z]?[a-z]{1,15}(?:[A-Z][a-z]{2,15}){0,2}\d{0,2}|[A-Z]{1,6}\d{0,2}|\d{1,5})"
_WORDS = rf"{_WORD}(?:[ ./_-]{_WORD}){{0,7}}"
#: A longer path may itself give access, as a webhook's does.
_ADDRESS = rf"https?://{_WORD}(?:[.-]{_WORD})*(?::\d+)?(?:/api)?(?:/v\d+)?(?:/mcp)?/?"
_OWNER_AND_NAME = r"[a-z][a-z\d._-]*/[a-z][a-z\d._-]*"
_SETTING_NAME = re.compile(
    r"(?:^|[_-])(?:repo|repository|owner|org|organi[sz]ation|project|workspace|team|branch|region|zone|host|domain"
    r"|url|endpoint|namespace|cluster|bucket|database|schema|model|environment|user|locale)(?:_?name)?$",
    re.IGNORECASE,
)
_SIGNING_IN = re.compile(r"auth(?!or(?!i))|cookie", re.IGNORECASE)


def from_environment(read: Mapping[str, str | None], entry: Mapping[str, Any]) -> Iterator[str]:
    """Whatever came from a variable, unless it is plainly no secret: a path that exists, or a setting.

    Nor is the filled `entry`'s program or folder one, which the person must see when it is not found.
    """
    places = [str(entry.get(key, "")) for key in ("command", "cwd")]
    for name, value in read.items():
        if not value or name in _ORDINARY_VARIABLES or _is_path(value):
            continue
        is_place = any(place.startswith(value) for place in places)
        is_plain = len(value) < _SHORTEST_UNNAMED or is_place or _is_setting(name, value.strip(), entry)
        if is_secret_name(name, setting=True) or not is_plain:
            yield value.strip()


def _is_setting(name: str, value: str, entry: Mapping[str, Any]) -> bool:
    """Plain words may be a passphrase, so it takes a setting's name too, or the form `owner/name`."""
    if not re.fullmatch(f"{_WORDS}|{_ADDRESS}", value):
        return False
    uses = [(key, text) for key, text in _named_texts(entry) if value in text]
    credentials = [*within(entry), *(text for _, text in _named_texts(entry.get("oauth")))]
    for key, text in uses:
        credentials += [text] if _SIGNING_IN.search(f"{key} {text.partition(value)[0]}") else []
        credentials += re.findall(r"://(.*)@", text)
    if any(value in text for text in credentials):
        return False
    names = [name, *(key for key, text in uses if text == value)]
    return any(map(_SETTING_NAME.search, names)) or bool(re.fullmatch(_OWNER_AND_NAME, value))


def _named_texts(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text, with the key or flag that it stands under."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _named_texts(item, key)
    elif isinstance(value, list):
        for before, item in zip(["", *value], value, strict=False):
            is_flag = isinstance(before, str) and before.startswith("-") and not str(item).startswith("-")
            yield from _named_texts(item, before if is_flag and "=" not in before else "")
    elif isinstance(value, str) and value.strip():
        yield name, value


def within(entry: Any) -> Iterator[str]:
    """The texts under secret-looking keys or after such flags, and the secrets inside addresses."""
    for name, value in _named_texts(entry):
        found = [value[start:end] for start, end in find_secrets(value, setting=True)]
        found += [*map(unquote, found)]
        if is_secret_name(name, setting=True):
            found.append(_SCHEME.sub("", value).strip())
        yield from (secret for secret in found if secret.lower() not in _SETTINGS and not _is_path(secret))


def masked(entry: Any) -> Any:
    """An entry as it was written, with references kept. No literal in `env` or `headers` is shown, to be safe."""
    if not isinstance(entry, dict):
        return MASK
    secrets = sorted({secret for secret in within(entry) if _has_literal(secret)}, key=len, reverse=True)
    shown = map_texts(entry, partial(_without, secrets))
    for key in ("env", "headers"):
        if key in entry:
            shown[key] = map_texts(entry[key], lambda text: MASK if _has_literal(text) else text)
    return shown


def restored(edited: Any, shown: Any, stored: Any) -> Any:
    """What was left as `masked` showed it gets its secrets back."""
    if isinstance(edited, dict):
        shown, stored = (shown, stored) if isinstance(shown, dict) else ({}, {})
        return {key: restored(item, shown.get(key), stored.get(key)) for key, item in edited.items()}
    if isinstance(edited, list) and edited != shown:
        shown, stored = (shown, stored) if isinstance(shown, list) else ([], [])
        return [_restored_item(edited, index, shown, stored) for index in range(len(edited))]
    if edited == shown:
        return stored
    if isinstance(edited, str) and MASK in edited:
        raise fault(f"A value that holds {MASK} was changed or moved. Write the whole value, with its secret.")
    return edited


def _restored_item(edited: list[Any], index: int, shown: list[Any], stored: list[Any]) -> Any:
    """Several masks look alike, so the word before each, usually a flag, tells them apart."""
    alike = [place for place, item in enumerate(shown) if item == edited[index]]
    if len(alike) > 1:
        alike = [place for place in alike if shown[place - 1 : place] == edited[index - 1 : index]]
    return stored[alike[0]] if len(alike) == 1 else restored(edited[index], None, None)


def _without(secrets: list[str], text: str) -> str:
    return re.sub("|".join(map(re.escape, secrets)), MASK, text) if secrets else text


def _has_literal(text: str) -> bool:
    """Whether it is more than references and a scheme. A reference's default is a literal."""
    rest = REFERENCE.sub(lambda found: (found[1] or "").partition(":-")[2], _SCHEME.sub("", text))
    return bool(rest.strip())


def _is_path(text: str) -> bool:
    return os.path.isabs(text) and os.path.exists(text)  # noqa: PTH110, PTH117 - Path's raises for a long name.
