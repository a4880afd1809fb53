"""What receipts and `status` say of tests, of the person's answers, and of the verdicts that a patch rests on."""

import re
import sys
from types import SimpleNamespace

import pytest

from stretto_hookspecs import Condition, ConditionResult, hookimpl
from stretto_receipts import document
from support import Bench, approved, eventually, gate, git, goto, par, refusal, seq, task

EVIDENCE = {
    "summary": "40 passed, 1 failed, 2 skipped",
    "perTest": True,
    "counts": {"passed": 40, "failed": 1, "skipped": 2},
    "commands": [{"name": "test", "argv": ["pytest", "-q"], "exitCode": 1}],
    "redToGreen": ["t.py::mended"],
    "alreadyFailing": ["t.py::old"],
    "flaky": ["t.py::dice[<b>]"],
}
PASSES = {"type": "command", "run": [sys.executable, "-Sc", "pass"]}


class StandInCondition(Condition):
    name = "stand-in"

    def check(self, request):
        params = request.params
        return ConditionResult(status=params.get("status", "met"), log="A diff.", evidence=params["evidence"])


@pytest.fixture
def bench(tmp_path):
    plugin = SimpleNamespace(stretto_conditions=hookimpl(lambda: [StandInCondition()]))
    with Bench(tmp_path, [plugin]) as bench:
        bench.source.mkdir(exist_ok=True)
        (bench.source / "app.sh").write_text("true\n")
        yield bench


def run(bench, status="met", **evidence):
    bench.start(seq("work", gate({"type": "stand-in", "status": status, "evidence": EVIDENCE | evidence})))
    bench.ok("work")
    return bench.settled()


def script(code):
    return {"type": "command", "run": [sys.executable, "-Sc", f"import os; from pathlib import Path as P; {code}"]}


def test_every_form_gives_the_counts_and_names_the_tests(bench, receipt, check, cli):
    run(bench)
    checked = check(receipt(), "--repo", bench.source, "--no-waivers")
    assert "ran on: pytest -q." in checked
    assert "From red to green: t.py::mended" in checked
    assert "Already failing before the run: t.py::old" in checked
    for text in (checked, receipt("md"), receipt("html"), cli("status", "p").out):
        assert all(part in text for part in ("40 passed, 1 failed, 2 skipped", "t.py::mended", "t.py::old", "::dice"))
    assert "[<b>]" not in receipt("html")


def test_a_test_command_without_single_results_says_so_everywhere(bench, receipt, check, cli):
    bench.start(seq("work", gate({"type": "command", "name": "test"})))
    bench.person("config_set", key="commands.test", value=PASSES["run"])
    bench.ok("work")
    bench.settled()
    for text in (check(receipt()), receipt("md"), receipt("html"), cli("status", "p").out):
        assert "exit code only" in text


def test_evidence_of_another_shape_spoils_nothing(bench, receipt, check, cli):
    run(bench, counts={"passed": "<b>"}, commands=[1, {"argv": 2}], flaky=7, waivers=[{}])
    check(receipt(), "--no-waivers")
    assert "t.py::old" in receipt("md") and "t.py::old" in cli("status", "p").out


def test_a_waiver_inside_a_check_is_refused(bench, receipt, check, cli):
    run(bench, waivers=["No test passed."])
    assert re.findall("FAILED +(.*)", check(receipt(), "--no-waivers", status=1)) == ["Waived: gate (No test passed)."]
    assert "Waived: No test passed." in cli("status", "p").out


@pytest.mark.parametrize("accepts", [True, False])
def test_an_accepted_finding_reads_as_accepted_and_vouches_for_its_code(bench, receipt, check, cli, accepts):
    run(bench, "ask")
    assert receipt()["summary"]["source"] is None
    bench.person("request_confirm", request_id="request-1", confirmed=accepts)
    bench.settled()
    checked = check(receipt(), "--repo", bench.source, status=int(not accepts))
    assert ("accepted a finding at: gate" in checked, "Did not pass" in checked) == (accepts, not accepts)
    for text in (receipt("md"), cli("status", "p").out):
        assert ("accepted" if accepts else "declined") in text


def test_the_executable_bit_is_part_of_the_code(bench, receipt, check):
    (bench.source / "app.sh").chmod(0o755)
    run(bench)
    check(receipt(), "--repo", bench.source)
    (bench.source / "app.sh").chmod(0o644)
    assert "is not the code" in check(receipt(), "--repo", bench.source, status=1)


