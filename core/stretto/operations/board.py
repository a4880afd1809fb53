"""Every run in brief, across projects."""

from typing import NotRequired

from typing_extensions import TypedDict

from stretto_hookspecs import clip, timestamp
from stretto_hookspecs.summaries import NodeStatus

from ..machine.project import Project
from ..machine.run import Run
from .call import ADMIN, AcrossProjects, CoreCall, Operations

operations = Operations()


class ChangeSize(TypedDict):
    files: int
    added: int
    removed: int


class RunEntry(TypedDict):
    project: str
    context: str
    workflow: str
    request: str
    status: NodeStatus
    paused: bool
    #: How many of its tasks are done, of those that are known so far.
    done: int
    tasks: int
    #: The first of the tasks that an agent has taken up.
    running: list[str]
    change: NotRequired[ChangeSize]
    startedAt: str
    endedAt: str | None
    #: The types of the events that plugins have recorded of it since it ended.
    afterwards: list[str]
    #: No other run has changed the source in its folder since.
    lastInFolder: bool


class RunList(TypedDict):
    runs: list[RunEntry]
    #: For each project that could not be read.
    warnings: NotRequired[list[str]]
    nextOffset: NotRequired[int]


@operations.add(group=ADMIN, read_only=True)
def run_list(call: CoreCall, args: AcrossProjects) -> RunList:
    """Every run in brief, the last to start or end first."""
    result = RunList(runs=[])
    entries = call.gather(result, args.project_name, lambda tx: _entries(tx.project))
    entries.sort(key=lambda entry: entry["endedAt"] or entry["startedAt"], reverse=True)
    call.add_page(result, "runs", entries, args.offset)
    return result


def _entries(project: Project) -> list[RunEntry]:
    changers = (run for run in project.runs.values() if run.change and run.change["total"])
    last = {run.own_folder: run for run in sorted(changers, key=lambda run: (run.is_open, run.end_seq))}
    return [_entry(project, run, last.get(run.own_folder, run) is run) for run in reversed(project.runs.values())]


def _entry(project: Project, run: Run, is_last: bool) -> RunEntry:
    tasks = [node for node in run.root.walk() if node.spec.type == "task" and node.status != "skipped"]
    entry = RunEntry(
        project=project.name,
        context=run.id,
        workflow=run.definition.source["name"],
        request=clip(run.request, 200),
        status=run.root.status,
        paused=run.paused,
        done=sum(task.status == "completed" for task in tasks),
        tasks=len(tasks),
        running=[dispatch.node.id for dispatch in list(run.running.values())[:3]],
        startedAt=timestamp(run.started_at),
        endedAt=None if run.is_open else timestamp(run.root.ended_at or run.started_at),
        afterwards=run.recorded_since_end(),
        lastInFolder=is_last,
    )
    if run.change and run.change["total"]:
        entry["change"] = ChangeSize(
            files=run.change["total"], added=run.change["added"], removed=run.change["removed"]
        )
    return entry
