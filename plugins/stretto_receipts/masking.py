"""Keeps secrets out of a receipt, which unlike the store is meant to be published."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from stretto_hookspecs import find_secrets, is_secret_name, known_secrets

from .summary import Json

MASK = "[masked]"
#: A shorter secret is masked where it is named as one, but not looked for elsewhere.
_SHORTEST_SOUGHT = 8
#: The engine's own words and ids. A password that happens to be "completed" must not change them.
_STRUCTURE = frozenset(
    ("artifact", "channel", "choice", "dispatch", "effect", "kind", "node", "provider", "status", "subject", "verdict")
)
_REFERENCE = re.compile(r"\$\{?[\w.]+\}?|\[\w+( redacted\])?\]?")
#: Given a text and whether its place names it as a secret, the text to publish.
_Change = Callable[[str, bool], str]


def mask_events(events: Sequence[Json], environment: Mapping[str, str]) -> set[str]:
    """Replace each secret, and mark the events that were changed. Returns the secrets."""
    masker = _Masker(set(known_secrets(environment)))
    for event in events:
        _mask(event, masker.named)
    # What one event names as a secret, an earlier one may have let slip without a name.
    if anywhere := _pattern_of(masker.secrets):
        for event in events:
            _mask(event, lambda text, is_named: anywhere.sub(MASK, text))
    return masker.secrets


def mask_text(text: str, secrets: set[str]) -> str:
    masker = _Masker(set(secrets))
    text, anywhere = masker.named(text, False), _pattern_of(masker.secrets)
    return anywhere.sub(MASK, text) if anywhere else text


def _pattern_of(secrets: set[str]) -> re.Pattern[str] | None:
    sought = sorted((secret for secret in secrets if len(secret) >= _SHORTEST_SOUGHT), key=len, reverse=True)
    return re.compile("|".join(map(re.escape, sought))) if sought else None


class _Masker:
    def __init__(self, secrets: set[str]) -> None:
        self.secrets = secrets

    def named(self, text: str, is_named: bool) -> str:
        if is_named:
            return self._hide(text)
        pieces, done = [], 0
        for start, end in find_secrets(text) if len(text) > 6 else ():
            pieces += [text[done:start], self._hide(text[start:end])]
            done = end
        return "".join(pieces) + text[done:]

    def _hide(self, secret: str) -> str:
        if not secret or _REFERENCE.fullmatch(secret):
            return secret
        self.secrets.update((secret, secret.removeprefix("Bearer ")))
        return MASK


def _mask(event: Json, change: _Change) -> None:
    data = event["data"]
    masked = {
        key: value if key in _STRUCTURE and isinstance(value, str) else _walk(value, is_secret_name(key), change)
        for key, value in data.items()
    }
    if masked != data:
        event.update(data=masked, masked=True)


def _walk(value: Any, is_named: bool, change: _Change) -> Any:
    if isinstance(value, str):
        return change(value, is_named)
    if isinstance(value, dict):
        return {key: _walk(inner, is_secret_name(key), change) for key, inner in value.items()}
    if isinstance(value, list):
        return [_walk(inner, is_named or is_value, change) for inner, is_value in _arguments(value)]
    return value


def _arguments(items: list[Any]) -> Iterator[tuple[Any, bool]]:
    """Each item, and whether it is the value of an option such as `--token`."""
    follows_option = False
    for item in items:
        is_text = isinstance(item, str)
        yield item, follows_option and is_text and not item.startswith("--")
        follows_option = is_text and bool(re.fullmatch(r"-[\w-]+", item)) and is_secret_name(item)
