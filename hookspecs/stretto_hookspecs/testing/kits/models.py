"""The contract of model APIs."""

import json
import logging
import socket
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, ClassVar

import pytest

from ... import Message, ModelApi, ModelProfile, ModelReply, ModelRequest, StrettoError, Tool
from .base import NamedContract, in_background, needs, outcome_of

_KEY, _VARIABLE = "sk-contract-0123456789", "CONTRACT_MODEL_KEY"
_CODES = ("model_not_set_up", "model_unavailable", "model_refused", "context_too_long", "cancelled")
_TOOL = Tool(name="notes.read", input_schema={"type": "object", "properties": {"title": {"type": "string"}}})
_ASK = [Message(role="system", text="Be brief."), Message(role="user", text='Read the note "笔记".')]


def _complete(provider: ModelApi, profile: ModelProfile, **keys: Any) -> ModelReply:
    request = ModelRequest(**{"profile": profile, "messages": _ASK, **keys})
    return outcome_of(in_background(lambda: provider.complete(request)), "`complete` did not return.")


@contextmanager
def _refusing_endpoint(received: list[str]) -> Iterator[ModelProfile]:
    """It keeps each request, and refuses it with a message that quotes the key, as some services do."""

    class StandIn(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            received.append(f"{self.path}\n{self.headers}\n{body.decode(errors='replace')}")
            reply = json.dumps({"error": {"message": f"The key {_KEY} is not valid."}}).encode()
            self.send_response(401)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            yield ModelProfile(model="sample", base_url=url, key_env=_VARIABLE, settings={"max_retries": 0})
        finally:
            server.shutdown()


class ModelContract(NamedContract):
    """A model API streams what it returns, stops when cancelled, and fails with a known code and without the key."""

    hook = "stretto_models"
    #: A method that returns the profile of an endpoint which answers with text, such as a stand-in that it starts.
    talking: ClassVar[Callable[[Any], ModelProfile] | None] = None
    #: The same for one that calls the first tool that it is offered, and answers a tool's result with text.
    calling: ClassVar[Callable[[Any], ModelProfile] | None] = None

    @pytest.fixture
    def dead(self) -> Iterator[ModelProfile]:
        """A profile for a port that is held and not listened on, so a request to it reaches nobody."""
        with socket.socket() as held:
            held.bind(("127.0.0.1", 0))
            url = f"http://127.0.0.1:{held.getsockname()[1]}"
            yield ModelProfile(model="sample", base_url=url, settings={"max_retries": 0})

    def test_a_request_that_is_already_cancelled_is_refused(self, provider: ModelApi, dead: ModelProfile) -> None:
        with pytest.raises(StrettoError) as caught:
            _complete(provider, dead, cancelled=lambda wait: True)
        assert caught.value.code == "cancelled"

    def test_a_missing_key_is_named(self, provider: ModelApi, dead: ModelProfile) -> None:
        with pytest.raises(StrettoError, match=_VARIABLE) as caught:
            _complete(provider, replace(dead, key_env=_VARIABLE))
        assert caught.value.code == "model_not_set_up"

    def test_a_dead_endpoint_gives_a_known_code_and_no_key(
        self, provider: ModelApi, dead: ModelProfile, monkeypatch: pytest.MonkeyPatch, caplog: pytest.LogCaptureFixture
    ) -> None:
        monkeypatch.setenv(_VARIABLE, _KEY)
        caplog.set_level(logging.DEBUG)
        with pytest.raises(StrettoError) as caught:
            _complete(provider, replace(dead, key_env=_VARIABLE))
        assert caught.value.code in _CODES
        told = [*traceback.format_exception(caught.value), json.dumps(caught.value.to_dict()), caplog.text]
        assert _KEY not in "".join(told), "The key is in the error or in the log."

    def test_it_sends_the_system_message_and_keeps_the_key_out_of_a_refusal(
        self, provider: ModelApi, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        monkeypatch.setenv(_VARIABLE, _KEY)
        received: list[str] = []
        with _refusing_endpoint(received) as profile, pytest.raises(StrettoError) as caught:
            _complete(provider, profile)
        asked = [request for request in received if "Read the note" in request]
        if not asked:
            pytest.skip("It did not post the conversation as text to the profile's `base_url`.")
        assert _ASK[0].text in asked[0], "It drops the system message, which holds the role's instructions."
        assert _KEY not in json.dumps(caught.value.to_dict()), "Its error quotes the endpoint, and with that the key."

    @needs("talking")
    def test_the_pieces_add_up_to_the_reply(self, provider: ModelApi) -> None:
        assert self.talking
        pieces: list[str] = []
        reply = _complete(
            provider, self.talking(), on_text=lambda piece: pieces.clear() if piece is None else pieces.append(piece)
        )
        assert reply.message.role == "assistant" and reply.message.text
        assert "".join(pieces) == reply.message.text

    @needs("calling")
    def test_a_call_can_be_stored_and_answered(self, provider: ModelApi) -> None:
        assert self.calling
        profile = self.calling()
        message = _complete(provider, profile, tools=[_TOOL]).message
        assert {call.name for call in message.calls} == {_TOOL.name}, "A call names its tool as it was offered."
        ids = [call.id for call in message.calls]
        assert all(ids) and len(set(ids)) == len(ids), "Each call has an id of its own."
        json.dumps([call.arguments for call in message.calls], allow_nan=False)
        stored = replace(message, carried=json.loads(json.dumps(message.carried, allow_nan=False)))
        results = [Message(role="tool", text="It is empty.", call_id=id) for id in ids]
        assert _complete(provider, profile, messages=[*_ASK, stored, *results], tools=[_TOOL]).message.text
