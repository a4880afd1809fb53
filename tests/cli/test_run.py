import signal
import sys

import psutil
import pytest

from support import approved, eventually, gate, goto, par, seq, task
from tests_plugin.playing import Play

pytestmark = pytest.mark.slow

# A stand-in for an agent. The name of its node tells it how to behave.
STAND_IN_AGENT = """
import json, os, subprocess, sys, time
from pathlib import Path

node, task = os.environ["STRETTO_NODE"], json.loads(Path(os.environ["STRETTO_TASK"]).read_text())
Path(f"{node}.part").write_text(str(os.getpid()))
Path(f"{node}.part").replace(f"{node}.pid")
awaited = {"left": "right.pid", "right": "left.pid", "slow": "go"}.get(node)
while awaited and not Path(awaited).exists():
    time.sleep(0.02)
if node == "curious" and not task["answers"]:
    report = {"dispatch_id": os.environ["STRETTO_DISPATCH"], "question": "Which colour?"}
    subprocess.run([Path(sys.executable).with_name("stretto"), "call", "dispatch_report", json.dumps(report)])
print(f"# Draft {task['attempt']}")
sys.exit(node == "broken")
"""
AGENT = ["--", sys.executable, "-c", STAND_IN_AGENT]
REVIEWED = seq(task("write", outputs=["prd"]), gate(approved("prd"), "build", goto("write", 3)), id="reviewed")
PRD = {"prd": {"format": "md", "review": True}}


def test_it_starts_an_iteration_and_runs_branches_at_once(cli, bench):
    bench.init(seq(par("left", "right"), "last"))
    said = cli("run", "p", "做一个 list", *AGENT).out
    assert said.index("left completed") < said.index("last given to dev") < said.index("iter-1 completed")
    assert "\x1b" not in said
    assert bench.status()["request"] == "做一个 list"
    assert "iter-1 is complete" in cli("run", "p", *AGENT).out
    assert list(bench.status()["contexts"]) == ["iter-1"]


def test_jobs_bounds_the_agents_at_once(cli, bench):
    bench.init(par("a", "b"))
    cli("run", "p", "--jobs", "0", *AGENT, status=2)
    cli("run", "p", "--jobs", "1", *AGENT)
    types = [event["type"] for event in bench.events("dispatch.opened", "dispatch.ended")]
    assert types == ["dispatch.opened", "dispatch.ended"] * 2


def test_a_failed_run_exits_1_with_the_way_on(cli, bench):
    bench.init(seq("broken"))
    said = cli("run", "p", *AGENT, status=1).out
    assert "broken failed" in said
    assert "stretto decide p retry" in said


def test_another_request_or_workflow_is_refused_while_a_run_is_open(cli, bench):
    bench.start(seq("a"))
    before = bench.events()
    assert "Carry on with `stretto run p`" in cli("run", "p", "More", *AGENT, status=1).err
    assert "no other workflow" in cli("run", "p", "--workflow", "dev", *AGENT, status=1).err
    assert bench.events() == before


@pytest.mark.parametrize(
    ("words", "problem"),
    [([], "has no agent"), (["--agent", "nobody"], 'no agent "nobody"'), (["--", "./missing"], "missing")],
)
def test_a_problem_with_the_agent_is_shown_and_costs_nothing(cli, bench, words, problem):
    bench.start(seq("a"))
    assert problem in cli("run", "p", *words, status=1).err
    cli("run", "p", *AGENT)
    assert bench.retries("a") == 0


def test_without_a_terminal_it_exits_3_saying_what_is_needed(cli, bench):
    bench.init(REVIEWED, artifacts=PRD)
    assert "Review prd, revision 1.\n  stretto approve p prd" in cli("run", "p", *AGENT, status=3).out
    cli("approve", "p", "prd", "--yes")
    cli("pause", "p", "--yes")
    assert "stretto resume p" in cli("run", "p", *AGENT, status=3).out
    cli("resume", "p", "--yes")
    assert "build completed" in cli("run", "p", *AGENT).out


