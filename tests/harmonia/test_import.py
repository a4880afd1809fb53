import json
import shutil
import subprocess
import sys

import pytest

from harmonia.generated import DESIGNING, LATER, T, dispatch, fingerprint, finish, planned
from stretto import Engine
from support import PERSON, STRETTO, refusal


def names(bench):
    return list(bench.engine.call("project_folders")["projects"])


def test_all_of_a_project_arrives_and_the_source_is_only_read(folder, bring, bench, cli, tmp_path):
    folder.with_everything()
    before = fingerprint(folder.path), fingerprint(tmp_path / "sources")
    bring()
    status = bench.status()
    assert status["contexts"] == {"iter-1": "completed", "patch-1": "completed", "iter-2": "active"}
    assert status["nextAction"]["running"] == [{"nodeId": "design", "role": "dev", "dispatchId": "dispatch-003"}]
    assert [session["agentSessionId"] for session in status["sessions"]] == ["abc"]
    assert bench.status(context="patch-1")["request"] == "Oil it."
    assert bench.read("notes", context="iter-1")["content"] == "Old notes.\n"
    assert bench.read("plan.outline")["content"] == bench.file("plan.outline.json", "iter-2").read_text()
    assert bench.report({"dispatchId": "dispatch-001"})["context"] == "iter-1"
    fixed, _ = sorted(bench.call("issue_list")["issues"], key=lambda issue: issue["id"])
    assert (fixed["createdAt"], fixed["closedAt"], fixed["resolvedBy"]) == (T, LATER, {"type": "patch", "number": 1})
    assert bench.call("issue_create", title="More.")["issue"]["id"] == "issue-8"
    assert "pear-meter" in bench.dispatch("design")["prompt"]
    config = bench.call("config_get")
    assert config["overrides"]["review"] == config["inForce"]["review"] == {"facts": True}
    assert "unconfirmed" not in config

    lines = cli("status", "p").splitlines()
    assert any("plan " in line and "approved by someone (imported)" in line for line in lines)
    assert any("plan-gate" in line and "imported" in line for line in lines)
    assert "approved (imported) Good." in " ".join(cli("artifact", "log", "p", "plan").split())
    assert "iter-2 imported" in cli("log", "p")
    assert finish(bench) == "design left right build check ship"
    assert bench.call("iteration_start")["context"] == "iter-3"
    assert (fingerprint(folder.path), fingerprint(tmp_path / "sources")) == before


def test_a_second_import_changes_nothing_and_brings_what_is_new(folder, bring, bench, cli):
    folder.with_everything()
    bring()
    finish(bench)
    events = bench.events()
    folder.with_everything("q")
    (folder.path / "p/iter-1/state.json").write_text("{")
    folder.path = folder.path.rename(folder.path.with_name("moved"))
    report = bring()
    assert [item["status"] for item in (*report["projects"], *report["workflows"])] == [
        "present",
        "imported",
        "present",
    ]
    assert bench.events() == events
    assert [path.name for path in (bench.data / ".workflows").iterdir()] == ["flow"]
    cli("unregister", "q", "--yes")
    assert bring()["projects"][1]["status"] == "imported"


@pytest.mark.parametrize("has_store", [False, True])
def test_a_dry_run_writes_nothing_and_reports_the_same(folder, bring, tmp_path, has_store):
    folder.workflow("dev")
    folder.workflow("unused")
    folder.with_everything()
    folder.with_everything("q", "dev")
    folder.with_everything("broken")
    folder.write({"broken/issues.json": "["})
    folder.project("twin", dir=folder.projects["p"]["dir"])
    if has_store:
        with Engine() as engine:
            engine.project("other", tmp_path / "other")
    before = fingerprint(tmp_path)
    rehearsed = bring("--dry-run", status=1)
    assert fingerprint(tmp_path) == before
    assert {**rehearsed, "dryRun": False} == bring(status=1)
    assert [project["status"] for project in rehearsed["projects"]] == ["imported", "imported", "failed", "failed"]


DAMAGE = [
    ("iter-2/state.json", '{"nodes": {', "damaged_file", "state.json"),
    ("iter-2/state.json", {"workflow": "own", "nodes": {"a": {"status": "done"}}}, "damaged_file", "nodes.a.status"),
    ("iter-1/dispatches.json", "", "damaged_file", "dispatches.json"),
    ("iter-1/artifacts/notes.md", "a\0b", "damaged_file", "notes.md"),
    ("overrides.json", {"review": "yes"}, "damaged_file", "overrides.json"),
    ("iter-1/state.json", {"currentPhase": "design", "phases": []}, "older_format", "iter-1"),
    ("iter-1/reviews.json", {"docs": {"plan": {"docId": "plan"}}}, "older_format", "reviews.json"),
    ("iter-9/docs/plan.md", "Pears.", "older_format", "iter-9"),
    ("../.workflows/own/workflow.json", {"phases": [], "docs": {}}, "older_format", "own"),
]


@pytest.mark.parametrize(("file", "content", "code", "named"), DAMAGE)
def test_a_damaged_project_is_named_leaves_nothing_and_stops_no_other(folder, bring, bench, file, content, code, named):
    folder.workflow("own")
    folder.with_everything("bad", "own")
    folder.project()
    folder.write({file: content}, "bad")
    error = bring(status=1)["projects"][0]["error"]
    assert error["code"] == code and named in error["message"]
    assert names(bench) == ["p"]
    assert not (bench.data / "bad").exists() and not (bench.data / ".workflows/own").exists()


