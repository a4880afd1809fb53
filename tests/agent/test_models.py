"""Both wire formats, through the providers that an engine offers, against stand-in servers."""

import json
import logging
import socket
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from agent.stand_in_formats import FORMATS
from agent.stand_in_models import APIS, Cut, HttpError, Raw, Reply, Stall, StandInModel, Use
from stretto_agent.models import stretto_models
from stretto_hookspecs import Image, Message, ModelProfile, ModelRequest, Tool, Usage
from support import refusal

PROVIDERS = {provider.name: provider for provider in stretto_models()}
HELLO = Message(role="user", text="Hello")
READ = Tool(name="workspace.read_file", input_schema={"type": "object", "properties": {"path": {"type": "string"}}})
KEY = "sk-stand-in-0123456789"
chunk = FORMATS["openai"].chunk


@pytest.fixture(params=APIS)
def server(request):
    with StandInModel(request.param) as server:
        yield server


@pytest.fixture
def compatible():
    with StandInModel("openai") as server:
        yield server


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("stretto_agent.models.failures._FIRST_WAIT", 0.01)


def ask(server, *messages, key_env=None, settings=None, url=None, **keys):
    profile = ModelProfile(model="stand-in", base_url=url or server.url, key_env=key_env, settings=settings or {})
    return PROVIDERS[server.api].complete(ModelRequest(profile=profile, messages=messages or [HELLO], **keys))


def results(reply):
    return [Message(role="tool", text=f"result {n}", call_id=call.id) for n, call in enumerate(reply.message.calls)]


def test_a_reply_is_streamed_in_the_callers_thread(server):
    text, pieces = "你好, this reply comes in several pieces.", []
    reply = ask(
        server.then(text),
        Message(role="system", text="Be brief."),
        HELLO,
        settings={"max_tokens": 50, "temperature": 0.5},
        on_text=lambda piece: pieces.append((piece, threading.current_thread())),
    )
    assert reply.message == Message(role="assistant", text=text, calls=[])
    assert "".join(piece for piece, _ in pieces) == text and len(pieces) > 2
    assert {thread for _, thread in pieces} == {threading.current_thread()}
    assert (reply.usage, reply.attempts, reply.truncated) == (Usage(input_tokens=100, output_tokens=10), 1, False)
    (asked,) = server.requests
    assert (asked.system, asked.turns, asked.body["max_tokens"]) == ("Be brief.", [("user", "Hello")], 50)
    assert asked.body["temperature"] == 0.5


def test_a_compatible_server_gets_patterns_and_counts_as_words(server):
    word = {"type": "string", "description": "A word.", "pattern": "\\S", "minLength": 1, "maxLength": 20_000}
    properties = {"pattern": {"anyOf": [word, {"type": "null"}]}, "enum": {"type": "array", "maxItems": 9000}}
    properties["filter"] = {"type": "object", "default": {"maxItems": 5}}
    ask(server.then("Yes."), tools=[Tool(name="find", input_schema={"type": "object", "properties": properties})])
    sent = server.requests[0].tools["find"]["properties"]
    told = "A word. (pattern \\S, maxLength 20000)"
    assert sent["pattern"]["anyOf"][0] == {"type": "string", "minLength": 1, "description": told}
    assert (sent["enum"]["description"], sent["filter"]["default"]) == ("(maxItems 9000)", {"maxItems": 5})


def test_images_are_sent(server):
    ask(server.then("A cat."), replace(HELLO, images=[Image(content=b"\x89PNG..")]))
    assert server.requests[0].images == [("image/png", b"\x89PNG..")]


def test_calls_and_their_results_go_round_on_one_connection(server):
    server.then(["Reading.", Use("read_file", {"path": "a"}), Use("read_file", {"path": "b"})], "Done.")
    first = ask(server, tools=[READ])
    assert [(call.name, call.arguments) for call in first.message.calls] == [
        (READ.name, {"path": "a"}),
        (READ.name, {"path": "b"}),
    ]
    assert ask(server, HELLO, first.message, *results(first), tools=[READ]).message.text == "Done."
    assert server.requests[1].turns[1:] == [("assistant", "Reading."), ("tool", "result 0"), ("tool", "result 1")]
    assert server.connections == 1


