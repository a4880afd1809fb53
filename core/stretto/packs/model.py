"""A pack's definition, parsed: trees of blueprints from which a run's nodes are made."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from stretto_hookspecs import explain_invalid, quoted, suggest

from ..common import limits
from . import format as fmt
from .faults import Fault
from .files import PackSource
from .references import base_id, compare, references_in

M = TypeVar("M", bound=BaseModel)
_HOLDING_KEYS = frozenset(("children", "body", "pass", "fail"))


@dataclass(slots=True, eq=False)
class Clause:
    """A condition, with the conditions inside it."""

    spec: fmt.ConditionSpec
    #: Its position among its node's conditions, such as "1.0".
    path: str
    #: Whether it stands under a `not`.
    negated: bool
    inner: list[Clause] = field(default_factory=list)

    def accepts(self, value: Any) -> bool:
        """For `artifact_field`: whether a field with that value meets it."""
        assert isinstance(self.spec, fmt.FieldCondition)
        return compare(value, self.spec.operator, self.spec.value)


@dataclass(slots=True, eq=False)
class Blueprint:
    """A node as the pack wrote it. The body of an `each` is made into one node for every item."""

    spec: fmt.NodeSpec
    parent: Blueprint | None
    #: How its parent holds it: "child", "body", "pass" or "fail"; at the top, "root", "patchRoot" or "floatingNodes".
    edge: str
    index: int
    #: The `each` nodes whose bodies it is in, outermost first.
    scope: tuple[str, ...]
    inner: list[Blueprint] = field(default_factory=list)
    #: A gate's `conditions` or a loop's `until`.
    clauses: list[Clause] = field(default_factory=list)
    #: A gate's `fail`, where that is a jump.
    on_unmet: fmt.Handler | None = None
    each: str | None = None

    def walk(self) -> Iterator[Blueprint]:
        stack = [self]
        while stack:
            blueprint = stack.pop()
            yield blueprint
            stack.extend(reversed(blueprint.inner))

    def lineage(self) -> Iterator[Blueprint]:
        """Itself, then its ancestors."""
        blueprint: Blueprint | None = self
        while blueprint:
            yield blueprint
            blueprint = blueprint.parent

    def handlers(self) -> list[fmt.Handler]:
        send_back = self.spec.send_back if self.spec.type == "task" else None
        return [handler for handler in (self.spec.on_failed, self.on_unmet, send_back) if handler]

    def references(self) -> list[str]:
        texts = [self.spec.brief, self.spec.params] if self.spec.type == "task" else []
        return [*references_in(texts), *filter(None, [self.each])]

    def leaves(self) -> Iterator[Clause]:
        """Its conditions, without `any` and `not`."""
        stack = self.clauses[::-1]
        while stack:
            clause = stack.pop()
            stack.extend(reversed(clause.inner))
            if not clause.inner:
                yield clause


class Tree:
    """What one run follows: `root` or `patchRoot`, with the floating tasks."""

    def __init__(self, root: Blueprint, floating: list[Blueprint]) -> None:
        self.root = root
        self.floating = floating
        self.blueprints = [blueprint for top in (root, *floating) for blueprint in top.walk()]
        #: Artifact id → the tasks that list it in `outputs`.
        self.producers: dict[str, list[Blueprint]] = {}
        for blueprint in self.blueprints:
            if blueprint.spec.type == "task":
                for output in blueprint.spec.outputs:
                    self.producers.setdefault(output, []).append(blueprint)

    @cached_property
    def fields_read(self) -> dict[str, list[str]]:
        """Artifact id → a phrase for each field of it that some node reads."""
        found: dict[str, dict[str, None]] = {}
        for blueprint in self.blueprints:
            spec = blueprint.spec
            texts: list[Any] = [spec.brief, spec.params] if spec.type == "task" else []
            uses = [(blueprint.each, "a list; work is done for each item")] if blueprint.each else []
            for clause in blueprint.leaves():
                if isinstance(test := clause.spec, fmt.FieldCondition):
                    uses.append((f"{test.artifact}.{test.field}", f"checked with {test.operator} {quoted(test.value)}"))
                elif isinstance(test, fmt.PluginCondition):
                    texts.append(test.params)
            for reference, use in [*uses, *((reference, "used later") for reference in references_in(texts))]:
                name, _, path = reference.partition(".")
                if path:
                    found.setdefault(base_id(name), {})[f"`{path}` ({use})"] = None
        return {name: list(phrases) for name, phrases in found.items()}


@dataclass(frozen=True)
class Definition:
    source: PackSource
    workflow: fmt.Workflow
    roles: dict[str, fmt.Role]
    main: Tree
    patch: Tree | None
    #: The name under which the run's change is read and reviewed.
    code: str

    @property
    def artifacts(self) -> dict[str, fmt.ArtifactSpec]:
        return self.workflow.artifacts

    @property
    def trees(self) -> list[Tree]:
        return [self.main, self.patch] if self.patch else [self.main]

    @cached_property
    def rivals(self) -> dict[str, list[str]]:
        """Role → the roles, itself among them, whose `writes` may match the same file as its own."""
        starts = {name: list(map(_fixed_start, role.writes or ())) for name, role in self.roles.items()}
        return {
            name: [
                other
                for other, theirs in starts.items()
                if any(a.startswith(b) or b.startswith(a) for a in ours for b in theirs)
            ]
            for name, ours in starts.items()
        }

    @cached_property
    def works_on_source(self) -> bool:
        """Whether a role has `writes`, or a gate checks the source. Only then are snapshots of it worth their time."""
        clauses = (
            clause for tree in self.trees for node in tree.blueprints if node.clauses for clause in node.leaves()
        )
        has_checks = any(isinstance(clause.spec, fmt.PluginCondition) for clause in clauses)
        return has_checks or any(role.writes for role in self.roles.values())

    @cached_property
    def may_write_source(self) -> bool:
        """If not, any number of its runs can be open in one folder."""
        has_actions = any(
            node.spec.type == "task" and node.spec.action for tree in self.trees for node in tree.blueprints
        )
        in_project = any(spec.is_in_project for spec in self.artifacts.values())
        return (
            self.works_on_source or has_actions or in_project or any(role.writes != [] for role in self.roles.values())
        )

    def tree_for(self, kind: str) -> Tree:
        return self.patch if kind == "patch" and self.patch else self.main

    def scope_of(self, tree: Tree, artifact_id: str) -> tuple[str, ...]:
        """The `each` nodes for whose every item the artifact has an instance."""
        producers = tree.producers.get(artifact_id)
        return producers[0].scope if producers and not self.artifacts[artifact_id].unmanaged else ()


class Parser:
    """Turns a pack's source into a definition, collecting every fault of form on the way."""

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


def _fixed_start(glob: str) -> str:
    """How every path that a glob matches begins. As in .gitignore, one without an inner slash matches at any depth."""
    return re.split(r"[*?[\\]", glob.removeprefix("./").lstrip("/"))[0] if "/" in glob.rstrip("/") else ""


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
