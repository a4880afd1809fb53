"""The MCP server: lists a toolbox's tools, and turns whatever comes of a call into a reply."""

import logging
from importlib.metadata import version
from typing import Any

import anyio
from mcp.server import Server, ServerRequestContext
from mcp.types import CallToolRequestParams, CallToolResult, InputRequiredResult, ListToolsResult, Tool

from stretto_hookspecs import StrettoError

from .approvals import APPROVE, Approvals
from .callers import agent_of
from .progress import reporting_progress
from .replies import reply
from .roots import first_root
from .toolbox import Toolbox

logger = logging.getLogger("stretto")

CALL_SECONDS = 44
#: A session finds its run with one of these. Asking for its root on every call would double the round trips.
_FINDS_A_RUN = ("project_status", "iteration_start", "patch_start")

_INSTRUCTIONS = """\
Stretto takes a change through a workflow and checks each step. project_status lists the projects; project_init \
registers a folder.
Pick the size. A typo or tweak: patch_start. A bug: iteration_start, workflow fix. A feature: iteration_start, \
workflow dev. If work outgrows its run, call iteration_start with replaces. For a second run at once add worktree: \
true, and work in the reply's dir.
One call a task: always pass next: true. Do the prompt in the reply's dispatch, then call dispatch_report with status, \
outputs and next: true. Otherwise do as nextAction says. On review or decide, tell the person and end your turn; do \
not poll.
To change a requirement, write its artifact anew with artifact_write; the person approves that.
If a reply has nextOffset, call again with it as offset."""

_WORKER_INSTRUCTIONS = """\
You are the worker of one task in a Stretto workflow. role_dispatch gives its prompt. Do it, call dispatch_report with \
outputs and status completed or failed, and stop: other tasks in nextAction are not yours. project_name, dispatch_id \
and role may be left out.
A refusal changes nothing and names the next step. If a reply has nextOffset, call again with it as offset."""


def _needs_no_root(toolbox: Toolbox, params: CallToolRequestParams) -> bool:
    """A verdict uses the call's one question for its form, and the engine refuses one whose run is a guess."""
    return (
        params.name == APPROVE
        or not toolbox.takes_context(params.name)
        or bool((params.arguments or {}).get("context"))
    )


def build_server(toolbox: Toolbox) -> Server[Any]:
    approvals = Approvals(toolbox)
    last_root: str | None = None

    async def list_tools(ctx: ServerRequestContext[Any], params: object) -> ListToolsResult:
        return ListToolsResult(tools=[Tool.model_validate(tool) for tool in toolbox.describe(agent_of(ctx))])

    async def run(
        ctx: ServerRequestContext[Any], params: CallToolRequestParams
    ) -> dict[str, Any] | InputRequiredResult:
        nonlocal last_root
        caller = toolbox.caller(agent_of(ctx), ctx.meta or {})
        if caller.scope is None and not caller.dispatch:
            # Over HTTP the last call may have been another client's.
            is_sole_client = ctx.request is None
            must_ask = params.name in _FINDS_A_RUN or not (is_sole_client or _needs_no_root(toolbox, params))
            folder = await first_root(ctx, params) if must_ask else last_root
            if isinstance(folder, InputRequiredResult):
                return folder
            last_root = folder if is_sole_client else None
            caller = await toolbox.working_in(folder, caller)
        if params.name == APPROVE:
            return await approvals.call(ctx, params, caller)
        arguments = dict(params.arguments or {})
        if field := toolbox.root_field(params.name):
            arguments.pop(field, None)
            if isinstance(root := await first_root(ctx, params), InputRequiredResult):
                return root
            arguments.update({field: root} if root else {})
        return await toolbox.call_tool(params.name, arguments, caller)

    async def call_tool(
        ctx: ServerRequestContext[Any], params: CallToolRequestParams
    ) -> CallToolResult | InputRequiredResult:
        try:
            with anyio.move_on_after(CALL_SECONDS), reporting_progress(ctx):
                result = await run(ctx, params)
                return result if isinstance(result, InputRequiredResult) else reply(result)
            refusal = StrettoError(
                "timeout",
                f"{params.name} has not ended after {CALL_SECONDS} seconds, and may still take effect. "
                "Call project_status before you try it again.",
            )
        except StrettoError as error:
            refusal = error
        except Exception as error:
            logger.debug("%s crashed", params.name, exc_info=True)
            fault = f"{params.name} failed ({type(error).__name__}: {error})."
            refusal = StrettoError("internal", f"{fault} This is a fault in the server or a plugin; please report it.")
        return reply(refusal.to_dict(), is_error=True)

    return Server(
        "stretto",
        version=version("stretto"),
        instructions=_WORKER_INSTRUCTIONS if toolbox.worker else _INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
