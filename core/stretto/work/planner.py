"""Decides what can start in a run. Every scheduler uses it, wherever the work is then done."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import Any

from stretto_hookspecs import Adapter, Drive, Lease, Pending, Plan, StrettoError, clip, listing, quoted
from stretto_hookspecs import event_types as events

from ..machine.nodes import Node
from ..machine.records import Dispatch, Effect
from ..machine.run import Run
from ..packs.checks import parameter_faults
from ..runs import dispatches
from ..store.scope import RunScope
from .agents import Binding
from .jobs import message_of

ANY_ROLE = "*"


def plan(
    scope: RunScope,
    drive: Drive | None,
    leases: Mapping[str, Lease],
    most_effects: int | None = None,
    abandoned: Collection[str] = (),
) -> Plan:
    """`abandoned` is work that has been cancelled and still holds its lease."""
    run, project = scope.run, scope.tx.project
    pending: list[Pending] = []
    problems: dict[str, None] = {}
    is_busy = False
    if drive:
        launched = [project.dispatches[id] for id in leases if id in project.dispatches and id not in drive.parked]
        # While its dispatch is open, even a cancelled agent is waited for: the next launch must not work beside it.
        agents = [d for d in launched if d.context == run.id and (d.is_open or d.id not in abandoned)]
        is_busy = bool(agents)
        # An agent's session and cost are known only once it has exited, and the next launch may depend on them.
        ending = {agent.role for agent in agents if not agent.is_open}
        free = (dispatch for dispatch in _launchable(scope, drive, ending, problems) if dispatch.id not in leases)
        for dispatch in islice(free, max(0, drive.jobs - len(agents))):
            pending.append(Pending(dispatch.id, run.id, _queue_of_role(run, dispatch.role)))
    if run.effects and not run.is_held:
        is_busy = True
        unleased = (
            effect
            for effect in (run.setting_up or run.taking_baselines or run.effects).values()
            if effect.id not in leases
        )
        pending += [Pending(effect.id, run.id, _queue_of(run, effect)) for effect in islice(unleased, most_effects)]
    is_busy = is_busy or bool(pending)
    # An open dispatch that no agent was launched for may be in an assistant's hands.
    is_parked = (
        drive and problems and not is_busy and all(d.agent or d.id in drive.parked for d in run.running.values())
    )
    if is_parked and (reason := clip(" ".join(problems), 1000)) != run.parked:
        scope.emit_as_engine(events.RunParked, reason=reason)
    return Plan(pending, list(problems), is_busy)


def _launchable(scope: RunScope, drive: Drive, ending: set[str], problems: dict[str, None]) -> Iterator[Dispatch]:
    """Open dispatches first, whoever opened them; then a new one each time that the caller asks for more."""
    run = scope.run
    for dispatch in list(run.running.values()):
        if problem := _obstacle(run, drive, dispatch.role, dispatch):
            problems[problem] = None
        elif run.folder is None and dispatch.place is None:
            dispatches.hand_back(scope, dispatch, "A worker has taken its task over.")
        elif not (run.is_held or _waits_for_person(drive, dispatch)):
            yield dispatch
    for role, ready in list(run.ready.items()):
        must_wait = ending and (role in ending or run.budget is not None)
        try:
            while ready and not (run.is_held or must_wait):
                node = next(iter(ready.values()))
                place = dispatches.choose_place(scope, node, "own" if _runs_beside_others(run, node, role) else "any")
                if run.is_role_busy(role, in_own_place=place is not None):
                    break
                if problem := _obstacle(run, drive, role):
                    problems[problem] = None
                    break
                yield dispatches.open_dispatch(scope, node, place=place, unwatched=_is_hosts_own(run, drive, role))
        except StrettoError as error:
            problems[message_of(error)] = None


def _obstacle(run: Run, drive: Drive, role: str, dispatch: Dispatch | None = None) -> str | None:
    spent = run.usage.get("cost_usd", 0)
    if run.budget is not None and spent >= run.budget and not (dispatch and dispatch.awaits_report):
        return f"The budget of ${run.budget:g} is spent (${spent:.4g}). Give a larger one to go on."
    binding = drive.parked.get(dispatch.id if dispatch else "") or bind(run, role, drive.agents)
    return binding if isinstance(binding, str) else None


def _is_hosts_own(run: Run, drive: Drive, role: str) -> bool:
    """Any number of such tasks share a folder, so a change there could be laid to none of them."""
    binding = None if run.definition.may_write_source else bind(run, role, drive.agents)
    return isinstance(binding, Binding) and binding.adapter.name not in run.pack.providers.adapters


def _waits_for_person(drive: Drive, dispatch: Dispatch) -> bool:
    request = dispatch.watch.request if dispatch.watch else None
    was_refused = dispatch.awaits_report if drive.refused is None else dispatch.id in drive.refused
    return (was_refused and request is not None and request.status == "open") or dispatch.node.request is not None


def _queue_of_role(run: Run, role: str) -> str | None:
    return run.settings["roles"].get(role, {}).get("queue") or run.definition.roles[role].queue


def _queue_of(run: Run, effect: Effect) -> str | None:
    if effect.kind == "survey" and run.just_landed:  # Use the last task's queue: the default one may have no workers.
        task = dispatches.task_of(run.just_landed)
        return _queue_of_role(run, task.role) if task.role and not task.action else task.queue
    if effect.kind == "baseline":
        specs = (
            clause.spec
            for node in run.tree.blueprints
            for clause in node.leaves()
            if clause.spec.type == effect.provider
        )
    else:
        clauses = run.nodes[effect.subject].blueprint.leaves() if effect.subject else ()
        specs = (clause.spec for clause in clauses if clause.path == effect.clause)
    return getattr(next(specs, effect.node.spec if effect.kind == "action" else None), "queue", None)


def _runs_beside_others(run: Run, node: Node, role: str) -> bool:
    """Whether it is a task that writes code in a parallel, and so is better off in a place of its own."""
    return bool(run.definition.roles[role].writes) and any(
        outer.spec.type == "parallel" and outer.spec.max_concurrency != 1 and len(outer.children) > 1
        for outer in node.ancestors()
    )


def bind(run: Run, role: str, agents: Mapping[str, Mapping[str, Any]]) -> Binding | str:
    """The role's agent, or why it has none. The most particular setting wins."""
    own = run.definition.roles[role]
    layers: list[Mapping[str, Any]] = [
        agents.get(role, {}),
        run.settings["roles"].get(role, {}),
        agents.get(ANY_ROLE, {}),
        {"agent": own.agent, "with": own.params, "model": own.model},
    ]
    name = next((layer["agent"] for layer in layers if layer.get("agent")), None)
    if isinstance(name, Adapter):
        return Binding(name, {}, None)
    adapters = run.pack.providers.adapters
    if name not in adapters:
        cause = f"is set to the agent {quoted(name)}, which no plugin provides" if name else "has no agent"
        return (
            f'The role "{role}" {cause} (installed: {listing(adapters)}). Give it one, or do its tasks in an assistant.'
        )
    # Ignore the layers of settings that name a different agent.
    layers = [layer for layer in layers if layer.get("agent") in (name, None)]
    params: Mapping[str, Any] = next((layer["with"] for layer in layers if layer.get("with")), {})
    if faults := list(parameter_faults(adapters[name], params)):
        return f'The agent "{name}" of the role "{role}" is not set up: {" ".join(faults)}'
    return Binding(adapters[name], dict(params), next((layer["model"] for layer in layers if layer.get("model")), None))
