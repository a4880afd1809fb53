"""What `run` and `status` say of launched agents. The adapter is a stand-in that does as its node's brief says."""

import json
import subprocess
import sys

import pytest

from stretto_hookspecs import Adapter, AgentResult, GuardWatch, Usage, run_assistant
from support import par, seq, task

WRITER = {"dev": "---\nwrites: [src/**]\n---\nYou write code."}
PRICED = {"usage": {"input_tokens": 1200, "output_tokens": 30, "cost_usd": 0.5}}


class Scripted(Adapter):
    name = "scripted"
    keys = ("program", "args")

    def __init__(self):
        self.params = []

    def launch(self, request):
        self.params.append(request.params)
        script = json.loads(request.task["brief"] or "{}")
        return AgentResult(usage=Usage(**script.pop("usage", {})), **script)


@pytest.fixture
def adapter(plug):
    adapter = Scripted()
    plug(stretto_adapters=[adapter])
    return adapter


def acting(id, script):
    return task(id, brief=json.dumps(script))


def test_a_budget_parks_the_run_and_holds_until_it_is_raised(cli, bench, adapter):
    bench.init(seq(acting("a", PRICED), acting("b", PRICED)))
    first = cli("run", "p", "--agent", "scripted", "--budget", "0.5", status=1)
    assert "iter-1 has a budget of $0.50" in first.out
    assert "scripted launched for dispatch-001" in first.out
    assert "scripted ended for dispatch-001 (tokens 1,200 in, 30 out; cost $0.50)" in first.out
    assert "larger --budget" in first.err and "PROGRAM" not in first.err
    cli("run", "p", "--agent", "scripted", status=1)
    total = "Agents in iter-1: tokens 2,400 in, 60 out; cost $1.00; budget $2.00.\n"
    assert cli("run", "p", "--agent", "scripted", "--budget", "2").out.endswith(total)
    assert total in cli("status", "p").out


def test_what_no_agent_told_is_unknown_and_beyond_the_budget(cli, bench, adapter):
    bench.start(seq("a"))
    assert "Agents in" not in cli("status", "p").out
    said = cli("run", "p", "--agent", "scripted", "--budget", "1").out
    assert "Agents in iter-1: tokens unknown; cost unknown; budget $1.00." in said
    assert "The budget cannot see 1 launch" in said


def test_a_cost_that_is_known_in_part_says_so(cli, bench, adapter):
    bench.init(seq("a", acting("b", {"usage": {"cost_usd": 0.0012}})))
    assert "cost $0.0012 and 1 launch of unknown cost." in cli("run", "p", "--agent", "scripted").out


@pytest.mark.parametrize(
    ("words", "status"), [(["--agent", "nobody"], 1), (["--budget", "-1"], 2), (["--budget", "nan"], 2)]
)
def test_a_wrong_option_starts_nothing(cli, bench, words, status):
    bench.init(seq("a"))
    cli("run", "p", "Do it", *words, status=status)
    assert bench.status()["context"] is None


@pytest.mark.parametrize(
    ("words", "params"),
    [(["bin/x", "-v"], {"program": "bin/x", "args": ["-v"]}), (["--model", "m"], {"args": ["--model", "m"]})],
)
def test_words_after_the_dashes_reach_the_adapter(cli, bench, adapter, words, params):
    bench.init(seq("a"))
    cli("run", "p", "--agent", "scripted", "--", *words)
    assert adapter.params == [params]


def test_a_parked_run_gets_advice_that_fits(cli, bench, adapter):
    bench.init(seq(acting("a", {"status": "blocked", "message": "Please log in."})))
    said = cli("run", "p", "--agent", "scripted", status=1).err
    assert "Please log in." in said and "No retry was spent" in said and "PROGRAM" not in said


def test_changes_outside_a_role_are_put_to_the_person(cli, spawn, bench):
    bench.start(seq("a"), roles=WRITER)
    agent = ["--", sys.executable, "-c", "open('notes.txt', 'w').write('x')"]
    assert "may write: notes.txt.\n  stretto confirm p" in cli("run", "p", *agent, status=3).out.replace('"', "")
    process = spawn("confirm", "p")
    process.expect("notes.txt")
    process.reply("Accept them?", "y")
    assert process.finish() == 0
    cli("run", "p", *agent)


def test_merges_and_conflicts_are_told(cli, bench):
    bench.init(par("a", "b"), roles=WRITER)
    (bench.source / "src").mkdir(parents=True)
    (bench.source / "src/x").write_text("old\n")
    for words in (["init"], ["add", "."], ["commit", "-m", "First"]):
        git = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *words]
        subprocess.run(git, cwd=bench.source, check=True, capture_output=True)
    meeting = bench.source.with_name("meeting")
    meeting.mkdir()
    agent = 'echo $STRETTO_NODE | tee src/x > "$0/$STRETTO_NODE"; until [ -e "$0/a" -a -e "$0/b" ]; do sleep 0.02; done'
    said = cli("run", "p", "--", "sh", "-c", agent, meeting).out
    assert "whose changes conflict with work that came back first, in" in said
    assert said.count("merged into the working folder") == 2


def test_run_doctor_and_the_receipt_say_when_an_agent_is_unguarded(cli, bench, adapter):
    bench.init(seq("a", task("b", role="free")), roles={**WRITER, "free": "You may do anything."})
    said = cli("run", "p", "--agent", "scripted").out
    [warning] = (line for line in said.splitlines() if ", unguarded: " in line)
    assert "scripted ended for dispatch-001" in warning
    findings = {finding["subject"]: finding for finding in cli("doctor", "--json").json["findings"]}
    assert findings["scripted"]["status"] == "warning" and "unguarded" in findings["scripted"]["message"]
    assert not findings.keys() & {"command", "builtin", "acp"}
    cli("receipt", "p", "-o", "receipt.json")
    assert "ran unguarded: a (scripted)." in cli("receipt", "--check", "receipt.json").out
    assert "ran unguarded: `a (scripted)`" in cli("receipt", "p", "--format", "md").out


class Wired(Adapter):
    """A stand-in for an outside adapter, whose assistant makes one tool call and may skip its hook."""

    name, has_guard = "wired", True

    def launch(self, request):
        watch, guard = GuardWatch(request), request.work.call("agent_wiring", {"client": self.name})["guard"]
        event = {"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": "README.md"}}
        said = run_assistant(request, guard, stdin=json.dumps(event)).stdout if request.node_id == "a" else ""
        return watch.checked(AgentResult(message=said), used_tools=True)


def test_an_outside_adapter_can_have_the_guard(cli, bench, plug):
    plug(stretto_adapters=[Wired()])
    bench.init(seq("a", "b"), roles=WRITER)
    cli("run", "p", "--agent", "wired")
    asked, skipped = sorted((event["data"] for event in bench.events("agent.ended")), key=lambda data: data["dispatch"])
    assert "The dev may not write README.md" in asked["message"] and "unguarded" not in asked
    assert skipped["unguarded"]
