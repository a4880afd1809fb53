"""Edits TOML with tomlkit, and checks that the result says just what was meant."""

import tomllib
from collections.abc import Callable
from copy import deepcopy
from functools import reduce
from operator import getitem
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from .documents import Document, Keys, Uneditable


class TomlDocument(Document):
    def __init__(self, text: str) -> None:
        try:
            self.text, self.data = text, tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            last_line = f"at line {len(text.splitlines())}"
            raise Uneditable(f"is not valid TOML: {str(error).replace('at end of document', last_line)}") from None

    def put(self, keys: Keys, value: Any) -> None:
        def change(parent: Any) -> None:
            if isinstance(parent, list) and keys[-1] == len(parent):
                parent.append(deepcopy(value))
            else:
                parent[keys[-1]] = deepcopy(value)

        self._edit(keys, change)

    def drop(self, keys: Keys) -> None:
        self._edit(keys, lambda parent: parent.__delitem__(keys[-1]))

    def _edit(self, keys: Keys, change: Callable[[Any], None]) -> None:
        meant: Any = deepcopy(self.data)
        change(reduce(getitem, keys[:-1], meant))
        try:
            document: Any = tomlkit.parse(self.text)
            change(reduce(getitem, keys[:-1], document))
            text = document.as_string()
            data = tomllib.loads(text)
        except (TOMLKitError, ValueError):
            data = None
        if data is None or _substance(data) != _substance(meant):
            raise Uneditable(f'is laid out so that "{".".join(map(str, keys))}" cannot be changed safely')
        self.text, self.data = text, data


def _substance(value: Any) -> Any:
    """Without empty tables and arrays, which vanish from the text with the last thing in them."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _substance(item)) not in ({}, [])}
    return [_substance(item) for item in value] if isinstance(value, list) else value
