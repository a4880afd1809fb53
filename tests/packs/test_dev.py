import pytest

from support import refusal

REQUIREMENTS = {"goal": "Double numbers.", "features": [{"title": "double", "acceptance": ["double(4) is 8"]}]}
PRD = "## Goal\nDouble numbers.\n## Requirements\ndouble(n)\n## Acceptance Criteria\n1. double(4) is 8\n"
DESIGN = "## 方案\n一个函数。\n## 改动\ncalc.py\n## 测试\nunittest\n"
TASKS = {"tasks": [{"title": title, "details": "In calc.py.", "doneWhen": "It runs."} for title in ("Test", "Code")]}
CHECKS = [{"criterion": "1", "evidence": "double(4) gave 8"}]
PASSED = {"test-report": {"result": "pass", "checks": CHECKS, "problems": []}}
INTEGRATED = {"integration-note": "It fits."}
DELIVERY = {"delivery": "## Summary\nThere is double().\n## How to Try It\ndouble(4)\n"}


def build(repo, double="a * 2"):
    repo.start("dev")
    repo.do("clarify", {"prd.requirements": REQUIREMENTS, "prd.final": PRD})
    repo.bench.approve("prd")
    repo.do("design", {"tech-design": DESIGN})
    repo.do("plan", {"task-breakdown": TASKS})
    repo.add_test_of_double()
    repo.do("build[0]", {"build-note": "Wrote the test."})
    repo.define_double(double)
    assert 'Build your item, "Code"' in repo.do("build[1]", {"build-note": "Wrote the code."})


def finish(repo):
    repo.do("test", PASSED)
    repo.do("deliver", DELIVERY)
    assert repo.bench.settled()["type"] == "completed"


def test_nothing_is_designed_until_a_person_approves_the_requirements(repo, bench):
    repo.start("dev")
    refusal("step_order", bench.write, "prd", PRD, step="final")
    refusal("invalid_artifact", bench.write, "prd", {"goal": "x", "features": []}, step="requirements")
    repo.do("clarify", {"prd.requirements": REQUIREMENTS, "prd.final": PRD})
    assert bench.next()["type"] == "review"
    bench.reject("prd", "What about negatives?")
    assert "What about negatives?" in repo.do("clarify", {"prd.final": PRD + "2. double(-1) is -2\n"})
    assert bench.approve("prd")["tasks"] == [{"nodeId": "design", "role": "architect"}]


def test_failing_tests_go_back_to_one_task_with_their_messages(repo, bench):
    build(repo, double="a + 2")
    repo.do("integrate", INTEGRATED)
    bench.settled()
    repo.define_double("a * 2")
    assert "AssertionError: 6 != 8" in repo.do("integrate", INTEGRATED)
    finish(repo)
    assert [e["data"]["node"] for e in bench.events("dispatch.opened")].count("build[0]") == 1


def test_the_testers_problems_reach_the_developer(repo):
    build(repo)
    repo.do("integrate", INTEGRATED)
    repo.do("test", {"test-report": {"result": "fail", "checks": CHECKS, "problems": ["double('a') gives 'aa'"]}})
    assert "double('a') gives 'aa'" in repo.do("integrate", INTEGRATED)
    finish(repo)


@pytest.mark.parametrize(("result", "problems"), [("pass", ["It crashes."]), ("fail", []), ("通过", ["x"])])
def test_a_verdict_must_agree_with_its_problems(repo, bench, result, problems):
    repo.start("dev")
    refusal("invalid_artifact", bench.write, "test-report", {"result": result, "checks": CHECKS, "problems": problems})


def test_spent_rework_escalates_and_the_person_decides(repo, bench):
    build(repo, double="a + 2")
    for _ in range(4):
        repo.do("integrate", INTEGRATED)
    assert '"test-gate" has used up its retries' in repo.do("escalate", {"escalation": "Retry with a hint."})
    assert bench.next()["type"] == "decide"
    bench.decide("retry", comment="Multiply.")
    repo.define_double("a * 2")
    assert "Multiply." in repo.do("integrate", INTEGRATED)
    finish(repo)


def test_a_deleted_test_goes_to_the_person_who_can_send_it_back(repo, bench):
    build(repo)
    original = (bench.source / "tests/test_add.py").read_text()
    repo.remove("tests/test_add.py")
    repo.do("integrate", INTEGRATED)
    request = repo.request()
    assert "-        self.assertEqual(add(2, 3), 5)" in request["detail"]
    bench.person("request_confirm", request_id=request["id"], confirmed=False, comment="Put it back.")
    repo.put("tests/test_add.py", original)
    prompt = repo.do("integrate", INTEGRATED)
    assert "tests/test_add.py (deleted)" in prompt
    assert "Put it back." in prompt
    finish(repo)


def test_a_test_deleted_after_the_gate_is_caught_before_the_run_completes(repo, bench):
    build(repo)
    repo.do("integrate", INTEGRATED)
    repo.do("test", PASSED)
    repo.remove("tests/test_add.py")
    repo.do("deliver", DELIVERY)
    request = repo.request()
    assert "tests/test_add.py (deleted)" in request["summary"]
    bench.person("request_confirm", request_id=request["id"])
    assert bench.settled()["type"] == "completed"


def test_a_patch_guards_the_iterations_tests_and_closes_its_issue(repo, bench):
    build(repo)
    repo.do("integrate", INTEGRATED)
    finish(repo)
    issue = bench.call("issue_create", title="double is slow", description="Use a shift.")["issue"]
    bench.call("patch_start", issue_id=issue["id"])
    assert [node["id"] for node in bench.status()["nodes"] if node["depth"] == 1] == [
        "fix",
        "fix-gate",
        "code-gate",
    ]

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
