"""Opens and closes the things that only a person can settle."""

import shlex
from typing import Any

from ..state.nodes import Node
from ..state.records import Request
from ..state.run import Run
from ..storage.ledger import ENGINE, Transaction


def open(
    tx: Transaction, kind: str, summary: str, data: dict[str, Any], run: Run | None = None, node: Node | None = None
) -> Request:
    """Asking again for what is already open returns that request."""
    for request in tx.project.open_requests.values():
        if (request.kind, request.summary, request.data, request.node) == (kind, summary, data, node):
            return request
    id = f"{'question' if kind == 'question' else 'request'}-{len(tx.project.requests) + 1}"
    opened = {"request": id, "kind": kind, "summary": summary, "data": data, "node": node and node.id}
    tx.emit(
        run.id if run else None,
        "request.opened",
        opened,
        ENGINE if kind in ("settings", "check", "changes", "overwrite") else None,
    )
    return tx.project.requests[id]


def close(tx: Transaction, request: Request, status: str, reply: str | None = None, **facts: Any) -> None:
    data = {"request": request.id, "status": status, "reply": reply, **facts}
    tx.emit(request.context, "request.closed", data, ENGINE if status == "withdrawn" else None)


def command_line(verb: str, project: str, *words: str) -> str:
    """What a person types. Names are quoted, since they may hold spaces."""
    return f"`{shlex.join(['stretto', verb, project, *words])}`"


def how_to_settle(project: str, request: Request) -> str:
    if request.kind == "question":
        return command_line("answer", project, request.id, "ANSWER")
    return command_line("confirm", project, request.id)
