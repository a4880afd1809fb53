"""The action by which a pattern is shown what its members did."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from stretto_hookspecs import Action, ActionRequest, ActionResult, AggregateRequest, MemberResult, hookimpl

if TYPE_CHECKING:
    from stretto_hookspecs import RunView


class Aggregate(Action):
    name = "pattern.aggregate"
    keys = ("pattern", "step", "over", "members", "params")
    needs_code = False

    def run(self, request: ActionRequest) -> ActionResult:
        given = request.params
        with request.work.host.view(request.project) as project:
            run = project.run(request.context)
            pattern = run.pack.providers("patterns").get(given["pattern"])
            over = run.nearest(given["over"], request.node_id) if given["over"] else None
            results = list(self._results(run, over, given["members"])) if over else []
            previous = _output_of(run, request.node_id)
        if pattern is None:
            message = (
                f'No plugin provides the pattern "{given["pattern"]}" here. Install or mend it; '
                "`stretto doctor` names the plugins that failed to load."
            )
            return ActionResult(status="blocked", message=message)
        result: ActionResult = pattern.aggregate(
            AggregateRequest(
                step=given["step"],
                params=given["params"],
                results=results,
                previous=previous,
                output_format=request.output_format or "json",
                round=request.loop_round,
                work=request.work,
            )
        )
        return result

    def _results(self, run: "RunView", top: str, members: Mapping[str, Any]) -> Iterator[MemberResult]:
        for node in run.nodes(top):
            spec = node.blueprint.spec
            if spec.type != "task" or spec.action == self.name:
                continue
            member, weight = members.get(spec.id, (spec.id, 1))
            status: Any = "skipped" if node.status in ("pending", "active") else node.status
            yield MemberResult(
                member=member,
                node_id=node.id,
                status="timeout" if status == "failed" and node.timed_out else status,
                # What a member wrote before it failed, or in an earlier round, does not count.
                output=_output_of(run, node.id) if status == "completed" else None,
                error=node.error,
                seconds=node.seconds,
                weight=weight,
                item=node.item,
            )


def _output_of(run: "RunView", node: str) -> Any:
    values = (run.value(artifact, inherited=False) for artifact in run.outputs(node))
    return next((value for value in values if value is not None), None)


@hookimpl
def stretto_actions() -> list[Action]:
    return [Aggregate()]
