"""Reads what `claude --print --output-format stream-json` wrote."""

from typing import Any

from stretto_hookspecs import Usage, json_lines

from ..launching import since
from ..wiring import SERVER_NAME


class Transcript:
    def __init__(self, stdout: str) -> None:
        events = list(json_lines(stdout))
        self._start = next((event for event in events if event.get("subtype") == "init"), {})
        self._messages = [event["message"] for event in events if event.get("type") == "assistant"]
        # One for each turn, and a background subagent that ends starts another turn.
        self._results = [event for event in events if event.get("type") == "result"]
        self._last = self._results[-1] if self._results else {}

    @property
    def session(self) -> str | None:
        """None if no session began."""
        return self._start.get("session_id")

    @property
    def said(self) -> str:
        return self._last.get("result") or ""

    @property
    def error(self) -> str | None:
        # Its `subtype` is "success" even when the API has refused.
        if not self._last.get("is_error"):
            return None
        reason = self.said or " ".join([*self._last.get("errors", ()), f"({self._last['subtype']})"])
        status = self._last.get("api_error_status")
        return f"{reason} (HTTP {status})" if status else reason

    @property
    def lacked_server(self) -> bool:
        statuses = {server["name"]: server["status"] for server in self._start.get("mcp_servers", ())}
        return bool(self._start) and statuses.get(SERVER_NAME) not in ("connected", "pending")

    @property
    def used_tools(self) -> bool:
        return any(block["type"] == "tool_use" for message in self._messages for block in message["content"])

    def usage(self, before: Usage) -> Usage:
        """Of this launch alone, with its subagents. `before` is what a resumed session had used."""
        shares = [result.get("model_usage_since_last_result") for result in self._results]
        if shares and None not in shares:
            models = [model for share in shares if share for model in share.values()]
            return _usage(models, sum(model["costUSD"] for model in models))
        if "total_cost_usd" in self._last:
            # Older versions give only totals. Those go on from a resumed session's, if the client had kept them.
            total = _usage(list(self._last.get("modelUsage", {}).values()), self._last["total_cost_usd"])
            written = _total([result.get("usage", {}) for result in self._results], "output_tokens")
            has_started_anew = total.output_tokens and total.output_tokens < (before.output_tokens or 0) + written
            return total if has_started_anew else since(total, before)
        # It was cut short. A message is repeated for each of its blocks, and printed before its output is counted.
        replies = list({message["id"]: message["usage"] for message in self._messages}.values())
        read = _total(replies, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return Usage(input_tokens=read if replies else None)


def _usage(models: list[dict[str, Any]], cost: float) -> Usage:
    read = _total(models, "inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    return Usage(input_tokens=read, output_tokens=_total(models, "outputTokens"), cost_usd=cost)


def _total(records: list[dict[str, Any]], *keys: str) -> int:
    return sum(record.get(key) or 0 for record in records for key in keys)
