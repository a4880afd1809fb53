"""The operation `ship_list`. Unlike a dry run of `ship`, it takes no lock and writes nothing."""

from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from typing_extensions import TypedDict

from stretto_hookspecs import Call, StrettoError

from .command import git
from .snapshots import ENDED_RUNS_KEPT


class Nothing(BaseModel, extra="forbid"):
    pass


class UnshippedRun(TypedDict):
    project: str
    context: str


class Unshipped(TypedDict):
    runs: list[UnshippedRun]


def ship_list(call: Call, args: Nothing) -> Unshipped:
    runs = call.host.call("run_list", caller=call.caller, paged=False)["runs"]
    finished = [run for run in runs if run["status"] == "completed" and "change" in run]
    seen, waiting = Counter[str](), list[UnshippedRun]()
    for run in finished:
        seen[run["project"]] += 1
        # Older ones may have lost their snapshots, without which nothing is shipped.
        if (run["lastInFolder"] or seen[run["project"]] <= ENDED_RUNS_KEPT) and _waits(call, run):
            waiting.append({"project": run["project"], "context": run["context"]})
    return {"runs": waiting}


def _waits(call: Call, run: dict[str, Any]) -> bool:
    def ask(operation: str, **arguments: Any) -> dict[str, Any]:
        arguments |= {"project_name": run["project"], "context": run["context"]}
        return call.host.call(operation, arguments, caller=call.caller, paged=False)

    page = {"after": run["endSeq"], "head": run["endSeq"] + 1}
    while page["after"] < page["head"]:
        page = ask("event_list", after=page["after"])
        if any(event["type"] == "git/shipped" for event in page["events"]):
            return False
    status = ask("project_status")
    if status.get("commit"):  # A remote run's, whose branch waits for its pull request.
        return True
    folder, base = Path(status["dir"]), status.get("baseCommit")
    try:
        # The person may have committed it by hand, or thrown it away.
        paths = {file["path"] for file in status["changes"]["files"]} & _uncommitted(folder)
        if paths and base and not run["lastInFolder"]:  # Then they may be a later run's changes.
            paths -= set(git(folder, "diff", "--name-only", "--relative", "-z", base, "HEAD").split("\0"))
    except StrettoError:  # The folder is gone, or is in no repository.
        return False
    return bool(paths)


def _uncommitted(folder: Path) -> set[str]:
    prefix = git(folder, "rev-parse", "--show-prefix")
    words = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", ".")
    entries = git(folder, *words, variables={"GIT_OPTIONAL_LOCKS": "0"}).split("\0")
    return {entry[3:].removeprefix(prefix) for entry in entries}
