"""A person's leave for one exact call."""

import json
from collections.abc import Mapping
from dataclasses import replace
from hashlib import pbkdf2_hmac
from typing import Any

from stretto_hookspecs import StrettoError, ToolScope

from .masks import Mask

_SUMMARY_CHARACTERS = 18_000


class Declined(Exception):
    pass


def approved_arguments(
    scope: ToolScope, name: str, arguments: dict[str, Any], mask: Mask, warning: str | None
) -> dict[str, Any]:
    """The arguments that a person has approved: these very ones, or their edit. Until they answer, it is refused."""
    told, facts = (f" {warning}", {"warning": warning}) if warning else ("", {})
    if scope.project is None:
        raise StrettoError(
            "needs_approval",
            f"{name} needs a person's approval, and outside a project there is nobody to ask. Call it within a "
            f"project (`stretto init` registers one), or ask the person to run `stretto tools call {name}`.{told}",
            facts,
        )
    shown = mask.value(arguments)
    subject = {"tool": name, "arguments": shown, **facts}
    if shown != arguments:
        # The request is stored, so it holds no secret; yet it must not cover the same call with another secret.
        exact = json.dumps(arguments, sort_keys=True).encode()
        subject["fingerprint"] = pbkdf2_hmac("sha256", exact, scope.project.encode(), 100_000).hex()
    summary = f"{told} {_summary(scope, name, shown)}".lstrip()
    claim = {"project_name": scope.project, "summary": summary, "subject": subject}
    # As the dispatch's worker, so that its task is held meanwhile.
    caller = replace(scope.caller, project=scope.project, dispatch=scope.dispatch_id) if scope.dispatch_id else None
    answer = scope.host.call("approval_claim", claim, caller=caller or scope.caller, paged=False)
    if answer["status"] == "open":
        raise StrettoError(
            "needs_approval",
            f"{name} needs approval, and has not run.{told} {answer['instructions']} Then make the same call again.",
            {"requestId": answer["requestId"], **facts},
        )
    if answer["status"] == "declined":
        reason = f": {answer['comment'].rstrip('.')}" if "comment" in answer else ""
        raise Declined(f"The person declined this call ({answer['requestId']}){reason}. Find another way.")
    if "edited" not in answer:
        return arguments
    edited = answer["edited"]
    # An edit is the new arguments, or the whole subject with them in it.
    if edited.get("tool") == name and isinstance(edited.get("arguments"), dict):
        edited = edited["arguments"]
    return dict(_unmasked(edited, shown, arguments))


def _summary(scope: ToolScope, name: str, shown: Mapping[str, Any]) -> str:
    who = f"The {scope.role}" if scope.role else "An agent"
    text = f"{who} asks to call {name} with {json.dumps(shown, ensure_ascii=False, sort_keys=True)}"
    cut = len(text) - _SUMMARY_CHARACTERS
    return text if cut <= 0 else f"{text[:_SUMMARY_CHARACTERS]}… ({cut} more characters, in the request's subject)"


def _unmasked(edited: Any, shown: Any, real: Any) -> Any:
    """What the person left as it was shown gets its secrets back."""
    if edited == shown:
        return real
    if isinstance(edited, dict) and isinstance(real, dict):
        return {
            key: _unmasked(item, shown[key], real[key]) if key in real and key in shown else item
            for key, item in edited.items()
        }
    if isinstance(edited, list) and isinstance(real, list):
        return [real[shown.index(item)] if item in shown else item for item in edited]
    return edited
