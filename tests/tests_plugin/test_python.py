"""pytest, unittest and Django."""

import shlex
import sys
from pathlib import Path

import pytest

from stretto_hookspecs import testing
from stretto_tests import stretto_runners
from tests_plugin.suites import PYTEST, UNITTEST, by_id, installed, on_path, outcomes

slow = pytest.mark.slow
FUNCTIONS = """
import pytest, subprocess, sys, unittest
def test_ok(): pass
def test_bad(): assert 1 == 2
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_expected(): assert False
@pytest.fixture
def messy():
    yield
    raise OSError("teardown")
def test_teardown(messy): pass
@pytest.mark.parametrize("value", [__file__, "<object at 0x7f0000000001>"], ids=str)
def test_odd(value): pass
class TestSub(unittest.TestCase):
    def test_sub(self):
        with self.subTest(): self.fail("inner")
def test_nested(tmp_path):
    (tmp_path / "test_inner.py").write_text("import unittest\\nclass T(unittest.TestCase):\\n def test_x(self): 1/0")
    assert subprocess.run([sys.executable, "-m", "unittest"], cwd=tmp_path).returncode == 1
"""
CLASSES = """
import unittest
class A(unittest.TestCase):
    def test_bad(self): self.assertEqual(1, 2)
    def test_ok(self): pass
    @unittest.skip("later")
    def test_skipped(self): pass
    def test_sub(self):
        for n in range(2):
            with self.subTest(n=n): self.assertTrue(n)
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_hidden(self): pass
"""
CLASS_OUTCOMES = {
    "tests/test_a.py::A::test_bad": "failed",
    "tests/test_a.py::A::test_ok": "passed",
    "tests/test_a.py::A::test_skipped": "skipped",
    "tests/test_a.py::A::test_sub": "failed",
    "tests/test_a.py::B::test_hidden": "failed",
}
ONE = "import unittest, os, time\nclass A(unittest.TestCase):\n    def test_a(self): {}\n"
PASSED = {"test_a.py::A::test_a": "passed"}


class TestUnittest(testing.RunnerContract):
    provider = pytest.fixture(lambda self: stretto_runners()[1], name="provider")
    files = {"tests/test_a.py": CLASSES}
    argv, outcomes = [*UNITTEST, "discover", "-s", "tests"], CLASS_OUTCOMES


@pytest.mark.parametrize("more", [["-x"], pytest.param(["-x", "-n", "2"], marks=slow)], ids=["serial", "xdist"])
def test_pytest_reports_every_test(sample, more):
    sample.write({"shop/test_a.py": FUNCTIONS, "shop/test_broken.py": "import absent"})
    result = sample.run(*PYTEST, "-W", "error", *more, cwd="shop")
    assert {name.removeprefix("shop/test_a.py::"): outcome for name, outcome in outcomes(result).items()} == {
        "test_ok": "passed",
        "test_bad": "failed",
        "test_skipped": "skipped",
        "test_expected": "skipped",
        "test_teardown": "failed",
        "test_odd[shop/test_a.py]": "passed",
        "test_odd[<object at 0x>]": "passed",
        "TestSub::test_sub": "failed",
        "test_nested": "passed",
    }
    assert by_id(result)["shop/test_a.py::test_bad"].message == "assert 1 == 2\nshop/test_a.py:4"
    assert {test.group for test in result.tests} == {None, "shop/test_a.py::test_odd"}
    (failure,) = result.load_failures
    assert failure.file == "shop/test_broken.py" and "No module named 'absent'" in failure.message
    assert (result.exit_code, result.stopped, result.runners) == (1, False, ["pytest"])


def test_unittest_reports_every_test(sample):
    sample.write({"tests/__init__.py": "", "tests/test_a.py": CLASSES, "tests/test_broken.py": "import absent"})
    result = sample.run(*UNITTEST, "--failfast")
    assert outcomes(result) == CLASS_OUTCOMES and not result.stopped
    assert by_id(result)["tests/test_a.py::A::test_bad"].message == "AssertionError: 1 != 2\ntests/test_a.py:4"
    (failure,) = result.load_failures
    assert failure.file == "tests/test_broken.py" and "No module named 'absent'" in failure.message


@pytest.mark.parametrize(
    ("argv", "code"),
    [
        (UNITTEST, "os._exit(0)"),
        pytest.param(PYTEST, "os._exit(0)", marks=slow),
        (PYTEST, "import pytest; pytest.exit('enough', returncode=0)"),
    ],
)
def test_leaving_with_0_is_stopping_half_way(sample, argv, code):
    function = f"import os\nclass TestA:\n def test_a(self): {code}"
    sample.write({"test_a.py": ONE.format(code) if argv == UNITTEST else function})
    result = sample.run(*argv)
    assert (result.exit_code, result.stopped, result.tests) == (0, True, [])
    assert result.running == [f"test_a.py::{'A' if argv == UNITTEST else 'TestA'}::test_a"]


