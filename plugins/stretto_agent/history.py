"""What a conversation's entries add up to. It does no I/O, so a replay and a live run cannot differ."""

from collections import deque
from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

from stretto_hookspecs import Message, ToolCall, Usage

Json = dict[str, Any]

_USAGE_KEYS = ("inputTokens", "outputTokens", "costUsd")
_REMEMBERED_STEPS = 8
_BYTES_PER_TOKEN = 4


def usage_as_json(usage: Usage) -> Json:
    return {key: amount for key, amount in zip(_USAGE_KEYS, astuple(usage), strict=True) if amount is not None}


def usage_from_json(sums: Mapping[str, Any]) -> Usage:
    return Usage(
        input_tokens=sums.get("inputTokens"), output_tokens=sums.get("outputTokens"), cost_usd=sums.get("costUsd")
    )


def add_usage(sums: Json, more: Mapping[str, Any]) -> None:
    for key, amount in more.items():
        sums[key] = sums.get(key, 0) + amount


def tokens_in(*messages: Message) -> int:
    """An estimate."""
    texts = (message.text + "".join(str(call.arguments) for call in message.calls) for message in messages)
    return sum(len(text.encode(errors="replace")) // _BYTES_PER_TOKEN + 1 for text in texts)


class History:
    def __init__(self) -> None:
        self.opening: Json = {}
        #: What the model is sent, after the system prompt, and about how many tokens a request takes.
        self.messages: list[Message] = []
        self.size = 0
        #: The calls that have no result yet, and the last entry about the first of them.
        self.pending: list[ToolCall] = []
        self.stage: str | None = None
        self.stage_data: Json = {}
        self.usage: Json = {}
        self.plan: list[Json] = []
        self.was_truncated = False
        self.start_request(None)

    def start_request(self, request: Message | None) -> None:
        """Limits, warnings and loaded skills last for one task, or one message of the person."""
        self.request = request
        self.steps = self.tokens = 0
        #: Failed calls in a row, and replies in a row that should not have been the last.
        self.failures = self.stalls = 0
        #: For each of the last steps, the fingerprints of its calls and results.
        self.recent: deque[list[str]] = deque(maxlen=_REMEMBERED_STEPS)
        #: The step after which it was told that it repeats itself.
        self.warned_at: int | None = None
        #: The loaded skills that have `allowed-tools`.
        self.skills: list[str] = []

    @property
    def has_last_word(self) -> bool:
        return bool(self.messages) and self.messages[-1].role == "assistant" and not self.pending

    def apply(self, type: str, data: Json) -> None:
        match type:
            case "opened":
                self.opening, self.plan, self.request = data, [], None
            case "user":
                self.start_request(self._add(Message(role="user", text=data["text"])))
            case "assistant":
                self._take_reply(data)
            case "tool_start" | "question" | "approval":
                self.stage, self.stage_data = type, data
            case "tool_end":
                self._take_result(data)
            case "note":
                self._take_note(data)
            case "plan":
                self.plan = data["steps"]
            case "skill" if data["allowedTools"] is not None:
                self.skills.append(data["name"])
            case "summary":
                self._take_summary(data)

    def _add(self, message: Message) -> Message:
        self.messages.append(message)
        self.size += tokens_in(message)
        return message

    def _count(self, usage: Json) -> int:
        add_usage(self.usage, usage)
        tokens: int = usage.get("inputTokens", 0) + usage.get("outputTokens", 0)
        self.tokens += tokens
        return tokens

    def _take_reply(self, data: Json) -> None:
        self.pending = [ToolCall(**call) for call in data["calls"]]
        self._add(Message(role="assistant", text=data["text"], calls=tuple(self.pending), carried=data["carried"]))
        if told := self._count(data["usage"]):
            self.size = told
        else:
            self.tokens += self.size
        self.steps += 1
        self.was_truncated = data["truncated"]
        if self.pending:
            self.stalls = 0
            self.recent.append([])

    def _take_result(self, data: Json) -> None:
        self._add(Message(role="tool", text=data["text"], call_id=self.pending.pop(0).id))
        self.stage, self.stage_data = None, {}
        self.failures = 0 if data["success"] else self.failures + 1
        self.recent[-1].append(data["fingerprint"])

    def _take_note(self, data: Json) -> None:
        self._add(Message(role="user", text=data["text"]))
        if data["reason"] == "loop":
            self.warned_at, self.failures = self.steps, 0
        elif data["reason"] == "plan":
            self.failures = 0
        else:
            self.stalls += 1

    def _take_summary(self, data: Json) -> None:
        self._count(data["usage"])
        kept = self.messages[len(self.messages) - data["kept"] :]
        request = [self.request] if self.request and not any(message is self.request for message in kept) else []
        self.messages = [*request, Message(role="user", text=data["text"]), *kept]
        self.size = tokens_in(*self.messages)
