"""Reads how a launch ended from OpenClaw's report, and from the transcript that our plugin kept."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from stretto_hookspecs import AgentResult, ProcessResult, Usage, assistant_result, json_lines

_STATE_IS_TAKEN = re.compile(r"Gateway is running|gateway state ownership")
_TAKEN_ADVICE = (
    "Another OpenClaw process holds its state folder. Stop it (`openclaw gateway stop`), or give `stretto run` an "
    "OpenClaw of its own with OPENCLAW_STATE_DIR."
)


def outcome(process: ProcessResult, transcript: str, session: str) -> tuple[AgentResult, bool]:
    """The result, and whether the agent used a tool."""
    report = _report(process.stdout)
    meta = report.get("meta", {})
    messages = list(json_lines(transcript))
    error = _error(report) if process.exit_code != 0 else None
    if error and not messages and _STATE_IS_TAKEN.search(error):
        error = _TAKEN_ADVICE
    # A launch that failed or was ended reports no total.
    total = meta.get("agentMeta", {}).get("usage")
    steps = [total] if total else [message["usage"] for message in messages if message.get("usage")]
    result = assistant_result(
        replace(process, stdout=transcript + process.stdout),
        error=error,
        said=meta.get("finalAssistantVisibleText", ""),
        session=session if meta or messages else None,
        usage=_usage(steps),
    )
    return result, bool(meta.get("toolSummary", {}).get("calls"))


def _report(stdout: str) -> dict[str, Any]:
    """Its one JSON document, even if a wrapper or a plugin has printed around it."""
    for start in re.finditer(r"^\{", stdout, re.MULTILINE):
        with suppress(ValueError):
            report: dict[str, Any] = json.JSONDecoder().raw_decode(stdout, start.start())[0]
            if "meta" in report or "error" in report:
                return report
    return {}


def _error(report: dict[str, Any]) -> str | None:
    if error := report.get("error") or report.get("meta", {}).get("error"):
        return str(error["message"])
    return next((payload.get("text") for payload in report.get("payloads", ()) if payload.get("isError")), None)


def _usage(steps: list[dict[str, Any]]) -> Usage:
    """OpenClaw writes 0 for what it does not know, such as the cost of a model without prices."""
    return Usage(
        input_tokens=sum(step.get(kind, 0) for step in steps for kind in ("input", "cacheRead", "cacheWrite")) or None,
        output_tokens=sum(step.get("output", 0) for step in steps) or None,
        cost_usd=sum(step.get("cost", {}).get("total", 0) for step in steps) or None,
    )
