import json
import re
import shutil
from pathlib import Path

import pytest

from harmonia.generated import ARTIFACTS, DESIGNING, finish, nodes, planned
from support import SAMPLES, gate, goto, par, seq, task

SAMPLE = SAMPLES / "harmonia-dev"
MANUAL = (Path(__file__).parents[2] / "docs/data.md").read_text()


def test_a_taken_name_gets_a_prefix(folder, bring, bench):
    bench.pack("mine")
    bench.pack("mine", name="Harmonia-Flow")
    folder.workflow("dev")
    folder.project(workflow="dev")
    folder.context("iter-1", DESIGNING, planned())
    assert [workflow["installedAs"] for workflow in bring()["workflows"]] == ["harmonia-dev", "harmonia-flow-2"]
    finish(bench)
    assert bench.call("iteration_start")["workflow"] == bench.call("patch_start")["workflow"] == "harmonia-dev"
    assert not (bench.data / ".workflows/dev").exists()
    assert [workflow["status"] for workflow in bring()["workflows"]] == ["present", "present"]


def test_a_missing_workflow_can_be_supplied(folder, bring, bench, tmp_path):
    elsewhere = folder.workflow("dev").rename(tmp_path / "elsewhere")
    folder.project(workflow="dev")
    folder.context("iter-1", DESIGNING, planned())
    assert "--workflow dev=DIR" in bring(status=1)["projects"][0]["error"]["message"]
    assert "has no workflow.json" in bring("--workflow", f"dev={tmp_path}", status=1)["projects"][0]["error"]["message"]
    assert bring("--workflow", f"dev={elsewhere}")["projects"][0]["workflow"] == "harmonia-dev"
    assert finish(bench) == "design left right build check ship"


def test_what_harmonia_ignored_has_no_effect_here(folder, bring, bench):
    both = par(task("a", outputs=["notes"], colour="red"), task("b", timeout=600), strategy="all")
    role = "---\nmodel:\nmood: calm\ncapabilities:\n  - {id: c, artifact: gone}\n---\nYou grow pears.\n"
    schemas = {"notes": {"type": "array", "minLength": 5}, "gone": {}}
    pack = folder.workflow(
        root=seq(both, onFailed=goto("main", 9)),
        roles={"dev": role},
        schemas=schemas,
        hooks="raise SystemExit",
        artifacts=ARTIFACTS | {"code": {"unmanaged": True, "review": True}},
    )
    (pack / "schemas/facts.json").write_text("{")
    folder.project()
    folder.write({"p/overrides.json": {"approvals": "relay", "commands": {"test": ["true"]}}})
    report = bring()
    notes = " ".join(report["workflows"][0]["notes"])
    for named in ("outputs", "colour", "mood", "onFailed", "failStrategy", "600", "gone.json", "facts.json is damaged"):
        assert named in notes
    assert '"approvals", "commands"' in report["projects"][0]["notes"][0]
    bench.call("iteration_start")
    assert bench.status()["approvals"] == "person"
    assert bench.call("role_prompt", role="dev")["prompt"] == "You grow pears."
    assert "At least 5 characters" in json.dumps(bench.call("artifact_schema", artifact_id="notes"))
    bench.ok("a")
    assert bench.fail("b")["type"] == "failed"


@pytest.mark.parametrize(
    ("condition", "named"),
    [({"type": "command", "run": ["true"]}, '"command"'), ({"type": "artifact_exists", "artifact": "plam"}, "plam")],
)
def test_a_gate_that_could_never_pass_is_refused_not_dropped(folder, bring, condition, named):
    folder.workflow(root=gate(condition, "a", "b"))
    message = bring(status=1)["workflows"][0]["error"]["message"]
    assert named in message and str(folder.path) in message


def test_javascript_is_reported_until_it_is_ported_as_the_manual_says(folder, bring, bench, cli):
    hook = {"inject": ["Be brief."], "actions": ["quote-plan"]}
    folder.workflow(root=seq(task("a", beforeDispatch=hook)), floatingNodes=[])
    scripts = {"hooks/index.js": "export function createHooks() {}\n", "tools/index.js": "// quote-plan\n"}
    folder.write(scripts, ".workflows/flow")
    folder.project()
    folder.context("iter-1", nodes(active="main a", ids=""), planned())
    for _ in range(2):
        hooks, actions = re.findall("NOT IN FORCE.*", cli("import", "harmonia", folder.path, "--yes"))
        assert '"writes" and "shell"' in hooks and '"quote-plan" (beforeDispatch of node "a")' in actions
    prompt = bench.dispatch("a")["prompt"]
    assert "Be brief." in prompt and "has not been ported" in prompt
    assert "JavaScript from Harmonia is not in force" in cli("doctor", status=None)

    pack = bench.data / ".workflows/flow"
    assert {name: (pack / "unported" / name).read_text() for name in scripts} == scripts
    action, policy = (re.search(f"```{kind}\n(.*?)```", MANUAL, re.DOTALL)[1] for kind in ("python", "yaml"))
    (pack / "hooks.py").write_text(action)
    (pack / "roles/coordinator.md").write_text(f"---\n{policy}---\nYou lead.")
    workflow = json.loads((pack / "workflow.json").read_text().replace("x-actions", "actions"))
    workflow["root"]["children"][0]["beforeDispatch"]["inject"].pop()
    (pack / "workflow.json").write_text(json.dumps(workflow))
    shutil.rmtree(pack / "unported")
    cli("pack", "check", "flow")
    cli("rewind", "p", "a", "--reload-pack", "--yes")
    assert "Attempt 1. The plan: # 计划" in bench.dispatch("a")["prompt"]
    assert "JavaScript" not in cli("doctor", status=None)
    assert bring()["workflows"][0]["unported"] == []


@pytest.mark.skipif(not SAMPLE.is_dir(), reason="Harmonia's dev workflow is not on this machine")
def test_a_run_that_is_stuck_at_the_test_gate_of_harmonias_dev_completes(folder, bring, bench):
    shutil.copytree(SAMPLE, folder.path / ".workflows/dev").chmod(0o755)
    roles = ("coordinator", "architect", "developer", "tester")
    folder.write({f"roles/{role}.md": f"You are the {role}." for role in roles}, ".workflows/dev")
    folder.project(workflow="dev")
    report = "".join(f"## {h}\n{'Words. ' * 9}\n" for h in ("Test Scope", "Test Results", "Issues", "Coverage"))
    files = {f"artifacts/{id}.md": "Pears." for id in ("prd", "user-stories", "tech-design", "task-breakdown")}
    files["artifacts/test-report.md"] = report
    files["reviews.json"] = {"artifacts": {"prd": {"status": "approved"}}}
    done = "clarify prd-gate design design-gate develop test"
    saved = nodes(done=done, active="main test-gate escalate", ids="deliver", develop={"retryCount": 3})
    folder.context("iter-1", saved, files)
    imported = bring()
    assert (imported["workflows"][0]["installedAs"], imported["workflows"][0]["notes"]) == ("harmonia-dev", [])
    assert imported["projects"][0]["runs"][0]["ready"] == ["escalate"]
    assert bench.ok("escalate", "coordinator")["type"] == "decide"
    bench.decide("retry")
    bench.ok("develop", "developer")
    bench.ok("test", "tester", **{"test-report": f"---\nresult: pass\n---\n{report}"})
    assert bench.ok("deliver", "coordinator")["type"] == "completed"
