"""The event by which a run in development takes an edit of its pack."""

from stretto_hookspecs import EventRow
from stretto_hookspecs import event_types as events

from ...packs.model import Blueprint
from ..nodes import Node, build
from ..project import Project
from ..run import Run
from .artifacts import index_artifact
from .registry import on_project


@on_project
def run_pack_changed(project: Project, data: events.RunPackChanged, row: EventRow) -> None:
    run = project.runs[row.context]
    run.use(project.load_pack(data["pack"]))
    reached = {id: node for id, node in run.nodes.items() if not node.fresh}
    run.nodes = {}
    _rebind(run, run.root, run.tree.root)
    run.floating = [
        _rebind(run, reached[top.spec.id], top) if top.spec.id in reached else run.add(build(top, None, 0, (), None))
        for top in run.tree.floating
    ]
    run.ready = {role: queue for role, queue in run.ready.items() if role in run.definition.roles}
    for artifact in run.artifacts.values():
        index_artifact(run, artifact)
    run.wake()


def _rebind(run: Run, top: Node, top_blueprint: Blueprint) -> Node:
    """Nodes that have been reached keep their state under their new blueprints; the others are rebuilt."""
    pairs = [(top, top_blueprint)]
    for node, blueprint in pairs:
        node.blueprint, node.spec, run.nodes[node.id] = blueprint, blueprint.spec, node
        if blueprint.each is None:
            reached = {child.spec.id: child for child in node.children if not child.fresh}
            node.children = [
                reached.get(inner.spec.id) or run.add(build(inner, node, inner.index, node.indexes, node.item))
                for inner in blueprint.inner
            ]
            inside = list(zip(node.children, blueprint.inner, strict=True))
        else:
            inside = [(child, blueprint.inner[0]) for child in node.children]
        for index, (child, inner) in enumerate(inside):
            child.index, child.spec = index, inner.spec
        pairs += inside
        if blueprint.each is None and blueprint.spec.type == "parallel":
            node.link_named_needs()
    return top
