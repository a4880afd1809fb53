"""Asks a model for one object, and has it mend the object until it is acceptable."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from stretto_hookspecs import Call, Message, ModelReply, StrettoError, Tool, Usage

from ..models.arguments import read_object
from ..profiles import Model

Form = TypeVar("Form", bound=BaseModel)
Made = TypeVar("Made")

#: MCP clients give up on a longer call.
_PAGED_SECONDS = 40
_MOST_FAULTS_TOLD = 12
_CUT_OFF = "The reply was too long for the profile's max_tokens."


class Faults(Exception):
    """What the model must mend."""

    def __init__(self, faults: Sequence[str]) -> None:
        self.faults = [fault[:600] for fault in faults[:_MOST_FAULTS_TOLD]]


@dataclass(frozen=True)
class Outcome(Generic[Made]):
    made: Made
    attempts: int
    usage: dict[str, float]


def ask_for(
    call: Call,
    model: Model,
    *,
    noun: str,
    form: type[Form],
    instructions: str,
    request: str,
    accept: Callable[[Form], Made],
    attempts: int,
) -> Outcome[Made]:
    """`accept` raises Faults, or returns what the object is wanted for."""
    tool = Tool(name=f"submit_{noun}", description=f"Hand in the whole {noun}.", input_schema=_schema(form))
    messages = [Message(role="system", text=instructions), Message(role="user", text=request)]
    deadline = time.monotonic() + (_PAGED_SECONDS if call.paged else float("inf"))
    used: list[Usage] = []
    faults: list[str] = []
    for attempt in range(1, attempts + 1):
        reply = _reply(call, model, messages, tool, deadline)
        used.append(reply.usage)
        try:
            return Outcome(accept(_read(reply, form, tool)), attempt, _total(used))
        except Faults as found:
            faults = found.faults
        told = "\n".join([f"The {noun} was not accepted. Mend this, and call {tool.name} with all of it:", *faults])
        answers = [Message(role="tool", text=told, call_id=made.id) for made in reply.message.calls]
        # Only the latest try is kept, so that a small context window holds any number of them.
        messages[2:] = [reply.message, *(answers or [Message(role="user", text=told)])]
    raise StrettoError(
        "invalid_plan" if noun == "plan" else "invalid_pack",
        f'The model "{model.name}" wrote no valid {noun} in {attempts} tries, and nothing was saved. The last one\'s '
        f"faults: {' '.join(faults[:3])} Say more exactly what you want, or choose a stronger model.",
        {"usage": _total(used)},
    )


def _reply(call: Call, model: Model, messages: Sequence[Message], tool: Tool, deadline: float) -> ModelReply:
    work = call.work

    def cancelled(wait: float) -> bool:
        return work.cancelled(max(0, min(wait, deadline - time.monotonic()))) or time.monotonic() >= deadline

    try:
        return model.complete(messages, [tool], on_wait=logging.getLogger("stretto").warning, cancelled=cancelled)
    except StrettoError as error:
        if error.code != "cancelled" or time.monotonic() < deadline:
            raise
        how = "Choose a faster one, or use the command line or an unpaged call, which wait for as long as it takes."
        raise StrettoError("timeout", f'The model "{model.name}" took over {_PAGED_SECONDS} seconds. {how}') from None


def _read(reply: ModelReply, form: type[Form], tool: Tool) -> Form:
    message = reply.message
    made = next((made for made in message.calls if made.name == tool.name), None)
    if made and made.fault:
        raise Faults([made.fault])
    try:
        # A model that calls no tools may still write the object.
        written = (
            made.arguments if made else read_object(message.text[message.text.find("{") :].rpartition("}")[0] + "}")
        )
    except ValueError:
        raise Faults([_CUT_OFF if reply.truncated else f"{tool.name} was not called."]) from None
    try:
        return form.model_validate(written)
    except ValidationError as error:
        raise Faults([f'"{".".join(map(str, item["loc"]))}": {item["msg"]}.' for item in error.errors()]) from None


def _schema(form: type[BaseModel]) -> dict[str, Any]:
    """Without `$ref`, which many compatible servers do not follow."""
    schema = form.model_json_schema()
    definitions = schema.pop("$defs", {})

    def flat(whole: dict[str, Any]) -> dict[str, Any]:
        copy: dict[str, Any] = json.loads(json.dumps(whole), object_hook=inline)
        return copy

    def inline(part: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in part:
            return flat(definitions[part["$ref"].rpartition("/")[2]])
        # A "title" that is an object is a property of that name.
        return {key: value for key, value in part.items() if key != "title" or isinstance(value, dict)}

    return flat(schema)


def _total(used: Sequence[Usage]) -> dict[str, float]:
    each: dict[str, list[float | None]] = {
        "inputTokens": [usage.input_tokens for usage in used],
        "outputTokens": [usage.output_tokens for usage in used],
        "costUsd": [usage.cost_usd for usage in used],
    }
    return {key: sum(filter(None, values)) for key, values in each.items() if None not in values}