def test_any_tool_name_comes_back_as_it_was_offered(server):
    tools = [Tool(name=name) for name in ("a.b__c", "a__b.c", "a_.b", "a._b", "文档.读", "文档.写", "x" * 90)]
    server.then(lambda asked: [Use(name) for name in asked.tools])
    assert [call.name for call in ask(server, tools=tools).message.calls] == [tool.name for tool in tools]


def test_missing_and_repeated_call_ids_are_replaced(server):
    twice = [Use("read_file", id="same"), Use("read_file", id="same"), Use("read_file", id="")]
    server.then(twice, twice, "Done.")
    history = [HELLO]
    for _ in range(3):
        reply = ask(server, *history, tools=[READ])
        history += [reply.message, *results(reply)]
    assert len({call.id for message in history for call in message.calls}) == 6


@pytest.mark.parametrize(
    "written",
    [
        '{"path": "a", "all": true,}',
        "{'path': 'a', 'all': True}",
        '```json\n{"path": "a", "all": true}\n```',
        json.dumps('{"path": "a", "all": true}'),
    ],
)
def test_arguments_that_are_nearly_json_are_read(compatible, written):
    (call,) = ask(compatible.then(Use("read_file", written)), tools=[READ]).message.calls
    assert (call.arguments, call.fault) == ({"path": "a", "all": True}, None)


def test_other_arguments_are_a_fault_to_tell_the_model(server):
    written = ['{"path": "a', "[1]", "read it", '{"n": NaN}', '{"n": "\\ud800"}', "{'n': {1}}", "[" * 5000]
    reply = ask(server.then([Use("read_file", text) for text in written], "Sorry."), tools=[READ])
    assert [(call.arguments, "one JSON object" in call.fault) for call in reply.message.calls] == [({}, True)] * 7
    assert ask(server, HELLO, reply.message, *results(reply), tools=[READ]).message.text == "Sorry."


def test_a_call_that_hit_the_length_limit_is_not_made_with_no_arguments(server):
    reply = ask(server.then(Reply(calls=[Use("read_file", "")], truncated=True)), tools=[READ])
    assert reply.truncated and "length limit" in reply.message.calls[0].fault


def piece(name=None, arguments="", **keys):
    return chunk({"tool_calls": [{"function": {"name": name, "arguments": arguments}, **keys}]})


@pytest.mark.parametrize(
    "events",
    [
        [piece("f", '{"n": 1}', index=0, id="a"), piece("g", '{"n": 2}', index=0, id="b")],
        [piece("f", '{"n": 1}', index=0), piece("g", '{"n": 2}', index=0)],
        [piece("f", '{"n":', id="a"), piece(None, "1}"), piece("g", '{"n": 2}', id="b")],
        [piece("f", '{"n":', index=0, id="a"), piece("f", "1}", index=0, id="a"), piece("g", {"n": 2}, index=1)],
        [piece("f", index=0), piece("g", index=1), piece(None, '{"n": 1}', index=0), piece(None, '{"n": 2}', index=1)],
    ],
    ids=["one index", "one index and no ids", "no index", "name repeated and an object", "interleaved"],
)
def test_calls_are_told_apart_however_a_server_numbers_them(compatible, events):
    reply = ask(compatible.then(Raw([*events, chunk({}, "stop")])), tools=[Tool(name="f"), Tool(name="g")])
    assert [(call.name, call.arguments) for call in reply.message.calls] == [("f", {"n": 1}), ("g", {"n": 2})]
    assert reply.usage == Usage()


