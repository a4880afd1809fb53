"""A run's nodes. Containers keep running counts, so that no step has to look at all of their children."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from stretto_hookspecs.event_types import Phase

if TYPE_CHECKING:
    from ..packs.format import NodeSpec
    from ..packs.model import Blueprint
    from .records import CheckResult, Dispatch, Effect, Request

Status = Literal["pending", "active", "completed", "failed", "cancelled", "skipped"]


@dataclass(slots=True)
class Block:
    """A node has spent its retries."""

    target: str
    floating: str
    why: str
    #: It is a gate whose conditions failed, rather than a node whose work did.
    unmet: bool


@dataclass(slots=True, eq=False, repr=False)
class Node:
    id: str
    blueprint: Blueprint
    spec: NodeSpec
    parent: Node | None
    index: int
    #: Its index in each `each` around it, outermost first, and the innermost one's item.
    indexes: tuple[int, ...]
    item: Any
    children: list[Node] = field(default_factory=list)

    status: Status = "pending"
    phase: Phase | None = None
    #: Nothing has happened to it since it was made or reset.
    fresh: bool = True
    retries: int = 0
    waived: bool = False
    #: Seq of the event that started it.
    started: int = 0
    #: When it was started or, for a role's task, dispatched, and when it ended; 0 for not yet.
    began_at: int = 0
    ended_at: int = 0
    #: It was passed without being done or judged here.
    granted: Literal["waived", "imported"] | None = None
    timed_out: bool = False
    #: These outlast a reset: why it failed unless it has passed since, its last dispatch, and the hash of its last log.
    last_failure: str | None = None
    #: For a gate that did not pass: its unmet conditions, in brief.
    cause: str | None = None
    last_dispatch: Dispatch | None = None
    last_log: str | None = None
    #: Why it was sent back, for the tasks in it.
    why: str | None = None
    error: str | None = None
    block: Block | None = None
    #: Why the evaluator cannot judge it yet.
    hold: str | None = None
    #: The project command whose absence holds it.
    missing_command: str | None = None

    branch: Literal["pass", "fail"] | None = None
    #: Why a gate that had passed must now fail.
    overturned: str | None = None
    round: int = 0
    loop_done: bool = False
    #: What a loop's previous round relied on, in case the current one is taken back.
    relied_last_round: tuple[str, ...] = ()
    expanded: bool = False
    #: A task whose item has been done already, and has not changed since.
    is_kept: bool = False
    brief: str | None = None

    dispatch: Dispatch | None = None
    effect: Effect | None = None
    request: Request | None = None
    #: Condition path → result.
    checks: dict[str, CheckResult] = field(default_factory=dict)
    #: Paths of the checks that it passed on and that must still hold at the end.
    proofs: tuple[str, ...] = ()
    #: Artifact key → whether it relied on the approval.
    relies: dict[str, bool] = field(default_factory=dict)

    succeeded_children: int = 0
    failed_children: int = 0
    active_children: int = 0
    #: A heap of the indexes of a parallel's children that may be ready to start.
    queue: list[int] = field(default_factory=list)
    unmet_needs: int = 0
    dependants: tuple[Node, ...] = ()

    @property
    def succeeded(self) -> bool:
        return self.status == "completed" or self.waived or (self.status == "skipped" and self.is_on_demand)

    @property
    def is_on_demand(self) -> bool:
        return self.spec.type == "task" and self.spec.on_demand

    @property
    def seconds(self) -> float | None:
        return (self.ended_at - self.began_at) / 1000 if self.ended_at else None

    def ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def walk(self) -> Iterator[Node]:
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.children))

    def touched(self) -> list[Node]:
        """Itself and what is inside it, parents first, leaving out all that is fresh."""
        nodes = [self]
        for node in nodes:
            nodes.extend(child for child in node.children if not child.fresh)
        return nodes

    def all_dependants(self) -> list[Node]:
        """The siblings in a parallel that need it, directly or through others."""
        found, seen = [*self.dependants], set(self.dependants)
        for dependant in found:
            found += (inner for inner in dependant.dependants if inner not in seen)
            seen.update(dependant.dependants)
        return found

    def enclosing_loop(self) -> Node | None:
        node = self.parent
        while node and node.spec.type != "loop":
            node = node.parent
        return node

    def chosen_branch(self) -> Node | None:
        return next((child for child in self.children if child.blueprint.edge == self.branch), None)

    def next_startable(self) -> Node | None:
        """A parallel's first pending child whose needs are met."""
        while self.queue:
            child = self.children[self.queue[0]]
            if child.status == "pending" and not child.unmet_needs:
                return child
            heapq.heappop(self.queue)
        return None

    def set_status(self, status: Status, waived: bool = False) -> None:
        self._count(-1)
        self.status, self.waived, self.fresh = status, waived, False
        self._count(1)
        self._enqueue()

    def _count(self, change: int) -> None:
        parent = self.parent
        if parent is None:
            return
        if self.status == "active":
            parent.active_children += change
        elif self.status == "failed":
            parent.failed_children += change
        elif self.succeeded:
            parent.succeeded_children += change
            for dependant in self.dependants:
                dependant.unmet_needs -= change
                dependant._enqueue()

    def _enqueue(self) -> None:
        if self.status == "pending" and not self.unmet_needs and self.parent and self.parent.spec.type == "parallel":
            heapq.heappush(self.parent.queue, self.index)

    def link_named_needs(self) -> None:
        position = {child.spec.id: child.index for child in self.children}
        self.link_needs([[position[name] for name in child.spec.needs] for child in self.children])

    def link_needs(self, needs: list[list[int]]) -> None:
        """Note, for each child of a parallel, the indexes of the children that it waits for."""
        dependants: dict[int, list[Node]] = {}
        for child, needed in zip(self.children, needs, strict=True):
            child.dependants = ()
            child.unmet_needs = sum(not self.children[index].succeeded for index in set(needed))
            for index in set(needed):
                dependants.setdefault(index, []).append(child)
        for index, waiting in dependants.items():
            self.children[index].dependants = tuple(waiting)
        self.queue = [child.index for child in self.children if not child.unmet_needs]


def suffix(indexes: tuple[int, ...]) -> str:
    return "".join([f"[{index}]" for index in indexes])


def build(top: Blueprint, parent: Node | None, index: int, indexes: tuple[int, ...], item: Any) -> list[Node]:
    """Make the nodes of a blueprint, the top one first. The body of an `each` waits for its items."""
    ending = suffix(indexes)
    nodes = [Node(top.spec.id + ending, top, top.spec, parent, index, indexes, item)]
    for node in nodes:
        if node.blueprint.each is not None or not node.blueprint.inner:
            continue
        node.children = [
            Node(inner.spec.id + ending, inner, inner.spec, node, inner.index, indexes, item)
            for inner in node.blueprint.inner
        ]
        nodes.extend(node.children)
        if node.spec.type == "parallel":
            node.link_named_needs()
    return nodes
