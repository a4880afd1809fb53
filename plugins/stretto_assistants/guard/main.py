"""From an event on stdin to an answer on stdout."""

from __future__ import annotations

import json
import sys

from .session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import Json


def main(client: str, data_dir: str, *worker: str) -> None:
    try:
        event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
        session = Session(client, data_dir, worker, event)
    except Exception:
        # Nothing shows that this session has joined a run, and one that has not is never disturbed.
        return
    # A plugin that prints must not spoil the answer.
    stdout, sys.stdout = sys.stdout, sys.stderr
    try:
        answer = _examine(session) if event.get("hook_event_name") == "StrettoDoctor" else respond(session)
    finally:
        session.close()
    if answer:
        print(json.dumps(answer), file=stdout)


def respond(session: Session) -> Json | None:
    name = session.event.get("hook_event_name")
    if not isinstance(name, str):
        return None
    session.note_firing()
    # Most sessions never call Stretto, and pay for nothing more than this.
    if not (session.is_guarded or "stretto_" in str(session.event.get("tool_name")) or session.files_of("shown")):
        return None
    if name == "PermissionRequest" and session.worker:
        from .consent import decision

        # With no answer, Claude Code denies the call.
        return {"hookSpecificOutput": {"hookEventName": name, "decision": decision(session)}}
    try:
        session.migrate()
        text = _text_for(name, session)
    except Exception as error:
        if not session.is_guarded or name == "Stop":
            return None
        way_on = (
            "Report the dispatch as failed with this message, and stop."
            if session.worker
            else "Call project_status and try once more. If it fails again, ask the person to run `stretto doctor`; "
            "a new session is free of this guard."
        )
        text = f"Stretto's guard failed, so it cannot vouch for this step ({_cause(error)}). {way_on}"
    if not text:
        return None
    if not isinstance(text, str):
        # With no decision, the person's own permission rules still apply.
        return {"hookSpecificOutput": {"hookEventName": name, "updatedInput": text}}
    if name == "Stop":
        return {"decision": "block", "reason": text}
    denial = {"permissionDecision": "deny", "permissionDecisionReason": text}
    said = denial if name == "PreToolUse" else {"additionalContext": text}
    return {"hookSpecificOutput": {"hookEventName": name, **said}}


def _text_for(name: str, session: Session) -> str | Json | None:
    """A denial, a call's new arguments, a reminder or the reason to go on, according to the event."""
    if name in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        from . import tools

        return (tools.before if name == "PreToolUse" else tools.after)(session)
    from .reminders import REMINDERS

    return REMINDERS[name](session) if name in REMINDERS else None


def _examine(session: Session) -> Json:
    try:
        session.engine.call("project_folders")
    except Exception as error:
        return {"ok": False, "error": _cause(error)}
    return {"ok": True}


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error)[:500]}"
