import json
import os
import sys

import psutil
import pytest

from support import eventually, gate, goto, refusal, seq, task


def command(code, *arguments, **keys):
    return {"type": "command", "run": [sys.executable, "-c", code, *arguments], **keys}


def last_result(bench):
    return [event["data"] for event in bench.events("effect.finished") if event["data"]["evidence"]][-1]


def test_exit_zero_passes_and_leaves_evidence(bench):
    condition = command("open('ran', 'w')")
    bench.start(gate(condition, "next"))
    assert bench.settled()["tasks"][0]["nodeId"] == "next"
    assert (bench.source / "ran").exists()
    evidence = last_result(bench)["evidence"]
    assert evidence.pop("seconds") > 0
    assert evidence == {"argv": condition["run"], "exitCode": 0}


def test_a_failure_sends_its_log_to_the_rework(bench):
    noisy = command("import sys; print('on', 'stdout', flush=True); sys.exit('on ' + 'stderr')", name="lint")
    bench.start(seq("work", gate(noisy, otherwise=goto("work", 1))))
    bench.ok("work")
    bench.settled()
    prompt = bench.dispatch("work")["prompt"]
    assert 'The command "lint"' in prompt
    assert "exited with code 1" in prompt
    assert "on stdout\non stderr" in prompt


def test_a_program_that_prints_and_reads_stdin_disturbs_nothing(bench, capfd):
    bench.start(gate(command("import sys; print('x' * 3_000_000); sys.exit(len(sys.stdin.read()))"), "next"))
    assert bench.settled()["tasks"][0]["nodeId"] == "next"
    assert capfd.readouterr() == ("", "")


def test_each_reference_is_one_argument_and_meets_no_shell(bench):
    plan = {"title": "a b; touch made $(touch made) '*' > made", "count": 3, "tags": ["甲", True]}
    record = "import json, sys; json.dump(sys.argv[1:], open('argv.json', 'w'))"
    condition = command(record, "${plan.title}", "${plan.count}", "${plan.tags}", "-n=${plan.count}", 7)
    bench.start(seq(task("plan", outputs=["plan"]), gate(condition)), artifacts={"plan": {"format": "json"}})
    bench.ok("plan", plan=plan)
    assert bench.settled()["type"] == "completed"
    assert json.loads((bench.source / "argv.json").read_text()) == [plan["title"], "3", '["甲", true]', "-n=3", "7"]
    assert not (bench.source / "made").exists()


@pytest.mark.parametrize("wrap", [lambda c: c, lambda c: {"type": "not", "condition": c}], ids=["plain", "not"])
def test_a_program_that_cannot_start_waits_for_a_person_at_no_cost(bench, wrap):
    bench.start(seq("work", gate(wrap({"type": "command", "run": ["./missing"]}), "next", goto("work", 1))))
    bench.ok("work")
    assert bench.settled()["type"] == "decide"
    assert "`./missing` cannot start" in bench.node("gate")["note"]
    assert (bench.retries("work"), bench.statuses("next")) == (0, ["pending"])


def test_a_timeout_fails_the_gate_and_ends_the_children(bench):
    spawn = (
        "import subprocess, sys; child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(100)']);"
        "print(child.pid, flush=True); child.wait()"
    )
    bench.start(gate(command(spawn, timeout=1.5), "next", "otherwise"))
    assert bench.settled()["tasks"][0]["nodeId"] == "otherwise"
    result = last_result(bench)
    assert "timed out after 1.5 seconds" in result["message"]
    assert result["evidence"]["exitCode"] is None
    child = int(result["tail"])
    eventually(lambda: all(p.pid != child or p.info["status"] == "zombie" for p in psutil.process_iter(["status"])))


def test_under_not_a_failure_passes(bench):
    bench.start(gate({"type": "not", "condition": command("raise SystemExit(1)")}, "next"))
    assert bench.settled()["tasks"][0]["nodeId"] == "next"


def test_under_not_a_timeout_is_no_failure(bench):
    bench.start(gate({"type": "not", "condition": command("import time; time.sleep(100)", timeout=0.1)}, "next"))
    assert bench.settled()["type"] == "decide"
    assert "not seen to fail" in bench.node("gate")["note"]


def test_a_named_command_keeps_the_folder_and_path_that_it_was_confirmed_with(bench, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "own-tool").write_text(f"#!{sys.executable}\nopen('ran', 'w')\n")
    (tmp_path / "bin" / "own-tool").chmod(0o755)
    bench.start(seq("work", gate({"type": "command", "name": "lint"})))
    (bench.source / "sub").mkdir()
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
        bench.person("config_set", key="commands.lint", value=["own-tool"], folder="sub")
    bench.ok("work")
    assert bench.settled()["type"] == "completed"
    assert (bench.source / "sub" / "ran").exists()


def test_an_unset_command_holds_the_gate_until_a_person_sets_it(bench):
    assert bench.start(gate({"type": "command", "name": "lint"}))["type"] == "decide"
    bench.person("config_set", key="commands.lint", value=[sys.executable, "-c", ""])
    assert bench.settled()["type"] == "completed"


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"run": "pytest -q"}, 'such as ["pytest", "-q"], because no shell splits it'),
        ({}, 'give "run"'),
        ({"name": " "}, 'give "run"'),
        ({"run": []}, "starts with a program"),
        ({"run": [3]}, "starts with a program"),
        ({"run": ["uv", "--python", 3.1]}, "holds 3.1, which is not text"),
        ({"run": ["a", ["b"]]}, 'holds ["b"], which is not text'),
        ({"run": ["a"], "timeout": 0}, '"timeout" must be a number of seconds above 0, not 0'),
        ({"run": ["a"], "timeout": True}, "not true"),
        ({"run": ["a"], "timeuot": 5}, '"timeout"'),
    ],
)
def test_a_faulty_command_stops_the_pack_from_loading(bench, keys, fault):
    assert fault in refusal("invalid_pack", bench.init, gate({"type": "command", **keys})).message
