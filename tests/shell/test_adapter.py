import json
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from support import each, goto, seq, task

ROLE = '---\nagent: command\nwith: {run: ["${run.python}", "${run.pack}/agent.py"]}\n---\nYou are a script.'
PRELUDE = """\
import json, os, sys
from pathlib import Path
task = json.loads(Path(os.environ["STRETTO_TASK"]).read_text())
outputs = Path(os.environ["STRETTO_OUTPUTS"])

def call(operation, **arguments):
    from stretto import Caller, Engine
    project, dispatch = os.environ["STRETTO_PROJECT"], os.environ["STRETTO_DISPATCH"]
    with Engine(effects=False) as engine:
        engine.call(operation, {"project_name": project, **arguments}, caller=Caller.worker(project, dispatch))

def ask_over_mcp(question):
    from subprocess import PIPE, Popen
    project, dispatch = os.environ["STRETTO_PROJECT"], os.environ["STRETTO_DISPATCH"]
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "script", "version": "1"}}
    arguments = {"project_name": project, "dispatch_id": dispatch, "question": question}
    serve = [Path(sys.executable).with_name("stretto"), "serve", "--dispatch", dispatch]
    with Popen(serve, stdin=PIPE, stdout=PIPE, text=True) as server:
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": {"name": "dispatch_report", "arguments": arguments}},
        ):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            if "id" in message:
                print(server.stdout.readline(), file=sys.stderr)
"""
WRITES_NOTE = task("work", outputs=["note"])


def drive(bench):
    with bench.engine.drive("p") as driver:
        assert driver.wait(60)
        return list(driver.problems)


def play(bench, script, root=WRITES_NOTE, artifacts=None, **keys):
    bench.start(root, roles={"dev": ROLE}, artifacts=artifacts or {"note": {}}, **keys)
    (bench.data / ".workflows" / "flow" / "agent.py").write_text(PRELUDE + dedent(script), encoding="utf-8")
    drive(bench)
    return bench.next()["type"]


def test_the_program_gets_the_prompt_the_task_and_its_place(bench):
    script = """
        seen = {name: value for name, value in os.environ.items() if name.startswith("STRETTO_")}
        print(json.dumps({"prompt": sys.stdin.read(), "cwd": os.getcwd(), "task": task, "env": seen}))
    """
    assert play(bench, script) == "completed"
    seen = json.loads(bench.read("note")["content"])
    assert "You are a script." in seen["prompt"]
    assert (seen["cwd"], seen["task"]["request"]) == (str(bench.source), "Build it.")
    assert not Path(seen["env"].pop("STRETTO_OUTPUTS")).exists()
    assert not Path(seen["env"].pop("STRETTO_TASK")).exists()
    assert seen["env"] == {
        "STRETTO_AGENT": "1",
        "STRETTO_DATA_DIR": str(bench.data),
        "STRETTO_PROJECT": "p",
        "STRETTO_CONTEXT": "iter-1",
        "STRETTO_DISPATCH": "dispatch-001",
        "STRETTO_NODE": "work",
        "STRETTO_ROLE": "dev",
    }


def test_a_file_wins_over_stdout(bench):
    assert (
        play(bench, "print('chatter'); (outputs / 'note.md').write_bytes('\\ufeff笔记\\r\\n'.encode())") == "completed"
    )
    assert bench.read("note")["content"] == "笔记\n"


@pytest.mark.parametrize("last", ["spec.final.md", "spec.md"])
def test_steps_are_saved_in_order_beside_other_outputs(bench, last):
    artifacts = {"spec": {"steps": [{"id": "outline", "format": "json"}, {"id": "final"}]}, "data": {"format": "json"}}
    script = f"""
        for name, text in [({last!r}, "Done."), ("spec.outline.json", "[1]"), ("data.json", "[2]")]:
            (outputs / name).write_text(text)
    """
    assert play(bench, script, task("work", outputs=["spec", "data"]), artifacts) == "completed"
    assert [bench.read(id)["content"].strip() for id in ("spec.outline", "spec", "data")] == ["[1]", "Done.", "[2]"]


