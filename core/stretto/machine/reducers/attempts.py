"""Notes which task could change the source when, so that its work can be shown or undone."""

from stretto_hookspecs import EventRow
from stretto_hookspecs import event_types as events

from ..nodes import Node
from ..records import Attempt, label_after, label_before
from ..run import Run
from .registry import on_run


def begin(run: Run, id: str, node: Node, role: str | None = None, has_place: bool = False) -> None:
    if run.folder and not run.takes_snapshots:
        return
    lineage, outer = {node.id: node.round}, node
    while outer.parent:
        outer = outer.parent
        lineage[outer.id] = outer.round
    writes = run.definition.roles[role].writes if role else None
    # Where the code is elsewhere, its versions are the labels, and an action has a place too.
    before, is_alone = label_before(id) if run.folder else "", has_place or not (run.folder or role)
    run.attempts[id] = Attempt(lineage, before, is_alone=is_alone, writes=None if writes is None else [*writes])


def end(run: Run, id: str, at: int, has_snapshot: bool) -> None:
    if attempt := run.attempts.get(id):
        attempt.ended_at = at
        if run.folder:
            # A report that was refused may have left a snapshot, which lacks what the attempt did after it.
            attempt.after = label_after(id) if has_snapshot else f"{label_after(id)}-broken-off"
            run.last_snapshot = attempt.after if has_snapshot else run.last_snapshot


def note_version(run: Run, maker: str | None, version: str) -> None:
    """One that no task's place made was pushed, by the assistants that have been at work since the last such."""
    for id, attempt in [(maker, run.attempts.get(maker))] if maker else run.attempts.items():
        if attempt and (id == maker or not (attempt.is_alone or attempt.is_taken_in)):
            attempt.before, attempt.after = attempt.before or run.version or "start", version
            attempt.is_taken_in = attempt.ended_at > 0


@on_run
def source_replaced(run: Run, data: events.SourceReplaced, row: EventRow) -> None:
    for attempt in (run.attempts[id] for id in data["undone"]):
        attempt.is_undone = True
        # Its unlanded work is kept, and the next attempt does not start from it.
        if attempt.node in run.places:
            run.places[f"{attempt.node} {data['snapshot']}"] = run.places.pop(attempt.node)
    run.last_snapshot = label = data["snapshot"]
    run.attempts[label] = Attempt({}, label_before(label), label, row.at, is_alone=True)
