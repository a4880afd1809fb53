"""Comparing 100,000 per-test results takes under a second, and twice as many take twice as long."""

from statistics import median
from time import perf_counter

from figures import Figure, ratio

from stretto_hookspecs import CaseResult
from stretto_tests.comparing import compare


def suite(size, name, group):
    outcomes = ["passed"] * 98 + ["failed", "skipped"]
    return [
        CaseResult(id=f"tests/test_{n % 500}.py::test[{name}{n}]", outcome=outcomes[n % 100], group=group(n))
        for n in range(size)
    ]


def seconds(size, name, group):
    before, now = suite(size, "", group), suite(size, name, group)
    start = perf_counter()
    found = compare({test.id: test for test in before}, now)
    elapsed = perf_counter() - start
    assert len(found.already_failing) == size // 100 and not (found.lost or found.broken)
    return elapsed


def measure(rounds):
    shapes = {
        "the same ids": ("", lambda n: None),
        "all ids new, in groups of 10": ("new", lambda n: str(n // 10)),
        "all ids new, in one group": ("new", lambda n: "all"),
    }
    for label, shape in shapes.items():
        pairs = [(seconds(200_000, *shape), seconds(100_000, *shape)) for _ in range(rounds)]
        yield Figure(f"100,000 results, {label}: seconds", median(pair[1] for pair in pairs), 1)
        yield ratio(f"{label}: 200,000 / 100,000", pairs, 3)