def test_an_unset_command_needs_a_person(cli, bench):
    bench.init(seq("a", gate({"type": "command", "name": "lint"})))
    assert "stretto config p commands.lint -- PROGRAM" in cli("run", "p", *AGENT, status=3).out
    cli("config", "p", "commands.lint", "--yes", "--", sys.executable, "-c", "pass")
    assert "gate passed" in cli("run", "p", *AGENT).out


def test_wait_keeps_it_going_until_the_person_has_acted(spawn, bench):
    bench.init(REVIEWED, artifacts=PRD)
    process = spawn("run", "p", "--wait", *AGENT, terminal=False)
    process.expect("stretto approve p prd")
    bench.approve("prd")
    assert process.finish() == 0


def test_on_a_terminal_it_asks_while_other_branches_go_on(spawn, bench):
    bench.init(par(REVIEWED, seq("slow", "after", id="other")), artifacts=PRD)
    process = spawn("run", "p", *AGENT)
    process.expect("Approve revision 1 of prd?")
    (bench.source / "go").touch()
    eventually(lambda: bench.statuses("after") == ["completed"])
    process.type("n\n")
    process.reply("What should change?", "More.")
    process.expect("+# Draft 2")
    process.reply("Approve revision 2 of prd?", "y")
    assert process.finish() == 0
    assert [event["data"]["channel"] for event in bench.events("artifact.judged")] == ["terminal"] * 2


def test_on_a_terminal_it_asks_for_answers_and_decisions(spawn, bench):
    bench.init(seq("curious", task("broken", onFailed=goto("broken", 0, "help"))), floatingNodes=[task("help")])
    process = spawn("run", "p", *AGENT)
    process.reply("Your answer", "Blue")
    process.reply("What now?", "s")
    assert process.finish() == 0
    assert bench.events("request.closed")[0]["data"]["reply"] == "Blue"
    assert bench.node("broken")["waived"]


def test_typing_ahead_and_silence_approve_nothing(spawn, bench):
    bench.init(REVIEWED, artifacts=PRD)
    process = spawn("run", "p", *AGENT)
    process.type("y\n")
    process.reply("Approve revision 1 of prd?", "")
    assert process.finish() == 3
    assert bench.events("artifact.judged") == []


def test_a_question_that_is_settled_elsewhere_goes_away(spawn, bench):
    bench.init(REVIEWED, artifacts=PRD)
    process = spawn("run", "p", *AGENT)
    process.expect("Approve revision 1 of prd?")
    bench.approve("prd")
    assert process.finish() == 0


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_the_agents_and_the_next_run_carries_on(cli, spawn, bench, number, status):
    bench.init(seq("first", "slow"))
    process = spawn("run", "p", *AGENT, terminal=False)
    eventually((bench.source / "slow.pid").exists)
    agent = psutil.Process(int((bench.source / "slow.pid").read_text()))
    process.popen.send_signal(number)
    assert process.finish() == status
    assert not agent.is_running()
    (bench.source / "go").touch()
    cli("run", "p", *AGENT)
    assert [event["data"]["node"] for event in bench.events("dispatch.opened")] == ["first", "slow"]


def test_a_gate_says_that_it_left_a_skipped_red_test_to_the_code_review(cli, bench):
    red = "import unittest\nclass T(unittest.TestCase):\n    def test_new(self): self.fail()\n"
    play = Play(bench)
    play.register({"test_old.py": red.replace("self.fail()", "pass")}, {"test": [sys.executable, "-m", "unittest"]})
    bench.person("config_set", key="review.code", value=True)
    play.start()
    play.do("reproduce", {"test_new.py": red})
    play.settled()
    skips = "t = open('test_new.py').read(); open('test_new.py', 'w').write(t.replace('fail(', 'skipTest(1'))"
    said = cli("run", "p", "--", sys.executable, "-c", f"{skips}; print('Done.')", status=3).out
    assert "green-gate: left to the code review: 1 red test was skipped or removed, and not seen to pass;" in said
    assert "green-gate passed, if you accept the changed tests in the code review" in said
