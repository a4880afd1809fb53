"""One node of a run in full."""

from typing import Any, NotRequired

from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from stretto_hookspecs import Call, DispatchView, NodeView, RunView, timestamp

from .arguments import InRun

_LISTED_DISPATCHES = 20
_INNER_NODES = {"children", "body", "on_pass", "fail"}


class NodeQuery(InRun):
    node_id: str


class DispatchEntry(TypedDict):
    id: str
    status: str
    note: str | None
    openedAt: str
    #: These three, if an agent was launched.
    agent: NotRequired[str]
    model: NotRequired[str | None]
    usage: NotRequired[dict[str, float]]


class Escalation(TypedDict):
    nodeId: str
    #: What its agent reported, and the artifacts that it wrote.
    note: str | None
    outputs: list[str]


class NodeDetail(TypedDict):
    context: str
    nodeId: str
    status: str
    #: Its own keys in the pack, without the nodes inside it.
    spec: dict[str, Any]
    item: Any
    startedAt: str | None
    seconds: float | None
    #: What the agents in it have used.
    usage: dict[str, float]
    #: Why it was sent back, and why it last failed or now waits.
    why: str | None
    note: str | None
    #: Its last dispatch's, as it was handed over.
    prompt: str | None
    inputs: list[str]
    outputs: list[str]
    #: The latest first.
    dispatches: list[DispatchEntry]
    #: Of its last agent, action or check.
    log: str | None
    #: The project's command for want of which it is held.
    missingCommand: str | None
    #: While it is out of retries: the floating task that it was handed to.
    escalation: Escalation | None


def node_read(call: Call, args: NodeQuery) -> NodeDetail:
    with call.view(args.project_name) as project:
        run = project.run(args.context)
        node = run.node(args.node_id)
        spec, dispatches = node.blueprint.spec, run.dispatches(node.id)
        return {
            "context": run.context,
            "nodeId": node.id,
            "status": node.status,
            "spec": spec.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude=_INNER_NODES),
            "item": node.item,
            "startedAt": timestamp(node.started_at) if node.started_at else None,
            "seconds": node.seconds,
            "usage": _usage_in(run, node.id),
            "why": node.why,
            "note": node.waits_for or node.error or node.last_failure,
            "prompt": run.prompt(dispatches[0].id) if dispatches else None,
            "inputs": list(run.inputs(node.id)),
            "outputs": list(run.outputs(node.id)),
            "dispatches": [_dispatch_entry(dispatch) for dispatch in dispatches[:_LISTED_DISPATCHES]],
            "log": run.log(node.id),
            "missingCommand": node.missing_command,
            "escalation": _escalation(run, node),
        }


def _escalation(run: RunView, node: NodeView) -> Escalation | None:
    if not any(entry["id"] == node.id and entry.get("blocked") for entry in run.summaries()):
        return None
    floating = {handler.on_exhausted for handler in node.blueprint.handlers() if handler.on_exhausted}
    latest = (dispatch for id in floating for dispatch in run.dispatches(id)[:1])
    last = max(latest, key=lambda dispatch: dispatch.opened_at, default=None)
    if last is None or run.node(last.node).status not in ("completed", "failed"):
        return None
    written = [key for key in run.outputs(last.node, optional=True) if key in run.written()]
    return {"nodeId": last.node, "note": last.note, "outputs": written}


def _usage_in(run: RunView, top: str) -> dict[str, float]:
    sums: dict[str, float] = {}
    for dispatch in (dispatch for node in run.nodes(top) for dispatch in run.dispatches(node.id)):
        for name, amount in dispatch.usage.items():
            sums[to_camel(name)] = sums.get(to_camel(name), 0) + amount
    return sums


def _dispatch_entry(dispatch: DispatchView) -> DispatchEntry:
    entry = DispatchEntry(
        id=dispatch.id, status=dispatch.status, note=dispatch.note, openedAt=timestamp(dispatch.opened_at)
    )
    if dispatch.agent:
        entry["agent"], entry["model"] = dispatch.agent, dispatch.model
    if dispatch.usage:
        entry["usage"] = {to_camel(name): amount for name, amount in dispatch.usage.items()}
    return entry
