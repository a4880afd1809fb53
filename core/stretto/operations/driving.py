"""Driving a run: having an agent launched for each of its tasks."""

from typing import Any

from pydantic import Field
from typing_extensions import TypedDict

from ..store.scope import RunScope
from ..work.manager import no_executor
from .call import ADMIN, CoreCall, InRun, Operations

operations = Operations()


class Driving(InRun):
    agents: dict[str, dict[str, Any]] = Field({}, description='Role, or "*" → its "agent", "with" and "model"')
    jobs: int = Field(8, ge=1, le=10_000)
    budget: float | None = Field(None, description="In US dollars")
    stop: bool = Field(False, description="End its agents, and launch no more")


class RunOutlook(TypedDict):
    context: str
    driven: bool
    #: The agent that the drive gives to any role.
    agent: str | None
    #: Nothing is running or queued, and nothing more can be.
    idle: bool
    #: Why tasks could not be handed over.
    problems: list[str]
    #: Queue → how many pieces of its work no worker has taken up.
    waiting: dict[str, int]


@operations.add("person", ADMIN)
def run_drive(call: CoreCall, args: Driving) -> RunOutlook:
    """Launch an agent for each of a run's tasks: on workers if there is an executor, and else in this process."""
    if not (call.manager.executor or (call.manager.runs_effects and call.caller.scope is None)):
        raise no_executor()
    with call.run(args.project_name, args.context) as scope:
        if not args.stop:
            call.manager.start_driving(scope.tx, scope.run, args.agents, args.jobs, args.budget, is_detached=True)
    if args.stop:
        call.manager.scheduler.stop_driving(scope.tx.name, scope.run.id)
    return _outlook(call, scope)


@operations.add(group=ADMIN, read_only=True)
def run_driver(call: CoreCall, args: InRun) -> RunOutlook:
    """Whether a run is driven, and how its work stands."""
    with call.run(args.project_name, args.context) as scope:
        pass
    return _outlook(call, scope)


def _outlook(call: CoreCall, scope: RunScope) -> RunOutlook:
    outlook = call.manager.scheduler.outlook(scope.tx.name, scope.run.id)
    agent: Any = outlook.drive and outlook.drive.agents.get("*", {}).get("agent")
    return RunOutlook(
        context=scope.run.id,
        driven=outlook.drive is not None,
        agent=getattr(agent, "name", agent),
        idle=outlook.idle,
        problems=list(outlook.problems),
        waiting=dict(outlook.waiting),
    )
