"""`{"type": "tests", "expect": "red"}`: a test of this run fails, twice, on the code as the run found it."""

import re
from contextlib import ExitStack
from functools import cache, cached_property

from stretto_hookspecs import CaseResult, ConditionResult, Place

from .baseline import other_source
from .checks import Check, NotEvidence, Result
from .comparing import Cases, compare, title, titles
from .gate import Gate, tail
from .results import SuiteResult
from .watched import is_test_file, is_watchable, with_tests_of


class Red(Gate):
    is_red = True

    def judge(self) -> ConditionResult:
        verdict, self._hints = self.verdict, list[str]()
        checks = [(check, self.before(check)) for check in self.project.checks if not check.is_linter]
        self._may_not_load = self.request.params.get("mayNotLoad") and self._wants_red
        #: The tests that ran, whether some had no result, and whether they ran on source that this run has changed.
        self._cases, self._is_partial, self._is_built = list[CaseResult](), False, False
        #: This run has set the tests up, so they cannot run on its start.
        self._is_set_up = False
        with ExitStack() as stack:
            self._place = self._checkout(stack, [check for check, _ in checks])
            for check, before in checks:
                result = self.project.run(check, self._place)
                if not self.can_judge(check, result):
                    return verdict.result()
                self._judge_check(check, before, result)
        earlier = self.history.criteria
        present = cache(lambda: [test for check, _ in checks for test in self.project.run(check).suite.tests])
        record = self.criteria.judge_red(
            self._cases,
            earlier,
            is_partial=self._is_partial,
            is_built=self._is_built and bool(earlier),
            on_present_code=present if self._place else list,
        )
        if self._wants_red and not (verdict.ids["red"] or verdict.faults or earlier):
            where = " on the code as the run found it" if self._place else ""
            lead = f"No test that was written or changed in this run fails{where}."
            verdict.faults.append(" ".join([lead, *self._hints]))
        if self.criteria.are_given:
            return self.finish(criteria={**record, "isSetUp": self._is_set_up})
        return self.finish()

    @property
    def _wants_red(self) -> bool:
        return self.criteria.has_new or not self.criteria.are_given

    def _checkout(self, stack: ExitStack, checks: list[Check]) -> Place | None:
        """The run's start with the present tests, if other source has changed already."""
        project, tests, is_needed = self.project, dict[str, bytes | None](), False
        for path in project.changed or ():
            file = project.root / path
            now = file.read_bytes() if file.is_file() and is_watchable(path) else None
            if is_watchable(path):
                tests[path] = with_tests_of(path, project.at_start(path), now)
            is_needed = is_needed or path not in tests or tests[path] != now
        if project.changed is None and other_source(project) != self.baseline["otherSource"]:
            is_needed = True
            paths = self.changed | self.history.seen.keys()
            tests = {path: (project.root / path).read_bytes() if path in self.files else None for path in paths}
        earlier = self.history.criteria
        if self.criteria.are_given and not self.baseline.get("hadCommand", True):
            self._is_set_up = earlier[0]["isSetUp"] if earlier else is_needed or not any(map(is_test_file, self.start))
        if self._is_set_up:
            self._is_built = is_needed
            return None
        try:
            return stack.enter_context(project.scratch(checks, tests)) if is_needed else None
        except NotEvidence as error:
            cause = f"Other source had changed when the tests were seen to fail. {error}"
            self.verdict.weaker.append(cause)
            self._is_built = True
            if not earlier:
                self.verdict.ask(f"{cause} Confirm if they would fail without those changes too.")
            return None

    def _judge_check(self, check: Check, before: Result | None, result: Result) -> None:
        verdict, suite, progress = self.verdict, result.suite, self.history.progress(check)
        if not suite.has_results:
            self._is_partial = True
            self._judge_by_exit_code(check, before, result)
            return
        earlier = self.earlier(before, progress)
        found = compare(earlier, suite.tests)
        old_files = {failure.file for failure in before.suite.load_failures} if before else set()
        unloadable = {f.file: f.message for f in suite.load_failures if f.file not in old_files - self.changed}
        unloadable = {file: why for file, why in unloadable.items() if before or file in self.changed}
        # A test that hangs, or brings the runner down, has failed. One that exits with 0 has hidden the others.
        running = suite.running if suite.exit_code != 0 else []
        hung = {id: CaseResult(id=id, file=id.partition("::")[0], outcome="failed") for id in running}
        failing = found.new_failing | found.broken | hung
        written = self._written(
            {id: t for id, t in failing.items() if id not in progress.red}, earlier, before, found.now
        )
        cases = [*(test for test in suite.tests if test.id not in hung), *hung.values()]
        wanted, ran = self.criteria.new_tests(cases), {test.file for test in suite.tests}
        written |= {id: test for id, test in (failing | found.already_failing).items() if test.id in wanted}
        self._cases += cases
        self._is_partial |= bool(unloadable or suite.stopped) or any(t.file not in ran for t in found.lost.values())
        old = {id: test for id, test in (failing | found.already_failing).items() if id not in written}
        named = self._named({id: t for id, t in old.items() if id in found.already_failing or before is None})
        named = {} if self.criteria.are_given else named
        red = self._failing_again(check, earlier, written or named) if written or before is None else named
        red_files = [id for id in red if id in hung and id in self.files]
        if unloadable and self._may_not_load and self.changed:
            red_files += unloadable
            verdict.weaker.append(f"Some red tests were not seen to run, since {', '.join(unloadable)} could not load.")
        else:
            advice = "These files cannot load, so their tests have not failed. Use a name that is still to be made"
            verdict.fail(f"{advice} inside the test, and not at the top of its file:", unloadable)
        is_cut_short = suite.stopped and not (before and before.suite.stopped)
        # Maven leaves out the modules after one that fails.
        gave_up = red and suite.exit_code and not suite.running
        if is_cut_short and not (unloadable or gave_up or hung.keys() & red.keys()):
            verdict.faults.append(self.stopped(check, result))
        dropped = [] if unloadable or is_cut_short else self.judge_lost(found.lost, found.now)
        verdict.ids["red"] += dict.fromkeys([*(test.id for test in red.values()), *red_files])
        verdict.ids["alreadyFailing"] += [test.id for id, test in found.already_failing.items() if id not in red]
        if not suite.tests:
            self._hints.append(f'"{check.name}" ran no test.')
        elif old := {id: test for id, test in old.items() if id not in red}:
            advice = "If one of these older tests is the one to fix, and failed from the start, name it in your output"
            self._hints.append(f"{advice}: {', '.join(list(old)[:5])}.")
        passed = {id: test for id, test in found.gained.items() if id not in red}
        self.learn(check, passed, dropped, {id: test for id, test in red.items() if id not in red_files}, red_files)

    def _written(self, failing: Cases, earlier: Cases, before: Result | None, now: Cases) -> dict[str, CaseResult]:
        """Those that this run has written or changed."""
        if not (before and before.suite.has_results):
            texts = {path: (self.start[path].text or "") if path in self.start else "" for path in self.changed}
            return {id: t for id, t in failing.items() if t.file in texts and title(t) not in texts[t.file]}
        # A test may read its cases, or what it expects, from a file that holds no test.
        data = self.changed - {test.file for test in now.values()}
        return {
            id: test
            for id, test in failing.items()
            if test.file in self.changed
            or (self.changed and test.file not in self.files and id not in earlier)
            or (data & self.edits.keys() if id in earlier else data)
        }

    def _named(self, tests: Cases) -> dict[str, CaseResult]:
        """Those that the last task's outputs name, by id or else by title."""

        def is_named(name: str) -> bool:
            return re.search(rf"(?<![\w/-]){re.escape(name)}(?![\w/\[-]|\.\w)", self._outputs) is not None

        by_id = {id: test for id, test in tests.items() if is_named(test.id)}
        return by_id or {id: test for id, test in tests.items() if is_named(title(test))}

    @cached_property
    def _outputs(self) -> str:
        if not self.dispatches:
            return ""
        with self.project.work.host.view(self.request.project) as view:
            run = view.run(self.request.context)
            return "\n".join(str(run.value(key) or "") for key in run.outputs(self.dispatches[-1].node))

    def _failing_again(self, check: Check, earlier: Cases, tests: Cases) -> dict[str, CaseResult]:
        """A test may fail only among the others, so one that passes alone is tried in the whole suite as well."""
        red: dict[str, CaseResult] = {}
        names = [] if tests.keys() & self.files.keys() else titles(tests.values())
        for only in (names, []) if tests else ():
            suite = self.project.run(check, self._place, only=only).suite
            failed = {*compare({**earlier, **tests}, suite.tests).already_failing, *suite.running}
            red = {id: test for id, test in tests.items() if id in failed}
            if len(red) == len(tests) or not only or _ran(suite) >= _ran(self.verdict.results[-1][1].suite):
                break
        unsteady = {test.id: "" for id, test in tests.items() if id not in red and id not in earlier}
        self.verdict.fail("These tests failed once, and not when they ran again. Make them fail each time:", unsteady)
        return red

    def _judge_by_exit_code(self, check: Check, before: Result | None, result: Result) -> None:
        if result.suite.exit_code == 0:
            lost = compare(self.earlier(before, self.history.progress(check)), []).lost
            self.learn(check, {}, self.judge_lost(lost, {}))
        elif before and before.suite.has_results and not self._may_not_load:
            self.verdict.faults.append(f"{check} failed before it ran any test.{tail(result)}")
        elif not ((before and before.is_clean) or self.criteria.has_new):
            self._hints.append(f'"{check.name}" gives only an exit code, and was not seen to pass at the start.')
        elif not self.changed:
            self._hints.append(f'"{check.name}" fails, but no test file has changed.')
        elif self.project.run(check, self._place).suite.exit_code == 0:
            self._hints.append(f'"{check.name}" failed once, and passed when it ran again.')
        else:
            self.verdict.ids["red"] += sorted(self.changed)
            if not (before and before.is_clean):
                self.verdict.weaker.append(f'"{check.name}" was not seen to pass before its red tests were written.')


def _ran(suite: SuiteResult) -> int:
    return sum(test.outcome != "skipped" for test in suite.tests)
