"""A pack's definition, parsed: trees of blueprints from which a run's nodes are made."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from stretto_hookspecs import quoted

from . import format as fmt
from .files import PackSource
from .references import base_id, compare, references_in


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

    def is_negated(self, path: str | None) -> bool:
        return any(clause.negated for clause in self.leaves() if clause.path == path)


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

    def conditions(self) -> Iterator[fmt.ConditionSpec]:
        judging = (node for tree in self.trees for node in tree.blueprints if node.clauses)
        return (clause.spec for node in judging for clause in node.leaves())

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
        has_checks = any(isinstance(spec, fmt.PluginCondition) for spec in self.conditions())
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


def _fixed_start(glob: str) -> str:
    """How every path that a glob matches begins. As in .gitignore, one without an inner slash matches at any depth."""
    return re.split(r"[*?[\\]", glob.removeprefix("./").lstrip("/"))[0] if "/" in glob.rstrip("/") else ""
