"""Finds what is wrong with a well-formed pack: names that lead nowhere, and jumps that could skip a step."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from stretto_hookspecs import WorkProvider, name_fault, quoted, suggest

from ..common.secrets import HOLDS_SECRET, holds_secret
from ..hosting.providers import Providers
from . import format as fmt
from .faults import Fault
from .model import Blueprint, Definition, Tree
from .references import RUN_FIELDS, base_id, fill, references_in

Faults = Iterator[str]


def find_faults(definition: Definition, providers: Providers) -> list[str]:
    file = definition.source["file"]
    faults = [f"{file}: {fault}" for fault in _artifact_faults(definition)]
    faults += [f"{file}: {fault}" for fault in _glob_faults("notSource", definition.workflow.not_source)]
    coordinator = definition.workflow.coordinator
    if coordinator is not None:
        faults += [f"{file}: coordinator: {fault}" for fault in _unknown("role", coordinator, definition.roles)]
    for tree in definition.trees:
        faults += _TreeCheck(definition, tree, providers).faults()
    faults += _role_faults(definition, providers)
    faults += _schema_faults(definition, providers)
    faults += _secret_faults(definition)
    return list(dict.fromkeys(faults))


def _secret_faults(definition: Definition) -> Faults:
    """Only tokens of a known shape, so that whether a pack loads does not depend on who loads it."""
    source = definition.source
    parts = {
        source["file"]: source["workflow"],
        "hooks.py": [pack["hooks"] for pack in (source, *source.get("bases", ()))],
    }
    parts |= {f"roles/{name}.md": role for name, role in source["roles"].items()}
    return (f"{file}: it {HOLDS_SECRET}." for file, content in parts.items() if holds_secret(content, {}))


def cycle_in(needs: Mapping[str, Iterable[str]]) -> str | None:
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        return " → ".join(error.args[1][:12])
    return None


def parameter_faults(provider: WorkProvider, params: Mapping[str, Any]) -> Faults:
    if provider.keys is not None:
        for key in params:
            if not fmt.is_annotation(key):
                yield from _unknown("key", key, list(provider.keys))
    yield from provider.faults(params)


def _unknown(kind: str, name: str, known: Mapping[str, Any] | list[str]) -> Faults:
    if name not in known:
        yield f"unknown {kind} {quoted(name)}. {suggest(name, known)}"


def _id_faults(kind: str, ids: list[str]) -> Faults:
    """Artifact and step ids become file names, also where letter case is ignored."""
    for name in ids:
        if fault := name_fault(name):
            yield f"{quoted(name)} cannot be the id of {kind}: {fault}."
    for name, count in Counter(name.casefold() for name in ids).items():
        if count > 1:
            yield f"{quoted(name)} is the id of {kind} more than once (letter case aside). Rename one."


def _artifact_faults(definition: Definition) -> Faults:
    yield from _id_faults("an artifact", list(definition.artifacts))
    for name, artifact in definition.artifacts.items():
        place = f"artifact {quoted(name)}: "
        yield from (place + fault for fault in _id_faults("a step", [step.id for step in artifact.steps]))
        if not re.fullmatch(r"\{(global|project)\}(/[^\\:\0]*)?", artifact.output) or ".." in artifact.output:
            yield place + '"output" must be {global} or {project}, or a folder below one, written with "/" and no "..".'
        for placeholder in re.findall(r"\{([^{}]*)\}", artifact.output)[1:]:
            yield from (place + fault for fault in _unknown("placeholder", placeholder, ["context"]))
        if artifact.unmanaged and (artifact.review or artifact.steps):
            yield place + 'an unmanaged artifact has no revisions, so it cannot have "review" or "steps".'
        if artifact.living and (artifact.sealed or artifact.unmanaged):
            yield place + 'a sealed or unmanaged artifact cannot be "living".'
        if artifact.file is not None:
            yield from (place + fault for fault in _file_faults(definition, artifact, artifact.file))
        if artifact.sealed and (artifact.review or artifact.steps or artifact.unmanaged):
            yield place + 'a sealed artifact is written once, so it cannot have "review" or "steps", or be unmanaged.'


def _file_faults(definition: Definition, artifact: fmt.ArtifactSpec, file: str) -> Faults:
    if artifact.unmanaged or "output" in artifact.model_fields_set:
        yield '"file" goes with neither "output" nor "unmanaged". Keep one.'
    if fault := file_fault(fill(file, lambda reference: "sample")):
        yield f'"file" {fault}.'
    for reference in references_in(file):
        head, _, field = reference.partition(".")
        if head == "run" and field not in ("context", "project"):
            yield f'"file" can hold ${{run.context}} and ${{run.project}}, but not ${{{reference}}}.'
        elif head not in ("run", "item", "index"):
            yield from _unknown("artifact", base_id(head), definition.artifacts)


def file_fault(path: str) -> str | None:
    """What is wrong with an artifact's path in the project."""
    parts = path.split("/")
    if not path.isprintable() or re.search(r'[\\:<>"|?*]', path) or any(part.strip(". ") == "" for part in parts):
        return 'must be a path within the project, written with "/" and no ".."'
    if any(part.lower().rstrip(". ") in (".git", ".stretto") or len(part.encode()) > 200 for part in parts):
        return "cannot lie in .git or .stretto, or have a name of over 200 bytes"
    return None


