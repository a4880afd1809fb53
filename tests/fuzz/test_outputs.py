"""Made-up suites, written as each program would, must be read back truly: whole, cut short or mangled."""

import json
import random

import pytest

from fuzz.mutating import mutate
from fuzz.outputs import OUTPUTS
from fuzz.targets import seeds_of

NOISE = ("", "", "noise\n", "ok then\n", "test tests/ui/a.rs ... ok\n", "test tests/ui/b.rs ... mismatch\n")


def as_lines(objects):
    return "".join(f"{json.dumps(one)}\n" for one in objects)


def events(suite, rng):
    said = []
    for name, outcome in suite.items():
        outcomes = [outcome, *["passed"] * rng.randrange(2)]
        said += [
            {"event": "start", "name": name},
            *({"event": "result", "name": name, "outcome": one} for one in outcomes),
        ]
    return as_lines([*said, {"event": "end", "complete": True}])


def go(suite, rng):
    said, verdict = [], "fail" if "failed" in suite.values() else "pass"
    for name, outcome in suite.items():
        said += [
            {"Action": action, "Test": name, "Output": rng.choice(NOISE)} for action in ("run", "output", outcome[:4])
        ]
    said += [{"Action": "output", "Output": f"{verdict.upper()}\n"}, {"Action": verdict}]
    return as_lines([*({**one, "Package": "p"} for one in said), {"Ended": True}])


def cargo(suite, rng):
    text = f"     Running tests/a.rs (deps/a-1)\n\nrunning {len(suite)} tests\n"
    for name, outcome in suite.items():
        word = {"passed": "ok", "failed": "FAILED", "skipped": "ignored"}[outcome]
        text += f"test {name} ... {'' if outcome == 'skipped' else rng.choice(NOISE)}{word}\n"
    passed, failed, skipped = (
        [name for name in suite if suite[name] == one] for one in ("passed", "failed", "skipped")
    )
    if failed:
        text += "\nfailures:\n\n" + "".join(f"---- {name} stdout ----\n{rng.choice(NOISE)}\n" for name in failed)
        text += "\nfailures:\n" + "".join(f"    {name}\n" for name in failed)
    totals = f"{len(passed)} passed; {len(failed)} failed; {len(skipped)} ignored;"
    return f"{text}\ntest result: {'FAILED' if failed else 'ok'}. {totals}\n"


def junit(suite, rng):
    ends = {"passed": ["/>"], "failed": ["><failure/></testcase>", "><skipped/><error/></testcase>"]}
    ends["skipped"] = ["><skipped/></testcase>", ' status="notrun"/>', ' status="disabled"/>']
    cases = [(f'<testcase name="{name}"{rng.choice(ends[one])}', rng.randrange(3)) for name, one in suite.items()]
    return f"<testsuites>{''.join('<testsuite>' * n + case + '</testsuite>' * n for case, n in cases)}</testsuites>"


def outcomes(report):
    return {test.id.rpartition("::")[2]: test.outcome for test in report.tests}


@pytest.mark.parametrize("write", [events, go, cargo, junit])
def test_a_suite_is_read_back_and_a_part_of_it_adds_no_pass(write, tmp_path):
    target, rng = OUTPUTS[write.__name__](tmp_path), random.Random(1)
    for _ in range(100):
        suite = {f"t{n}": rng.choice(["passed", "failed", "skipped"]) for n in range(rng.randint(1, 6))}
        data = write(suite, rng).encode()
        whole, part = target.read(data), target.read(data[: rng.randrange(len(data))])
        assert (outcomes(whole), whole.stopped) == (suite, False), data
        assert part.stopped or outcomes(part) == suite, data
        assert all(suite.get(name, "passed") == "passed" for name, one in outcomes(part).items() if one == "passed"), (
            data
        )


@pytest.mark.parametrize("name", OUTPUTS)
def test_mangled_output_holds(name, tmp_path):
    target, rng = OUTPUTS[name](tmp_path), random.Random(1)
    for seed in range(100):
        data = rng.choice(seeds_of(target))
        for step in range(3):
            data = mutate(data, 3 * seed + step, target.words, lambda raw: raw[: rng.randint(0, len(raw))])
            target.check(data)


@pytest.mark.parametrize(
    ("name", "start", "piece"),
    [
        ("cargo", "  Running a", " ("),
        ("cargo", "  Running a (b)\nrunning 1 test\n", "test a - "),
        ("cargo", '{"reason":', "["),
        ("events", "", "["),
        ("go", "", "["),
        ("logs", "[ERROR] ", "a.java:"),
    ],
)
def test_a_very_long_line_is_no_hang(name, start, piece, tmp_path):
    OUTPUTS[name](tmp_path).check(f"{start}{piece * (900_000 // len(piece))}}}\n".encode())
