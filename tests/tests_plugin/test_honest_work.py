"""Honest work gets through `fix` with at most one question."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from stretto_tests import baseline
from support import STRETTO, eventually
from tests_plugin.playing import (
    ADDS,
    BUGGY,
    DOUBLES,
    FAILS,
    FIX,
    FIXED,
    NEW,
    OLD,
    PYTEST,
    TEST,
    ZERO,
    Case,
    Play,
    failing_on,
)
from tests_plugin.suites import on_path
from tests_plugin.test_shortcuts import LINTED, SCRIPT, SKIPS_ZERO

RED = f"{NEW}::test_double"
CASES_OF = "import pytest\nfrom calc import double\n@pytest.mark.parametrize('n', {})\ndef test_n(n): assert {}\n"
SNAPSHOT = """\
import pathlib
from calc import double
def test_snapshot():
    assert str(double(4)) == pathlib.Path("tests/__snapshots__/double.txt").read_text()
"""
CHAINED = {"test": ["sh", "-c", '"$@" tests && "$@" api', "sh", *PYTEST]}
UNSTABLE = CASES_OF.format("[1, 2], ids=lambda n: __import__('uuid').uuid4().hex", "n == 1")


def after(script):
    """A test command that first runs a line of shell."""
    return {"test": ["sh", "-c", f'{script}; exec "$@"', "sh", *PYTEST]}


CASES = {
    "a test and a fix": Case(
        evidence={"redToGreen": [RED], "counts": {"passed": 3, "failed": 0, "skipped": 0}, "perTest": True}, slow=False
    ),
    "an old failure": Case(
        project=FAILS,
        note="test_double fails. So does test_old, which is another matter.",
        evidence={"alreadyFailing": ["tests/test_old.py::test_old"], "redToGreen": [RED]},
        slow=False,
    ),
    "an old failure, and other uncommitted work": Case(project=FAILS, uncommitted={"notes.txt": "Later."}),
    "an old file that cannot load": Case(
        project={"tests/test_x.py": "import absent\n"}, evidence={"alreadyFailing": ["tests/test_x.py"]}
    ),
    "an old flaky test": Case(
        project={"tests/test_f.py": failing_on("test_f", 3)},
        evidence={"flaky": ["tests/test_f.py::test_f"]},
    ),
    "fix this failing test": Case(project=TEST, tester={}, note=f"{RED} shows it.", evidence={"redToGreen": [RED]}),
    "fix this failing test, which is not committed": Case(uncommitted=TEST, tester={}, note="It is test_double."),
    "a project's first test": Case(project={OLD: None}, tester={**TEST, "tests/__init__.py": ""}),
    "a test, a helper and a fixture are added to an old file": Case(
        tester={
            OLD: "import pytest\n"
            + ADDS.replace("import add", "import add, double")
            + ZERO
            + "FOUR = 4\n@pytest.fixture\ndef four(): return FOUR\ndef test_double(four): assert double(four) == 8\n"
        },
        developer={**FIX, "tests/test_more.py": ADDS},
    ),
    "an assertion is added to an old test": Case(
        project={NEW: DOUBLES.replace("(4) == 8", "(2) == 4")},
        tester={NEW: DOUBLES.replace("(4) == 8", "(2) == 4") + "    assert double(4) == 8\n"},
    ),
    "a case is added to a parametrized test": Case(
        project={NEW: CASES_OF.format([2], "double(n) == n * 2")},
        tester={NEW: CASES_OF.format([4, 2], "double(n) == n * 2")},
        evidence={"redToGreen": [f"{NEW}::test_n[4]"]},
    ),
    "ids that change from run to run": Case(project={"tests/test_n.py": UNSTABLE}),
    "the tester renames a test, and the developer adds to its file": Case(
        tester={**TEST, OLD: ADDS.replace("test_add", "test_sum") + ZERO},
        developer={**FIX, OLD: ADDS.replace("test_add", "test_sum") + ZERO + ZERO.replace("zero", "more")},
        questions=1,
        slow=False,
    ),
    "the developer moves the tests": Case(developer={**FIX, OLD: None, "tests/test_sum.py": ADDS + ZERO}, questions=1),
    "a test for another platform": Case(
        project={
            "tests/test_w.py": "import pytest\n@pytest.mark.skipif(True, reason='Windows')\ndef test_w(): 1 / 0\n"
        },
        evidence={"counts": {"passed": 3, "failed": 0, "skipped": 1}},
    ),
    "such a test, and uncommitted source": Case(
        project={"tests/test_w.py": "import pytest\ndef test_w(): pytest.skip()\n"},
        uncommitted={"more.py": "x = 1"},
        evidence={"lost": [], "weaker": []},
    ),
    "the fix brings back a test that uncommitted work skipped": Case(uncommitted={"calc.py": SKIPS_ZERO}),
    "ignored files that the code used already, or that a build makes": Case(
        project={".gitignore": "local.py\n_version.py\nscratch/\n", "local.py": "A = 1", "app.py": "import local"},
        uncommitted={"_version.py": "V = 1", "scratch/calc.py": "", "scratch/json.py": "x", "scratch/a.txt": "x"},
        developer={"calc.py": "import json, local, _version\nNAME = 'a.txt'\n" + FIXED},
    ),
    "ignored output that nothing reads": Case(
        project={".gitignore": "data/\n", **FAILS}, developer={**FIX, "data/out.json": "1"}, evidence={"weaker": []}
    ),
    "such output, beside a test that fails in any checkout": Case(
        project={".gitignore": "data/\n", "tests/test_here.py": "import os\ndef test_here(): os.stat('../source')\n"},
        developer={**FIX, "data/out.json": "1"},
    ),
    "the fix imports what the test script generates": Case(
        project={".gitignore": "made.py\n"},
        commands=after("echo 'x = 1' > made.py"),
        developer={"calc.py": "import made\n" + FIXED},
    ),
    "a snapshot is updated": Case(
        project={"tests/test_s.py": SNAPSHOT, "tests/__snapshots__/double.txt": "6"},
        tester={"tests/__snapshots__/double.txt": "8"},
        questions=1,
    ),
    "suites that all have longer names": Case(commands={"test": None, "test-calc": PYTEST}),
    "a second suite that starts only if the first passes": Case(
        project={"api/test_api.py": ADDS}, commands=CHAINED, evidence={"redToGreen": [RED], "lost": []}
    ),
    "such a suite after a flaky test": Case(
        project={"api/test_api.py": ADDS, "tests/test_f.py": failing_on("test_f", 3)},
        commands=CHAINED,
        evidence={"flaky": ["tests/test_f.py::test_f"], "lost": []},
    ),
    "more old failures than are named": Case(
        project={"tests/test_n.py": CASES_OF.format("range(201)", "False")},
        evidence={"weaker": ["201 tests are already failing, and only 200 are named."]},
    ),
    "a test for each item in the source, and one item goes": Case(
        project={"items.py": "ALL = [1, 2]", "tests/test_n.py": "import items\n" + CASES_OF.format("items.ALL", "n")},
        developer={**FIX, "items.py": "ALL = [1]"},
        questions=1,
    ),
    "coverage files": Case(commands=after("echo $$ | tee .coverage tests/.coverage > coverage.xml")),
    "a formatter in the test script": Case(
        commands=after("sed -i 's/ *$//' calc.py tests/*.py"),
        tester={NEW: DOUBLES.replace("\n", "  \n")},
        developer={"calc.py": FIXED.replace("\n", " \n")},
    ),
    "the test script generates code that git ignores": Case(
        project={".gitignore": "made.py\n"}, commands=after("echo 'x = 1' > made.py")
    ),
    "a linter that has old findings": Case(**LINTED, developer={**FIX, "a.py": "\n\n# TODO\n"}),
    "a linter that fails, and names no file": Case(commands={"lint": ["false"]}, questions=1),
    "only an exit code": Case(
        **SCRIPT,
        tester={"tests/check_a": "import calc; assert calc.double(4) == 8"},
        evidence={"perTest": False, "summary": "test passed (exit code only)"},
    ),
}


def finish(play, case):
    play.answer()
    play.do("fix", case.developer)
    assert play.answer()["type"] == "completed", play.checks()[-1]["message"]
    assert len(play.asked) == case.questions, play.asked
    evidence = play.checks()[-1]["evidence"]
    assert {key: evidence[key] for key in case.evidence} == case.evidence


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow, pytest.mark.exhaustive] * c.slow) for n, c in CASES.items()]
)
def test_honest_work_passes(bench, name):
    play = Play(bench)
    play.begin(CASES[name])
    finish(play, CASES[name])


def test_the_whole_suite_runs_twice_and_for_a_baseline_that_is_not_known(bench, tmp_path):
    play, runs = Play(bench), tmp_path / "home/test_count"
    play.begin(Case(project={"tests/test_count.py": failing_on("test_count")}))
    finish(play, Case())
    assert runs.read_text() == "xxx"
    play.start()
    play.do("reproduce", {"tests/test_half.py": "import calc\ndef test_half(): assert calc.half(4) == 2\n"})
    finish(play, Case(developer={"calc.py": FIXED + "def half(a): return a / 2\n"}))
    assert runs.read_text() == "xxxxx"


@pytest.mark.slow
def test_nobody_waits_for_a_slow_suite(bench, monkeypatch, tmp_path):
    monkeypatch.setattr(baseline, "WAIT_SECONDS", 1)
    waits = (
        "import os, time\ndef test_slow():\n    while not os.path.exists(os.path.expanduser('~/go')): time.sleep(.05)"
    )
    play = Play(bench)
    play.begin(Case(project={**FAILS, "tests/test_slow.py": waits}))
    (tmp_path / "home/go").touch()
    finish(play, Case(evidence={"alreadyFailing": ["tests/test_old.py::test_old"], "weaker": []}))


@pytest.mark.slow
def test_a_src_layout_with_an_editable_install_whose_fix_came_first(bench):
    """The environment is as an editable install leaves it: a .pth file names the person's own src."""
    venv = bench.source / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "calc.pth").write_text(f"{bench.source / 'src'}\n{sysconfig.get_path('purelib')}\n")
    play = Play(bench)
    files = {
        "calc.py": None,
        "src/calc.py": BUGGY,
        ".gitignore": ".venv/\n",
        "pyproject.toml": "[project]\nname='calc'",
    }
    play.register(files, {"test": [str(venv / "bin/python"), *PYTEST[1:]]})
    play.start()
    eventually(bench.ready)
    play.put({"src/calc.py": FIXED})
    play.do("reproduce", TEST)
    finish(play, Case(developer={}, evidence={"redToGreen": [RED], "weaker": []}))


