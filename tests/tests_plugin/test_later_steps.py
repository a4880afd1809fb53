"""An old failure ends a script, and what it keeps from running is not taken as passed."""

import json
import shlex
import sys

import pytest

from stretto_tests.chains import is_one_step
from support import seq
from tests_plugin.playing import ADDS, FAILS, FIX, PYTEST, RUFF
from tests_plugin.suites import on_path
from tests_plugin.test_condition import GREEN, begin

TESTS, LINTS = shlex.join([*PYTEST, "tests"]), shlex.join(RUFF)
UNUSED = {"a.py": "import os\n"}
variation = [pytest.mark.slow, pytest.mark.exhaustive]


def make(bench, *steps, files=()):
    makefile = "".join(["test:\n", *(f"\t{step}\n" for step in steps)])
    files = {**FAILS, "Makefile": makefile, **dict(files)}
    return begin(bench, seq("work", GREEN), files, {"test": [on_path("make"), "test"]})


@pytest.mark.slow
def test_a_later_step_that_the_run_broke_is_sent_back_and_nobody_is_asked(bench):
    play = make(bench, TESTS, LINTS)
    play.do("work", UNUSED)
    assert "`os` imported but unused" in play.do("work", {"a.py": ""})
    assert (play.ending()[0], play.checks()[-1]["evidence"]["waivers"]) == ("completed", [])


@pytest.mark.parametrize(
    ("steps", "files", "questions"),
    [
        pytest.param([LINTS, TESTS], {}, 0, id="the tests come last", marks=variation),
        pytest.param([TESTS, LINTS], UNUSED, 1, id="the later step failed before", marks=variation),
        pytest.param(
            [TESTS, shlex.join([*PYTEST, "api"])], {"api/test_api.py": ADDS}, 1, id="a second suite", marks=variation
        ),
    ],
)
def test_what_cannot_be_shown_is_waived_once_for_the_project(bench, steps, files, questions):
    play = make(bench, *steps, files=files)
    for work in (FIX, {"b.py": ""}):
        play.do("work", work)
        assert play.answer()["type"] == "completed"
        assert len(play.asked) == len(play.checks()[-1]["evidence"]["waivers"]) == questions
        play.start()


def test_old_findings_may_hide_a_scripts_later_linters(bench):
    script = {**UNUSED, "lint.sh": f"set -e\n{LINTS}\n{shlex.quote(sys.executable)} -m mypy .\n"}
    play = begin(bench, seq("work", GREEN), script, {"test": ["true"], "lint": ["sh", "lint.sh"]})
    play.do("work", FIX)
    ends, said = play.ending()
    assert (ends, "later steps of it are not checked" in said) == ("asked", True), said


SCRIPTS = {
    "test": "npm run unit",
    "unit": "cross-env TZ=UTC jest --ci",
    "both": "jest && tsc",
    "lint": "eslint .",
    "postlint": "tsc",
    "loop": "npm run loop",
    "jest": "./all.sh",
}
ONE = (
    *("/p/.venv/bin/python3.11 -m pytest -q", "uv run --frozen --extra dev ruff check", "python manage.py test"),
    *("npm test", "yarn unit", "pnpm exec eslint .", "node --test", "go vet ./...", "./mvnw -q test", "sh -c pytest"),
)
SEVERAL = (
    *("make pytest", "sh run.sh pytest", "python check.py", "tox -e mypy", "mvn verify", "sh -c 'pytest; mypy'"),
    *("npm run both", "npm run lint", "npm run loop", "yarn jest", "pnpm -r test", "npm run absent"),
)


def test_a_command_is_one_step_only_where_that_shows(tmp_path):
    (tmp_path / "package.json").write_text(json.dumps({"scripts": SCRIPTS}), encoding="utf-8-sig")
    assert tuple(line for line in (*ONE, *SEVERAL) if is_one_step(shlex.split(line), tmp_path)) == ONE
