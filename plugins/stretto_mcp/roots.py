"""Asks the client for its first root, which is the folder that it works in."""

import logging
import re
from typing import Any
from urllib.parse import urlsplit

from mcp.server import ServerRequestContext
from mcp.shared.message import ServerMessageMetadata
from mcp.types import CallToolRequestParams, InputRequiredResult, ListRootsRequest, ListRootsResult
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

logger = logging.getLogger("stretto")

ANSWER_SECONDS = 5


async def first_root(ctx: ServerRequestContext[Any], params: CallToolRequestParams) -> str | InputRequiredResult | None:
    """Its local path, or the question with which the client is to call again."""
    capabilities = ctx.session.client_capabilities
    if capabilities is None or capabilities.roots is None:
        return None
    if ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
        if params.input_responses is None and params.request_state is None:
            return InputRequiredResult(input_requests={"roots": ListRootsRequest()}, request_state="roots")
        return _first_path((params.input_responses or {}).get("roots"))
    # As part of the call, since an HTTP client need not have any other stream open.
    within = ServerMessageMetadata(related_request_id=ctx.request_id)
    try:
        return _first_path(await ctx.session.send_request(ListRootsRequest(), ListRootsResult, ANSWER_SECONDS, within))
    except Exception as error:
        logger.warning("The client did not give its roots: %r", error)
        return None


def _first_path(answer: object) -> str | None:
    from urllib.request import url2pathname

    uris = [urlsplit(str(root.uri)) for root in answer.roots] if isinstance(answer, ListRootsResult) else []
    paths = (uri.path for uri in uris if uri.scheme == "file" and not uri.netloc)
    # VS Code escapes a drive's colon, which url2pathname then misses.
    return next((url2pathname(re.sub("%3[Aa]", ":", path)) for path in paths), None)
