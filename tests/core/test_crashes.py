"""Real processes on one data folder, killed with SIGKILL."""

import json
import random
import signal
import subprocess
import sys
import time

import psutil
import pytest

from support import each, eventually, gate, seq, task

pytestmark = [pytest.mark.durability, pytest.mark.slow]

# It prints each call's result only after the call has returned: that line is the acknowledgement.
WORKER = """
import json, os, random, sys
from stretto import Engine, StrettoError

def call(operation, **arguments):
    return engine.call(operation, {"project_name": "p", **arguments})

def acknowledge(*fact):
    os.write(1, (json.dumps(fact) + "\\n").encode())

with Engine(sys.argv[1]) as engine:
    action = call("project_status")["nextAction"]
    while action["type"] != "completed":
        node = random.choice(action["tasks"] + action["running"])["nodeId"]
        key, text = "report" + node[len("build"):], f"{os.getpid()} {random.random()}"
        try:
            dispatch = call("role_dispatch", role="dev", node_id=node)["dispatchId"]
            acknowledge("dispatch", dispatch, node)
            acknowledge("write", key, call("artifact_write", artifact_id=key, content=text)["revision"], text)
            acknowledge("issue", call("issue_create", title=text)["issue"]["id"], text)
            action = call("dispatch_report", dispatch_id=dispatch, status="completed")["nextAction"]
            acknowledge("report", dispatch, node)
        except StrettoError as error:
            # Another process got there first.
            assert error.code in ("not_ready", "run_ended"), error
            action = error.next_action
"""

HOST = """
import sys
from stretto import Engine

with Engine(sys.argv[1]) as engine:
    while True:
        engine.call("project_status", {"project_name": "p", "wait": 30})
"""

# The first time it notes its own id and its child's, and hangs; the second time it passes.
COMMAND = """
import os, pathlib, subprocess, sys, time
runs = pathlib.Path(sys.argv[1])
if runs.exists():
    import psutil
    first = [int(pid) for pid in runs.read_text().split()]
    alive = [pid for pid in first if psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie"]
    with runs.with_suffix(".again").open("a") as again:
        again.write(f"left over: {alive}\\n")
else:
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    runs.with_suffix(".tmp").write_text(f"{os.getpid()} {child.pid}")
    runs.with_suffix(".tmp").rename(runs)
    time.sleep(60)
"""


def test_no_acknowledged_call_is_lost_or_applied_twice(bench, tmp_path):
    items, rng = 1500, random.Random(7)
    artifacts = {"plan": {"format": "json"}, "report": {}}
    bench.start(
        seq(task("plan", outputs=["plan"]), each("plan.items", task("build", outputs=["report"]))), artifacts=artifacts
    )
    bench.ok("plan", plan={"items": list(range(items))})

    def spawn(log):
        with log.open("wb") as out:
            return subprocess.Popen([sys.executable, "-c", WORKER, bench.data], stdout=out), log

    logs = [tmp_path / f"{number}.log" for number in range(18)]
    workers = [spawn(log) for log in logs[:3]]
    try:
        for upcoming in [*logs[3:], None, None, None]:
            process, log = workers.pop(0)
            eventually(lambda: log.stat().st_size or process.poll() is not None, 60)  # noqa: B023
            time.sleep(rng.uniform(0, 0.05))
            process.kill()
            assert process.wait() in (-signal.SIGKILL, 0)
            workers += [spawn(upcoming)] if upcoming else []
    finally:
        for process, _ in workers:
            process.kill()

    facts = [json.loads(line) for log in logs for line in log.read_text().splitlines()]
    assert {fact[0] for fact in facts} == {"dispatch", "write", "issue", "report"}
    bench.reopen()
    status, events = bench.status(), []
    while page := bench.engine.call("event_list", {"project_name": "p", "after": len(events)}, paged=False)["events"]:
        events += page
    nodes = {node["id"]: node["status"] for node in status["nodes"]}
    opened = [(e["data"]["dispatch"], e["data"]["node"]) for e in events if e["type"] == "dispatch.opened"]
    issues = bench.engine.call("issue_list", {"project_name": "p"}, paged=False)["issues"]
    for kind, *fact in facts:
        if kind == "write":
            assert bench.read(fact[0], revision=fact[1])["content"] == fact[2]
        elif kind == "issue":
            assert [issue["id"] for issue in issues if issue["title"] == fact[1]] == [fact[0]]
        else:
            assert tuple(fact) in opened
            assert kind == "dispatch" or nodes[fact[1]] == "completed"
    completions = [event["data"]["node"] for event in events if event["type"] == "node.completed"]
    assert len(completions) == len(set(completions))
    assert len(opened) == len(dict(opened)) == len({node for _, node in opened})
    # No copy that a kill left behind was taken for an edit, and every one has been put right.
    assert not any(event["data"].get("edited") for event in events)
    for entry in status["artifacts"]:
        if entry["id"] != "plan":
            assert bench.file(f"{entry['id']}.md").read_text() == bench.read(entry["id"])["content"]


def test_a_dead_holders_command_is_ended_and_run_again_once(bench, tmp_path):
    runs = tmp_path / "runs"
    bench.reopen(effects=False)
    bench.start(seq(gate({"type": "command", "run": [sys.executable, "-c", COMMAND, str(runs)]}), "after"))
    with subprocess.Popen([sys.executable, "-c", HOST, bench.data]) as host:
        try:
            eventually(runs.exists, 60)
            # Past the moment between the command's start and its entry in the lease.
            time.sleep(0.5)
        finally:
            host.kill()
    assert all(psutil.pid_exists(int(pid)) for pid in runs.read_text().split())

    bench.reopen()
    assert bench.call("project_status", wait=30)["nextAction"]["tasks"] == [{"nodeId": "after", "role": "dev"}]
    bench.reopen()
    assert bench.ok("after")["type"] in ("completed", "wait")
    assert bench.settled()["type"] == "completed"
    assert runs.with_suffix(".again").read_text() == "left over: []\n"


def test_processes_that_open_a_new_data_folder_together_all_succeed(bench, tmp_path):
    bench.pack("only")
    script = (
        "import sys; from stretto import Engine\n"
        "with Engine(sys.argv[1]) as e:\n"
        "    e.call('project_init', {'project_name': sys.argv[2], 'project_dir': sys.argv[3], 'workflow': 'flow'})"
    )
    names = ["p0", "p1", "p2", "p3"]
    processes = [subprocess.Popen([sys.executable, "-c", script, bench.data, name, tmp_path / name]) for name in names]
    assert [process.wait() for process in processes] == [0, 0, 0, 0]
    assert [entry["project"] for entry in bench.engine.call("project_status")["projects"]] == names
