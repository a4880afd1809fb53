"""A person's approval of one act of an agent, such as a tool call. It holds the task, and is used once."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from stretto_hookspecs import StrettoError
from stretto_hookspecs import event_types as events

from ..common.hashing import canonical
from ..registry import requests
from ..runs import dispatches
from ..store.journals import plain
from .call import ADMIN, CoreCall, InProject, Note, Operations

operations = Operations()


class Claim(InProject):
    summary: Note
    #: What is to be approved. The same subject again finds the person's answer.
    subject: dict[str, Any]


class Claimed(TypedDict):
    requestId: str
    status: Literal["open", "confirmed", "declined"]
    #: How the person settles it, while it is open.
    instructions: NotRequired[str]
    #: What the person approved in its place.
    edited: NotRequired[dict[str, Any]]
    comment: NotRequired[str]


@operations.add("worker", ADMIN)
def approval_claim(call: CoreCall, args: Claim) -> Claimed:
    """Use up the person's answer about a subject, or else ask for one."""
    with call.project(args.project_name) as tx:
        own = call.own_dispatch(tx)
        data = {"subject": plain("subject", args.subject), "dispatch": own and own.id}
        if own:
            dispatches.check_open(own)
        if settled := tx.project.approvals.get(canonical(data)):
            tx.emit(settled.context, events.ApprovalClaimed, request=settled.id)
            result = Claimed(requestId=settled.id, status="confirmed" if settled.status == "confirmed" else "declined")
            if settled.edited is not None:
                result["edited"] = settled.edited
            if settled.reply:
                result["comment"] = settled.reply
            return result
        request = own.node.request if own else None
        if request and request.data != data:
            raise StrettoError("question_open", f"{request.id} has not been answered yet. Ask again after that.")
        run, node = (tx.project.runs[own.context], own.node) if own else (None, None)
        request = request or requests.open(tx, "approval", args.summary, data, run, node)
        how = f"The person must approve, edit or decline {request.id} with {requests.how_to_settle(tx.name, request)}."
        return Claimed(requestId=request.id, status="open", instructions=how)


class Subject(InProject):
    subject: dict[str, Any]


class Withdrawn(TypedDict):
    requestIds: list[str]


@operations.add("worker", ADMIN)
def approval_withdraw(call: CoreCall, args: Subject) -> Withdrawn:
    """Take back the open requests that approval_claim made about a subject."""
    with call.project(args.project_name) as tx:
        own = call.own_dispatch(tx)
        data = {"subject": plain("subject", args.subject), "dispatch": own and own.id}
        found = [request for request in tx.project.asking("approval") if request.data == data]
        for request in found:
            requests.withdraw(tx, request)
        return Withdrawn(requestIds=[request.id for request in found])
