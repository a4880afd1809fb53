"""Looking into a run: its graph, one node in full, and an artifact's revisions."""

from functools import partial

from stretto_hookspecs import Operation, hookimpl


@hookimpl
def stretto_operations() -> list[Operation]:
    reading = partial(Operation.deferred, group="admin", read_only=True, shared=True)
    return [
        reading(
            "stretto_history.graph:run_graph",
            name="run_graph",
            description="Every node of a run with its state and its edges, each before those inside it.",
        ),
        reading(
            "stretto_history.nodes:node_read",
            name="node_read",
            description="One node's prompt, artifacts, log, time and cost.",
            access="person",
        ),
        reading(
            "stretto_history.revisions:artifact_history",
            name="artifact_history",
            description="An artifact's revisions, with their verdicts.",
        ),
    ]
