"""Whatever waits for a person is in one list, and is marked once as it comes and once as it goes."""

import shlex
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from cli.conftest import cli as cli
from cli.conftest import spawn as spawn
from compatibility.test_release_data import unpack
from core.rig import REVIEWED
from stretto import Engine
from support import approved, gate, goto, refusal, seq, task


def review(rig):
    rig.start(seq(task("a", outputs=["prd"]), gate(approved("prd")), "b"), artifacts=REVIEWED)
    rig.ok("a", prd="One.")
    return "prd", lambda: rig.approve("prd")


def question(rig):
    rig.start("a")
    rig.report(rig.dispatch("a"), "running", question="Which colour?")
    return "question-1", lambda: rig.person("question_answer", question_id="question-1", answer="Green.")


def confirmation(rig):
    rig.start("a")
    refusal("needs_person", rig.call, "run_pause")
    return "request-1", rig.confirm


def decision(rig):
    floating = [task("help")]
    rig.start(seq(task("a", onFailed=goto("a", 0, "help")), "b"), floatingNodes=floating)
    rig.fail("a")
    rig.ok("help")
    return "a", lambda: rig.decide("skip")


def failed_run(rig):
    rig.start(seq("a"))
    rig.fail("a")
    return "main", lambda: rig.decide("retry")


def parked_run(rig):
    rig.start("a")
    refusal("run_parked", rig.engine.project("p").run)
    return "iter-1", lambda: rig.dispatch("a")


KINDS = {
    review: "review",
    question: "question",
    confirmation: "confirmation",
    decision: "decision",
    failed_run: "decision",
    parked_run: "parked",
}


def items(engine, **arguments):
    return engine.call("inbox_list", arguments, paged=False)["items"]


def marks(rig):
    return [(event["type"], event["data"]["item"]) for event in rig.events("person.needed", "person.done")]


@pytest.mark.parametrize("arrange", KINDS)
def test_an_item_is_listed_until_it_is_settled_and_marked_once_by_several_engines(rig, arrange):
    subject, settle = arrange(rig)
    assert len(marks(rig)) == 1, "It is marked before anybody looks."
    with ExitStack() as stack, ThreadPoolExecutor(3) as pool:
        engines = [stack.enter_context(Engine(rig.data, effects=False)) for _ in range(3)]
        [item] = items(rig.engine)
        assert list(pool.map(items, engines)) == [[item]] * 3
        assert (item["project"], item["context"]) == ("p", "iter-1")
        assert (item["kind"], item["subject"]) == (KINDS[arrange], subject)
        looking = pool.map(items, engines * 3)
        settle()
        assert all(seen in ([item], []) for seen in looking)
        assert list(pool.map(items, engines)) == [[]] * 3
    assert marks(rig) == [("person.needed", item["id"]), ("person.done", item["id"])]


def test_a_new_revision_is_a_new_item(rig):
    review(rig)
    [first] = items(rig.engine)
    rig.write("prd", "Two.")
    [second] = items(rig.engine)
    assert marks(rig) == [("person.needed", first["id"]), ("person.done", first["id"]), ("person.needed", second["id"])]


def test_the_command_lists_every_project_and_run_oldest_first(rig, cli):
    assert cli("inbox").out == "Nothing is waiting for you.\n"
    rig.start(task("a", outputs=["prd"]), artifacts=REVIEWED, patchRoot=task("mend"))
    rig.dispatch("a")
    rig.write("prd", "One.")
    rig.call("project_init", project_name="my app", project_dir=str(rig.tmp / "other"), workflow="flow")
    rig.call("iteration_start", project_name="my app", request="Go.")
    refusal("needs_person", rig.call, "run_pause", project_name="my app")
    rig.call("patch_start", description="Mend it.")
    rig.report(rig.dispatch("mend"), "running", question="Which \x1b[31mcolour?")

    listed = cli("inbox", "--json").json["items"]
    assert [(item["project"], item["context"], item["kind"]) for item in listed] == [
        ("p", "iter-1", "review"),
        ("my app", "iter-1", "confirmation"),
        ("p", "patch-1", "question"),
    ]
    said = cli("inbox").out
    assert all(item["command"] in said for item in listed)
    assert "\x1b" not in said
    assert cli("inbox", "my app", "--json").json["items"] == [listed[1]]
    assert cli("inbox", "nope", "--json", status=1).json["error"]["code"] == "unknown_project"

    assert "prd" in cli(*shlex.split(listed[0]["command"])[1:]).out
    cli(*shlex.split(listed[1]["command"])[1:], "--yes")
    assert cli("inbox", "--json").json["items"] == [listed[0], listed[2]]


def test_the_log_tells_of_a_parked_run(rig, cli):
    parked_run(rig)
    said = cli("log", "p").out
    assert "iter-1 is parked: " in said
    assert "person.needed item=iter-1/parked kind=parked" in said


def test_a_file_that_would_be_replaced_is_asked_about_as_such(rig, spawn):
    rig.start(task("a", outputs=["doc"]), artifacts={"doc": {"format": "md", "output": "{project}"}})
    (rig.source / "doc.md").write_text("Mine.")
    rig.dispatch("a")
    rig.write("doc", "Theirs.")
    assert [item["kind"] for item in items(rig.engine)] == ["confirmation"]
    person = spawn("confirm", "p")
    person.expect("doc.md")
    person.reply("Replace the file?", "y")
    assert person.finish() == 0
    assert (rig.source / "doc.md").read_text() == "Theirs."


def test_what_waited_in_the_release_is_listed_and_marked_once(tmp_path):
    unpack(tmp_path, "data")
    with ExitStack() as stack, ThreadPoolExecutor(3) as pool:
        engines = [stack.enter_context(Engine(tmp_path / "data", effects=False)) for _ in range(3)]
        first, *others = pool.map(items, engines)
        assert others == [first, first]
        assert Counter((item["project"], item["kind"]) for item in first) == {
            ("agent", "question"): 1,
            ("fix", "confirmation"): 1,
            ("strayed", "confirmation"): 4,
            **{("waiting", kind): 1 for kind in ("question", "confirmation", "review", "decision")},
        }
        events = engines[0].call("event_list", {"project_name": "waiting", "limit": 10_000}, paged=False)["events"]
    marked = [event["data"]["item"] for event in events if event["type"].startswith("person.")]
    assert sorted(marked) == sorted(item["id"] for item in first if item["project"] == "waiting")
