"""A person's slips are refused or named, in the operation, so at every interface."""

import shutil

from support import PERSON, approved, gate, goto, refusal, seq, task

CHECKED = seq("a", gate({"type": "command", "name": "build"}), gate({"type": "tests"}, id="tests"))


def test_a_folder_that_does_not_exist_is_made_only_aloud(bench):
    bench.pack("a")
    asked = {"project_dir": str(bench.source), "workflow": "flow"}
    refusal("not_found", bench.call, "project_init", **asked, make_folder=False)
    assert not bench.source.exists()
    made = bench.call("project_init", **asked)
    assert made["madeFolder"] and "did not exist" in made["instructions"]
    assert "madeFolder" not in bench.call("project_init", **asked)


def test_no_run_starts_in_a_folder_that_is_gone_until_the_project_is_pointed_to_it(bench, tmp_path):
    bench.init("a")
    bench.pack("b", name="other")
    bench.person("config_set", key="commands.test", value=[str(bench.source / "run")])
    moved = shutil.move(bench.source, tmp_path / "moved")
    for operation in ("iteration_start", "patch_start"):
        assert "is gone" in refusal("invalid_path", bench.call, operation).message
    refusal("not_found", bench.person, "project_update", project_dir=f"{moved}-slip")
    refusal("unknown_workflow", bench.person, "project_update", project_dir=str(moved), workflow="slip")
    assert bench.status()["dir"] == str(bench.source)
    bench.person("project_update", project_dir=str(moved), workflow="other")
    bench.reopen()
    assert bench.call("iteration_start")["dir"] == str(moved) and bench.ready() == ["b"]
    assert bench.call("config_get")["overrides"]["commands"] == {"test": [str(moved / "run")]}
    assert not bench.source.exists()


def test_a_run_that_changes_code_warns_of_an_empty_request_and_its_missing_commands_are_known(bench):
    bench.init(CHECKED)
    assert bench.call("config_get", workflow="flow")["missingCommands"] == ["build", "test"]
    assert "no request" in bench.call("iteration_start", request=" \n")["warnings"][0]
    bench.person("run_abort")
    bench.person("config_set", key="commands.test-web", value=["true"])
    assert bench.call("config_get", workflow="flow")["missingCommands"] == ["build"]


def test_a_corrected_command_can_keep_its_path(bench, monkeypatch):
    bench.init("a")
    found = []
    for path, keeps in (("/first", True), ("/second", True), ("/third", False)):
        monkeypatch.setenv("PATH", path)
        config = bench.person("config_set", key="commands.test", value=["check", path], keep_path=keeps)
        found.append(config["inForce"]["commands"]["test"]["path"])
    assert found == ["/first", "/first", "/third"]


def test_an_issue_has_one_open_run(bench):
    bench.init(seq("a"))
    bench.call("issue_create", title="It crashes.")
    bench.call("patch_start", issue_id="issue-1")
    refusal("run_open", bench.call, "patch_start", issue_id="issue-1")
    bench.fail("a")
    assert bench.call("patch_start", issue_id="issue-1")["context"] == "patch-2"
    refusal("run_open", bench.decide, "retry", context="patch-1")
    refusal("run_open", bench.person, "run_rewind", node_id="a", context="patch-1")


def test_the_built_in_agent_is_bound_only_to_a_profile_that_exists(bench):
    bench.init("a")
    bench.person("config_set", key="roles.dev", value={"agent": "command", "model": "any name"})
    bench.engine.call("model_set", {"name": "local", "api": "openai", "model": "small"}, caller=PERSON)
    refusal("unknown_model", bench.person, "config_set", key="roles.dev.agent", value="builtin")
    error = refusal(
        "unknown_model", bench.person, "config_set", key="roles.dev", value={"agent": "builtin", "model": "locl"}
    )
    assert '"local"' in error.message
    assert bench.call("config_get")["overrides"]["roles"]["dev"]["agent"] == "command"


def test_a_review_has_the_comments_that_rejected_what_came_before(bench):
    bench.start(seq(task("a", outputs=["prd"]), gate(approved("prd"), fail=goto("a", 3)), "b"), artifacts={"prd": {}})
    for number, comment in enumerate(("Too long.", "Too short.")):
        bench.ok("a", prd=f"Try {number}.")
        bench.reject("prd", comment)
    bench.ok("a", prd="Right.")
    assert bench.call("review_read", artifact_id="prd")["rejections"] == [
        {"revision": 2, "comment": "Too short."},
        {"revision": 1, "comment": "Too long."},
    ]
    bench.approve("prd")
    bench.write("prd", "Amended.")
    assert bench.call("review_read", artifact_id="prd")["rejections"] == []