def test_a_check_that_the_code_changed_under_vouches_for_nothing(bench, receipt, check):
    writes = script("P('x').write_text(str(os.getpid()))") | {"recheck": False}
    bench.start(par("other", seq("work", gate(writes))))
    other = bench.dispatch("other")
    bench.ok("work")
    eventually(lambda: bench.node("gate")["status"] == "completed")
    bench.report(other)
    assert bench.settled()["type"] == "completed"
    assert "while the code was changing" in check(receipt())
    assert "speaks for no code" in check(receipt(), "--repo", bench.source, status=1)


def test_paths_that_the_person_declared_not_source_are_shown(bench, receipt, check, cli):
    bench.start(seq("work", gate(script("P('run.log').write_text(str(os.getpid()))"))))
    bench.ok("work")
    bench.settled()
    assert "Declare these files not to be source" in cli("status", "p").out
    cli("confirm", "p", "--yes")
    assert bench.settled()["type"] == "completed"
    assert "declared these not to be source: /run.log" in check(receipt(), "--repo", bench.source)


def test_waiving_the_last_checks_is_shown(bench, receipt, check):
    one, two = (gate(script(f"P('app.sh').write_text('{text}')"), id=text) for text in ("one", "two"))
    bench.start(seq(one, two))
    assert bench.settled()["type"] == "decide"
    bench.decide("skip")
    assert "Waived: main (the last checks" in check(receipt(), "--no-waivers", status=1)


def reviewed(bench, **keys):
    root = seq(task("write", outputs=["prd"]), gate(approved("prd"), otherwise=goto("write", 3)))
    bench.start(root, artifacts={"prd": {"review": True}}, patchRoot=task("fix"), **keys)
    bench.ok("write", prd="One.")


def test_a_patch_rests_on_the_verdicts_of_its_iteration(bench, receipt, check):
    reviewed(bench, overrides={"approvals": "relay"})
    bench.reject("prd")
    bench.ok("write", prd="Two.")
    bench.call("artifact_approve", artifact_id="prd", revision=2, approved=True)
    bench.call("patch_start", description="A typo")
    bench.ok("fix")
    patch = receipt(context="patch-1")
    assert "relayed: prd revision 2 of iter-1" in check(patch, "--no-relayed", status=1)
    assert "rejection" not in check(patch)
    next(event for event in reversed(patch["events"]) if event["type"] == "artifact.judged").pop("data")
    with pytest.raises(document.Altered, match="was taken out"):
        document.verify(patch)


def test_a_rejection_that_a_patch_went_past_is_shown(bench, receipt, check):
    reviewed(bench)
    bench.reject("prd", "Far too much.")
    request = refusal("needs_person", bench.call, "patch_start", description="Build it all").details["requestId"]
    bench.person("request_confirm", request_id=request)
    bench.ok("fix")
    assert "despite the rejection of: prd revision 1 of iter-1" in check(receipt(context="patch-1"))
    assert "Far too much." in receipt("md", context="patch-1")


@pytest.mark.slow
def test_the_real_condition_from_red_to_green(bench, receipt, check, cli):
    (bench.source / "app.py").write_text("VALUE = 1\n")
    (bench.source / "test_old.py").write_text("def test_fine(): pass\ndef test_broken(): assert False\n")
    for words in (["init"], ["add", "."], ["commit", "-m", "1"]):
        git(bench.source, *words)
    bench.init(seq("test", gate({"type": "tests", "expect": "red"}, id="red"), "fix", gate({"type": "tests"})))
    bench.person("config_set", key="commands.test", value=[sys.executable, "-Bm", "pytest", "-q"])
    bench.call("iteration_start")
    for node, file, text in (
        ("test", "test_new.py", "import app\ndef test_value(): assert app.VALUE == 22\n"),
        ("fix", "app.py", "VALUE = 22\n"),
    ):
        bench.settled()
        assert receipt()["summary"]["source"] is None
        dispatch = bench.dispatch(node)
        (bench.source / file).write_text(text)
        bench.report(dispatch)
    assert bench.settled()["type"] == "completed"
    checked = check(receipt(), "--repo", bench.source, "--no-waivers", "--no-relayed")
    assert re.findall("note +(.*)", checked) == ["Already failing before the run: test_old.py::test_broken."]
    for text in (checked, cli("status", "p").out):
        assert "2 passed, 1 failed" in text and "From red to green: test_new.py::test_value" in text
    assert "red, as required" in receipt("md")


def test_sentences_of_weaker_evidence_stand_each_on_its_own(cli, bench, tmp_path):
    run(bench, weaker=["Nothing is known of the start.", "Whether it ran is not known."])
    assert "evidence: Nothing is known of the start.\n  Weaker evidence: Whether" in cli("status", "p").out
    (file := tmp_path / "receipt.json").write_text(cli("receipt", "p").out)
    said = cli("receipt", "--check", file).out
    assert "weaker: Nothing is known of the start.\n" in said and "weaker: Whether it ran is not known.\n" in said
