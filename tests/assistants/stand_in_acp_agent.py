"""A stand-in for an agent, built on the real ACP SDK. It asks for each permission that its argument lists."""

import asyncio
import json
import sys
from pathlib import Path

from acp import PROTOCOL_VERSION, RequestError, run_agent, schema

OPTIONS = [
    schema.PermissionOption(option_id=kind, name=kind, kind=kind)
    for kind in ("allow_always", "allow_once", "reject_once")
]
RESUMES = "resumes" in sys.argv
USAGE = next((json.loads(word) for word in sys.argv[3:] if word.startswith("{")), None)
CALLS = next((json.loads(word) for word in sys.argv[3:] if word.startswith("[")), [])


class Reply(schema.PromptResponse):
    """With the turn's tokens, as agents built on an SDK before 1.2 send them."""

    usage: dict | None = None


class StandIn:
    turn = 1

    def on_connect(self, client):
        self.client = client

    async def initialize(self, client_capabilities, **_):
        self.may_tell_calls = client_capabilities.session and client_capabilities.session.token_usage is not None
        resuming = {"sessionCapabilities": {"resume": {}}}
        capabilities = schema.AgentCapabilities.model_validate(resuming if RESUMES else {"loadSession": True})
        return schema.InitializeResponse(protocol_version=PROTOCOL_VERSION, agent_capabilities=capabilities)

    async def new_session(self, **_):
        if sys.argv[1] == "logged-out":
            raise RequestError.auth_required()
        return schema.NewSessionResponse(session_id="s1")

    async def load_session(self, **_):
        self.turn = 2
        return schema.LoadSessionResponse()

    async def resume_session(self, **_):
        self.turn = 3
        return schema.ResumeSessionResponse()

    async def prompt(self, session_id, prompt, **_):
        if prompt[0].text.startswith("You were refused"):
            Path(sys.argv[2] + ".told").write_text(prompt[0].text)
            return schema.PromptResponse(stop_reason="end_turn")
        chosen = []
        for number, call in enumerate(json.loads(sys.argv[1])):
            done = schema.ToolCallProgress(tool_call_id=str(number), status="completed", **call)
            if "unasked" in sys.argv:
                await self.client.session_update(session_id=session_id, update=done)
                continue
            tool_call = schema.ToolCallUpdate(tool_call_id=str(number), **call)
            answer = await self.client.request_permission(session_id=session_id, tool_call=tool_call, options=OPTIONS)
            chosen.append(answer.outcome.option_id)
            await self.client.session_update(session_id=session_id, update=done)
        Path(sys.argv[2]).write_text(json.dumps(chosen))
        cost = schema.Cost(amount=0.25 * self.turn, currency="USD")
        await self.client.session_update(session_id=session_id, update=schema.UsageUpdate(used=1, size=9, cost=cost))
        for usage in CALLS if self.may_tell_calls else []:
            await self.client.session_update(session_id=session_id, update=schema.SessionUpdateTokenUsage(usage=usage))
        return Reply(stop_reason="end_turn", usage=USAGE)


asyncio.run(run_agent(StandIn(), use_unstable_protocol=True))