def test_reasoning_is_kept_apart_and_given_back_after_a_restart(server):
    pieces = []
    server.then(Reply("Reading.", [Use("read_file")], reasoning="I should read the file first."), "Done.")
    reply = ask(server, tools=[READ], on_text=pieces.append)
    assert (reply.reasoning, "".join(pieces)) == ("I should read the file first.", "Reading.")
    saved = replace(reply.message, carried=json.loads(json.dumps(reply.message.carried)))
    ask(server, HELLO, saved, *results(reply), tools=[READ])
    sent = server.requests[1]
    assert "I should read" in json.dumps(sent.body) and sent.turns[1] == ("assistant", "Reading.")
    with StandInModel(next(api for api in APIS if api != server.api), "Done.") as other:
        ask(other, HELLO, saved, *results(reply), tools=[READ])
    assert "I should read" not in json.dumps(other.requests[0].body)


@pytest.mark.parametrize(
    "deltas",
    [
        [{"reasoning": "Hm."}, {"content": "Four."}],
        [{"content": "<think>Hm.</think>\n\nFour."}],
        [{"content": text} for text in ("\n<th", "ink>", "Hm.</", "think>", "\n\n", "Four.")],
    ],
)
def test_other_ways_of_sending_reasoning(compatible, deltas):
    pieces = []
    reply = ask(compatible.then(Raw([*map(chunk, deltas), chunk({}, "stop")])), on_text=pieces.append)
    assert (reply.reasoning, reply.message.text, "".join(pieces)) == ("Hm.", "Four.", "Four.")


def test_an_empty_reply_and_an_empty_result_leave_a_valid_history(server):
    server.then(["\n", Use("read_file")], "", "Done.")
    first = ask(server, tools=[READ])
    history = [HELLO, first.message, Message(role="tool", call_id=first.message.calls[0].id)]
    second = ask(server, *history, tools=[READ])
    assert second.message.text == ""
    assert ask(server, *history, second.message, HELLO, tools=[READ]).message.text == "Done."


@pytest.mark.parametrize("cleanly", [False, True])
def test_a_cut_stream_is_started_again(server, cleanly):
    pieces = []
    server.then(Cut(["Half", Use("read_file", {"path": "a"})], cleanly), "Whole.")
    reply = ask(server, tools=[READ], on_text=pieces.append)
    assert (reply.message.text, reply.message.calls, reply.attempts) == ("Whole.", [], 2)
    assert pieces == ["Half", None, "Whole."]


def test_a_stream_that_is_always_cut_is_an_error(server):
    server.always = Cut(cleanly=True)
    assert "tried 3 times" in refusal("model_unavailable", ask, server, settings={"max_retries": 2}).message


def test_it_backs_off_for_as_long_as_it_is_told(server):
    waits = []
    server.then(HttpError(429, retry_after=0.2), HttpError(500, retry_after=None), HttpError(529), "At last.")
    started = time.monotonic()
    assert ask(server, cancelled=lambda seconds: waits.append(seconds)).attempts == 4
    assert time.monotonic() - started >= 0.2 and max(waits) == pytest.approx(0.2, abs=0.1)


@pytest.mark.parametrize(
    ("error", "code", "words"),
    [
        (HttpError(429, retry_after=3600), "model_unavailable", "wait of 3600 seconds"),
        (HttpError(400, "Unknown\x1b[2J parameter"), "model_refused", "Unknown [2J parameter"),
        (HttpError(400, "prompt is too long: 9000 tokens > 8000 maximum"), "context_too_long", "9000"),
        (HttpError(400, "the request exceeds the available context size"), "context_too_long", "too long"),
        (HttpError(404), "model_not_set_up", "base URL"),
        (HttpError(401), "model_not_set_up", "key's variable"),
    ],
)
def test_what_another_try_cannot_mend_is_reported_at_once(server, error, code, words):
    assert words in refusal(code, ask, server.then(error)).message
    assert len(server.requests) == 1


def test_a_server_that_is_down(server):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{held.getsockname()[1]}/v1"
        assert url in refusal("model_unavailable", ask, server, url=url, settings={"max_retries": 1}).message


