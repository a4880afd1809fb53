"""Everything that waits for a person, across projects and runs."""

from typing import NotRequired

from typing_extensions import TypedDict

from stretto_hookspecs import clip, timestamp
from stretto_hookspecs.event_types import InboxKind

from ..machine.project import Project
from ..machine.records import InboxItem
from ..registry import repository, requests
from ..runs import dispatches, folders
from ..store.ledger import Transaction
from ..store.scope import RunScope
from .call import ADMIN, AcrossProjects, CoreCall, Operations

operations = Operations()


class InboxEntry(TypedDict):
    #: As in `person.needed`; unique within its project.
    id: str
    project: str
    context: str | None
    kind: InboxKind
    #: The artifact, request or node that it is about.
    subject: str
    summary: str
    #: What the person types to settle it.
    command: str
    since: str


class Inbox(TypedDict):
    items: list[InboxEntry]
    #: For each project that could not be read.
    warnings: NotRequired[list[str]]
    nextOffset: NotRequired[int]


@operations.add(group=ADMIN, read_only=True)
def inbox_list(call: CoreCall, args: AcrossProjects) -> Inbox:
    """The reviews, questions, confirmations, decisions and parked runs that wait for a person, oldest first."""
    result = Inbox(items=[])
    entries = call.gather(result, args.project_name, _entries)
    call.add_page(result, "items", sorted(entries, key=lambda entry: entry["since"]), args.offset)
    return result


def _entries(tx: Transaction) -> list[InboxEntry]:
    """Edits, moved folders and timeouts emit no event until someone looks."""
    repository.notice_all_settings(tx)
    for run in list(tx.project.open_runs.values()):
        folders.notice_move(scope := RunScope(tx, run))
        dispatches.expire(scope)
    tx.update_inbox()
    return [_entry(tx.project, item) for item in tx.project.inbox.values()]


def _entry(project: Project, item: InboxItem) -> InboxEntry:
    summary, command = _describe(project, item)
    return InboxEntry(
        id=item.id,
        project=project.name,
        context=item.context,
        kind=item.kind,
        subject=item.subject,
        summary=clip(summary, 400),
        command=command.strip("`"),
        since=timestamp(item.since),
    )


def _describe(project: Project, item: InboxItem) -> tuple[str, str]:
    if item.kind in ("question", "confirmation"):
        request = project.requests[item.subject]
        return request.summary, requests.how_to_settle(project.name, request)
    run = project.runs[item.context or ""]
    context = project.context_option(run)
    if item.kind == "review":
        what = "an amendment to " if item.subject in run.amendments else ""
        return f'Review {what}"{item.subject}".', requests.command_line("review", project.name, item.subject, *context)
    if item.kind == "parked":
        return run.parked or "", requests.command_line("run", project.name, *context)
    if not run.is_open:
        return f"{run.id} failed: {run.root.error}", requests.command_line("decide", project.name, "retry", *context)
    node = run.nodes[item.subject]
    summary = f'"{node.id}" is out of retries: {node.block.why}' if node.block else f'"{node.id}" is held: {node.hold}'
    return summary, requests.command_line("decide", project.name, "retry", "--node", node.id, *context)
