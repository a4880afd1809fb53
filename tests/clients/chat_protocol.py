"""OpenAI's Chat Completions, as far as a scripted model needs it."""

import json

from clients.scripted_model import Conversation, Use


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or ())


def parse(body):
    messages = body["messages"]
    return Conversation(
        text="\n".join(
            _text(message["content"]) for message in messages if message["role"] not in ("tool", "assistant")
        ),
        results=[_text(message["content"]) for message in messages if message["role"] == "tool"],
        tools=[tool["function"]["name"] for tool in body.get("tools", ())],
        body=body,
    )


def events(reply, conversation):
    delta, reason = {"content": reply}, "stop"
    if isinstance(reply, Use):
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call{len(conversation.results)}", "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    chunk = {"id": "chat", "object": "chat.completion.chunk", "created": 0, "model": "m"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    yield None, {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield None, {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}
    yield None, "[DONE]"
