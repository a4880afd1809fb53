"""Events about a project, its runs as wholes, its issues and its requests."""

import re

from stretto_hookspecs import EventRow, is_url
from stretto_hookspecs import event_types as events
from stretto_hookspecs.event_types import CommandSetting, Settings

from ...common.hashing import canonical
from ..project import Project
from ..records import Advice, InboxItem, Issue, Request
from ..run import Run
from . import attempts
from .artifacts import index_artifact
from .nodes import unstick
from .registry import on_project, on_run
from .work import forget_sessions, set_deadline, vouch


@on_project
def project_registered(project: Project, data: events.ProjectRegistered, row: EventRow) -> None:
    if project.folder and not is_url(data["folder"]):
        project.settings = _moved(project.settings, project.folder, data["folder"])
        for run in project.runs.values():
            run.settings = _moved(run.settings, project.folder, data["folder"])
    project.registered, project.source, project.own_workflow = True, data["folder"], data["workflow"]
    project.is_workflow_chosen = "chosen" in data
    project.created_at = project.created_at or row.at
    for run in project.runs.values():
        if run.origin:
            run.origin = project.source
        else:
            run.move_to(project.source)


def _moved(settings: Settings, old: str, new: str) -> Settings:
    """Whatever a command names in the project's folder goes along with it."""
    inside = re.compile(rf"(?<![^:;]){re.escape(old)}(?![^/\\:;])")
    commands: dict[str, CommandSetting] = {
        name: {
            **command,
            "argv": [inside.sub(lambda _: new, word) for word in command["argv"]],
            "folder": inside.sub(lambda _: new, command["folder"]),
            "path": inside.sub(lambda _: new, command["path"]),
        }
        for name, command in settings["commands"].items()
    }
    return {**settings, "commands": commands}


@on_project
def project_unregistered(project: Project, data: events.ProjectUnregistered, row: EventRow) -> None:
    project.registered = False


@on_project
def repository_confirmed(project: Project, data: events.RepositoryConfirmed, row: EventRow) -> None:
    project.repository, project.shared = data["content"], data["shared"]


@on_project
def settings_confirmed(project: Project, data: events.SettingsConfirmed, row: EventRow) -> None:
    project.settings = data["settings"]
    for run in project.runs.values():
        if run.root.status not in ("completed", "cancelled"):
            settings = project.settings.copy()
            settings["roles"] = run.settings["roles"]
            _change_settings(run, settings)


def _change_settings(run: Run, settings: Settings) -> None:
    expires_checks = any(run.settings.get(key) != settings.get(key) for key in ("commands", "notSource"))
    reviewed_code, run.settings = run.reviews_code, settings
    # A check may have left a question to the review of the code.
    expires_checks |= reviewed_code and not run.reviews_code
    for artifact in run.artifacts.values():
        index_artifact(run, artifact)
    if expires_checks:
        for node in (*run.judging.values(), *run.provers.values()):
            for check in node.checks.values():
                check.status, check.tree = "expired", None
        for node in list(run.stuck.values()):
            unstick(run, node)
    run.wake()


@on_run
def run_driven(run: Run, data: events.RunDriven, row: EventRow) -> None:
    run.driven = {**data, "at": row.at}


@on_run
def run_released(run: Run, data: events.RunReleased, row: EventRow) -> None:
    run.driven = None


@on_run
def source_moved(run: Run, data: events.SourceMoved, row: EventRow) -> None:
    attempts.note_version(run, data.get("dispatch") or data.get("effect"), data["commit"])
    run.version = data["commit"]
    if maker := run.running.get(data.get("dispatch") or "") or run.effects.get(data.get("effect") or ""):
        run.just_landed = maker.node


@on_run
def source_changed(run: Run, data: events.SourceChanged, row: EventRow) -> None:
    run.change = data


@on_run
def source_change_lost(run: Run, data: events.SourceChangeLost, row: EventRow) -> None:
    run.change = None


@on_project
def project_imported(project: Project, data: events.ProjectImported, row: EventRow) -> None:
    project.origin = data["origin"]


@on_project
def run_imported(project: Project, data: events.RunImported, row: EventRow) -> None:
    """Only a mark; the events that follow make its state."""


@on_run
def run_rewound(run: Run, data: events.RunRewound, row: EventRow) -> None:
    _change_settings(run, data["settings"])
    # A second attempt must not start from what the first one's agents remember.
    forget_sessions(run)
    run.built = {}
    if data["comment"]:
        # The work has passed when the last of the gates that can send it back has.
        target = run.nodes[data["node"]]
        judges = [n for n in run.root.walk() if any(h.goto == target.spec.id for h in n.blueprint.handlers())]
        run.advice.append(Advice(data["comment"], target.id, (judges or [target])[-1].id))


@on_project
def run_started(project: Project, data: events.RunStarted, row: EventRow) -> None:
    base = project.runs[data["base"]] if data["base"] else None
    run = Run(row.context, project.load_pack(data["pack"]), data, base, row.at)
    for other in _writers_beside(project, run):
        other.gives_way_to.append(run.id)
    project.runs[run.id] = project.open_runs[run.id] = run
    project.settings = run.settings


def _writers_beside(project: Project, run: Run) -> list[Run]:
    """The other open runs that write the same folder's source."""
    others = project.open_in(run.own_folder) if run.folder and run.definition.works_on_source else ()
    return [other for other in others if other.definition.works_on_source]


@on_project
def run_ended(project: Project, data: events.RunEnded, row: EventRow) -> None:
    run = project.open_runs.pop(row.context)
    run.paused, run.parked, run.gives_way_to, run.end_seq = False, None, [], row.seq
    project.last_ended.pop(run.own_folder, None)  # So that the last to end comes last.
    project.last_ended[run.own_folder] = run
    for other in project.open_runs.values() if run.definition.works_on_source else ():
        if run.id in other.gives_way_to:
            other.gives_way_to.remove(run.id)
            project.note_event(other.id, row.seq)


