"""The code of a run at the terminal: worktrees, the diff and verdicts on it."""

import json
import sys
import termios
from pathlib import Path

import pytest

from stretto.common import limits
from stretto_hookspecs import Condition, ConditionResult
from stretto_hookspecs.testing.sandbox import plugin_of
from support import eventually, gate, git, goto, seq, task

REVIEWED = seq("build", gate({"type": "code_approved"}, otherwise=goto("build", 3), id="review"))
# A stand-in for an agent, which leaves a file where it works.
AGENT = ["--", sys.executable, "-c", "import os; open('made.py', 'a').write(os.environ['STRETTO_DISPATCH'] + '\\n')"]


@pytest.fixture
def repo(bench):
    bench.source.mkdir()
    (bench.source / "app.py").write_text("one\ntwo\n")
    git(bench.source, "init")
    git(bench.source, "add", "-A")
    git(bench.source, "commit", "-m", "Start")
    return bench


def build(bench, **files):
    dispatch = bench.dispatch("build")
    for name, text in files.items():
        (bench.source / f"{name}.py").write_text(text)
    bench.report(dispatch)
    bench.settled()


def folder_of(bench, context):
    return Path(bench.status(context=context)["dir"])


def verdicts(bench):
    return [
        (e["data"]["revision"], e["data"]["verdict"], e["data"]["comment"]) for e in bench.events("artifact.judged")
    ]


def test_a_command_in_a_worktree_means_its_run(cli, repo, monkeypatch, tmp_path):
    repo.init(REVIEWED)
    cli("start", "p", "First")
    said = cli("start", "p", "Second", "--worktree").out
    assert f"It works in {folder_of(repo, 'iter-2')}\n" in said and "--context iter-2" in said
    git(repo.source, "worktree", "add", str(tmp_path / "mine"))
    (tmp_path / "mine" / "deep").mkdir()

    monkeypatch.chdir(tmp_path / "mine" / "deep")
    said = cli("status").out
    assert "Nothing has been started in this worktree" in said and "First" in said and "Second" in said
    assert f"It works in {tmp_path / 'mine'}\n" in cli("patch", "A typo").out

    monkeypatch.chdir(folder_of(repo, "iter-2"))
    assert cli("status", "--json").json["context"] == "iter-2"
    assert [line.split()[0] for line in cli("status").out.splitlines() if "also open" in line] == ["iter-1", "patch-1"]
    assert "Paused iter-2" in cli("pause", "--yes").out


def test_a_folder_must_be_a_worktree_and_work_moves_up_in_it(cli, repo, tmp_path):
    repo.init(REVIEWED)
    git(repo.source, "worktree", "add", str(tmp_path / "mine"))
    (tmp_path / "plain").mkdir()
    for command in ("start", "patch", "run"):
        assert "no git worktree of p" in cli(command, "p", "--folder", "plain", status=1).err
    assert "give one" in cli("start", "p", "--folder", "mine", "--worktree", status=2).err
    cli("patch", "p", "A typo", "--folder", "mine")
    assert f"It works in {tmp_path / 'mine'}\n" in cli("start", "p", "--replaces", "patch-1").out
    assert repo.status()["contexts"] == {"patch-1": "cancelled", "iter-1": "active"}


@pytest.mark.slow
def test_run_drives_the_run_that_is_meant(cli, repo, monkeypatch):
    repo.init(REVIEWED)
    monkeypatch.chdir(repo.source)
    assert "--context iter-1 in place of --worktree" in cli("run", "One", "--worktree", *AGENT, status=3).out
    cli("run", "Two", "--worktree", "--patch", *AGENT, status=3)
    assert not (repo.source / "made.py").exists()
    assert "iter-1: One\n  patch-1: Two" in cli("run", *AGENT, status=1).err
    assert f"It works in {repo.source}\n" in cli("run", "Three", *AGENT, status=3).out
    assert "Name the context" in cli("approve", "code", "--yes", status=1).err

    monkeypatch.chdir(folder_of(repo, "iter-1"))
    assert "stretto ship p --context iter-1" in cli("approve", "code", "--yes").out
    assert repo.status()["contexts"] == {"iter-1": "completed", "patch-1": "active", "iter-2": "active"}


