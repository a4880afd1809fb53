"""Takes one ACP agent through one prompt. It reads its order on stdin and prints the transcript as JSON lines.

Facts are printed as they become known, so that a bridge that is ended midway has still told them.
"""

import asyncio
import json
import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from acp import PROTOCOL_VERSION, Client, RequestError, schema, spawn_agent_process
from acp.client.connection import ClientSideConnection

from ..wiring import SERVER_NAME, WORKER_VARIABLES
from .permissions import objection
from .tokens import Tokens

_LONGEST_MESSAGE = 64 * 2**20
_MOST_TURNS = 5


def _print(**line: Any) -> None:
    print(json.dumps(line), flush=True)


class _Listener:
    """The client's side of the protocol. It offers no files or terminals, so the agent uses its own."""

    def __init__(self, guard: list[str]) -> None:
        self._guard = guard
        #: A request for permission may give only what has changed since the call was announced.
        self._calls: dict[str, dict[str, Any]] = {}
        self._judged: set[str] = set()
        self.said = ""
        self.denials: list[str] = []
        self.is_replaying = True
        self.tokens = Tokens()

    def _note_call(
        self, call: schema.ToolCallUpdate | schema.ToolCallStart | schema.ToolCallProgress
    ) -> dict[str, Any]:
        known = self._calls.setdefault(call.tool_call_id, {})
        known.update(call.model_dump(mode="json", exclude_none=True))
        return known

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if self.is_replaying:
            return
        _print(update=update.model_dump(mode="json", by_alias=True, exclude_none=True))
        if isinstance(update, schema.ToolCallStart | schema.ToolCallProgress):
            call = self._note_call(update)
            self.said = ""
            is_unasked = call.get("status") == "completed" and update.tool_call_id not in self._judged
            if is_unasked and call.get("kind") in ("edit", "delete", "move", "execute"):
                _print(facts={"unasked": True})
        elif isinstance(update, schema.AgentMessageChunk) and isinstance(update.content, schema.TextContentBlock):
            self.said += update.content.text
        elif isinstance(update, schema.UsageUpdate) and update.cost and update.cost.currency.upper() == "USD":
            _print(facts={"cost": update.cost.amount})
        elif isinstance(update, schema.SessionUpdateTokenUsage):
            self.tokens.add_call(update.usage)
            _print(facts=self.tokens.counts)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        reason = await asyncio.to_thread(objection, self._guard, session_id, self._note_call(tool_call))
        self._judged.add(tool_call.tool_call_id)
        _print(permission=tool_call.tool_call_id, denied=reason)
        self.denials += [reason] if reason else []
        # Never "always", which the agent would remember beyond this role and this task.
        for option in options:
            if option.kind == ("reject_once" if reason else "allow_once"):
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))


async def _open_session(agent: ClientSideConnection, order: Mapping[str, Any]) -> tuple[str, list[Any]]:
    """The session's id and its options. One that cannot be resumed is started afresh."""
    counting = schema.ClientSessionCapabilities(token_usage=schema.TokenUsageCapabilities())
    hello = await agent.initialize(
        PROTOCOL_VERSION,
        client_capabilities=schema.ClientCapabilities(session=counting),
        client_info=schema.Implementation(name="stretto", version=version("stretto")),
    )
    command, *args = order["server"]
    env = [schema.EnvVariable(name=name, value=os.environ[name]) for name in WORKER_VARIABLES if name in os.environ]
    place: dict[str, Any] = {
        "cwd": str(Path.cwd()),
        "mcp_servers": [schema.McpServerStdio(name=SERVER_NAME, command=command, args=args, env=env)],
    }
    able = hello.agent_capabilities or schema.AgentCapabilities()
    can_resume = able.session_capabilities and able.session_capabilities.resume is not None
    if order["session"] and (able.load_session or can_resume):
        with suppress(RequestError):
            take_up = agent.load_session if able.load_session else agent.resume_session
            loaded = await take_up(session_id=order["session"], **place)
            return order["session"], loaded.config_options or []
    made = await agent.new_session(**place)
    return made.session_id, made.config_options or []


async def _converse(order: Mapping[str, Any]) -> None:
    listener = _Listener(order["guard"])
    transport = {"stderr": None, "limit": _LONGEST_MESSAGE}
    name, *args = order["agent"]
    # Windows finds only an .exe by its bare name, and npm installs a .cmd.
    program = shutil.which(name) or name
    observers = [listener.tokens.observe]
    spawned = spawn_agent_process(
        cast(Client, listener), program, *args, env=os.environ, transport_kwargs=transport, observers=observers
    )
    async with spawned as (agent, _process):
        session, options = await _open_session(agent, order)
        if order["model"]:
            option = next((option for option in options if option.category == "model"), None)
            if option is None:
                raise ValueError(f"it offers no choice of model, so it cannot be set to {order['model']}")
            await agent.set_config_option(option.id, session, order["model"])
        _print(facts={"session": session})
        listener.is_replaying = False
        text = order["prompt"]
        # A refusal cannot carry its reason, and some agents end their turn at one; so the reason is the next prompt.
        for _ in range(_MOST_TURNS):
            reply = await agent.prompt(session, [schema.TextContentBlock(type="text", text=text)])
            _print(facts=listener.tokens.counts)
            if not listener.denials:
                break
            text = "\n".join(["You were refused:", *listener.denials, "Go on with your task, if it is not done."])
            listener.denials.clear()
        facts: dict[str, Any] = {"said": listener.said}
        if reply.stop_reason != "end_turn":
            facts["error"] = f"The agent stopped early: {reply.stop_reason}."
        _print(facts=facts)


def main() -> None:
    order = json.load(sys.stdin)
    try:
        asyncio.run(_converse(order))
    except (RequestError, OSError, ValueError) as error:
        details = f" {json.dumps(error.data)}" if isinstance(error, RequestError) and error.data else ""
        _print(facts={"error": f"{order['agent'][0]} failed: {error}{details}"})


if __name__ == "__main__":
    main()
