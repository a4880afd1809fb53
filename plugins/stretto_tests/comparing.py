"""Compares per-test results with earlier ones. It is pure, and takes time in proportion to the number of tests."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from stretto_hookspecs import CaseResult

#: Results by id.
Cases = Mapping[str, CaseResult]
_MOST_TITLES = 100


@dataclass
class Comparison:
    """Each test is under the id that it had earlier, if it had one. A lost one has its earlier result."""

    #: They fail, and had not run before.
    new_failing: dict[str, CaseResult] = field(default_factory=dict)
    #: They fail, and did not earlier.
    broken: dict[str, CaseResult] = field(default_factory=dict)
    already_failing: dict[str, CaseResult] = field(default_factory=dict)
    #: They passed earlier, and are missing or skipped.
    lost: dict[str, CaseResult] = field(default_factory=dict)
    #: They pass, and did not earlier.
    gained: dict[str, CaseResult] = field(default_factory=dict)
    #: They failed in one run and passed in the other.
    flaky: dict[str, CaseResult] = field(default_factory=dict)
    #: Every result of the first run.
    now: dict[str, CaseResult] = field(default_factory=dict)


def compare(earlier: Cases, tests: Sequence[CaseResult]) -> Comparison:
    found = Comparison(now=align(earlier, tests))
    for id, test in found.now.items():
        old = earlier.get(id)
        was = old.outcome if old else None
        if test.outcome == "failed":
            (found.new_failing if was is None else found.already_failing if was == "failed" else found.broken)[id] = (
                test
            )
        elif test.outcome == "passed" and was != "passed":
            found.gained[id] = test
    for id, old in earlier.items():
        if old.outcome == "passed" and ((now := found.now.get(id)) is None or now.outcome == "skipped"):
            found.lost[id] = old
    return found


def combine(first: Comparison, second: Comparison, own: Collection[str]) -> Comparison:
    """What two runs of a whole suite show. Only an old test may be flaky: `own` are those that this run brought."""
    if len(second.now) > len(first.now) and len(second.lost) < len(first.lost):
        first, second = second, first  # In `a && b`, a flaky test in `a` has kept `b` from starting.
    found = Comparison(
        new_failing=second.new_failing | first.new_failing,
        already_failing=first.already_failing,
        lost=first.lost,
        gained={id: test for id, test in first.gained.items() if id not in second.already_failing},
        now=first.now,
    )
    for one, other in ((second, first), (first, second)):
        for id, test in one.broken.items():
            has_passed = id in other.now and other.now[id].outcome == "passed"
            (found.flaky if has_passed and id not in own else found.broken)[id] = test
    return found


def align(earlier: Cases, tests: Sequence[CaseResult]) -> dict[str, CaseResult]:
    """The results under their earlier ids. Those that cannot be matched by id are paired within their group."""
    aligned: dict[str, CaseResult] = {}
    unmatched: list[CaseResult] = []
    for test in tests:
        if test.id in earlier and not _is_numbered(test):
            aligned[test.id] = test
        else:
            unmatched.append(test)
    if not unmatched:
        return aligned
    free: dict[tuple[str, str], list[str]] = defaultdict(list)
    for id in reversed(list(earlier)):
        if id not in aligned:
            free[earlier[id].group or id, earlier[id].outcome].append(id)
    # Like outcomes first, so that only a change in a group's counts is a change.
    for wanted in (None, "passed", "failed", "skipped") if free else ():
        left = []
        for test in unmatched:
            if ids := free.get((test.group or test.id, wanted or test.outcome)):
                aligned[ids.pop()] = test
            else:
                left.append(test)
        unmatched = left
    for test in unmatched:
        id = test.id
        while id in aligned or id in earlier:
            id += "′"
        aligned[id] = test
    return aligned


def failure_kind(test: CaseResult) -> str:
    """The first words of its message, which tell a missing file from a wrong value and are alike in any folder."""
    return " ".join(re.findall(r"(?<![\w/\\])[A-Za-z]+\b", test.message.partition("\n")[0])[:2])


def title(test: CaseResult) -> str:
    """Its own name, without its file, suite or parameters."""
    return re.split(r"::| > ", test.group or test.id)[-1]


def titles(tests: Iterable[CaseResult]) -> list[str]:
    """By which a runner can pick them; none if they are too many for that."""
    found = sorted(set(map(title, tests)))
    return found if len(found) <= _MOST_TITLES else []


def _is_numbered(test: CaseResult) -> bool:
    """Tests of one name are told apart only by their order, which a new one may shift."""
    return test.group is not None and (test.id == test.group or test.id.startswith(f"{test.group} #"))
