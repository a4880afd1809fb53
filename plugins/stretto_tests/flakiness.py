"""Tells a test that was flaky already from one that the run has made so, by running it again and again."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice

from .checks import Check, NotEvidence
from .comparing import Cases, align, titles
from .reruns import Reruns

#: With these, a test that is as flaky as it was is laid to the run less than once in a hundred times.
RUNS_NOW, RUNS_AT_START, _FAILURES = 10, 20, 3
#: Many runners cannot pick tests, and then each rerun is a whole suite.
_SERIES_SECONDS = 120


@dataclass
class Flakiness:
    """Tests by id. One that is in none of these did not fail again."""

    #: They both fail and pass at the run's start.
    old: set[str] = field(default_factory=set)
    #: They keep failing now, and never do at the start.
    caused: set[str] = field(default_factory=set)
    #: Each with what was seen of it.
    unclear: dict[str, str] = field(default_factory=dict)


def examine(check: Check, tests: Cases, earlier: Cases, reruns: Reruns) -> Flakiness:
    def tally(
        ids: Collection[str], most: int, is_enough: Callable[[Counter[str]], bool], *, at_start: bool
    ) -> dict[str, Counter[str]]:
        counts = {id: Counter[str]() for id in ids}
        with suppress(NotEvidence):
            for outcomes in islice(_outcomes(check, {id: tests[id] for id in ids}, earlier, reruns, at_start), most):
                for id, outcome in outcomes.items():
                    counts[id][outcome] += 1
                if all(map(is_enough, counts.values())):
                    break
        return counts

    now = tally(tests, RUNS_NOW, lambda seen: seen["failed"] >= _FAILURES, at_start=False)
    doubted = [id for id in tests if now[id]["failed"] or not now[id]]
    found = Flakiness()
    for id, seen in tally(doubted, RUNS_AT_START, _is_mixed, at_start=True).items() if doubted else ():
        if _is_mixed(seen):
            found.old.add(id)
        elif now[id]["failed"] >= _FAILURES and seen["passed"] == RUNS_AT_START:
            found.caused.add(id)
        else:
            found.unclear[id] = f"{_rate(now[id])} now, {_rate(seen)} before this run"
    return found


def _rate(seen: Counter[str]) -> str:
    return f"failed {seen['failed']} of {seen.total()} reruns" if seen else "could not be rerun"


def _is_mixed(seen: Counter[str]) -> bool:
    """A test that always fails there may only need the other tests, or a file that the checkout lacks."""
    return bool(seen["failed"] and seen["passed"])


def _outcomes(check: Check, tests: Cases, earlier: Cases, reruns: Reruns, at_start: bool) -> Iterator[dict[str, str]]:
    """Those of one run after another, until their time is up."""
    seconds, names = 0.0, titles(tests.values())
    # In `a && b`, `a` may fail for having none of the tests. Then the whole suite runs.
    for only in (names, []) if names else ([],):
        with closing(reruns.of(check, only, at_start=at_start)) as results:
            for n, result in enumerate(results):
                suite, seconds = result.suite, seconds + result.suite.seconds
                ran = {id: t.outcome for id, t in align(earlier, suite.tests).items() if t.outcome != "skipped"}
                ran |= dict.fromkeys(suite.running, "failed")
                outcomes: dict[str, str] = {id: ran[id] for id in tests if id in ran}
                if suite.cancelled:
                    return
                if not (n or outcomes):
                    break
                yield outcomes
                if seconds >= _SERIES_SECONDS:
                    return
