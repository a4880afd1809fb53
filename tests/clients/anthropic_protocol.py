"""Anthropic's Messages API, as far as a scripted model needs it."""

import json
import uuid

from clients.scripted_model import Conversation, Use

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _text(content):
    return "\n".join(block["text"] for block in _blocks(content) if block["type"] == "text")


def parse(body):
    told = [
        block for message in body["messages"] if message["role"] != "assistant" for block in _blocks(message["content"])
    ]
    return Conversation(
        text=_text(_blocks(body.get("system")) + told),
        results=[_text(block.get("content")) for block in told if block["type"] == "tool_result"],
        tools=[tool["name"] for tool in body.get("tools", ())],
        body=body,
    )


def events(reply, conversation):
    unique = uuid.uuid4().hex
    if isinstance(reply, Use):
        block = {"type": "tool_use", "id": f"toolu_{unique}", "name": reply.tool, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}, "tool_use"
    else:
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}, "end_turn"
    message = {
        "id": f"msg_{unique}",
        "type": "message",
        "role": "assistant",
        "model": conversation.body["model"],
        "content": [],
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1},
    }
    for name, data in {
        "message_start": {"message": message},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": reason}, "usage": {"output_tokens": OUTPUT_TOKENS}},
        "message_stop": {},
    }.items():
        yield name, {"type": name, **data}
