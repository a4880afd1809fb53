"""What only a person may do to a run: decide, answer, confirm, pause and abort."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from stretto_hookspecs import StrettoError, clip, listing, quoted
from stretto_hookspecs import event_types as events
from stretto_hookspecs.event_types import CommandSetting, RequestKind

from .. import artifacts
from ..artifacts import copies
from ..common import limits
from ..common.models import Masked
from ..common.programs import search_path
from ..machine.nodes import Node
from ..machine.records import Request
from ..registry import overrides, repository
from ..registry.projects import check_run_open
from ..registry.runs import check_issue_free
from ..runs import dispatches
from ..runs.next_action import NextAction, next_action
from ..store.journals import plain
from ..store.ledger import Transaction
from ..store.scope import RunScope
from .call import ADMIN, CoreCall, InProject, InRun, Listing, Moved, Note, Operations, onward
from .settings import confirm_repository, settle_all

operations = Operations()


class Decision(InRun):
    choice: Literal["retry", "skip", "abort"]
    node_id: str | None = None
    comment: Note | None = None


class Decided(Moved):
    nodeId: str | None


@operations.add("person", ADMIN)
def run_decide(call: CoreCall, args: Decision) -> Decided:
    """Free a node that is blocked or held, or restart a failed run. skip is recorded as a waiver."""
    with call.run(args.project_name, args.context) as scope:
        run, machine = scope.run, scope.machine
        node = None
        if run.root.status != "failed":
            check_run_open(run)
            node = None if args.choice == "abort" else _node_to_decide(scope, args.node_id)
        elif args.choice == "skip":
            raise StrettoError("run_ended", f"{run.id} has failed, so nothing is left to skip. Choose retry or abort.")
        elif args.choice == "retry" and scope.tx.project.is_superseded(run):
            raise StrettoError("run_ended", f"A later iteration has taken the place of {run.id}. Go on with that one.")
        elif args.choice == "retry":
            check_issue_free(scope.tx.project, run.issue)
        if args.choice == "skip" and run.amendments:
            raise StrettoError("amendment_pending", f"Review the amendment to {listing(run.amendments)} first.")
        scope.emit(events.RunDecided, choice=args.choice, node=node.id if node else None, comment=args.comment)
        if args.choice == "abort":
            machine.abort()
        elif node is None:
            scope.was_open = True
            machine.retry_run()
        elif args.choice == "skip":
            machine.waive(node)
        elif node.block:
            machine.retry(node, args.comment)
        else:
            scope.emit_as_engine(events.NodeUnstuck, node=node.id)
        return Decided(nodeId=node.id if node else None, context=scope.run.id, nextAction=onward(scope))


def _node_to_decide(scope: RunScope, node_id: str | None) -> Node:
    waiting = {**scope.run.blocked, **scope.run.stuck}
    node = dispatches.find_node(scope.run, node_id) if node_id else next(iter(waiting.values()), None)
    if node is None or node.id not in waiting:
        subject = f'"{node.id}" is not' if node else "Nothing is"
        raise StrettoError("nothing_to_decide", f"{subject} waiting for a decision. Waiting: {listing(waiting)}.")
    return node


@operations.add("person", ADMIN)
def run_abort(call: CoreCall, args: InRun) -> Moved:
    """End a run, cancelling whatever is running. Only a rewind opens it again."""
    decided = run_decide(call, Decision(project_name=args.project_name, context=args.context, choice="abort"))
    return {"context": decided["context"], "nextAction": decided["nextAction"]}


@operations.add("person", ADMIN)
def run_pause(call: CoreCall, args: InRun) -> Moved:
    """Let what is running finish, and start nothing new."""
    return _set_paused(call, args, True)


@operations.add("person", ADMIN)
def run_resume(call: CoreCall, args: InRun) -> Moved:
    """Carry on with a paused run."""
    return _set_paused(call, args, False)


def _set_paused(call: CoreCall, args: InRun, paused: bool) -> Moved:
    with call.run(args.project_name, args.context) as scope:
        check_run_open(scope.run)
        if scope.run.paused != paused:
            scope.emit(events.RunPaused if paused else events.RunResumed)
        return Moved(context=scope.run.id, nextAction=onward(scope))


class RequestEntry(TypedDict):
    id: str
    kind: RequestKind
    summary: str
    context: str | None
    nodeId: str | None
    #: The name of a proposed command.
    command: NotRequired[str]
    #: What a condition wants the person to read, such as a diff.
    detail: NotRequired[str]
    #: What an approval is for, unless the reply is paged.
    subject: NotRequired[dict[str, Any]]


class RequestQuery(InProject, Listing):
    pass


class Requests(TypedDict):
    requests: list[RequestEntry]
    nextOffset: NotRequired[int]


@operations.add(group=ADMIN, read_only=True)
def request_list(call: CoreCall, args: RequestQuery) -> Requests:
    """The questions and confirmations that are waiting for a person, oldest first."""
    with call.project(args.project_name) as tx:
        repository.notice_all_settings(tx)
        length = 300 if call.budget else limits.ARTIFACT_BYTES
        result, waiting = Requests(requests=[]), tx.project.open_requests.values()
        call.add_page(result, "requests", (_entry(tx, request, length) for request in waiting), args.offset)
        return result


def _entry(tx: Transaction, request: Request, length: int) -> RequestEntry:
    node_id = request.node.id if request.node else None
    entry = RequestEntry(
        id=request.id, kind=request.kind, summary=clip(request.summary, length), context=request.context, nodeId=node_id
    )
    if request.kind == "command":
        entry["command"] = request.data["name"]
    if request.kind in ("check", "repository") and request.data["detail"]:
        entry["detail"] = clip(tx.blob(request.data["detail"]), length)
    if request.kind == "approval" and length == limits.ARTIFACT_BYTES:
        entry["subject"] = request.data["subject"]
    return entry


def _find_request(tx: Transaction, id: str, is_question: bool) -> Request:
    repository.notice_all_settings(tx)
    tx.keep()
    waiting = {r.id: r for r in tx.project.open_requests.values() if (r.kind == "question") == is_question}
    if id not in waiting:
        known = tx.project.requests.get(id)
        state = f"is {known.status}" if known and known.status != "open" else "is not one of them"
        what = "Open questions" if is_question else "Waiting for confirmation"
        raise StrettoError("unknown_request", f"{what}: {listing(waiting)}. {quoted(id)} {state}.")
    return waiting[id]


class Answer(InProject):
    question_id: str
    answer: Annotated[str, Field(pattern=r"\S", max_length=limits.NOTE_CHARACTERS), Masked]


@operations.add("person", ADMIN)
def question_answer(call: CoreCall, args: Answer) -> Moved:
    """Answer an agent's question, which frees its task."""
    with call.project(args.project_name) as tx:
        question = _find_request(tx, args.question_id, is_question=True)
        with call.run(args.project_name, question.context) as scope:
            tx.emit(question.context, events.RequestClosed, request=question.id, status="answered", reply=args.answer)
            return Moved(context=scope.run.id, nextAction=onward(scope))


