"""Short ways to write packs, and to play an agent and a person through `Engine.call`."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from stretto import Caller, Engine, StrettoError

PERSON = Caller.person("reviewer")
STRETTO = [str(Path(sys.executable).with_name("stretto"))]
SAMPLES = Path(__file__).parents[2] / "shared" / "samples"


def task(id, **keys):
    return {"type": "task", "id": id, **({} if "action" in keys else {"role": "dev"}), **keys}


def _nodes(nodes):
    return [task(node) if isinstance(node, str) else node for node in nodes]


def seq(*children, id="main", **keys):
    return {"type": "sequence", "id": id, "children": _nodes(children), **keys}


def par(*children, id="par", strategy="wait-all", **keys):
    return {"type": "parallel", "id": id, "failStrategy": strategy, "children": _nodes(children), **keys}


def each(source, body, id="each", kind="parallel", **keys):
    strategy = {"failStrategy": "wait-all"} if kind == "parallel" else {}
    return {"type": kind, "id": id, "each": source, "body": _nodes([body])[0], **strategy, **keys}


def gate(conditions, then=None, otherwise=None, id="gate", **keys):
    branches = {key: _nodes([node])[0] for key, node in (("pass", then), ("fail", otherwise)) if node}
    conditions = conditions if isinstance(conditions, list) else [conditions]
    return {"type": "gate", "id": id, "conditions": conditions, **branches, **keys}


def loop(rounds, body, id="loop", **keys):
    return {"type": "loop", "id": id, "maxIterations": rounds, "body": _nodes([body])[0], **keys}


def goto(target, retries, exhausted=None):
    return {"goto": target, "maxRetries": retries, **({"onExhausted": exhausted} if exhausted else {})}


def exists(artifact):
    return {"type": "artifact_exists", "artifact": artifact}


def approved(artifact):
    return {"type": "artifact_approved", "artifact": artifact}


def field(artifact, path, operator, value):
    return {"type": "artifact_field", "artifact": artifact, "field": path, "operator": operator, "value": value}


def write_pack(folder, root, roles=None, schemas=None, hooks=None, **keys):
    files = {
        "workflow.json": json.dumps({"name": folder.name, "root": _nodes([root])[0], **keys}),
        **{f"roles/{name}.md": text for name, text in {"dev": "You write code.", **(roles or {})}.items()},
        **{f"schemas/{name}.json": json.dumps(schema) for name, schema in (schemas or {}).items()},
        **({"hooks.py": hooks} if hooks else {}),
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def refusal(code, action, *args, **keys):
    """The StrettoError that `action` raises, which must have this code."""
    with pytest.raises(StrettoError) as caught:
        action(*args, **keys)
    assert caught.value.code == code, caught.value.message
    return caught.value


def eventually(check, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def git(folder, *words):
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "init.defaultBranch=main"]
    return subprocess.run(["git", *settings, *words], cwd=folder, check=True, capture_output=True, text=True).stdout


def is_alive(pid):
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def giving(provider):
    """The `provider` fixture of a contract kit's class."""
    return pytest.fixture(lambda self: provider, name="provider")


class Bench:
    """One engine and one project, named "p"."""

    def __init__(self, tmp_path, plugins=()):
        self.data = tmp_path / "data"
        self.source = tmp_path / "source"
        self.engine = Engine(self.data, plugins=plugins)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.engine.close()

    def reopen(self, **keys):
        self.engine.close()
        self.engine = Engine(self.data, **keys)

    def call(self, operation, caller=None, **arguments):
        return self.engine.call(operation, {"project_name": "p", **arguments}, caller=caller)

    def person(self, operation, **arguments):
        return self.call(operation, PERSON, **arguments)

    def pack(self, root, name="flow", **keys):
        return write_pack(self.data / ".workflows" / name, root, **keys)

    def init(self, root, overrides=None, **keys):
        self.pack(root, **keys)
        result = self.call("project_init", project_dir=str(self.source), workflow="flow")
        if overrides is not None:
            self.set_overrides(overrides)
            for request in self.call("request_list")["requests"]:
                if request["kind"] == "settings":
                    self.person("request_confirm", request_id=request["id"])
        return result

    def set_overrides(self, overrides):
        (self.data / "p" / "overrides.json").write_text(json.dumps(overrides))

    def start(self, root, **keys):
        self.init(root, **keys)
        return self.call("iteration_start", request="Build it.")["nextAction"]

    def status(self, **arguments):
        return self.engine.call("project_status", {"project_name": "p", **arguments}, paged=False)

    def next(self):
        return self.call("project_status")["nextAction"]

    def settled(self):
        """The next action, once the engine has finished its own work."""
        return eventually(
            lambda: (action := self.next()) and (action["type"] != "wait" or action["running"]) and action, 60
        )

    def ready(self):
        return [entry["nodeId"] for entry in self.next()["tasks"]]

    def node(self, id):
        return next(node for node in self.status()["nodes"] if node["id"] == id)

    def statuses(self, *ids):
        nodes = {node["id"]: node["status"] for node in self.status()["nodes"]}
        return [nodes[id] for id in ids]

    def retries(self, id):
        return self.node(id).get("retryCount", 0)

    def dispatch(self, id, role="dev", **arguments):
        return self.call("role_dispatch", role=role, node_id=id, **arguments)

    def report(self, dispatch, status="completed", **arguments):
        return self.call("dispatch_report", dispatch_id=dispatch["dispatchId"], status=status, **arguments)

    def ok(self, id, role="dev", **outputs):
        """Dispatch a task, write its outputs and complete it. Returns the next action."""
        dispatch = self.dispatch(id, role)
        for artifact, content in outputs.items():
            self.write(artifact, content)
        return self.report(dispatch)["nextAction"]

    def fail(self, id, note="It broke."):
        return self.report(self.dispatch(id), "failed", note=note)["nextAction"]

    def write(self, artifact, content, **arguments):
        text = content if isinstance(content, str) else json.dumps(content)
        return self.call("artifact_write", artifact_id=artifact, content=text, **arguments)

    def read(self, artifact, **arguments):
        return self.call("artifact_read", artifact_id=artifact, **arguments)

    def approve(self, artifact, **arguments):
        return self.person("artifact_approve", artifact_id=artifact, approved=True, **arguments)["nextAction"]

    def reject(self, artifact, comment="No.", **arguments):
        verdict = {"artifact_id": artifact, "approved": False, "comment": comment}
        return self.person("artifact_approve", **verdict, **arguments)["nextAction"]

    def decide(self, choice, **arguments):
        return self.person("run_decide", choice=choice, **arguments)["nextAction"]

    def events(self, *types):
        found = self.engine.call("event_list", {"project_name": "p", "limit": 10_000}, paged=False)["events"]
        return [event for event in found if not types or event["type"] in types]

    def file(self, name, context="iter-1"):
        return self.data / "p" / context / "artifacts" / name
