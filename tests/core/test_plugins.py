"""The plugin host, with stand-ins for outside plugins."""

import json
import subprocess
import sys
import threading
import uuid

import pytest
from pydantic import BaseModel

from core.rig import DOC, ids
from stretto import Engine
from stretto_hookspecs import Cleanup, Operation, PackFolder, Validator, Violation, hears, hookimpl
from support import PERSON, eventually, refusal, seq, task, write_pack


def stand_in(**hooks):
    """A plugin named StandIn with these hooks, each a function that takes `self` first."""
    return type("StandIn", (), {name: hookimpl(function) for name, function in hooks.items()})()


class About(BaseModel):
    project_name: str


class Count(BaseModel):
    ready: int


def count_ready(call, arguments):
    return Count(ready=len(call.call("project_status", arguments.model_dump())["nextAction"]["tasks"]))


def operation(name="count_ready", handler=count_ready, **keys):
    return Operation(name=name, description="A stand-in.", input=About, result=Count, handler=handler, **keys)


def record_of(engine, name):
    return next(entry for entry in engine.call("plugin_list", paged=False)["plugins"] if entry["name"] == name)


def install(bench, monkeypatch, source):
    """Make `source` an installed plugin, found through its entry point."""
    module, site = f"stand_in_{uuid.uuid4().hex}", bench.data.parent / "site"
    (site / "stand_in-1.dist-info").mkdir(parents=True)
    (site / "stand_in-1.dist-info" / "METADATA").write_text("Name: stand-in\nVersion: 1\n")
    (site / "stand_in-1.dist-info" / "entry_points.txt").write_text(f"[stretto]\nstand-in = {module}\n")
    (site / f"{module}.py").write_text(source)
    monkeypatch.syspath_prepend(site)
    bench.reopen()


def test_a_plugins_operation_is_validated_and_called_like_any_other_in_its_engine_alone(rig):
    rig.start("a")
    with Engine(rig.data, plugins=[stand_in(stretto_operations=lambda self: [operation()])]) as engine:
        assert engine.call("count_ready", {"project_name": "p"}) == {"ready": 1}
        refusal("invalid_arguments", engine.call, "count_ready", {})
        refusal("unknown_operation", rig.call, "count_ready")


def test_a_plugins_operation_has_no_more_rights_than_its_caller(rig):
    def abort(call, arguments):
        return call.call("run_abort", arguments.model_dump())

    operations = [operation("abort", abort), operation("count", access="person")]
    rig.reopen(plugins=[stand_in(stretto_operations=lambda self: operations)])
    rig.start("a")
    refusal("needs_person", rig.call, "count")
    assert rig.confirm()["result"] == {"ready": 1}
    refusal("needs_person", rig.call, "abort")
    assert rig.ready() == ["a"]


def test_a_crash_in_a_plugins_operation_is_a_refusal(tmp_path):
    plugin = stand_in(stretto_operations=lambda self: [operation(handler=lambda call, arguments: 1 / 0)])
    with Engine(tmp_path, plugins=[plugin]) as engine:
        assert "ZeroDivisionError" in refusal("internal", engine.call, "count_ready", {"project_name": "p"}).message


@pytest.mark.parametrize(
    ("hooks", "reason"),
    [
        ({"stretto_packs": lambda self: 1 / 0}, "ZeroDivisionError"),
        ({"stretto_packs": lambda self: sys.exit(3)}, "SystemExit"),
        ({"stretto_packs": lambda self: ["dev"]}, "PackFolder"),
        ({"stretto_pack": lambda self: []}, '"stretto_packs"'),
        ({"stretto_on_event": lambda self, evnt: None}, "evnt"),
        ({"stretto_operations": lambda self: [operation(), operation("artifact_approve")]}, "artifact_approve"),
        ({"stretto_operations": lambda self: [operation(), operation()]}, "count_ready"),
    ],
    ids=["crash", "exit", "wrong type", "misspelt hook", "wrong argument", "clash", "clash with itself"],
)
def test_a_faulty_plugin_is_not_loaded_at_all_with_its_reason_and_the_rest_work(rig, hooks, reason):
    rig.reopen(plugins=[stand_in(**{"stretto_operations": lambda self: [operation()], **hooks})])
    record = record_of(rig.engine, "StandIn")
    assert (record["status"], reason in record["error"]) == ("failed", True)
    assert "count_ready" not in rig.engine.operations
    assert ids(rig.start("a")) == ["a"]


