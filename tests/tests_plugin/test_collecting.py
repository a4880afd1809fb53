"""What holds whatever the runner, and JUnit XML."""

import subprocess
import sys

import pytest

from stretto_hookspecs import Runner, testing
from stretto_tests import stretto_runners
from tests_plugin.suites import PYTEST, by_id, outcomes

XML = """<testsuites><testsuite name="outer"><testsuite name="inner">
<testcase classname="Cart" name="adds" file="cart.rb"/>
<testcase classname="Cart" name="sums(int)[1]"><failure message="1 is not 2"/></testcase>
<testcase classname="Cart" name="crashes"><error>boom</error></testcase>
<testcase classname="Cart" name="later"><skipped/></testcase>
</testsuite></testsuite></testsuites>"""
OUTCOMES = {"Cart::adds": "passed", "Cart::sums(int)[1]": "failed", "Cart::crashes": "failed", "Cart::later": "skipped"}
COPY = [sys.executable, "-c", "import shutil; shutil.copy('source', 'report.xml'); exit(1)"]


class TestJUnit(testing.RunnerContract):
    provider = pytest.fixture(lambda self: stretto_runners()[-1], name="provider")
    files = {"source": XML, "cart.rb": ""}
    argv, junit, outcomes = COPY, "**/*.xml", OUTCOMES


def test_a_report_counts_only_if_this_run_wrote_it(sample):
    sample.write({"source": XML, "old.xml": XML.replace("Cart", "Old")})
    for _ in range(2):
        result = sample.run(*COPY, junit="*.xml")
        assert outcomes(result) == OUTCOMES
    assert by_id(result)["Cart::sums(int)[1]"].group == "Cart::sums"
    assert not sample.run(sys.executable, "-c", "", junit="*.xml").has_results


@pytest.mark.parametrize("text", [XML[:90], "<html/>", ""])
def test_a_broken_report_is_not_a_whole_suite(sample, text):
    sample.write({"source": text})
    result = sample.run(*COPY, junit="*.xml")
    assert result.stopped and [failure.file for failure in result.load_failures] == ["report.xml"]


def test_a_runners_own_junit_file_is_not_counted_again(sample):
    sample.write({"test_a.py": "def test_a(): pass"})
    result = sample.run(*PYTEST, "--junitxml=out.xml", junit="*.xml")
    assert outcomes(result) == {"test_a.py::test_a": "passed"} and (sample.root / "out.xml").exists()


def test_another_command_gives_its_exit_code_and_log(sample):
    result = sample.run(sys.executable, "-c", "import os; print(os.environ['CI']); exit(3)", CI="no")
    assert (result.exit_code, result.log, result.has_results, result.stopped) == (3, "true\n", False, False)
    assert not list(sample.root.iterdir())


@pytest.mark.parametrize("program", ["absent", "/absent/go", "go", "cargo"])
def test_a_missing_program_cannot_start(sample, program):
    result = sample.run(program, "test", PATH=str(sample.root))
    assert program in result.start_error and result.exit_code is None and not result.timed_out


def test_a_crashing_runner_spares_the_command_and_proves_nothing(sample):
    class Crashing(Runner):
        name = "crashing"

        def collect(self, request, output):
            raise KeyError("lost")

    sample.runners.append(Crashing())
    result = sample.run(sys.executable, "-c", "")
    assert result.exit_code == 0 and result.stopped and "lost" in result.runner_errors["crashing"]


def test_secrets_stay_out_of_ids_and_messages(sample):
    secret = "s3cr3t-value-0123456789"
    sample.write({"source": XML.replace("adds", secret).replace("boom", "x" * 990 + secret)})
    result = sample.run(*COPY, junit="*.xml", API_TOKEN=secret)
    assert len(result.tests) == 4 and "s3cr3t" not in str(result)


def test_the_entry_module_imports_no_runner():
    code = "import sys, stretto_tests; stretto_tests.stretto_runners(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {name for name in modules if name.startswith(("stretto_tests", "xml"))}
    assert ours == {"stretto_tests", "stretto_tests.providers"}