@on_project
def run_retried(project: Project, data: events.RunRetried, row: EventRow) -> None:
    run = project.runs[row.context]
    run.gives_way_to = [other.id for other in _writers_beside(project, run)]
    project.open_runs[run.id] = run


@on_run
def run_paused(run: Run, data: events.RunPaused, row: EventRow) -> None:
    run.paused = True


@on_run
def run_resumed(run: Run, data: events.RunResumed, row: EventRow) -> None:
    run.paused = False
    run.wake()


@on_run
def run_decided(run: Run, data: events.RunDecided, row: EventRow) -> None:
    """The events that follow carry the choice out."""
    if data["choice"] == "retry" and data["comment"]:
        failed = [node for node in run.root.walk() if node.status == "failed"]
        node = run.nodes[data["node"]] if data["node"] else failed[-1]
        run.advice.append(Advice(data["comment"], node.block.target if node.block else node.id, node.id))


@on_run
def run_budget_set(run: Run, data: events.RunBudgetSet, row: EventRow) -> None:
    run.budget = data["budget"]


@on_project
def issue_created(project: Project, data: events.IssueCreated, row: EventRow) -> None:
    issue = Issue(
        data["issue"], data["title"], data["description"], data["source"], data["iteration"], data.get("at") or row.at
    )
    project.issues[issue.id] = issue


@on_project
def issue_updated(project: Project, data: events.IssueUpdated, row: EventRow) -> None:
    issue = project.issues[data["issue"]]
    issue.closed_at = (issue.closed_at or data.get("at") or row.at) if data["status"] == "closed" else None
    issue.status, issue.resolved_by = data["status"], data["resolvedBy"]


@on_project
def request_opened(project: Project, data: events.RequestOpened, row: EventRow) -> None:
    node = project.runs[row.context].nodes[data["node"]] if data["node"] else None
    request = Request(data["request"], data["kind"], row.context or None, node, data["summary"], data["data"])
    project.requests[request.id] = project.open_requests[request.id] = request
    if request.kind == "changes" and (watch := project.dispatches[request.data["dispatch"]].watch):
        watch.request = request
    if request.kind == "overwrite":
        project.runs[row.context].diverted[request.data["artifact"]] = request
    if request.kind == "moved":
        project.runs[row.context].displaced = request
    if node:
        node.request = request
        if node.dispatch:
            node.dispatch.questions += (request,)
            node.dispatch.deadline = None


@on_project
def approval_claimed(project: Project, data: events.ApprovalClaimed, row: EventRow) -> None:
    project.approvals.pop(canonical(project.requests[data["request"]].data), None)


@on_project
def request_closed(project: Project, data: events.RequestClosed, row: EventRow) -> None:
    request = project.requests[data["request"]]
    project.open_requests.pop(request.id, None)  # A move that was declined is withdrawn once it has been undone.
    request.status, request.reply = data["status"], data.get("reply")
    if request.kind == "settings" and request.status != "withdrawn":
        project.declined_settings = request.data["overrides"] if request.status == "declined" else None
    if request.kind == "repository" and request.status != "withdrawn":
        project.declined_repository = request.data["content"] if request.status == "declined" else None
    if request.kind == "approval" and request.status != "withdrawn":
        request.edited, project.approvals[canonical(request.data)] = data.get("edited"), request
    if request.kind == "overwrite":
        if request.status == "confirmed":
            run = project.runs[row.context]
            del run.diverted[request.data["artifact"]]
            run.artifacts[request.data["artifact"]].replaced = data.get("replaced")
        project.runs[row.context].wake()
    if request.kind == "moved" and request.status != "declined":
        run = project.runs[row.context]
        run.displaced, run.position = None, request.data["position"] if request.status == "confirmed" else run.position
        run.wake()
    for context, id in request.waiting:
        project.note_event(context, row.seq)
        if node := project.runs[context].stuck.get(id):
            unstick(project.runs[context], node)
    if request.kind == "changes" and request.status == "confirmed":
        watch = project.dispatches[request.data["dispatch"]].watch
        assert watch
        watch.excused.update(request.data["files"])
    if request.node:
        run = project.runs[row.context]
        request.node.request = None
        if request.node.dispatch:
            set_deadline(run, request.node.dispatch, row.at)
        elif request.status != "withdrawn":
            run.answers[request.data["detail"]] = request
            for node in (request.node, *run.provers.values()) if request.status == "confirmed" else ():
                for check in node.checks.values():
                    if (check.status, check.log) == ("ask", request.data["detail"]):
                        vouch(run, check)
            run.wake()


@on_project
def content_erased(project: Project, data: events.ContentErased, row: EventRow) -> None:
    project.erased.update(data["blobs"])


@on_run
def run_parked(run: Run, data: events.RunParked, row: EventRow) -> None:
    run.parked = data["reason"]


@on_project
def person_needed(project: Project, data: events.PersonNeeded, row: EventRow) -> None:
    project.inbox[data["item"]] = InboxItem(data["item"], data["kind"], row.context or None, data["subject"], row.at)
    follows_run = row.context in project.open_runs and data["item"] not in project.requests
    project.inbox_of.setdefault(row.context if follows_run else "", {})[data["item"]] = None


@on_project
def person_done(project: Project, data: events.PersonDone, row: EventRow) -> None:
    item = project.inbox.pop(data["item"])
    for key in (item.context or "", ""):
        project.inbox_of.get(key, {}).pop(item.id, None)
