"""The table from event types to reducers."""

from collections.abc import Callable
from typing import Any, TypeVar

from stretto_hookspecs import EventRow

from ..nodes import Node
from ..project import Project
from ..run import Run

Data = dict[str, Any]
Reducer = Callable[[Project, Data, EventRow], None]
S = TypeVar("S")

REDUCERS: dict[str, Reducer] = {}


def on(type: str) -> Callable[[Reducer], None]:
    def register(reducer: Reducer) -> None:
        REDUCERS[type] = reducer

    return register


def on_node(type: str) -> Callable[[Callable[[Run, Node, Data, EventRow], None]], None]:
    def register(reducer: Callable[[Run, Node, Data, EventRow], None]) -> None:
        def apply(project: Project, data: Data, row: EventRow) -> None:
            run = project.runs[row.context]
            reducer(run, run.nodes[data["node"]], data, row)

        REDUCERS[type] = apply

    return register


def keep_if(index: dict[str, S], key: str, value: S, condition: object) -> None:
    if condition:
        index[key] = value
    else:
        index.pop(key, None)
