"""One reply from an endpoint: streamed, tried again where that may help, and given up when it is not wanted."""

import asyncio
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, cast

import genai_prices
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ContentFilterError
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings

from stretto_hookspecs import ModelProfile, ModelReply, ModelRequest, StrettoError, Usage

from . import clients, messages
from .failures import CutStream, Silence, judge

_RETRIES = 5
#: A model may think for minutes before its first word. Such a wait is dear, so it is repeated only once.
_SILENT_SECONDS, _SILENT_TRIES = 300, 2
_SECONDS_BETWEEN_REPORTS = 30
#: An endpoint that asks for a longer wait is reported instead.
_MOST_PATIENCE = 120
_SECONDS_BETWEEN_LOOKS = 0.05


def complete(api: str, request: ModelRequest) -> ModelReply:
    key = clients.key_of(request.profile)
    model, loop = clients.connect(api, request.profile, key)
    settings = dict(request.profile.settings)
    retries = settings.pop("max_retries", _RETRIES)
    timeout = settings.pop("timeout", _SILENT_SECONDS)
    history = messages.history(api, request.messages)
    parameters = ModelRequestParameters(function_tools=messages.definitions(request))
    attempt, silences, wait = 0, 0, 0.0
    while True:
        _pause(request, wait)
        attempt += 1
        # The callbacks run in the caller's thread, where a slow one holds up no other request.
        pieces: SimpleQueue[str | None] = SimpleQueue()
        stream = _stream(model, history, settings, parameters, pieces.put)
        future = asyncio.run_coroutine_threadsafe(stream, loop)
        future.add_done_callback(lambda _, pieces=pieces: pieces.put(None))  # type: ignore[misc]
        try:
            shown, is_over = _forward(pieces, request, timeout)
        finally:
            future.cancel()
        if (error := future.exception() if is_over else Silence(f"{timeout:g}")) is None:
            return _reply(api, future.result(), request, attempt)
        failure = judge(error, request.profile, key)
        wait = failure.wait(attempt)
        silences += not is_over
        if not failure.transient or attempt > retries or wait > _MOST_PATIENCE or silences == _SILENT_TRIES:
            tried = f" It was tried {attempt} times." if attempt > 1 else ""
            asked = f" It asks for a wait of {wait:.0f} seconds." if failure.retry_after else ""
            raise StrettoError(failure.code, failure.message + tried + asked, {"attempts": attempt})
        if shown and request.on_text:
            request.on_text(None)
        if request.on_wait:
            request.on_wait(f"Try {attempt + 1} follows in {wait:.0f} s. {failure.message}")


async def _stream(
    model: Model,
    history: list[ai.ModelMessage],
    settings: dict[str, Any],
    parameters: ModelRequestParameters,
    show: Callable[[str], None],
) -> ai.ModelResponse:
    clients.on_send.set(lambda: show(""))
    async with model_request_stream(
        model,
        history,
        model_settings=cast(ModelSettings, settings),
        model_request_parameters=parameters,
        instrument=False,
    ) as stream:
        async for event in stream:
            if isinstance(event, ai.PartDeltaEvent) and isinstance(event.delta, ai.TextPartDelta):
                show(event.delta.content_delta)
            elif isinstance(event, ai.PartStartEvent) and isinstance(event.part, ai.TextPart):
                show(event.part.content)
            else:
                show("")  # Reasoning or a call: nothing to show, but a sign of life.
        response = stream.get()
    details = response.provider_details or {}
    if response.finish_reason == "content_filter":
        raise ContentFilterError(details.get("refusal") or "its content filter stopped the reply")
    if response.finish_reason == "error" or not (response.finish_reason or details.get("finish_reason")):
        raise CutStream("the stream ended early")
    return response


def _forward(pieces: SimpleQueue[str | None], request: ModelRequest, timeout: float) -> tuple[bool, bool]:
    """Pass the text on. Returns whether there was any, and whether the stream ended, as opposed to falling silent."""
    shown, next_look = False, time.monotonic() + _SECONDS_BETWEEN_LOOKS
    # The time that the SDK takes to get the request out is not the endpoint's.
    heard_at, reports = float("inf"), 0
    while True:
        try:
            piece = pieces.get(timeout=_SECONDS_BETWEEN_LOOKS)
            heard_at, reports = time.monotonic(), 0
        except Empty:
            piece = ""
            if (silence := time.monotonic() - heard_at) >= timeout:
                return shown, False
            if request.on_wait and silence >= _SECONDS_BETWEEN_REPORTS * 2**reports:
                reports += 1
                request.on_wait(f"{request.profile.model} has been silent for {silence:.0f} s, of at most {timeout:g}.")
        if piece is None:
            return shown, True
        if (piece := piece if shown else piece.lstrip("\n")) and request.on_text:
            request.on_text(piece)
            shown = True
        if (now := time.monotonic()) >= next_look:
            _pause(request, 0)
            next_look = now + _SECONDS_BETWEEN_LOOKS


def _pause(request: ModelRequest, seconds: float) -> None:
    until = time.monotonic() + seconds
    while True:
        left = max(until - time.monotonic(), 0)
        if request.cancelled and request.cancelled(left):
            raise StrettoError("cancelled", f"The request to {request.profile.model} was cancelled.")
        if (left := until - time.monotonic()) <= 0:
            return
        # `cancelled` may return before its time.
        time.sleep(min(left, _SECONDS_BETWEEN_LOOKS))


def _reply(api: str, response: ai.ModelResponse, request: ModelRequest, attempts: int) -> ModelReply:
    return ModelReply(
        message=messages.answer(api, response, request),
        reasoning=(response.thinking or "").strip(),
        usage=_usage(response, request.profile),
        truncated=response.finish_reason == "length",
        attempts=attempts,
    )


def _usage(response: ai.ModelResponse, profile: ModelProfile) -> Usage:
    used = response.usage
    if not (used.input_tokens or used.output_tokens):
        return Usage()
    try:
        # By the address, so that a local server which borrows a model's name is not given its price.
        price = genai_prices.calc_price(used, profile.model, provider_api_url=response.provider_url or "")
        cost = float(price.total_price)
    except (LookupError, ValueError):
        cost = None
    return Usage(input_tokens=used.input_tokens, output_tokens=used.output_tokens, cost_usd=cost)
