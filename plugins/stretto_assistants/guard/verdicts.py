"""What the person settles by typing in the chat: verdicts, confirmations, answers and decisions."""

from __future__ import annotations

import re
from itertools import permutations

from .prompts import own_words
from .waiting import Item, was_shown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Json
    from .session import Session

_NAME = r"[\w \[\]./-]*"
_FORMS = (
    rf"(approve|confirm|keep|retry|skip)(?: +({_NAME}))?()",
    rf"(批准|确认)({_NAME})()",
    rf"(reject|decline|answer|retry|skip)(?: ({_NAME}))?[:：]\s*(\S.*)",
    # Comments on lines of code have colons of their own, and may begin on the next line.
    rf"(reject)(?: ({_NAME}))?\r?\n\s*(\S.*)",
)
_IN_ENGLISH = {"批准": "approve", "确认": "confirm"}
_DONE = {
    "approve": "approved",
    "keep": "approved, keeping the finished work,",
    "reject": "rejected",
    "confirm": "confirmed",
    "decline": "declined",
    "answer": "answered",
    "retry": "chose to retry",
    "skip": "chose to skip",
}


def parse(prompt: str) -> tuple[str, str, str | None] | None:
    """The verb, the name of what it is about (or nothing) and the comment, if that is all that the person typed."""
    typed = own_words(prompt)
    for form in _FORMS:
        if found := re.fullmatch(form, typed, re.IGNORECASE | re.DOTALL):
            return _IN_ENGLISH.get(found[1]) or found[1].lower(), (found[2] or "").strip(), found[3] or None
    return None


def record(session: Session, said: tuple[str, str, str | None], items: list[Item]) -> str | None:
    """Record what the person said. Returns what the assistant is to know of it."""
    verb, name, text = said
    # `keep` is an approval, so every review is a rival.
    waiting = [item for item in items if ("approve" if verb == "keep" else verb) in item.verbs]
    if not waiting:
        # With nothing waiting, "confirm the date" and "retry" are ordinary prompts.
        is_ordinary = name or verb not in ("approve", "reject", "confirm", "decline")
        return None if is_ordinary else f"Stretto recorded nothing: there is nothing to {verb}."
    names = name.split() if verb == "confirm" and re.fullmatch(r"(request-\d+ *)+", name) else [name]
    matches = [[item for item in waiting if _is_named(item, one)] for one in dict.fromkeys(names)]
    if any(len(found) != 1 for found in matches):
        lines = " or ".join(f"`{verb} {item.name_among(items)}{': …' if text else ''}`" for item in waiting)
        return f"Stretto recorded nothing. If the person meant a verdict, their whole message must be {lines}."
    return " ".join(_settle(session, item, verb, text) for [item] in matches)


def _is_named(item: Item, name: str) -> bool:
    spellings = (" ".join(words) for count in range(4) for words in permutations(item.labels, count))
    return bool({name, name.replace(" in ", " ")} & {*spellings})


def _settle(session: Session, item: Item, verb: str, text: str | None) -> str:
    from stretto import Caller, StrettoError

    if verb not in item.verbs:
        return f"Stretto recorded nothing: {item} is no amendment, so there is no work to keep. Tell the person."
    if not was_shown(session, item):
        return (
            f"Stretto recorded nothing: this session had not been shown {item}. "
            "Show it to the person now, and ask them to say it again."
        )
    operation, arguments = _call_for(item, verb, text)
    try:
        session.engine.call(operation, {"project_name": item.project, **arguments}, caller=Caller.os_user("chat"))
    except StrettoError as error:
        return f"Stretto recorded nothing: {error.message} Tell the person."
    if item.context and session.join(item.project, item.context):  # A failed run may be open again.
        session.note_in_thread(run=[item.project, item.context])
    return f"Stretto has recorded that the person {_DONE[verb]} {item}. Do not ask again; carry on."


def _call_for(item: Item, verb: str, text: str | None) -> tuple[str, Json]:
    if item.kind == "question":
        return "question_answer", {"question_id": item.subject, "answer": text}
    if item.kind == "confirmation":
        return "request_confirm", {"request_id": item.subject, "confirmed": verb == "confirm", "comment": text}
    common = {"context": item.context, "comment": text}
    if item.kind == "decision":
        node = None if item.subject == item.context else item.subject
        return "run_decide", {**common, "choice": verb, "node_id": node}
    verdict = {"approved": verb != "reject", "keep": verb == "keep"}
    return "artifact_approve", {**common, "artifact_id": item.subject, "revision": item.version, **verdict}
