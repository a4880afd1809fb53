"""The baseline: the tests and the checks' results as a run found them."""

import re
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from stretto_hookspecs import Place, WorkRequest

from . import notices, uncommitted
from .checks import Check, NotEvidence, Project, Result, digest
from .records import History, Records
from .results import SuiteResult
from .watched import as_json, content_of, is_watchable, watched

#: Tasks that write source wait for the baseline, so a slower suite's is left to the first gate.
WAIT_SECONDS = 30
#: What a folder may hold before it has a project, where no command could start.
_NO_CODE = re.compile(r"\.|LICEN[CS]E|[^/]*\.md$")


def take(request: WorkRequest) -> dict[str, Any]:
    project, records = Project(request), Records(request)
    files = watched(project.root, project.ids)
    # Somebody may have written between the start and now.
    moved = project.changed or []
    for path in filter(is_watchable, moved):
        files.pop(path, None)
        if content := content_of(path, project.at_start(path)):
            files[path] = content
    commit = None if project.is_remote else uncommitted.head(project)
    work = uncommitted.find(project, commit, files) if commit else None
    return {
        "context": request.context,
        "tree": None if moved else project.tree,
        "snapshot": None if project.start is None else digest(project.start),
        "hadCommand": any(not check.is_linter for check in project.checks),
        "otherSource": other_source(project),
        "files": as_json(files),
        "uncommitted": work,
        "left": records.last_left(commit) if work or not commit else 0,
        "results": {} if moved else _in_place(project, records),
    }


def other_source(project: Project) -> str:
    """Without snapshots, this tells whether anything but the tests has changed."""
    return digest({path: id for path, id in project.ids.items() if not is_watchable(path)})


def _in_place(project: Project, records: Records) -> dict[str, int]:
    can_wait = project.start is not None or project.is_remote
    deadline, results = time.monotonic() + WAIT_SECONDS, {}
    for check in project.checks:
        left = deadline - time.monotonic() if can_wait else None
        if number := records.clean_result(check, project.tree):
            results[check.signature] = number
        elif left is None or records.seconds(check) < left:
            result = project.run(check, seconds=left)
            if result.suite.timed_out and left is not None and left < check.timeout:
                records.note_time(check, result.suite.seconds)
            elif fault := fault_of(check, result):
                notices.tell(project.work.call, check.name, fault)
            elif not result.suite.cancelled:
                note_working(project, check)
                is_untouched = project.is_untouched()
                # A failure may come from an edit that was made meanwhile, and must not pass for an old one.
                if result.is_clean or not can_wait or project.work.source_ids() == project.ids:
                    results[check.signature] = records.save(check, result, project.tree if is_untouched else None)
    return results


def fault_of(check: Check, result: Result) -> str | None:
    """Why a result cannot be a baseline."""
    if cause := result.cannot_start:
        return f"{check} cannot start: {cause}. Install what is missing, or mend the command with `stretto config`."
    if result.suite.timed_out:
        return f"{check} timed out after {check.timeout:g} seconds. `stretto config` sets a longer --timeout."
    return None


def note_working(project: Project, *checks: Check) -> None:
    notices.take_back(project.work.call, [check.name for check in checks], [check.name for check in project.checks])


def checkout(check: Check, baseline: Mapping[str, Any], project: Project) -> AbstractContextManager[Place]:
    """The code that the baseline speaks for. Raises NotEvidence."""
    if baseline["snapshot"] and baseline["snapshot"] != digest(project.start):
        raise NotEvidence(f"This run carries on from {baseline['context']}, where the command was not tried.")
    return project.scratch([check])


def result_of(
    check: Check, baseline: Mapping[str, Any], project: Project, records: Records, history: History
) -> Result | str:
    """A check's result on the run's start, or why that is not known."""
    tree = baseline["tree"]
    known = baseline["results"].get(check.signature) or history.baselines.get(check.signature)
    if known := known or (tree and records.clean_result(check, tree)):
        return records.load(known) if isinstance(known, int) else str(known)
    if not baseline.get("hadCommand", True) and project.start is not None and all(map(_NO_CODE.match, project.start)):
        return Result(SuiteResult(exit_code=0, runners=["none"]))
    try:
        if project.tree == tree:
            result = project.run(check)
        else:
            with checkout(check, baseline, project) as place:
                result = project.run(check, place)
    except NotEvidence as error:
        return str(error)
    fault = fault_of(check, result)
    if not (result.cannot_start or result.suite.cancelled):
        history.note_baseline(check, fault or records.save(check, result))
    return fault or result
