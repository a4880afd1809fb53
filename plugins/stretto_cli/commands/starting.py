"""start and patch, and the start of a run that `run` drives."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..session import Json, Session, UsageError
from ..steps import open_runs, show_next
from ..terminal import Styled


def start(session: Session) -> None:
    args = session.args
    if args.force or args.yes:
        session.require_person()
    (request,) = session.take_project("[REQUEST]")
    check_place(session)
    if args.force and not (args.worktree or args.replaces):
        here = session.folder_here()
        for run in open_runs(session.call("project_status")):
            if run["context"].startswith("iter") and is_in(run, here):
                session.make_sure(f"Abandon {run['context']} of {session.project} and start afresh?")
    begin(session, "iteration_start", request=request, replaces=args.replaces, force=args.force)
    show_next(session)


def patch(session: Session) -> None:
    if session.args.yes:
        session.require_person()
    (description,) = session.take_project("[DESCRIPTION]")
    check_place(session)
    begin(session, "patch_start", description=description, issue_id=session.args.issue)
    show_next(session)


def check_place(session: Session) -> None:
    """With --folder, the command goes on as if it had been typed there."""
    args = session.args
    given = [f"--{name}" for name in ("worktree", "folder", "replaces", "context") if getattr(args, name, None)]
    if len(given) > 1:
        raise UsageError(f"{given[0]} and {given[1]} each say where to work; give one")
    if args.folder:
        args.folder = str(Path(args.folder).expanduser().resolve())
        session.work_in(args.folder)


def is_in(run: Json, folder: str | None) -> bool:
    return folder is None or run["dir"] == folder


def workflow_given(session: Session) -> str | None:
    """A path is meant from where the command was typed."""
    given: str | None = session.args.workflow
    if given and (Path(given).name != given or given == ".."):
        return os.path.abspath(os.path.expanduser(given))  # noqa: PTH100, PTH111 - the engine judges its links.
    return given


def _params(pairs: Iterable[str]) -> dict[str, str]:
    params: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise UsageError(f'--param takes NAME=VALUE, not "{pair}"')
        if params.setdefault(name, value) != value:
            raise UsageError(f"--param gives {name} two values")
    return params


def begin(session: Session, operation: str, **arguments: object) -> None:
    """Start a run, say so, and make it the session's."""
    args = session.args
    arguments |= {"workflow": workflow_given(session), "params": _params(args.param or ()) or None}
    started = session.call(operation, worktree=args.worktree or None, folder=args.folder, **arguments)
    session.context = started["context"]
    session.terminal.say(
        "Started ",
        Styled(started["context"], "bold"),
        f" of {session.project}, with the workflow {started['workflow']}.",
    )
    show_folder(session, started)
    for warning in started.get("warnings", ()):
        session.terminal.complain(warning)


def show_folder(session: Session, run: Json) -> None:
    if session.folder_here():
        session.terminal.say("It works in ", Styled(run["dir"], "cyan"))
