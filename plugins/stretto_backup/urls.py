"""A store's URL, and keeping its password out of everything that is printed."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from stretto_hookspecs import StrettoError, is_secret_name

_IN_AUTHORITY = re.compile(r"://[^/?:]*:(.*)@", re.DOTALL)
_PARAMETER = re.compile(r"[?&;\s](\w+)=")
MASK = "***"


class StoreUrl:
    def __init__(self, text: str) -> None:
        self.text = text
        if not re.match(r"[A-Za-z][\w+.-]*:", text):
            raise StrettoError("unknown_store", "--to takes a URL, such as postgresql://HOST/DATABASE or sqlite:FILE.")
        in_query = list(_secret_parameters(text))
        without_query = _without(text, in_query)
        in_authority = _IN_AUTHORITY.findall(without_query)
        # A driver would cut the password at such a character, and name a piece of it in an error.
        if any(re.search(r"[@/?#\s]|%(?![0-9A-Fa-f]{2})", password) for password in in_authority):
            raise StrettoError("unknown_store", "Percent-encode each @ / ? # % and space in the URL's password.")
        passwords = {*in_authority, *(text[start:end] for start, end in in_query)} - {""}
        self._passwords = sorted({*passwords, *map(unquote, passwords)}, key=len, reverse=True)

    def hide(self, message: str) -> str:
        for password in self._passwords:
            message = message.replace(password, MASK)
        return message

    def __str__(self) -> str:
        """Only the password's place is masked: "postgres" is a common one, and also a user and a scheme."""
        shown = _without(self.text, _secret_parameters(self.text))
        return _without(shown, (match.span(1) for match in _IN_AUTHORITY.finditer(shown)))


def _secret_parameters(url: str) -> Iterator[tuple[int, int]]:
    """Where each such value stands. Only `&` ends one, as a driver reads it."""
    end = 0
    for parameter in _PARAMETER.finditer(url):
        if parameter.start() >= end and is_secret_name(parameter[1], setting=True):
            end = f"{url}&".index("&", parameter.end())
            yield parameter.end(), end


def _without(text: str, spans: Iterable[tuple[int, int]]) -> str:
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + MASK + text[end:]
    return text
