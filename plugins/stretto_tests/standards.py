"""What a passing check saw, kept so that other code can be held to it. The check's evidence has its number."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from stretto_hookspecs import Host, StrettoError, WorkRequest, quoted

from .checks import Result
from .records import load_result

_JOURNAL = "tests/standards"


class Standard(NamedTuple):
    """Of one command."""

    results: list[Result]
    #: The passing tests that the run brought, or had red.
    own: set[str]
    #: The person has accepted that it fails.
    is_waived: bool


def keep(request: WorkRequest, checks: Mapping[str, Mapping[str, Any]]) -> int:
    entry = {"context": request.context, "checks": checks}
    return request.work.host.journal(_JOURNAL, request.project).append(("tests/standard", entry))


def load(host: Host, project: str, context: str, number: int, name: str) -> Standard:
    for event in host.journal(_JOURNAL, project).read(number - 1, 1):
        if event.data["context"] == context and (one := event.data["checks"].get(name)):
            results = [load_result(host, project, result) for result in one["results"]]
            return Standard(results, set(one["own"]), one["waived"])
    cause = f"No passing check of {context} has the standard {number} and the command {quoted(name)}."
    raise StrettoError("not_found", f"{cause} Take both from its evidence.")