def test_silence_times_out(server):
    assert ask(server.then(Stall(), "Awake."), settings={"timeout": 0.5}).message.text == "Awake."


def test_cancelling_hangs_up(server):
    heard = threading.Event()
    refusal("cancelled", ask, server.then(Stall()), on_text=lambda _: heard.set(), cancelled=heard.wait)
    assert server.hung_up.wait(10)


def test_cancelling_ends_a_wait(server):
    refusal("cancelled", ask, server.then(HttpError(429, retry_after=100)), cancelled=lambda seconds: seconds > 50)


def test_only_the_profiles_own_key_is_sent(server, monkeypatch):
    for maker in ("OPENAI", "ANTHROPIC"):
        for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{maker}_{name}", "ambient")
        monkeypatch.setenv(f"{maker}_CUSTOM_HEADERS", "Authorization: ambient\nX-Gateway: ambient")
    monkeypatch.setenv("OWN_KEY", f"{KEY}\r\n")
    server.then("One.", "Two.")
    ask(server)
    ask(server, key_env="OWN_KEY")
    assert [asked.headers.get("authorization") for asked in server.requests] == [None, f"Bearer {KEY}"]
    assert "ambient" not in repr(server.requests)
    assert "OTHER_KEY is not set" in refusal("model_not_set_up", ask, server, key_env="OTHER_KEY").message


@pytest.mark.parametrize("status", [400, 401, 500])
def test_a_key_that_the_server_quotes_reaches_no_error_or_log(server, monkeypatch, caplog, status):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("OWN_KEY", KEY)
    with pytest.raises(Exception, match="stand-in at") as caught:
        ask(server.then(HttpError(status, f"Bad: {KEY}")), key_env="OWN_KEY", settings={"max_retries": 0})
    assert KEY not in "".join(traceback.format_exception(caught.value)) + caplog.text


def test_requests_run_side_by_side(server):
    together = threading.Barrier(4, timeout=20)
    server.always = lambda asked: (together.wait(), asked.last)[1]
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda text: ask(server, Message(role="user", text=text)).message.text, "abcd")
    assert list(replies) == list("abcd")


def test_the_cost_is_known_by_the_endpoints_address():
    from pydantic_ai.messages import ModelResponse
    from pydantic_ai.usage import RequestUsage

    from stretto_agent.models.completing import _usage

    def cost(url):
        response = ModelResponse([], usage=RequestUsage(input_tokens=1000, output_tokens=100), provider_url=url)
        return _usage(response, ModelProfile(model="gpt-4o")).cost_usd

    assert cost("https://api.openai.com/v1/") == pytest.approx(0.0035)
    assert cost("http://127.0.0.1:8080/v1/") is None


@pytest.mark.slow
def test_an_engine_imports_no_model_library_and_says_how_to_get_it():
    program = """
import sys
from stretto import Engine, StrettoError
from stretto_hookspecs import ModelProfile, ModelRequest
with Engine() as engine:
    assert not {"pydantic_ai", "openai", "anthropic", "stretto_agent.profiles"} & set(sys.modules)
    sys.modules["pydantic_ai"] = None
    try:
        engine.models["openai"].complete(ModelRequest(profile=ModelProfile(model="m"), messages=[]))
    except StrettoError as error:
        print(error)
"""
    assert 'pip install ".[agent]"' in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_silence_is_reported_and_tried_only_twice(server, monkeypatch):
    monkeypatch.setattr("stretto_agent.models.completing._SECONDS_BETWEEN_REPORTS", 0.1)
    server.always, told = Stall(), []
    error = refusal("model_unavailable", ask, server, settings={"timeout": 0.6}, on_wait=told.append)
    assert "silent for 0.6 seconds" in error.message and error.details["attempts"] == 2
    assert "has been silent" in told[0] and sum(text.startswith("Try 2") for text in told) == 1
