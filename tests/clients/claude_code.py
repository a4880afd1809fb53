"""Points Claude Code at a scripted model."""

import json
from contextlib import contextmanager
from inspect import GEN_CREATED, getgeneratorstate

from clients import anthropic_protocol
from clients.scripted_model import ScriptedModel, Use

_OFFLINE = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
)


@contextmanager
def scripted(desk, script=None):
    """The model that answers each `claude` that is started from this desk."""
    with ScriptedModel(anthropic_protocol, script) as model:
        desk.setenv("ANTHROPIC_BASE_URL", model.url)
        desk.setenv("ANTHROPIC_API_KEY", "dummy-key-for-tests")
        desk.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
        # On a busy machine it would begin without the server.
        for name in ("MCP_TIMEOUT", "MCP_CONNECT_TIMEOUT_MS", "CLAUDE_CODE_MCP_STARTUP_WAIT_MS"):
            desk.setenv(name, "100000")
        for name in _OFFLINE:
            desk.setenv(name, "1")
        yield model


def cast(parts):
    """A script from cue → generator. The part whose cue came last in a conversation yields the next reply.

    A part is sent each later conversation, so it can check what came of its last reply.
    """

    def script(conversation):
        cue = max(parts, key=conversation.text.rfind)
        assert cue in conversation.text, conversation.text
        is_new = getgeneratorstate(parts[cue]) == GEN_CREATED
        try:
            return parts[cue].send(None if is_new else conversation)
        except StopIteration:
            return "Done."

    return script


def use(tool, **arguments):
    """For a part to `yield from`. Returns the tool's result."""
    conversation = yield Use(tool, arguments)
    return conversation.results[-1]


def call(operation, **arguments):
    """Likewise for one of Stretto's tools, which must not refuse. Returns its structured result."""
    result = yield from use(f"mcp__stretto__{operation}", **arguments)
    assert result.startswith("{"), result
    return json.JSONDecoder().raw_decode(result)[0]


def say(desk, prompt, *flags):
    """One turn of a person's session. Returns the session's id."""
    ended = desk.run(desk.programs["claude-code"], "--print", "--output-format=json", *flags, input=prompt)
    return json.loads(ended.stdout)["session_id"]
