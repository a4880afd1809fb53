"""The stretches of a tree that can be gone through again, and so how many dispatches a run can take."""

from dataclasses import dataclass
from math import prod
from typing import Any

from stretto_hookspecs import PackNode

from .knowledge import Knowledge


@dataclass
class Span:
    """Positions in the tree's order, from `start` up to `end`, that can be done `times` over."""

    start: int
    end: int
    times: int


def spans_of(knowledge: Knowledge) -> list[Span]:
    position, tree = knowledge.position, knowledge.tree
    by_id = {blueprint.spec.id: blueprint for blueprint in tree.blueprints}
    jumps: dict[PackNode, Span] = {}
    spans = []
    for node in tree.blueprints:
        if node.spec.type == "loop":
            spans.append(Span(position[node], knowledge.end_of(node), node.spec.max_iterations))
        for handler, end in _sources(knowledge, node):
            if handler.max_retries:
                target = by_id[handler.goto]
                span = jumps.setdefault(target, Span(position[_landing(target, node)], 0, 0))
                span.end = max(span.end, end, *map(knowledge.end_of, _parallels_left(node, target)))
                span.times = max(span.times, handler.max_retries + 1)
    # A jump sets the later counts back to 0, so whatever span it cuts into can be gone through in full again.
    ordered = sorted(jumps.values(), key=lambda span: span.start)
    for index, span in reversed(list(enumerate(ordered))):
        for later in ordered[index + 1 :]:
            if later.start >= span.end:
                break
            span.end = max(span.end, later.end)
    return spans + ordered


def _sources(knowledge: Knowledge, node: PackNode) -> list[tuple[Any, int]]:
    """The node's handlers, each with the position up to which the run can have come when it is used."""
    return [
        (one, knowledge.position[node] if one is node.on_unmet else knowledge.end_of(node)) for one in node.handlers()
    ]


def _parallels_left(source: PackNode, target: PackNode) -> list[PackNode]:
    """The parallels out of whose branch the jump leads; their other branches may have been done, and be done again."""
    around_target = set(target.lineage())
    branches = (node for node in source.lineage() if node not in around_target)
    return [node.parent for node in branches if node.parent and node.parent.spec.type == "parallel"]


def _landing(target: PackNode, source: PackNode) -> PackNode:
    """A jump into one of a gate's two branches may have to judge the gate again, and take the other."""
    around_source = set(source.lineage())
    outside = (node for node in target.lineage() if node not in around_source)
    return [target, *(node for node in outside if node.spec.type == "gate" and len(node.inner) == 2)][-1]


def most_dispatches(knowledge: Knowledge, spans: list[Span]) -> int:
    """An upper bound, up to the end of the run or a person's first decision, with one item in each list."""
    tree = knowledge.tree
    opening: dict[int, list[Span]] = {}
    for span in spans:
        opening.setdefault(span.start, []).append(span)
    own: dict[PackNode, int] = {}
    before = [0]
    around: list[Span] = []
    for index, node in enumerate(tree.blueprints):
        around = [span for span in (*around, *opening.get(index, ())) if span.end > index]
        own[node] = prod(span.times for span in around) if getattr(node.spec, "role", None) else 0
        before.append(before[-1] + own[node])
    total = dict(own)
    for node in reversed(tree.blueprints):
        inner = [total[child] for child in node.inner]
        total[node] += max(inner, default=0) if node.spec.type == "gate" else sum(inner)
    floating = {task.spec.id: total[task] for task in tree.floating}
    escalations = [
        min(before[end], total[tree.root]) + floating[handler.on_exhausted]
        for node in tree.root.walk()
        for handler, end in _sources(knowledge, node)
        if handler.on_exhausted
    ]
    return max([total[tree.root], *escalations])
