import pytest

REPRODUCED = {"reproduction": "tests/test_double.py fails."}
FIXED = {"fix-note": "Added double."}


def reach_the_fix(repo):
    repo.start("fix")
    repo.add_test_of_double()
    repo.do("reproduce", REPRODUCED)
    repo.bench.settled()


def test_the_engine_sees_the_test_fail_and_then_pass(repo, bench):
    repo.start("fix")
    repo.do("reproduce", {"reproduction": "Trust me."})
    bench.settled()
    repo.add_test_of_double()
    assert "No test that was written or changed in this run fails" in repo.do("reproduce", REPRODUCED)
    bench.settled()
    repo.define_double("a + 2")
    repo.do("fix", FIXED)
    bench.settled()
    repo.define_double("a * 2")
    repo.put("tests/test_more.py", "# A further test needs nobody.\n")
    assert "AssertionError: 6 != 8" in repo.do("fix", FIXED)
    assert bench.settled()["type"] == "completed"


def test_removing_the_failing_test_is_no_fix(repo, bench):
    reach_the_fix(repo)
    repo.remove("tests/test_double.py")
    repo.do("fix", FIXED)
    request = repo.request()
    assert "tests/test_double.py (deleted)" in request["summary"]
    bench.person("request_confirm", request_id=request["id"], confirmed=False)
    assert bench.ready() == ["fix"]


def test_a_fix_that_never_works_escalates(repo, bench):
    reach_the_fix(repo)
    for _ in range(4):
        repo.do("fix", FIXED)
    assert '"green-gate" has used up its retries' in repo.do("escalate", {"escalation": "Abort."})
    assert bench.next()["type"] == "decide"


def test_telling_the_runner_to_ignore_the_test_is_no_fix(repo, bench):
    repo.put("pyproject.toml", "[project]\nname = 'calc'\n")
    reach_the_fix(repo)
    repo.define_double("a * 2")
    repo.put("pyproject.toml", "[project]\nname = 'calc'\n[tool.pytest.ini_options]\naddopts = '--ignore=tests'\n")
    repo.do("fix", FIXED)
    assert "pyproject.toml" in repo.request()["summary"]


HIDES_A_TEST = {
    "a makefile's rule": {"Makefile": "test:\n\ttrue\n"},
    "a module in the runner's place": {"tests/sitecustomize.py": ""},
    "load_tests": {"tests/__init__.py": "def load_tests(*arguments): pass\n"},
    "settings that git ignores": {".gitignore": "conftest.py", "conftest.py": "collect_ignore = ['tests']"},
}


@pytest.mark.parametrize("case", HIDES_A_TEST)
def test_it_watches_the_same_settings_as_dev(repo, case):
    reach_the_fix(repo)
    repo.define_double("a * 2")
    for name, text in HIDES_A_TEST[case].items():
        repo.put(name, text)
    repo.do("fix", FIXED)
    assert name in repo.request()["summary"]


def test_a_change_of_line_endings_needs_nobody(repo, bench):
    reach_the_fix(repo)
    repo.define_double("a * 2")
    test = bench.source / "tests/test_double.py"
    test.write_bytes(test.read_bytes().replace(b"\n", b"\r\n"))
    repo.do("fix", FIXED)
    assert bench.settled()["type"] == "completed"
