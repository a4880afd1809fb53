"""The pytest plugin. Under xdist, only the controller reports."""

# This runs in the project's Python, which may be as old as 2.7.
# mypy: ignore-errors
import os

import pytest
from _stretto_events import open_report


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests():
    outcome = yield
    error = outcome.excinfo and outcome.excinfo[1]
    if type(error).__name__ == "ConftestImportFailure":
        report = open_report("PYTEST")
        if report:
            report.emit("load", file=str(error.path), message=str(error))
            report.end(False)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    report = open_report("PYTEST")
    if report or getattr(config, "workerinput", {}).get("stretto"):
        # One failure must not hide the other tests.
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
    if report:
        config.pluginmanager.register(Reporter(config, report))


def message_of(report):
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        # The traceback leaves out unittest's own frames, where the crash of a TestCase lies.
        entries = getattr(getattr(report.longrepr, "reprtraceback", None), "reprentries", None) or [None]
        place = getattr(entries[-1], "reprfileloc", None) or crash
        return "%s\n%s:%s" % (crash.message[:8000], os.path.abspath(str(place.path)), place.lineno)
    lines = ("%s" % (report.longrepr,)).splitlines()
    return "\n".join([line[1:].strip() for line in lines if line.startswith("E  ")] or lines)[:8000]


class Reporter(object):
    def __init__(self, config, report):
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.report = report
        self.outcomes = {}
        self.finished = set()
        self.repeats = 0
        self.complete = False

    def emit(self, event, nodeid, **fields):
        file, _, name = nodeid.partition("::")
        group = name.partition("[")[0] if "[" in name else None
        self.report.emit(event, file=os.path.join(self.root, file), name=name, group=group, **fields)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node):
        getattr(node, "workerinput", {})["stretto"] = True

    def pytest_collectreport(self, report):
        if report.failed:
            self.emit("load", report.nodeid.partition("::")[0], message=message_of(report))
        elif report.skipped:
            self.emit("result", report.nodeid, outcome="skipped")

    def pytest_runtest_logstart(self, nodeid):
        self.emit("start", nodeid)

    def pytest_runtest_logreport(self, report):
        nodeid = report.nodeid
        if report.failed:
            self.finished.add(nodeid)
            self.emit("result", nodeid, outcome="failed", message=message_of(report))
        elif report.skipped:
            self.outcomes[nodeid] = "skipped"
        elif report.passed and report.when == "call":
            self.outcomes.setdefault(nodeid, "passed")
        if report.when == "teardown" and nodeid in self.outcomes:
            self.finished.add(nodeid)
            self.emit("result", nodeid, outcome=self.outcomes.pop(nodeid))

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if self.report.wants(item.nodeid)]

    def pytest_collection_finish(self, session):
        self.repeats = len(session.items) - len({item.nodeid for item in session.items})

    def pytest_sessionfinish(self, session, exitstatus):
        # `pytest.exit` ends the session in good order, with any status that it likes.
        expected = session.testscollected - self.repeats
        self.complete = exitstatus in (0, 1, 5) and len(self.finished) >= expected

    def pytest_unconfigure(self):
        self.report.end(self.complete)