def test_an_installed_plugin_that_cannot_be_imported_is_not_loaded_and_its_packs_do_not_load(rig, monkeypatch):
    install(rig, monkeypatch, "import a_library_that_is_missing")
    assert "a_library_that_is_missing" in record_of(rig.engine, "stand-in")["error"]
    assert 'plugin "stand-in" did not load' in refusal("invalid_pack", rig.init, task("a", action="its_action")).message
    assert ids(rig.start("a")) == ["a"]


def test_a_veto_plugin_that_cannot_load_refuses_every_call(bench, monkeypatch):
    bench.start("a")
    install(bench, monkeypatch, "import a_library_that_is_missing\ndef stretto_before_operation(request): ...")
    assert "stand-in" in refusal("vetoed", bench.dispatch, "a").message
    assert record_of(bench.engine, "stand-in")["status"] == "failed"


@pytest.mark.parametrize(
    ("verdict", "reason"), [(lambda: "Not on Fridays.", "Not on Fridays."), (lambda: 1 / 0, "ZeroDivisionError")]
)
def test_any_refusal_or_crash_of_a_veto_refuses_the_call(rig, verdict, reason):
    def veto(self, request):
        return verdict() if request.operation == "role_dispatch" and request.caller.kind == "agent" else None

    def allow(self, request):
        return None

    rig.reopen(plugins=[stand_in(stretto_before_operation=hook) for hook in (allow, veto, allow)])
    rig.start("a")
    error = rig.refused("vetoed", rig.dispatch, "a")
    assert (reason in error.message, ids(error.next_action)) == (True, ["a"])
    assert rig.dispatch("a", caller=PERSON)["nodeId"] == "a"


def test_observers_hear_each_committed_event_in_order_and_their_faults_change_nothing(rig, caplog):
    heard = []

    def meddle(self, event):
        event.data.clear()
        raise RuntimeError("the observer broke")

    listener = stand_in(stretto_on_event=lambda self, event: heard.append((event.seq, event.type, event.context)))
    rig.reopen(plugins=[stand_in(stretto_on_event=meddle), listener])
    rig.start(task("a", outputs=["doc"]), artifacts=DOC)
    refusal("outputs_missing", rig.report, rig.dispatch("a"), agent_session_id="s-1")
    assert rig.ok("a", doc="Text.")["type"] == "completed"
    rig.reopen()
    assert heard == [(event["seq"], event["type"], event["context"]) for event in rig.events()]
    assert "the observer broke" in caplog.text


def test_an_observer_hears_only_the_types_that_it_names(rig):
    heard = []
    rig.reopen(plugins=[stand_in(stretto_on_event=hears("run.ended")(lambda self, event: heard.append(event.type)))])
    rig.start("a")
    rig.ok("a")
    rig.reopen()
    assert heard == ["run.ended"]
    with pytest.raises(ValueError, match=r'Did you mean "run\.ended"'):
        hears("run.end")


def test_one_observer_cannot_change_what_another_hears(rig):
    heard = []

    def listen_and_meddle(self, event):
        heard.append(dict(event.data))
        event.data.clear()

    rig.reopen(plugins=[stand_in(stretto_on_event=listen_and_meddle) for _ in range(2)])
    rig.init("a")
    rig.reopen()
    assert heard == [rig.events()[0]["data"]] * 2


def test_a_slow_observer_holds_up_no_call(rig):
    release, released_in_time = threading.Event(), []
    rig.reopen(plugins=[stand_in(stretto_on_event=lambda self, event: released_in_time.append(release.wait(20)))])
    rig.start("a")
    rig.ok("a")
    release.set()
    assert eventually(lambda: released_in_time)[0]


def test_a_pack_in_the_data_folder_wins_over_a_plugins(rig):
    shipped = PackFolder(name="flow", path=write_pack(rig.tmp / "shipped", "shipped"))
    rig.reopen(plugins=[stand_in(stretto_packs=lambda self: [shipped])])
    rig.call("project_init", project_dir=str(rig.source), workflow="flow")
    assert ids(rig.call("iteration_start")["nextAction"]) == ["shipped"]
    rig.ok("shipped")
    rig.pack("own")
    assert ids(rig.call("iteration_start")["nextAction"]) == ["own"]


class StandInDialect(Validator):
    name = "stand-in"

    def claims(self, schema):
        return "word" in schema

    def validate(self, schema, document):
        return [] if document.text.index(schema["word"]) == 0 else [Violation("late_word", "the word comes late")]

    def describe(self, schema, format):
        return f"Start with {schema['word']}."