class Confirmation(InProject):
    request_id: str
    confirmed: bool = True
    comment: Note | None = None
    edited: dict[str, Any] | None = Field(None, description="For an approval: what is approved in its place")


class Settled(TypedDict):
    requestId: str
    status: str
    #: What a confirmed operation returned.
    result: NotRequired[dict[str, Any]]
    context: NotRequired[str]
    nextAction: NotRequired[NextAction]


@operations.add("person", ADMIN)
def request_confirm(call: CoreCall, args: Confirmation) -> Settled:
    """Confirm or decline a tool call, a command, a setting, what a check found, or what an agent asked for."""
    with call.project(args.project_name, registry=True) as tx:
        request = _find_request(tx, args.request_id, is_question=False)
        data = request.data
        if args.edited is not None and not (request.kind == "approval" and args.confirmed):
            raise StrettoError("invalid_arguments", "Only an approval that is confirmed can be edited. Leave that out.")
        is_overwriting = args.confirmed and request.kind == "overwrite"
        tx.emit(
            request.context,
            events.RequestClosed,
            request=request.id,
            status="confirmed" if args.confirmed else "declined",
            reply=args.comment,
            edited=None if args.edited is None else plain("edited", args.edited),
            # If a crash follows the commit, the old file must not be mistaken for an edit of the artifact.
            replaced=copies.hash_of(tx, Path(data["path"])) if is_overwriting else None,
        )
        settled = Settled(requestId=request.id, status=request.status)
        if args.confirmed and request.kind == "operation":
            settled["result"] = call.call(data["operation"], data["arguments"])
        elif is_overwriting:
            artifacts.write_all_copies(RunScope(tx, tx.project.runs[str(request.context)]), data["artifact"])
        elif args.confirmed and request.kind == "unstable":
            globs = ["/" + re.sub(r"([\\*?\[\] ])", r"\\\1", path) for path in data["paths"]]
            overrides.set_value(tx, "notSource", [*tx.project.settings.get("notSource", ()), *globs])
        elif args.confirmed and request.kind == "repository":
            confirm_repository(tx, data["content"])
        elif args.confirmed and request.kind == "settings":
            overrides.confirm(tx, data["overrides"])
        elif args.confirmed and request.kind == "command":
            place = CommandSetting(argv=data["argv"], folder=data["folder"], path=search_path(data["path"]))
            if replaced := tx.project.settings["commands"].get(data["name"]):
                place = replaced | place  # It keeps the timeout and the reports that the person set.
            overrides.set_value(tx, f"commands.{data['name']}", data["argv"], place)
        elif request.kind == "command":  # Some work can do without it.
            for run_id, other in tx.project.open_runs.items():
                for node in [node for node in other.stuck.values() if node.missing_command == data["name"]]:
                    tx.emit(run_id, events.NodeUnstuck, node=node.id)
        if tx.project.registered:
            settle_all(tx)
            if run := tx.project.open_runs.get(request.context or "", tx.project.active):
                call.work_on(tx.name)
                settled["context"], settled["nextAction"] = run.id, next_action(tx.project, run)
        return settled
