"""`{"type": "tests"}`: the project's checks do no worse than at the run's start, and its own tests pass."""

from collections.abc import Mapping
from contextlib import suppress

from stretto_hookspecs import CaseResult, ConditionRequest, ConditionResult

from . import flakiness, standards, uncommitted
from .chains import is_one_step
from .checks import Check, NotEvidence, Result, digest
from .comparing import Cases, Comparison, align, combine, compare, failure_kind, title
from .findings import added
from .gate import Gate, tail
from .ignored_files import IgnoredFiles
from .records import Progress
from .reruns import Reruns


class Green(Gate):
    def __init__(self, request: ConditionRequest) -> None:
        super().__init__(request)
        self.verdict.weaker += self.history.weaker
        self._ignored = IgnoredFiles(self.project, self.history, self.known_facts)
        last = self.history.last
        #: By signature, the numbers of the results that speak for this very code, and the results of this check.
        self._known: Mapping[str, list[int]] = last["results"] if last.get("code") == self._code() else {}
        self._ran: dict[str, list[Result]] = {}
        self._reruns = Reruns(self.project, self.records, self.baseline, self._known)
        #: Of each test command, its result and its baseline.
        self._suites: list[tuple[Check, Result, Result | None]] = []
        self._on_commit: dict[str, Result | str] = {}

    def judge(self) -> ConditionResult:
        for check in self.project.checks:
            result = self._run(check)
            if not self.can_judge(check, result):
                return self.verdict.result()
            (self._judge_linter if check.is_linter else self._judge_tests)(check, result)
        self._judge_exit_codes()
        suites = [result.suite for _, result, _ in self._suites]
        self.criteria.judge_green(
            [test for suite in suites for test in suite.tests],
            self.history.criteria,
            is_partial=not all(suite.has_results for suite in suites),
        )
        if self.verdict.faults:
            return self.verdict.result()
        for suite in self._suites:
            self._doubt_old_losses(*suite)
        hidden = self._ignored.needed(((check, result) for check, result, _ in self._suites), self._reruns)
        sentence = "Git ignores these files, so a clone will lack them. Confirm if the code does not need them"
        self.ask_once(sentence, {f"ignored {self.request.context} {path}": path for path in hidden})
        self.facts.update(self._ignored.facts(hidden))
        changed = self.project.changed
        is_same = self.project.tree == self.baseline["tree"] if changed is None else not changed
        if is_same and self.request.params.get("mustChange"):
            self.verdict.ask("This run has changed no source. Confirm if there was nothing to do.")
        results = self._save(is_plain=not hidden)
        self.verdict.more["standard"] = self._keep_standard(results)
        made = sorted(self._ignored.products)
        return self.finish(results=results, code=self._code(), products=made, hidden=sorted(hidden))

    def _code(self) -> str:
        return digest([self.project.tree, self._ignored.times])

    def _run(self, check: Check) -> Result:
        ran, known = self._ran.setdefault(check.signature, []), self._known.get(check.signature, [])
        ran.append(self.records.load(known[len(ran)]) if len(ran) < len(known) else self.project.run(check))
        return ran[-1]

    def _save(self, *, is_plain: bool) -> dict[str, list[int]]:
        if not self.project.is_untouched():
            return {}
        tree = self.project.tree if is_plain else None
        return self._reruns.save() | {
            check.signature: self._known.get(check.signature)
            or [self.records.save(check, result, tree) for result in self._ran[check.signature]]
            for check in self.project.checks
        }

    def _keep_standard(self, saved: Mapping[str, list[int]]) -> int:
        own = {}
        for check, result, before in self._suites:
            progress, old = self.history.progress(check), {test.id for test in before.suite.tests} if before else None
            own[check.name] = [
                test.id
                for id, test in align(self.earlier(before, progress), result.suite.tests).items()
                if test.outcome == "passed"
                and (
                    id in progress.red or (test.file in (self.project.changed or ()) if old is None else id not in old)
                )
            ]
        checks = {
            check.name: {
                "results": saved.get(check.signature) or list(map(self.records.keep, self._ran[check.signature])),
                "own": own.get(check.name, []),
                "waived": f"fails {check.signature}" in self.verdict.waivers,
            }
            for check in self.project.checks
        }
        return standards.keep(self.request, checks)

    def _judge_tests(self, check: Check, result: Result) -> None:
        verdict, suite = self.verdict, result.suite
        before, progress = self.before(check), self.history.progress(check)
        self._suites.append((check, result, before))
        earlier = self.earlier(before, progress)
        old = {test.id for test in before.suite.tests} if before else set()
        own = {*progress.red, *(id for id in progress.passed if before and id not in old)}
        found = compare(earlier, suite.tests)
        unloadable = {failure.file: failure.message for failure in suite.load_failures}
        old_files = {failure.file for failure in before.suite.load_failures} - progress.red_files if before else set()
        still_unloadable = [file for file in unloadable if file in old_files]
        unloadable = {file: why for file, why in unloadable.items() if file not in old_files}
        if before is None:
            found, unloadable = self._without_baseline(check, found, unloadable, progress)
        is_hopeless = verdict.faults or found.new_failing or unloadable or suite.stopped or own & found.broken.keys()
        if found.broken and not is_hopeless:
            found = combine(found, compare(earlier, self._run(check).suite.tests), own)
        failing = {**found.new_failing, **found.broken}
        verdict.fail("These files cannot load:", unloadable)
        verdict.fail("These tests fail:", {test.id: test.message for test in failing.values()})
        if is_hopeless and found.broken.keys() - own:
            verdict.faults.append("An old test that was flaky before this run will not count once the others pass.")
        self.history.note_failures(check, {*found.broken, *found.flaky} - own, self._code())
        lost = {id: test for id, test in found.lost.items() if id not in progress.optional}
        lost |= {id: t for id, t in found.now.items() if t.file in progress.red_files and t.outcome == "skipped"}
        lost = {id: test for id, test in lost.items() if id in found.lost or id not in {*old, *progress.dropped}}
        dropped = []
        if suite.timed_out or (suite.stopped and (lost or not (before and before.suite.stopped))):
            verdict.faults.append(self.stopped(check, result))
        if unloadable or suite.stopped:
            verdict.ids["lost"] += lost
            verdict.fail("These tests did not run:", dict.fromkeys(lost, "") if suite.stopped else {})
        elif lost and not suite.has_results and suite.exit_code:
            verdict.faults.append(f"{check} failed before it ran any test.{tail(result)}")
        else:
            dropped = self.judge_lost(lost, found.now)
        passing = {id: test for id, test in found.now.items() if test.outcome == "passed"}
        turned = [test.id for id, test in passing.items() if id in progress.red]
        if progress.red_files and suite.has_results:
            new = {id: test for id, test in passing.items() if id not in old}
            # A runner may blame a whole package, or the source that a test imports.
            hidden = [test.id for test in new.values() if test.file in progress.red_files]
            turned += hidden or [test.id for test in new.values() if test.file in self.history.pins or not test.file]
            if not (turned or verdict.faults or self.edits):
                verdict.fail("No new test of these files passes:", dict.fromkeys(sorted(progress.red_files), ""))
        verdict.ids["redToGreen"] += dict.fromkeys(turned)
        self._judge_flaky(check, earlier, found)
        verdict.ids["alreadyFailing"] += [*(test.id for test in found.already_failing.values()), *still_unloadable]
        if before and not verdict.faults:
            self._doubt_old_failures(check, before, found, still_unloadable)
        self.learn(check, found.gained, dropped)

    def _judge_flaky(self, check: Check, earlier: Cases, found: Comparison) -> None:
        """A pass does not clear a test that an earlier gate saw fail on this code, or found to be made flaky."""
        verdict, history = self.verdict, self.history
        passing = {id: test for id, test in found.now.items() if test.outcome == "passed" and id not in found.broken}
        flaky = {id: passing[id] for id in history.failures(check, self._code()) & passing.keys()} | found.flaky
        suspects = {id: passing[id] for id in history.failures(check, None) & passing.keys()} | flaky
        facts = {id: f"flaky {check.name} {id}" for id in suspects}
        unknown = {id: test for id, test in suspects.items() if facts[id] not in self.known_facts}
        seen = flakiness.Flakiness()
        if self.project.tree == self.baseline["tree"] and not self._ignored.times:
            seen.old = unknown.keys() & flaky.keys()
        elif unknown and not verdict.faults:
            seen = flakiness.examine(check, unknown, earlier, self._reruns)
        if seen.old and self.project.is_untouched():
            self.records.note_checked(None, [facts[id] for id in seen.old], None)
        history.note_failures(check, seen.caused, None)
        heading = f"These tests now fail at times, and passed {flakiness.RUNS_AT_START} times in a row before this run:"
        verdict.fail(heading, {suspects[id].id: suspects[id].message for id in sorted(seen.caused)})
        sentence = "These tests fail at times, and this run may be the cause. Confirm if they were flaky before"
        self.ask_once(sentence, {facts[id]: f"{id} ({rates})" for id, rates in seen.unclear.items()})
        verdict.ids["flaky"] += [suspects[id].id for id in {*flaky, *seen.old, *seen.unclear} - seen.caused]

    def _without_baseline(
        self, check: Check, found: Comparison, unloadable: dict[str, str], progress: Progress
    ) -> tuple[Comparison, dict[str, str]]:
        """Only the person can tell whether a test that this run has not touched failed before."""
        touched = {*self.changed, *self.history.seen, *progress.red_files}
        unknown = {id for id, test in found.new_failing.items() if test.file not in touched}
        names = [*unknown, *(file for file in unloadable if file not in touched)]
        sentence = f"{self.verdict.weaker[-1]} Confirm if these failed then as well"
        self.ask_once(sentence, {f"failed {self.baseline['context']} {check.name} {name}": name for name in names})
        found.already_failing |= {id: found.new_failing.pop(id) for id in unknown}
        return found, {file: why for file, why in unloadable.items() if file in touched}

    def _doubt_old_failures(self, check: Check, before: Result, found: Comparison, files: list[str]) -> None:
        """A failure in the baseline is an excuse only if the baseline shows the project as it really was."""
        names, work = [*found.already_failing, *files], self.baseline["uncommitted"]
        failed = {test.id: test for test in before.suite.tests if test.outcome == "failed"}
        if before.is_from_scratch and _fare_otherwise(failed, found):
            sentence = "The baseline was taken in a checkout where tests failed otherwise. Confirm if these failed here"
            self.ask_once(sentence, {f"failed {self.baseline['context']} {check.name} {n}": n for n in names})
        elif work:
            facts = {f"failed {work['commit']} {check.name} {name}": name for name in names}
            if facts.keys() - self.known_facts:
                committed = _failing(self._without_uncommitted(check), failed)
                self.known_facts |= (settled := {fact for fact, name in facts.items() if name in committed})
                self.records.note_checked(None, settled, None)
            sentence = "These tests failed when the run began, perhaps through uncommitted work. Confirm if they may"
            self.ask_once(sentence, facts)
        else:
            # Without a commit, only the last check shows what the project was like.
            facts = {f"failed earlier {check.name} {name}": name for name in names}
            sentence = "These tests failed when the run began, and not at the last run's check. Confirm if they may"
            self.ask_once(sentence, facts if self.baseline["left"] else {})
            self.facts.update(facts)

    def _doubt_old_losses(self, check: Check, result: Result, before: Result | None) -> None:
        """The baseline cannot show a test that uncommitted work had already skipped or hidden."""
        work, verdict = self.baseline["uncommitted"], self.verdict
        # A change of a test's own file is asked about with its diff, and a file that cannot load as a failure.
        told = {*self.edited_before(), *self.edits, *(failure.file for failure in result.suite.load_failures)}
        skipped = {f"skipped {check.name} {t.id}": t.id for t in result.suite.tests if t.outcome == "skipped"}

        def lost_since(reference: Result) -> dict[str, str]:
            earlier = {test.id: test for test in reference.suite.tests}
            lost = compare(earlier, result.suite.tests).lost
            at_start = align(earlier, before.suite.tests) if before else {}
            settled = self.history.progress(check).dropped | {id for id, t in at_start.items() if t.outcome == "passed"}
            ids = [id for id, test in lost.items() if id not in settled and test.file not in told]
            return {f"lost {self.baseline['context']} {check.name} {id}": id for id in ids}

        reference: Result | str | None = None
        if numbers := self.left_results.get(check.signature):
            reference = self.records.load(numbers[0])
        elif work and result.suite.has_results and not uncommitted.is_only_notes(work, self.project):
            reference = self.records.committed(check, work["commit"])
            # An older result is no ground for a question, since the machine may have changed.
            if reference is None or lost_since(reference).keys() - self.known_facts:
                reference = self._without_uncommitted(check)
        if isinstance(reference, str):
            verdict.weaker.append(f'Whether uncommitted work hides tests of "{check.name}" is not known. {reference}')
            self.ask_once("These tests are skipped, perhaps through uncommitted work. Confirm if they may be", skipped)
        elif reference:
            lost = lost_since(reference)
            verdict.ids["lost"] += lost.values()
            sentence = "These tests passed at the last commit or check, and were skipped or gone when the run began"
            self.ask_once(f"{sentence}. Confirm if that was meant", lost)
        self.facts.update(skipped.keys() - self.known_facts)

    def _without_uncommitted(self, check: Check) -> Result | str:
        if check.signature not in self._on_commit:
            work = self.baseline["uncommitted"]
            found = self._on_commit[check.signature] = uncommitted.run_without(work, self.project, check)
            if isinstance(found, Result) and not found.suite.stopped:
                self.records.note_committed(check, work["commit"], found)
        return self._on_commit[check.signature]

    def _judge_linter(self, check: Check, result: Result) -> None:
        if result.suite.timed_out:
            self.verdict.faults.append(self.stopped(check, result))
        elif result.suite.exit_code:
            before = self.before(check)
            if before and before.findings and result.findings:
                self._judge_findings(check, before, result)
            else:
                self._unexplained(check, result, before is None or not (before.is_clean or before.findings))

    def _judge_findings(self, check: Check, before: Result, result: Result) -> None:
        reports = {
            file: "\n".join(one.report for one in result.reports.get(file, ()) if one.kind in kinds)
            for file, kinds in added(before.findings, result.findings, self.project.comes_from).items()
        }
        self.verdict.fail(f"{check} has findings that it did not have when the run began:", reports)
        if self._may_end_early(check):
            self._waive_later_steps(check, "findings that it had before")

    def _judge_exit_codes(self) -> None:
        """What the tests' own results leave open."""
        if self.verdict.faults:
            return
        suites = [result.suite for _, result, _ in self._suites]
        none_passed = all(suite.has_results and not _passes(suite.tests) for suite in suites)
        if not suites:
            self._waive("no command", "No test ran, since the project has no test command.")
        elif none_passed and any(before and _passes(before.suite.tests) for _, _, before in self._suites):
            self.verdict.faults.append("No test passed.")
        elif none_passed:
            self._waive("no tests", "No test passed, and none did when the run began.")
        for check, result, before in self._suites:
            is_empty = none_passed and not result.suite.tests and not result.suite.stopped
            if is_unexplained(result) and not is_empty:
                had_none = before is not None and before.suite.has_results and not before.suite.tests
                is_old = before is None or (is_unexplained(before) and had_none == (not result.suite.tests))
                is_old = is_old or bool(before and is_unexplained(before) and not before.suite.has_results)
                self._unexplained(check, result, is_old)
            elif result.suite.exit_code and self._may_end_early(check):
                self._judge_later_steps(check, result, before)

    def _may_end_early(self, check: Check) -> bool:
        has_passed_once = any(result.is_clean for result in self._ran[check.signature])
        return not (has_passed_once or is_one_step(check.command.argv, self.project.folder_of(check)))

    def _judge_later_steps(self, check: Check, result: Result, before: Result | None) -> None:
        """With only tests that pass, the command goes on to whatever its old failures keep from running."""
        if f"fails {check.signature}" not in self.known_waivers and (only := sound_titles(result, before)):
            rest = self._reruns.once(check, only)
            # One more start of a runner is a later suite, of whose tests next to none have run.
            if rest.is_clean and rest.suite.report_files == result.suite.report_files:
                return
            if rest.suite.exit_code and not rest.has_failed_tests:
                with suppress(NotEvidence):
                    if self._reruns.once(check, only, at_start=True).is_clean:
                        fault = "fails in a step after its tests, which passed when the run began"
                        self.verdict.faults.append(f"{check} {fault}.{tail(rest)}")
                        return
        self._waive_later_steps(check, "an old failure of its tests")

    def _waive_later_steps(self, check: Check, stop: str) -> None:
        cause = f"stops at {stop}, so any later steps of it are not checked. Give each its own command"
        self._waive(f"fails {check.signature}", f'The command "{check.name}" {cause}.')

    def _unexplained(self, check: Check, result: Result, is_old: bool) -> None:
        if is_old:
            cause = "fails, as it may have when the run began, and its results cannot be compared"
            self._waive(f"fails {check.signature}", f'The command "{check.name}" {cause}.')
        else:
            self.verdict.faults.append(f"{check} exited with code {result.suite.exit_code}.{tail(result)}")

    def _waive(self, key: str, cause: str) -> None:
        self.verdict.waivers[key] = cause
        if key not in self.known_waivers:
            self.verdict.ask(f"{cause} Confirm to waive that for as long as it lasts.")


