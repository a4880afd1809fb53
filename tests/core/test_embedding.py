"""The typed API, from threads and from asyncio."""

import asyncio
import subprocess
import sys
import threading

import pytest
from jsonschema import Draft202012Validator

from stretto import AsyncEngine, Engine, Verdict
from support import PERSON, approved, each, eventually, gate, goto, par, refusal, seq, task, write_pack

ARTIFACTS = {"plan": {"format": "json", "review": True}, "part": {}}
TREE = seq(
    task("plan", role="planner", outputs=["plan"]),
    gate(approved("plan"), None, goto("plan", 2)),
    each("plan.parts", task("write", outputs=["part"], inputArtifacts=["plan"])),
)


@pytest.fixture
def engine():
    with Engine(store="memory:", installed=False) as engine:
        yield engine


def project_of(engine, tmp_path, root=TREE):
    workflow = engine.add_pack(write_pack(tmp_path / "book", root, roles={"planner": "You plan."}, artifacts=ARTIFACTS))
    return engine.project("p", tmp_path / "source", workflow=workflow)


def plan(task):
    return {"parts": ["one", "two"] if task.feedback else ["one"]}


def reviewer(review):
    return Verdict("two" in review.content, "editor", "One part is too few.")


def test_functions_play_the_roles_and_the_host_reviews(engine, tmp_path):
    project, verdicts = project_of(engine, tmp_path), []
    engine.subscribe(
        lambda event: event.type == "artifact.judged" and verdicts.append((event.caller.name, event.data["verdict"]))
    )
    status = project.run(
        "A book.", roles={"planner": plan, "dev": lambda task: f"{task.request} {task.item}"}, reviewer=reviewer
    )
    assert status["status"] == "completed"
    assert project.read("part[1]")["content"] == "A book. two"
    eventually(lambda: verdicts == [("editor", "rejected"), ("editor", "approved")])


def test_without_a_reviewer_the_run_rests_and_can_be_taken_up_again(engine, tmp_path):
    project, roles = project_of(engine, tmp_path), {"planner": plan, "*": lambda task: task.read("plan")}
    assert project.run("A book.", roles=roles)["nextAction"]["type"] == "review"
    [outdated] = project.reviews()
    project.write("plan", {"parts": ["other"]})
    refusal("stale_revision", project.judge, outdated, Verdict(True, "editor"))
    project.judge(project.reviews()[0], Verdict(True, "editor"))
    assert project.run(roles=roles)["status"] == "completed"


def test_a_function_can_ask_fail_or_be_missing(engine, tmp_path):
    def curious(task):
        if not task.answers:
            return task.ask("Which colour?")
        raise ValueError(f"I dislike {task.answers['Which colour?']}")

    project = project_of(engine, tmp_path, task("a"))
    assert project.reviews() == []
    assert "has no agent" in refusal("run_parked", project.run, "Paint it.").message
    assert project.pause(by="owner")["nextAction"]["type"] == "decide"
    project.resume(by="owner")
    assert project.run(roles={"dev": curious})["nextAction"]["type"] == "decide"
    project.answer(project.requests()[0]["id"], "green", by="owner")
    assert "I dislike green" in project.run(roles={"dev": curious})["nextAction"]["instructions"]


def test_a_function_can_send_work_back(engine, tmp_path):
    played = []

    def play(task):
        played.append(task.node_id)
        if played == ["a", "b"]:
            task.send_back("It is wrong.")

    project = project_of(engine, tmp_path, seq("a", task("b", sendBack=goto("a", 1))))
    assert project.run("Go.", roles={"dev": play})["status"] == "completed" and played == ["a", "b", "a", "b"]


def test_coroutines_run_side_by_side_on_the_hosts_loop(engine, tmp_path):
    project_of(engine, tmp_path)

    async def main():
        together, loop = asyncio.Barrier(2), asyncio.get_running_loop()

        async def write(task):
            assert asyncio.get_running_loop() is loop
            await together.wait()
            return task.item

        async def review(pending):
            return reviewer(pending)

        async with AsyncEngine(engine) as host, host.events() as events:
            project = await host.project("p")
            status = await project.run("A book.", roles={"planner": plan, "dev": write}, reviewer=review)
            async for event in events:
                if event.type == "run.ended":
                    return status["status"], event.data["status"], (await project.read("part[0]"))["content"]
        return None

    assert asyncio.run(main()) == ("completed", "completed", "one")


def test_cancelling_a_run_cancels_its_coroutines_and_loses_nothing(engine, tmp_path):
    project = project_of(engine, tmp_path, par("a"))

    async def main():
        started, cancelled = asyncio.Event(), asyncio.Event()

        async def endless(task):
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()

        running = asyncio.create_task((await AsyncEngine(engine).project("p")).run("Go.", roles={"dev": endless}))
        await started.wait()
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        assert cancelled.is_set()

    asyncio.run(main())
    assert project.run(roles={"dev": lambda task: None})["status"] == "completed"


def test_engines_in_memory_share_nothing_and_leave_nothing(engine, tmp_path):
    project_of(engine, tmp_path)
    with Engine(store="memory:", installed=["shell"]) as other:
        assert other.call("project_status") | {"instructions": ""} == {
            "descriptions": {},
            "projects": [],
            "workflows": [],
            "instructions": "",
        }
        assert (list(other.adapters), list(engine.adapters)) == (["command"], [])
    assert not other.data_dir.exists() and not (tmp_path / "data").exists()


def test_a_slow_or_broken_subscriber_holds_up_nothing_and_can_leave(engine, tmp_path):
    release, heard = threading.Event(), []
    engine.subscribe(lambda event: 1 / 0)
    leave = engine.subscribe(lambda event: release.wait() and heard.append(event.type))
    project = project_of(engine, tmp_path, task("a"))
    leave()
    project.start()
    release.set()
    engine.close()
    assert heard == ["project.registered"]


def test_importing_loads_no_plugin_and_configures_no_logging():
    script = (
        "import logging, sys, stretto\n"
        "assert not logging.root.handlers and not logging.getLogger('stretto').handlers\n"
        "print([m for m in sys.modules if m.startswith(('stretto_', 'mcp', 'asyncio')) and 'hookspecs' not in m])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_the_editors_schema_takes_sound_packs_and_marks_mistakes(bench):
    schema = bench.engine.call("pack_schema")["schema"]
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    for name in ("dev", "fix"):
        validator.validate(bench.engine.call("pack_read", {"pack": name}, caller=PERSON)["workflow"])
    assert validator.is_valid({"$schema": "x", "x-note": 1, "root": TREE, "artifacts": ARTIFACTS})
    mistakes = [
        task("a", ouputs=[]),
        {"type": "tsk", "id": "a"},
        gate({"type": "artifact_exists"}),
        gate([], None, {"goto": "a"}),
    ]
    assert [validator.is_valid({"root": seq(mistake)}) for mistake in mistakes] == [False] * 4


def test_subscribers_hear_of_a_project_that_is_deleted(engine, tmp_path):
    heard = []
    project_of(engine, tmp_path)
    engine.subscribe(lambda event: heard.append(event.type))
    engine.call("project_unregister", {"project_name": "p"}, caller=PERSON)
    eventually(lambda: heard == ["project.unregistered"])
    refusal("unknown_project", engine.project("p").status)
