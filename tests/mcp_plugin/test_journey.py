"""A stand-in assistant takes the `dev` pack through a sample repository, with a person at the CLI."""

import json
import subprocess
import sys

import pytest

from mcp_plugin.clients import both_generations, serve
from support import STRETTO

GREET = 'def greet(name):\n    return f"Hello, {name}"\n'
WRONG_SHOUT = GREET + "\n\ndef shout(name):\n    return greet(name).lower()\n"
RIGHT_SHOUT = WRONG_SHOUT.replace("lower", "upper")
CRITERIA = "---\ncriteria:\n  AC1: {kind: new, text: 'Ada gives HELLO, ADA'}\n---\n"
TASKS = {"tasks": [{"title": "Add shout", "details": "In greeting.py."}]}
REPORT = {"result": "pass", "findings": [], "manual": {}}


def document(*headings):
    return "".join(f"## {heading}\nAbout shouting.\n\n" for heading in headings)


def add_test(repository, name, assertion):
    head = "import unittest\n\nimport greeting\n\n\nclass Test(unittest.TestCase):\n    def test(self):\n"
    (repository / f"test_{name}.py").write_text(f"{head}        assert {assertion}\n")


def person(*words):
    ended = subprocess.run([*STRETTO, *words, "--yes"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr


class StandInAgent:
    """Knows of the run only what the tools tell it."""

    def __init__(self, assistant):
        self.assistant = assistant

    def call(self, tool, **arguments):
        return self.assistant.call(tool, project_name="greeter", **arguments)

    def refusal(self, code, tool, **arguments):
        return self.assistant.refusal(code, tool, project_name="greeter", **arguments)

    def next(self):
        return self.call("project_status", wait=30)["nextAction"]

    def take(self, node):
        """Dispatch the one ready task, which must be `node`, and return its whole prompt."""
        (task,) = self.next()["tasks"]
        assert task["nodeId"] == node
        prompt, offset = "", 0
        while offset is not None:
            page = self.call("role_dispatch", role=task["role"], node_id=node, offset=offset)
            prompt, offset, self.dispatch = prompt + page["prompt"], page.get("nextOffset"), page["dispatchId"]
        return prompt

    def write(self, artifact, content, **arguments):
        text = content if isinstance(content, str) else json.dumps(content)
        return self.call("artifact_write", artifact_id=artifact, content=text, **arguments)

    def finish(self):
        return self.call("dispatch_report", dispatch_id=self.dispatch, status="completed")["nextAction"]

    def do(self, node, artifact, content):
        prompt = self.take(node)
        self.write(artifact, content)
        self.finish()
        return prompt


def agree_on_requirements(agent):
    prd = CRITERIA + document("Goal")
    assert "Add a way to shout." in agent.take("clarify")
    refused = agent.refusal("invalid_artifact", "artifact_write", artifact_id="prd", content=document("Goal"))
    assert "criteria" in refused["error"]["message"]
    agent.refusal("outputs_missing", "dispatch_report", dispatch_id=agent.dispatch, status="completed")
    agent.write("prd", prd)
    assert agent.finish()["reviews"] == [{"artifactId": "prd", "revision": 1}]

    person("reject", "greeter", "prd", "--comment", "Say what you assume.")
    assert "Say what you assume." in agent.take("clarify")
    agent.write("prd", prd + document("Assumptions"))
    assert agent.finish()["type"] == "review"
    assert agent.call("artifact_approve", artifact_id="prd", approved=True)["review"] == "pending"
    agent.refusal("not_ready", "role_dispatch", role="architect", node_id="design")
    person("approve", "greeter", "prd", "--revision", "2")


def build_and_deliver(agent, repository):
    agent.take("design")
    agent.write("tech-design", document("Approach"))
    agent.write("task-breakdown", TASKS)
    agent.finish()
    agent.take("write-tests")
    add_test(repository, "shout", 'greeting.shout("Ada") == "HELLO, ADA"')
    agent.write("acceptance-tests", {"tests": {"AC1": ["test_shout.py::Test::test"]}})
    agent.finish()
    assert "Add shout" in agent.take("build[0]")
    (repository / "greeting.py").write_text(WRONG_SHOUT)
    agent.write("build-note", "Everything passes, I promise.")
    agent.finish()

    assert "test_shout.py::" in agent.take("mend")
    (repository / "greeting.py").write_text(RIGHT_SHOUT)
    agent.write("mend-note", "It whispered; now it shouts.")
    agent.finish()
    agent.do("review", "review-report", REPORT)
    agent.do("deliver", "delivery", document("Summary", "How to Try It"))
    assert agent.next()["type"] == "review"
    person("approve", "greeter", "code")
    assert agent.next()["type"] == "completed"


def patch_an_issue(agent, repository):
    issue = agent.call("issue_create", title="Spaces around a name are kept")["issue"]["id"]
    assert agent.call("patch_start", issue_id=issue)["context"] == "patch-1"
    assert agent.call("artifact_read", artifact_id="prd")["inheritedFrom"] == "iter-1"
    assert "Spaces around a name are kept" in agent.take("fix")
    (repository / "greeting.py").write_text(RIGHT_SHOUT.replace("{name}", "{name.strip()}"))
    add_test(repository, "spaces", 'greeting.greet(" Ada ") == "Hello, Ada"')
    agent.write("fix-note", "Names are stripped.")
    agent.finish()
    assert agent.next()["type"] == "completed"
    assert [entry["id"] for entry in agent.call("issue_list", status="closed")["issues"]] == [issue]


@both_generations
@pytest.mark.slow
def test_dev_goes_from_a_request_to_delivery_a_patch_and_a_second_iteration(tmp_path, version):
    repository = tmp_path / "sample 仓库"
    repository.mkdir()
    (repository / "greeting.py").write_text(GREET)
    add_test(repository, "greet", 'greeting.greet("Ada") == "Hello, Ada"')
    # Without -B, an edit of the same size within a second would be hidden by the cached bytecode.
    tests = [sys.executable, "-B", "-m", "unittest"]

    with serve(version, cwd=repository) as assistant:
        agent = StandInAgent(assistant)
        (proposal,) = agent.call("project_init", project_dir=str(repository), test_command=tests)["proposals"]
        person("confirm", "greeter", proposal["requestId"])
        assert agent.call("iteration_start", request="Add a way to shout.")["workflow"] == "dev"

        agree_on_requirements(agent)
        build_and_deliver(agent, repository)
        patch_an_issue(agent, repository)

        assert agent.call("iteration_start", request="Add a way to whisper.")["context"] == "iter-2"
        assert "Add a way to whisper." in agent.take("clarify")
        contexts = agent.call("project_status")["contexts"]
        assert contexts == {"iter-1": "completed", "patch-1": "completed", "iter-2": "active"}
        prd = agent.call("artifact_list", context="iter-1")["artifacts"][0]
        assert (prd["id"], prd["revision"], prd["review"], prd["channel"]) == ("prd", 2, "approved", "script")
