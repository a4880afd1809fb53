"""Chooses the walks to take through a tree.

A few walks, each with many nodes failing at once, reach what any would. So the cost grows with the size of the pack,
and not with the number of its paths.
"""

from collections.abc import Collection

from stretto_hookspecs import PackNode, PackTree, PackView

from .knowledge import Knowledge, branches_around
from .spans import spans_of
from .walks import Walk

# The walks that each follow one node's failing may cover this many nodes in all.
_SINGLE_WALK_NODES = 6000


class Explorer:
    def __init__(self, pack: PackView, tree: PackTree) -> None:
        self.pack, self.tree = pack, tree
        self.knowledge = Knowledge(pack, tree)
        self.spans = spans_of(self.knowledge)
        self.walks: list[Walk] = []
        self.reached: set[PackNode] = set()

        nodes = self.tree.blueprints
        self._walk()
        self._take_fail_branches()
        if self.walks[0].reasons or self.walks[0].lacked or any(getattr(n.spec, "on_demand", False) for n in nodes):
            # What was missing the first time may be there after a jump back, or in a later round.
            self._walk(stumbles=[node for node in nodes if node.on_unmet or node.spec.type == "loop"])
            self._walk(stumbles=[node for node in nodes if node.spec.on_failed and node.spec.type == "task"])
        allowance = max(3, _SINGLE_WALK_NODES // len(nodes))
        for node in filter(self._may_show_more_by_failing, nodes):
            culprit = next((inner for inner in node.walk() if inner.spec.type in ("task", "gate")), node)
            self._walk(falls={node, culprit, *_turns_toward(node)})
            if not (allowance := allowance - 1):
                break

    @property
    def is_thorough(self) -> bool:
        return not any(walk.was_cut_short for walk in self.walks)

    def _walk(self, stumbles: Collection[PackNode] = (), falls: Collection[PackNode] = ()) -> None:
        self.walks.append(Walk(self.knowledge, stumbles, falls).go())
        self.reached.update(self.walks[-1].reached)

    def _take_fail_branches(self) -> None:
        branches = [node for node in self.tree.blueprints if node.edge == "fail"]
        tried = set(self.reached)
        while untaken := [node for node in branches if node.parent in self.reached and node not in tried]:
            self._walk(falls={gate for node in untaken for gate in _turns_toward(node)})
            # One that lies behind another's gate gets its turn in the next walk.
            tried.update([node for node in untaken if node.parent in self.walks[-1].reached] or untaken[:1])

    def _may_show_more_by_failing(self, node: PackNode) -> bool:
        """It may escalate to a task that has not been reached, or let the run go on without an approval."""
        unreached = {task.spec.id for task in self.tree.floating if task not in self.reached}
        if any(handler.on_exhausted in unreached for handler in node.handlers()):
            return True
        if node.spec.type != "gate":
            return False
        has_way_round = any(child.edge == "fail" for child in node.inner)
        is_tolerated = any(getattr(outer.spec, "min_completed", None) is not None for outer in node.lineage())
        clauses = (clause for inner in node.walk() for clause in inner.leaves())
        return (has_way_round or is_tolerated) and any(clause.spec.type == "artifact_approved" for clause in clauses)

    def could_come_first(self, name: str, reader: PackNode) -> bool:
        """Whether the order of the tree lets some task write the artifact before the node reads it."""
        position, chosen = self.knowledge.position, branches_around(reader)
        for producer in self.tree.producers.get(name, ()):
            first, last = sorted((position[producer], position[reader]))
            is_repeated = any(span.start <= first and last < span.end for span in self.spans)
            is_on_the_way = all(chosen.get(gate, edge) == edge for gate, edge in branches_around(producer).items())
            is_earlier = position[producer] < position[reader] and is_on_the_way
            if is_earlier or is_repeated or "floatingNodes" in (producer.edge, reader.edge):
                return True
        return False


def _turns_toward(node: PackNode) -> list[PackNode]:
    """The gates that must fail for the node to be reached."""
    return [gate for gate, edge in branches_around(node).items() if edge == "fail"]
