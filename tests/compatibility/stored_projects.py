"""What `release_data.py` and its tests share: where the data was written, and how its projects are played and read."""

from contextlib import contextmanager
from pathlib import Path

from core.team_rig import StandInQueues
from stretto import Engine
from stretto_hookspecs import hookimpl
from support import PERSON, Bench

STORED = Path(__file__).with_name("release-50d2862")
#: The folder that the stored events name. It is gone when the tests run.
PLACE = Path("/tmp/stretto-sample")
REMOTE = f"file://{PLACE}/remote.git"
TEST_COMMAND = ["sh", "tests/run.sh"]
DOUBLE = "double() { echo $(($1 * 2)); }\n"
TEST_OF_DOUBLE = '[ "$(double 4)" = 8 ]\n'
#: They open only the stored data.
TOKEN, REVOKED_TOKEN = (f"stretto_{digit * 12}_{digit * 64}" for digit in "01")


class Project(Bench):
    """One of an engine's projects. Its source is in `top/sources`."""

    def __init__(self, engine, top, name):
        self.engine, self.name, self.data, self.source = engine, name, engine.data_dir, top / "sources" / name

    def call(self, operation, caller=None, **arguments):
        return self.engine.call(operation, {"project_name": self.name, **arguments}, caller=caller, paged=False)

    def status(self, **arguments):
        return self.call("project_status", **arguments)

    def events(self, *types):
        found = self.call("event_list", limit=10_000)["events"]
        return [event for event in found if not types or event["type"] in types]

    def requests(self):
        return {request["kind"]: request["id"] for request in self.call("request_list")["requests"]}

    def put(self, path, text):
        (self.source / path).parent.mkdir(parents=True, exist_ok=True)
        (self.source / path).write_text(text, encoding="utf-8")

    def do(self, node, outputs=()):
        """Do the one task that is ready, which must be `node`."""
        [ready] = self.settled()["tasks"]
        assert ready["nodeId"] == node
        self.dispatch(node, ready["role"])
        self.do_open(node, outputs)

    def do_open(self, node, outputs=()):
        """Complete a task under the dispatch that it has."""
        for name, content in dict(outputs).items():
            artifact, _, step = name.partition(".")
            self.write(artifact, content, step=step or None)
        self.report(self.node(node))

    def finish_dev(self):
        """The tasks of the dev pack that follow the build."""
        report = {"result": "pass", "checks": [{"criterion": "1", "evidence": "double 4 gave 8"}], "problems": []}
        self.do("integrate", {"integration-note": "It fits."})
        self.do("test", {"test-report": report})
        self.do("deliver", {"delivery": "## Summary\nThere is double.\n## How to Try It\ndouble 4\n"})


def shell(script):
    """For `agents`: a script as a stand-in for an assistant."""
    return {"*": {"agent": "command", "with": {"run": ["sh", "-c", script]}}}


class _Executor(StandInQueues):
    @hookimpl
    def stretto_executors(self):
        return [self]


@contextmanager
def team(top, store, *queues):
    """The remote project, on a server with a stand-in executor, and a worker."""
    how = {"store": store, "executor": "standin:", "plugins": [_Executor()]}
    with (
        Engine(top / "data", **how) as server,
        Engine(top / "worker", **how, effects=False) as worker,
        worker.worker(queues),
    ):
        yield Project(server, top, "remote")


def _only(keys, records):
    return [{key: record[key] for key in keys.split() if key in record} for record in records]


def _timeline(project, context, events):
    """For each of a run's events, the nodes that the graph at that moment shows changed."""
    changes, before = {}, []
    for seq in (event["seq"] for event in events if event["context"] == context):
        nodes = project.call("run_graph", context=context, at=seq)["nodes"]
        nodes = _only("id status retryCount round branch", nodes)
        changes[str(seq)], before = [node for node in nodes if node not in before], nodes
    return changes


def _run_facts(project, context, events):
    status = project.status(context=context)
    artifacts = [artifact["id"] for artifact in project.call("artifact_list", context=context)["artifacts"]]
    return {
        **_only("status request workflow paused approvals counts openIssues sessions", [status])[0],
        **_only("branch commit verifiedTree usage budgetUsd", [status])[0],
        "next": _only("type tasks running reviews", [status["nextAction"]])[0],
        "timeline": _timeline(project, context, events),
        "nodes": _only("id status retryCount round waived basis dispatchId", status["nodes"]),
        "artifacts": {
            id: {
                "revisions": project.call("artifact_history", context=context, artifact_id=id)["revisions"],
                "content": project.read(id, context=context)["content"],
            }
            for id in artifacts
        },
    }


def _journals(engine, project=None):
    return {
        name: [{"type": entry.type, "data": entry.data} for entry in engine.journal(name, project).read()]
        for name in engine.journals(project)
    }


def _project_facts(project):
    events = project.events()
    return {
        "events": _only("seq type context hash", events),
        "runs": {context: _run_facts(project, context, events) for context in project.status()["contexts"]},
        "issues": project.call("issue_list")["issues"],
        "requests": _only("id kind context nodeId", project.call("request_list")["requests"]),
        "settings": project.call("config_get")["inForce"],
        "conversations": _only("id kind status usage", project.person("conversation_list")["conversations"]),
        "memory": project.call("memory_list")["notes"],
        "plan": project.call("plan_read")["plan"],
        "journals": _journals(project.engine, project.name),
    }


def facts(engine):
    """What a person would miss. It has no sentence that the engine words as it answers, so those may be reworded."""
    folders = engine.call("project_folders", paged=False)["projects"]
    return {
        "folders": folders,
        "projects": {name: _project_facts(Project(engine, PLACE, name)) for name in folders},
        "tokens": engine.call("token_list", caller=PERSON)["tokens"],
        "journals": _journals(engine),
    }
