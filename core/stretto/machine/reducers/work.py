"""Events about dispatches, sessions and effects."""

import heapq
from collections.abc import Iterator
from typing import Any

from stretto_hookspecs import EventRow
from stretto_hookspecs import event_types as events

from ...common.hashing import canonical
from ...packs.format import CODE_APPROVED
from ..nodes import Node
from ..project import Project
from ..records import CheckResult, Dispatch, Effect, Session, Watch
from ..run import Run
from . import attempts
from .nodes import rely
from .registry import keep_if, on_node, on_project, on_run


def set_deadline(run: Run, dispatch: Dispatch, now: int) -> None:
    spec = dispatch.node.spec
    if spec.type == "task" and spec.timeout:
        dispatch.deadline = now + int(min(spec.timeout, 1e12) * 1000)
        heapq.heappush(run.deadlines, (dispatch.deadline, dispatch.id))


def forget_sessions(run: Run) -> None:
    for session in [session for idle in run.idle_sessions.values() for session in idle.values()]:
        _set_session(run, session, "lost")


def _set_session(run: Run, session: Session, status: Any) -> None:
    session.status = status
    keep_if(run.idle_sessions.setdefault(session.role, {}), session.id, session, status == "idle")


@on_project
def dispatch_opened(project: Project, data: events.DispatchOpened, row: EventRow) -> None:
    run = project.runs[row.context]
    node, role = run.nodes[data["node"]], data["role"]
    session = run.idle_sessions[role][resumed] if (resumed := data.get("session")) else None
    dispatch = Dispatch(
        data["dispatch"], run.id, node, role, data["brief"], dict(data.get("inputs") or ()), data.get("round"),
        node.retries + 1, None, session, opened_at=row.at, previous=node.last_dispatch, prompted=row.seq,
    )  # fmt: skip
    _place(project, run, dispatch, data)
    attempts.begin(run, dispatch.id, node, role, has_place=dispatch.place is not None)
    node.dispatch = project.dispatches[dispatch.id] = run.running[dispatch.id] = dispatch
    node.last_dispatch, node.began_at = dispatch, row.at
    run.dispatches.append(dispatch)
    run.running_roles[role] += 1
    del run.ready[role][node.id]
    run.parked = None
    if relies := data.get("relies"):
        rely(run, node, relies)
    set_deadline(run, dispatch, row.at)
    if session:
        _set_session(run, session, "active")


@on_project
def dispatch_imported(project: Project, data: events.DispatchImported, row: EventRow) -> None:
    run = project.runs[row.context]
    node = run.nodes[data["node"]] if data["node"] else run.root
    dispatch = project.dispatches[data["dispatch"]] = Dispatch(
        data["dispatch"], run.id, node, data["role"], data["brief"], {}, None, 1, None, None, data["status"],
        data["note"], opened_at=data["at"] or row.at,
    )  # fmt: skip
    run.dispatches.append(dispatch)
    if data["node"] and node.spec.type == "task":
        dispatch.previous, node.last_dispatch = node.last_dispatch, dispatch


def _place(project: Project, run: Run, dispatch: Dispatch, data: events.DispatchOpened) -> None:
    """Note where a new dispatch works, and beside whom."""
    if "worktree" in data:
        dispatch.place = run.places[dispatch.node.id] = data["worktree"]
    else:
        run.roles_in_folder[dispatch.role] += 1
    for watch in _watches_beside(project, run) if (globs := _globs(run, dispatch.role)) else ():
        watch.neighbours.add(globs)
    is_free = run.folder is None or run.definition.roles[dispatch.role].writes is None or data.get("unwatched")
    if dispatch.place is None and is_free:
        return
    earlier = data.get("after")
    dispatch.watch = (project.dispatches[earlier].watch if earlier else None) or Watch()
    project.watched[dispatch.id] = dispatch.watch
    for other in project.open_runs.values():
        if other.running and other.own_folder == run.own_folder and other.definition.may_write_source:
            dispatch.watch.neighbours.update(_globs(other, role) for role in +other.running_roles)


