"""A call that got no answer is not followed by another of its tool, until a person allows that."""

import subprocess
import sys
import threading

import pytest

from bridge.stand_ins import StandIn
from stretto import Caller
from stretto_hookspecs import Tool, ToolResult
from support import refusal

TOOLS = {"bank": ["pay", "mail", Tool(name="put", idempotent=True)]}


def failing_once(failure):
    def answer(request):
        if len(bank.requests) > 1:
            return "paid"
        if isinstance(failure, Exception):
            raise failure
        return failure

    bank = StandIn("bank", TOOLS, answer=answer)
    return bank


@pytest.mark.parametrize("failure", [ToolResult(error="Gone.", may_have_run=True), TimeoutError(), BrokenPipeError()])
def test_the_next_call_waits_for_a_person(open_with, failure):
    bench = open_with(bank := failing_once(failure))
    assert bench.use("bank.pay", {"sum": 5})["mayHaveRun"]
    assert bench.use("bank.mail")["success"]
    for confirmed in (False, True):
        asked = refusal("needs_approval", bench.use, "bank.pay", {"sum": "5"}, repeatable=True).details
        assert '{"sum": 5}' in asked["warning"] and len(bank.requests) == 2
        bench.person("request_confirm", request_id=asked["requestId"], confirmed=confirmed)
        assert bench.use("bank.pay", {"sum": "5"})["success"] == confirmed
    assert bench.use("bank.pay")["success"]


@pytest.mark.parametrize(
    ("tool", "failure"),
    [("put", TimeoutError()), ("pay", ToolResult(error="No funds.")), ("pay", ConnectionRefusedError())],
)
def test_a_safe_tool_or_a_plain_failure_asks_nobody(open_with, tool, failure):
    bench = open_with(failing_once(failure))
    assert "mayHaveRun" not in bench.use(f"bank.{tool}")
    assert bench.use(f"bank.{tool}")["success"]


def test_outside_a_project_it_binds_the_session(open_with):
    engine = open_with(failing_once(TimeoutError())).engine

    def pay(session):
        return engine.call("tool_call", {"tool": "bank.pay"}, caller=Caller(session=session))

    assert pay("one")["mayHaveRun"] and pay("two")["success"]
    assert "may have run" in refusal("needs_approval", pay, "one").message


def test_calls_that_are_still_running_hold_up_no_other(open_with):
    together = threading.Barrier(8, timeout=60)
    bench = open_with(StandIn("bank", TOOLS, answer=lambda request: together.wait()))
    results = bench.call("tool_batch", bench.worker, calls=[{"tool": "bank.pay"}] * 8)["results"]
    assert [result["error"] for result in results] == [None] * 8


_PAYING = """
import sys
from stretto import Engine
from stretto_hookspecs import Tool, ToolSource
from stretto_hookspecs.testing.sandbox import plugin_of

class Bank(ToolSource):
    name = "bank"
    def tools(self, request):
        return [Tool(name="pay")]
    def call(self, request):
        print("paying", flush=True)
        sys.stdin.read()

with Engine(data_dir=sys.argv[1], plugins=[plugin_of(stretto_tools=[Bank()])]) as engine:
    engine.call("tool_call", {"project_name": "p", "tool": "bank.pay"}, paged=False)
"""


@pytest.mark.slow
def test_the_call_of_another_process_counts_once_that_is_killed(open_with):
    bench = open_with(StandIn("bank", TOOLS))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", _PAYING, bench.data], **pipes) as other:
        try:
            assert other.stdout.readline() == "paying\n"
            assert bench.use("bank.pay")["success"]
        finally:
            other.kill()
    assert "may have run" in refusal("needs_approval", bench.use, "bank.pay").message
