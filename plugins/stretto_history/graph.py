"""A run in full, for a program that draws it."""

from collections.abc import Iterator
from typing import Annotated, Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call, NodeEntry, RunView, add_page, clip

from .arguments import InRun, Offset

Seq = Annotated[int, Field(ge=1, lt=2**53)]


class GraphQuery(InRun):
    #: The seq of an event: the run as it was after that.
    at: Seq | None = None
    offset: Offset = 0


class GraphNode(NodeEntry, total=False):
    parent: str
    #: Its place in its parent: "child", "body", "pass" or "fail".
    slot: str
    name: str
    #: The pattern that it stands for.
    pattern: str
    each: str
    #: The siblings that it waits for, and the nodes that it can jump back to.
    needs: list[str]
    goto: list[str]
    #: Why it last failed. It lasts until the node has passed.
    lastFailure: str


class Graph(TypedDict):
    context: str
    #: Of the last event that it shows.
    seq: int
    nodes: list[GraphNode]
    nextOffset: NotRequired[int]


def run_graph(call: Call, args: GraphQuery) -> Graph:
    with call.view(args.project_name, at=args.at) as project:
        run = project.run(args.context)
        result = Graph(context=run.context, seq=project.seq, nodes=[])
        add_page(result, "nodes", _graph_nodes(run), args.offset, paged=call.paged)
        return result


def _graph_nodes(run: RunView) -> Iterator[dict[str, Any]]:
    nodes = list(run.nodes())
    needs: dict[str, list[str]] = {}
    for node in nodes:
        for dependant in node.needed_by:
            needs.setdefault(dependant, []).append(node.id)
    for node, entry in zip(nodes, run.summaries(), strict=True):
        blueprint = node.blueprint
        facts = {
            "parent": node.parent,
            "slot": node.parent and blueprint.edge,
            "name": blueprint.spec.name,
            "pattern": run.pack.patterns.get(blueprint.spec.id),
            "each": blueprint.each,
            "needs": needs.get(node.id),
            "goto": [run.nearest(handler.goto, node.id) for handler in blueprint.handlers()],
            "lastFailure": node.last_failure and clip(node.last_failure, 240),
        }
        yield {**entry, **{key: value for key, value in facts.items() if value}}
