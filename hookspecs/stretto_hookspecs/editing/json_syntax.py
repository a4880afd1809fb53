"""Reads JSON, JSONC and JSON5, and tells where in the text each value stands, which no JSON library does."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

from .documents import Uneditable

_GAP = re.compile(r"(?:\s+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_STRING = re.compile(r""""(?:[^"\\\r\n]|\\\r\n|\\.)*+"|'(?:[^'\\\r\n]|\\\r\n|\\.)*+'""", re.DOTALL)
_NAME = re.compile(r"(?!\d)[\w$]+")
_NUMBER = re.compile(r"[+-]?(?:0[xX][0-9a-fA-F]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|Infinity|NaN)")
_WORD = re.compile("true|false|null")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r\n|.))", re.DOTALL)
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "0": "\0", "\n": "", "\r\n": ""}


@dataclass
class Node:
    value: Any
    start: int
    end: int
    find_members: Callable[[], list["Member"]] = list

    @cached_property
    def members(self) -> list["Member"]:
        return self.find_members()


@dataclass
class Member:
    key: str | int
    #: Where its key begins or, in an array, its value.
    start: int
    node: Node
    #: Where the comma after it is.
    comma: int | None


def skip_gap(text: str, position: int) -> int:
    """Past any white space and comments."""
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def parse(text: str) -> Node:
    reader = _Reader(text, 0)
    try:
        root = reader.value()
    except RecursionError:
        reader.fail("less nesting")
    if reader.position < len(text):
        reader.fail("the end of the file")
    return root


class _Reader:
    def __init__(self, text: str, position: int) -> None:
        self.text = text
        self.position = skip_gap(text, position)

    def value(self) -> Node:
        start = self.position
        if self.text.startswith(("{", "["), start):
            return self.plain_container() or self.container()
        value: Any
        if token := self.match(_STRING):
            value = _unquote(token)
        elif token := self.match(_NUMBER):
            value = _number(token)
        elif token := self.match(_WORD):
            value = {"true": True, "false": False, "null": None}[token]
        else:
            self.fail("a value")
        return Node(value, start, start + len(token))

    def plain_container(self) -> Node | None:
        """A config can hold megabytes of history. Plain JSON is read at C's speed, and looked into only on demand."""
        start = self.position
        with suppress(ValueError):
            value, end = json.JSONDecoder().raw_decode(self.text, start)
            self.position = skip_gap(self.text, end)
            return Node(value, start, end, lambda: _Reader(self.text, start).container().members)
        return None

    def container(self) -> Node:
        start = self.position
        closer = "}" if self.text[start] == "{" else "]"
        self.take(self.text[start])
        members: list[Member] = []
        while not self.text.startswith(closer, self.position):
            if members and members[-1].comma is None:
                self.fail(f'"," or "{closer}"')
            begin = self.position
            key = self.key() if closer == "}" else len(members)
            node, comma = self.value(), self.position
            members.append(Member(key, begin, node, comma if self.take(",") else None))
        end = self.position + 1
        self.take(closer)
        value = {m.key: m.node.value for m in members} if closer == "}" else [m.node.value for m in members]
        return Node(value, start, end, lambda: members)

    def key(self) -> str:
        key = _unquote(token) if (token := self.match(_STRING)) else self.match(_NAME) or self.fail("a key")
        if not self.take(":"):
            self.fail('":"')
        return key

    def take(self, mark: str) -> bool:
        if found := self.text.startswith(mark, self.position):
            self.position = skip_gap(self.text, self.position + 1)
        return found

    def match(self, pattern: re.Pattern[str]) -> str:
        if not (found := pattern.match(self.text, self.position)):
            return ""
        self.position = skip_gap(self.text, found.end())
        return found[0]

    def fail(self, expected: str) -> NoReturn:
        line = self.text.count("\n", 0, self.position) + 1
        raise Uneditable(f"is not valid JSON: line {line} should have {expected}")


def _number(token: str) -> float:
    try:
        return int(token, 0)
    except ValueError:
        return float(token)


def _unquote(token: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2]
        return chr(int(code, 16)) if code else _ESCAPED.get(escape[3], escape[3])

    if "\\" not in token:
        return token[1:-1]
    # The round trip joins surrogate pairs.
    return _ESCAPE.sub(character, token[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
