"""Scripted outcomes, handed out one attempt at a time."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any


class ScriptError(Exception):
    """The script and the pack do not fit."""


def unindexed(id: str) -> str:
    """An id without the index that it has in the body of an `each`."""
    return re.sub(r"\[\d+\]", "", id)


def check_name(what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        close = get_close_matches(name, known, 1)
        hint = f'Did you mean "{close[0]}"?' if close else f"It has: {', '.join(sorted(known)) or 'none'}."
        raise ScriptError(f'The pack has no {what} "{name}". {hint}')


class Outcomes:
    """Name → a list with one outcome for each attempt, or one outcome for all of them."""

    def __init__(self, what: str, script: Mapping[str, Any] | None, default: object) -> None:
        self._what = what
        self._script = script or {}
        self._default = default
        self._used: Counter[str] = Counter()

    def check(self, known: Collection[str], is_outcome: Callable[[Any], bool], expected: str) -> None:
        for name, given in self._script.items():
            check_name(self._what, unindexed(name), known)
            for outcome in given if isinstance(given, list) else [given]:
                if not is_outcome(outcome):
                    raise ScriptError(f'An outcome of the {self._what} "{name}" is {expected}, not {outcome!r}.')

    def next(self, names: Sequence[str]) -> Any:
        """The next outcome under the first of `names` that the script has, with its index or without."""
        name = next((name for name in (*names, *map(unindexed, names)) if name in self._script), None)
        if name is None:
            return self._default
        given = self._script[name]
        if not isinstance(given, list):
            return given
        self._used[name] += 1
        if self._used[name] > len(given):
            raise ScriptError(f'The script of the {self._what} "{name}" has run out: it has {len(given)} outcome(s).')
        return given[self._used[name] - 1]
