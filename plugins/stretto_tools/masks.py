"""Keeps secrets out of events, errors and results."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from typing import Any
from urllib.parse import quote

from stretto_hookspecs import find_secrets, is_secret_name, mask_secrets

MASK = "[secret]"
#: Masking a shorter value wherever it occurs would wreck ordinary text.
_SHORTEST = 4
#: As in `USE_AUTH=true`.
_SWITCHES = ("", "true", "false")


def secrets_in(value: Any, is_secret: bool = False) -> Iterator[str]:
    """The texts under secret-looking keys, which a tool may well repeat in its answer."""
    if isinstance(value, str) and is_secret and value.lower() not in _SWITCHES:
        yield value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from secrets_in(item, is_secret or is_secret_name(str(key)))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secrets_in(item, is_secret)


class Mask:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._by_shape = False
        self._secrets = {secret for secret in secrets if len(secret) >= _SHORTEST}
        forms = {form for secret in self._secrets for form in _forms(secret)}
        self._forms = sorted(forms, key=len, reverse=True)

    def including(self, secrets: Iterable[str]) -> "Mask":
        more = set(secrets) - self._secrets
        return Mask(self._secrets | more) if more else self

    def for_the_log(self) -> "Mask":
        """Stricter, since the log is kept, and nobody works on from what it holds."""
        stricter = copy(self)
        stricter._by_shape = True
        return stricter

    def text(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, MASK)
        if not self._by_shape:
            return text
        pieces, done = [], 0
        for start, end in find_secrets(text):
            pieces += [text[done:start], MASK]
            done = end
        return mask_secrets("".join(pieces) + text[done:])

    def value(self, value: Any, by_key: bool = True, is_secret: bool = False) -> Any:
        """A masked copy that holds only JSON: NaN becomes null, and a path or a date its text."""
        if isinstance(value, str):
            return MASK if is_secret and value.lower() not in _SWITCHES else self.text(value)
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int | float):
            return MASK if is_secret else value if isinstance(value, int) or math.isfinite(value) else None
        if isinstance(value, Mapping):
            return {
                self.text(str(key)): self.value(item, by_key, is_secret or (by_key and is_secret_name(str(key))))
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.value(item, by_key, is_secret) for item in value]
        return self.value(str(value), by_key, is_secret)


def _forms(secret: str) -> tuple[str, ...]:
    """As it stands, in JSON, in a Python error, and in a URL."""
    return secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], quote(secret, safe="", errors="replace")
