"""What waits for a person. It follows from the state; `person.needed` and `person.done` only mark the changes."""

from collections.abc import Iterable, Iterator

from stretto_hookspecs.event_types import InboxKind

from .nodes import Node
from .project import Project
from .records import InboxItem
from .run import Run


def waiting_items(project: Project, runs: Iterable[Run]) -> list[InboxItem]:
    """The project's requests and failed runs, and what waits in those open runs."""
    items: list[InboxItem] = []
    if not project.registered:
        return items
    for request in project.open_requests.values():
        kind: InboxKind = "question" if request.kind == "question" else "confirmation"
        items.append(InboxItem(request.id, kind, request.context, request.id))
    for run in runs:
        if run.reviews or run.blocked or run.stuck or run.parked:
            items += _items_of(project, run)
    for folder, last in project.last_ended.items():
        if last.root.status == "failed" and not project.open_in(folder):
            items.append(InboxItem(f"{last.id}/failed", "decision", last.id, last.root.id))
    return items


def _items_of(project: Project, run: Run) -> Iterator[InboxItem]:
    for key, artifact in run.reviews.items():
        yield InboxItem(f"{run.id}/review/{key}@{artifact.current and artifact.current.number}", "review", run.id, key)
    for node in (*run.undecided(), *run.stuck.values()):
        if not _waits_for_request(project, run, node):
            yield InboxItem(f"{run.id}/decision/{node.id}", "decision", run.id, node.id)
    if run.parked:
        yield InboxItem(f"{run.id}/parked", "parked", run.id, run.id)


def _waits_for_request(project: Project, run: Run, node: Node) -> bool:
    """Whether an open request would free the node. If so, the inbox lists only the request."""
    return any(
        (run.id, node.id) in request.waiting
        or (request.kind == "unstable" and (request.context, request.data["node"]) == (run.id, node.id))
        or (request.kind == "command" and request.data["name"] == node.missing_command)
        for request in project.open_requests.values()
    )
