"""Where a project stands."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from itertools import islice
from typing import Annotated, Any, NotRequired, cast

from pydantic import Field
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

from stretto_hookspecs import NodeEntry, StrettoError, clip, fit, timestamp
from stretto_hookspecs.event_types import SourceChanged
from stretto_hookspecs.summaries import Freshness, NodeStatus

from ..common import limits
from ..common.models import Model
from ..machine.project import Project
from ..machine.run import Run
from ..registry import repository
from ..registry.workspaces import folder_gone, other_folder, workspace_of
from ..runs.next_action import HOW_TO_START, NextAction, next_action
from ..runs.summaries import node_entries
from ..runs.views import past_run
from ..store.ledger import Transaction
from .artifacts import ArtifactEntry, artifact_entries, refresh_all
from .call import CoreCall, Offset, Operations
from .handing import NextTask, hand_on
from .source import freshness

operations = Operations()

Seq = Annotated[int, Field(ge=1, lt=2**53)]
#: Whoever asks for the next task has no use for the rest.
_WITH_NEXT = ("project", "context", "warnings", "nextAction")


class StatusQuery(Model):
    project_name: str | None = None
    context: str | None = None
    wait: float = Field(0, ge=0, description="Seconds")
    next: bool = False
    offset: Offset = 0
    #: The seq of an event: the run as it was after that.
    at: SkipJsonSchema[Seq | None] = None


class ProjectEntry(TypedDict):
    project: str
    dir: str
    workflow: str
    context: str | None
    #: Its active run's, or the code of the error that keeps the project from being read.
    status: str | None
    updatedAt: str | None


class CheckEntry(TypedDict):
    nodeId: str
    provider: str
    #: A ConditionResult's, reversed under `not`; "accepted" or "declined" once the person has answered it.
    status: str
    summary: str
    #: All that the condition recorded, unless the reply is paged.
    evidence: NotRequired[dict[str, Any]]


class OpenRun(TypedDict):
    context: str
    dir: str
    request: str
    #: The type of its nextAction.
    next: str


class Status(TypedDict, total=False):
    projects: list[ProjectEntry]
    workflows: list[str]
    #: What each workflow is for, by its name.
    descriptions: dict[str, str]
    instructions: str

    project: str
    dir: str
    workflow: str
    context: str | None
    status: NodeStatus | None
    paused: bool
    #: It has ended and a later iteration has taken its place, so it cannot be retried or rewound.
    superseded: bool
    request: str
    approvals: str
    contexts: dict[str, NodeStatus]
    counts: dict[str, int]
    openIssues: int
    #: What launched agents have used: inputTokens, outputTokens and costUsd where known, and unpricedLaunches.
    usage: dict[str, float]
    budgetUsd: float | None
    #: The source tree that the last passing check ran on; source_hash gives today's.
    verifiedTree: str | None
    #: Of a run that has ended, since finding out reads the folder.
    freshness: Freshness
    #: The latest results of the checks that have something to show.
    checks: list[CheckEntry]
    #: What the run had changed after its last task or check.
    changes: SourceChanged
    #: All of the project's, if there is any other than this one.
    openRuns: list[OpenRun]
    #: What the workspace adds, as the git plugin does.
    branch: str
    baseCommit: str
    commit: str | None
    #: The event after which it was so, where that was asked for.
    at: int
    warnings: list[str]
    nextAction: NextAction
    dispatch: NextTask
    artifacts: list[ArtifactEntry]
    sessions: list[dict[str, Any]]
    nodes: list[NodeEntry]
    nextOffset: int


@operations.add("worker", read_only=True)
def project_status(call: CoreCall, args: StatusQuery) -> Status:
    """Where a run stands. With no name, lists projects and workflows."""
    if args.project_name is None:
        return _list_projects(call, args.offset)
    if args.at is not None:
        return _past_status(call, args.project_name, args.context, args.at, args.offset)
    status, head = _status(call, args.project_name, args.context, args.offset)
    if args.next and "nextAction" in status:
        status = cast(Status, {key: value for key, value in status.items() if key in _WITH_NEXT})
        hand_on(call, status["project"], status)
        return status
    deadline = time.monotonic() + min(args.wait, limits.WAIT_SECONDS)
    first = status.get("nextAction")
    while first and not _has_news(first, status["nextAction"]) and call.may_wait(deadline):
        call.wait_for_commit(status["project"], head, deadline)
        status, head = _status(call, args.project_name, status["context"], args.offset)
    if "freshness" in status and status["verifiedTree"]:
        status["freshness"] = freshness(call, status["project"], status["context"])
    return status


def _has_news(first: NextAction, now: NextAction) -> bool:
    if now["type"] in ("dispatch", "completed", "failed"):
        return True
    if any("answer" in task and task not in first["running"] for task in now["running"]):
        return True
    was = (first["type"], first["reviews"], first.get("requests"))
    return now["type"] != "wait" and (now["type"], now["reviews"], now.get("requests")) != was


def _list_projects(call: CoreCall, offset: int) -> Status:
    ledger = call.ledger
    registered = sorted(call.projects().items())

    def entries() -> Iterator[ProjectEntry]:
        for name, folder in registered:
            entry = ProjectEntry(project=name, dir=folder, workflow="", context=None, status=None, updatedAt=None)
            try:
                with ledger.transaction(name) as tx:
                    entry["workflow"], entry["updatedAt"] = tx.project.workflow, timestamp(tx.project.updated_at)
                    if run := tx.project.active:
                        entry["context"], entry["status"] = run.id, run.root.status
            except StrettoError as error:
                entry["status"] = error.code
            yield entry

    status = Status(
        workflows=fit(call.catalog.folders(), call.budget and 2000),
        descriptions=dict(fit(call.catalog.descriptions(), call.budget and 2000)),
        instructions="Call project_status with a project's name, or project_init to register a folder.",
    )
    call.add_page(status, "projects", entries(), offset)
    return status


def _status(call: CoreCall, name: str, context: str | None, offset: int) -> tuple[Status, bytes | None]:
    with call.project(name) as tx:
        project, faults = tx.project, repository.notice_all_settings(tx)
        status = Status(project=tx.name, dir=project.source, workflow=project.workflow, context=None, status=None)
        if project.folder and not tx.ledger.is_networked and not os.path.isdir(project.folder):  # noqa: PTH112
            faults.append(folder_gone(tx.name, project.folder))
        if faults:
            status["warnings"] = [clip(fault, 400) for fault in faults]
        if not context and project.active_in(here := other_folder(tx, call.caller.folder)) is None:
            status["dir"] = here or project.source
            status["instructions"] = f"Nothing has been started. {HOW_TO_START}"
            if project.open_runs:
                status["openRuns"] = _open_runs(call, project)
            return status, tx.head
        with call.run(name, context) as scope:
            refresh_all(scope)
            status.update(_run_status(call, tx, project, scope.run))
            if scope.run.root.status != "active":
                status["freshness"] = "unchecked"  # The page leaves room for it; the folder is read afterwards.
            call.add_page(status, "nodes", node_entries(scope.run), offset)
        return status, tx.head


def _past_status(call: CoreCall, name: str, context: str | None, seq: int, offset: int) -> Status:
    if call.caller.dispatch:
        raise call.out_of_reach("look at the past")
    with call.project(name) as tx:
        project, run = past_run(tx, context, seq)
        status = Status(project=tx.name, dir=project.source, at=seq)
        status.update(_run_status(call, tx, project, run))
        call.add_page(status, "nodes", node_entries(run), offset)
        return status


def _run_status(call: CoreCall, tx: Transaction, project: Project, run: Run) -> Status:
    sessions = (
        {
            "id": s.id,
            "role": s.role,
            "status": s.status,
            "agentSessionId": clip(s.agent_session_id),
            "label": clip(s.label or "", 60),
        }
        for s in reversed(run.sessions.values())
    )
    status = Status(
        context=run.id,
        dir=run.source,
        status=run.root.status,
        workflow=run.definition.source["name"],
        paused=run.paused,
        request=clip(run.request) if call.budget else run.request,
        approvals=run.settings["approvals"],
        contexts={other.id: other.root.status for other in list(project.runs.values())[-10 if call.budget else 0 :]},
        counts=dict(Counter(node.status for node in run.nodes.values())),
        openIssues=sum(issue.status == "open" for issue in project.issues.values()),
        usage={
            **{to_camel(name): amount for name, amount in run.usage.items()},
            "unpricedLaunches": run.unpriced_launches,
        },
        budgetUsd=run.budget,
        verifiedTree=run.verified_tree,
        nextAction=next_action(project, run, hands_over=not call.caller.dispatch),
        artifacts=fit(artifact_entries(tx, run, paths=False), call.budget and 1200),
        sessions=fit(sessions, call.budget and 500),
    )
    if checks := fit(_check_entries(run, not call.budget), call.budget and 1200):
        status["checks"] = checks
    if not run.is_open and project.is_superseded(run):
        status["superseded"] = True
    if run.change:
        status["changes"] = {**run.change, "files": deepcopy(fit(run.change["files"], call.budget and 600))}
    if len(project.open_runs) > run.is_open and not call.caller.dispatch:
        status["openRuns"] = _open_runs(call, project)
    cast(dict[str, Any], status).update(workspace_of(tx, run).facts(run.version))
    return status


def _open_runs(call: CoreCall, project: Project) -> list[OpenRun]:
    runs = (
        OpenRun(context=id, dir=run.source, request=clip(run.request, 80), next=next_action(project, run)["type"])
        for id, run in islice(project.open_runs.items(), limits.LISTED_TASKS)
    )
    return fit(runs, call.budget and 1000)


def _check_entries(run: Run, in_full: bool) -> Iterator[CheckEntry]:
    for node in run.nodes.values() if run.effects_requested else ():
        for path, check in node.checks.items():
            if summary := check.evidence.get("summary") or check.evidence.get("reviewQuestion"):
                answer = run.answers.get(check.log or "") if check.status == "ask" else None
                status = {"confirmed": "accepted"}.get(answer.status, answer.status) if answer else check.status
                if node.blueprint.is_negated(path):
                    status, summary = {"met": "unmet", "unmet": "met"}.get(status, status), f"Must fail: {summary}"
                entry = CheckEntry(
                    nodeId=node.id, provider=check.provider, status=status, summary=clip(str(summary), 500)
                )
                if in_full:
                    entry["evidence"] = deepcopy(check.evidence)
                yield entry
