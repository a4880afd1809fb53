"""The readers of test programs' output. None may crash, or report a pass that the output does not hold."""

import json
import re
from collections import Counter
from contextlib import nullcontext, suppress
from xml.dom import minidom

from stretto_hookspecs import RunnerOutput, RunnerReport, RunnerRequest
from stretto_tests.findings import findings
from stretto_tests.runners import cargo, events, go, junit, jvm

SEPARATOR = b"\n=====\n"
ODD_PATHS = ("\0", "loop/a", "../", "\\ud800", "a" * 300)


def objects_in(data):
    for line in data.decode(errors="replace").split("\n")[:-1]:
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(line), dict):
                yield value


class Output:
    """An input's texts are the lines of one report, so that the mutator can change each as JSON."""

    bench = nullcontext()
    runner, file = None, ""

    def __init__(self, folder):
        root = folder.resolve() / "project"
        (root / "report").mkdir(parents=True)
        (root / "loop").symlink_to("loop")
        (root / "a_test.go").mkdir()
        (root / "a.py").touch()
        (root / "pom.xml").touch()
        (root / "build.gradle").touch()
        self.request = RunnerRequest(argv=[], cwd=root, root=root, env={}, folder=root / "report", junit="report/*.xml")
        junit.note_stale(self.request, [])

    def read(self, data):
        (self.request.folder / self.file).write_bytes(data)
        return self.runner.collect(self.request, RunnerOutput(exit_code=1, log="")) or RunnerReport(stopped=True)

    def check(self, data):
        report = self.read(data := data.replace(SEPARATOR, b"\n"))
        texts = [text for test in report.tests for text in (test.id, test.file, test.message, test.group or "")]
        texts += [*report.running, *(text for one in report.load_failures for text in (one.file, one.message))]
        assert all(isinstance(text, str) for text in texts), "a field is no text"
        counts = Counter(test.outcome for test in report.tests)
        assert counts.keys() <= {"passed", "failed", "skipped"}, "an outcome is unknown"
        self.judge(data, report, counts)


def as_seed(*objects):
    return (*map(json.dumps, objects), "")


class Events(Output):
    runner, file = events.EventRunner(), "1.jsonl"
    seeds = (
        as_seed(
            {"event": "enter", "file": "a.py"},
            {"event": "start", "file": "a.py", "name": "a[1]", "group": "a"},
            {"event": "result", "file": "a.py", "name": "a[1]", "group": "a", "outcome": "passed"},
            {"event": "result", "file": "a.py", "name": "b", "outcome": "failed", "message": "no"},
            {"event": "load", "file": "b.py", "message": "no"},
            {"event": "end", "complete": True},
        ),
    )
    words = ("start", "leave", "result", "end", "complete", "outcome", "passed", "skipped", "file", *ODD_PATHS)

    def judge(self, data, report, counts):
        said = [(event.get("event"), event.get("outcome"), event.get("complete")) for event in objects_in(data)]
        assert counts["passed"] <= sum(one[:2] == ("result", "passed") for one in said), "a pass was made up"
        assert report.stopped or any(one[0] == "end" and one[2] is True for one in said), "an end was made up"
        has_failed = any(one[:2] == ("result", "failed") for one in said)
        assert report.stopped or counts["failed"] or not has_failed, "a failure was lost"


class Go(Output):
    runner, file = go.Go(), "1.jsonl"
    seeds = (
        as_seed(
            {"Modules": {"shop": "."}},
            {"Action": "build-output", "ImportPath": "shop/b", "Output": "undefined\n"},
            {"Action": "fail", "Package": "shop/b", "FailedBuild": "shop/b"},
            {"Action": "run", "Package": "shop", "Test": "TestA/a"},
            {"Action": "pass", "Package": "shop", "Test": "TestA/a"},
            {"Action": "fail", "Package": "shop", "Test": "TestA"},
            {"Action": "output", "Package": "shop", "Output": "FAIL\n"},
            {"Action": "fail", "Package": "shop"},
            {"Ended": True},
        ),
    )
    words = ("pass", "fail", "skip", "pause", "cont", "output", "Test", "Output", "PASS\n", "ok ", "/", *ODD_PATHS)

    def judge(self, data, report, counts):
        said = list(objects_in(data))
        passes = {f"{one.get('Package')}::{one.get('Test')}" for one in said if one.get("Action") == "pass"}
        assert {test.id for test in report.tests if test.outcome == "passed"} <= passes, "a pass was made up"
        assert report.stopped or said[-1].get("Ended") is True, "an end was made up"
        has_failed = any(one.get("Action") == "fail" and one.get("Package") and one.get("Test") for one in said)
        assert report.stopped or counts["failed"] or not has_failed, "a failure was lost"


