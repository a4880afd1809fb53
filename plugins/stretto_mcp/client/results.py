"""From the protocol's tools and results to the bridge's."""

import json
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

import mcp_types as types

from stretto_hookspecs import Tool, ToolResult

from .catalog import Server


def as_tool(listed: types.Tool, server: Server) -> Tool:
    def is_among(globs: Sequence[str]) -> bool:
        names = (listed.name, f"{server.name}.{listed.name}")
        return any(fnmatchcase(name, glob) for glob in globs for name in names)

    hints = listed.annotations or types.ToolAnnotations()
    return Tool(
        name=listed.name,
        description=listed.description or listed.title or "",
        input_schema=listed.input_schema,
        read_only=bool(hints.read_only_hint),
        idempotent=bool(hints.idempotent_hint) or is_among(server.policy.repeatable),
    )


def as_result(result: types.CallToolResult, attempts: int) -> ToolResult:
    text = "\n".join(block.text for block in result.content if isinstance(block, types.TextContent))
    if result.is_error:
        error = text or "The tool failed, and gave no reason."
        return ToolResult(data=result.structured_content, error=error, attempts=attempts)
    if result.structured_content is not None:
        return ToolResult(data=result.structured_content, attempts=attempts)
    others = [
        block.model_dump(mode="json", by_alias=True, exclude_none=True)
        for block in result.content
        if not isinstance(block, types.TextContent)
    ]
    return ToolResult(data={"text": text, "content": others} if others else _parsed(text), attempts=attempts)


def _parsed(text: str) -> Any:
    """Only an object or an array counts, so that a tool that one day answers `42` does not change its shape."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text
