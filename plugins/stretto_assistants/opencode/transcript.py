"""Reads what `opencode run --format json` prints: events, and no closing summary."""

from collections.abc import Mapping, Sequence
from typing import Any

from stretto_hookspecs import AgentResult, ProcessResult, Usage, assistant_result, json_lines


def read_result(process: ProcessResult) -> AgentResult:
    session, said, error, steps = None, "", None, []
    for event in json_lines(process.stdout):
        match event:
            # A session in which no step began is not worth resuming, and the lack of one parks the run.
            case {"type": "step_start", "sessionID": str(session_id)}:
                session = session_id
            case {"type": "text", "part": {"text": str(text)}}:
                said = text
            case {"type": "step_finish", "part": dict(step)}:
                steps.append(step)
                if step.get("reason") == "stop":
                    error = None
            case {"type": "error", "error": dict(fault)}:
                error = _describe(fault)
    return assistant_result(process, error=error, said=said, session=session, usage=_usage(steps))


def has_used_tools(process: ProcessResult) -> bool:
    return any(event.get("type") == "tool_use" for event in json_lines(process.stdout))


def _describe(fault: Mapping[str, Any]) -> str:
    """Version 1 has `name` and `data`; version 2 has `type`, with the details beside it."""
    details = fault.get("data") or fault
    kind, status = fault.get("name") or fault.get("type"), details.get("statusCode") or details.get("status")
    return " ".join(str(part) for part in (f"{kind}:", status, details.get("message")) if part)


def _usage(steps: Sequence[Mapping[str, Any]]) -> Usage:
    """OpenCode says 0 for what it does not know, such as the price of a model that is not in its list."""
    tokens = [step.get("tokens", {}) for step in steps]
    return Usage(
        input_tokens=sum(used.get("input", 0) + sum(used.get("cache", {}).values()) for used in tokens) or None,
        output_tokens=sum(used.get("output", 0) + used.get("reasoning", 0) for used in tokens) or None,
        cost_usd=sum(step.get("cost", 0) for step in steps) or None,
    )