class Cargo(Output):
    runner, file = cargo.Cargo(), "1.txt"
    TARGET = {"src_path": "src/lib.rs", "name": "a", "doctest": True}
    seeds = (
        (
            json.dumps({"reason": "compiler-artifact", "target": TARGET, "executable": "deps/a-1"}),
            "     Running unittests src/lib.rs (deps/a-1)\n\nrunning 4 tests",
            "test a ... ok\ntest b ... noise\nok\ntest c ... ignored, slow\ntest d - should panic ... FAILED\n",
            "failures:\n\n---- d stdout ----\nno\n\nfailures:\n    d\n",
            "test result: FAILED. 2 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out\n",
            "   Doc-tests a\n\nrunning 1 test\ntest src/lib.rs - f (line 1) ... ok\n",
            "test result: ok. 1 passed; 0 failed; 0 ignored;\n",
        ),
        as_seed({"reason": "compiler-message", "target": TARGET, "message": {"level": "error", "rendered": "no"}}),
    )
    words = (
        "test x ... ",
        "ok\n",
        "FAILED",
        "\nfailures:\n",
        "\nsuccesses:\n",
        "\nrunning 1 test\n",
        "9" * 5000,
        *ODD_PATHS,
    )

    def judge(self, data, report, counts):
        text = data.decode(errors="replace")
        totals = sum(map(int, re.findall(r"test result: \w+\. (\d{1,9}) passed", text)))
        assert counts["passed"] <= text.count(" ... ok") + totals, "a pass was made up"
        assert report.stopped or "test result: " in text, "an end was made up"


class JUnit(Output):
    runner, file = junit.JUnit(), "1.xml"
    seeds = (
        (
            '<?xml version="1.0" encoding="UTF-8"?><testsuites><testcase name="a"/><testsuite name="s"><testsuite>',
            '<testcase classname="A" name="b(int)[1]" file="a.py"><failure message="no">text</failure></testcase>',
            '<testcase name="c"><skipped/></testcase><testcase name="d" status="notrun"/>',
            "</testsuite></testsuite></testsuites>",
        ),
    )
    words = (
        "<error/>",
        "<testcase/>",
        "<skipped/>",
        "<![CDATA[<]]>",
        "&#0;",
        "16",
        "loop/",
        '<!DOCTYPE a [<!ENTITY a "a">]>',
    )

    def judge(self, data, report, counts):
        if not report.stopped:
            cases = minidom.parseString(data).getElementsByTagNameNS(None, "testcase")
            parts = [{part.nodeName for part in case.childNodes if not part.namespaceURI} for case in cases]
            assert counts["passed"] <= sum(not names & {"failure", "error", "skipped"} for names in parts), (
                "a pass was made up"
            )
            assert counts["failed"] == sum(bool(names & {"failure", "error"}) for names in parts), "a failure was lost"
        assert not (report.stopped and report.tests), "a broken report gave results"


class Logs(Output):
    """Maven's, Gradle's and a linter's."""

    seeds = (
        ("[ERROR] /a/A.java:[1,2] no", "[INFO] b ... SKIPPED", "[ERROR] The forked VM terminated"),
        ("src/A.java:1: error: no", "e: file:///a/A.kt:1:2 no", "Process 'Gradle Test Executor 1' finished with"),
        ("> lint a.py", "a.py:1:2: no", "a.py", "  1:2  error  no", "\x1b[31m./a.py(3,4)\x1b[0m"),
    )
    words = ("[ERROR] ", ".java:", ".kt:", "[1,2] ", "\n  1:2 ", "\na.py\n", "\r", *ODD_PATHS)

    def check(self, data):
        log, root = data.replace(SEPARATOR, b"\n").decode(errors="replace"), self.request.root
        for runner in (jvm.Maven(), jvm.Gradle()):
            report = runner.collect(self.request, RunnerOutput(exit_code=1, log=log))
            assert report is None or (report.stopped and not report.tests), "a log gave results"
        found = findings(log, root, root)
        assert all((root / file).is_file() and lines for file, lines in found.items()), "a finding was made up"


OUTPUTS = {"events": Events, "go": Go, "cargo": Cargo, "junit": JUnit, "logs": Logs}
