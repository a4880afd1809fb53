"""A project's pending work inside one transaction: what every scheduler works through."""

from collections.abc import Collection, Mapping
from types import MappingProxyType

from stretto_hookspecs import Drive, Lease, Plan
from stretto_hookspecs import event_types as events

from ..runs import dispatches
from ..store.journals import plain
from ..store.ledger import Transaction
from ..store.scope import RunScope
from . import leases, planner
from .actions import ActionJob
from .agents import AgentJob
from .checks import BaselineJob, CheckJob, TreeHashJob
from .context import Services
from .effects import EffectJob
from .jobs import BaseJob
from .setting_up import SetupJob

_LOST = "Its worker was lost."
_EFFECT_JOBS: dict[str, type[EffectJob]] = {
    "action": ActionJob,
    "check": CheckJob,
    "baseline": BaselineJob,
    "setup": SetupJob,
    "survey": TreeHashJob,
}


class ProjectBacklog:
    def __init__(self, services: Services, tx: Transaction) -> None:
        self._services, self._tx, self._project = services, tx, tx.project
        self.now = tx.now
        self.open_runs = tx.project.open_runs if tx.project.registered else {}

    @property
    def contexts(self) -> list[str]:
        return list(self.open_runs)

    @property
    def leases(self) -> Mapping[str, Lease]:
        return MappingProxyType(leases.read_all(self._tx))

    @property
    def next_deadline(self) -> int | None:
        return min((run.deadlines[0][0] for run in self._project.open_runs.values() if run.deadlines), default=None)

    def _scope(self, context: str) -> RunScope:
        return RunScope(self._tx, self._project.runs[context])

    def expire(self, contexts: Collection[str] | None = None) -> list[str]:
        runs = self.open_runs.values() if contexts is None else map(self.open_runs.get, contexts)
        for run in [run for run in runs if run and run.deadlines]:
            dispatches.expire(RunScope(self._tx, run))
        return [id for id, lease in self.leases.items() if leases.has_lapsed(lease, self.now)]

    def plan(
        self, context: str, drive: Drive | None, most_effects: int | None = None, abandoned: Collection[str] = ()
    ) -> Plan:
        self._tx.is_planned = True
        return planner.plan(self._scope(context), drive, leases.read_all(self._tx), most_effects, abandoned)

    def is_wanted(self, id: str, context: str) -> bool:
        run, dispatch = self._project.runs.get(context), self._project.dispatches.get(id)
        is_claimed = id in self.leases and bool(self.leases[id].holder)
        if run is None or not self._project.registered or (run.is_held and not is_claimed):
            return False
        if dispatch is None:
            return id in run.effects and run.is_open
        # An agent that has reported is left to exit, so that its usage can be recorded.
        return run.driven is not None and (dispatch.is_open or (is_claimed and not dispatch.withdrawn))

    def claim(self, id: str, context: str, drive: Drive | None) -> BaseJob | str:
        scope = self._scope(context)
        if effect := scope.run.effects.get(id):
            return _EFFECT_JOBS[effect.kind](self._services, scope, effect)
        dispatch = self._project.dispatches[id]
        binding = planner.bind(scope.run, dispatch.role, drive.agents if drive else {})
        return binding if isinstance(binding, str) else AgentJob(self._services, scope, dispatch, binding)

    def hold(self, id: str, lease: Lease) -> None:
        leases.save(self._tx, id, lease)

    def release(self, id: str) -> None:
        leases.release(self._tx, id)

    def give_up(self, id: str) -> None:
        if id in self.leases:
            leases.end_programs(self.leases[id])
        dispatch = self._project.dispatches.get(id)
        # The task gets a new dispatch id, so that a late report from the lost agent is refused.
        if dispatch and dispatch.is_open:
            dispatches.hand_back(self._scope(dispatch.context), dispatch, _LOST, lost=True)

    def times_lost(self, id: str, since: int) -> int:
        count, earlier = 0, self._project.dispatches[id].previous if id in self._project.dispatches else None
        while earlier and earlier.lost and earlier.opened_at >= since:
            count, earlier = count + 1, earlier.previous
        return count

    def recorded_drive(self, context: str) -> Drive | None:
        driven = self._project.runs[context].driven
        return Drive(agents=driven["agents"], jobs=driven["jobs"], since=driven["at"]) if driven else None

    def record_drive(self, context: str, drive: Drive | None) -> None:
        if drive:
            agents = plain("agents", {role: dict(agent) for role, agent in drive.agents.items()})
            self._tx.emit(context, events.RunDriven, agents=agents, jobs=drive.jobs)
        elif self._project.runs[context].driven:
            self._tx.emit(context, events.RunReleased)
