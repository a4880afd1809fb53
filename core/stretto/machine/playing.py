"""Plays a run on the machine, with the caller choosing each outcome in place of agents and the evaluator."""

from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import ParamSpec

from stretto_hookspecs import EventRow, StrettoError, quoted
from stretto_hookspecs import event_types as events

from ..packs.catalog import Pack
from .machine import Emit, Machine
from .nodes import Node
from .project import Project
from .reducers.registry import REDUCERS, payload_of

P = ParamSpec("P")
_ROW = EventRow(0, "", 1, 0, "play", "", "", b"", b"")


class Player:
    def __init__(self, machine: Machine, emit: Emit) -> None:
        self._machine, self._run, self._emit = machine, machine.run, emit

    @property
    def root(self) -> Node:
        return self._run.root

    @property
    def nodes(self) -> Mapping[str, Node]:
        return MappingProxyType(self._run.nodes)

    def start(self) -> None:
        self._machine.start(self._run.root)
        self._machine.drain()

    def waiting(self) -> Iterator[Node]:
        return (node for queue in (self._run.judging, *self._run.ready.values()) for node in queue.values())

    def decide(
        self, node: str, succeeds: bool, *, why: str = "", relies: Mapping[str, bool] | None = None, items: int = 0
    ) -> None:
        machine, found = self._machine, self._active(node)
        if found.phase == "closing" and succeeds:
            machine.close()
        elif found.spec.type == "gate" and found.phase == "judging":
            machine.pass_gate(found, dict(relies or {}), []) if succeeds else machine.fail_gate(found, why)
        elif found.spec.type == "loop" and found.phase == "judging":
            machine.satisfy(found, dict(relies or {}), []) if succeeds else machine.repeat(found, why)
        elif not succeeds:
            machine.fail(found, why)
        elif found.spec.type == "task":
            machine.complete(found)
        elif found.phase == "judging":
            machine.expand(found, [None] * items, [[]] * items, {})
        else:
            raise StrettoError("not_ready", f'"{node}" waits for the nodes inside it. Decide those.')
        machine.drain()

    def waive(self, node: str) -> None:
        self._machine.waive(self._active(node))
        self._machine.drain()

    def end_loop(self, node: str) -> None:
        self._emit(events.LoopDone, node=node, round=self._active(node).round)

    def relies_on(self, artifact: str) -> bool:
        return artifact in self._run.reliers

    def _active(self, id: str) -> Node:
        node = self._run.nodes.get(id)
        if node is None or node.status != "active":
            raise StrettoError("not_ready", f"{quoted(id)} is not active, so it has no outcome to choose.")
        return node


def play_in_memory(pack: Pack, kind: str, on_start: Callable[[Node], object]) -> Player:
    project = Project("", lambda _: pack)

    def emit(type: Callable[P, object], /, *args: P.args, **data: P.kwargs) -> None:
        name = events.NAMES[type]
        REDUCERS[name](project, payload_of(type, data), _ROW)
        if name == "node.started":
            on_start(project.runs[_ROW.context].nodes[str(data["node"])])

    emit(
        events.RunStarted, kind=kind, number=1, request="", issue=None, base=None, folder="", workflow="",
        settings=project.settings, pack="", baselines={},
    )  # fmt: skip
    return Player(Machine(project.runs[_ROW.context], emit), emit)
