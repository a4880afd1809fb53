"""What the launchers of all assistants share."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from stretto_hookspecs import AgentRequest, AgentResult, ProcessResult, Usage

from .wiring import Worker

#: Where package managers and compilers keep the source of libraries, which any role may read.
LIBRARY_FOLDERS = (
    *("site-packages", "dist-packages", "lib/python3*", "node_modules", "oh_modules", "pkg/mod", "go/src", "gems"),
    *(".cargo/registry", ".cargo/git", ".rustup/toolchains", ".m2/repository", ".gradle/caches", ".nuget/packages"),
    *(".pub-cache", "usr/include", "usr/local/include"),
)
# The errors that come of how the agent went about its task, so that another attempt may do better. Clients have
# no field for this, and far more wordings for a login, a quota or an outage than can be listed.
_AGENTS_OWN = re.compile(
    r"context.?(window|length|overflow)|(prompt|input) is too long|output.?(length|token maximum)"
    r"|max_(turn|tokens)|error_during_execution|stopped early",
    re.IGNORECASE,
)
_UNGUARDED = "It used tools without running Stretto's guard, so its calls were not checked. Run `stretto doctor`."


class CannotStart(Exception):
    """The assistant's program was never run."""


class GuardWatch:
    """Made before a launch, since clients can skip a guard without a word."""

    def __init__(self, request: AgentRequest) -> None:
        self._mark = request.data_dir / ".guard" / "workers" / request.project / request.dispatch_id
        self._before = self._fired_at()

    def checked(self, result: AgentResult, *, used_tools: bool) -> AgentResult:
        if used_tools and self._fired_at() == self._before:
            return replace(result, message=f"{_UNGUARDED}\n{result.message}".strip())
        return result

    def _fired_at(self) -> int | None:
        return self._mark.stat().st_mtime_ns if self._mark.exists() else None


def worker_of(request: AgentRequest) -> Worker:
    return Worker(request.project, request.dispatch_id)


def role_policy(request: AgentRequest) -> dict[str, Any]:
    """The role's `writes`, `allowCommands`, `denyCommands` and `tools`; None allows anything."""
    policy: dict[str, Any] = request.work.call("run_policy")["roles"][request.role]
    return policy


def output_folders(request: AgentRequest) -> list[str]:
    """Where the role's unmanaged artifacts go, which it must be able to write whatever its `writes`."""
    run = request.work.call("run_policy")
    return [run["unmanaged"][key] for key in run["roles"][request.role]["outputs"] if key in run["unmanaged"]]


def program_of(request: AgentRequest, default: str) -> str:
    return str(request.params.get("program", default))


def run_client(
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


def result_of(
    process: ProcessResult, *, error: str | None, said: str, session: str | None, usage: Usage
) -> AgentResult:
    """`error` is the client's own report of a failure, and never the model's words, which could mention a quota."""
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


def since(total: Usage, before: Usage) -> Usage:
    """This launch's share, for a client that reports a resumed session's totals."""

    def share(now: Any, then: Any) -> Any:
        return now if now is None or then is None or now < then else now - then

    return Usage(
        input_tokens=share(total.input_tokens, before.input_tokens),
        output_tokens=share(total.output_tokens, before.output_tokens),
        cost_usd=share(total.cost_usd, before.cost_usd),
    )
