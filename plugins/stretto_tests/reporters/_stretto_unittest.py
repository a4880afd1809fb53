"""Reports what a TextTestRunner runs, which is also how Django runs tests."""

# This runs in the project's Python, which may be as old as 2.7.
# mypy: ignore-errors
import os
import re
import sys
import traceback

OUTCOMES = {
    "addSuccess": "passed",
    "addError": "failed",
    "addFailure": "failed",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def patch(runner_class):
    run = runner_class.run

    def run_and_report(self, test):
        try:
            from _stretto_events import open_report

            report = open_report("UNITTEST")
            reporter = report and Reporter(report, test)
        except Exception:
            reporter = None
        if not reporter:
            return run(self, test)
        # Django's parallel suite cannot be rebuilt from its tests.
        if report.only and type(test).__module__ == "unittest.suite":
            test = type(test)([case for case in cases(test) if report.wants(case.id())])
        make = self._makeResult
        self._makeResult = lambda: reporter.watch(make())
        # One failure must not hide the other tests.
        self.failfast = False
        complete = False
        try:
            result = run(self, test)
            complete = not result.shouldStop
            return result
        finally:
            del self._makeResult
            report.end(complete)

    runner_class.run = run_and_report


def cases(suite):
    if hasattr(suite, "id"):
        return [suite]
    return [case for test in suite for case in cases(test)] if hasattr(suite, "__iter__") else []


def place_of(test):
    """By its file, since a dotted name depends on where discovery began."""
    module, name = type(test).__module__, test.id()
    file = getattr(sys.modules.get(module), "__file__", None)
    if not (file and name.startswith(module + ".")) or module == "unittest.loader":
        return {"name": name}
    return {"file": os.path.abspath(file), "name": name[len(module) + 1 :].replace(".", "::", 1)}


def module_place(name):
    stem = name.replace(".", os.sep)
    paths = [os.path.join(entry, stem + end) for entry in sys.path for end in (".py", os.sep + "__init__.py")]
    found = [os.path.abspath(path) for path in paths if os.path.isfile(path)]
    return {"file": found[0]} if found else {"name": name}


def message_of(error):
    text = "".join(traceback.format_exception_only(error[0], error[1]))[:8000]
    # Django's workers send a stand-in for the traceback.
    frames, trace = [], error[2]
    while trace:
        if "__unittest" not in trace.tb_frame.f_globals:
            frames.append("%s:%s" % (trace.tb_frame.f_code.co_filename, trace.tb_lineno))
        trace = trace.tb_next
    return text + "".join(frames[-1:])


class Reporter(object):
    def __init__(self, report, suite):
        self.report = report
        self.places = {test.id(): place_of(test) for test in cases(suite)}

    def watch(self, result):
        for method in ["startTest"] + list(OUTCOMES):
            if hasattr(result, method):
                setattr(result, method, self.wrap(method, getattr(result, method)))
        return result

    def wrap(self, method, original):
        def wrapper(*args, **keywords):
            try:
                self.note(method, *args)
            except Exception:
                pass
            return original(*args, **keywords)

        return wrapper

    def note(self, method, test, *more):
        test = getattr(test, "test_case", test) if type(test).__name__ == "_SubTest" else test
        if method == "addSubTest" and more[-1] is None:
            return
        outcome, message = OUTCOMES.get(method), ""
        if outcome == "failed":
            message = message_of(more[-1]) if more else "It passed, and was expected to fail."
        if type(test).__name__ == "_FailedTest":
            if outcome:
                # The first lines are a traceback through the loader.
                cause = "\n".join(str(more[-1][1]).strip().splitlines()[-4:])
                self.report.emit("load", message=cause, **module_place(test._testMethodName))
            return
        places = [self.places.get(test.id()) or place_of(test)]
        # A fixture's error comes once, in place of the tests of its class or module.
        fixture = re.match(r"(?:setUp|tearDown)(?:Class|Module) \((.+)\)$", test.id())
        if fixture:
            places = [place for name, place in self.places.items() if name.startswith(fixture.group(1) + ".")] or places
        for place in places:
            self.report.emit("result" if outcome else "start", outcome=outcome, message=message, **place)
