"""Fills in `${NAME}` and `${NAME:-default}`, and the names that a pack also has."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from stretto_hookspecs import program_environment

from .entries import fault

REFERENCE = re.compile(r"\$\$\{|\$\{([^{}]*)\}")
_VARIABLE = re.compile(r"(?:env:)?([A-Za-z_]\w*)(?::-(.*))?", re.ASCII | re.DOTALL)


class Filler:
    """Fills one entry, and remembers what that took."""

    def __init__(self, places: Mapping[str, str]) -> None:
        self._places = places
        #: Name → value, or None if it is unset.
        self.read: dict[str, str | None] = {}
        #: Those that were needed and are unset or empty.
        self.unset: list[str] = []

    def fill(self, value: Any) -> Any:
        return map_texts(value, lambda text: REFERENCE.sub(self._value_of, text))

    def _value_of(self, reference: re.Match[str]) -> str:
        inside = reference[1]
        if inside is None:
            return "${"
        if inside in self._places:
            return self._places[inside]
        if not (variable := _VARIABLE.fullmatch(inside)):
            known = ", ".join(f"${{{name}}}" for name in self._places if "." in name)
            raise fault(f"${{{inside[:40]}}} means nothing here. Use ${{NAME}}, ${{NAME:-default}}, {known}.")
        name, default = variable.groups()
        value = self.read[name] = os.environ.get(name)
        if value and name not in program_environment():
            raise fault(f"{name} leads to Stretto's own store, so no server gets it. Give it a credential of its own.")
        if not value and default is None and name not in self.unset:
            self.unset.append(name)
        return value or default or ""


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
