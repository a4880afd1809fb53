"""A condition's baseline as pending work."""

import threading

import pytest

from stretto_hookspecs import Condition, ConditionResult, hookimpl
from support import eventually, gate, par, refusal, seq, task

ROLES = {"reader": "---\nwrites: []\n---\nYou read."}


class Unchanged(Condition):
    name, slow_baseline = "unchanged", True

    def __init__(self, error=None):
        self.may_end, self.error, self.taken = threading.Event(), error, 0

    def baseline(self, request):
        assert self.may_end.wait(30)
        if self.error:
            raise self.error
        self.taken += 1
        return sorted(request.work.source_files())

    def check(self, request):
        return ConditionResult(status="met" if request.baseline == ["old.txt"] else "unmet")

    @hookimpl
    def stretto_conditions(self):
        return [self]


def start(bench, condition):
    bench.reopen(plugins=[condition], installed=False)
    bench.source.mkdir()
    (bench.source / "old.txt").write_text("Old.")
    root = seq(par("write", task("read", role="reader")), gate({"type": "unchanged"}))
    return bench.start(root, roles=ROLES)


def test_tasks_that_may_write_wait_for_it_and_the_check_gets_it(bench):
    condition = Unchanged()
    assert [ready["nodeId"] for ready in start(bench, condition)["tasks"]] == ["read"]
    assert "baseline" in refusal("role_busy", bench.dispatch, "write").message
    assert bench.ok("read", "reader")["type"] == "wait"
    condition.may_end.set()
    eventually(lambda: bench.ready() == ["write"])
    bench.reopen(plugins=[condition], installed=False)
    (bench.source / "new.txt").write_text("New.")
    bench.ok("write")
    assert (bench.settled()["type"], condition.taken) == ("completed", 1)


@pytest.mark.parametrize("error", [RuntimeError("no runner")])
def test_one_that_fails_never_opens_the_gate(bench, error):
    condition = Unchanged(error)
    condition.may_end.set()
    start(bench, condition)
    eventually(lambda: "write" in bench.ready())
    bench.ok("read", "reader")
    bench.ok("write")
    assert bench.settled()["type"] == "decide"
    assert "no runner" in bench.node("gate")["note"]