def _watches_beside(project: Project, run: Run) -> Iterator[Watch]:
    for id, watch in project.watched.items():
        if project.runs[project.dispatches[id].context].own_folder == run.own_folder:
            yield watch


def _globs(run: Run, role: str) -> tuple[str, ...]:
    writes = run.definition.roles[role].writes
    return ("**",) if writes is None else tuple(writes)


@on_project
def dispatch_prepared(project: Project, data: events.DispatchPrepared, row: EventRow) -> None:
    dispatch = project.dispatches[data["dispatch"]]
    dispatch.injected, dispatch.commands, dispatch.prompted = data["texts"], data.get("commands"), row.seq
    if dispatch.watch:
        dispatch.watch.manifest, dispatch.conflicts = data.get("manifest"), data.get("conflicts") or []


@on_run
def worktree_merged(run: Run, data: events.WorktreeMerged, row: EventRow) -> None:
    run.places.pop(data["node"], None)


@on_project
def worktree_conflicted(project: Project, data: events.WorktreeConflicted, row: EventRow) -> None:
    """The node's reset, which follows, changes the state."""


@on_project
def agent_started(project: Project, data: events.AgentStarted, row: EventRow) -> None:
    dispatch = project.dispatches[data["dispatch"]]
    dispatch.agent, dispatch.model, dispatch.prompted = data["agent"], data["model"], row.seq
    project.runs[row.context].parked = None
    if dispatch.deadline is None:
        set_deadline(project.runs[row.context], dispatch, row.at)


@on_project
def agent_ended(project: Project, data: events.AgentEnded, row: EventRow) -> None:
    run, dispatch = project.runs[row.context], project.dispatches[data["dispatch"]]
    dispatch.usage, dispatch.node.last_log = dispatch.usage or {}, data["log"] or dispatch.node.last_log
    for sums in (run.usage, dispatch.usage, dispatch.session.usage if dispatch.session else {}):
        for name, amount in data["usage"].items():
            sums[name] = sums.get(name, 0) + amount
    run.unpriced_launches += "cost_usd" not in data["usage"] and data["status"] != "blocked"
    dispatch.awaits_report = data["awaitsReport"]
    # Time in which no agent could work is not held against the task.
    if data["status"] in ("blocked", "cancelled") or dispatch.awaits_report:
        dispatch.deadline = None


@on_project
def dispatch_running(project: Project, data: events.DispatchRunning, row: EventRow) -> None:
    project.dispatches[data["dispatch"]].status = "running"


@on_project
def dispatch_ended(project: Project, data: events.DispatchEnded, row: EventRow) -> None:
    run = project.runs[row.context]
    dispatch = run.running.pop(data["dispatch"])
    dispatch.status, dispatch.note, dispatch.withdrawn = data["status"], data.get("note"), "withdrawn" in data
    dispatch.node.dispatch = dispatch.deadline = None
    dispatch.lost, run.parked = "lost" in data, None
    attempts.end(run, dispatch.id, row.at, has_snapshot=not dispatch.withdrawn)
    if dispatch.status == "failed":
        dispatch.node.last_failure, dispatch.node.timed_out = dispatch.note, dispatch.withdrawn
    run.running_roles[dispatch.role] -= 1
    run.roles_in_folder[dispatch.role] -= dispatch.place is None
    project.watched.pop(dispatch.id, None)
    if dispatch.session:
        _set_session(run, dispatch.session, "idle" if dispatch.status == "completed" else "lost")


@on_project
def session_linked(project: Project, data: events.SessionLinked, row: EventRow) -> None:
    run, dispatch = project.runs[row.context], project.dispatches[data["dispatch"]]
    key = (dispatch.role, data["agentSessionId"])
    session = run.sessions.setdefault(key, Session(f"ses-{len(run.sessions) + 1:03}", *key))
    if dispatch.session and dispatch.session is not session:
        # The dispatch's session was offered for reuse, but another session did the work.
        _set_session(run, dispatch.session, "lost")
    session.agent_type, session.label = data["agentType"] or session.agent_type, data["label"] or session.label
    dispatch.session = session
    _set_session(run, session, "active" if dispatch.is_open else "idle" if dispatch.status == "completed" else "lost")


