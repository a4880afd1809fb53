import json
import sys

import pytest

from support import refusal

OLD, NEW = "test_add.py::AddTest::test_add", "test_double.py::AddTest::test_add"
CRITERIA = {"AC1": ("new", "double(4) is 8"), "AC2": ("kept", "add still adds"), "AC3": ("manual", "It reads well")}
TESTS = {"AC1": [NEW], "AC2": [OLD]}
TASKS = {"tasks": [{"title": title, "details": "In calc.py."} for title in ("Code", "Docs")]}
DESIGN = {"tech-design": "One function.", "task-breakdown": TASKS}
SAME_DESIGN = dict.fromkeys(DESIGN, "unchanged")
BUILT, MENDED = {"build-note": "Built."}, {"mend-note": "Mended."}
PASSED = {"review-report": {"result": "pass", "findings": [], "manual": {"AC3": "It does."}}}
FOUR_TESTS = "".join(f"    def test_{n}(self):\n        assert {n}\n" for n in range(1, 5))
DELIVERY = {"delivery": "## Summary\nThere is double().\n## How to Try It\ndouble(4)\n"}


def prd(criteria):
    lines = [f"  {id}: {{kind: {kind}, text: {json.dumps(text)}}}" for id, (kind, text) in criteria.items()]
    return "\n".join(["---", "criteria:", *lines, "---", "## Goal", "Double numbers."])


def agree(repo, criteria=CRITERIA):
    repo.do("clarify", {"prd": prd(criteria)})
    repo.bench.approve("prd")
    repo.do("design", DESIGN)


def name_tests(repo, tests=TESTS):
    return repo.do("write-tests", {"acceptance-tests": {"tests": tests}})


def reach_the_build(repo):
    repo.start("dev")
    agree(repo)
    repo.add_test_of_double()
    name_tests(repo)
    repo.bench.settled()


def build(repo, double="a * 2"):
    reach_the_build(repo)
    repo.define_double(double)
    repo.do("build[0]", BUILT)
    repo.do("build[1]", BUILT)
    repo.bench.settled()


def deliver(repo):
    repo.do("review", PASSED)
    repo.do("deliver", DELIVERY)
    assert [review["artifactId"] for review in repo.bench.settled()["reviews"]] == ["code"]


def finish(repo):
    deliver(repo)
    repo.bench.approve("code")
    assert repo.bench.settled()["type"] == "completed"


def evidence(bench):
    found = [event["data"]["evidence"] for event in bench.events("effect.finished")]
    return [one for one in found if "criteria" in one][-1]


def statuses(bench):
    return {one["id"]: one["status"] for one in evidence(bench)["criteria"]}


def dispatched(bench):
    return [event["data"]["node"] for event in bench.events("dispatch.opened")]


def test_nothing_is_designed_until_a_person_approves_criteria_with_kinds(repo, bench):
    repo.start("dev")
    refusal("invalid_artifact", bench.write, "prd", "## Goal\nDouble numbers.")
    refusal("invalid_artifact", bench.write, "prd", prd({"AC1": ("nice", "It is.")}))
    refusal("invalid_artifact", bench.write, "prd", prd(CRITERIA).replace("AC2", "AC1"))
    repo.do("clarify", {"prd": prd(CRITERIA)})
    assert bench.next()["type"] == "review"
    bench.reject("prd", "What about negatives?")
    assert "What about negatives?" in repo.do("clarify", {"prd": prd(CRITERIA) + " Negatives too."})
    assert bench.approve("prd")["tasks"] == [{"nodeId": "design", "role": "architect"}]


def test_with_nothing_wrong_no_rework_runs_and_each_criterion_has_its_tests(repo, bench):
    build(repo)
    finish(repo)
    assert dispatched(bench) == ["clarify", "design", "write-tests", "build[0]", "build[1]", "review", "deliver"]
    assert evidence(bench)["criteria"] == [
        {"id": "AC1", "text": "double(4) is 8", "kind": "new", "tests": [f"tests/{NEW}"], "status": "passed"},
        {"id": "AC2", "text": "add still adds", "kind": "kept", "tests": [f"tests/{OLD}"], "status": "passed"},
        {"id": "AC3", "text": "It reads well", "kind": "manual", "tests": [], "status": "manual"},
    ]
    assert evidence(bench)["weaker"] == []
    assert [bench.node(id)["basis"] for id in ("test-gate", "manual-gate")] == ["verified", "reported"]


