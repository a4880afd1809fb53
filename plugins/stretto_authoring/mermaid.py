"""Draws a workflow that has loaded as a Mermaid flowchart. Solid arrows lead on; dotted ones lead back or away."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

Json = dict[str, Any]

# Mermaid reads Markdown, HTML, icons and even `direction TB` inside a label, so all but plain words become entities.
_SPECIAL = re.compile(r"(?<=direction) |[^\w .-]|(?<![^\W_])[_.-]|[_.-](?![^\W_])")
_LABEL_CHARACTERS = 80


class _Exit(NamedTuple):
    shape: str
    label: str = ""


class _Drawn(NamedTuple):
    """Where arrows enter a node, and where they leave it."""

    entry: str
    exits: list[_Exit]


def flowchart(workflow: Json) -> str:
    chart = _Chart()
    trees = [chart.tree(key, workflow[key]) for key in ("root", "patchRoot") if workflow.get(key)]
    floating = chart.floating(workflow.get("floatingNodes", []))
    for tree in trees:
        chart.jumps(tree, floating.entries | tree.entries)
    chart.jumps(floating, trees[0].entries | floating.entries)
    # Arrows come last, since one inside a subgraph would pull both of its ends in.
    return "\n".join(["flowchart TD", *chart.shapes, *chart.arrows])


class _Part:
    """A tree, or the floating tasks. Ids are unique only within one."""

    def __init__(self) -> None:
        self.entries: dict[str, str] = {}
        #: The shape that a jump leaves, why, and its handler.
        self.jumps: list[tuple[str, str, Json]] = []


class _Chart:
    def __init__(self) -> None:
        self.shapes: list[str] = []
        self.arrows: list[str] = []
        self._part = _Part()

    def tree(self, key: str, root: Json) -> _Part:
        self._part = _Part()
        self.shapes.append(f'  subgraph {key} ["{"iteration" if key == "root" else "patch"}"]')
        start, drawn = self._shape("(())", "start"), self._node(root)
        self._link([_Exit(start)], drawn.entry)
        self._link(drawn.exits, self._shape("((()))", "done"))
        self.shapes.append("  end")
        return self._part

    def floating(self, tasks: list[Json]) -> _Part:
        self._part = _Part()
        if tasks:
            self.shapes.append('  subgraph floating ["floating tasks"]')
            for task in tasks:
                self._node(task)
            self.shapes.append("  end")
        return self._part

    def jumps(self, part: _Part, entries: dict[str, str]) -> None:
        for source, cause, handler in part.jumps:
            count = handler["maxRetries"]
            retries = f"{cause}, up to {count} time{'' if count == 1 else 's'}"
            for label, target in ((retries, handler["goto"]), ("retries spent", handler.get("onExhausted"))):
                if target in entries:
                    self.arrows.append(f'  {source} -.->|"{label}"| {entries[target]}')

    def _node(self, node: Json) -> _Drawn:
        kinds = {"task": self._task, "sequence": self._sequence, "parallel": self._parallel, "gate": self._gate}
        drawn = self._each(node) if node.get("each") else {**kinds, "loop": self._loop}[node["type"]](node)
        self._part.entries[node["id"]] = drawn.entry
        for key, cause in (("onFailed", "failed"), ("sendBack", "sent back")):
            if node.get(key):
                self._part.jumps.append((drawn.entry, cause, node[key]))
        return drawn

    def _task(self, node: Json) -> _Drawn:
        shape = self._shape("[[]]" if node.get("action") else "[]", node["id"], node.get("action") or node["role"])
        return _Drawn(shape, [_Exit(shape)])

    def _sequence(self, node: Json) -> _Drawn:
        steps = []
        # The arrows say it all, unless a jump has to leave from the sequence itself or there is nothing in it.
        if node.get("onFailed") or not node["children"]:
            head = self._shape("([])", node["id"])
            steps.append(_Drawn(head, [_Exit(head)]))
        for child in node["children"]:
            steps.append(self._node(child))
            if len(steps) > 1:
                self._link(steps[-2].exits, steps[-1].entry)
        return _Drawn(steps[0].entry, steps[-1].exits)

    def _parallel(self, node: Json) -> _Drawn:
        fork = self._shape("([])", node["id"], *_limits(node))
        drawn = {child["id"]: self._node(child) for child in node["children"]}
        join = self._shape("([])", f"end of {node['id']}")
        needed = {need for child in node["children"] for need in child.get("needs", ())}
        for child in node["children"]:
            needs = [_Exit(exit.shape, "needed by") for need in child.get("needs", ()) for exit in drawn[need].exits]
            self._link(needs or [_Exit(fork)], drawn[child["id"]].entry)
        ends = [exit for id, child in drawn.items() if id not in needed for exit in child.exits]
        self._link(ends or [_Exit(fork)], join)
        return _Drawn(fork, [_Exit(join)])

    def _each(self, node: Json) -> _Drawn:
        head = self._shape("{{}}", node["id"], f"each of {node['each']}", *_limits(node))
        return self._repeat(head, node["body"], "each item", "next item" if node["type"] == "sequence" else "joins")

    def _loop(self, node: Json) -> _Drawn:
        until = [f"until {_condition(condition)}" for condition in node.get("until") or ()]
        head = self._shape("{{}}", node["id"], f"at most {node['maxIterations']} rounds", *until)
        return self._repeat(head, node["body"], "round", "again")

    def _repeat(self, head: str, body: Json, inward: str, back: str) -> _Drawn:
        drawn = self._node(body)
        self._link([_Exit(head, inward)], drawn.entry)
        self._link([_Exit(exit.shape, exit.label or back) for exit in drawn.exits], head)
        return _Drawn(head, [_Exit(head, "done")])

    def _gate(self, node: Json) -> _Drawn:
        gate, exits = self._shape("{}", node["id"], *map(_condition, node["conditions"])), []
        for key in ("pass", "fail"):
            branch = node.get(key)
            if branch and "type" in branch:
                drawn = self._node(branch)
                self._link([_Exit(gate, key)], drawn.entry)
                exits += drawn.exits
            elif branch:
                self._part.jumps.append((gate, key, branch))
            elif key == "pass":
                exits.append(_Exit(gate, key))
        return _Drawn(gate, exits)

    def _shape(self, brackets: str, *lines: str) -> str:
        id, half = f"n{len(self.shapes)}", len(brackets) // 2
        self.shapes.append(f'    {id}{brackets[:half]}"{"<br>".join(map(_text, lines))}"{brackets[half:]}')
        return id

    def _link(self, exits: Iterable[_Exit], entry: str) -> None:
        for shape, label in exits:
            self.arrows.append(f'  {shape} -->|"{label}"| {entry}' if label else f"  {shape} --> {entry}")


def _limits(group: Json) -> Iterator[str]:
    if group["type"] == "parallel":
        yield f"parallel {group['failStrategy']}"
    if group.get("maxConcurrency"):
        yield f"{group['maxConcurrency']} at once"
    if group.get("minCompleted"):
        yield f"{group['minCompleted']} must complete"


def _condition(condition: Json) -> str:
    match condition["type"]:
        case "artifact_exists" | "artifact_approved" as kind:
            return f"{condition['artifact']} {kind.removeprefix('artifact_')}"
        case "artifact_field":
            value = json.dumps(condition["value"], ensure_ascii=False)
            return f"{condition['artifact']}.{condition['field']} {condition['operator']} {value}"
        case "any":
            return f"({' or '.join(map(_condition, condition['conditions']))})"
        case "not":
            return f"not {_condition(condition['condition'])}"
        case "command":
            return f"command {' '.join(map(str, condition.get('run') or [condition.get('name')]))}"
        case kind:
            return str(kind)


def _text(text: str) -> str:
    line = text if len(text) <= _LABEL_CHARACTERS else text[: _LABEL_CHARACTERS - 1] + "…"
    return _SPECIAL.sub(lambda match: f"#{ord(match[0])};", line)