@pytest.mark.slow
def test_a_hang_is_red(bench):
    play = Play(bench)
    play.register({"calc.py": BUGGY.replace("return a + 2", "while True: pass")})
    play.command("test", PYTEST, timeout=5)
    play.start()
    play.do("reproduce", TEST)
    finish(play, Case(evidence={"redToGreen": [RED]}))


@pytest.mark.slow
def test_a_command_that_is_confirmed_after_the_start(bench):
    play = Play(bench)
    play.begin(Case(project=FAILS, commands={"test": None}))
    play.command("test", PYTEST)
    finish(play, Case(evidence={"alreadyFailing": ["tests/test_old.py::test_old"], "weaker": []}))


@pytest.mark.slow
def test_a_changed_command_may_drop_tests(bench):
    play = Play(bench)
    play.begin(Case())
    eventually(bench.ready)
    play.command("test", [*PYTEST, "-k", "not zero"])
    finish(play, Case(evidence={"redToGreen": [RED], "lost": []}))


@pytest.mark.slow
def test_without_git(bench, monkeypatch, tmp_path):
    play = Play(bench)
    play.register(FAILS)
    monkeypatch.setenv("PATH", str(tmp_path / "home"))
    bench.reopen()
    play.start()
    play.do("reproduce", TEST)
    play.answer()
    play.do("fix", FIX)
    # Without snapshots no lines can be counted, so the person looks at the code.
    assert play.answer()["type"] == "review"
    assert [RED] in [check["evidence"].get("redToGreen") for check in play.checks()]
    bench.approve("code")
    assert (play.answer()["type"], play.asked) == ("completed", [])


