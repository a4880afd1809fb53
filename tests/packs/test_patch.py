"""A patch, which is the same in both packs, and how work moves up from it."""

from importlib.resources import files

import pytest
from ruamel.yaml import YAML

from support import refusal

NOTE = {"fix-note": "Mended a typo."}


def patch(repo, text="Hello.\n"):
    repo.bench.call("patch_start", description="Mend the typo.")
    repo.bench.settled()
    repo.put("README.md", text)
    repo.do("fix", NOTE)
    return repo.bench.settled()


def test_both_packs_have_the_same_one():
    dev, fix = (
        YAML(typ="safe").load((files("stretto_packs") / name / "workflow.yaml").read_text()) for name in ("dev", "fix")
    )
    assert dev["patchRoot"] == fix["patchRoot"]


def test_the_person_sees_only_a_change_of_over_fifty_lines(repo, bench):
    repo.register("fix")
    assert patch(repo, "Hello.\n" * 50)["type"] == "completed"
    assert patch(repo, "Hello.\n" * 101)["reviews"] == [{"artifactId": "code", "revision": 1}]
    bench.approve("code")
    assert bench.settled()["type"] == "completed"


def test_a_project_without_a_test_command_is_asked_about_once(bench, repo):
    repo.remove("tests/test_add.py")
    assert bench.call("project_init", project_dir=str(bench.source))["missingCommands"] == ["test"]
    patch(repo)
    request = repo.request()
    assert "has no test command" in request["summary"]
    bench.person("request_confirm", request_id=request["id"])
    assert bench.settled()["type"] == "completed"
    assert patch(repo, "Hello again.\n")["type"] == "completed"


@pytest.mark.parametrize("confirmed", [True, False])
def test_a_proposed_command_is_waited_for(bench, repo, confirmed):
    bench.call("project_init", project_dir=str(bench.source), test_command=[*repo.COMMAND])
    patch(repo)
    request = repo.request()
    assert request["kind"] == "command"
    bench.person("request_confirm", request_id=request["id"], confirmed=confirmed)
    if confirmed:
        assert bench.settled()["type"] == "completed"
    else:
        assert "has no test command" in repo.request()["summary"]


@pytest.mark.parametrize("workflow", ["dev", "fix"])
def test_an_agent_moves_work_up_and_never_down(repo, bench, workflow):
    repo.register(workflow)
    assert (
        'replaces "patch-1"' in bench.call("patch_start", description="Add double().", next=True)["dispatch"]["prompt"]
    )
    bench.call("iteration_start", replaces="patch-1", workflow="fix")
    bench.call("iteration_start", replaces="iter-1", workflow="dev")
    refusal("needs_person", bench.call, "iteration_start", replaces="iter-2", workflow="fix")
