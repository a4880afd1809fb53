"""What can be known about a pack's artifacts and conditions without running any agent."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from stretto_hookspecs import PackCondition, PackNode, PackTree, PackView, quoted

_CORE_CONDITIONS = ("any", "not", "artifact_exists", "artifact_approved", "artifact_field")
_JSON_TYPES = {"string": (str,), "boolean": (bool,), "number": (int, float), "integer": (int, float)}


@dataclass
class Chances:
    #: Why the conditions cannot hold; None if they can.
    cannot_pass: str | None = None
    can_fail: bool = True
    #: The artifacts without whose approval they cannot hold.
    approvals: set[str] = field(default_factory=set)


def base_id(key: str) -> str:
    """`report` for `report[0]`."""
    return key.partition("[")[0]


def branches_around(node: PackNode) -> dict[PackNode, str]:
    """Each gate around the node → the branch that it is in."""
    return {inner.parent: inner.edge for inner in node.lineage() if inner.parent and inner.edge in ("pass", "fail")}


class Knowledge:
    def __init__(self, pack: PackView, tree: PackTree) -> None:
        self.pack, self.tree = pack, tree
        self.artifacts = pack.workflow.artifacts
        self.position = {blueprint: index for index, blueprint in enumerate(tree.blueprints)}
        tasks = [blueprint for blueprint in tree.root.walk() if getattr(blueprint.spec, "role", None)]
        #: Tasks without `outputs`, which may write anything.
        self.loose = [task for task in tasks if not getattr(task.spec, "outputs", None)]
        self._needs: dict[PackNode, set[str]] = {}

    def is_inherited(self, name: str) -> bool:
        return self.tree.root.edge == "patchRoot" and name in self.pack.trees[0].producers

    def is_undeclared(self, name: str) -> bool:
        """Nothing says which task makes it."""
        return self.artifacts[name].unmanaged or not (name in self.tree.producers or self.is_inherited(name))

    def exists(self, name: str, reader: PackNode, writers: Iterable[PackNode]) -> bool | None:
        if name == self.pack.code:
            return True
        if any(not self.are_concurrent(writer, reader) for writer in writers) and not self.is_undeclared(name):
            return True
        if self.is_inherited(name) and (reader.spec.type == "task" or name not in self.tree.producers):
            return True
        moment = self.end_of(reader) if reader.spec.type == "loop" else self.position[reader]
        is_preceded = self.loose and self.position[self.loose[0]] < moment
        return None if is_preceded or self.artifacts[name].unmanaged or self.is_raced(name, reader) else False

    def is_raced(self, name: str, reader: PackNode) -> bool:
        return any(self.are_concurrent(writer, reader) for writer in self.tree.producers.get(name, ()))

    def end_of(self, node: PackNode) -> int:
        """The position after all that is in the node."""
        return self.position[node] + sum(1 for _ in node.walk())

    def are_concurrent(self, writer: PackNode, reader: PackNode) -> bool:
        """Whether the two lie in branches of a parallel of which neither waits for the other."""
        toward_reader = {node.parent: node for node in reader.lineage()}
        while writer.parent and writer.parent not in toward_reader:
            writer = writer.parent
        if writer.parent is None or writer.parent.spec.type != "parallel" or writer is toward_reader[writer.parent]:
            return False
        branch = toward_reader[writer.parent]
        return writer.spec.id not in self._all_needs(branch) and branch.spec.id not in self._all_needs(writer)

    def _all_needs(self, branch: PackNode) -> set[str]:
        if branch not in self._needs:
            assert branch.parent
            left = {sibling.spec.id: sibling.spec.needs for sibling in branch.parent.inner} if branch.spec.needs else {}
            needed = list(branch.spec.needs)
            for name in needed:
                needed.extend(left.pop(name, ()))
            self._needs[branch] = set(needed)
        return self._needs[branch]

    def needed_by(self, node: PackNode) -> list[str]:
        """The artifacts from which the node takes values, and without which it fails."""
        names = (base_id(reference.partition(".")[0]) for reference in node.references())
        return [name for name in names if name in self.artifacts and not (node.scope and name in ("item", "index"))]

    def chances(self, clauses: Sequence[PackCondition], exists: Callable[[str], bool | None]) -> Chances:
        """Of all the clauses holding at once."""
        each = [self._chances(clause, exists) for clause in clauses]
        return Chances(
            next((chance.cannot_pass for chance in each if chance.cannot_pass), None) or self._contradiction(clauses),
            any(chance.can_fail for chance in each),
            {name for chance in each for name in chance.approvals},
        )

    def _chances(self, clause: PackCondition, exists: Callable[[str], bool | None]) -> Chances:
        spec = clause.spec
        if spec.type not in _CORE_CONDITIONS:
            return Chances()
        inner = [self.chances([other], exists) for other in clause.inner]
        if spec.type == "not":
            return Chances(None if inner[0].can_fail else 'what is under "not" always holds', not inner[0].cannot_pass)
        if spec.type == "any":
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

    def _contradiction(self, clauses: Sequence[PackCondition]) -> str | None:
        specs = [clause.spec for clause in clauses]
        if any(clause.inner[0].spec in specs for clause in clauses if clause.spec.type == "not"):
            return "it asks for a condition and for its opposite"
        tests: dict[tuple[str, str], list[PackCondition]] = {}
        for clause in clauses:
            if clause.spec.type == "artifact_field":
                tests.setdefault((base_id(clause.spec.artifact), clause.spec.field), []).append(clause)
        for (name, path), wanted in tests.items():
            values = self._candidates(name, path, [test.spec for test in wanted])
            if values is not None and not any(all(test.accepts(value) for test in wanted) for value in values):
                rules = " and ".join(f"{test.spec.operator} {quoted(test.spec.value)}" for test in wanted)
                return f'no value that "{name}" may have for "{path}" is {rules}'
        return None

    def _candidates(self, name: str, path: str, wanted: list[Any]) -> list[Any] | None:
        """Values among which one satisfies the conditions, if any does; None if there are too many to try."""
        if self.artifacts[name].format == "html":
            return []
        schema = self.pack.schemas.get(name, {})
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