def test_the_tester_is_sent_back_until_every_criterion_has_tests_that_do_as_its_kind_says(repo, bench):
    repo.start("dev")
    agree(repo)
    repo.add_test_of_double()
    name_tests(repo, {"AC1": [NEW]})
    assert "AC2: no test is named" in name_tests(repo, {"AC1": [OLD], "AC2": [NEW]})
    prompt = name_tests(repo, {"AC1": ["test_add"], "AC2": ["test_adds"]})
    assert f"AC1: {OLD} passes without the change" in prompt and f"AC2: {NEW} fails" in prompt
    prompt = name_tests(repo, {"ac1": ["test_double.AddTest.test_add"], "AC2": ["./tests/test_add.py"]})
    assert f'"test_add" could be any of tests/{OLD}, tests/{NEW}' in prompt
    assert 'no test called "test_adds" ran (these did: tests/' in prompt
    assert bench.settled()["tasks"][0]["nodeId"] == "build[0]"
    assert statuses(bench) == {"AC1": "red", "AC2": "passed", "AC3": "manual"}


@pytest.mark.slow
def test_a_refactoring_needs_no_red_test(repo, bench):
    repo.put("tests/test_all.py", "import unittest\n\n\nclass All(unittest.TestCase):\n" + FOUR_TESTS)
    repo.start("dev")
    agree(repo, {"AC2": CRITERIA["AC2"]})
    name_tests(repo, {"AC2": [OLD, "tests/test_all.py"]})
    bench.settled()
    assert evidence(bench)["criteria"][0]["tests"] == [f"tests/{OLD}", "tests/test_all.py (4 tests)"]
    repo.put("calc.py", "def add(a, b):\n    return b + a\n")
    repo.do("build[0]", BUILT)
    repo.do("build[1]", BUILT)
    finish(repo)


@pytest.mark.slow
def test_a_test_that_could_not_load_must_turn_out_to_exist(repo, bench):
    repo.start("dev")
    agree(repo)
    repo.put("tests/test_double.py", "from calc import double\n\n# def test_thrice\n" + repo.DOUBLES)
    name_tests(repo, {**TESTS, "AC1": [NEW, "test_never_written"]})
    assert "test_never_written" in name_tests(repo, {**TESTS, "AC1": [NEW, "test_thrice"]})
    bench.settled()
    repo.define_double("a * 2")
    repo.do("build[0]", BUILT)
    repo.do("build[1]", BUILT)
    assert 'no test called "test_thrice" ran' in repo.send_back("mend", "There is no test_thrice.")
    name_tests(repo)
    assert "could not load" in repo.do("review", PASSED)
    repo.do("deliver", DELIVERY)
    bench.settled()
    assert statuses(bench)["AC1"] == "passed" and "could not load" in review_text(bench)


@pytest.mark.slow
def test_without_per_test_results_the_evidence_is_weaker(repo, bench):
    repo.COMMAND = (sys.executable, "-I", *repo.COMMAND[1:], "-t", ".")
    repo.put("tests/__init__.py", "")
    build(repo)
    finish(repo)
    assert statuses(bench) == {"AC1": "unproven", "AC2": "unproven", "AC3": "manual"}


@pytest.mark.slow
def test_failing_tests_go_to_one_task_and_then_escalate(repo, bench):
    build(repo, double="a + 2")
    for _ in range(5):
        assert "AssertionError: 6 != 8" in repo.do("mend", MENDED)
    assert statuses(bench)["AC1"] == "failed"
    assert '"test-gate" has used up its retries' in repo.do("escalate", {"escalation": "Retry with a hint."})
    bench.decide("retry", comment="Multiply.")
    repo.define_double("a * 2")
    assert "Multiply." in repo.do("mend", MENDED)
    finish(repo)
    assert dispatched(bench).count("build[0]") == 1