def test_an_instance_goes_by_its_bare_id(bench):
    root = seq(task("plan", outputs=["plan"]), each("plan.items", WRITES_NOTE))
    script = """
        (outputs / "plan.json").write_text('{"items": ["a", "b"]}')
        (outputs / "note.md").write_text(f"About {task['item']}")
    """
    assert play(bench, script, root, {"plan": {"format": "json"}, "note": {}}) == "completed"
    assert [bench.read(f"note[{index}]")["content"].strip() for index in (0, 1)] == ["About a", "About b"]


def test_stdout_never_buries_what_was_written_through_stretto_even_unchanged(bench):
    script = """
        call("artifact_write", artifact_id="note", content="The real note.")
        print("chatter")
        sys.exit(task["attempt"] == 1)
    """
    assert play(bench, script, task("work", outputs=["note"], onFailed=goto("work", 1))) == "completed"
    note = bench.read("note")
    assert (note["content"].strip(), note["revision"], bench.retries("work")) == ("The real note.", 1, 1)


def test_a_program_may_report_for_itself(bench):
    script = """
        call("dispatch_report", dispatch_id=os.environ["STRETTO_DISPATCH"], status="failed", note="I give up.")
        print("chatter")
    """
    assert play(bench, script) == "failed"
    assert bench.node("work")["note"] == "I give up."
    assert bench.call("artifact_list")["artifacts"] == []


@pytest.mark.parametrize(
    ("script", "outputs", "note"),
    [
        ("print(' ')", ["note"], "without writing note"),
        ("print('For which?')", ["note", "more"], "without writing note, more"),
        ("(outputs / 'note.md').write_text('Half'); sys.exit('out of ' + 'luck')", ["note"], "out of luck"),
        ("(outputs / 'note.md').write_bytes(b'\\xff')", ["note"], "Write it as UTF-8"),
    ],
)
def test_what_fails_the_task(bench, script, outputs, note):
    assert play(bench, script, task("work", outputs=outputs), {"note": {}, "more": {}}) == "failed"
    assert note in bench.events("dispatch.ended")[-1]["data"]["note"]
    assert bench.call("artifact_list")["artifacts"] == []


def test_the_next_attempt_is_told_of_a_schema_refusal(bench):
    script = "print('## Summary' if 'the heading `## Summary` is missing' in sys.stdin.read() else 'No heading.')"
    schemas = {"note": {"sections": [{"heading": "## Summary", "required": True}]}}
    assert play(bench, script, task("work", outputs=["note"], onFailed=goto("work", 1)), schemas=schemas) == "completed"
    assert bench.retries("work") == 1


@pytest.mark.parametrize(
    "ask",
    [
        "(outputs / 'question.txt').write_text('Which colour?')",
        "ask_over_mcp('Which colour?')",
    ],
    ids=["file", "serve"],
)
def test_a_question_holds_the_task_and_the_program_runs_again_with_the_answer(bench, ask):
    assert play(bench, f"print(task['answers'][0]['answer'] if task['answers'] else {ask})") == "decide"
    [question] = bench.next()["requests"]
    assert question["summary"] == "Which colour?"
    assert bench.call("artifact_list")["artifacts"] == []
    bench.person("question_answer", question_id=question["id"], answer="Green.")
    drive(bench)
    assert (bench.read("note")["content"], bench.retries("work")) == ("Green.\n", 0)


def test_a_program_that_cannot_start_leaves_the_dispatch_open(bench):
    bench.start("work", overrides={"roles": {"dev": {"agent": "command", "with": {"run": ["./missing"]}}}})
    [problem] = drive(bench)
    assert "`./missing` cannot start" in problem
    assert bench.next()["running"][0]["nodeId"] == "work"


def test_a_timeout_fails_the_task(bench):
    slow = {"run": [sys.executable, "-c", "import time; time.sleep(100)"], "timeout": 0.1}
    bench.start("work", overrides={"roles": {"dev": {"agent": "command", "with": slow}}})
    drive(bench)
    assert "timed out after 0.1 seconds" in bench.node("work")["note"]
