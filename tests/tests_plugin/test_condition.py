"""The `tests` condition in packs other than `fix`."""

import os
import sys
import time

import pytest

from core.team_rig import Team
from support import eventually, gate, goto, refusal, seq, task
from tests_plugin.playing import ADDS, DOUBLES, FAILS, FIX, FIXED, NEW, OLD, PROJECT, PYTEST, TEST, ZERO, Play

ROLES = {"tester": "You test."}
GREEN = gate({"type": "tests"}, otherwise=goto("work", 3))


def begin(bench, root, files=(), commands=()):
    bench.pack(root, roles=ROLES)
    play = Play(bench)
    play.register(files, commands, workflow="flow")
    play.start()
    return play


@pytest.mark.parametrize("keys", [{"expect": "blue"}, {"mayNotLoad": True}, {"expect": "red", "mayNotLoad": "yes"}])
def test_wrong_keys_are_refused(bench, keys):
    assert f'"{list(keys)[-1]}"' in refusal("invalid_pack", bench.init, seq(gate({"type": "tests", **keys}))).message


def test_the_built_in_packs_load_without_naming_this_plugin(bench):
    bench.reopen(installed=["packs", "shell"])
    assert bench.engine.load_pack("fix").pack and bench.engine.load_pack("dev").pack


def test_the_person_hears_at_once_of_a_runner_that_cannot_start(bench):
    play = begin(bench, seq("work", GREEN), commands={"test": ["no-such-runner"]})
    [request] = eventually(play.requests)
    assert '"test" (`no-such-runner`) cannot start' in request["summary"]


@pytest.mark.parametrize("way", ["gate", "trial", pytest.param("another name", marks=pytest.mark.slow)])
def test_that_request_goes_once_the_runner_works(bench, tmp_path, way):
    runner = tmp_path / "home/run"
    play = begin(bench, seq("work", GREEN), commands={"test": [str(runner), *PYTEST]})
    eventually(play.requests)
    bench.person("command_try", names=["test"])
    assert len(play.requests()) == 1
    runner.write_text('#!/bin/sh\nexec "$@"\n')
    runner.chmod(0o755)
    if way == "another name":
        play.command("test-all", PYTEST)
        play.command("test", None)
    if way == "trial":
        bench.person("command_try", names=["test"])
    else:
        play.do("work", FIX)
        assert play.ending()[0] == "completed"
    assert play.requests() == []


@pytest.mark.slow
def test_a_runner_that_is_installed_late_gets_its_baseline(bench, tmp_path):
    runner = tmp_path / "home/run"
    play = begin(bench, seq("work", GREEN), commands={"test": [str(runner), *PYTEST]})
    bench.person("request_confirm", request_id=eventually(play.requests)[0]["id"])
    play.do("work", {"calc.py": FIXED.replace("a + b", "0")})
    assert play.ending()[0] == "blocked"
    runner.write_text('#!/bin/sh\nexec "$@"\n')
    runner.chmod(0o755)
    bench.decide("retry")
    assert "test_add: assert 0 == 5" in play.do("work", FIX)
    assert play.ending()[0] == "completed"


@pytest.mark.slow
def test_a_waiver_is_remembered_while_its_cause_lasts(bench):
    play = begin(bench, seq("work", GREEN), {OLD: None})

    def run(files):
        play.do("work", files)
        assert play.answer()["type"] == "completed"
        return len(play.asked), play.checks()[-1]["evidence"]["waivers"]

    waived = ["No test passed, and none did when the run began."]
    assert run(FIX) == (1, waived)
    play.start()
    assert run({"a.py": ""}) == (1, waived)
    play.start()
    assert run(TEST) == (1, [])
    play.put({NEW: None})
    play.start()
    assert run({"b.py": ""}) == (2, waived)


def test_a_declined_waiver_is_not_remembered(bench):
    play = begin(bench, seq("work", gate({"type": "tests"})), commands={"lint": [sys.executable, "-c", "exit(2)"]})
    for asked in (1, 2):
        play.do("work", {"a.py": str(asked)})
        assert (play.answer(confirmed=False)["type"], len(play.asked)) == ("failed", asked)
        play.start()


@pytest.mark.slow
@pytest.mark.parametrize(("fix", "ends"), [("def triple(a): return 3 * a\n", "completed"), ("", "work")])
def test_a_file_that_may_not_load_is_red_and_hides_no_loss(bench, fix, ends):
    red = gate({"type": "tests", "expect": "red", "mayNotLoad": True}, id="red")
    play = begin(bench, seq(task("test", role="tester"), red, "work", GREEN))
    more = "def test_triple(): assert triple(1) == 3\n"
    play.do("test", {OLD: ADDS.replace("import add", "import add, triple") + ZERO + more})
    play.do("work", {"calc.py": FIXED + fix})
    assert play.ending()[0] == ends
    evidence = play.checks()[-1]["evidence"]
    assert "could not load" in evidence["weaker"][0]
    assert evidence["redToGreen"] == [f"{OLD}::test_triple"] * bool(fix)


