"""`.stretto`: what a repository shares counts only as this person has confirmed it."""

import json
import os
import shutil
import venv
from contextlib import suppress

import pytest

from stretto import StrettoError
from support import PERSON, Bench, approved, gate, goto, refusal, seq, task, write_pack

TEAM = seq(task("team-step", outputs=["doc"]), gate(approved("doc")))


@pytest.fixture
def shared(bench):
    write_pack(bench.source / ".stretto/workflows/team", TEAM, artifacts={"doc": {}})
    settings = {"workflow": "team", "commands": {"test": ["make", "check"], "lint": {"argv": ["x"], "timeout": 5}}}
    (bench.source / ".stretto/settings.json").write_text("\ufeff" + json.dumps(settings) + "\r\n")
    (bench.source / "pytest.ini").touch()
    return bench.source / ".stretto"


def register(bench, **arguments):
    return bench.call("project_init", project_dir=str(bench.source), **arguments)


def settle(bench, confirmed=True):
    (request,) = bench.call("request_list")["requests"]
    bench.person("request_confirm", request_id=request["id"], confirmed=confirmed)
    return request


def in_force(bench):
    return bench.call("config_get")["inForce"]


def test_one_confirmation_gives_the_teams_workflow_and_commands(bench, shared):
    assert "stretto confirm" in register(bench)["instructions"]
    assert in_force(bench)["commands"] == {} and bench.status()["workflow"] == "dev"
    refusal("unknown_workflow", bench.call, "iteration_start", workflow="team")
    request = settle(bench)
    assert "`make check`" in request["summary"] and "settings.json" in request["detail"]
    commands = in_force(bench)["commands"]
    assert (commands["test"]["folder"], commands["lint"]["timeout"]) == (str(bench.source), 5)
    assert bench.call("iteration_start")["nextAction"] == {
        **bench.next(),
        "tasks": [{"nodeId": "team-step", "role": "dev"}],
    }
    assert bench.call("request_list")["requests"] == []


@pytest.mark.parametrize("edit", ["pack", "settings", "broken", "gone"])
def test_until_a_change_is_confirmed_the_last_confirmed_content_holds(bench, shared, edit):
    register(bench)
    settle(bench)
    if edit == "pack":
        write_pack(shared / "workflows/team", "lax")
    elif edit == "gone":
        shutil.rmtree(shared)
    else:
        (shared / "settings.json").write_text('{"review": false}' if edit == "settings" else "{")
    shutil.rmtree(bench.data / ".confirmed")
    bench.reopen()
    assert ".stretto is not used as it is now" in bench.call("iteration_start")["warnings"][0]
    assert bench.ok("team-step", doc="Text.")["type"] == "review"
    if edit == "settings":
        settle(bench)
        assert bench.next()["type"] == "completed" and in_force(bench)["commands"] == {}


def test_a_confirmation_holds_for_the_content_that_was_shown(bench, shared):
    register(bench)
    (shown,) = bench.call("request_list")["requests"]
    (shared / "settings.json").write_text('{"review": false}')
    refusal("unknown_request", bench.person, "request_confirm", request_id=shown["id"])
    settle(bench, confirmed=False)
    assert bench.call("request_list")["requests"] == [] and in_force(bench)["review"] == {}


def test_the_persons_own_settings_win_and_their_unconfirmed_edit_stays_so(bench, shared):
    bench.pack("own-step")
    bench.person("project_init", project_dir=str(bench.source), workflow="flow")
    bench.person("config_set", key="commands.test", value=["mine"])
    bench.set_overrides({"commands": {"test": ["mine"]}, "review": False})
    asked = {request["kind"]: request["id"] for request in bench.call("request_list")["requests"]}
    bench.person("request_confirm", request_id=asked["repository"])
    settings = in_force(bench)
    assert (settings["commands"]["test"]["argv"], settings["review"], bench.status()["workflow"]) == (
        ["mine"],
        {},
        "flow",
    )
    bench.person("config_set", key="commands.lint", value=["mine"])
    bench.person("config_set", key="commands.lint")
    assert in_force(bench)["commands"]["lint"]["timeout"] == 5
    bench.person("config_set", key="commands.test")
    assert in_force(bench)["commands"]["test"]["argv"] == ["make", "check"]


def test_a_shared_setting_has_no_path_of_this_machine_and_reaches_a_second_clone(bench, tmp_path):
    bench.init("a")
    (bench.source / "web").mkdir()
    bench.person("config_set", key="commands.test", value=[str(bench.source / "run.sh")], folder="web", shared=True)
    refusal("invalid_path", bench.person, "config_set", key="commands.lint", value=["/opt/lint"], shared=True)
    refusal("invalid_overrides", bench.person, "config_set", key="approvals", value="any", shared=True)
    written = json.loads((bench.source / ".stretto/settings.json").read_text())
    assert written == {"commands": {"test": {"argv": ["../run.sh"], "folder": "web"}}}
    assert bench.call("request_list")["requests"] == [] and "test" in in_force(bench)["commands"]
    with Bench(tmp_path / "second") as second:
        shutil.copytree(bench.source, second.source)
        register(second)
        settle(second)
        assert in_force(second)["commands"]["test"]["folder"] == str(second.source / "web")


def test_sharing_a_setting_does_not_confirm_what_somebody_else_wrote(bench, shared):
    register(bench)
    assert bench.person("config_set", key="review.doc", value=True, shared=True)["unconfirmed"]
    assert in_force(bench)["commands"] == {}


