"""In development mode, a running run takes an edit of its pack, if what it has already done still stands."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from stretto_hookspecs import event_types as events

from ..machine.nodes import Node
from ..machine.run import Run
from ..packs import confirmed
from ..packs.catalog import Pack
from ..packs.model import Blueprint
from ..packs.references import base_id
from ..registry import repository
from ..store.ledger import Transaction
from ..store.scope import RunScope


def latest(tx: Transaction, run: Run) -> tuple[Pack | None, Sequence[str]]:
    """The run's pack as it is now, with the run's parameters, or else its faults."""
    source, catalog = run.definition.source, tx.ledger.catalog
    folder = Path(catalog.folder_here(source))
    if _is_one_version(tx, folder):
        folder = catalog.folders(repository.packs(tx)).get(source["name"], folder)
    return catalog.check(source["name"], folder, params=source.get("params"))


def edited(tx: Transaction, run: Run) -> Pack | None:
    """The run's pack as it is now, if that has been edited and loads."""
    pack = latest(tx, run)[0]
    return pack if pack and is_edit_of(tx, run, pack) else None


def _is_one_version(tx: Transaction, folder: Path) -> bool:
    """Each version of a library's pack, or of a repository's, has a folder of its own."""
    return confirmed.is_copy(tx.ledger.data_dir, folder) or tx.ledger.catalog.library_copy(folder) is not None


def is_edit_of(tx: Transaction, run: Run, pack: Pack) -> bool:
    """Whether it differs from the run's pack in more than the machine that it lies on."""
    own, new = Path(tx.ledger.catalog.folder_here(run.definition.source)), Path(pack.definition.source["folder"])
    if (tx.ledger.catalog.library_copy(own) or own).resolve() != new.resolve():
        return _is_one_version(tx, own)
    return Path(run.definition.source["folder"]).resolve() == new.resolve() and run.pack.digest != pack.digest


def adopt(scope: RunScope, pack: Pack) -> str | None:
    """Switch the run to the pack, or return why it cannot."""
    run = scope.run
    if obstacle := next(_obstacles(run, pack), None):
        return obstacle
    scope.tx.ledger.catalog.pin(pack)
    scope.emit_as_engine(events.RunPackChanged, pack=scope.tx.put_blob(pack.stored))
    scope.machine.reconsider()
    return None


def _obstacles(run: Run, pack: Pack) -> Iterator[str]:
    definition, tree = pack.definition, pack.definition.tree_for(run.kind)
    for key in run.artifacts:
        name = base_id(key)
        old, new = run.spec_of(key), definition.artifacts.get(name)
        forms = [a and (a.format, a.output, a.file, a.unmanaged, [step.id for step in a.steps]) for a in (old, new)]
        if forms[0] != forms[1] or run.definition.scope_of(run.tree, name) != definition.scope_of(tree, name):
            yield f'"{name}" has been written, so it cannot go, move, or change its format or steps.'
    for dispatch in run.running.values():
        role = definition.roles.get(dispatch.role)
        if role and role.writes != run.definition.roles[dispatch.role].writes:
            yield f'the role "{dispatch.role}" is at work, so its "writes" cannot change.'
        if gone := [key for key in dispatch.inputs if base_id(key) not in definition.artifacts]:
            yield f'"{gone[0]}" is an input of {dispatch.id}, so it cannot go.'
    floating = {blueprint.spec.id: blueprint for blueprint in tree.floating}
    pairs = [(run.root, tree.root), *((node, floating.get(node.id)) for node in run.floating if not node.fresh)]
    for node, blueprint in pairs:
        if blueprint is None or (node.spec.id, node.blueprint.edge) != (blueprint.spec.id, blueprint.edge):
            yield f'"{node.id}" has been reached, so it cannot go, move or be renamed.'
            continue
        yield from _node_obstacles(node, blueprint)
        inner = {child.spec.id: child for child in blueprint.inner}
        pairs += [(child, inner.get(child.spec.id)) for child in node.children if not child.fresh]


def _node_obstacles(node: Node, new: Blueprint) -> Iterator[str]:
    old = node.blueprint
    keys = ("type", "role", "action", "each", "needs")
    if changed := [key for key in keys if getattr(old.spec, key, None) != getattr(new.spec, key, None)]:
        yield f'"{node.id}" has been reached, so its "{changed[0]}" cannot change.'
    has_evidence = node.branch or node.checks or node.effect or node.succeeded
    if has_evidence and [clause.spec for clause in old.clauses] != [clause.spec for clause in new.clauses]:
        yield f'the conditions of "{node.id}" have been judged, so they cannot change.'
    if node.succeeded and set(getattr(new.spec, "outputs", ())) - set(getattr(old.spec, "outputs", ())):
        yield f'"{node.id}" is done, so it cannot be given more outputs.'
    before, after = ([child.spec.id for child in blueprint.inner] for blueprint in (old, new))
    if node.status not in ("pending", "active") or node.phase in ("closing", "blocked") or node.expanded:
        if before != after:
            yield f'the run is past "{node.id}", so nothing can be added to it or taken from it.'
    elif old.spec.type == "sequence":
        reached = [child.spec.id for child in node.children if not child.fresh]
        if after[: len(reached)] != reached:
            yield f'a step before or at "{reached[-1]}" would be skipped. Add steps after it.'
