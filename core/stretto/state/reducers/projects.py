"""Events about a project, its runs as wholes, its issues and its requests."""

from stretto_hookspecs import EventRow

from ...text import canonical
from ..project import Project
from ..records import Issue, Request, Settings
from ..run import Run
from .artifacts import index_artifact
from .nodes import unstick
from .registry import Data, on
from .work import forget_sessions, set_deadline


@on("project.registered")
def _(project: Project, data: Data, row: EventRow) -> None:
    project.registered, project.folder, project.workflow = True, data["folder"], data["workflow"]
    project.created_at = project.created_at or row.at
    for run in project.runs.values():
        run.place(project.folder)


@on("project.unregistered")
def _(project: Project, data: Data, row: EventRow) -> None:
    project.registered = False


@on("settings.confirmed")
def _(project: Project, data: Data, row: EventRow) -> None:
    project.settings = data["settings"]
    project.confirmed_commands = {name: command["argv"] for name, command in project.settings["commands"].items()}
    for run in project.runs.values():
        if run.root.status not in ("completed", "cancelled"):
            settings = project.settings.copy()
            settings["roles"] = run.settings["roles"]
            _change_settings(run, settings)


def _change_settings(run: Run, settings: Settings) -> None:
    commands_changed, run.settings = run.settings["commands"] != settings["commands"], settings
    for artifact in run.artifacts.values():
        index_artifact(run, artifact)
    if commands_changed:
        for node in (*run.judging.values(), *run.provers.values()):
            for check in node.checks.values():
                check.status, check.tree = "expired", None
        for node in list(run.stuck.values()):
            unstick(run, node)
    run.wake()


@on("run.driven")
def _(project: Project, data: Data, row: EventRow) -> None:
    project.runs[row.context].driven = {**data, "at": row.at}


@on("run.released")
def _(project: Project, data: Data, row: EventRow) -> None:
    project.runs[row.context].driven = None


@on("source.moved")
def _(project: Project, data: Data, row: EventRow) -> None:
    project.runs[row.context].commit = data["commit"]


@on("project.imported")
def _(project: Project, data: Data, row: EventRow) -> None:
    project.origin = data["origin"]


@on("run.imported")
def _(project: Project, data: Data, row: EventRow) -> None:
    """Only a mark; the events that follow make its state."""


@on("run.rewound")
def _(project: Project, data: Data, row: EventRow) -> None:
    run = project.runs[row.context]
    _change_settings(run, data["settings"])
    # A second attempt must not start from what the first one's agents remember.
    forget_sessions(run)


@on("run.started")
def _(project: Project, data: Data, row: EventRow) -> None:
    base = project.runs[data["base"]] if data["base"] else None
    run = Run(row.context, project.load_pack(data["pack"]), data, base, row.at)
    project.runs[run.id] = project.open_runs[run.id] = run
    project.settings = run.settings


@on("run.ended")
def _(project: Project, data: Data, row: EventRow) -> None:
    project.last_ended = project.open_runs.pop(row.context)
    project.last_ended.paused = False


@on("run.retried")
def _(project: Project, data: Data, row: EventRow) -> None:
    project.open_runs[row.context] = project.runs[row.context]


@on("run.paused")
def _(project: Project, data: Data, row: EventRow) -> None:
    project.runs[row.context].paused = True


@on("run.resumed")
def _(project: Project, data: Data, row: EventRow) -> None:
    project.runs[row.context].paused = False
    project.runs[row.context].wake()


@on("run.decided")
def _(project: Project, data: Data, row: EventRow) -> None:
    """Only a record of who chose what; the events that follow carry it out."""


@on("run.budget_set")
def _(project: Project, data: Data, row: EventRow) -> None:
    project.runs[row.context].budget = data["budget"]


@on("issue.created")
def _(project: Project, data: Data, row: EventRow) -> None:
    issue = Issue(
        data["issue"], data["title"], data["description"], data["source"], data["iteration"], data.get("at") or row.at
    )
    project.issues[issue.id] = issue


@on("issue.updated")
def _(project: Project, data: Data, row: EventRow) -> None:
    issue = project.issues[data["issue"]]
    issue.closed_at = (issue.closed_at or data.get("at") or row.at) if data["status"] == "closed" else None
    issue.status, issue.resolved_by = data["status"], data["resolvedBy"]


@on("request.opened")
def _(project: Project, data: Data, row: EventRow) -> None:
    node = project.runs[row.context].nodes[data["node"]] if data["node"] else None
    request = Request(data["request"], data["kind"], row.context or None, node, data["summary"], data["data"])
    project.requests[request.id] = project.open_requests[request.id] = request
    if request.kind == "changes" and (watch := project.dispatches[request.data["dispatch"]].watch):
        watch.request = request
    if request.kind == "overwrite":
        project.runs[row.context].diverted[request.data["artifact"]] = request
    if node:
        node.request = request
        if node.dispatch:
            node.dispatch.questions += (request,)
            node.dispatch.deadline = None


@on("approval.claimed")
def _(project: Project, data: Data, row: EventRow) -> None:
    project.approvals.pop(canonical(project.requests[data["request"]].data), None)


@on("request.closed")
def _(project: Project, data: Data, row: EventRow) -> None:
    request = project.open_requests.pop(data["request"])
    request.status, request.reply = data["status"], data.get("reply")
    if request.kind == "settings" and request.status != "withdrawn":
        project.declined_settings = request.data["overrides"] if request.status == "declined" else None
    if request.kind == "approval" and request.status != "withdrawn":
        request.edited, project.approvals[canonical(request.data)] = data.get("edited"), request
    if request.kind == "overwrite":
        if request.status == "confirmed":
            run = project.runs[row.context]
            del run.diverted[request.data["artifact"]]
            run.artifacts[request.data["artifact"]].replaced = data["replaced"]
        project.runs[row.context].wake()
    for context, id in request.waiting:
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
            run.wake()


@on("content.erased")
def _(project: Project, data: Data, row: EventRow) -> None:
    project.erased.update(data["blobs"])
