"""Gates that run real programs, the last re-checks, and the source tree that they hold for."""

import json

import psutil
import pytest

from core.rig import DATA, DOC, REVIEWED, command, either, ids, negation, python
from support import PERSON, approved, eventually, exists, gate, git, goto, loop, par, seq, task


def checked(condition, **keys):
    return seq("build", gate(condition, "deliver", goto("build", 1), **keys))


def until_released(rig):
    """A condition whose program notes its process id, then runs until the file `release` exists."""
    code = (
        "import os, sys, time\nopen(sys.argv[1] + '/pid', 'w').write(str(os.getpid()))\n"
        "while not os.path.exists(sys.argv[1] + '/release'): time.sleep(0.01)"
    )
    return command(code, rig.tmp)


def process_of(rig):
    path = rig.tmp / "pid"
    return psutil.Process(int(eventually(lambda: path.exists() and path.read_text())))


def passed(rig, root, **keys):
    rig.start(root, **keys)
    rig.ok("build")
    assert ids(rig.settled()) == ["deliver"]


def delivered(rig):
    rig.ok("deliver")
    return rig.settled()


def test_a_failing_command_sends_the_work_back_with_its_log_and_a_passing_one_lets_it_on(rig, suite):
    rig.start(checked(suite.condition))
    suite.set_code("off by one")
    rig.ok("build")
    assert (ids(rig.settled()), rig.retries("build")) == (["build"], 1)
    assert "the code is off by one" in rig.prompt("build")
    suite.set_code("good")
    rig.ok("build")
    assert ids(rig.settled()) == ["deliver"]
    failed, passing = (event["data"] for event in rig.events("effect.finished"))
    assert (failed["evidence"]["exitCode"], passing["evidence"]["exitCode"]) == (1, 0)
    assert failed["tree"] != passing["tree"]


def test_a_gate_waits_while_its_command_runs(rig):
    rig.start(checked(until_released(rig)))
    assert rig.ok("build")["type"] == "wait"
    process_of(rig)
    assert rig.statuses("gate", "deliver") == ["active", "pending"]
    (rig.tmp / "release").touch()
    assert ids(rig.call("project_status", wait=30)["nextAction"]) == ["deliver"]


def test_commands_start_once_the_reviews_are_settled(rig, suite):
    rig.start(checked([suite.condition, approved("prd")]), artifacts=REVIEWED)
    assert rig.ok("build", prd="Draft.")["type"] == "review"
    assert rig.events("effect.requested") == []
    rig.approve("prd")
    assert (ids(rig.settled()), suite.runs) == (["deliver"], 1)


def test_a_false_condition_fails_the_gate_without_running_its_command(rig, suite):
    rig.start(checked([suite.condition, exists("doc")]), artifacts=DOC)
    assert ids(rig.ok("build")) == ["build"]
    assert rig.events("effect.requested") == []


def test_any_tries_the_next_command_when_one_fails(rig, suite):
    passed(rig, checked(either(command("raise SystemExit(1)"), suite.condition)))
    assert suite.runs == 1


def test_a_command_that_outlasts_its_timeout_fails(rig):
    rig.start(checked({**until_released(rig), "timeout": 0.1}))
    rig.ok("build")
    assert (ids(rig.settled()), rig.retries("build")) == (["build"], 1)


@pytest.mark.parametrize("wrap", [lambda condition: condition, negation], ids=["plain", "under not"])
def test_a_command_that_cannot_start_waits_for_a_person_at_no_cost(rig, wrap):
    program = rig.tmp / "check"
    rig.start(checked(wrap({"type": "command", "run": [str(program)]})))
    rig.ok("build")
    action = rig.settled()
    assert (action["type"], rig.retries("build")) == ("decide", 0)
    program.write_text(f"#!/bin/sh\nexit {int(wrap is negation)}\n")
    program.chmod(0o755)
    rig.decide("retry")
    assert ids(rig.settled()) == ["deliver"]


def test_a_reference_is_one_argument_and_never_meets_a_shell(rig):
    title = "a b; touch made $(touch made) `touch made` ${data.title} 中"
    seen = rig.tmp / "seen"
    note = command("import json, sys; json.dump(sys.argv[2:], open(sys.argv[1], 'w'))", seen, "${data.title}")
    rig.start(checked(note), artifacts=DATA)
    rig.ok("build", data={"title": title})
    assert ids(rig.settled()) == ["deliver"]
    assert json.loads(seen.read_text()) == [title]
    assert list(rig.source.iterdir()) == []


def test_a_missing_value_in_a_command_is_a_failure(rig):
    rig.start(checked(command("pass", "${data.title}")), artifacts=DATA)
    assert ids(rig.ok("build", data={})) == ["build"]
    assert "data.title" in rig.prompt("build")


def test_a_command_gets_no_input_and_its_output_stays_in_its_log(rig, capfd):
    passed(rig, checked(command("import sys; print('noise'); print('noise', file=sys.stderr); sys.stdin.read()")))
    assert "noise" not in "".join(capfd.readouterr())


@pytest.mark.parametrize("ending", ["fail-fast", "abort", "close"])
def test_a_command_that_is_no_longer_wanted_is_ended(rig, ending):
    rig.start(par("a", gate(until_released(rig)), strategy="fail-fast"))
    process = process_of(rig)
    {"fail-fast": lambda: rig.fail("a"), "abort": lambda: rig.person("run_abort"), "close": rig.reopen}[ending]()
    eventually(lambda: not process.is_running())
    assert rig.events("gate.judged") == []


