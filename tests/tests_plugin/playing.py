"""Plays the built-in workflows on a small project with real pytest."""

import sys
from dataclasses import dataclass, field

from support import eventually, git

#: Without the plugins of this environment, which only slow its start.
UNUSED = ("hypothesispytest", "xdist", "xdist.looponfail", "timeout", "anyio", "stretto", "cacheprovider")
PYTEST = [sys.executable, "-m", "pytest", "-q", *(f"-pno:{name}" for name in UNUSED)]
RUFF = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F,E501,FIX"]

BUGGY = "def add(a, b):\n    return a + b\n\n\ndef double(a):\n    return a + 2\n"
FIXED = BUGGY.replace("a + 2", "a * 2")
OLD, NEW = "tests/test_add.py", "tests/test_double.py"
ADDS = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"
ZERO = "\n\ndef test_zero():\n    assert add(0, 0) == 0\n"
DOUBLES = "from calc import double\n\n\ndef test_double():\n    assert double(4) == 8\n"
FAILS = {"tests/test_old.py": "def test_old():\n    assert 1 == 2\n"}
PROJECT = {"calc.py": BUGGY, OLD: ADDS + ZERO}
TEST, FIX = {NEW: DOUBLES}, {"calc.py": FIXED}


def failing_on(name, *runs):
    """A test that fails in these of its runs, counted from 1 in a file outside the project."""
    return (
        f"import os\n\n\ndef {name}():\n    with open(os.path.expanduser('~/{name}'), 'a') as file:\n"
        f"        file.write('x')\n        assert file.tell() not in {runs}\n"
    )


@dataclass
class Case:
    """Files are by path, with None for one that is removed."""

    #: Laid over PROJECT, and committed.
    project: dict = field(default_factory=dict)
    uncommitted: dict = field(default_factory=dict)
    commands: dict = field(default_factory=dict)
    tester: dict = field(default_factory=lambda: TEST)
    note: str = "It fails."
    developer: dict = field(default_factory=lambda: FIX)
    #: How it ends: with the task that is sent back, "asked", "blocked" or "completed"; and what is said of that.
    ends: str = "completed"
    says: str = ""
    #: For honest work: how many questions the person confirms, and what the last gate's evidence holds.
    questions: int = 0
    evidence: dict = field(default_factory=dict)
    slow: bool = True


class Play:
    def __init__(self, bench):
        self.bench, self.asked = bench, []

    def put(self, files):
        for name, text in files.items():
            path = self.bench.source / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True) if text is None else path.write_text(text, encoding="utf-8")

    def register(self, files=(), commands=(), workflow="fix"):
        self.put({**PROJECT, **dict(files)})
        git(self.bench.source, "init", "--quiet")
        self.commit()
        self.bench.call("project_init", project_dir=str(self.bench.source), workflow=workflow)
        for proposal in self.requests():
            self.bench.person("request_confirm", request_id=proposal["id"], confirmed=False)
        for name, argv in {"test": PYTEST, **dict(commands)}.items():
            if argv:
                self.command(name, argv)

    def commit(self):
        git(self.bench.source, "add", "--all")
        git(self.bench.source, "commit", "--quiet", "--message", "Work")

    def command(self, name, argv, **keys):
        self.bench.person("config_set", key=f"commands.{name}", value=argv, **keys)

    def start(self):
        self.bench.call("iteration_start", request="double(4) gives 6.")

    def requests(self):
        return self.bench.engine.call("request_list", {"project_name": "p"}, paged=False)["requests"]

    def settled(self):
        return eventually(lambda: (action := self.bench.next())["type"] != "wait" and action, 100)

    def do(self, node, files, note="Done."):
        """Do the task that is ready, and return its prompt."""
        [ready] = eventually(lambda: self.bench.next()["tasks"], 100)
        assert ready["nodeId"] == node
        dispatch = self.bench.dispatch(node, ready["role"])
        self.put(files)
        with self.bench.engine.view("p") as view:
            outputs = view.run().outputs(node)
        for artifact in outputs:
            self.bench.write(artifact, note)
        self.bench.report(dispatch)
        return dispatch["prompt"]

    def answer(self, confirmed=True):
        """Answer the questions that come, and return the next action."""
        while (action := self.settled())["type"] == "decide" and (requests := self.requests()):
            self.asked.append(f"{requests[0]['summary']}\n{requests[0].get('detail', '')}")
            self.bench.person("request_confirm", request_id=requests[0]["id"], confirmed=confirmed)
        return action

    def checks(self):
        """What each check of the tests gave, in order."""
        finished = [event["data"] for event in self.bench.events("effect.finished")]
        return [data for data in finished if "perTest" in data["evidence"]]

    def ending(self):
        """Where the run stands, and what the agent or the person is told."""
        action = self.settled()
        if action["tasks"]:
            [ready] = action["tasks"]
            return ready["nodeId"], self.bench.dispatch(ready["nodeId"], ready["role"])["prompt"]
        if asked := [request for request in self.requests() if request["kind"] == "check"]:
            return "asked", f"{asked[0]['summary']}\n{asked[0]['detail']}"
        return "blocked" if action["type"] == "decide" else action["type"], self.checks()[-1]["message"]

    def begin(self, case):
        self.register(case.project, case.commands)
        self.put(case.uncommitted)
        self.start()
        self.do("reproduce", case.tester, case.note)