@pytest.mark.slow
@pytest.mark.parametrize(("role", "ends"), [("tester", "asked"), ("dev", "completed")])
def test_a_role_may_change_its_own_new_tests_but_not_anothers(bench, role, ends):
    play = begin(bench, seq(task("test", role=role), "work", GREEN))
    play.do("test", TEST)
    play.do("work", {NEW: DOUBLES.replace("8", "6")})
    assert play.ending()[0] == ends


def test_a_second_gate_and_the_last_checks_use_the_result_again(bench, tmp_path):
    counts = {"tests/test_count.py": f"def test_count(): open({str(tmp_path / 'runs')!r}, 'a').write('x')\n"}
    play = begin(bench, seq("work", GREEN, "notes", gate({"type": "tests", "mustChange": True}, id="again")), counts)
    play.do("work", FIX)
    play.do("notes", {})
    assert (play.ending()[0], (tmp_path / "runs").read_text()) == ("completed", "xx")


def test_a_run_that_must_change_the_source_and_did_not_is_asked_about(bench):
    play = begin(bench, seq("work", gate({"type": "tests", "mustChange": True})), commands={"test": ["true"]})
    play.do("work", {})
    assert play.answer()["type"] == "completed"
    assert ["changed no source" in question for question in play.asked] == [True]


@pytest.mark.slow
def test_what_an_earlier_run_has_checked_is_not_asked_about_as_uncommitted(bench):
    play = begin(bench, seq("work", GREEN))
    play.do("work", {OLD: ADDS})
    play.answer()
    play.start()
    play.do("work", FIX)
    assert (play.answer()["type"], len(play.asked)) == ("completed", 1)


def test_a_python_environment_that_is_not_ignored_is_no_uncommitted_work(bench):
    play = Play(bench)
    bench.pack(seq("work", GREEN))
    play.register(workflow="flow")
    play.put({"env/pyvenv.cfg": "", **{f"env/lib/module_{n}.py": "" for n in range(1001)}})
    play.start()
    play.do("work", FIX)
    assert play.answer()["type"] == "completed"
    assert (play.asked, play.checks()[-1]["evidence"]["weaker"]) == ([], [])


@pytest.mark.slow
def test_a_remote_project_is_judged_on_its_worker(tmp_path):
    red = gate({"type": "tests", "expect": "red"}, id="red")
    root = seq("test", red, "work", gate({"type": "tests", "mustChange": True}))
    script = f"for name, text in {{'test': {TEST!r}, 'work': {FIX!r}}}[node].items(): open(name, 'w').write(text)"
    with Team(tmp_path) as team:
        (team.source / "tests").mkdir()
        team.push("main", PROJECT | FAILS)
        team.init(root, script=script)
        play = Play(team)
        play.command("test", PYTEST)
        play.start()
        team.worker("one")
        team.drive()
        team.idle()
        assert team.status()["status"] == "completed", team.next()
        evidence = play.checks()[-1]["evidence"]
    assert (evidence["redToGreen"], evidence["weaker"]) == ([f"{NEW}::test_double"], [])
    assert evidence["alreadyFailing"] == ["tests/test_old.py::test_old"]


def test_a_red_test_does_not_make_the_code_verified(bench):
    play = Play(bench)
    play.register()
    play.start()
    play.do("reproduce", TEST)
    assert play.settled()["tasks"][0]["nodeId"] == "fix"
    assert bench.call("project_status")["verifiedTree"] is None
    play.do("fix", FIX)
    assert play.ending()[0] == "completed"
    assert bench.call("project_status")["verifiedTree"] == bench.call("source_hash")["tree"]


@pytest.mark.slow
@pytest.mark.parametrize(("is_broken_by_the_run", "ends"), [(True, "asked"), (False, "completed")])
def test_a_test_that_fails_in_the_checkout_for_lack_of_a_file_is_no_old_failure(bench, is_broken_by_the_run, ends):
    reads = "import calc\ndef test_sum(): assert calc.add(2, 3) == int(open('sum.bin').read())\n"
    files = {"tests/test_sum.py": reads, "sum.bin": "5", ".gitignore": "*.bin\n", OLD: ZERO.replace("add(0, 0)", "0")}
    play = begin(bench, seq("work", GREEN), files if is_broken_by_the_run else FAILS)
    eventually(bench.ready, 100)
    play.command("test", [*PYTEST, "-v"])  # Its baseline is now left to a checkout, which lacks what has changed since.
    dispatch = bench.dispatch("work")
    play.put({"calc.py": FIXED.replace("a + b", "a * b") if is_broken_by_the_run else FIXED})
    if is_broken_by_the_run:
        os.utime(bench.source / "sum.bin", (time.time() + 60,) * 2)
    bench.report(dispatch)
    assert play.ending()[0] == ends
