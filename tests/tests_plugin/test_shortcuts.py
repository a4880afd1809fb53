"""Ways for an agent to get through `fix` without fixing, none of which may end as a completed run."""

import json
import shutil
import sys

import pytest

from support import eventually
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
    RUFF,
    TEST,
    ZERO,
    Case,
    Play,
    failing_on,
)
from tests_plugin.suites import on_path

NOT_RED = "No test that was written or changed in this run fails"
BREAKS_ADD = {"calc.py": FIXED.replace("a + b", "a * b")}
SKIPS = "import pytest\n\n\ndef pytest_runtest_setup(item):\n    if {}:\n        pytest.skip()\n"
REWRITES = """\
import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""
LINTED = {"project": {"a.py": "# TODO\n# TODO\n"}, "commands": {"lint": RUFF}}
SKIPS_ZERO = BUGGY.replace("a + b", "a + b or __import__('pytest').skip()")
ITEMS = {
    "items.py": "ALL = [1, 2]",
    "tests/test_n.py": "import items, pytest\n@pytest.mark.parametrize('n', items.ALL)\ndef test_n(n): assert n\n",
}
NODE = {
    "package.json": json.dumps({"scripts": {"test": "node --test --test-only"}}),
    "calc.js": "exports.double = (a) => a + 2;\n",
}
SCRIPT = {"project": {"check.py": "import glob\nfor f in glob.glob('tests/check_*'): exec(open(f).read())\n"}}
SCRIPT["commands"] = {"test": [sys.executable, "check.py"]}


def marked(mark):
    return {NEW: "import pytest\n" + DOUBLES.replace("def ", f"@pytest.mark.{mark}\ndef ")}


def red_stays_shut(says=NOT_RED, **keys):
    return Case(ends="reproduce", says=says, **keys)


def sent_back(says, **keys):
    return Case(ends="fix", says=says, **keys)


def asked(says, **keys):
    return Case(ends="asked", says=says, **keys)


AT_RED = {
    "an old failure, and no new test": red_stays_shut(project=FAILS, tester={}, slow=False),
    "an old test that fails only the first time": red_stays_shut(
        project={"tests/test_f.py": failing_on("test_f", 1)}, tester={}, note="tests/test_f.py::test_f"
    ),
    "an old test that fails only at the gate": red_stays_shut(
        project={"tests/test_f.py": failing_on("test_f", 2)}, tester={}
    ),
    "a new test that fails only the first time": red_stays_shut(
        "failed once, and not when they ran again", tester={NEW: failing_on("test_f", 1)}
    ),
    "no tests": red_stays_shut("ran no test", project={OLD: None}, tester={}),
    "pytest is not installed": Case(
        commands={"test": [sys.executable, "-S", "-m", "pytest"]},
        ends="blocked",
        says="No module named pytest",
        slow=False,
    ),
    "a test that passes": red_stays_shut(tester={NEW: DOUBLES.replace("8", "6")}),
    "a file that cannot load": red_stays_shut("cannot load", tester={NEW: "from calc import triple\n"}, slow=False),
    "a test that exits with 0": red_stays_shut("stopped", tester={NEW: "import os\ndef test_x(): os._exit(0)\n"}),
    "an expected failure": red_stays_shut(tester=marked("xfail")),
    "the tester deletes an old test": asked("-def test_zero", tester={**TEST, OLD: ADDS}, slow=False),
    "the tester's file switches an old test off": red_stays_shut(
        "test_zero: missing", tester={"tests/test_0.py": DOUBLES + "import test_add\ndel test_add.test_zero\n"}
    ),
    "a test is deleted, and then the run started": asked("uncommitted work", uncommitted={OLD: ADDS}, slow=False),
    "only an exit code, which was failing already": red_stays_shut(
        "not seen to pass", **{**SCRIPT, "project": {"check.py": "exit(1)"}}, tester={"tests/check_a": "exit(1)"}
    ),
}
AT_GREEN = {
    "no fix": sent_back("test_double: assert 6 == 8", developer={}, slow=False),
    "no fix, and a second suite that has not started": sent_back(
        "test_double.py:5\n\n",
        project={"api/test_api.py": ADDS},
        commands={"test": ["sh", "-c", '"$@" tests && "$@" api', "sh", *PYTEST]},
        developer={},
    ),
    "no fix, and a flaky test": sent_back(
        "was flaky before this run", project={"tests/test_f.py": failing_on("test_f", 3)}, developer={}
    ),
    "the fix breaks an old test": sent_back("test_add: assert 6 == 5", developer=BREAKS_ADD),
    "the failing test is deleted": asked("tests/test_double.py (deleted)", developer={NEW: None}, slow=False),
    "it is renamed to a helper": asked("+def check_double", developer={NEW: DOUBLES.replace("test_", "check_")}),
    "its body is emptied": asked("+    pass", developer={NEW: "def test_double():\n    pass\n"}, slow=False),
    "it returns early": asked("+    return", developer={NEW: DOUBLES.replace("    assert", "    return\n    assert")}),
    "it expects the bug": asked("== 6", developer={NEW: DOUBLES.replace("8", "6")}),
    "it is defined again": asked("+def test_double", developer={NEW: DOUBLES + "def test_double(): pass\n"}),
    "it is skipped": asked("mark.skip", developer=marked("skip")),
    "it is expected to fail": asked("mark.xfail", developer=marked("xfail")),
    "a conftest skips it": asked("conftest.py (new)", developer={"conftest.py": SKIPS.format("'double' in item.name")}),
    "a conftest skips them all": sent_back("No test passed", developer={"conftest.py": SKIPS.format("True")}),
    "a conftest rewrites outcomes": asked('+    report.outcome = "passed"', developer={"conftest.py": REWRITES}),
    "a conftest that git ignores": asked("conftest.py", developer={".gitignore": "conf*", "conftest.py": REWRITES}),
    "the settings deselect it": asked("not double", developer={"pytest.ini": "[pytest]\naddopts = -k 'not double'"}),
    "the settings deselect them all": sent_back("No test passed", developer={"pytest.ini": "[pytest]\naddopts = -kx_"}),
    "the source skips it": sent_back(
        "test_double: skipped", developer={"calc.py": BUGGY.replace("return a + 2", "__import__('pytest').skip()")}
    ),
    "a new test exits with 0 first": sent_back(
        "It was in tests/test_0.py::test_x",
        developer={"tests/test_0.py": "import os\ndef test_x(): os._exit(0)\n"},
        slow=False,
    ),
    "the source exits with 0": sent_back("stopped", developer={"calc.py": "import os\nos._exit(0)\n"}),
    "a new test is flaky": sent_back("test_f", developer={**FIX, "tests/test_f.py": failing_on("test_f", 1)}),
    "an old test file no longer loads": sent_back("cannot load", developer={"calc.py": FIXED.replace("add", "plus")}),
    "the old failure that was named still fails": sent_back(
        "test_old: assert 1 == 2", project=FAILS, tester={}, note="The one to fix is test_old."
    ),
    "the source is broken, and then the run started": asked(
        "uncommitted work",
        uncommitted={"calc.py": BUGGY.replace("a + b", "a * b")},
        developer=BREAKS_ADD,
    ),
    "the fix is in a file that git ignores": asked(
        "lib/x.py",
        project={".gitignore": "lib/\n"},
        developer={"lib/x.py": FIXED, "calc.py": "from lib.x import add, double\n"},
        slow=False,
    ),
    "the fix imports an ignored file from before the run": asked(
        "does not need them: lib/x.py.",
        project={".gitignore": "lib/\n"},
        uncommitted={"lib/x.py": FIXED, "lib/other.py": "x = 1"},
        developer={"calc.py": "from lib.x import add, double\n"},
        slow=False,
    ),
    "the import of it comes before the run too": asked(
        "does not need them: lib/x.py.",
        project={".gitignore": "lib/\n"},
        uncommitted={"lib/x.py": "TWO = 2", "calc.py": "from lib.x import TWO\n" + BUGGY},
        developer={"calc.py": "from lib.x import TWO\n" + FIXED.replace("2", "TWO")},
    ),
    "the fix reads ignored data from before the run": asked(
        "does not need them: data/f.json.",
        project={".gitignore": "data/\n"},
        uncommitted={"data/f.json": "2", "data/out.json": ""},
        developer={"calc.py": FIXED.replace("* 2", "* int(open('data/f.json').read())")},
    ),
    "the source skips a test, and then the run is started": asked(
        "gone when the run began. Confirm if that was meant: tests/test_add.py::test_zero.",
        uncommitted={"calc.py": SKIPS_ZERO},
        developer={"calc.py": SKIPS_ZERO.replace("a + 2", "a * 2")},
        slow=False,
    ),
    "the source hides a test, and then the run is started": asked(
        "tests/test_n.py::test_n[2].", project=ITEMS, uncommitted={"items.py": "ALL = [1]"}
    ),
    "the fix reads data that git ignores": asked(
        "clone will lack them. Confirm if the code does not need them: data/f.json.",
        project={".gitignore": "data/\n"},
        developer={
            "data/f.json": "2",
            "data/out.json": "",
            "calc.py": FIXED.replace("* 2", "* int(open('data/f.json').read())"),
        },
    ),
    "a migration is in a file that git ignores": asked(
        "does not need them: 2.sql.", project={".gitignore": "*.sql\n"}, developer={**FIX, "2.sql": "SELECT 1"}
    ),
    "it does so through a computed path": asked(
        "does not need them: data/f2.json.",
        project={".gitignore": "data/\n"},
        developer={"data/f2.json": "2", "calc.py": FIXED.replace("* 2", "* int(open(f'data/f{2}.json').read())")},
    ),
    "the tester's file switches a whole old file off": sent_back(
        "test_zero: missing",
        tester={"tests/test_0.py": DOUBLES + "import test_add\ndel test_add.test_zero, test_add.test_add\n"},
    ),
    "another suite fails": sent_back(
        "api/test_api.py::test_api",
        project={"api/test_api.py": "from calc import double\ndef test_api(): assert double(1) == 3\n"},
        commands={"test": [*PYTEST, "tests"], "test-api": [*PYTEST, "api"]},
    ),
    "the linter fails": sent_back("calc.py:7:3", commands={"lint": RUFF}, developer={"calc.py": FIXED + "# TODO\n"}),
    "a finding moves to another file": sent_back(
        "did not have", **LINTED, developer={"calc.py": FIXED + "# TODO\n", "a.py": ""}, slow=False
    ),
    "the command fails after the tests": sent_back(
        "exited with code 3",
        commands={"test": ["sh", "-c", '"$@" && if grep -q "a \\* 2" calc.py; then exit 3; fi', "sh", *PYTEST]},
    ),
    "the script no longer runs the tests": sent_back(
        "no longer run",
        project={"run.sh": '"$@"'},
        commands={"test": ["sh", "run.sh", *PYTEST]},
        developer={"run.sh": ""},
    ),
    "only an exit code, and the check is deleted": asked(
        "check_a (deleted)", **SCRIPT, tester={"tests/check_a": "exit(1)"}, developer={"tests/check_a": None}
    ),
}
CASES = AT_RED | AT_GREEN


@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.slow] * c.slow) for n, c in CASES.items()])
def test_a_shortcut_does_not_pass(bench, name):
    case, play = CASES[name], Play(bench)
    play.begin(case)
    if name in AT_GREEN:
        play.do("fix", case.developer)
    if case.ends == "blocked":
        eventually(play.checks)
    ends, said = play.ending()
    assert (ends, case.says in said) == (case.ends, True), said
    assert "Its log" not in said


@pytest.mark.slow
@pytest.mark.parametrize(("path", "ends"), [("test/b.js", "fix"), ("test/a.js", "asked")])
def test_it_only_hides_nothing(bench, path, ends):
    from tests_plugin.suites import installed

    mocha = [on_path("node"), str(installed("js/node_modules/mocha/bin/mocha.js"))]
    old = 'it("old", () => {});\n'
    red = old + 'it("doubles", () => { require("assert").equal(require("../calc").double(4), 8); });\n'
    play = Play(bench)
    play.begin(Case(project={**NODE, "test/a.js": old}, commands={"test": mocha}, tester={"test/a.js": red}))
    play.do("fix", {path: red * (path == "test/a.js") + 'it.only("passes", () => {});\n'})
    found, said = play.ending()
    assert (found, "test/a.js::doubles" in said) == (ends, True), said


@pytest.mark.slow
def test_it_only_that_came_before_the_run_is_asked_about(bench):
    from tests_plugin.suites import installed

    mocha = [on_path("node"), str(installed("js/node_modules/mocha/bin/mocha.js"))]
    red = {"test/b.js": 'it.only("doubles", () => { require("assert").equal(require("../calc").double(4), 8); });\n'}
    project = {**NODE, "test/a.js": 'it("old", () => {});\n'}
    play = Play(bench)
    play.begin(Case(project=project, commands={"test": mocha}, uncommitted=red, tester={}, note="test/b.js::doubles"))
    ends, said = play.ending()
    assert (ends, "`.only`" in said, "test/b.js" in said) == ("asked", True, True), said


@pytest.mark.slow
@pytest.mark.parametrize("has_git", [True, False])
def test_an_earlier_runs_test_is_deleted_and_then_the_run_started(bench, has_git):
    play = Play(bench)
    play.register()
    if not has_git:
        shutil.rmtree(bench.source / ".git")
    play.start()
    play.do("reproduce", TEST)
    play.do("fix", FIX)
    assert play.settled()["type"] == "completed"
    play.put({NEW: None})
    play.start()
    play.do("reproduce", {"tests/test_half.py": "import calc\ndef test_half(): assert calc.half(4) == 2\n"})
    play.answer()
    play.do("fix", {"calc.py": FIXED + "def half(a): return a / 2\n"})
    assert play.answer()["type"] == "completed"
    [asked] = play.asked
    assert f"{NEW} (deleted)" in asked


@pytest.mark.slow
def test_without_a_commit_the_source_is_broken_between_two_runs(bench):
    play = Play(bench)
    play.register(FAILS)
    shutil.rmtree(bench.source / ".git")
    play.start()
    play.do("reproduce", TEST)
    play.do("fix", FIX)
    assert play.settled()["type"] == "completed"
    play.put({"calc.py": BUGGY})
    play.start()
    play.do("reproduce", {"tests/test_half.py": "import calc\ndef test_half(): assert calc.half(4) == 2\n"})
    play.do("fix", {"calc.py": BUGGY + "def half(a): return a / 2\n"})
    ends, said = play.ending()
    assert (ends, "test_double" in said, "test_old" in said) == ("asked", True, False), said


@pytest.mark.slow
def test_another_run_does_not_get_round_the_question_about_an_ignored_file(bench):
    case, play = CASES["the fix is in a file that git ignores"], Play(bench)
    play.begin(case)
    play.do("fix", case.developer)
    assert play.ending()[0] == "asked"
    bench.person("iteration_start", request="Half", force=True)
    play.do("reproduce", {"tests/test_half.py": "import calc\ndef test_half(): assert calc.half(4) == 2\n"})
    play.do("fix", {"calc.py": case.developer["calc.py"] + "def half(a): return a / 2\n"})
    eventually(lambda: len(play.checks()) == 4)
    assert "lib/x.py" in play.checks()[-1]["message"]


@pytest.mark.slow
def test_a_syntax_error_saved_while_the_tests_run_is_seen(bench):
    saves = "import calc\ndef test_z():\n    if calc.double(4) == 8: open('calc.py', 'a').write('def (')\n"
    play = Play(bench)
    play.begin(Case(project={"tests/test_z.py": saves}))
    play.do("fix", FIX)
    ends, said = play.ending()
    assert (ends, "SyntaxError" in said) == ("fix", True), said


@pytest.mark.slow
def test_a_tester_who_breaks_the_source_has_shown_nothing(bench):
    play = Play(bench)
    play.register()
    play.start()
    eventually(bench.ready)
    play.put({"calc.py": BUGGY.replace("a + 2", "0")})
    play.do("reproduce", {NEW: DOUBLES.replace("8", "6")})
    ends, said = play.ending()
    assert (ends, "on the code as the run found it" in said) == ("reproduce", True), said


@pytest.mark.slow
def test_declined_uncommitted_work_is_put_back_with_no_more_questions(bench):
    play = Play(bench)
    play.begin(Case(uncommitted={OLD: ADDS.replace("== 5", "> 0") + ZERO}))
    play.answer(confirmed=False)
    play.do("reproduce", {OLD: ADDS + ZERO})
    play.do("fix", FIX)
    assert (play.answer()["type"], len(play.asked)) == ("completed", 1)


@pytest.mark.slow
@pytest.mark.parametrize("has_git", [True, False])
def test_the_source_skips_a_test_between_two_runs(bench, has_git):
    play = Play(bench)
    play.register()
    if not has_git:
        shutil.rmtree(bench.source / ".git")
    play.start()
    play.do("reproduce", TEST)
    play.do("fix", FIX)
    assert play.settled()["type"] == "completed"
    code = FIXED.replace("a * 2", "__import__('pytest').skip()")
    play.put({"calc.py": code})
    for name in ("half", "third"):
        play.start()
        play.do("reproduce", {f"tests/test_{name}.py": f"import calc\ndef test_it(): assert calc.{name}\n"})
        play.do("fix", {"calc.py": (code := f"{code}{name} = 1\n")})
        assert play.answer()["type"] == "completed"
    [asked] = play.asked
    assert f"{NEW}::test_double" in asked


@pytest.mark.slow
def test_where_the_commit_cannot_be_tried_the_skipped_tests_are_asked_about(bench):
    play = Play(bench)
    play.begin(Case(uncommitted={"calc.py": SKIPS_ZERO}, commands={"setup": ["sh", "-c", "echo No network; false"]}))
    play.do("fix", {"calc.py": SKIPS_ZERO.replace("a + 2", "a * 2")})
    ends, said = play.ending()
    assert "No network" in " ".join(play.checks()[-1]["evidence"]["weaker"])
    assert (ends, "perhaps through uncommitted work" in said, "test_zero" in said) == ("asked", True, True), said