def test_with_no_server_the_approved_code_ships_at_once_and_no_other_run_moves(cli, repo):
    git(repo.source, "config", "user.name", "Owner")
    git(repo.source, "config", "user.email", "owner@example.invalid")
    repo.start(REVIEWED)
    build(repo, app="one\n2\n")
    repo.reopen(effects=False)
    cli("config", "p", "commands.setup", "--yes", "--", sys.executable, "-Sc", "pass")
    cli("start", "p", "Another", "--worktree")
    assert "stretto review p code --context iter-1" in cli("inbox").out

    assert "stretto ship p --context iter-1" in cli("approve", "p", "code", "--context", "iter-1", "--yes").out
    assert repo.status(context="iter-2")["nextAction"]["working"]
    assert "stretto ship" in repo.status(context="iter-1")["nextAction"]["instructions"]
    cli("ship", "p", "--context", "iter-1", "--yes")
    assert git(repo.source, "show", "HEAD:app.py") == "one\n2\n"
    assert "is complete, and was shipped. For" in repo.status(context="iter-1")["nextAction"]["instructions"]


def test_run_tells_of_a_setup_and_says_once_why_a_gate_failed(cli, repo):
    check = {"type": "command", "run": [sys.executable, "-Sc", "raise SystemExit(7)"]}
    repo.init(seq("build", gate(check, id="check")))
    cli("config", "p", "commands.setup", "--yes", "--", sys.executable, "-Sc", "pass")
    repo.reopen(effects=False)
    said = cli("run", "p", "One", "--worktree", *AGENT, status=1).out
    assert said.index("setting up the run's folder") < said.index("build given to")
    before, found, _ = said.partition("  check did not pass\n")
    assert found and "exited with code 7" in before


def test_the_code_is_shown_harmless_and_comments_name_lines_of_the_revision_shown(cli, repo):
    repo.start(REVIEWED)
    build(repo, app="one\n2\x1b[2J\n", other="kept\n")
    said = cli("review", "p", "code").out
    assert "-two\n+2\\x1b[2J\n" in said and "\x1b" not in said
    assert "stretto reject p code --revision 1 --comment" in said
    said = cli("status", "p").out
    assert f"Branch main, from {git(repo.source, 'rev-parse', 'HEAD')[:12]}" in said
    assert ["app.py", "modified", "+1", "-1"] in [line.split() for line in said.splitlines()]

    cli("reject", "p", "code", "--comment", "app.py:2: spell it", "--comment", "other.py:1: why?", "--yes")
    prompt = repo.dispatch("build")["prompt"]
    assert "> 2 | 2" in prompt and "> 1 | kept" in prompt
    build(repo, app="one\ntwo!\n")
    assert "+kept" not in (said := cli("review", "p", "code").out) and "stretto review p code --whole" in said
    (repo.source / "app.py").write_text("edited since\n")
    assert "-two\n+two!\n" in (said := cli("review", "p", "code", "--whole").out) and "+kept" in said
    cli("reject", "p", "code", "--revision", "1", "--comment", "Late.", "--yes", status=1)
    assert verdicts(repo) == [(1, "rejected", "app.py:2: spell it\nother.py:1: why?")]


@pytest.mark.slow
def test_on_a_terminal_the_diff_is_coloured_and_paged(repo, spawn, monkeypatch, tmp_path):
    repo.start(REVIEWED)
    build(repo, app="one\n2\n", long="line\n" * 100)
    asked = spawn("reject", "p", "code")
    asked.expect("\x1b[31m-two\x1b[0m\r\n\x1b[32m+2\x1b[0m")
    asked.reply("What should change?", "app.py:2: spell it")
    asked.reply("What else?", "And so on.")
    asked.reply("What else?", "")
    assert asked.finish() == 0

    build(repo, app="one\ntwo!\n")
    monkeypatch.setenv("PAGER", f"dd status=none of={tmp_path / 'paged'}")
    asked = spawn("approve", "p", "code")
    asked.expect("[w]hole")
    assert not (tmp_path / "paged").exists()
    termios.tcsetwinsize(asked._fd, (40, 80))
    asked.type("w\n")
    asked.reply("Approve revision 2 of code? [y/N]", "y")
    assert asked.finish() == 0
    assert (tmp_path / "paged").read_text().count("+line") == 100 and "+line" not in asked.text
    assert verdicts(repo) == [(1, "rejected", "app.py:2: spell it\nAnd so on."), (2, "approved", None)]


