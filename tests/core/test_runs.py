"""Projects, iterations, patches and issues."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from core.rig import DOC, REVIEWED, ids
from stretto import Engine
from support import PERSON, approved, exists, gate, goto, refusal, seq, task

PATCH = seq(task("mend", inputArtifacts=["doc"]), id="patch")


def test_registering_makes_the_folders_and_starts_nothing(rig):
    assert rig.init("a")["created"]
    assert rig.source.is_dir()
    assert (rig.status()["context"], "iteration_start" in rig.status()["instructions"]) == (None, True)
    assert "iteration_start" in rig.refused("no_run", rig.dispatch, "a").message
    assert rig.call("patch_start")["context"] == "patch-1"


def test_the_status_without_a_name_lists_the_projects(rig):
    rig.start("a")
    [entry] = rig.call("project_status", project_name=None)["projects"]
    assert (entry["project"], entry["dir"], entry["context"]) == ("p", str(rig.source), "iter-1")


def test_a_folder_belongs_to_one_project_under_any_spelling(rig):
    rig.init("a")
    (rig.tmp / "link").symlink_to(rig.source)
    for folder in (f"{rig.source}/", f"{rig.source}/../source", str(rig.tmp / "link")):
        rig.refused("folder_taken", rig.call, "project_init", project_name="q", project_dir=folder, workflow="flow")


def test_a_clean_run_needs_no_force_before_the_next(rig):
    rig.start(seq(gate([], task("p", onFailed=goto("p", 1, "e")), "q")), floatingNodes=[task("e")])
    rig.ok("p")
    assert rig.call("iteration_start")["context"] == "iter-2"


def test_each_iteration_has_its_own_pack_request_and_artifacts(rig):
    rig.start("a", artifacts=DOC)
    rig.ok("a", doc="First.")
    rig.pack("b", name="other", artifacts=DOC)
    assert ids(rig.call("iteration_start", workflow="other", request="Add tags.")["nextAction"]) == ["b"]
    assert "Add tags." in rig.prompt("b")
    rig.refused("not_found", rig.read, "doc")
    assert rig.read("doc", context="iter-1")["content"] == "First."
    assert rig.status(context="iter-1")["status"] == "completed"
    rig.refused("unknown_context", rig.read, "doc", context="iter-3")


def test_a_run_outlives_its_packs_folder(rig):
    rig.start(seq("a", "b"))
    shutil.rmtree(rig.data / ".workflows")
    rig.reopen()
    assert ids(rig.ok("a")) == ["b"]
    assert rig.call("role_prompt", role="dev")["prompt"] == "You write code."


def test_a_pack_that_does_not_load_uses_up_no_iteration(rig):
    rig.init("a")
    rig.pack(task("a", role="ghost"))
    rig.refused("invalid_pack", rig.call, "iteration_start")
    rig.pack("b")
    started = rig.call("iteration_start")
    assert (started["context"], ids(started["nextAction"])) == ("iter-1", ["b"])


@pytest.mark.parametrize("asker", ["person", "agent"])
def test_force_abandons_the_open_iteration_once_a_person_says_so(rig, asker):
    rig.start("a")
    old = rig.dispatch("a")
    if asker == "person":
        rig.person("iteration_start", force=True, request="Start over.")
    else:
        refusal("needs_person", rig.call, "iteration_start", force=True, request="Start over.")
        rig.confirm()
    assert rig.status()["contexts"] == {"iter-1": "cancelled", "iter-2": "active"}
    assert "Start over." in rig.prompt("a")
    rig.refused("dispatch_ended", rig.report, old)


def test_a_request_to_abandon_one_iteration_never_abandons_another(rig):
    rig.start("a")
    id = refusal("needs_person", rig.call, "iteration_start", force=True).details["requestId"]
    rig.ok("a")
    rig.call("iteration_start")
    rig.refused("unknown_request", rig.person, "request_confirm", request_id=id)


def test_a_patch_runs_the_patch_root_and_reads_the_last_iterations_artifacts(rig):
    rig.start("a", artifacts=DOC, patchRoot=PATCH)
    rig.ok("a", doc="The design.")
    started = rig.call("patch_start", description="Fix the typo.")
    assert (started["context"], ids(started["nextAction"])) == ("patch-1", ["mend"])
    rig.reopen()
    assert all(part in rig.prompt("mend") for part in ("Fix the typo.", "The design."))
    rig.write("doc", "The patched design.")
    assert rig.read("doc", context="iter-1")["content"] == "The design."
    assert rig.file("doc.md", "patch-1").read_text() == "The patched design."


def test_a_patch_without_a_patch_root_runs_the_whole_tree_and_earns_its_own_approvals(rig):
    rig.start(seq("w", gate(approved("prd"), "p", "q")), artifacts=REVIEWED)
    rig.ok("w", prd="One.")
    rig.approve("prd")
    rig.ok("p")
    assert ids(rig.call("patch_start")["nextAction"]) == ["w"]
    assert ids(rig.ok("w")) == ["q"]


def test_a_patchs_gate_can_rest_on_what_only_the_iteration_produces(rig):
    rig.start(task("w", outputs=["doc"]), artifacts=DOC, patchRoot=gate(exists("doc"), "p", "q"))
    rig.ok("w", doc="The design.")
    assert ids(rig.call("patch_start")["nextAction"]) == ["p"]


def test_a_patch_strands_neither_the_iteration_nor_its_dispatches(rig):
    rig.start(seq("a", "b", "c"), artifacts=DOC, patchRoot=PATCH)
    old = rig.dispatch("a")
    rig.call("patch_start")
    new = rig.dispatch("mend")
    assert new["dispatchId"] != old["dispatchId"]
    assert rig.report(old)["context"] == "iter-1"
    assert rig.dispatch("b", context="iter-1")["nodeId"] == "b"
    assert (rig.status()["context"], rig.statuses("mend")) == ("patch-1", ["active"])
    rig.report(new)
    assert (rig.status()["context"], rig.status()["status"]) == ("iter-1", "active")


@pytest.mark.parametrize(("report", "status"), [("completed", "closed"), ("failed", "open")])
def test_a_patch_closes_its_issue_only_when_it_completes(rig, report, status):
    rig.start("a", artifacts=DOC, patchRoot=PATCH)
    issue = rig.call("issue_create", title="Crash", description="On an empty list.", source="test", iteration=1)
    rig.refused("unknown_issue", rig.call, "patch_start", issue_id="issue-9")
    rig.call("patch_start", issue_id=issue["issue"]["id"])
    assert "On an empty list." in rig.prompt("mend")
    rig.report(rig.dispatch("mend"), report)
    [after] = rig.call("issue_list")["issues"]
    assert after["status"] == status
    assert after["resolvedBy"] == ({"type": "patch", "number": 1} if status == "closed" else None)
    assert rig.status()["context"] == "iter-1"


def test_issues_are_numbered_filtered_closed_and_reopened(rig):
    rig.init("a")
    for source, iteration in (("test", 1), ("test", 2), ("user-feedback", 2)):
        rig.call("issue_create", title="Bug", description="Text.", source=source, iteration=iteration)
    resolved = {"resolved_by_type": "iteration", "resolved_by_number": 2}
    assert rig.call("issue_update", issue_id="issue-2", status="closed", **resolved)["issue"]["closedAt"]

    def listed(**filters):
        return [issue["id"] for issue in rig.call("issue_list", **filters)["issues"]]

    assert listed() == ["issue-1", "issue-2", "issue-3"]
    assert listed(source="test", iteration=2) == listed(status="closed") == ["issue-2"]
    rig.refused("invalid_arguments", rig.call, "issue_update", issue_id="issue-1", resolved_by_type="patch")
    rig.call("issue_update", issue_id="issue-2", status="open")
    assert rig.call("issue_list", status="open")["total"] == 3


def test_unregistering_deletes_the_data_and_spares_the_source(rig):
    rig.start(seq("a", "b"), artifacts=DOC, overrides={})
    rig.ok("a", doc="Notes.")
    (rig.source / "main.py").write_text("print()")
    with Engine(rig.data) as other:
        assert other.call("project_status", {"project_name": "p"})["context"] == "iter-1"
        refusal("needs_person", rig.call, "project_unregister")
        rig.confirm()
        refusal("unknown_project", rig.status)
        assert not (rig.data / "p").exists()
        assert (rig.source / "main.py").exists()
        rig.start("fresh")
        assert ids(other.call("project_status", {"project_name": "p"})["nextAction"]) == ["fresh"]


def test_keep_data_lets_the_project_be_registered_again(rig):
    rig.start(seq("a", "b"), artifacts=DOC)
    rig.ok("a", doc="Notes.")
    rig.call("project_unregister", PERSON, keep_data=True)
    assert rig.call("project_status", project_name=None)["projects"] == []
    refusal("unknown_project", rig.dispatch, "b")
    rig.call("project_init", project_dir=str(rig.tmp / "moved"), workflow="flow")
    assert rig.read("doc")["content"] == "Notes."
    assert str(rig.tmp / "moved") in rig.prompt("b")


def test_a_status_that_waits_returns_when_there_is_something_to_do(rig):
    rig.start(seq("w", gate(approved("prd"), "p")), artifacts=REVIEWED)
    rig.ok("w", prd="One.")
    assert rig.call("project_status", wait=0.05)["nextAction"]["type"] == "review"
    with Engine(rig.data) as other, ThreadPoolExecutor() as pool:
        waiter = pool.submit(other.call, "project_status", {"project_name": "p", "wait": 40})
        with pytest.raises(TimeoutError):
            waiter.result(0.1)
        rig.approve("prd")
        assert ids(waiter.result(20)["nextAction"]) == ["p"]
