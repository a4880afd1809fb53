"""Verdicts and confirmations that the person types in the chat."""

from __future__ import annotations

import re

from .prompts import own_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Json
    from .session import Session

_YES = r"(?:(approve|confirm)(?: +|\Z)|(批准|确认) *)([\w \[\]-]*)"
_NO = r"(reject|decline)(?: +([\w\[\]-][\w \[\]-]*))?[:：]\s*(\S.*)"
_IN_ENGLISH = {"批准": "approve", "确认": "confirm"}


def parse(prompt: str) -> tuple[str, str, str | None] | None:
    """The verdict, the name of what it is about (or nothing) and the reason, if that is all that the person typed."""
    typed = own_words(prompt)
    if found := re.fullmatch(_YES, typed, re.IGNORECASE):
        return _IN_ENGLISH.get(found[2]) or found[1].lower(), found[3], None
    if found := re.fullmatch(_NO, typed, re.IGNORECASE | re.DOTALL):
        return found[1].lower(), (found[2] or "").strip(), found[3]
    return None


def record(session: Session, prompt: str, next_action: Json) -> str | None:
    """Record what the prompt says, if it is a verdict. Returns what the assistant is to know of it."""
    from stretto import Caller, StrettoError

    if not (said := parse(prompt)):
        return None
    verdict, name, why = said
    kind, key = ("reviews", "artifactId") if verdict in ("approve", "reject") else ("requests", "id")
    waiting = {item[key]: item for item in next_action.get(kind, []) if item.get("kind") != "question"}
    if not waiting:
        # With nothing waiting, "confirm the date" is an ordinary prompt.
        return None if name else f"Stretto recorded nothing: there is nothing to {verdict}."
    item = waiting.get(name) if name or len(waiting) > 1 else next(iter(waiting.values()))
    if item is None:
        lines = " or ".join(f"`{verdict} {choice}{': why' if why else ''}`" for choice in waiting)
        return f"Stretto recorded nothing. If the person meant a verdict, their whole message must be {lines}."
    subject = f'revision {item["revision"]} of "{item[key]}"' if kind == "reviews" else item[key]
    if not any(all(seen.get(k) == item.get(k) for k in (key, "revision")) for seen in session.shown[kind]):
        return (
            f"Stretto recorded nothing: this session had not been shown {subject}. "
            "Show it to the person now, and ask them to say it again."
        )
    if kind == "reviews":
        operation = "artifact_approve"
        arguments = {**session.place, "artifact_id": item[key], "revision": item["revision"], "approved": not why}
    else:
        operation = "request_confirm"
        arguments = {"project_name": session.policy["project"], "request_id": item[key], "confirmed": not why}
    try:
        result = session.engine.call(operation, {**arguments, "comment": why}, caller=Caller.os_user("chat"))
    except StrettoError as error:
        return f"Stretto recorded nothing: {error.message} Tell the person."
    outcome = result["review" if kind == "reviews" else "status"]
    return f"Stretto has recorded that the person {outcome} {subject}. Do not ask again; carry on with the run."
