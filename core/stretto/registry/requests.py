"""Opens and closes the things that only a person can settle."""

import shlex
from typing import Any

from stretto_hookspecs import event_types as events
from stretto_hookspecs.event_types import RequestKind

from ..machine.nodes import Node
from ..machine.records import Request
from ..machine.run import Run
from ..store.ledger import Transaction


def open(
    tx: Transaction,
    kind: RequestKind,
    summary: str,
    data: dict[str, Any],
    run: Run | None = None,
    node: Node | None = None,
) -> Request:
    """Asking again for what is already open returns that request."""
    for request in tx.project.open_requests.values():
        if (request.kind, request.summary, request.data, request.node) == (kind, summary, data, node):
            return request
    id = f"{'question' if kind == 'question' else 'request'}-{len(tx.project.requests) + 1}"
    emit = tx.emit if kind in ("question", "approval", "operation", "command") else tx.emit_as_engine
    context, node_id = run.id if run else None, node.id if node else None
    emit(context, events.RequestOpened, request=id, kind=kind, summary=summary, data=data, node=node_id)
    return tx.project.requests[id]


def withdraw(tx: Transaction, request: Request) -> None:
    tx.emit_as_engine(request.context, events.RequestClosed, request=request.id, status="withdrawn", reply=None)


def command_line(command: str, project: str, *words: str) -> str:
    """What a person types. Names are quoted, since they may hold spaces."""
    return f"`{shlex.join(['stretto', command, project, *words])}`"


def how_to_settle(project: str, request: Request) -> str:
    if request.kind == "question":
        return command_line("answer", project, request.id, "ANSWER")
    return command_line("confirm", project, request.id)