def test_a_plugin_can_add_a_schema_dialect_whose_crash_saves_nothing(rig):
    rig.reopen(plugins=[stand_in(stretto_validators=lambda self: [StandInDialect()])])
    rig.start(task("a", outputs=["doc"]), artifacts=DOC, schemas={"doc": {"word": "Hello", "type": "greeting"}})
    assert "Start with Hello." in rig.prompt("a")
    assert "comes late" in rig.refused("invalid_artifact", rig.write, "doc", "Oh, Hello").message
    assert "ValueError" in rig.refused("invalid_artifact", rig.write, "doc", "Goodbye").message
    assert rig.write("doc", "Hello there")["revision"] == 1


def test_a_run_whose_dialect_has_gone_does_not_take_unchecked_content(rig):
    rig.reopen(plugins=[stand_in(stretto_validators=lambda self: [StandInDialect()])])
    rig.start(task("a", outputs=["doc"]), artifacts=DOC, schemas={"doc": {"word": "Hello"}})
    rig.reopen(plugins=[])
    rig.refused("invalid_artifact", rig.write, "doc", "Anything.")
    assert rig.dispatch("a")["nodeId"] == "a"


HOOKS = """
from pathlib import Path
from stretto_hookspecs import Action, ActionResult, hookimpl

class Greet(Action):
    name = "greet"
    def run(self, request):
        return ActionResult(inject=["Hello from the pack."])

@hookimpl
def stretto_actions():
    return [Greet()]

@hookimpl
def stretto_before_operation(request):
    return "No cancelling." if request.arguments.get("status") == "cancelled" else None

@hookimpl
def stretto_on_event(event):
    with Path(__file__).with_name("heard").open("a") as file:
        print(event.context, file=file)
"""
GREETED = task("a", beforeDispatch={"actions": ["greet"]})


def test_a_packs_hooks_serve_its_own_runs_only(rig):
    rig.start(GREETED, hooks=HOOKS)
    dispatch = rig.dispatch("a")
    assert "Hello from the pack." in dispatch["prompt"]
    rig.refused("vetoed", rig.report, dispatch, "cancelled")
    rig.report(dispatch)
    rig.pack(GREETED, name="borrower")
    assert "greet" in rig.refused("invalid_pack", rig.call, "iteration_start", workflow="borrower").message
    rig.pack("a", name="plain")
    rig.call("iteration_start", workflow="plain")
    assert rig.report(rig.dispatch("a"), "cancelled")["status"] == "cancelled"
    rig.reopen()
    assert set((rig.data / ".workflows" / "flow" / "heard").read_text().split()) == {"iter-1"}


def test_a_run_keeps_the_hooks_that_it_started_with(rig):
    rig.start(seq(GREETED), hooks=HOOKS)
    (rig.data / ".workflows" / "flow" / "hooks.py").write_text("")
    rig.reopen()
    rig.refused("vetoed", rig.report, rig.dispatch("a"), "cancelled")


@pytest.mark.parametrize(
    ("hooks", "reason"),
    [
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(1)", "SystemExit"),
        (HOOKS.replace("stretto_actions", "stretto_operations"), "stretto_operations"),
        (HOOKS.replace('"greet"', '"command"'), '"command"'),
    ],
    ids=["syntax", "exit", "a hook for the whole engine", "clash"],
)
def test_a_pack_whose_hooks_are_faulty_does_not_load(rig, hooks, reason):
    message = refusal("invalid_pack", rig.init, "a", hooks=hooks).message
    assert ("hooks.py" in message, reason in message) == (True, True)


def test_opening_and_using_an_engine_imports_no_mcp_or_web_library(bench):
    bench.start("a")
    code = (
        "import json, sys; from stretto import Engine\n"
        "with Engine() as engine: status = engine.call('project_status', {'project_name': 'p'})['status']\n"
        "print(json.dumps([status, sorted({'mcp', 'mcp_types', 'starlette', 'httpx'} & set(sys.modules))]))"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert json.loads(output) == ["active", []]


def test_a_cleanup_runs_only_when_its_folder_is_there(rig):
    found = []
    cleanup = Cleanup(name="mine", run=lambda host, folder: found.append(folder))
    plugin = stand_in(stretto_cleanups=lambda self: [cleanup])
    cleanup.folder(rig.data).with_name("of-nobody").mkdir(parents=True)
    rig.reopen(plugins=[plugin])
    assert found == []
    cleanup.folder(rig.data).mkdir()
    rig.reopen(plugins=[plugin])
    assert found == [rig.data / ".unfinished/mine"]