def test_hooks_py_does_not_run_before_it_is_confirmed(bench, shared, tmp_path):
    pack, mark = shared / "workflows/team", tmp_path / "ran"
    (pack / "hooks.py").write_text("import sibling")
    (pack / "sibling.py").write_text(f"open({str(mark)!r}, 'a').write('first')")
    (shared / "workflows/heir").mkdir()
    (shared / "workflows/heir/workflow.json").write_text('{"extends": "team"}')

    def try_everything():
        for path in (str(pack), str(shared / "workflows/heir")):
            calls = [(name, {"pack": path}) for name in ("pack_check", "pack_read")]
            calls += [(name, {"project_name": "p", "workflow": path}) for name in ("patch_start", "role_list")]
            for operation, arguments in [*calls, ("pack_list", {"project_name": "p"})]:
                with suppress(StrettoError):
                    bench.engine.call(operation, arguments, caller=PERSON)
            with suppress(StrettoError):
                bench.engine.add_pack(path)
        bench.engine.reload()

    register(bench, workflow=str(pack))
    try_everything()
    assert not mark.exists() and "confirm" in bench.engine.load_pack(pack).faults[0][0]
    assert "sibling.py will run on this machine" in settle(bench)["summary"]
    (pack / "roles/dev.md").write_text("An author's edit, which runs nothing.")
    assert bench.engine.load_pack(pack).pack and "first" in mark.read_text()
    (pack / "sibling.py").write_text(f"open({str(mark)!r}, 'a').write('second')")
    try_everything()
    assert "second" not in mark.read_text()


def test_a_person_may_give_a_workflow_by_its_path(bench, tmp_path):
    folder = str(write_pack(tmp_path / "elsewhere", "far-step"))
    refusal("invalid_path", register, bench, workflow=folder)
    bench.person("project_init", project_dir=str(bench.source), workflow=folder)
    assert bench.call("iteration_start")["nextAction"]["tasks"][0]["nodeId"] == "far-step"


def test_a_link_is_never_followed(bench, shared, tmp_path):
    (tmp_path / "private").write_text("A secret")
    (shared / "notes").symlink_to(tmp_path / "private")
    register(bench)
    assert "is a link" in bench.status()["warnings"][0]
    assert [request for request in bench.call("request_list")["requests"] if request["kind"] == "repository"] == []


def test_a_rewind_can_take_a_pack_that_was_confirmed_since(bench, shared):
    register(bench)
    settle(bench)
    bench.call("iteration_start")
    (shared / "workflows/team/roles/dev.md").write_text("You write verse.")
    settle(bench)
    bench.person("run_rewind", node_id="team-step", reload_pack=True)
    assert "You write verse." in bench.dispatch("team-step")["prompt"]


def test_an_agent_that_asks_for_the_base_gets_what_the_team_has_made_of_it(bench, shared):
    bench.pack("plain-step", name="plain")
    bench.pack("small-step", name="small", movesUpTo=["plain"])
    heir = {"extends": "plain", "changes": [{"before": "plain-step", "add": task("team-step")}]}
    (shared / "workflows/team/workflow.json").write_text(json.dumps(heir))
    register(bench, workflow="plain")
    settle(bench)
    assert bench.status()["workflow"] == "team"
    assert bench.call("iteration_start", workflow="small")["workflow"] == "small"
    assert bench.call("iteration_start", workflow="plain", replaces="iter-1")["workflow"] == "team"
    assert bench.person("iteration_start", workflow="plain", force=True)["workflow"] == "plain"


def test_an_environment_that_is_made_after_confirming_is_found_by_a_persons_init(bench, shared):
    register(bench)
    settle(bench)
    venv.create(bench.source / ".venv", symlinks=True)
    register(bench)
    assert ".venv" not in in_force(bench)["commands"]["test"]["path"].replace(os.environ["PATH"], "")
    bench.person("project_init", project_dir=str(bench.source))
    assert in_force(bench)["commands"]["test"]["path"].startswith(str(bench.source / ".venv"))


def test_a_patch_keeps_the_teams_rules_whatever_an_agent_names_or_ran_before(bench, shared):
    bench.pack("small-step", name="small", patchRoot=seq("lax", id="patch"))
    write_pack(shared / "workflows/team", "team-step", patchRoot=seq("strict", id="patch"))
    register(bench)
    settle(bench)
    assert bench.call("patch_start", workflow="small")["workflow"] == "team"
    assert bench.call("iteration_start", workflow="small")["workflow"] == "small"
    assert bench.call("patch_start")["workflow"] == "team"
    assert bench.person("patch_start", workflow="small")["workflow"] == "small"


def test_a_person_who_confirms_a_start_gets_what_they_were_shown(bench, shared, tmp_path):
    tree = seq(task("write", outputs=["doc"]), gate(approved("doc"), otherwise=goto("write", "${params.tries}")))
    bench.pack(tree, name="plain", artifacts={"doc": {}}, params={"tries": {"type": "integer", "default": 2}})
    (shared / "workflows/team/workflow.json").write_text(json.dumps({"extends": "plain"}))
    register(bench)
    settle(bench)
    bench.call("iteration_start")
    refusal("needs_person", bench.call, "iteration_start", workflow="plain", force=True)
    assert "of team" in settle(bench)["summary"] and bench.status()["workflow"] == "team"
    refusal("needs_person", bench.call, "iteration_start", params={"tries": 9}, force=True)
    assert "abandon" in settle(bench, confirmed=False)["summary"]
    bench.ok("write", doc="Text.")
    bench.reject("doc")
    refusal("invalid_path", bench.call, "patch_start", workflow=str(write_pack(tmp_path / "mine", "lax")))
    refusal("needs_person", bench.call, "patch_start", params={"tries": 9})
    summary = settle(bench, confirmed=False)["summary"]
    assert "tries" in summary and "was rejected" in summary
