"""Loops. "Scenario N" marks a case from Harmonia's engine tests."""

from core.rig import DATA, DOC, REVIEWED, ids
from support import approved, exists, field, gate, goto, loop, par, seq, task

REMINDER = {"inject": ["Call loop_done if nothing is left."]}


def done(rig, id="loop"):
    return rig.call("loop_done", node_id=id)["nextAction"]


def test_a_loop_repeats_its_body(rig):
    rig.start(loop(5, "a"))
    assert rig.node("loop")["round"] == 0
    for number in (1, 2):
        assert ids(rig.ok("a")) == ["a"]
        assert (rig.node("loop")["round"], rig.retries("a")) == (number, 0)


def test_each_round_starts_the_body_afresh(rig):
    rig.start(loop(5, seq(task("a", onFailed=goto("a", 1)), "b")))
    rig.fail("a")
    rig.ok("a")
    rig.ok("b")
    assert (rig.node("loop")["round"], rig.retries("a")) == (1, 0)
    assert rig.statuses("a", "b") == ["active", "pending"]


def test_loop_done_makes_the_current_round_the_last(rig):
    rig.start(seq("i", loop(5, "a"), "z"))
    rig.ok("i")
    rig.ok("a")
    assert ids(done(rig)) == ids(done(rig)) == ["a"]
    assert rig.statuses("loop") == ["active"]
    assert ids(rig.ok("a")) == ["z"]
    assert rig.ok("z")["type"] == "completed"


def test_loop_done_does_not_cut_the_round_short(rig):
    rig.start(loop(10, seq("a", "b")))
    done(rig)
    assert ids(rig.ok("a")) == ["b"]
    assert rig.ok("b")["type"] == "completed"


def test_a_loop_fails_when_its_rounds_run_out(rig):
    rig.start(loop(3, "a"))
    assert [rig.ok("a")["type"] for _ in range(3)] == ["dispatch", "dispatch", "failed"]
    assert rig.statuses("loop") == ["failed"]


def test_loop_done_works_in_the_last_allowed_round(rig):
    rig.start(loop(1, "a"))
    done(rig)
    assert rig.ok("a")["type"] == "completed"


def test_loop_done_is_refused_for_anything_but_an_active_loop(rig):
    rig.start(seq("i", loop(10, "a")))
    rig.refused("not_ready", done, rig)
    rig.refused("not_a_loop", done, rig, "i")
    assert '"loop"' in rig.refused("unknown_node", done, rig, "looop").message


def test_a_loop_fails_with_its_body(rig):
    rig.start(loop(5, "a"))
    assert rig.fail("a")["type"] == "failed"
    assert rig.statuses("a", "loop") == ["failed", "failed"]


def test_a_retry_in_the_body_stays_in_its_round(rig):
    rig.start(loop(5, task("a", onFailed=goto("a", 2))))
    assert ids(rig.fail("a")) == ["a"]
    assert (rig.retries("a"), rig.node("loop")["status"], rig.node("loop")["round"]) == (1, "active", 0)


def test_a_loop_that_retries_itself_starts_from_its_first_round(rig):
    rig.start(seq(loop(2, "a", onFailed=goto("loop", 1))))
    rig.ok("a")
    assert ids(rig.ok("a")) == ["a"]
    assert (rig.retries("loop"), rig.node("loop")["status"], rig.node("loop")["round"]) == (1, "active", 0)


def test_a_loop_escalates_when_its_retries_are_spent(rig):
    rig.start(seq(loop(1, "a", onFailed=goto("loop", 1, "e"))), floatingNodes=[task("e")])
    assert [ids(rig.ok("a")) for _ in range(2)] == [["a"], ["e"]]


def test_a_jump_out_of_the_body_resets_the_loop(rig):
    rig.start(seq("s", loop(5, gate(exists("doc"), "p", goto("s", 3))), "z"), artifacts=DOC)
    assert ids(rig.ok("s")) == ["s"]
    assert (rig.retries("s"), rig.statuses("loop")) == (1, ["pending"])


def test_an_outer_round_starts_the_inner_loop_again(rig):
    rig.start(loop(3, loop(5, "a", id="inner")))
    rig.ok("a")
    done(rig, "inner")
    rig.ok("a")
    assert (rig.node("loop")["round"], rig.node("inner")["round"]) == (1, 0)
    rig.ok("a")
    assert (rig.node("loop")["round"], rig.node("inner")["round"]) == (1, 1)


