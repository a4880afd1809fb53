"""decide, pause, resume and abort."""

from ..session import Session, UsageError
from ..steps import show_next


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
        session.make_sure(f"End {session.context} of {session.project}?")


def _report(session: Session, done: str) -> None:
    session.terminal.say(done)
    show_next(session)
