"""What can be known about a pack's artifacts and conditions without running any agent."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ..packs import format as fmt
from ..packs.model import Blueprint, Clause, Definition, Tree
from ..packs.references import base_id, references_in
from ..runs.conditions import compare
from ..text import show

_JSON_TYPES = {"string": (str,), "boolean": (bool,), "number": (int, float), "integer": (int, float)}


@dataclass
class Chances:
    #: Why the conditions cannot hold; None if they can.
    cannot_pass: str | None = None
    can_fail: bool = True
    #: The artifacts without whose approval they cannot hold.
    approvals: set[str] = field(default_factory=set)


def branches_around(node: Blueprint) -> dict[Blueprint, str]:
    """Each gate around the node → the branch that it is in."""
    return {inner.parent: inner.slot for inner in node.lineage() if inner.parent and inner.slot in ("pass", "fail")}


class Knowledge:
    def __init__(self, definition: Definition, tree: Tree) -> None:
        self.definition = definition
        self.tree = tree
        self.position = {blueprint: index for index, blueprint in enumerate(tree.blueprints)}
        tasks = [blueprint for blueprint in tree.root.walk() if getattr(blueprint.spec, "role", None)]
        #: Tasks without `outputs`, which may write anything.
        self.loose = [task for task in tasks if not getattr(task.spec, "outputs", None)]
        self._needs: dict[Blueprint, set[str]] = {}

    def is_inherited(self, name: str) -> bool:
        return self.tree is self.definition.patch and name in self.definition.main.producers

    def is_undeclared(self, name: str) -> bool:
        """Nothing says which task makes it."""
        return self.definition.artifacts[name].unmanaged or not (name in self.tree.producers or self.is_inherited(name))

    def exists(self, name: str, reader: Blueprint, writers: Iterable[Blueprint]) -> bool | None:
        if any(not self.are_concurrent(writer, reader) for writer in writers) and not self.is_undeclared(name):
            return True
        if self.is_inherited(name) and (reader.spec.type == "task" or name not in self.tree.producers):
            return True
        moment = self.end_of(reader) if reader.spec.type == "loop" else self.position[reader]
        is_preceded = self.loose and self.position[self.loose[0]] < moment
        return (
            None if is_preceded or self.definition.artifacts[name].unmanaged or self.is_raced(name, reader) else False
        )

    def is_raced(self, name: str, reader: Blueprint) -> bool:
        return any(self.are_concurrent(writer, reader) for writer in self.tree.producers.get(name, ()))

    def end_of(self, node: Blueprint) -> int:
        """The position after all that is in the node."""
        return self.position[node] + sum(1 for _ in node.walk())

    def are_concurrent(self, writer: Blueprint, reader: Blueprint) -> bool:
        """Whether the two lie in branches of a parallel of which neither waits for the other."""
        toward_reader = {node.parent: node for node in reader.lineage()}
        while writer.parent and writer.parent not in toward_reader:
            writer = writer.parent
        if writer.parent is None or writer.parent.spec.type != "parallel" or writer is toward_reader[writer.parent]:
            return False
        branch = toward_reader[writer.parent]
        return writer.spec.id not in self._all_needs(branch) and branch.spec.id not in self._all_needs(writer)

    def _all_needs(self, branch: Blueprint) -> set[str]:
        if branch not in self._needs:
            assert branch.parent
            left = {sibling.spec.id: sibling.spec.needs for sibling in branch.parent.inner} if branch.spec.needs else {}
            needed = list(branch.spec.needs)
            for name in needed:
                needed.extend(left.pop(name, ()))
            self._needs[branch] = set(needed)
        return self._needs[branch]

    def needed_by(self, node: Blueprint) -> list[str]:
        """The artifacts from which the node takes values, and without which it fails."""
        texts: list[Any] = [node.spec.brief, node.spec.params] if node.spec.type == "task" else []
        references = [*references_in(texts), *filter(None, [node.each])]
        names = (base_id(reference.partition(".")[0]) for reference in references)
        return [
            name
            for name in names
            if name in self.definition.artifacts and not (node.scope and name in ("item", "index"))
        ]

    def chances(self, clauses: list[Clause], exists: Callable[[str], bool | None]) -> Chances:
        """Of all the clauses holding at once."""
        each = [self._chances(clause, exists) for clause in clauses]
        return Chances(
            next((chance.cannot_pass for chance in each if chance.cannot_pass), None) or self._contradiction(clauses),
            any(chance.can_fail for chance in each),
            {name for chance in each for name in chance.approvals},
        )

    def _chances(self, clause: Clause, exists: Callable[[str], bool | None]) -> Chances:
        spec = clause.spec
        if isinstance(spec, fmt.PluginCondition):
            return Chances()
        inner = [self.chances([other], exists) for other in clause.inner]
        if isinstance(spec, fmt.NotCondition):
            return Chances(None if inner[0].can_fail else 'what is under "not" always holds', not inner[0].cannot_pass)
        if isinstance(spec, fmt.AnyCondition):
            possible = [chance.approvals for chance in inner if not chance.cannot_pass]
            can_fail = all(chance.can_fail for chance in inner)
            return Chances(None, can_fail, set.intersection(*possible)) if possible else inner[0]
        name = base_id(spec.artifact)
        found = exists(name)
        if found is False:
            return Chances(f'no earlier task has "{name}" in its outputs')
        if spec.type == "artifact_approved":
            # An amendment, or an override, can put any artifact under review.
            return Chances(approvals={name})
        return Chances(can_fail=found is None or spec.type == "artifact_field")

    def _contradiction(self, clauses: list[Clause]) -> str | None:
        specs = [clause.spec for clause in clauses]
        if any(clause.inner[0].spec in specs for clause in clauses if isinstance(clause.spec, fmt.NotCondition)):
            return "it asks for a condition and for its opposite"
        tests: dict[tuple[str, str], list[fmt.FieldCondition]] = {}
        for spec in specs:
            if isinstance(spec, fmt.FieldCondition):
                tests.setdefault((base_id(spec.artifact), spec.field), []).append(spec)
        for (name, path), wanted in tests.items():
            values = self._candidates(name, path, wanted)
            if values is not None and not any(all(compare(v, t.operator, t.value) for t in wanted) for v in values):
                rules = " and ".join(f"{test.operator} {show(test.value)}" for test in wanted)
                return f'no value that "{name}" may have for "{path}" is {rules}'
        return None

    def _candidates(self, name: str, path: str, wanted: list[fmt.FieldCondition]) -> list[Any] | None:
        """Values among which one satisfies the conditions, if any does; None if there are too many to try."""
        if self.definition.artifacts[name].format == "html":
            return []
        schema = self.definition.source["schemas"].get(name, {})
        for step in path.split("."):
            if schema.get("additionalProperties") is False and step not in schema.get("properties", ()):
                return None if "patternProperties" in schema else []
            schema = inner if isinstance(inner := schema.get("properties", {}).get(step), dict) else {}
        if "const" in schema or "enum" in schema:
            return list(schema.get("enum") or [schema.get("const")])
        types = _JSON_TYPES.get(str(schema.get("type")))
        for test in wanted:
            if test.operator in ("eq", "in"):
                values = test.value if test.operator == "in" else [test.value]
                return [value for value in values if types is None or type(value) in types]
        if all(test.operator in ("gt", "gte", "lt", "lte") for test in wanted):
            bounds = sorted(test.value for test in wanted if type(test.value) in (int, float))
            return [(low + high) / 2 for low in bounds for high in bounds] + [
                b + step for b in bounds for step in (-1, 1)
            ]
        return None