def test_a_refusal_by_the_engine_takes_the_workflow_out_again(folder, bring, bench):
    folder.project("aux")
    report = bring(status=1)
    assert report["projects"][0]["error"]["code"] == "invalid_name"
    assert report["workflows"] == [{"name": "flow", "status": "skipped"}]
    assert list((bench.data / ".workflows").iterdir()) == []


@pytest.mark.parametrize("files", [{"a.txt": "/no/such/file"}, {"../../a.txt": __file__}])
def test_a_late_refusal_keeps_nothing_of_the_project(bench, files):
    bench.pack({"type": "task", "id": "a", "role": "dev", "inputArtifacts": ["plan"]}, artifacts={"plan": {}})
    running = {"id": "d", "role": "dev", "node_id": "a", "status": "running"}
    run = {"kind": "iteration", "number": 1, "pack": "flow", "status": "active", "dispatches": [running]}
    runs = [run, {**run, "kind": "patch", "dispatches": [], "files": files}]
    given = {"project_dir": str(bench.source), "workflow": "flow", "origin": "x", "overrides": {"review": True}}
    code = "os_error" if "a.txt" in files else "invalid_path"
    refusal(code, bench.call, "project_import", PERSON, **given, runs=runs)
    assert names(bench) == [] and not (bench.data / "p").exists()
    assert bench.person("project_import", **given, runs=[run])["created"]


def test_a_project_of_the_same_name_is_left_alone(folder, bring, bench):
    bench.start("mine")
    folder.project()
    assert bring(status=1)["projects"][0]["error"]["code"] == "name_taken"
    assert bench.ready() == ["mine"]


def test_a_folder_from_windows(folder, bring, bench, tmp_path):
    folder.with_everything()
    folder.project(**{**folder.projects["p"], "dir": "C:\\Users\\mei\\pears"})
    for path in filter(lambda path: path.is_file(), folder.path.rglob("*")):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    message = bring(status=1)["projects"][0]["error"]["message"]
    assert "C:\\Users\\mei\\pears" in message and "--dir p=DIR" in message
    [project] = bring("--dir", f"p={tmp_path / 'sources/p'}")["projects"]
    assert project["runs"][-1]["notes"] == ["The open dispatch-002 is now dispatch-003."]
    assert bench.read("plan")["content"] == "# 计划\n\nSell pears.\n"
    assert bench.call("role_prompt", role="dev")["settings"]["model"] == "m"
    assert finish(bench) == "design left right build check ship"
    assert bring()["projects"][0]["status"] == "present"


def test_what_lies_outside_any_project_is_named(folder, bring):
    folder.write({"overrides.json": {}, "forgotten/issues.json": []})
    forgotten, overrides = bring()["notes"]
    assert "forgotten is not in registry.json" in forgotten and "older Harmonia" in overrides


def test_the_usual_places(folder, cli, monkeypatch, tmp_path):
    folder.project()
    assert "has no registry.json" in cli("import", "harmonia", "--dry-run", status=1)
    for variable, value in (("XDG_DATA_HOME", tmp_path), ("HARMONIA_DATA_DIR", tmp_path / "copy")):
        shutil.copytree(folder.path, tmp_path / "copy", dirs_exist_ok=True)
        monkeypatch.setenv(variable, str(value))
        assert cli("import", "harmonia", "--dry-run").startswith(f"From {value}")


def test_refusals_of_the_whole_command(folder, bring, cli, monkeypatch, tmp_path):
    folder.project()
    assert bring("--dir", "p", status=1)["error"]["code"] == "invalid_arguments"
    assert "It has: p." in bring("--dir", "q=/tmp", status=1)["error"]["message"]
    before = fingerprint(folder.path)
    assert "overlaps" in cli("--data-dir", folder.path, "import", "harmonia", folder.path, "--yes", status=1)
    assert fingerprint(folder.path) == before
    folder.write({"registry.json": "{"})
    assert "registry.json is damaged" in bring(status=1)["error"]["message"]
    monkeypatch.setenv("STRETTO_AGENT", "1")
    assert bring(status=1)["error"]["code"] == "needs_person"


def test_the_real_command_wants_a_person_and_prints_nothing_that_steers_a_terminal(folder):
    folder.project()
    folder.context("iter-1", DESIGNING, planned() | {"dispatches.json": [dispatch(1, "x", "running", id="\x1b[2J")]})

    def run(*words):
        command = [*STRETTO, "import", "harmonia", folder.path, *words]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    refused = run("--json")
    assert json.loads(refused.stdout)["error"]["code"] == "needs_person" and "--yes" not in refused.stdout
    printed = run("--yes").stdout
    assert "iter-1: active, at design" in printed and "\\x1b[2J was open" in printed and "\x1b" not in printed


def test_the_next_engine_clears_up_after_an_import_that_was_killed_while_it_copied_a_workflow(folder, bring, bench):
    folder.project()
    killed = (
        "import os, pathlib, sys, stretto_cli\n"
        "pathlib.Path.rename = lambda *_: os._exit(9)\n"
        "stretto_cli.main(['import', 'harmonia', sys.argv[1], '--yes'])"
    )
    assert subprocess.run([sys.executable, "-c", killed, folder.path]).returncode == 9
    assert [path.name for path in (bench.data / ".workflows").iterdir()] == [".import-flow"]
    with Engine(bench.data, installed=False):
        assert list((bench.data / ".workflows").iterdir()) == [] and not (bench.data / ".unfinished").exists()
    assert bring()["projects"][0]["status"] == "imported"
