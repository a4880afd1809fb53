"""What the red and the green check share: the baseline, the watch on test files, and what is remembered."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from stretto_hookspecs import CaseResult, ConditionRequest, ConditionResult, clip

from . import authors, baseline, reviewing, uncommitted
from .checks import Check, Project, Result
from .collecting import COLOUR
from .criteria import Criteria
from .records import History, Progress, Records, rows
from .verdict import Verdict
from .watched import (
    Content,
    Edit,
    as_json,
    content_of,
    diff_of,
    edit_of,
    edits,
    from_json,
    is_focused,
    is_settings,
    is_test_file,
    sha_of,
    watched,
)

_FIRST_PATHS = 200


class Gate:
    is_red = False

    def __init__(self, request: ConditionRequest) -> None:
        self.request, self.baseline, self.verdict = request, request.baseline, Verdict()
        self.project, self.records = Project(request), Records(request)
        dispatches = authors.dispatches_of(self.project)
        self.dispatches = [dispatch for dispatch in dispatches if not dispatch.is_undone]
        undone = {dispatch.opened_at for dispatch in dispatches if dispatch.is_undone}
        self.history = History(request, self.baseline["context"], request.accepted, is_red=self.is_red, undone=undone)
        self.known_facts, self.known_waivers = self.records.checked(request.accepted)
        #: What this check will have established, if it holds, for later checks not to ask about again.
        self.facts: set[str] = set()
        self.learnt: dict[str, dict[str, Any]] = {}
        self.start = from_json(self.baseline["files"])
        self.files = watched(self.project.root, self.project.ids)
        self.criteria = Criteria(request, self.verdict, self.files, self.project.ids)
        seen = _laid_over(self.start, self.history.seen)
        #: The watched files that differ from what the last gate saw.
        self.changed = {path for path in {*seen, *self.files} if sha_of(seen.get(path)) != sha_of(self.files.get(path))}
        self._since_last = {edit.path: edit for edit in edits(seen, self.files)}
        self.edits = self._pinned_edits()
        self._lost_by_edits: set[str] = set()
        self._left, self.left_results = self.records.left(self.baseline["left"], request.accepted)
        work = self.baseline["uncommitted"]
        touched = {path for path, content in self.files.items() if sha_of(self.start.get(path)) != content.sha256}
        touched.update(self._left, (work and work["paths"]) or ())
        #: The watched files that are not as they were committed, and those of them that have the likes of `it.only`.
        self._uncommitted = {path: self.files[path] for path in touched if path in self.files}
        self.focused = {path: content for path, content in self._uncommitted.items() if is_focused(path, content)}

    def before(self, check: Check) -> Result | None:
        """Its baseline, or None if that is not known."""
        found = baseline.result_of(check, self.baseline, self.project, self.records, self.history)
        if isinstance(found, str):
            self.verdict.weaker.append(f'How "{check.name}" did at the start of the run is not known. {found}')
            return None
        return found

    def earlier(self, before: Result | None, progress: Progress) -> dict[str, CaseResult]:
        """Each test as it last stood, with red ones as passed, since they must."""
        tests = {test.id: test for test in before.suite.tests} if before else {}
        tests |= progress.passed | progress.red
        return {id: test for id, test in tests.items() if id not in progress.dropped}

    def can_judge(self, check: Check, result: Result) -> bool:
        self.verdict.results.append((check, result))
        if not (result.suite.cancelled or baseline.fault_of(check, result)):
            baseline.note_working(self.project, check)
        # Under `not`, "unmet" would open the gate.
        if result.cannot_start or result.suite.cancelled or (result.suite.timed_out and self.request.negated):
            self.verdict.obstacles.append(baseline.fault_of(check, result) or f"{check} was cancelled.")
        elif not (check.is_linter or result.suite.has_results):
            self.verdict.weaker.append(f'"{check.name}" is judged by its exit code only.')
        return not self.verdict.obstacles

    def judge_lost(self, lost: Mapping[str, CaseResult], now: Mapping[str, CaseResult]) -> list[str]:
        """Send back those that no edit explains, and ask about the others, whose ids are returned."""
        holders = {test.file for test in (*lost.values(), *now.values())} if lost else set()
        shared = any(path not in holders for path in self.edits)
        explained, made_from_source, unexplained = [], [], {}
        ran = {test.file for test in now.values() if test.file} if lost else set()
        for id, test in lost.items():
            if edit := self._since_last.get(test.file) or self._edit_of_source(test.file):
                self.edits.setdefault(edit.path, edit)
            is_missing = id not in now and not self.focused
            # A file may make a test of each item in the source, such as each example.
            is_made_from_source = is_missing and test.file in ran and not self.is_red
            if edit or shared or test.file in self.edits or (self.edits and not test.file):
                explained.append(id)
            elif is_made_from_source:
                made_from_source.append(id)
            # In `a && b`, a failure in `a` keeps `b` from starting. The next gate will want those tests back.
            elif not ((self.is_red or self.verdict.faults) and is_missing and test.file not in ran):
                unexplained[id] = "skipped" if id in now else "missing"
        self.verdict.ids["lost"] += [*explained, *made_from_source, *unexplained]
        self.verdict.fail("These tests no longer run. Bring them back:", unexplained)
        self._lost_by_edits.update(explained)
        if made_from_source:
            self.verdict.ask("These tests no longer run", made_from_source)
        return [*explained, *made_from_source]

    def stopped(self, check: Check, result: Result) -> str:
        suite = result.suite
        how = (
            f"timed out after {check.timeout:g} seconds" if suite.timed_out else "stopped before it had run every test"
        )
        where = f" It was in {clip(', '.join(suite.running), 500)}." if suite.running else tail(result)
        return f"{check} {how}.{where}"

    def learn(
        self,
        check: Check,
        passed: Mapping[str, CaseResult],
        dropped: list[str],
        red: Mapping[str, CaseResult] | None = None,
        red_files: list[str] | None = None,
    ) -> None:
        self.learnt[check.name] = {
            "signature": check.signature,
            "passed": rows(passed),
            "dropped": dropped,
            "red": rows(red or {}),
            "redFiles": red_files or [],
        }

    def finish(self, **more: Any) -> ConditionResult:
        verdict = self.verdict
        self._ask_about_uncommitted_edits()
        sentence = "These files single out tests with `.only`, which switches others off. Confirm if that was meant"
        self.ask_once(sentence, {f"only {_fact(path, content)}": path for path, content in self.focused.items()})
        found = reviewing.with_unsettled(list(self.edits.values()), self.history.unsettled, self.files)
        unsettled = self._show_edits(found)
        if verdict.status in ("met", "ask"):
            paths = self.changed | set(self.edits)
            entry = {
                "question": verdict.question,
                "at": max((dispatch.opened_at for dispatch in self.dispatches), default=0),
                "files": as_json({path: self.files[path] for path in paths if path in self.files}),
                "changed": sorted(paths),
                "edited": sorted(self.edits),
                "pinned": sorted(self.changed) if self.is_red else [],
                "checks": self.learnt,
                "facts": sorted(self.facts),
                "unsettled": unsettled,
                "weaker": verdict.weaker if self.is_red else [],
            }
            self.history.note_gate({"results": {}, "products": [], "hidden": [], **entry, **more})
            edited = {_fact(edit.path, self.files.get(edit.path)) for edit in found}
            facts = self.facts | {_fact(path, self.files.get(path)) for path in paths} | edited
            if unsettled:
                facts -= edited
            self.records.note_checked(verdict.question, facts, None if self.is_red else verdict.waivers)
            if unsettled:
                self.records.note_checked(verdict.question, edited, None, awaits_review=True)
            if not (self.is_red or self.project.is_remote):
                self.records.note_left(
                    verdict.question,
                    uncommitted.head(self.project),
                    self._uncommitted,
                    more["results"],
                    awaits_review=bool(unsettled),
                )
        return verdict.result()

    def _show_edits(self, found: list[Edit]) -> dict[str, Any]:
        """Returns what has been left to the review of the code."""
        verdict, project = self.verdict, self.project
        ran = {test.id for _, result in verdict.results for test in result.suite.tests if test.outcome != "skipped"}
        lost = self._lost_by_edits | (set(self.history.unsettled.get("lost", ())) - ran)
        verdict.ids["lost"] += sorted(lost.difference(verdict.ids["lost"]))
        if first := sorted({edit.path for edit in (*found, *edits(self.start, self.files))}):
            verdict.more["reviewFirst"] = first[:_FIRST_PATHS]
        if (found or lost) and self.request.is_reviewed and not (self.request.negated or verdict.faults):
            unseen = [
                edit
                for edit in found
                if edit.path not in (project.changed or ())
                or sha_of(edit.old) != sha_of(content_of(edit.path, project.at_start(edit.path)))
            ]
            red = {id for check in project.checks for id in self.history.progress(check).red}
            if unsettled := reviewing.leave(verdict, found, lost, unseen, red):
                return unsettled
        reviewing.ask(verdict, found, lost)
        return {}

    def ask_once(self, sentence: str, facts: Mapping[str, str]) -> None:
        """`facts` has each name under the key by which its answer is remembered."""
        if unknown := {fact: name for fact, name in facts.items() if fact not in self.known_facts}:
            self.facts.update(unknown)
            self.verdict.ask(sentence, unknown.values())

    def _pinned_edits(self) -> dict[str, Edit]:
        """Changes of what was there at the start, was pinned since, or was written by another role."""
        found = {edit.path: edit for edit in edits(_laid_over(self.start, self.history.pins), self.files)}
        for path, content in authors.overwritten(self.project, self.dispatches, self.history.pinned_at):
            if path not in found and (edit := edit_of(path, content, self.files.get(path))):
                found[path] = edit
        if any(not is_settings(path) for path in self.start) or any(self.history.pins.values()):
            return found
        # A project's first tests come with settings, which have nothing to hide.
        return {path: edit for path, edit in found.items() if not is_settings(path) or path.endswith(".py")}

    def _edit_of_source(self, path: str) -> Edit | None:
        """A source file may hold tests too, as in its documentation."""
        if is_test_file(path) or path in self.files or path not in (self.project.changed or ()):
            return None
        file = self.project.root / path
        old, new = self.project.at_start(path), file.read_bytes() if file.is_file() else None
        return Edit(path, content_of(path, old, whole=True), content_of(path, new, whole=True))

    def edited_before(self) -> set[str]:
        """The tests that were changed between the last commit or check and the run's start."""
        work = self.baseline["uncommitted"] or {"edited": []}
        since_checked = (path for path, content in self._left.items() if edit_of(path, content, self.start.get(path)))
        return {*work["edited"], *since_checked}

    def _ask_about_uncommitted_edits(self) -> None:
        work = self.baseline["uncommitted"] or {"files": {}}
        committed, found = from_json(work["files"]) | self._left, []
        for path in sorted(self.edited_before()):
            fact = _fact(path, self.start.get(path))
            if fact not in self.known_facts and (edit := edit_of(path, committed.get(path), self.files.get(path))):
                found.append(replace(edit, new=self.start.get(path)))
                self.facts.add(fact)
            elif fact not in self.known_facts and path not in self.history.pins:
                self.edits.pop(path, None)  # It has been put back.
        if found:
            sentence = "Before the run began, uncommitted work changed these tests. Confirm if that was meant"
            self.verdict.ask(sentence, map(str, found), diff_of(found))


def tail(result: Result) -> str:
    """For when no test's message tells the cause."""
    log = COLOUR.sub("", result.suite.log[-20000:]).rstrip()
    return f" Its output ends:\n{log[-1200:]}" if log else ""


def _laid_over(files: Mapping[str, Content], changes: Mapping[str, Content | None]) -> dict[str, Content]:
    return {path: content for path, content in {**files, **changes}.items() if content}


def _fact(path: str, content: Content | None) -> str:
    return f"file {path} {sha_of(content)}"