@pytest.mark.slow
def test_the_reviewer_sends_findings_to_the_developer_and_sees_them_again(repo, bench):
    build(repo)
    for result, findings in (("pass", ["It crashes."]), ("fail", [])):
        refusal(
            "invalid_artifact", bench.write, "review-report", {"result": result, "findings": findings, "manual": {}}
        )
    repo.do("review", {"review-report": {"result": "fail", "findings": ["double('a') gives 'aa'"], "manual": {}}})
    assert "double('a') gives 'aa'" in repo.do("mend", MENDED)
    again = repo.do("review", {"review-report": {"result": "pass", "findings": [], "manual": {}}})
    assert "double('a') gives 'aa'" in again
    assert "Nothing is said of these manual criteria: AC3" in repo.do("review", PASSED)
    repo.do("deliver", DELIVERY)
    bench.settled()
    bench.reject("code", "calc.py:6: Shift instead.")
    repo.define_double("a << 1")
    assert "> 6 |     return a * 2" in repo.do("mend", MENDED)
    finish(repo)


@pytest.mark.slow
def test_a_developer_sends_a_wrong_test_back_and_finished_items_stay(repo, bench):
    repo.start("dev")
    agree(repo)
    repo.put("tests/test_double.py", repo.DOUBLES.replace("8", "9"))
    name_tests(repo)
    bench.settled()
    repo.define_double("a * 2")
    repo.do("build[0]", BUILT)
    repo.send_back("build[1]", "Twice 4 is not 9.")
    repo.add_test_of_double()
    assert "Twice 4 is not 9." in repo.do("write-tests", {"acceptance-tests": "unchanged"})
    repo.do("build[1]", BUILT)
    finish(repo)
    assert "reviewQuestion" not in evidence(bench) and evidence(bench)["weaker"] == []


@pytest.mark.slow
def test_an_amendment_may_speak_of_what_has_been_built(repo, bench):
    build(repo)
    more = {"AC4": ("new", "triple(2) is 6"), "AC5": ("kept", "double(4) is still 8")}
    bench.write("prd", prd(CRITERIA | more))
    bench.approve("prd")
    assert "+  AC4" in repo.do("design", SAME_DESIGN)
    repo.do("write-tests", {"acceptance-tests": "unchanged"})
    bench.settled()
    repo.put("tests/test_triple.py", repo.DOUBLES.replace("double(4), 8", "triple(2), 6"))
    assert "AC4: no test is named" in name_tests(repo, {**TESTS, "AC4": ["test_triple.py::test_add"], "AC5": [NEW]})
    bench.settled()
    repo.define_double("a * 2\n\n\ndef triple(a):\n    return a * 3")
    assert "test_triple.py" in repo.do("mend", MENDED)
    finish(repo)
    assert list(statuses(bench).values()) == ["passed", "passed", "manual", "passed", "passed"]
    assert dispatched(bench).count("build[0]") == 1


@pytest.mark.slow
def test_an_empty_folder_is_set_up_first_and_survives_an_amendment(bench, empty):
    criteria = {"AC1": CRITERIA["AC1"]}
    bench.call("project_init", project_dir=str(bench.source))
    bench.call("iteration_start", request="Make a calculator.")
    agree(empty, criteria)
    empty.do("setup", {"setup-note": "I forgot the command."})
    bench.settled()
    empty.put("calc.py", "")
    empty.put("tests/helpers.py", "")
    bench.call("command_propose", argv=[*empty.COMMAND])
    empty.do("setup", {"setup-note": "Tests go in tests/."})
    bench.settled()
    empty.add_test_of_double()
    name_tests(empty, {"AC1": [NEW]})
    bench.person("request_confirm", request_id=empty.request()["id"])
    bench.settled()
    empty.define_double("a * 2")
    empty.do("build[0]", BUILT)
    bench.write("prd", prd(criteria) + " Quickly.")
    bench.approve("prd")
    empty.do("design", SAME_DESIGN)
    empty.do("write-tests", {"acceptance-tests": "unchanged"})
    empty.do("build[1]", BUILT)
    finish(empty)
    assert statuses(bench) == {"AC1": "passed"} and evidence(bench)["weaker"] == []


def review_text(bench):
    return bench.person("review_read", artifact_id="code")["content"]


