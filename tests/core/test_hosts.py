"""Hosts that keep many runs open: threads, packs without files, models, usage and waiting."""

import asyncio
import inspect
import logging
import threading
import typing
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel

import stretto
import stretto_hookspecs
from stretto import AsyncEngine, Engine, Task, Verdict
from support import PERSON, approved, eventually, gate, goto, refusal, seq, task

NOTE = {
    "artifacts": {"text": {"review": True}},
    "root": seq(task("draft", role="writer", outputs=["text"]), gate(approved("text")), task("publish", role="press")),
}
ROLES = {"writer": lambda task: f"About {task.request}", "press": lambda task: None}


@pytest.fixture
def engine():
    with Engine(store="memory:", installed=False) as engine:
        yield engine


def project_of(engine, tmp_path, workflow=NOTE, roles=None, **keys):
    pack = engine.define_pack("note", workflow, roles or {"writer": "You write.", "press": "You publish."}, **keys)
    return engine.project("p", tmp_path / "source", workflow=pack)


def test_more_runs_than_the_loop_has_threads_all_end(engine, tmp_path):
    project_of(engine, tmp_path)

    async def writer(task):
        return await asyncio.to_thread(str.upper, task.request)

    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2))
        project = await AsyncEngine(engine).project("p")
        runs = (
            project.run(f"note {n}", roles={**ROLES, "writer": writer}, reviewer=lambda _: Verdict(True, "owner"))
            for n in range(20)
        )
        return await asyncio.wait_for(asyncio.gather(*runs), 120)

    ended = asyncio.run(main())
    assert [status["status"] for status in ended] == ["completed"] * 20
    for n, status in enumerate(ended):
        assert engine.project("p").read("text", context=status["context"])["content"] == f"NOTE {n}"
    assert engine.call("inbox_list", {})["items"] == []


def test_waiting_runs_hold_no_thread_and_carry_on_after_a_verdict_from_elsewhere(tmp_path):
    async def main(engine, other):
        project = await AsyncEngine(engine).project("p")
        runs = [asyncio.ensure_future(project.run(f"note {n}", roles=ROLES, wait=True)) for n in range(30)]
        await asyncio.to_thread(eventually, lambda: len(other.call("inbox_list", {}, paged=False)["items"]) == 30, 120)
        await asyncio.to_thread(eventually, lambda: threading.active_count() < before + 15)
        assert not any(run.done() for run in runs)
        for n in range(1, 31):
            [review] = other.project("p").reviews(context=f"iter-{n}")
            other.project("p").judge(review, Verdict(True, "owner"))
        return await asyncio.wait_for(asyncio.gather(*runs), 120)

    before = threading.active_count()
    with Engine(tmp_path / "data", installed=False) as engine, Engine(tmp_path / "data", installed=False) as other:
        project_of(engine, tmp_path)
        assert {status["status"] for status in asyncio.run(main(engine, other))} == {"completed"}


def test_a_run_that_rests_is_taken_up_by_its_context(engine, tmp_path):
    project = project_of(engine, tmp_path)
    first, second = (project.run(request, roles=ROLES)["context"] for request in ("one", "two"))
    unnamed = {"project_name": "p", "artifact_id": "text", "approved": True}
    refusal("ambiguous_artifact", engine.call, "artifact_approve", unnamed, caller=PERSON)
    project.judge(project.reviews(context=first)[0], Verdict(True, "owner"))
    assert project.run(roles=ROLES, context=first)["status"] == "completed"
    assert project.status(context=second)["nextAction"]["type"] == "review"
    refusal("invalid_arguments", project.run, "three", context=first)


def test_a_pack_that_may_write_source_still_has_its_folder_to_itself(engine, tmp_path):
    project = project_of(engine, tmp_path, roles={"writer": {"prompt": "Write.", "writes": ["**"]}, "press": "Go."})
    project.start("one")
    refusal("run_open", project.start, "two")


def test_a_function_in_a_pack_that_writes_source_is_held_to_its_role(engine, tmp_path):
    project = project_of(engine, tmp_path, roles={"writer": "Write.", "press": {"prompt": "Go.", "writes": ["out/**"]}})

    def writer(task):
        (task.project_dir / "stray.py").write_text("")
        return "Done."

    assert project.run("one", roles={**ROLES, "writer": writer})["status"] == "active"
    assert "stray.py" in project.requests()[0]["summary"]


def test_a_faulty_pack_is_refused_with_its_place(engine):
    assert "nobody" in refusal("invalid_pack", engine.define_pack, "x", {"root": task("a", role="nobody")}, {}).message
    refusal("invalid_name", engine.define_pack, "../x", NOTE, {})
    refusal("invalid_pack", engine.define_pack, "x", {"root": {1, 2}}, {})


class Plan(BaseModel):
    title: str
    parts: list[str]


def test_a_role_returns_a_model_and_the_next_takes_it(engine, tmp_path):
    workflow = {
        "artifacts": {"plan": {"format": "json"}, "text": {}},
        "root": seq(
            task("plan", role="writer", outputs=["plan"]),
            task("write", role="press", inputArtifacts=["plan"], outputs=["text"]),
        ),
    }
    project = project_of(engine, tmp_path, workflow, schemas={"plan": Plan})

    def press(plan: Plan, task: Task) -> str:
        return f"{task.request}: {plan.title}, {len(plan.parts)}"

    project.run("Book", roles={"writer": lambda task: Plan(title="Cats", parts=["a", "b"]), "press": press})
    assert project.read("text")["content"] == "Book: Cats, 2"
    assert project.run("Bad", roles={"writer": lambda task: {"title": 1}, "press": press})["status"] != "completed"


def test_reported_usage_counts_against_the_budget_and_an_exception_keeps_its_traceback(engine, tmp_path, caplog):
    project = project_of(engine, tmp_path, {"root": task("draft", role="writer", onFailed=goto("draft", 9))})

    def spendthrift(task):
        task.add_usage(input_tokens=10, cost_usd=0.6)
        raise KeyError("no such model")

    with caplog.at_level(logging.WARNING, "stretto"):
        error = refusal("run_parked", project.run, "one", roles={"*": spendthrift}, budget=1.0)
    assert "budget of $1 is spent" in error.message
    assert project.status()["usage"]["inputTokens"] == 20
    assert 'in spendthrift\n    raise KeyError("no such model")' in caplog.text


def classes_in(annotation):
    if inspect.isclass(annotation) and not typing.get_args(annotation):
        yield annotation
    for inner in typing.get_args(annotation):
        for one in inner if isinstance(inner, list) else [inner]:
            yield from classes_in(one)


def test_every_type_in_a_public_signature_can_be_imported():
    public = {name: getattr(module, name) for module in (stretto_hookspecs, stretto) for name in module.__all__}
    named = set()
    for owner in (getattr(stretto, name) for name in stretto.__all__):
        members = vars(owner).items() if inspect.isclass(owner) else ()
        for one in [owner] * typing.is_typeddict(owner) + [
            member for name, member in members if inspect.isfunction(member) and not name.startswith("_")
        ]:
            known = {**public, **inspect.unwrap(one).__globals__} if inspect.isfunction(one) else None
            for hint in typing.get_type_hints(one, known).values():
                named.update(found for found in classes_in(hint) if found.__module__.startswith("stretto"))
    assert stretto.Status in named
    assert {one.__name__ for one in named if public.get(one.__name__) is not one} == set()
