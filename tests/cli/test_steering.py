"""A person's hand on a run: decisions, answers, confirmations, pausing and aborting."""

import re
import shlex

from support import goto, refusal, seq, task


def follow(cli, bench):
    """Type the first command line in what the engine tells an agent."""
    line = re.search(r"`stretto (.*?)`", bench.next()["instructions"])[1]
    return cli(*shlex.split(line), "--yes")


def block(bench):
    bench.start(seq(task("a", onFailed=goto("a", 0, "help")), "b"), floatingNodes=[task("help")])
    bench.fail("a")
    bench.ok("help")


def test_the_engines_lines_decide_answer_resume_and_confirm(cli, bench):
    block(bench)
    assert "Retrying a." in follow(cli, bench).out
    bench.report(bench.dispatch("a"), "running", question="Which one?")
    follow(cli, bench)
    assert bench.next()["running"][0]["answer"] == "ANSWER"
    cli("pause", "p", "--yes")
    assert "Resumed iter-1" in follow(cli, bench).out
    refusal("needs_person", bench.call, "run_abort")
    assert "iter-1 was aborted" in follow(cli, bench).out


def test_skip_is_recorded_with_its_comment(cli, bench):
    block(bench)
    cli("decide", "p", "skip", "--comment", "Not needed.", "--yes")
    assert bench.ready() == ["b"]
    assert bench.events("run.decided")[0]["data"]["comment"] == "Not needed."


def test_the_only_question_needs_no_id(cli, bench, monkeypatch):
    bench.start(seq("a"))
    monkeypatch.chdir(bench.source)
    assert "No question is waiting" in cli("answer", "Blue", "--yes", status=1).err
    bench.report(bench.dispatch("a"), "running", question="Which colour?")
    assert "ANSWER is missing" in cli("answer", "question-1", "--yes", status=2).err
    cli("answer", "蓝色", "--yes")
    assert bench.next()["running"][0]["answer"] == "蓝色"


def test_a_script_must_name_one_of_several_requests(cli, bench):
    bench.start(seq("a"))
    refusal("needs_person", bench.call, "run_abort")
    refusal("needs_person", bench.call, "project_unregister")
    assert re.findall(r"request-\d", cli("confirm", "p", "--yes", status=1).err) == ["request-1", "request-2"]
    cli("confirm", "p", "request-9", "--yes", status=1)
    cli("confirm", "p", "request-1", "--decline", "--comment", "Go on.", "--yes")
    assert bench.status()["status"] == "active"
    cli("confirm", "p", "--yes")
    refusal("unknown_project", bench.status)


def test_on_a_terminal_each_request_comes_in_turn(spawn, bench):
    bench.start(seq("a"))
    for operation in ("run_abort", "run_pause", "project_unregister"):
        refusal("needs_person", bench.call, operation)
    process = spawn("confirm", "p")
    for line in ("n", "perhaps", "yes", ""):
        process.reply("Confirm it?", line)
    assert process.finish() == 0
    assert [event["data"]["status"] for event in bench.events("request.closed")] == ["declined", "confirmed"]
    assert bench.status()["paused"]


def test_only_force_abandons_an_open_iteration(cli, bench):
    bench.start(seq("a"))
    assert "stretto start --force" in cli("start", "p", "Again", status=1).err
    cli("start", "p", "Again", "--force", "--yes")
    assert bench.status()["contexts"] == {"iter-1": "cancelled", "iter-2": "active"}


def test_context_names_a_run_that_is_not_the_active_one(cli, bench):
    bench.start(seq("a"))
    cli("patch", "p", "A small fix")
    assert "stretto resume p --context iter-1" in cli("pause", "p", "--context", "iter-1", "--yes").out
    cli("abort", "p", "--context", "iter-1", "--yes")
    assert bench.status()["contexts"] == {"iter-1": "cancelled", "patch-1": "active"}
