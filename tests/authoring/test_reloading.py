"""Development mode, through `Engine.reload` and `Engine.watch`."""

import queue
import threading
from importlib import import_module

import pytest

from stretto import Engine
from support import Bench, approved, each, exists, gate, par, refusal, seq, task

PLUGIN = """
from pydantic import BaseModel
from stretto_hookspecs import Operation, hookimpl

WORD = {word!r}

class Nothing(BaseModel):
    pass

def greet(call, arguments):
    {before}
    return {{"word": WORD}}

@hookimpl
def stretto_operations():
    return [Operation(name={name!r}, description="Greets.", input=Nothing, result=dict, handler=greet)]
"""


def source(word, name="greet", before="pass"):
    return PLUGIN.format(word=word, name=name, before=before)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The file of a stand-in plugin, in a package that is found by its entry point."""
    name = f"greeter_{abs(hash(tmp_path))}"
    site = tmp_path / "site"
    (site / name).mkdir(parents=True)
    (site / name / "__init__.py").write_text("from .hooks import *")
    (site / name / "hooks.py").write_text(source("one"))
    (site / f"{name}-1.dist-info").mkdir()
    (site / f"{name}-1.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (site / f"{name}-1.dist-info/entry_points.txt").write_text(f"[stretto]\ngreeter = {name}\n")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    return site / name / "hooks.py"


def test_a_save_goes_live_a_broken_one_does_not_and_deleted_hooks_disappear(installed):
    reloads = queue.Queue()

    def save(text):
        installed.write_text(text)
        return reloads.get(timeout=30)

    with Engine() as engine, engine.watch(on_reload=reloads.put):
        assert engine.call("greet") == {"word": "one"}
        assert (save(source("two")).plugins, engine.call("greet")) == (["greeter"], {"word": "two"})

        [error] = save("def broken(").errors
        [entry] = [
            plugin for plugin in engine.call("plugin_list", paged=False)["plugins"] if plugin["name"] == "greeter"
        ]
        assert "SyntaxError" in error and "SyntaxError" in entry["error"]
        assert engine.call("greet") == {"word": "two"}

        assert save(source("six", name="wave")).errors == []
        assert engine.call("wave") == {"word": "six"}
        refusal("unknown_operation", engine.call, "greet")


def test_a_call_in_flight_finishes_on_the_old_code(installed, tmp_path):
    started, go = tmp_path / "started", tmp_path / "go"
    wait = f"import os, time; open({str(started)!r}, 'w')\n    while not os.path.exists({str(go)!r}): time.sleep(0.01)"
    installed.write_text(source("old", before=wait))
    results = queue.Queue()
    with Engine() as engine:
        threading.Thread(target=lambda: results.put(engine.call("greet"))).start()
        while not started.exists():
            assert results.empty()
        installed.write_text(source("new"))
        engine.reload()
        assert engine.call("greet") == {"word": "new"}
        go.touch()
        assert results.get(timeout=30) == {"word": "old"}


def test_a_plugin_that_was_broken_at_the_start_can_be_mended(installed):
    installed.write_text("raise ImportError('not yet')")
    with Engine() as engine:
        installed.write_text(source("mended"))
        assert engine.reload().errors == []
        assert engine.call("greet") == {"word": "mended"}


def test_a_file_and_a_pack_can_be_named_without_installing_them(bench, tmp_path):
    (tmp_path / "loose.py").write_text(source("loose"))
    folder = bench.pack("a", name="draft").rename(tmp_path / "draft")
    with bench.engine.watch(tmp_path / "loose.py", folder):
        assert bench.engine.call("greet") == {"word": "loose"}
        assert "draft" in bench.engine.call("project_status")["workflows"]


@pytest.mark.parametrize("setting", ["greeter", "outside"])
def test_plugins_can_be_switched_off(installed, monkeypatch, setting):
    monkeypatch.setenv("STRETTO_DISABLE_PLUGINS", setting)
    with Engine() as engine:
        assert "greet" not in engine.operations
        assert "status" in engine.commands


def test_a_broken_pack_goes_on_serving_as_it_was(bench):
    bench.init(seq("a", "b"))
    bench.engine.reload()
    (bench.data / ".workflows/flow/workflow.json").write_text("{")
    assert "not valid JSON" in bench.engine.reload().errors[0]
    assert bench.call("iteration_start")["nextAction"]["tasks"] == [{"nodeId": "a", "role": "dev"}]


def test_a_running_run_takes_a_new_role_schema_and_later_steps(rig):
    artifacts = {"doc": {}}
    rig.start(seq("a", task("b", outputs=["doc"]), "c"), artifacts=artifacts)
    rig.ok("a")
    dispatch = rig.dispatch("b")
    edited = seq("a", task("b", outputs=["doc"]), gate(exists("doc"), "new"))
    rig.pack(edited, artifacts=artifacts, roles={"dev": "You are brief."}, schemas={"doc": {"minLength": 5}})
    assert rig.engine.reload().runs == ["p iter-1 has taken the edit."]
    assert "You are brief." in rig.dispatch("b")["prompt"]
    refusal("invalid_artifact", rig.write, "doc", "No")
    rig.write("doc", "Long enough.")
    assert rig.report(dispatch)["nextAction"]["tasks"] == [{"nodeId": "new", "role": "dev"}]
    assert rig.ok("new")["type"] == "completed"


def test_a_parallel_gains_a_branch_and_an_each_keeps_its_items(rig):
    def tree(*more, **keys):
        return seq(
            task("w", outputs=["plan"]), par("a", task("b", needs=["a"]), each("plan.items", task("x", **keys)), *more)
        )

    artifacts = {"plan": {"format": "json"}}
    rig.start(tree(), artifacts=artifacts)
    rig.ok("w", plan={"items": [{"id": 1}, {"id": 2, "needs": [1]}]})
    rig.ok("a")
    rig.pack(tree(task("c", needs=["a"]), brief="Mind the gap."), artifacts=artifacts)
    rig.engine.reload()
    assert sorted(rig.ready()) == ["b", "c", "x[0]"]
    rig.ok("x[0]")
    assert "Mind the gap." in rig.dispatch("x[1]")["prompt"]
    assert [rig.ok(id)["type"] for id in ("x[1]", "b", "c")][-1] == "completed"


@pytest.mark.parametrize(
    ("edited", "reason"),
    [
        (seq("first", task("a", outputs=["doc"]), gate(exists("doc")), "b"), "would be skipped"),
        (seq(task("a", outputs=["doc"]), gate(exists("doc"))), 'at "b"'),
        (seq(task("a", outputs=["doc"]), gate(approved("doc")), "b"), "have been judged"),
        (seq(task("a", outputs=["doc"]), gate(exists("doc")), par(id="b")), '"type" cannot change'),
    ],
)
def test_a_run_says_why_it_cannot_take_an_edit(rig, edited, reason):
    rig.start(seq(task("a", outputs=["doc"]), gate(exists("doc")), "b"), artifacts={"doc": {}})
    rig.ok("a", doc="Done.")
    rig.pack(edited, artifacts={"doc": {}})
    [outcome] = rig.engine.reload().runs
    assert "keeps its pack" in outcome and reason in outcome
    assert rig.ok("b")["type"] == "completed"


def test_a_saved_hooks_file_reaches_a_running_run(tmp_path):
    hooks = (
        "from stretto_hookspecs import hookimpl\n@hookimpl\ndef stretto_before_operation(request):\n    return {!r}\n"
    )
    with Bench(tmp_path) as bench:
        bench.start("a", hooks=hooks.format(None))
        reloads = queue.Queue()
        with bench.engine.watch(on_reload=reloads.put):
            (bench.data / ".workflows/flow/hooks.py").write_text(hooks.format("Not today."))
            assert reloads.get(timeout=30).packs == ["flow"]
        assert "Not today." in refusal("vetoed", bench.dispatch, "a").message


def test_of_a_hosts_own_package_only_the_plugin_module_is_imported_anew(installed):
    name = installed.parent.name
    package = import_module(name)
    with Engine(plugins=[import_module(f"{name}.hooks")], installed=False) as engine:
        installed.write_text(source("two"))
        engine.reload()
        assert (engine.call("greet"), import_module(name)) == ({"word": "two"}, package)


def test_a_broken_save_of_a_module_that_is_imported_on_use_does_not_go_live(installed):
    installed.with_name("late.py").write_text("WORD = 'late'")
    installed.write_text(source("early", before="from .late import WORD"))
    with Engine() as engine:
        assert engine.call("greet") == {"word": "late"}
        installed.with_name("late.py").write_text("WORD = (")
        assert "SyntaxError" in engine.reload().errors[0]
        assert engine.call("greet") == {"word": "late"}


def test_a_save_that_takes_another_plugins_name_is_the_one_held_back(installed, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/waver.py").write_text(source("theirs", name="wave"))
    reloads = queue.Queue()
    with Engine(plugins=[tmp_path / "other/waver.py"]) as engine, engine.watch(on_reload=reloads.put):
        installed.write_text(source("mine", name="wave"))
        assert reloads.get(timeout=30).errors[0].startswith("greeter: ")
        assert (engine.call("wave"), engine.call("greet")) == ({"word": "theirs"}, {"word": "one"})