@pytest.mark.slow
def test_run_asks_about_the_code(repo, spawn):
    repo.init(REVIEWED)
    driven = spawn("run", "p", "Do it", *AGENT)
    driven.reply("Approve revision 1 of code?", "n")
    driven.reply("What should change?", "made.py:1: more")
    driven.reply("What else?", "")
    driven.reply("[w]hole", "w")
    driven.expect("+dispatch-001")
    driven.reply("Approve revision 2 of code?", "y")
    driven.expect("stretto ship p")
    assert driven.finish() == 0


@pytest.mark.slow
def test_approve_offers_to_keep_the_work(reviewed, spawn):
    reviewed.approve("prd")
    reviewed.write("prd", "Amended.")
    asked = spawn("approve", "p", "prd")
    asked.reply("[k]eep", "k")
    assert asked.finish() == 0
    assert reviewed.events("artifact.judged")[-1]["data"]["kept"]


def test_a_switched_branch_is_told_once_with_the_way_on(cli, repo):
    repo.start(REVIEWED)
    git(repo.source, "checkout", "-b", "other")
    said = cli("status", "p").out
    assert said.count("was switched from") == 1 and "as it is now.\n  stretto confirm p request-1" in said
    cli("confirm", "p", "--yes")
    assert "Branch other" in cli("status", "p").out


def test_status_shows_each_criterion_with_its_tests(cli, bench):
    criteria = [{"id": "AC-1", "text": "Dates are ISO.", "kind": "new", "tests": ["t::iso"], "status": "met"}]

    class StandInCheck(Condition):
        name = "stand_in"

        def check(self, request):
            return ConditionResult(status="met", message="Fine.", evidence={"summary": "Fine.", "criteria": criteria})

    bench.reopen(plugins=[plugin_of(stretto_conditions=[StandInCheck()])])
    bench.start(seq(gate({"type": "stand_in"}), "b"))
    bench.settled()
    assert "  AC-1  new  met  Dates are ISO.\n    t::iso\n" in cli("status", "p").out


def test_call_with_next_runs_a_check_that_outlasts_the_wait(cli, bench, monkeypatch):
    check = {"type": "command", "run": [sys.executable, "-c", "import time; time.sleep(0.3)"]}
    bench.reopen(effects=False)
    bench.init(seq(task("a", outputs=["note"]), gate(check), "b"), artifacts={"note": {}})
    monkeypatch.setattr(limits, "WAIT_SECONDS", 0.05)
    monkeypatch.chdir(bench.source)
    first = cli("call", "iteration_start", '{"next": true}').json["dispatch"]
    report = {"dispatch_id": first["dispatchId"], "status": "completed", "outputs": {"note": "Done."}, "next": True}
    reply = cli("call", "dispatch_report", json.dumps(report)).json
    assert (reply["status"], reply["dispatch"]["nodeId"]) == ("completed", "b")
    assert bench.node("gate")["basis"] == "verified"


def test_artifact_show_prints_any_revision_or_lists_them(cli, reviewed):
    reviewed.write("prd", "Second \x1b[2J")
    assert cli("artifact", "show", "p", "prd").out == "Second \\x1b[2J\n"
    assert cli("artifact", "show", "p", "prd", "--revision", "1", "--context", "iter-1").out.startswith("# Plan\n")
    assert cli("artifact", "show", "p").out.split() == ["prd", "revision", "2", "waiting", "for", "review"]
    assert "revisions 1 to 2" in cli("artifact", "show", "p", "prd", "--revision", "3", status=1).err


@pytest.mark.slow
def test_confirm_shows_a_finding_once(spawn, repo):
    repo.init(seq("build", gate({"type": "tests", "mustChange": True})))
    repo.person("config_set", key="commands.test", value=[sys.executable, "-Sc", "pass"])
    repo.call("iteration_start", request="Nothing.")
    eventually(lambda: repo.next()["tasks"], 100)
    build(repo)
    process = spawn("confirm", "p")
    process.expect("Confirm it?")
    assert process.text.count("This run has changed no source") == 1


def test_a_comment_on_a_file_that_the_code_lacks_is_sent_with_a_warning(cli, repo):
    repo.start(REVIEWED)
    build(repo, other="new\n")
    comment = "src/nope.py:3: bogus\napp.py:1: real\nother.py:1: new\nRatio:2 is wrong"
    assert "The code has no file src/nope.py, so" in cli("reject", "p", "code", "--comment", comment, "--yes").out
    assert verdicts(repo) == [(1, "rejected", comment)]
