"""Turns a pack's source into a definition, collecting every fault of form on the way."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from stretto_hookspecs import explain_invalid, quoted, suggest

from ..common import limits
from . import format as fmt
from .faults import Fault
from .files import PackSource
from .model import Blueprint, Clause, Definition, Tree

M = TypeVar("M", bound=BaseModel)
_HOLDING_KEYS = frozenset(("children", "body", "pass", "fail"))


class Parser:
    def __init__(self, source: PackSource, patterns: Sequence[str] = (), failed_plugins_note: str = "") -> None:
        self.source = source
        self._types = [*fmt.NODE_TYPES, *patterns]
        self._failed_plugins_note = failed_plugins_note
        self.faults: list[str] = []

    def parse(self) -> Definition | None:
        file, raw = self.source["file"], self.source["workflow"]
        version = raw.get("formatVersion") if isinstance(raw, dict) else None
        if isinstance(version, int) and version > fmt.FORMAT_VERSION:
            self.faults.append(f"{file}: formatVersion {version} is newer than this Stretto reads. Upgrade Stretto.")
            return None
        roles = {
            name: role
            for name, content in self.source["roles"].items()
            if (role := self._model(fmt.Role, content["settings"], f"roles/{name}.md"))
        }
        workflow = self._model(fmt.Workflow, raw, file)
        if not isinstance(raw, dict):
            return None
        root = self._tree(raw["root"], "root", "root") if isinstance(raw.get("root"), dict) else None
        patch = self._tree(raw["patchRoot"], "patchRoot", "patchRoot") if raw.get("patchRoot") else None
        floating = [
            blueprint
            for index, node in enumerate(workflow.floating_nodes if workflow else ())
            if (blueprint := self._tree(node, "floatingNodes", f"floatingNodes[{index}]"))
        ]
        if self.faults or not workflow or not root:
            return None
        for name in self.source.get("reviewed", ()):
            workflow.artifacts[name].review = True
        code = "code-change" if "code" in workflow.artifacts else "code"
        trees = Tree(root, floating), Tree(patch, floating) if patch else None
        if any(_uses_code(blueprint, code) for tree in trees if tree for blueprint in tree.blueprints):
            workflow.artifacts = {**workflow.artifacts, code: fmt.ArtifactSpec(name="Code", review=True)}
        return Definition(self.source, workflow, roles, *trees, code)

    def _model(self, model: type[M], raw: Any, place: str) -> M | None:
        try:
            return model.model_validate(raw)
        except ValidationError as error:
            self.faults.extend(f"{place}: {fault}" for fault in explain_invalid(error, model))
            return None

    def _tree(self, raw_root: Any, root_edge: str, root_path: str) -> Blueprint | None:
        if _count_nodes(raw_root) > limits.RUN_NODES:
            self.faults.append(
                f"{self.source['file']}: {root_path} has more than {limits.RUN_NODES:,} nodes, the limit."
            )
            return None
        top = None
        stack: list[tuple[Any, Blueprint | None, str, str, int]] = [(raw_root, None, root_edge, root_path, 1)]
        while stack:
            raw, parent, edge, path, depth = stack.pop()
            known, blueprint = len(self.faults), None
            if depth > limits.NESTING:
                self.faults.append(f": nested deeper than the limit of {limits.NESTING} levels.")
            else:
                blueprint = self._node(raw, parent, edge)
                top = top or blueprint
                for inner_edge, inner_path, inner in reversed(_inner_nodes(raw)):
                    stack.append((inner, blueprint, inner_edge, f"{path}.{inner_path}", depth + 1))
            # A node's location is formatted only when it has a fault, since a pack may have 100,000 nodes.
            if len(self.faults) > known:
                id = raw["id"] if isinstance(raw, dict) and isinstance(raw.get("id"), str) else None
                place = f"{self.source['file']}: {path if len(path) < 120 else '…' + path[-100:]}"
                place += "" if id is None else f" (node {quoted(id)})"
                self.faults[known:] = [Fault(place, fault.removeprefix(": "), id) for fault in self.faults[known:]]
        return top

    def _node(self, raw: Any, parent: Blueprint | None, edge: str) -> Blueprint | None:
        """Parse one node. Its faults begin with a colon, so that the caller can prefix the location."""
        kind = raw.get("type") if isinstance(raw, dict) else None
        if not isinstance(kind, str):
            self.faults.append(f': a node is an object with a "type": {", ".join(fmt.NODE_TYPES)}.')
            return None
        if kind not in fmt.NODE_TYPES:
            self.faults.append(
                f": unknown node type {quoted(kind)}. {suggest(kind, self._types)}{self._failed_plugins_note}"
            )
            return None
        spec: fmt.NodeSpec | None = self._model(fmt.NODE_TYPES[kind], raw, "")
        if spec is None:
            return None
        scope = () if parent is None else (*parent.scope, parent.spec.id) if parent.each else parent.scope
        blueprint = Blueprint(spec, parent, edge, len(parent.inner) if parent else 0, scope)
        if parent:
            parent.inner.append(blueprint)
        if spec.type == "gate":
            blueprint.clauses = self._clauses(spec.conditions, ": condition ")
            if spec.fail is not None and not _is_node(spec.fail):
                blueprint.on_unmet = self._model(fmt.Handler, spec.fail, ": fail")
        elif spec.type == "loop":
            blueprint.clauses = self._clauses(spec.until or [], ": until ")
        elif spec.type != "task" and spec.each is not None:
            blueprint.each = spec.each.strip().removeprefix("${").removesuffix("}")
        return blueprint

    def _clauses(self, raws: list[Any], place: str, prefix: str = "", negated: bool = False) -> list[Clause]:
        if prefix.count(".") >= limits.NESTING:
            self.faults.append(f"{place}{prefix[0]}: nested deeper than the limit of {limits.NESTING} levels.")
            return []
        clauses = []
        for index, raw in enumerate(raws):
            path = f"{prefix}{index}"
            model = fmt.CONDITION_TYPES.get(str(raw.get("type")) if isinstance(raw, dict) else "", fmt.PluginCondition)
            spec: fmt.ConditionSpec | None = self._model(model, raw, place + path)
            if spec is None:
                continue
            clause = Clause(spec, path, negated)
            if isinstance(spec, fmt.AnyCondition):
                clause.inner = self._clauses(spec.conditions, place, f"{path}.", negated)
            elif isinstance(spec, fmt.NotCondition):
                clause.inner = self._clauses([spec.condition], place, f"{path}.", True)
            clauses.append(clause)
        return clauses


def _uses_code(node: Blueprint, name: str) -> bool:
    if node.spec.type == "task":
        return name in node.spec.input_artifacts
    return any(clause.spec.type == fmt.CODE_APPROVED for clause in node.leaves())


def _is_node(fail: Any) -> bool:
    return isinstance(fail, dict) and "type" in fail


def _inner_nodes(raw: Any) -> list[tuple[str, str, Any]]:
    """The edge, the path and the content of each node inside it."""
    if not isinstance(raw, dict) or _HOLDING_KEYS.isdisjoint(raw):
        return []
    children = raw["children"] if isinstance(raw.get("children"), list) else ()
    inner = [("child", f"children[{index}]", child) for index, child in enumerate(children)]
    edges = (edge for edge in ("body", "pass", "fail") if raw.get(edge) is not None)
    return inner + [(edge, edge, raw[edge]) for edge in edges if edge != "fail" or _is_node(raw[edge])]


def _count_nodes(root: Any) -> int:
    nodes = [root]
    for node in nodes:
        for _, _, inner in _inner_nodes(node):
            nodes.append(inner)
    return len(nodes)