def _glob_faults(key: str, globs: Iterable[str]) -> Faults:
    for glob in globs:
        if not glob.strip() or ".." in glob.split("/") or "\\" in glob:
            yield f'"{key}" has {quoted(glob)}. A glob is a path within the project, written with "/".'
        elif not _is_glob(glob):
            yield f'"{key}" has {quoted(glob)}, which is no glob. Write it as in .gitignore.'


def _is_glob(glob: str) -> bool:
    # Only "[" or a trailing "!" can make a glob invalid, so most packs avoid the slow import.
    if "[" in glob or glob.rstrip().endswith("!"):
        from pathspec import GitIgnoreSpec

        try:
            GitIgnoreSpec.from_lines([glob.removeprefix("./")])
        except (ValueError, re.error):
            return False
    return True


def _role_faults(definition: Definition, providers: Providers) -> Faults:
    for name, role in definition.roles.items():
        faults = [
            fault
            for capability in role.capabilities
            if capability.artifact is not None
            for fault in _unknown("artifact", capability.artifact, definition.artifacts)
        ]
        faults += _glob_faults("writes", role.writes or ())
        # An agent that no adapter knows is advice for whoever dispatches the role.
        if role.agent in providers.adapters and role.params:
            faults += parameter_faults(providers.adapters[role.agent], role.params)
        yield from (f"roles/{name}.md: {fault}" for fault in faults)


def _schema_faults(definition: Definition, providers: Providers) -> Faults:
    names = list(definition.artifacts)
    names += [f"{name}.{step.id}" for name, artifact in definition.artifacts.items() for step in artifact.steps]
    for name, schema in definition.source["schemas"].items():
        faults = list(_unknown("artifact or step", name, names))
        try:
            faults += (
                providers.dialect_of(schema).faults(schema) if isinstance(schema, dict) else ["must be an object."]
            )
        except LookupError as error:
            faults.append(str(error))
        yield from (f"schemas/{name}.json: {fault}" for fault in faults)


