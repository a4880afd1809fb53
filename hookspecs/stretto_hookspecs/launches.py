"""What an adapter needs to launch an assistant's program for a task."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .work import AgentRequest, AgentResult, ProcessResult, Usage

# The errors that come of how the agent went about its task, so that another attempt may do better. Clients have
# no field for this, and far more wordings for a login, a quota or an outage than can be listed.
_AGENTS_OWN = re.compile(
    r"context.?(window|length|overflow)|(prompt|input) is too long|output.?(length|token maximum)"
    r"|max_(turn|tokens)|error_during_execution|stopped early",
    re.IGNORECASE,
)


class CannotStart(Exception):
    """The assistant's program was never run. An adapter gives its text as a "blocked" result."""


class GuardWatch:
    """`GuardWatch(request)`, made before a launch, tells if the guard ran. Clients can skip one without a word."""

    def __init__(self, request: AgentRequest) -> None:
        self._mark = request.data_dir / ".guard" / "workers" / request.project / request.dispatch_id
        self._before = self._fired_at()

    @property
    def has_fired(self) -> bool:
        return self._fired_at() != self._before

    def checked(self, result: AgentResult, *, used_tools: bool) -> AgentResult:
        """The result, with `guarded` set."""
        return replace(result, guarded=self.has_fired or not used_tools)

    def _fired_at(self) -> int | None:
        return self._mark.stat().st_mtime_ns if self._mark.exists() else None


def run_assistant(
    request: AgentRequest, argv: Sequence[str], *, stdin: str = "", env: Mapping[str, str | None] | None = None
) -> ProcessResult:
    """Run an assistant in the task's folder, marked as the dispatch's worker. Raises CannotStart."""
    marks: dict[str, str | None] = {
        "STRETTO_DATA_DIR": str(request.data_dir),
        "STRETTO_PROJECT": request.project,
        "STRETTO_DISPATCH": request.dispatch_id,
        # Some clients believe this variable over their real working directory.
        "PWD": str(request.project_dir),
    }
    try:
        return request.work.run(
            argv, cwd=request.project_dir, env={**marks, **(env or {})}, stdin=stdin, split_output=True
        )
    except OSError as error:
        raise CannotStart(
            f'{argv[0]} cannot start ({error.strerror or error}). Install it, or give its path as "program" in "with".'
        ) from None


def json_lines(text: str) -> Iterator[dict[str, Any]]:
    """The objects in a stream of JSON lines. Other lines, such as one cut short, are passed over."""
    for line in text.split("\n"):
        with suppress(ValueError):
            if isinstance(event := json.loads(line), dict):
                yield event


def assistant_result(
    process: ProcessResult, *, error: str | None, said: str, session: str | None, usage: Usage
) -> AgentResult:
    """A failure of the service is "blocked", and the agent's own is "failed".

    `error` is the client's own report of a failure, and never the model's words, which could mention a quota.
    """
    is_services_fault = error is not None and not _AGENTS_OWN.search(error)
    if error is None and process.exit_code != 0:
        error = process.stderr.strip()[-1000:] or f"It exited with code {process.exit_code}."
    log = "\n".join(filter(None, (process.stdout, process.stderr)))
    if error is None:
        return AgentResult(message=said, log=log, session=session, usage=usage)
    # With no session, the client never got as far as the task: a flag or a setting is wrong.
    is_parked = session is None or is_services_fault
    return AgentResult(
        status="blocked" if is_parked else "failed", message=error, log=log, session=session, usage=usage
    )
