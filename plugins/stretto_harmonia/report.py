"""The report, for a person to read."""

from collections import Counter
from collections.abc import Callable, Iterator

from stretto_hookspecs import harmless

from . import UNPORTED
from .translation import Json

_STATES = {
    "imported": "imported",
    "present": "imported before, and left as it is",
    "skipped": "not installed, as no project that uses it was imported",
    "failed": "NOT imported",
}


def as_text(report: Json, advice: Callable[[str], str] = str) -> str:
    # Names and notes come from files that agents wrote.
    return "\n".join(harmless(line).replace("\n", "\\n") for line in _lines(report, advice))


def _lines(report: Json, advice: Callable[[str], str]) -> Iterator[str]:
    yield f"From {report['source']}"
    for kind, details in (("project", _project), ("workflow", _workflow)):
        for item in report[f"{kind}s"]:
            yield ""
            yield f"{kind.capitalize()} {item['name']}: {_STATES[item['status']]}"
            if "error" in item:
                yield f"  {item['error']['message']}"
            yield from details(item)
            yield from (f"  - {note}" for note in item.get("notes", ()))
    yield ""
    yield from report["notes"]
    counts = Counter(project["status"] for project in report["projects"])
    yield f"Projects: {counts['imported']} imported, {counts['present']} already here, {counts['failed']} failed."
    if report["dryRun"]:
        yield "This was a dry run. Nothing was written."
    elif counts["imported"]:
        yield advice(
            "`stretto status PROJECT` shows where each one stands, and `stretto setup` connects your assistants."
        )


def _project(project: Json) -> Iterator[str]:
    if project["status"] == "imported":
        yield f"  {project['dir']}, workflow {project['workflow']}, issues: {project['issues']}"
    for run in project.get("runs", ()):
        yield f"  {run['context']}: {run['status']}" + (f", at {', '.join(run['ready'])}" if run["ready"] else "")
        yield from (f"    - {note}" for note in run["notes"])


def _workflow(workflow: Json) -> Iterator[str]:
    name = workflow.get("installedAs", workflow["name"])
    if name != workflow["name"]:
        yield f"  Its name was taken, so here it is {name}."
    if unported := workflow.get("unported"):
        yield from (f"  NOT IN FORCE: {line}" for line in unported)
        yield f"  The JavaScript is kept in .workflows/{name}/{UNPORTED}. docs/data.md says how to port it."
