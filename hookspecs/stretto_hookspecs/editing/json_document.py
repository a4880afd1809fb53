"""Edits JSON by splicing its text, so that every other byte stays as it was."""

import json
import re
from typing import Any

from .documents import Document, Keys, Uneditable
from .json_syntax import Member, Node, parse, skip_gap

_REST_OF_LINE = re.compile(r"(?:[ \t]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_LINE_END = re.compile(r"[ \t]*,?[ \t]*[\r\n]")


class JsonDocument(Document):
    def __init__(self, text: str, *, strict: bool = False) -> None:
        if strict and text.strip():
            try:
                json.loads(text)
            except json.JSONDecodeError as error:
                raise Uneditable(f"is not valid JSON: line {error.lineno}: {error.msg}") from None
            except RecursionError:
                raise Uneditable("is nested too deeply") from None
        if skip_gap(text, 0) == len(text):
            text += "\n{}\n" if text and not text.endswith("\n") else "{}\n"
        self._load(text)
        if not isinstance(self.data, dict):
            raise Uneditable("does not hold a JSON object")
        members = self._root.members
        #: One level of indentation; None in a file that is all on one line.
        self._step = self._indent_at(members[0].start) if members else "  "

    def put(self, keys: Keys, value: Any) -> None:
        parent = self._node(keys[:-1])
        if member := _find(parent, keys[-1]):
            self._splice((member.node.start, member.node.end, self._draw(value, self._indent_at(member.start))))
            return
        label = f"{json.dumps(keys[-1], ensure_ascii=False)}: " if isinstance(parent.value, dict) else ""
        if parent.members:
            self._append(parent.members[-1], label, value)
        else:
            self._fill(parent, label, value)

    def drop(self, keys: Keys) -> None:
        parent = self._node(keys[:-1])
        member = _find(parent, keys[-1])
        assert member
        cuts = [(self._before_space(member.start), member.node.end, "")]
        if member.comma is not None:
            cuts.append((member.comma, member.comma + 1, ""))
        elif len(parent.members) > 1 and (comma := parent.members[-2].comma) is not None:
            cuts.append((comma, comma + 1, ""))
        line_before = self.text[: cuts[0][0]].rpartition("\n")[2]
        if "//" in line_before and not _LINE_END.match(self.text, member.node.end):
            # What follows on its line must not move up into a comment.
            cuts[0] = (member.start, member.node.end, "")
        self._splice(*cuts)
        parent = self._node(keys[:-1])
        if self.text[parent.start + 1 : parent.end - 1].isspace():
            self._splice((parent.start + 1, parent.end - 1, ""))
        if isinstance(keys[-1], str) and _find(self._node(keys[:-1]), keys[-1]):
            self.drop(keys)

    def _append(self, last: Member, label: str, value: Any) -> None:
        indent = self._indent_at(last.start)
        end = last.node.end if last.comma is None else last.comma + 1
        if indent is not None and (comments := _REST_OF_LINE.match(self.text, end)):
            end = comments.end()
        added = (" " if indent is None else f"\n{indent}") + label + self._draw(value, indent)
        if last.comma is None:
            self._splice((last.node.end, end, "," + self.text[last.node.end : end] + added))
        else:
            self._splice((end, end, added + ","))

    def _fill(self, parent: Node, label: str, value: Any) -> None:
        closer = parent.end - 1
        if self._step is None:
            self._splice((closer, closer, label + self._draw(value, None)))
            return
        line = self.text[self.text.rfind("\n", 0, parent.start) + 1 : parent.start]
        outer = line[: len(line) - len(line.lstrip())]
        inner = outer + self._step
        self._splice((self._before_space(closer), closer, f"\n{inner}{label}{self._draw(value, inner)}\n{outer}"))

    def _draw(self, value: Any, indent: str | None) -> str:
        if indent is None:
            return json.dumps(value, ensure_ascii=False)
        return json.dumps(value, ensure_ascii=False, indent=self._step or "  ").replace("\n", f"\n{indent}")

    def _indent_at(self, position: int) -> str | None:
        """None unless `position` is the first thing on its line."""
        before = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return None if before.strip() else before

    def _before_space(self, position: int) -> int:
        """Back over the white space in front of `position`, as far as the end of the line before."""
        return len(self.text[:position].rstrip(" \t").removesuffix("\n").removesuffix("\r"))

    def _node(self, keys: Keys) -> Node:
        node = self._root
        for key in keys:
            member = _find(node, key)
            assert member
            node = member.node
        return node

    def _splice(self, *splices: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in sorted(splices, reverse=True):
            text = text[:start] + new + text[end:]
        self._load(text)

    def _load(self, text: str) -> None:
        self.text, self._root = text, parse(text)
        self.data = self._root.value


def _find(parent: Node, key: str | int) -> Member | None:
    """Of a key that is there twice, the last one counts."""
    return next((member for member in reversed(parent.members) if member.key == key), None)
