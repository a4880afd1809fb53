"""The operation `ship_list`. Unlike a dry run of `ship`, it takes no lock, hashes nothing and writes nothing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call, StrettoError, Workspace

from .command import git
from .snapshots import ENDED_RUNS_KEPT
from .trees import prefix_of

Run = Mapping[str, Any]


class ShipQuery(BaseModel, extra="forbid"):
    project_name: str | None = Field(None, description="By default every project")


class UnshippedRun(TypedDict):
    project: str
    context: str


class Unshipped(TypedDict):
    runs: list[UnshippedRun]


def ship_list(call: Call, args: ShipQuery) -> Unshipped:
    runs = call.host.call("run_list", args.model_dump(exclude_none=True), caller=call.caller, paged=False)["runs"]
    finished: dict[str, list[Run]] = {}
    for run in runs:
        if run["status"] == "completed" and "change" in run:
            later = finished.setdefault(run["project"], [])
            # Older ones may have lost their snapshots, without which nothing is shipped.
            if run["lastInFolder"] or len(later) < ENDED_RUNS_KEPT:
                later.append(run)
    waiting = {
        (project, run["context"])
        for project, own in finished.items()
        for run in _not_committed(call, project, [run for run in own if "git/shipped" not in run["afterwards"]])
    }
    listed = (run for run in runs if (run["project"], run["context"]) in waiting)
    return {"runs": [{"project": run["project"], "context": run["context"]} for run in listed]}


def _not_committed(call: Call, project: str, runs: Sequence[Run]) -> Iterator[Run]:
    """The person may have committed a change by hand, or thrown it away."""
    with call.view(project) as view:
        views = [view.run(run["context"]) for run in runs]
        codes = [(run.folder, run.workspace, run.last_snapshots()) for run in views]
    uncommitted = cache(_uncommitted)
    for run, (folder, workspace, ends) in zip(runs, codes, strict=True):
        if folder is None:  # A remote run's branch waits for its pull request.
            yield run
        elif uncommitted(folder) and (paths := uncommitted(folder) & _changed(workspace, ends)):
            # Where it has been committed since, they are a later run's changes.
            if not run["lastInFolder"] and (base := workspace.facts(None).get("baseCommit")):
                with suppress(StrettoError):
                    paths -= set(git(folder, "diff", "--name-only", "--relative", "-z", base, "HEAD").split("\0"))
            if paths:
                yield run


def _changed(workspace: Workspace, ends: Sequence[str]) -> set[str]:
    found = (changes for end in ends if (changes := workspace.changes("start", end)) is not None)
    return {file.path for file in next(found, ())}


def _uncommitted(folder: Path) -> set[str]:
    words = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", ".")
    try:
        entries = git(folder, *words, variables={"GIT_OPTIONAL_LOCKS": "0"}).split("\0")[:-1]
    except StrettoError:  # The folder is gone, or is in no repository.
        return set()
    prefix = prefix_of(folder) if entries else ""
    return {entry[3:].removeprefix(prefix) for entry in entries}
