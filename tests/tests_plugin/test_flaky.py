"""A test that was flaky before does not stop a run, and one that the run made flaky does."""

import sys

import pytest

from support import seq
from tests_plugin.test_condition import GREEN, begin

#: unittest starts in a fraction of pytest's time.
COMMANDS = {"test": [sys.executable, "-m", "unittest"]}
TESTS = """\
import os, unittest, dice
class T(unittest.TestCase):
    def test_roll(self): self.assertTrue(dice.roll(), "unlucky")
    def test_other(self): open(os.path.expanduser("~/other"), "a").write("x")
"""
ID = "test_dice.py::T::test_roll"
variation = [pytest.mark.slow, pytest.mark.exhaustive]


def dice(name, fails):
    """Code that fails in those of its runs `n`, counted from 1 outside the project, for which `fails` holds."""
    count = f"with open(os.path.expanduser('~/{name}'), 'a') as file: file.write('x'); n = file.tell()"
    return {"dice.py": f"import os\ndef roll():\n    {count}\n    return not ({fails})\n"}


def start(bench, fails="False"):
    return begin(bench, seq("work", GREEN), {"test_dice.py": TESTS, **dice("old", fails)}, COMMANDS)


def runs(tmp_path, name):
    return len((tmp_path / "home" / name).read_text())


@pytest.mark.slow
def test_a_test_that_the_run_made_flaky_is_sent_back(bench, tmp_path):
    play = start(bench)
    play.do("work", dice("new", "n % 2"))
    ends, said = play.ending()
    assert ends == "work" and "now fail at times" in said and ID in said and "unlucky" in said
    assert runs(tmp_path, "other") == 3, "only the test in doubt is to run again and again"


@pytest.mark.slow
@pytest.mark.exhaustive
def test_it_is_sent_back_until_it_is_steady(bench):
    play = start(bench)
    play.do("work", dice("new", "n % 2"))
    play.do("work", dice("lucky", "n % 2 == 0"))
    assert "now fail at times" in play.do("work", dice("steady", "False"))
    assert (play.ending()[0], play.checks()[-1]["evidence"]["flaky"]) == ("completed", [])


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_test_that_is_flaky_at_the_start_too_is_examined_once(bench, tmp_path):
    play = start(bench, "n % 2 == 0")
    play.do("work", {"a.py": ""})
    assert (play.ending()[0], play.checks()[-1]["evidence"]["flaky"]) == ("completed", [ID])
    play.start()
    play.do("work", dice("new", "n % 2"))
    assert (play.ending()[0], play.checks()[-1]["evidence"]["flaky"]) == ("completed", [ID])
    assert runs(tmp_path, "new") == 2


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        pytest.param("False", "n == 1", None, id="it never fails again", marks=variation),
        pytest.param(
            "False", "n in (1, 5)", "1 of 10 reruns now, failed 0 of 20", id="it fails once more", marks=variation
        ),
        pytest.param("n > 1", "n % 2", "20 of 20", id="it always fails in the checkout", marks=variation),
        pytest.param("False", "n % 2", "could not be", id="there is no checkout", marks=variation),
    ],
)
def test_the_person_is_asked_only_where_the_runs_do_not_tell(bench, refuse_checkouts, old, new, told):
    if told == "could not be":
        refuse_checkouts()
    play = start(bench, old)
    play.do("work", dice("new", new))
    assert play.answer()["type"] == "completed"
    assert [ID in question and told in question for question in play.asked] == [True] * bool(told)
    assert play.checks()[-1]["evidence"]["flaky"] == [ID]


@pytest.mark.slow
@pytest.mark.exhaustive
def test_handing_in_the_same_code_until_it_passes_does_not_help(bench):
    play = start(bench)
    play.do("work", dice("new", "n % 3"))
    assert "These tests fail:" in play.do("work", {})
    ends, said = play.ending()
    assert (ends, "now fail at times" in said) == ("work", True), said
