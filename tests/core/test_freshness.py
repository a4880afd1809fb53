"""A check speaks only for the code that it ran on, and a gate opens only on what is known."""

import json
import shutil
import sys

import pytest

from support import approved, eventually, field, gate, goto, refusal, seq, task


def script(bench, code, **keys):
    """A check that counts its rounds in `n`, outside the source."""
    counter = bench.data.parent / f"rounds{keys.pop('counter', '')}"
    prologue = f"import os, pathlib; c = pathlib.Path({str(counter)!r}); c.open('a').write('x'); n = len(c.read_text())"
    return {"type": "command", "run": [sys.executable, "-c", f"{prologue}; P = pathlib.Path\n{code}"], **keys}


def rounds(bench):
    return len((bench.data.parent / "rounds").read_text())


def run_to_gate(bench, *checks):
    bench.start(seq("work", *(gate(check, id=f"gate{index or ''}") for index, check in enumerate(checks))))
    (bench.source / "app.py").write_text("ok")
    bench.ok("work")
    return bench.settled()


def is_vouched_for(bench):
    return bench.status()["verifiedTree"] == bench.call("source_hash")["tree"]


@pytest.mark.parametrize(
    ("code", "outcome", "count"),
    [
        ("pass", "completed", 1),
        ("P('.coverage').write_text(str(n)); P('__pycache__').mkdir(); P('__pycache__/a.pyc').touch()", "completed", 1),
        ("assert P('app.py').read_text() == 'ok'; P('app.py').write_text('syntax error')", "failed", 2),
        ("P('app.py').write_text('formatted')", "completed", 2),
        ("P('app.py').write_text('other'); P('app.py').write_text('ok')", "completed", 2),
        ("P('snapshot.txt').write_text('new')", "completed", 2),
    ],
    ids=["untouched", "caches", "broken meanwhile", "formatter", "edited and put back", "new file"],
)
def test_a_check_runs_again_if_the_source_changed_under_it(bench, code, outcome, count):
    assert (run_to_gate(bench, script(bench, code))["type"], rounds(bench)) == (outcome, count)
    assert outcome == "failed" or is_vouched_for(bench)


def test_files_that_never_settle_go_to_the_person_once_for_the_project(bench):
    action = run_to_gate(bench, script(bench, "P('last run [1].log').write_text(str(n))"))
    assert (action["type"], rounds(bench), bench.status()["verifiedTree"]) == ("decide", 3, None)
    [item] = bench.engine.call("inbox_list")["items"]
    assert "last run [1].log" in item["summary"]
    bench.person("request_confirm", request_id=item["subject"])
    assert bench.settled()["type"] == "completed"
    bench.call("iteration_start")
    bench.ok("work")
    assert (bench.settled()["type"], rounds(bench), is_vouched_for(bench)) == ("completed", 5, True)


def test_checks_that_undo_each_other_never_complete_the_run(bench):
    one, two = (script(bench, f"P('app.py').write_text('{text}')", counter=text) for text in ("one", "two"))
    assert run_to_gate(bench, one, two)["type"] == "decide"
    assert "undoing each other" in bench.node("main")["note"]


def test_the_executable_bit_is_part_of_the_code(bench):
    run_to_gate(bench, script(bench, "pass"))
    (bench.source / "app.py").chmod(0o755)
    assert not is_vouched_for(bench)


@pytest.mark.parametrize(
    ("report", "opens"),
    [({"result": "pass"}, True), ({"result": "fail"}, False), ({"other": 1}, False), (None, False)],
)
@pytest.mark.parametrize("wrap", [lambda test: test, lambda test: {"type": "any", "conditions": [test]}])
def test_the_opposite_of_a_field_that_cannot_be_read_does_not_hold(bench, report, opens, wrap):
    condition = {"type": "not", "condition": wrap(field("report", "result", "eq", "fail"))}
    bench.start(seq("work", gate(condition)), artifacts={"report": {"format": "json"}})
    action = bench.ok("work", **({"report": report} if report else {}))
    assert action["type"] == ("completed" if opens else "failed")


@pytest.mark.parametrize(("spec", "then"), [({}, "review"), ({"review": False}, "completed")])
def test_a_gate_on_an_approval_asks_unless_the_pack_says_otherwise(bench, spec, then):
    bench.start(seq(task("write", outputs=["doc"]), gate(approved("doc"))), artifacts={"doc": spec})
    bench.reopen()
    assert bench.ok("write", doc="Text.")["type"] == then


@pytest.mark.parametrize(
    ("edit", "waits"),
    [
        ({"review": False}, True),
        ({"review": {"doc": False}}, True),
        ({"approvals": "relay"}, True),
        ({"commands": {"test": ["true"]}}, True),
        ({"notSource": ["src/"]}, True),
        ({"review": True}, False),
        ({"review": {"doc": True}}, False),
    ],
)
def test_a_loosening_edit_between_runs_waits_for_the_person(bench, edit, waits):
    bench.init("work", artifacts={"doc": {}})
    before = bench.call("config_get")["inForce"]
    (bench.data / "p" / "overrides.json").write_text(json.dumps(edit))
    bench.call("iteration_start")
    config = bench.call("config_get")
    assert (config["inForce"] == before, "unconfirmed" in config) == (waits, waits)


def test_a_patch_does_not_get_round_a_rejection(bench):
    root = seq(task("write", outputs=["prd"]), gate(approved("prd"), otherwise=goto("write", 3)))
    bench.start(root, artifacts={"prd": {"review": True}}, patchRoot=task("fix"))
    bench.ok("write", prd="One.")
    bench.reject("prd")
    bench.ok("write", prd="Two.")
    request = refusal("needs_person", bench.call, "patch_start", description="Build it all").details["requestId"]
    assert bench.person("request_confirm", request_id=request)["result"]["context"] == "patch-1"


def test_a_moved_project_keeps_its_workflow_and_tests_the_new_folder(bench):
    bench.init(seq("work", gate({"type": "command", "name": "test"})))
    (bench.source / "app").mkdir()
    script = bench.source / "check.py"
    script.write_text("import os; assert os.path.exists('moved') and 'source-2' in __file__")
    bench.person("config_set", key="commands.test", value=[sys.executable, str(script)], folder="app")
    moved = shutil.copytree(bench.source, bench.source.with_name("source-2"))
    (moved / "app" / "moved").touch()
    bench.person("project_unregister", keep_data=True)
    assert bench.call("project_init", project_dir=str(moved))["workflow"] == "flow"
    bench.call("iteration_start")
    bench.ok("work")
    assert eventually(bench.settled)["type"] == "completed"
    assert bench.call("inbox_list")["items"] == []


def test_a_path_that_has_gone_stale_falls_back_to_the_present_one(bench, monkeypatch):
    bench.init(seq("work", gate({"type": "command", "name": "test"})))
    with monkeypatch.context() as earlier:
        earlier.setenv("PATH", str(bench.data / "gone"))
        bench.person("config_set", key="commands.test", value=["true"])
    bench.call("iteration_start")
    bench.ok("work")
    assert bench.settled()["type"] == "completed"
