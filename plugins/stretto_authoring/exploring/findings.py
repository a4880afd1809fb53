"""What the walks through a tree show. What none achieved is a fault if the tree rules it out, and else a doubt."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

from typing_extensions import TypedDict

from stretto_hookspecs import PackNode, listing

from .explorer import Explorer
from .knowledge import base_id

_PATH_STEPS = 30


class Finding(TypedDict):
    severity: Literal["fault", "warning"]
    #: gate_never_passes, missing_input, race, unreachable or review_skipped.
    code: str
    #: "root" or "patchRoot".
    tree: str
    node: str
    message: str
    #: The shortest way to it that was found; of a long one, its end.
    path: list[str]


def findings(explorer: Explorer) -> list[Finding]:
    stuck = list(_stuck_gates(explorer))
    others = (_missing_inputs(explorer), _unsure_inputs(explorer), _unreached(explorer, stuck), _unreviewed(explorer))
    return [*stuck, *(finding for found in others for finding in found)]


def _finding(
    explorer: Explorer, is_certain: bool, code: str, node: PackNode, message: str, path: list[str] | None = None
) -> Finding:
    if path is None:
        nearest = next((outer for outer in node.lineage() if outer in explorer.reached), None)
        ways = (walk.steps[: walk.reached[nearest]] for walk in explorer.walks if nearest in walk.reached)
        path = [*min(ways, key=len), nearest.spec.id] if nearest else []
    return {
        "severity": "fault" if is_certain else "warning",
        "code": code,
        "tree": explorer.tree.root.edge,
        "node": node.spec.id,
        "message": message,
        "path": path if len(path) <= _PATH_STEPS else ["…", *path[-_PATH_STEPS:]],
    }


def _stuck_gates(explorer: Explorer) -> Iterator[Finding]:
    def at_best(gate: PackNode, name: str) -> bool | None:
        return None if explorer.could_come_first(name, gate) else explorer.knowledge.exists(name, gate, ())

    passed = {gate for walk in explorer.walks for gate in walk.passed}
    reasons = {gate: reason for walk in explorer.walks for gate, reason in walk.reasons.items()}
    has_one_way = explorer.is_thorough and not any(node.edge == "fail" for node in explorer.tree.blueprints)
    for gate in (gate for gate in reasons if gate not in passed):
        is_certain = has_one_way or bool(explorer.knowledge.chances(gate.clauses, partial(at_best, gate)).cannot_pass)
        outcome = f"{'can' if is_certain else 'may'} never {'pass' if gate.spec.type == 'gate' else 'end'}"
        message = f'The {gate.spec.type} "{gate.spec.id}" {outcome}: {reasons[gate]}.'
        yield _finding(explorer, is_certain, "gate_never_passes", gate, message)


def _missing_inputs(explorer: Explorer) -> Iterator[Finding]:
    found = {pair for walk in explorer.walks for pair in walk.found}
    for node in (node for node in explorer.tree.blueprints if node in explorer.reached):
        inputs = map(base_id, getattr(node.spec, "input_artifacts", ()))
        for name in dict.fromkeys([*inputs, *explorer.knowledge.needed_by(node)]):
            if (node, name) in found:
                # A missing input is only left out of the prompt, but a missing value fails the node.
                lacking = [walk for walk in explorer.walks if (node, name) in walk.lacked]
                if lacking and name in explorer.knowledge.needed_by(node):
                    message = f'"{node.spec.id}" takes a value from "{name}", which only some paths write.'
                    path = min(([*walk.steps[: walk.reached[node]], node.spec.id] for walk in lacking), key=len)
                    yield _finding(explorer, False, "missing_input", node, message, path)
                continue
            is_possible = explorer.could_come_first(name, node)
            # An escalation takes what there is so far, and a task that is redone may read its own last attempt.
            if not (is_possible and (node.edge == "floatingNodes" or node in explorer.tree.producers[name])):
                message = f'"{node.spec.id}" reads "{name}", which no earlier task has in its outputs.'
                yield _finding(explorer, not is_possible, "missing_input", node, message)


def _unsure_inputs(explorer: Explorer) -> Iterator[Finding]:
    knowledge, told = explorer.knowledge, set()
    for node, name in {pair: None for walk in explorer.walks for pair in walk.unsure}:
        if explorer.knowledge.artifacts[name].unmanaged or node.edge == "floatingNodes":
            continue
        if knowledge.is_raced(name, node):
            message = f'"{node.spec.id}" reads "{name}", which a parallel branch may not have written yet. Add "needs".'
            yield _finding(explorer, False, "race", node, message)
        elif name not in told:
            told.add(name)
            message = f'No earlier task lists "{name}" in its outputs, so nothing makes sure that it is written.'
            yield _finding(explorer, False, "missing_input", node, message)


def _unreached(explorer: Explorer, stuck: list[Finding]) -> Iterator[Finding]:
    trees, reached = explorer.pack.trees, explorer.reached
    named = {handler.on_exhausted for tree in trees for node in tree.blueprints for handler in node.handlers()}
    behind = []
    for node in (node for node in explorer.tree.blueprints if node not in reached):
        id, parent = node.spec.id, node.parent
        # The two trees share their floating tasks, so the main one speaks for both.
        if parent is None and id not in named and explorer.tree.root.edge == "root":
            yield _finding(explorer, True, "unreachable", node, f'No "onExhausted" names the floating task "{id}".')
        elif parent and parent in reached and node.edge == "fail":
            message = f'"{id}" is never reached, since the gate "{parent.spec.id}" cannot fail.'
            yield _finding(explorer, not parent.clauses, "unreachable", node, message)
        elif parent in reached:
            behind.append(node)
    if behind and explorer.is_thorough:
        is_certain = any(finding["severity"] == "fault" for finding in stuck)
        message = f"No path reaches {listing(node.spec.id for node in behind)}."
        yield _finding(explorer, is_certain, "unreachable", behind[0], message, stuck[0]["path"] if stuck else None)


def _unreviewed(explorer: Explorer) -> Iterator[Finding]:
    knowledge = explorer.knowledge
    finished = [walk for walk in explorer.walks if walk.play.root.status == "completed"]
    for name in (name for name, one in knowledge.artifacts.items() if one.review and name != explorer.pack.code):
        may_be_written = knowledge.is_undeclared(name) and knowledge.loose
        for walk in sorted(finished, key=lambda walk: len(walk.steps)):
            writers = list(walk.written.get(name, ()))
            if (writers or may_be_written) and not walk.play.relies_on(name):
                message = f'The run can finish without a person approving "{name}".'
                node = writers[0] if writers else explorer.tree.root
                yield _finding(explorer, bool(writers), "review_skipped", node, message, walk.steps)
                break