class _TreeCheck:
    def __init__(self, definition: Definition, tree: Tree, providers: Providers) -> None:
        self.definition = definition
        self.tree = tree
        self.providers = providers
        self.by_id = {blueprint.spec.id: blueprint for blueprint in tree.blueprints}

    def faults(self) -> Iterator[Fault]:
        file = self.definition.source["file"]
        for blueprint in self.tree.blueprints:
            yield from (
                Fault(f"{file}: node {quoted(blueprint.spec.id)}", fault, blueprint.spec.id)
                for fault in self._node(blueprint)
            )
        for name, producers in self.tree.producers.items():
            artifact = self.definition.artifacts.get(name)
            if artifact and not artifact.unmanaged and len({producer.scope for producer in producers}) > 1:
                fault = f'artifact {quoted(name)} is an output both in and outside one "each". Use two artifacts.'
                yield Fault(file, fault, producers[-1].spec.id)

    def _node(self, node: Blueprint) -> Faults:
        spec = node.spec
        if self.by_id[spec.id] is not node:
            yield "another node has this id. Ids must be unique."
        if fault := name_fault(spec.id, " -_.:"):
            yield f"this cannot be an id: {fault}."
        if node.edge == "floatingNodes" and spec.type != "task":
            yield "a floating node must be a task."
        if spec.needs and not (node.edge == "child" and node.parent and node.parent.spec.type == "parallel"):
            yield '"needs" is for the children of a parallel.'
        for handler in node.handlers():
            yield from self._handler(node, handler)
        if node.each is not None:
            yield from self._reference(node, node.each)
        for clause in node.leaves():
            yield from (f"condition {clause.path}: {fault}" for fault in self._condition(node, clause.spec))
        if spec.type == "task":
            yield from self._task(node, spec)
        elif spec.type == "parallel":
            yield from self._parallel(node, spec)
        elif spec.type == "loop" and not any(map(_does_work, node.inner[0].walk())):
            yield "its body holds no task, so nothing could change from round to round."

    def _task(self, node: Blueprint, spec: fmt.Task) -> Faults:
        artifacts = self.definition.artifacts
        for name in (*map(base_id, spec.input_artifacts), *spec.outputs):
            yield from _unknown("artifact", name, artifacts)
        if self.definition.code in spec.outputs and self.definition.code in artifacts:
            yield f'"{self.definition.code}" is the run\'s change, which is no output. Leave it out.'
        for reference in references_in([spec.brief, spec.params]):
            yield from self._reference(node, reference)
        if spec.on_demand and not (node.edge == "child" and node.parent and node.parent.spec.type == "sequence"):
            yield '"onDemand" is for the children of a sequence.'
        if spec.send_back and spec.role is None:
            yield '"sendBack" goes with "role".'
        hooks = list(filter(None, (spec.before_dispatch, spec.after_complete)))
        for action in (action for hook in hooks for action in hook.actions):
            yield from self._provider("action", action, self.providers.actions, {})
        if spec.role is not None and spec.action is None:
            for fault in _unknown("role", spec.role, self.definition.roles):
                yield f"{fault} A role is a file, roles/<id>.md."
            if spec.params:
                yield '"with" goes with "action".'
            if spec.queue:
                yield f'"queue" goes with "action". For an agent, put it in roles/{spec.role}.md.'
        elif spec.action is not None and spec.role is None:
            yield from self._provider("action", spec.action, self.providers.actions, spec.params)
            if hooks:
                yield "an action task has no prompt or reply, so it takes no node hooks."
            if len(spec.outputs) > 1 or any(artifacts[name].steps for name in spec.outputs if name in artifacts):
                yield "an action saves one result, so it can have one output, without steps."
        else:
            yield 'a task has either "role" or "action".'

    def _parallel(self, node: Blueprint, spec: fmt.Parallel) -> Faults:
        needs = {child.spec.id: child.spec.needs for child in node.inner}
        for name, needed in needs.items():
            for sibling in needed:
                yield from (f"{quoted(name)} needs an {fault}" for fault in _unknown("sibling", sibling, needs))
        if cycle := cycle_in(needs):
            yield f'its children\'s "needs" go round in a circle: {cycle}.'
        if spec.min_completed is not None and spec.fail_strategy != "wait-all":
            yield '"minCompleted" goes with "failStrategy": "wait-all".'
        if node.each is None and (spec.min_completed or 0) > len(node.inner):
            yield f'"minCompleted" is {spec.min_completed}, but it has {len(node.inner)} children.'

    def _condition(self, node: Blueprint, spec: fmt.ConditionSpec) -> Faults:
        if isinstance(spec, fmt.ArtifactCondition | fmt.FieldCondition):
            yield from _unknown("artifact", base_id(spec.artifact), self.definition.artifacts)
        if isinstance(spec, fmt.FieldCondition) and spec.operator == "in" and not isinstance(spec.value, list):
            yield 'the operator "in" takes a list as its "value".'
        if isinstance(spec, fmt.PluginCondition):
            yield from self._provider("condition type", spec.type, self.providers.conditions, spec.params)
            for reference in references_in(spec.params):
                yield from self._reference(node, reference)

    def _provider(self, kind: str, name: str, known: Mapping[str, WorkProvider], params: Mapping[str, Any]) -> Faults:
        if name in known:
            yield from parameter_faults(known[name], params)
        else:
            built_in = fmt.CONDITION_TYPES if kind == "condition type" else ()
            hint = suggest(name, [*known, *built_in])
            yield f"unknown {kind} {quoted(name)}. {hint}{self.providers.failed_plugins_note}"

    def _reference(self, node: Blueprint, reference: str) -> Faults:
        head, _, path = reference.partition(".")
        if (node.scope and head in ("item", "index")) or base_id(head) in self.definition.artifacts:
            return
        if head == "run":
            yield from _unknown("field of ${run}", path, list(RUN_FIELDS))
        elif head in ("item", "index"):
            yield f'${{{reference}}} has a value only in the body of an "each".'
        else:
            for fault in _unknown("artifact", head, self.definition.artifacts):
                yield f"${{{reference}}}: {fault} Write $${{ for a literal ${{."

    def _handler(self, node: Blueprint, handler: fmt.Handler) -> Faults:
        if handler.on_exhausted is not None:
            yield from _unknown("floating task", handler.on_exhausted, [task.spec.id for task in self.tree.floating])
            if node.edge == "floatingNodes":
                yield 'a floating task cannot have "onExhausted"; a person decides when it ends.'
        yield from _unknown('"goto" target', handler.goto, self.by_id)
        if handler.goto in self.by_id and not _may_jump(node, self.by_id[handler.goto]):
            yield (
                f'"goto" cannot lead to {quoted(handler.goto)}. A jump goes back: to the node itself, an ancestor, or '
                'something that came before it, and not into the body of a loop or an "each".'
            )


def _does_work(node: Blueprint) -> bool:
    return node.spec.type == "task" or node.on_unmet is not None


def _may_jump(source: Blueprint, target: Blueprint) -> bool:
    # Each ancestor of the source → its child on the way to the source.
    toward_source: dict[Blueprint, Blueprint] = {}
    node = source
    while node.parent:
        toward_source[node.parent] = node
        node = node.parent
    if target is source or target in toward_source:
        return True
    while target.parent and target.parent not in toward_source:
        if target.edge == "body":
            return False
        target = target.parent
    if target.parent is None:
        return False
    branch = toward_source[target.parent]
    if target.parent.spec.type == "sequence":
        return target.index < branch.index
    needs = {child.spec.id: child.spec.needs for child in target.parent.inner}
    needed = list(branch.spec.needs)
    for name in needed:
        needed.extend(needs.pop(name, ()))
    return target.spec.id in needed
