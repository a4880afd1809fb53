"""Acceptance criteria: none is left out, and each one's tests exist and do as its kind says."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stretto_hookspecs import CaseResult, ConditionRequest, ConditionResult, clip, listing, mask_secrets

from . import naming
from .verdict import Verdict
from .watched import Files

_KINDS = ("new", "kept", "manual")
_LISTED_TESTS, _LISTED_CASES = 50, 3


@dataclass
class Criterion:
    id: str
    kind: str
    text: str
    #: Its tests as the tester spelt them, and as the runner does.
    names: list[str]
    tests: list[str] = field(default_factory=list)
    status: str = "manual"

    def holds_before(self, cases: Sequence[CaseResult], red: Collection[str]) -> bool:
        return any(case.id in red for case in cases) if self.kind == "new" else _pass(cases)


def read(request: ConditionRequest, key: str = "provedBy") -> list[Criterion]:
    """With what the parameter `key` says of each."""
    given, said = request.params.get("criteria", {}), request.params.get(key, {})
    is_sound = isinstance(given, dict) and all(isinstance(c, dict) and c.get("kind") in _KINDS for c in given.values())
    if not (is_sound and isinstance(said, dict)):
        raise ValueError(f'"criteria" and "{key}" must be objects by id, and each kind one of {", ".join(_KINDS)}')
    found, root = [], f"{request.project_dir.as_posix()}/"
    any_case = {id.strip().casefold(): value for id, value in said.items()}
    for id, criterion in given.items():
        value = said.get(id) or any_case.get(id.casefold()) or []
        names = [str(name).strip() for name in (value if isinstance(value, list) else [value])]
        names = [name.removeprefix(root).removeprefix("./") for name in names if name]
        found.append(Criterion(id, criterion["kind"], str(criterion.get("text", "")), names))
    return found


def check_tried(request: ConditionRequest) -> ConditionResult:
    manual = [criterion for criterion in read(request, "tried") if criterion.kind == "manual"]
    if left_out := [criterion.id for criterion in manual if not criterion.names]:
        message = f"Nothing is said of these manual criteria: {listing(left_out, 50)}. Try each, and say what you saw."
        return ConditionResult(status="unmet", message=message)
    message = "No manual criterion is left out of the report."
    return ConditionResult(status="met", message=message, evidence={"reported": True})


class Criteria:
    def __init__(self, request: ConditionRequest, verdict: Verdict, files: Files, source: Collection[str]) -> None:
        self._all, self._verdict, self._files, self._source = read(request), verdict, files, source
        self._tested = [criterion for criterion in self._all if criterion.kind != "manual"]
        self.are_given = "criteria" in request.params
        self.has_new = any(criterion.kind == "new" for criterion in self._all)

    def new_tests(self, tests: Sequence[CaseResult]) -> set[str]:
        """The ids of those that have to be red."""
        names = (name for criterion in self._tested if criterion.kind == "new" for name in criterion.names)
        return {case.id for name in names for cases in naming.functions_named(name, tests).values() for case in cases}

    def judge_red(
        self,
        tests: Sequence[CaseResult],
        earlier: Sequence[Mapping[str, Any]],
        *,
        is_partial: bool,
        is_built: bool,
        on_present_code: Callable[[], Sequence[CaseResult]],
    ) -> dict[str, Any]:
        """`earlier` is what this returned at the run's former red gates. With `is_built`, the tests ran on its work."""
        red = set(self._verdict.ids["red"])
        was_red = {id for record in earlier for id in record["red"]}

        def judge(criterion: Criterion, cases: Sequence[CaseResult]) -> str | None:
            if criterion.holds_before(cases, red | was_red if is_built else red):
                return None
            if is_built and any(case.outcome != "skipped" for case in cases):
                self._doubt(criterion, "ran only once the code was there")
                return None
            # An amendment may speak of what this run has built, which its start cannot show.
            if earlier and earlier[0]["criteria"].get(criterion.id) != [criterion.kind, criterion.text]:
                ids = {case.id for case in cases}
                now = [case for case in on_present_code() if case.id in ids]
                if criterion.holds_before(now, [case.id for case in now if case.outcome == "failed"]):
                    return None
            if criterion.kind == "new" and _pass(cases):
                return "passes without the change, so it does not prove a new criterion"
            return f"{_how(cases)}, and must {'fail' if criterion.kind == 'new' else 'pass'} before the change"

        advice = "Mend these tests, or the list of them. If a criterion's kind is wrong, ask the person:"
        self._judge(tests, judge, advice, is_partial=is_partial, new_status="red")
        return {"criteria": {one.id: [one.kind, one.text] for one in self._all}, "red": sorted(red)}

    def judge_green(
        self, tests: Sequence[CaseResult], earlier: Sequence[Mapping[str, Any]], *, is_partial: bool
    ) -> None:
        flaky, seen = set(self._verdict.ids["flaky"]), earlier[-1]["criteria"] if earlier else {}

        def judge(criterion: Criterion, cases: Sequence[CaseResult]) -> str | None:
            steady = [case for case in cases if case.id not in flaky]
            return None if _pass(steady) or not steady else _how(steady)

        advice = "These criteria are not proved. Where the test or its name is at fault, send it back to the tester:"
        self._judge(tests, judge, advice, is_partial=is_partial, new_status="passed")
        # Only a person brings this about, by skipping the red gate or keeping the work after an amendment.
        if unseen := [c.id for c in self._tested if c.kind == "new" and seen.get(c.id) != [c.kind, c.text]]:
            self._verdict.weaker.append(f"No test was seen to fail for {listing(unseen)} as that now reads.")

    def _judge(
        self,
        tests: Sequence[CaseResult],
        judge: Callable[[Criterion, Sequence[CaseResult]], str | None],
        advice: str,
        *,
        is_partial: bool,
        new_status: str,
    ) -> None:
        """`judge` gives what is wrong with one named test. With `is_partial`, some tests have no result."""
        problems = {}
        for criterion in self._tested:
            criterion.status = new_status if criterion.kind == "new" else "passed"
            found = [] if criterion.names else ["no test is named for it"]
            for name in criterion.names:
                functions = naming.functions_named(name, tests)
                cases = next(iter(functions.values()), [])
                cases = cases or (naming.tests_within(name, tests) if criterion.kind == "kept" else [])
                if len(functions) > 1:
                    found.append(f'"{name}" could be any of {listing(functions, 5)}')
                elif cases:
                    is_few = len(cases) <= _LISTED_CASES
                    criterion.tests += [case.id for case in cases] if is_few else [f"{name} ({len(cases)} tests)"]
                    found += [f"{name} {fault}" for fault in [judge(criterion, cases)] if fault]
                elif is_partial and (name in self._source or naming.is_written(name, self._files)):
                    criterion.tests.append(name)
                    self._doubt(criterion, "had no results of their own" + (" at first" if new_status == "red" else ""))
                else:
                    near = naming.nearest(name, tests)
                    hint = f" (these did: {', '.join(near)})" if near else ""
                    found.append(f'no test called "{name}" ran{hint}' if tests else f'no test file has "{name}"')
            if found:
                criterion.status, problems[criterion.id] = "failed", "; ".join(found)
        if not self._verdict.faults:
            self._verdict.fail(advice, problems)
        if self.are_given:
            self._verdict.more["criteria"] = list(map(_as_evidence, self._all))

    def _doubt(self, criterion: Criterion, why: str) -> None:
        criterion.status = "unproven"
        self._verdict.weaker.append(f"Tests of {criterion.id} {why}.")


def _pass(cases: Sequence[CaseResult]) -> bool:
    outcomes = {case.outcome for case in cases}
    return "passed" in outcomes and "failed" not in outcomes


def _how(cases: Sequence[CaseResult]) -> str:
    failed = next((case for case in cases if case.outcome == "failed"), None)
    return "is skipped" if failed is None else f"fails ({clip(failed.message, 300)})" if failed.message else "fails"


def _as_evidence(criterion: Criterion) -> dict[str, Any]:
    return {
        "id": criterion.id,
        "text": mask_secrets(clip(criterion.text, 500)),
        "kind": criterion.kind,
        "tests": [clip(id) for id in list(dict.fromkeys(criterion.tests))[:_LISTED_TESTS]],
        "status": criterion.status,
    }
