import sys

import pytest

from support import eventually, git

ADDS = """\
import unittest

from calc import add


class AddTest(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
"""
DOUBLES = ADDS.replace("from calc import add", "import calc").replace("add(2, 3), 5", "calc.double(4), 8")


class Repository:
    """A real little project, and the moves that agents make in it."""

    DOUBLES = DOUBLES
    COMMAND = (sys.executable, "-B", "-m", "unittest", "discover", "-s", "tests")

    def __init__(self, bench):
        self.bench = bench

    def fill(self):
        self.put("calc.py", "def add(a, b):\n    return a + b\n")
        self.put("tests/test_add.py", ADDS)
        git(self.bench.source, "init", "--quiet")
        return self

    def commit(self):
        git(self.bench.source, "add", "--all")
        git(self.bench.source, "commit", "--quiet", "--message", "Work")

    def put(self, name, text):
        (self.bench.source / name).parent.mkdir(parents=True, exist_ok=True)
        (self.bench.source / name).write_text(text, encoding="utf-8")

    def remove(self, name):
        (self.bench.source / name).unlink()

    def add_test_of_double(self):
        self.put("tests/test_double.py", DOUBLES)

    def define_double(self, expression):
        self.put("calc.py", f"def add(a, b):\n    return a + b\n\n\ndef double(a):\n    return {expression}\n")

    def register(self, workflow):
        made = self.bench.call(
            "project_init", project_dir=str(self.bench.source), workflow=workflow, test_command=[*self.COMMAND]
        )
        self.bench.person("request_confirm", request_id=made["proposals"][0]["requestId"])

    def start(self, workflow):
        self.register(workflow)
        self.bench.call("iteration_start", request="Add double().")
        eventually(lambda: self.bench.events("effect.finished"))

    def do(self, node, outputs=()):
        """Do the one task that is ready, which must be `node`, and return its prompt."""
        dispatch = self.take(node)
        self.bench.report(dispatch, outputs=dict(outputs))
        return dispatch["prompt"]

    def send_back(self, node, note):
        dispatch = self.take(node)
        self.bench.report(dispatch, "back", note=note)
        return dispatch["prompt"]

    def take(self, node):
        action = self.bench.settled()
        assert [ready["nodeId"] for ready in action["tasks"]] == [node], action
        dispatch = self.bench.dispatch(node, action["tasks"][0]["role"])
        assert "nextOffset" not in dispatch, "a prompt should fit one page"
        return dispatch

    def request(self):
        """The one request that the run is waiting on."""
        assert self.bench.settled()["type"] == "decide"
        [request] = self.bench.engine.call("request_list", {"project_name": "p"}, paged=False)["requests"]
        return request


@pytest.fixture
def repo(bench):
    return Repository(bench).fill()


@pytest.fixture
def empty(bench):
    bench.source.mkdir(exist_ok=True)
    return Repository(bench)