@on_node
def effect_requested(run: Run, node: Node, data: events.EffectRequested, row: EventRow) -> None:
    effect = Effect(
        data["effect"], data["kind"], node, data["provider"], data["params"], data.get("subject"), data.get("clause"),
        row.seq, not ("negated" in data or "momentary" in data or data["provider"] == CODE_APPROVED),
    )  # fmt: skip
    run.effects[effect.id] = effect
    if effect.kind == "baseline":
        run.taking_baselines[effect.provider] = effect
    elif effect.kind == "setup":
        run.setting_up[effect.id] = effect
    else:
        node.effect = effect
    run.effects_requested += 1
    if effect.kind == "action":
        attempts.begin(run, effect.id, node)
    rely(run, node, data.get("relies") or {})


@on_node
def effect_started(run: Run, node: Node, data: events.EffectStarted, row: EventRow) -> None:
    run.effects[data["effect"]].is_started = True


@on_node
def effect_withdrawn(run: Run, node: Node, data: events.EffectWithdrawn, row: EventRow) -> None:
    del run.effects[data["effect"]]
    attempts.end(run, data["effect"], row.at, has_snapshot=False)
    node.effect = None


@on_project
def source_touched(project: Project, data: events.SourceTouched, row: EventRow) -> None:
    for watch in _watches_beside(project, project.runs[row.context]):
        watch.excused.update(data["files"])


@on_project
def effect_finished(project: Project, data: events.EffectFinished, row: EventRow) -> None:
    run = project.runs[row.context]
    effect = run.effects.pop(data["effect"])
    attempts.end(run, effect.id, row.at, has_snapshot=True)
    if effect.node.phase == "closing" and data["tree"]:
        run.last_snapshot = "end"
    if data.get("commit") == run.version:
        run.just_landed = None
    if run.setting_up.pop(effect.id, None):
        return
    if effect.kind == "baseline":
        _keep_baseline(run, effect, data)
        return
    node = effect.node
    node.effect, node.last_log = None, data["log"] or node.last_log
    node.timed_out = effect.kind == "action" and "timedOut" in data["evidence"]
    run.due[node.id] = node
    if effect.kind == "survey":
        run.rechecked.clear()
        if data["tree"] == run.verified_tree:  # No source file has changed since the last check.
            run.verified_version = data.get("commit")
    if effect.kind == "check":
        _keep_check(run, effect, data)
    elif request := project.open_requests.get(data.get("request") or ""):
        node.error, request.waiting = data["message"], (*request.waiting, (run.id, node.id))
    elif data["status"] == "blocked" and "request" not in data:
        node.error = data["message"]


def _keep_baseline(run: Run, effect: Effect, data: events.EffectFinished) -> None:
    del run.taking_baselines[effect.provider]
    if baseline := data.get("baseline"):
        run.baselines[effect.provider] = baseline
    else:
        run.failed_baselines[effect.provider] = data["message"]


def _keep_check(run: Run, effect: Effect, data: events.EffectFinished) -> None:
    assert effect.subject and effect.clause
    run.nodes[effect.subject].checks[effect.clause] = CheckResult(
        effect.provider, effect.params, data["status"], data["message"], data["log"], data["tail"], data["logFile"],
        data["tree"], data["evidence"], data.get("treeFormat") or 1, data.get("commit"), effect.vouches,
        effect.requested,
    )  # fmt: skip
    answer = run.answers.get(data["log"] or "") if data["status"] == "ask" else None
    if data["status"] == "met" or (answer and answer.status == "confirmed"):
        vouch(run, run.nodes[effect.subject].checks[effect.clause])
    if effect.node.phase == "closing":
        run.rechecked[canonical([effect.provider, effect.params])] += 1


def vouch(run: Run, check: CheckResult) -> None:
    if check.vouches and check.tree:
        run.verified_tree, run.verified_format, run.verified_version = check.tree, check.tree_format, check.version