def _fare_otherwise(failed: Cases, found: Comparison) -> bool:
    """Whether any of those tests passes now, or fails with another kind of error."""
    kinds = ((failure_kind(failed[id]), failure_kind(now)) for id, now in found.already_failing.items() if id in failed)
    return bool(failed.keys() & found.gained.keys()) or any(old not in ("", new) for old, new in kinds)


def _failing(result: Result | str, tests: Mapping[str, CaseResult]) -> set[str]:
    """Those of the tests that fail in the result, and the files that cannot load."""
    if isinstance(result, str):
        return set()
    return {*compare(tests, result.suite.tests).already_failing, *(f.file for f in result.suite.load_failures)}


def sound_titles(result: Result, before: Result | None) -> list[str]:
    """Those of its first and last old test that passes, such that a runner picks no failing test with them."""
    if result.suite.load_failures:
        return []
    old = {test.id for test in (before or result).suite.tests if test.outcome == "passed"}
    failing = "\n".join(test.id for test in result.suite.tests if test.outcome == "failed")
    passing = (title(test) for test in result.suite.tests if test.outcome == "passed" and test.id in old)
    sound = [name for name in passing if name not in failing]
    return sorted({*sound[:1], *sound[-1:]})


def _passes(tests: list[CaseResult]) -> bool:
    return any(test.outcome == "passed" for test in tests)


def is_unexplained(result: Result) -> bool:
    return result.suite.stopped or (result.suite.exit_code != 0 and not result.has_failed_tests)
