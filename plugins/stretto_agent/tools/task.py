"""A task's artifacts, its end, and its questions. The names are those that the task's prompt uses."""

from typing import Any

from stretto_hookspecs import StrettoError, ToolScope

from ..history import Json
from .definitions import Definitions, text, whole

tools = Definitions()

_NOTE = 20_000


def _operate(scope: ToolScope, operation: str, **arguments: Any) -> Json:
    place = {"dispatch_id": scope.dispatch_id} if operation == "dispatch_report" else {"context": scope.context}
    result = scope.work.call(operation, {"project_name": scope.project, **place, **arguments})
    # What comes next in the run is the engine's business, and would only distract.
    return {key: value for key, value in result.items() if key not in ("nextAction", "context")}


@tools.add("task", artifact_id=text(), content={"type": ["string", "object", "array"]}, step=text())
def artifact_write(scope: ToolScope, artifact_id: str, content: Any, step: str | None = None) -> Json:
    """Validate and save an output of your task, or one step of it. Every fault comes back at once."""
    return _operate(scope, "artifact_write", artifact_id=artifact_id, content=content, step=step)


@tools.add("project", read_only=True, artifact_id=text(), revision=whole(1))
def artifact_read(scope: ToolScope, artifact_id: str, revision: int | None = None) -> Json:
    """Read an artifact of the run, or a step of one as id.step."""
    return _operate(scope, "artifact_read", artifact_id=artifact_id, revision=revision)


@tools.add("task", read_only=True, artifact_id=text(), step=text())
def artifact_schema(scope: ToolScope, artifact_id: str, step: str | None = None) -> Json:
    """What an artifact, or one step of it, must contain."""
    return _operate(scope, "artifact_schema", artifact_id=artifact_id, step=step)


@tools.add(
    "task", argv={"type": "array", "items": text()}, name=text("test, test-*, lint, lint-*, setup"), folder=text()
)
def command_propose(scope: ToolScope, argv: list[str], name: str = "test", folder: str = ".") -> Json:
    """Propose a new or better project command to the person."""
    return scope.work.call("command_propose", {"argv": argv, "name": name, "folder": folder})


@tools.add("task", node_id=text("The loop's id"))
def loop_done(scope: ToolScope, node_id: str) -> Json:
    """Make this round of the loop its last. Call it before you report."""
    return _operate(scope, "loop_done", node_id=node_id)


@tools.add(
    "task",
    status=text(enum=["completed", "failed", "back"]),
    note=text("What you did, or why it failed", maxLength=_NOTE),
    question=text("In place of status: as ask_human", maxLength=_NOTE),
    dispatch_id=text("May be left out"),
)
def dispatch_report(
    scope: ToolScope, status: str = "", note: str = "", question: str = "", dispatch_id: str = ""
) -> Json:
    """End your task. completed is refused until its outputs are written."""
    if dispatch_id not in ("", scope.dispatch_id):
        raise StrettoError("forbidden", f"Your dispatch is {scope.dispatch_id}. Report on that one.")
    if question.strip():
        return ask_human(scope, question)
    if not status:
        raise StrettoError("invalid_arguments", 'Give the status: "completed", or "failed" with a note.')
    return {**_operate(scope, "dispatch_report", status=status, note=note or None), "note": note}


@tools.add(question=text(pattern=r"\S", maxLength=_NOTE))
def ask_human(scope: ToolScope, question: str) -> Json:
    """Ask the person something, and wait for the answer."""
    # Outside a task, whoever holds the conversation shows the question.
    asked = _operate(scope, "dispatch_report", question=question) if scope.dispatch_id else {}
    return {"question": question.strip(), "id": asked.get("questionId")}