def test_an_engine_without_effects_leaves_the_command_to_one_with_them(rig, suite):
    rig.reopen(effects=False)
    rig.start(checked(suite.condition))
    rig.ok("build")
    assert (rig.call("project_status", wait=0.3)["nextAction"]["type"], suite.runs) == ("wait", 0)
    rig.reopen()
    assert ids(rig.settled()) == ["deliver"]
    rig.reopen()
    assert (delivered(rig)["type"], suite.runs) == ("completed", 1)


@pytest.mark.parametrize(("code", "runs"), [("good", 1), ("good, and changed", 2)])
def test_a_passed_command_runs_again_only_if_the_tree_has_changed(rig, suite, code, runs):
    passed(rig, checked(suite.condition))
    suite.set_code(code)
    assert (delivered(rig)["type"], suite.runs) == ("completed", runs)


def test_recheck_false_is_not_run_again(rig, suite):
    passed(rig, checked({**suite.condition, "recheck": False}))
    suite.set_code("broken")
    assert (delivered(rig)["type"], suite.runs) == ("completed", 1)


def test_a_command_under_not_is_not_run_again(rig, suite):
    suite.set_code("the bug is reproduced")
    passed(rig, checked(negation(suite.condition)))
    suite.set_code("good")
    assert (delivered(rig)["type"], suite.runs) == ("completed", 1)


@pytest.mark.parametrize(("otherwise", "kind", "ready"), [("mend", "dispatch", ["mend"]), (None, "failed", [])])
def test_a_gate_whose_recheck_fails_takes_its_fail(rig, suite, otherwise, kind, ready):
    passed(rig, seq("build", gate(suite.condition, None, otherwise), "deliver"))
    suite.set_code("broken")
    action = delivered(rig)
    assert (action["type"], ids(action)) == (kind, ready)


def test_the_command_that_ended_a_loop_is_checked_again_too(rig, suite):
    passed(rig, seq(loop(2, "build", until=[suite.condition]), "deliver"))
    suite.set_code("broken")
    assert ids(delivered(rig)) == ["build"]


def test_code_changed_during_the_last_rechecks_is_not_delivered_unchecked(rig, suite):
    passed_once = rig.tmp / "release"
    passed_once.touch()
    passed(rig, checked([suite.condition, until_released(rig)]))
    passed_once.unlink()
    (rig.tmp / "pid").unlink()
    suite.set_code("good, and changed")
    rig.ok("deliver")
    process_of(rig)
    suite.set_code("broken while the second command ran")
    passed_once.touch()
    assert rig.settled()["type"] != "completed"


def put(rig, name, text="text"):
    (rig.source / name).parent.mkdir(parents=True, exist_ok=True)
    (rig.source / name).write_text(text)


@pytest.mark.parametrize("uses_git", [False, True], ids=["without git", "with git"])
def test_the_source_tree_is_the_content_of_tracked_and_unignored_files(rig, uses_git):
    changes = {
        "an edit of the same size": (lambda: put(rig, "main.py", "TEXT"), True),
        "the same content again": (lambda: put(rig, "main.py", "TEXT"), False),
        "a new file": (lambda: put(rig, "源 码/new file.py"), True),
        "a rename": (lambda: (rig.source / "main.py").rename(rig.source / "app.py"), True),
        "a deletion": (lambda: (rig.source / "app.py").unlink(), True),
        "an ignored folder": (lambda: put(rig, "build/out.o"), False),
        "a file that a nested rule ignores": (lambda: put(rig, "lib/debug.log"), False),
        "a file that a rule takes back": (lambda: put(rig, "lib/keep.log"), True),
        "a dangling link": (lambda: (rig.source / "link").symlink_to("nowhere"), True),
    }
    for name, text in {
        "main.py": "text",
        ".gitignore": "build\\\n[z-a]\n!\nbuild/\n",
        "lib/.gitignore": "*.log\n!keep.log\n",
    }.items():
        put(rig, name, text)
    if uses_git:
        put(rig, "build/tracked.txt")
        git(rig.source, "init")
        git(rig.source, "add", "--force", "main.py", "build/tracked.txt")
        changes["a tracked file in an ignored folder"] = (lambda: put(rig, "build/tracked.txt", "new"), True)
        changes["a commit"] = (lambda: (git(rig.source, "add", "."), git(rig.source, "commit", "-m", "All")), False)
    rig.start(loop(99, seq(gate({"type": "command", "run": ["true"]}), "edit")))

    def tree():
        assert ids(rig.settled()) == ["edit"]
        return rig.events("effect.finished")[-1]["data"]["tree"]

    noticed = {}
    for name, (change, _) in changes.items():
        before = tree()
        change()
        rig.ok("edit")
        noticed[name] = tree() != before
    assert noticed == {name: counts for name, (_, counts) in changes.items()}


def test_a_data_folder_inside_the_project_is_no_part_of_its_tree(rig, suite):
    rig.data = rig.source / ".stretto"
    rig.reopen()
    passed(rig, checked(suite.condition))
    assert (delivered(rig)["type"], suite.runs) == ("completed", 1)


def test_the_command_action_saves_what_a_real_program_prints(rig):
    count = task("count", action="command", outputs=["data"], **{"with": {"run": python("print('{\"n\": 3}')")}})
    rig.start(seq(count, "z"), artifacts=DATA)
    assert ids(rig.settled()) == ["z"]
    assert '"n"' in rig.read("data")["content"]


def test_a_glob_that_is_no_pattern_leaves_nothing_out_of_a_hash(rig):
    put(rig, "build/out")
    asked = [{"folder": str(rig.source), "not_source": globs} for globs in ([], ["build\\"], ["build\\", "build/"])]
    whole, unchanged, without = (rig.engine.call("source_hash", one, caller=PERSON)["tree"] for one in asked)
    assert whole == unchanged != without
