"""Edits TOML with tomlkit, and checks that the result says just what was meant."""

import tomllib
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from difflib import SequenceMatcher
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

        def appended() -> str:
            # Among its siblings, a new table would come between the next one and the comment above that.
            nested = reduce(lambda inner, key: {key: inner}, reversed(keys), value)
            return "\n\n".join(filter(None, (self.text.rstrip("\n"), tomlkit.dumps(nested))))

        is_table = isinstance(value, dict) and all(isinstance(key, str) for key in keys)
        self._adopt(keys, change, *([appended] if is_table else []), lambda: self._rewritten(keys, change))

    def drop(self, keys: Keys) -> None:
        def change(parent: Any) -> None:
            del parent[keys[-1]]

        self._adopt(keys, change, lambda: _with_comments_of(self.text, self._rewritten(keys, change)))

    def _rewritten(self, keys: Keys, change: Callable[[Any], None]) -> str:
        document: Any = tomlkit.parse(self.text)
        change(reduce(getitem, keys[:-1], document))
        return str(document.as_string())

    def _adopt(self, keys: Keys, change: Callable[[Any], None], *drafts: Callable[[], str]) -> None:
        """Take the first draft that differs from the data by `change` and by nothing else."""
        meant: Any = deepcopy(self.data)
        change(reduce(getitem, keys[:-1], meant))
        ending = self.text[len(self.text.rstrip("\n")) :] if self.text else "\n"
        for draft in drafts:
            with suppress(TOMLKitError, ValueError):
                text = draft().rstrip("\r\n") + ending
                if _substance(data := tomllib.loads(text)) == _substance(meant):
                    self.text, self.data = text, data
                    return
        raise Uneditable(f'is laid out so that "{".".join(map(str, keys))}" cannot be changed safely')


def _with_comments_of(old: str, new: str) -> str:
    """To tomlkit, the comments above a table belong to the one before it, and go when that does."""
    old_lines, new_lines = old.split("\n"), new.split("\n")
    lines = []
    for kind, first, last, new_first, new_last in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        lines += new_lines[new_first:new_last]
        if kind != "equal":
            lines += [line for line in old_lines[first:last] if line.lstrip().startswith("#")]
    return "\n".join(lines)


def _substance(value: Any) -> Any:
    """Without empty tables and arrays, which vanish from the text with the last thing in them."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _substance(item)) not in ({}, [])}
    if isinstance(value, list):
        return [_substance(item) for item in value]
    return repr(value)  # NaN is not equal to itself.
