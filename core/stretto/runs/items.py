"""The items of an `each`: the order among them, and which of them are done already."""

import re
from textwrap import dedent
from typing import Any

from stretto_hookspecs import quoted

from ..common.documents import split_front_matter
from ..common.hashing import canonical
from ..machine.nodes import suffix
from ..machine.records import BuiltItem
from ..packs.checks import cycle_in
from ..packs.references import as_text

_BOX = re.compile(r"\[([ xX])\]\s+(\S.*)", re.DOTALL)


class ItemsFault(ValueError):
    """The list cannot be worked through; the message tells its author why."""


def item_needs(reference: str, items: list[Any]) -> list[list[int]]:
    """For each item, the indexes of those that it names in `needs`. An item is named by its `id`, or else its index."""
    fields = [item if isinstance(item, dict) else {} for item in items]
    if not any(item.get("needs") for item in fields):
        return [[] for _ in items]
    position: dict[str, int] = {}
    for index, item in enumerate(fields):
        name = as_text(item.get("id", index))
        if position.setdefault(name, index) != index:
            raise ItemsFault(f'Two items of "{reference}" have the id {quoted(name)}.')
    needs = {}
    for name, item in zip(position, fields, strict=True):
        needed = item.get("needs") or []
        needs[name] = [as_text(other) for other in (needed if isinstance(needed, list) else [needed])]
        if unknown := [other for other in needs[name] if other not in position]:
            raise ItemsFault(
                f'The item {quoted(name)} of "{reference}" needs {quoted(unknown[0])}, and no item has that id.'
            )
    if cycle := cycle_in(needs):
        raise ItemsFault(f'The "needs" in "{reference}" go round in a circle: {cycle}.')
    return [[position[other] for other in needed] for needed in needs.values()]


def kept_tasks(built: list[BuiltItem], items: list[Any], outer: tuple[int, ...]) -> dict[str, dict[str, str]]:
    """The id of each task whose item is as it was when that was done → the key and the hash of each of its outputs."""
    unclaimed: dict[str, list[BuiltItem]] = {}
    for one in built:
        unclaimed.setdefault(canonical(one.item), []).append(one)
    kept = {}
    for index, item in enumerate(items if built else ()):
        if same := unclaimed.get(canonical(item)):
            ending = suffix((*outer, index))
            for task, outputs in same.pop(0).tasks.items():
                kept[task + ending] = {name + ending: sha256 for name, sha256 in outputs.items()}
    return kept


def open_boxes(markdown: str) -> list[dict[str, str]]:
    """An item for each outermost box of a task list that is not ticked: its `title`, `details` and `section`."""
    from markdown_it import MarkdownIt

    # After a pasted no-break space, Markdown would see no list, and a task would be skipped unnoticed.
    body = re.sub(r"[^\S\n\t]", " ", split_front_matter(markdown)[1])
    tokens, lines = MarkdownIt().parse(body), body.split("\n")
    items, section, inside_until = [], "", 0
    for token, following, text in zip(tokens, tokens[1:], tokens[2:], strict=False):
        box = _BOX.match(text.content) if token.type == "list_item_open" and text.type == "inline" else None
        if token.type == "heading_open":
            section = following.content
        elif box and token.map and text.map and token.map[0] >= inside_until:
            inside_until = token.map[1]
            if box[1] == " ":
                details = dedent("\n".join(lines[text.map[1] : inside_until])).strip()
                items.append({"title": " ".join(box[2].split()), "details": details, "section": section})
    return items
