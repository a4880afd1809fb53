"""The table from event types to reducers. A reducer's `data` annotation says which type it is for."""

from collections.abc import Callable
from typing import Any, TypeVar

from stretto_hookspecs import EventRow
from stretto_hookspecs import event_types as events

from ..nodes import Node
from ..project import Project
from ..run import Run

D = TypeVar("D")
S = TypeVar("S")

REDUCERS: dict[str, Callable[[Project, Any, EventRow], None]] = {}


def register(reducer: Callable[..., None], apply: Callable[[Project, Any, EventRow], None]) -> None:
    REDUCERS[events.NAMES[reducer.__annotations__["data"]]] = apply


def on_project(reducer: Callable[[Project, D, EventRow], None]) -> None:
    register(reducer, reducer)


def on_run(reducer: Callable[[Run, D, EventRow], None]) -> None:
    register(reducer, lambda project, data, row: reducer(project.runs[row.context], data, row))


def on_node(reducer: Callable[[Run, Node, D, EventRow], None]) -> None:
    def apply(project: Project, data: Any, row: EventRow) -> None:
        run = project.runs[row.context]
        reducer(run, run.nodes[data["node"]], data, row)

    register(reducer, apply)


def payload_of(type: Any, data: dict[str, Any]) -> dict[str, Any]:
    """An event's data as it is stored: without the optional keys that have no value."""
    optional = type.__optional_keys__
    return {key: value for key, value in data.items() if value is not None or key not in optional} if optional else data


def keep_if(index: dict[str, S], key: str, value: S, condition: object) -> None:
    if condition:
        index[key] = value
    else:
        index.pop(key, None)