def test_a_round_ends_when_all_of_a_parallel_body_has(rig):
    rig.start(loop(3, par("a", "b")))
    assert ids(rig.ok("a")) == ["b"]
    assert ids(rig.ok("b")) == ["a", "b"]
    assert rig.node("loop")["round"] == 1
    done(rig)
    rig.ok("a")
    assert rig.ok("b")["type"] == "completed"


SCORED = loop(2, task("a", outputs=["data"]), until=[field("data", "score", "gte", 8)])


def test_until_is_judged_after_each_round_and_the_next_is_told_why(rig):
    rig.start(SCORED, artifacts=DATA)
    assert ids(rig.ok("a", data={"score": 3})) == ["a"]
    assert '"score" of "data" is 3' in rig.prompt("a")
    assert rig.ok("a", data={"score": 9})["type"] == "completed"


def test_a_loop_fails_if_until_never_holds(rig):
    rig.start(SCORED, artifacts=DATA)
    rig.ok("a", data={"score": 3})
    assert rig.ok("a", data={"score": 4})["type"] == "failed"


def test_the_body_runs_once_even_if_until_already_holds(rig):
    rig.start(seq("w", loop(2, "a", until=[exists("doc")])), artifacts=DOC)
    assert ids(rig.ok("w", doc="Notes.")) == ["a"]


def test_loop_done_cannot_get_round_until(rig):
    rig.start(SCORED, artifacts=DATA)
    rig.refused("loop_has_until", done, rig)
    assert "call loop_done" not in rig.prompt("a")


def test_until_waits_for_a_review_without_spending_a_round(rig):
    rig.start(loop(2, task("a", outputs=["prd"]), until=[approved("prd")]), artifacts=REVIEWED)
    assert rig.ok("a", prd="One.")["type"] == "review"
    assert ids(rig.reject("prd", "Too thin.")) == ["a"]
    assert "Too thin." in rig.prompt("a")
    rig.ok("a", prd="Two.")
    assert rig.approve("prd")["type"] == "completed"


def test_an_approval_that_ended_a_loop_cannot_be_swapped_for_other_content(rig):
    rig.start(seq(loop(2, task("a", outputs=["prd"]), until=[approved("prd")]), "z"), artifacts=REVIEWED)
    rig.ok("a", prd="What the person read.")
    rig.approve("prd")
    assert rig.ok("z", prd="Something else.")["type"] == "review"


def test_loop_done_in_answer_to_an_after_complete_text_costs_no_round(rig):
    rig.start(seq(loop(5, task("a", afterComplete=REMINDER)), "z"))
    assert rig.report(rig.dispatch("a"))["messages"] == REMINDER["inject"]
    assert ids(done(rig)) == ["z"]
    assert (rig.node("loop")["status"], rig.node("loop")["round"]) == ("completed", 0)


def test_loop_done_does_not_take_back_a_round_that_has_been_begun(rig):
    rig.start(seq(loop(5, task("a", afterComplete=REMINDER)), "z"))
    rig.ok("a")
    begun = rig.dispatch("a")
    assert ids(done(rig), "running") == ["a"]
    assert ids(rig.report(begun)["nextAction"]) == ["z"]


def test_a_late_loop_done_does_not_escape_the_recheck_of_a_command_in_the_body(rig, suite):
    body = seq(task("a", afterComplete=REMINDER), gate(suite.condition), id="body")
    rig.start(seq(loop(5, body), "z"))
    rig.ok("a")
    assert ids(rig.settled()) == ["a"]
    # A body with a gate finishes its new round, so that there is a verdict to check again.
    assert ids(done(rig)) == ["a"]
    rig.ok("a")
    assert ids(rig.settled()) == ["z"]
    suite.set_code("broken")
    rig.ok("z")
    assert rig.settled()["type"] == "failed"


def test_a_late_loop_done_does_not_end_the_reliance_on_an_approval_in_the_body(rig):
    body = seq(task("a", outputs=["prd"], afterComplete=REMINDER), gate(approved("prd")), id="body")
    rig.start(seq(loop(5, body), "z"), artifacts=REVIEWED)
    rig.ok("a", prd="What the person read.")
    rig.approve("prd")
    assert ids(done(rig)) == ["a"]
    rig.ok("a", prd="What the person read.")
    assert rig.ok("z", prd="Something else.")["type"] == "review"
