"""start, patch, decide, pause, resume and abort."""

from ..session import Json, Session, UsageError
from ..steps import show_next
from ..terminal import Styled


def start(session: Session) -> None:
    args = session.args
    if args.force:
        session.require_person()
    (request,) = session.take_project("[REQUEST]")
    if args.force:
        runs = session.call("project_status").get("contexts", {})
        for context in (context for context, state in runs.items() if state == "active" and context.startswith("iter")):
            session.make_sure(f"Abandon {context} of {session.project} and start afresh?")
    announce(session, session.call("iteration_start", request=request, workflow=args.workflow, force=args.force))
    show_next(session)


def patch(session: Session) -> None:
    (description,) = session.take_project("[DESCRIPTION]")
    announce(session, session.call("patch_start", description=description, issue_id=session.args.issue))
    show_next(session)


def announce(session: Session, started: Json) -> None:
    context, workflow = Styled(started["context"], "bold"), started["workflow"]
    session.terminal.say("Started ", context, f" of {session.project}, with the workflow {workflow}.")
    for warning in started.get("warnings", ()):
        session.terminal.complain(warning)


def decide(session: Session) -> None:
    session.require_person()
    (choice,) = session.take_project("retry|skip|abort")
    if choice not in ("retry", "skip", "abort"):
        raise UsageError(f'choose retry, skip or abort, not "{choice}"')
    if choice == "abort":
        _make_sure_of_abort(session)
    decided = session.call("run_decide", choice=choice, node_id=session.args.node, comment=session.args.comment)
    done = {"retry": "Retrying", "skip": "Skipped", "abort": "Aborted"}[choice]
    _report(session, f"{done} {decided['nodeId'] or decided['context']}.")


def pause(session: Session) -> None:
    session.require_person()
    session.take_project()
    _report(session, f"Paused {session.call('run_pause')['context']}. What is running may finish.")


def resume(session: Session) -> None:
    session.require_person()
    session.take_project()
    _report(session, f"Resumed {session.call('run_resume')['context']}.")


def abort(session: Session) -> None:
    session.require_person()
    session.take_project()
    _make_sure_of_abort(session)
    _report(session, f"Aborted {session.call('run_abort')['context']}.")


def _make_sure_of_abort(session: Session) -> None:
    status = session.call("project_status")
    if status["status"] in ("active", "failed"):
        # Another run may become the active one while the person thinks.
        session.context = status["context"]
        session.make_sure(f"End {session.context} of {session.project} for good?")


def _report(session: Session, done: str) -> None:
    session.terminal.say(done)
    show_next(session)
