"""OpenAI's Responses API as Codex speaks it, as far as a scripted model needs it.

A tool is named `namespace.name` if it has a namespace. A `Use` whose arguments are a text calls a free-form tool.
"""

import json

from clients.scripted_model import Conversation, Use

USAGE = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or ())


def _names(tools, prefix=""):
    for tool in tools:
        if tool["type"] == "namespace":
            yield from _names(tool["tools"], f"{tool['name']}.")
        else:
            yield prefix + tool.get("name", tool["type"])


def parse(body):
    items = body["input"]
    told = [_text(item["content"]) for item in items if "content" in item and item.get("role") != "assistant"]
    added = [tool for item in items if item.get("type") == "additional_tools" for tool in item["tools"]]
    return Conversation(
        text="\n".join([body.get("instructions", ""), *told]),
        results=[_text(item["output"]) for item in items if "output" in item],
        tools=list(_names([*body.get("tools", ()), *added])),
        body=body,
    )


def _item(reply, conversation):
    if not isinstance(reply, Use):
        return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    namespace, _, name = reply.tool.rpartition(".")
    call = {"call_id": f"call{len(conversation.results)}", "name": name, "namespace": namespace or None}
    if isinstance(reply.arguments, str):
        return {"type": "custom_tool_call", **call, "input": reply.arguments}
    return {"type": "function_call", **call, "arguments": json.dumps(reply.arguments)}


def events(reply, conversation):
    for name, data in {
        "response.created": {"response": {"id": "response"}},
        "response.output_item.done": {"item": _item(reply, conversation)},
        "response.completed": {"response": {"id": "response", "usage": USAGE}},
    }.items():
        yield name, {"type": name, **data}
