"""The order among the items of a parallel `each`."""

from typing import Any

from stretto_hookspecs import quoted

from ..packs.checks import cycle_in
from ..packs.references import as_text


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
