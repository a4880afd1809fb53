"""review, approve and reject."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from stretto_hookspecs import StrettoError, listing

from ..documents import is_code, read_review, show_review
from ..progress import finish_engine_work
from ..session import Json, Session, UsageError
from ..steps import command_line, show_next, show_step
from ..team import server_url
from ..terminal import Styled, one_line

_ON_LINES = re.compile(r"^[-*\s]*`?(?:\./)?([^\s`:]+):\d", re.MULTILINE)


def review(session: Session) -> None:
    (artifact,) = session.take_project("[ARTIFACT]")
    result = read_review(session, artifact, session.args.whole) if artifact else session.call("review_list")
    if session.args.json:
        session.terminal.json(result)
    elif artifact:
        show_review(session, result, whole=True)
        _show_how_to_judge(session, result, _context_to_name(session))
    else:
        _show_list(session, result)


def _context_to_name(session: Session) -> str | None:
    status = session.call("project_status")
    return status["context"] if session.args.context or "openRuns" in status else None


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
        _show_how_to_judge(session, reviews[0], _context_to_name(session))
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


def _show_how_to_judge(session: Session, entry: Json, context: str | None) -> None:
    words = (session.project, entry["artifactId"], *(("--context", context) if context else ()))
    comment: tuple[str, ...] = ("--comment", "TEXT")
    if entry.get("format") == "diff":
        if entry["previous"] and not session.args.whole:
            show_step(session, "To see the whole change:", command_line("review", *words, "--whole"))
        # The lines that a comment names are those of this revision.
        words, comment = (*words, "--revision", str(entry["revision"])), ("--comment", "PATH:LINE: TEXT")
    show_step(session, "To approve it:", command_line("approve", *words))
    show_step(session, "To send it back:", command_line("reject", *words, *comment))


def approve(session: Session) -> None:
    session.require_person()
    (artifact,) = session.take_project("ARTIFACT")
    revision, keep = session.args.revision, session.args.keep
    if session.can_ask:
        shown = read_review(session, artifact, session.args.whole)
        # Any other revision is stale, and the engine says so.
        if revision in (None, shown["revision"]):
            show_review(session, shown, session.args.whole)
            if is_code(shown) and "openRuns" in (status := session.call("project_status")):
                session.terminal.say(f"That is the code of {status['context']}: {one_line(status['request'], 100)}")
            shown, choice = _ask_to_approve(session, shown)
            artifact, revision, keep = shown["artifactId"], shown["revision"], keep or choice == "keep"
    _judge(session, artifact_id=artifact, revision=revision, approved=True, keep=keep)


def _ask_to_approve(session: Session, shown: Json) -> tuple[Json, str]:
    """What was shown last, and "yes" or "keep". Any other answer is a refusal."""
    others = {"keep": "to approve it and redo nothing"} if shown["redo"] and not session.args.keep else {}
    if shown["previous"] and not session.args.whole:
        others["whole"] = "to see all of it"
    while True:
        offered = "".join(f" or [{word[0]}]{word[1:]} {purpose}" for word, purpose in others.items())
        question = f"Approve revision {shown['revision']} of {shown['artifactId']}? [y/N]{offered}"
        typed = session.terminal.ask(question + (":" if offered else "")).lower()
        choice = next((word for word in ("yes", *others) if typed in (word, word[0])), None)
        if choice is None:
            raise StrettoError("not_confirmed", "That was not a yes, so nothing was changed.")
        if choice != "whole":
            return shown, choice
        del others["whole"]
        show_review(session, shown := read_review(session, shown["artifactId"], whole=True), whole=True)


def reject(session: Session) -> None:
    session.require_person()
    (artifact,) = session.take_project("ARTIFACT")
    comment, revision = session.args.comment, session.args.revision
    if comment is None and session.can_ask:
        shown = read_review(session, artifact)
        artifact, revision = shown["artifactId"], revision or shown["revision"]
        show_review(session, shown)
        comment = ask_for_comment(session, shown)
    if not (comment or "").strip():
        raise UsageError("a rejection needs a comment that says what should change; nothing was rejected")
    _judge(session, artifact_id=artifact, revision=revision, approved=False, comment=comment)


def _warn_of_unknown_files(session: Session, judged: Json, comment: str) -> None:
    paths = [path for path in dict.fromkeys(_ON_LINES.findall(comment)) if "." in path or "/" in path]
    if not paths or server_url() or not _is_of_code(session, judged):
        return
    status = session.call("project_status")
    folder, changed = Path(status["dir"]), {file["path"] for file in status.get("changes", {}).get("files", ())}
    unknown = [path for path in paths if path not in changed and not os.path.lexists(folder / path)]
    if unknown and folder.is_dir():
        warning = f"The code has no file {one_line(listing(unknown), 500)}, so that comment goes without its lines."
        session.terminal.say(Styled(warning, "yellow"))


def ask_for_comment(session: Session, shown: Json, is_wanted: Callable[[], bool] = lambda: True) -> str:
    """A line; or about code, as many as the person types."""
    terminal = session.terminal
    if not is_code(shown):
        return terminal.ask("What should change?", is_wanted)
    terminal.say("Begin a line with PATH:LINE to point at code.")
    lines = [terminal.ask("What should change?", is_wanted)]
    while lines[-1]:
        lines.append(terminal.ask("What else? (Enter to send)", is_wanted))
    return "\n".join(lines[:-1])


def _judge(session: Session, **verdict: object) -> None:
    judged = session.call("artifact_approve", **verdict)
    word = Styled("Approved", "green") if judged["review"] == "approved" else Styled("Rejected", "red")
    session.terminal.say(word, f" revision {judged['revision']} of {judged['artifactId']}.")
    session.context = judged["context"]
    _warn_of_unknown_files(session, judged, str(verdict.get("comment", "")))
    # Only the last checks stand between the code's approval and `ship`, and there may be no server to do them.
    if judged["review"] == "approved" and "working" in judged["nextAction"] and _is_of_code(session, judged):
        finish_engine_work(session)
    show_next(session)


def _is_of_code(session: Session, judged: Json) -> bool:
    return is_code(session.call("artifact_read", artifact_id=judged["artifactId"]))
