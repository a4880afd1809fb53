"""A tool as an operation, as a workflow action and on the bridge."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from stretto_hookspecs import (
    ActionRequest,
    ActionResult,
    Call,
    StrettoError,
    Tool,
    ToolRequest,
    ToolResult,
    ToolScope,
    objection_to_write,
)

from . import jobs
from .session import Session
from .shapes import Arguments, Outcome, problem_line
from .table import EMULATORS, TOOLS, Entry

#: What no change to the source can mend. An action then waits for a person, and spends no retry.
_FOR_A_PERSON = {
    *("missing_sdk", "missing_device", "missing_docs", "device_unavailable", "emulator_failed", "needs_person"),
    *("model_not_set_up", "model_unavailable", "model_refused", "context_too_long", "knowledge_unavailable"),
    "language_server_failed",
}
_PROBLEMS_TOLD = 20


def as_operation(entry: Entry, call: Call, args: Arguments) -> Outcome:
    root = getattr(args, "client_root", None)
    return _reply(entry, Session(call.work, jobs.Job(entry.name), client_root=root, is_paged=call.paged), args)


def as_action(entry: Entry, request: ActionRequest) -> ActionResult:
    session = Session(request.work, jobs.Job(entry.name), request.project_dir, is_unattended=True)
    try:
        outcome = _reply(entry, session, _validate(entry, request.params))
    except StrettoError as error:
        return ActionResult(status="blocked" if error.code in _FOR_A_PERSON else "failed", message=error.message)
    if outcome["success"]:
        return ActionResult(output=outcome, message=outcome["message"])
    return ActionResult(status="failed", message=_account(outcome), log=str(outcome.get("log", "")))


def as_tool(request: ToolRequest) -> ToolResult:
    entry, scope = TOOLS[request.tool.name], request.scope
    session = Session(
        scope.lasting_work or scope.work,
        jobs.Job(entry.name),
        scope.folder if scope.project else None,
        is_paged=scope.lasting_work is not None,
        check_write=partial(_check_write, scope),
    )
    try:
        outcome = _reply(entry, session, _validate(entry, request.arguments), request.timeout)
    except StrettoError as error:
        return ToolResult(error=error.message)
    return ToolResult(data=outcome, error=None if outcome.get("success", True) else outcome["message"])


@cache
def bridge_tools() -> Sequence[Tool]:
    return [
        Tool(
            name=entry.name,
            description=entry.description,
            input_schema=_bridge_schema(entry.input()),
            read_only=entry.read_only,
            # They download gigabytes and delete what the person has set up.
            needs_approval=entry.group == EMULATORS,
        )
        for entry in TOOLS.values()
    ]


def _bridge_schema(model: type[Arguments]) -> dict[str, Any]:
    """The bridge holds the arguments to it, so it must let their other spellings by. The model judges them after."""
    schema = model.model_json_schema()
    respelt = {own for spelling, own in model.spellings().items() if spelling != own}
    properties = {key: value for key, value in schema["properties"].items() if key != "client_root"}
    for key in respelt.intersection(required := schema.get("required", ())):
        properties[key]["description"] = f"Required. {properties[key].get('description', '')}".strip()
    return {"type": "object", "properties": properties, "required": [key for key in required if key not in respelt]}


def _validate(entry: Entry, arguments: Mapping[str, Any]) -> Arguments:
    try:
        return entry.input().model_validate(arguments)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip() for fault in error.errors()[:5])
        raise StrettoError("invalid_arguments", f"{entry.name}: {faults}. Correct this and try again.") from None


def _reply(entry: Entry, session: Session, args: Arguments, seconds: float | None = None) -> Outcome:
    """A caller that cannot wait long gets a job. Any other gets the whole result."""
    if entry.follows_jobs:
        return entry.function()(session, args)
    offset = getattr(args, "offset", 0)
    if not session.is_paged and seconds is None:
        return jobs.page(_perform(entry, session, args), offset)
    session.bench.jobs.start(session.job, lambda: _perform(entry, session, args))
    if session.is_paged:
        return session.job.reply(min(seconds or jobs.WAIT_SECONDS, jobs.WAIT_SECONDS), offset, paged=True)
    # This caller would take "running" for success.
    if (outcome := session.job.reply(seconds or 0, offset, paged=False))["status"] == "running":
        session.job.stop.set()
        raise StrettoError("timeout", f"{entry.name} was stopped after {seconds:g} seconds. Give it a longer timeout.")
    return outcome


def _perform(entry: Entry, session: Session, args: Arguments) -> Outcome:
    try:
        outcome = entry.function()(session, args)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        raise StrettoError("os_error", f"{cause}. Check the path and its permissions, and call again.") from None
    except StrettoError as error:
        if error.code != "cancelled":
            raise
        return {"status": "cancelled", "success": False, "message": error.message}
    success = outcome.get("success", True)
    return {"status": "completed" if success else "failed", "success": success, **outcome}


def _account(outcome: Mapping[str, Any]) -> str:
    """A failure as text, for the agent that the work goes back to."""
    found = outcome.get("errors") or outcome.get("diagnostics", ())
    errors = [problem_line(problem) for problem in found if problem["severity"] == "error"]
    lines = [outcome["message"], *errors[:_PROBLEMS_TOLD]]
    lines += [f"… and {len(errors) - _PROBLEMS_TOLD} more."] if errors[_PROBLEMS_TOLD:] else []
    lines += [f"{key}: {outcome[key]}" for key in ("failPart", "successPart", "logPath") if outcome.get(key)]
    return "\n".join(lines)


def _check_write(scope: ToolScope, path: Path) -> None:
    """An agent on the bridge saves files only where its role may write."""
    if scope.caller.kind == "person" or scope.project is None:
        return
    if objection := objection_to_write(scope, path.resolve()):
        raise StrettoError("forbidden", f"{objection} With no path, the file is saved in Stretto's data folder.")
