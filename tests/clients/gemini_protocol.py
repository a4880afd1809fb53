"""Google's streamGenerateContent, as far as a scripted model needs it."""

from clients.scripted_model import Conversation, Use

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10


def parse(body):
    messages = [body.get("systemInstruction") or {}, *body["contents"]]
    told = [part for message in messages if message.get("role") != "model" for part in message.get("parts", ())]
    responses = (part["functionResponse"]["response"] for part in told if "functionResponse" in part)
    return Conversation(
        text="\n".join(part["text"] for part in told if "text" in part),
        results=["\n".join(map(str, response.values())) for response in responses],
        tools=[tool["name"] for group in body.get("tools", ()) for tool in group.get("functionDeclarations", ())],
        body=body,
    )


def events(reply, conversation):
    part = (
        {"functionCall": {"name": reply.tool, "args": reply.arguments}} if isinstance(reply, Use) else {"text": reply}
    )
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    yield None, {"candidates": [candidate], "usageMetadata": {**usage, "totalTokenCount": sum(usage.values())}}