@slow
@pytest.mark.parametrize("argv", [UNITTEST, PYTEST])
def test_a_timeout_names_the_test(sample, argv):
    sample.write({"test_a.py": ONE.format("time.sleep(99)")})
    result = sample.run(*argv, timeout=8)
    assert result.timed_out and result.stopped and result.running == list(PASSED)


def test_no_tests_is_a_result(sample):
    result = sample.run(*UNITTEST)
    assert result.has_results and not result.tests and not result.stopped


@slow
def test_a_broken_conftest_is_named(sample):
    sample.write({"conftest.py": "import absent"})
    assert [failure.file for failure in sample.run(*PYTEST).load_failures] == ["conftest.py"]


@slow
def test_make_runs_several_runners_and_one_twice(sample):
    recipe = "".join(f"\t{shlex.join(argv)}\n" for argv in (PYTEST, UNITTEST, UNITTEST))
    sample.write({"test_a.py": ONE.format("pass"), "Makefile": f"test:\n{recipe}"})
    result = sample.run(on_path("make"), "test")
    (name,) = PASSED
    assert [(test.id, test.group) for test in result.tests] == [(name + end, name) for end in ("", " #2", " #3")]
    assert result.runners == ["pytest", "unittest"]


def test_the_projects_sitecustomize_still_runs(sample):
    sample.write({"test_a.py": ONE.format("os.marked"), "site/sitecustomize.py": "import os; os.marked = True"})
    assert outcomes(sample.run(*UNITTEST, PYTHONPATH="site")) == PASSED


@slow
def test_a_command_that_replaces_pythonpath_works_unreported(sample):
    sample.write({"test_a.py": ONE.format("pass")})
    result = sample.run("env", "PYTHONPATH=.", *PYTEST)
    assert result.exit_code == 0 and not result.has_results


@slow
@pytest.mark.parametrize("version", ["2.7", "3.6", "3.8", "3.13"])
def test_other_pythons_still_work(sample, original_environment, version):
    found = list(Path(original_environment.get("PYENV_ROOT", sample.root)).glob(f"versions/{version}.*/bin/python"))
    python = found[0] if found else on_path(f"python{version}")
    sample.write({"test_a.py": ONE.format("pass")})
    result = sample.run(python, "-m", "unittest", "test_a")
    assert result.exit_code == 0 and result.log.startswith(".\n")
    assert outcomes(result) == ({} if version == "2.7" else PASSED)


@slow
def test_uv_run(sample):
    sample.write({"test_a.py": ONE.format("pass")})
    uv = [installed("python/bin/uv"), "run", "--offline", "--no-project", "--python", sys.executable]
    assert outcomes(sample.run(*uv, "python", "-m", "pytest")) == PASSED


@slow
@pytest.mark.parametrize(
    "files",
    [
        {"tox.ini": "[testenv]\nskip_install = true\npass_env = MINE\ncommands = python -m unittest"},
        {"tox.toml": '[env_run_base]\nskip_install=true\npass_env=["MINE"]\ncommands=[["python","-m","unittest"]]'},
        {
            "pyproject.toml": "[tool.tox.env_run_base]\nskip_install = true\npass_env = ['MINE']\n"
            "commands = [['python', '-m', 'unittest']]"
        },
    ],
    ids=lambda files: next(iter(files)),
)
def test_tox(sample, files):
    sample.write({"test_a.py": ONE.format("os.environ['MINE']"), **files})
    result = sample.run(installed("python/bin/tox"), "-e", "py", MINE="1", VIRTUALENV_NO_PERIODIC_UPDATE="1")
    assert outcomes(result) == PASSED


@slow
@pytest.mark.parametrize("more", [[], ["--parallel", "2"]])
def test_django(sample, more):
    tests = "from django.test import SimpleTestCase as T\nclass A(T):\n def test_a(self): pass\n"
    tests += f"class B(T):\n def test_b(self): {'pass' if more else 'self.fail()'}"
    sample.write({"settings.py": "SECRET_KEY = 'x'", "test_a.py": tests})
    result = sample.run(installed("python/bin/python"), "-m", "django", "test", "--settings", "settings", *more)
    assert outcomes(result) == {**PASSED, "test_a.py::B::test_b": "passed" if more else "failed"}
    assert not result.stopped


@pytest.mark.parametrize("runner", [PYTEST, UNITTEST], ids=["pytest", "unittest"])
def test_only_the_named_tests_run(sample, runner):
    tests = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n    def test_b(self): pass\n"
    sample.write({"test_x.py": tests})
    result = sample.run(*runner, only=["test_b"])
    assert (outcomes(result), result.stopped) == ({"test_x.py::A::test_b": "passed"}, False)


def test_pytest_places_a_testcases_failure_in_the_test_and_not_in_unittest(sample):
    sample.write({"test_a.py": ONE.format("self.assertEqual(1, 2)")})
    [test] = sample.run(*PYTEST).tests
    assert test.message == "AssertionError: 1 != 2\ntest_a.py:3"
