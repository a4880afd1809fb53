"""review, approve and reject."""

from ..documents import show_review
from ..session import Json, Session, UsageError
from ..steps import command_line, show_next, show_step
from ..team import server_url
from ..terminal import Styled


def review(session: Session) -> None:
    (artifact,) = session.take_project("[ARTIFACT]")
    result = session.call("review_read", artifact_id=artifact) if artifact else session.call("review_list")
    if session.args.json:
        session.terminal.json(result)
    elif artifact:
        show_review(session, result, whole=True)
        _show_how_to_judge(session, result)
    else:
        _show_list(session, result)


def _show_list(session: Session, result: Json) -> None:
    elsewhere = _pending_elsewhere(session, result["context"])
    if reviews := result["reviews"]:
        session.terminal.table(
            (
                Styled(entry["artifactId"], "bold"),
                f"revision {entry['revision']}" + (", an amendment" if entry["amendment"] else ""),
                Styled("" if server_url() else entry["path"], "dim"),
            )
            for entry in reviews
        )
        _show_how_to_judge(session, reviews[0])
    else:
        place = f" in {result['context']}" if elsewhere else ""
        session.terminal.say(f"Nothing is waiting for a review{place}.")
    for context, names in elsewhere.items():
        command = command_line("review", session.project, "--context", context)
        show_step(session, f"Waiting for a review in {context}: {', '.join(names)}.", command, "yellow")


def _pending_elsewhere(session: Session, shown: str) -> dict[str, list[str]]:
    """The artifacts under review in each other open run."""
    contexts = session.call("project_status")["contexts"]
    others = (context for context, state in contexts.items() if state == "active" and context != shown)
    pending = {context: session.call("review_list", context=context)["reviews"] for context in others}
    return {context: [entry["artifactId"] for entry in entries] for context, entries in pending.items() if entries}


def _show_how_to_judge(session: Session, entry: Json) -> None:
    words = (session.project, entry["artifactId"], *(("--context", session.context) if session.context else ()))
    show_step(session, "To approve it:", command_line("approve", *words))
    show_step(session, "To send it back:", command_line("reject", *words, "--comment", "TEXT"))


def approve(session: Session) -> None:
    session.require_person()
    (artifact,) = session.take_project("ARTIFACT")
    revision = session.args.revision
    if session.can_ask:
        shown = _read(session, artifact)
        # Any other revision is stale, and the engine says so.
        if revision in (None, shown["revision"]):
            artifact, revision = shown["artifactId"], shown["revision"]
            show_review(session, shown)
            session.make_sure(f"Approve revision {revision} of {artifact}?")
    _judge(session, artifact_id=artifact, revision=revision, approved=True, keep=session.args.keep)


def reject(session: Session) -> None:
    session.require_person()
    (artifact,) = session.take_project("ARTIFACT")
    comment, revision = session.args.comment, None
    if comment is None and session.can_ask:
        shown = _read(session, artifact)
        artifact, revision = shown["artifactId"], shown["revision"]
        show_review(session, shown)
        comment = session.terminal.ask("What should change?")
    if not (comment or "").strip():
        raise UsageError("a rejection needs a comment that says what should change; nothing was rejected")
    _judge(session, artifact_id=artifact, revision=revision, approved=False, comment=comment)


def _read(session: Session, artifact: str) -> Json:
    shown = session.call("review_read", artifact_id=artifact)
    # Another run may become the active one while the person reads.
    session.context = shown["context"]
    return shown


def _judge(session: Session, **verdict: object) -> None:
    judged = session.call("artifact_approve", **verdict)
    word = Styled("Approved", "green") if judged["review"] == "approved" else Styled("Rejected", "red")
    session.terminal.say(word, f" revision {judged['revision']} of {judged['artifactId']}.")
    show_next(session)
