"""One node of a run in full."""

from typing import Any, NotRequired

from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from stretto_hookspecs import Call, DispatchView, RunView, timestamp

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
    #: Its last dispatch's, as that would read now.
    prompt: str | None
    inputs: list[str]
    outputs: list[str]
    #: The latest first.
    dispatches: list[DispatchEntry]
    #: Of its last agent, action or check.
    log: str | None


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
        }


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