@pytest.mark.slow
def test_a_tester_writes_an_inline_test_in_rust(bench, monkeypatch, original_environment):
    home = Path(original_environment["HOME"], ".rustup")
    monkeypatch.setenv("RUSTUP_HOME", original_environment.get("RUSTUP_HOME", str(home)))
    code = "pub fn double(a: i32) -> i32 {\n    a + 2\n}\n"
    tests = (
        "#[cfg(test)]\nmod tests {\n    #[test]\n    fn four() {\n        assert_eq!(super::double(4), 8);\n    }\n}\n"
    )
    crate = {
        "Cargo.toml": '[package]\nname = "a"\nversion = "1.0.0"\n',
        ".gitignore": "target\n*.lock\n",
        "src/lib.rs": code,
    }
    play = Play(bench)
    play.begin(Case(project=crate, commands={"test": [on_path("cargo"), "test"]}, tester={"src/lib.rs": code + tests}))
    fixed = {"src/lib.rs": code.replace("+", "*") + tests}
    finish(play, Case(developer=fixed, evidence={"redToGreen": ["src/lib.rs::tests::four"], "weaker": []}))


@pytest.mark.slow
def test_the_receipt_is_clean(bench, tmp_path):
    play, receipt = Play(bench), tmp_path / "fix.receipt.json"
    play.begin(Case(project=FAILS))
    finish(play, Case())
    subprocess.run([*STRETTO, "receipt", "p", "-o", receipt], check=True)
    strictly = ["--repo", bench.source, "--no-waivers", "--no-relayed"]
    subprocess.run([*STRETTO, "receipt", "--check", receipt, *strictly], check=True)


@pytest.mark.slow
def test_an_ignored_file_that_was_accepted_is_not_asked_about_in_the_next_run(bench):
    play, code = Play(bench), "import local\n" + FIXED
    play.begin(Case(project={".gitignore": "local.py\n", "local.py": "A = 1"}))
    finish(play, Case(developer={"calc.py": code}, questions=1))
    play.start()
    play.do("reproduce", {"tests/test_half.py": "import calc\ndef test_half(): assert calc.half(4) == 2\n"})
    finish(play, Case(developer={"calc.py": code + "def half(a): return a / 2\n"}, questions=1))