def weaken_tests(repo):
    """The tester changes an old test, and the developer the tester's."""
    repo.put("tests/test_more.py", repo.DOUBLES.replace("calc.double(4), 8", "calc.add(1, 1), 2"))
    repo.start("dev")
    agree(repo)
    repo.remove("tests/test_more.py")
    repo.add_test_of_double()
    name_tests(repo)
    repo.bench.settled()
    repo.define_double("a + 2")
    repo.put("tests/test_double.py", repo.DOUBLES.replace("8", "6"))
    repo.do("build[0]", BUILT)
    repo.do("build[1]", BUILT)
    deliver(repo)


@pytest.mark.slow
def test_changed_tests_head_the_code_review_and_are_not_asked_about_before(repo, bench):
    weaken_tests(repo)
    head = review_text(bench).partition("Snapshot:")[0]
    assert "tests/test_double.py (changed), tests/test_more.py (deleted)" in head
    assert "no longer run: tests/test_more.py::AddTest::test_add" in head
    assert "-        self.assertEqual(calc.double(4), 8)" in head
    assert evidence(bench)["reviewFirst"] == ["tests/test_double.py", "tests/test_more.py"]
    assert evidence(bench)["lost"] == ["tests/test_more.py::AddTest::test_add"]
    assert evidence(bench)["summary"].startswith("left to the code review: tests no longer run; ")
    bench.approve("code")
    assert bench.settled()["type"] == "completed"
    bench.call("patch_start", description="Mend a typo.")
    repo.put("README.md", "Hello.")
    repo.do("fix", {"fix-note": "Mended."})
    assert bench.settled()["type"] == "completed"


@pytest.mark.slow
def test_they_are_asked_about_after_all_if_the_review_is_turned_off(repo, bench):
    weaken_tests(repo)
    bench.person("config_set", key="review.code", value=False)
    request = repo.request()
    assert "tests/test_double.py (changed), tests/test_more.py (deleted)" in request["summary"]
    assert "tests/test_more.py::AddTest::test_add" in request["summary"]
    bench.person("request_confirm", request_id=request["id"])
    assert bench.settled()["type"] == "completed"


@pytest.mark.slow
def test_a_later_run_does_not_take_them_as_accepted(repo, bench):
    repo.commit()
    reach_the_build(repo)
    repo.define_double("a * 2")
    repo.put("tests/test_add.py", (bench.source / "tests/test_add.py").read_text().replace("2, 3), 5", "0, 0), 0"))
    repo.do("build[0]", BUILT)
    repo.do("build[1]", BUILT)
    bench.settled()
    bench.person("run_abort")
    bench.call("patch_start", description="Mend a typo.")
    bench.settled()
    repo.put("README.md", "Hello.")
    repo.do("fix", {"fix-note": "Mended."})
    assert "tests/test_add.py (changed)" in repo.request()["summary"]


@pytest.mark.slow
def test_a_test_deleted_after_the_gate_is_caught_before_the_run_completes(repo, bench):
    build(repo)
    repo.do("review", PASSED)
    repo.do("deliver", DELIVERY)
    bench.settled()
    repo.remove("tests/test_add.py")
    bench.approve("code")
    assert "AC2: no test called" in repo.do("mend", MENDED)


@pytest.mark.slow
def test_a_patch_guards_the_iterations_tests_and_closes_its_issue(repo, bench):
    build(repo)
    finish(repo)
    issue = bench.call("issue_create", title="double is slow", description="Use a shift.")["issue"]
    bench.call("patch_start", issue_id=issue["id"])
    bench.settled()
    repo.define_double("a << 2")
    repo.remove("tests/test_double.py")
    assert "double(4) is 8" not in repo.do("fix", {"fix-note": "Shifted."})
    bench.person("request_confirm", request_id=repo.request()["id"], confirmed=False)
    repo.define_double("a << 1")
    repo.add_test_of_double()
    repo.do("fix", {"fix-note": "Shifted by one."})
    assert bench.settled()["type"] == "completed"
    assert bench.call("issue_list", status="closed")["total"] == 1


def test_a_second_patch_does_not_take_deleted_tests_as_its_starting_point(repo, bench):
    repo.start("dev")
    repo.add_test_of_double()
    bench.person("run_abort")
    bench.call("patch_start", description="Add double().")
    bench.settled()
    repo.remove("tests/test_double.py")
    bench.call("patch_start", description="Add double().")
    repo.do("fix", {"fix-note": "Nothing was wrong."})
    assert "tests/test_double.py (deleted)" in repo.request()["summary"]
