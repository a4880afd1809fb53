"""A project's issues."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from stretto_hookspecs import StrettoError, page_of_text, quoted, suggest, timestamp
from stretto_hookspecs import event_types as events

from ..common import limits
from ..common.models import Masked
from ..machine.records import Issue
from ..store.ledger import Transaction
from .call import CoreCall, InProject, Offset, Operations

operations = Operations()

Number = Annotated[int, Field(ge=1)]
Source = Literal["test", "user-feedback"]
IssueStatus = Literal["open", "closed"]


class IssueEntry(TypedDict):
    id: str
    title: str
    description: str
    source: str
    iteration: int
    status: IssueStatus
    createdAt: str
    closedAt: str | None
    resolvedBy: dict[str, Any] | None


class OneIssue(TypedDict):
    issue: IssueEntry
    instructions: NotRequired[str]


def find_issue(tx: Transaction, id: str) -> Issue:
    issues = tx.project.issues
    if id not in issues:
        raise StrettoError(
            "unknown_issue", f'"{tx.name}" has no issue {quoted(id)}. {suggest(id, issues)}', then="issue_list"
        )
    return issues[id]


def _entry(call: CoreCall, issue: Issue) -> IssueEntry:
    description, rest = page_of_text(issue.description, 0, call.budget)
    return {
        "id": issue.id,
        "title": issue.title,
        "description": description if rest is None else f"{description}… (a patch for this issue is given all of it)",
        "source": issue.source,
        "iteration": issue.iteration,
        "status": issue.status,
        "createdAt": timestamp(issue.created_at),
        "closedAt": timestamp(issue.closed_at) if issue.closed_at else None,
        "resolvedBy": issue.resolved_by and dict(issue.resolved_by),
    }


class IssueCreate(InProject):
    title: Annotated[str, Field(pattern=r"\S", max_length=300), Masked]
    description: Annotated[str, Field(max_length=limits.REQUEST_CHARACTERS), Masked] = ""
    source: Source = "user-feedback"
    iteration: Number | None = None


@operations.add()
def issue_create(call: CoreCall, args: IssueCreate) -> OneIssue:
    """Record a bug or a wish for later."""
    with call.project(args.project_name) as tx:
        # Imported issues keep their numbers, gaps and all.
        number = max((int(id.removeprefix("issue-")) for id in tx.project.issues), default=0) + 1
        id, latest = f"issue-{number}", tx.project.latest("iteration")
        iteration = args.iteration or (latest.number if latest else 1)
        tx.emit(
            None,
            events.IssueCreated,
            issue=id,
            title=args.title,
            description=args.description,
            source=args.source,
            iteration=iteration,
        )
        return {
            "issue": _entry(call, tx.project.issues[id]),
            "instructions": "To fix it now, call patch_start with its id.",
        }


class IssueUpdate(InProject):
    issue_id: str
    status: IssueStatus | None = None
    resolved_by_type: Literal["iteration", "patch"] | None = None
    resolved_by_number: Number | None = None


@operations.add()
def issue_update(call: CoreCall, args: IssueUpdate) -> OneIssue:
    """Close or reopen an issue."""
    with call.project(args.project_name) as tx:
        issue = find_issue(tx, args.issue_id)
        if (args.resolved_by_type is None) != (args.resolved_by_number is None):
            raise StrettoError("invalid_arguments", "Give resolved_by_type and resolved_by_number together.")
        resolved_by = None if args.status == "open" else issue.resolved_by
        if args.resolved_by_type:
            resolved_by = {"type": args.resolved_by_type, "number": args.resolved_by_number}
        status = args.status or issue.status
        if (status, resolved_by) != (issue.status, issue.resolved_by):
            tx.emit(None, events.IssueUpdated, issue=issue.id, status=status, resolvedBy=resolved_by)
        return {"issue": _entry(call, issue)}


class IssueQuery(InProject):
    status: IssueStatus | None = None
    source: Source | None = None
    iteration: Number | None = None
    offset: Offset = 0


class Issues(TypedDict):
    issues: list[IssueEntry]
    total: int
    nextOffset: NotRequired[int]


@operations.add(read_only=True)
def issue_list(call: CoreCall, args: IssueQuery) -> Issues:
    """List issues."""
    with call.project(args.project_name) as tx:
        matching = [
            issue
            for issue in tx.project.issues.values()
            if args.status in (None, issue.status)
            and args.source in (None, issue.source)
            and args.iteration in (None, issue.iteration)
        ]
        result = Issues(issues=[], total=len(matching))
        call.add_page(result, "issues", (_entry(call, issue) for issue in matching), args.offset)
        return result
