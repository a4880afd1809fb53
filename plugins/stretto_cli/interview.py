"""Puts what a driven run needs to the person at the terminal. The other branches go on meanwhile."""

from collections.abc import Callable

from stretto_hookspecs import StrettoError

from .commands.requests import offer_request
from .commands.reviews import ask_for_comment
from .documents import read_review, show_review
from .session import Session
from .steps import Need, needs
from .terminal import Styled

IsWanted = Callable[[], bool]


class Interview:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._put_off: set[Need] = set()

    def ask_next(self, waiting: list[Need]) -> bool:
        """Ask about the first need that the person has not left for later. False if there is none."""
        session = self._session
        self._put_off.intersection_update(waiting)
        need = next((need for need in waiting if need.kind in _ASKERS and need not in self._put_off), None)
        if need is None:
            return False
        session.terminal.forget_typing()
        try:
            if not _ASKERS[need.kind](session, need, self._watch(need)):
                self._put_off.add(need)
        except StrettoError as error:
            # A stale revision is asked about again, as a new need; any other refusal must not be met for ever.
            session.terminal.complain(error.message)
            self._put_off.add(need)
        session.terminal.say()
        return True

    def _watch(self, need: Need) -> IsWanted:
        """The need may be settled elsewhere, or withdrawn, while the question stands."""
        session, seen = self._session, None

        def is_wanted() -> bool:
            nonlocal seen
            before, seen = seen, session.call("event_list", limit=0)["head"]
            if before == seen:
                return True
            status = session.call("project_status")
            return status["status"] == "active" and need in needs(session, status)

        return is_wanted


def _review(session: Session, need: Need, is_wanted: IsWanted) -> bool:
    terminal, choice = session.terminal, ""
    for whole in (False, True):
        shown = read_review(session, need.subject, whole)
        terminal.say()
        show_review(session, shown, whole)
        choices = ["yes", "no"]
        if shown["redo"]:
            terminal.say('"keep" approves it and redoes nothing.')
            choices.append("keep")
        if shown["previous"] and not whole:
            choices.append("whole")
        choice = terminal.choose(f"Approve revision {shown['revision']} of {need.subject}?", choices, is_wanted)
        if choice != "whole":
            break
    comment = ask_for_comment(session, shown, is_wanted) if choice == "no" else None
    if not choice or comment == "":
        return False
    verdict = {"approved": choice != "no", "keep": choice == "keep", "comment": comment}
    session.call("artifact_approve", artifact_id=need.subject, revision=shown["revision"], **verdict)
    return True


def _request(session: Session, need: Need, is_wanted: IsWanted) -> bool:
    requests = session.call("request_list")["requests"]
    return any(offer_request(session, request, is_wanted) for request in requests if request["id"] == need.subject)


def _decision(session: Session, need: Need, is_wanted: IsWanted) -> bool:
    terminal = session.terminal
    terminal.say("\n", Styled(need.summary, "yellow"))
    choice = terminal.choose("What now?", ("retry", "skip", "abort"), is_wanted)
    if not choice or (choice == "abort" and not terminal.agrees(f"End {session.context}?")):
        return False
    session.call("run_decide", choice=choice, node_id=need.subject)
    return True


_ASKERS = {"review": _review, "question": _request, "confirmation": _request, "decision": _decision}
