"""Executors, remote projects, central packs and a token's scope."""

import shutil
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from core.team_rig import Team, git, python
from stretto import Caller, Engine
from stretto_git.mirror import Mirror
from support import PERSON, eventually, gate, goto, par, refusal, seq, task, write_pack

WRITE_OWN_FILE = "pathlib.Path(node).write_text(node)"


@pytest.fixture
def team(tmp_path):
    with Team(tmp_path) as team:
        yield team


def test_parallel_work_on_two_machines_meets_on_the_runs_branch(team):
    both = python("open('a'); open('b'); open('litter', 'w')", queue="mac")
    team.start(
        seq(par("a", task("b", role="other")), gate(both)),
        script=WRITE_OWN_FILE,
        roles={"other": "---\nqueue: mac\n---\nYou."},
    )
    team.worker("one")
    assert team.drive()["waiting"] == {"default": 1, "mac": 1}
    team.worker("two", "mac")
    team.idle()
    status = team.status()
    assert status["status"] == "completed"
    assert team.on_branch() == [".gitignore", "README", "a", "b"]
    assert git(team.remote, "rev-parse", status["branch"]).strip() == status["commit"]
    assert git(team.remote, "log", "--oneline", "main").count("\n") == 1
    assert team.call("source_hash")["tree"] == status["verifiedTree"]
    git(team.source, "pull", "origin", status["branch"])
    assert (
        team.engine.call("source_hash", {"folder": str(team.source)}, caller=PERSON)["tree"] == status["verifiedTree"]
    )
    assert not list(team.top.glob("*/p/iter-1/worktrees/*")) and not (team.data / "p" / "source.git").exists()


def test_a_conflict_gives_the_task_out_again_on_the_merged_code(team, tmp_path):
    script = f"""
(pathlib.Path({str(tmp_path)!r}) / node).touch()
while not all((pathlib.Path({str(tmp_path)!r}) / other).exists() for other in 'ab'): time.sleep(0.01)
open('README', 'a').write(node + '\\n')
"""
    team.start(par("a", "b"), script=script)
    team.worker("one")
    team.drive()
    team.idle()
    assert team.status()["status"] == "completed"
    assert sorted(team.on_branch("README").split()) == ["a", "b", "hello"]
    assert len(team.events("dispatch.opened")) == 3


def test_a_lost_attempts_late_result_changes_nothing(team, tmp_path):
    script = f"""
top, dispatch = pathlib.Path({str(tmp_path)!r}), os.environ['STRETTO_DISPATCH']
(top / dispatch).touch()
while dispatch == 'dispatch-001' and not (top / 'come-back').exists(): time.sleep(0.01)
pathlib.Path(dispatch).touch()
print(dispatch)
"""
    team.start(
        seq(task("a", outputs=["note"]), task("b", role="idle")),
        script=script,
        artifacts={"note": {}},
        roles={"idle": "---\nqueue: nobody\n---\nYou."},
    )
    team.worker("one", jobs=1)
    team.drive()
    eventually((tmp_path / "dispatch-001").exists)
    team.worker("two", jobs=1)
    team.queues.attempt_again(team.queues.seen[0])
    eventually(lambda: team.statuses("a") == ["completed"])
    (tmp_path / "come-back").touch()
    eventually(lambda: not list(tmp_path.glob("*/p/iter-1/worktrees/*")))
    assert team.read("note")["content"].strip() == "dispatch-002"
    assert team.on_branch() == [".gitignore", "README", "dispatch-002"]
    assert team.retries("a") == 0
    late = Caller.worker("p", "dispatch-001")
    refusal("dispatch_ended", team.call, "artifact_write", late, artifact_id="note", content="late")
    refusal("dispatch_ended", team.call, "dispatch_report", late, dispatch_id="dispatch-001", status="completed")


def test_checks_run_on_what_an_assistant_has_pushed(team):
    team.start(seq("a", gate(python("open('made')"), otherwise=goto("a", 1))))
    team.worker("one")
    dispatch, branch = team.dispatch("a"), team.status()["branch"]
    assert f"the branch {branch} of {team.remote.as_uri()}" in dispatch["prompt"]
    team.report(dispatch)
    eventually(lambda: team.ready() == ["a"])
    git(team.source, "pull", "origin", branch)
    team.push(branch, {"made": ""})
    team.ok("a")
    eventually(lambda: team.status()["status"] == "completed")


def test_an_action_changes_the_code_and_finds_what_the_last_one_built(team):
    def action(id, code):
        return task(id, action="command", **{"with": {"run": [sys.executable, "-c", code, "${run.dir}"]}})

    build = action("build", "import os; os.mkdir('build'); open('build/app', 'w'); open('version', 'w')")
    team.start(seq(build, action("use", "import sys; open(sys.argv[1] + '/build/app'); open('version')")))
    team.worker("one")
    team.idle()
    assert team.status()["status"] == "completed"
    assert team.on_branch() == [".gitignore", "README", "version"]


def test_the_setup_commands_products_stay_behind_and_writes_are_held(team):
    team.init(
        seq("a", task("b", role="narrow")),
        script=f"open('made-by-setup'); {WRITE_OWN_FILE}",
        roles={"narrow": "---\nwrites: [docs/]\n---\nYou."},
    )
    team.person("config_set", key="commands.setup", value=[sys.executable, "-c", "open('made-by-setup', 'w')"])
    team.call("iteration_start")
    team.worker("one")
    team.drive()
    team.idle()
    [request] = team.call("request_list")["requests"]
    assert request["kind"] == "changes" and team.on_branch() == [".gitignore", "README", "a"]
    team.person("request_confirm", request_id=request["id"])
    team.idle()
    assert team.status()["status"] == "completed" and team.on_branch() == [".gitignore", "README", "a", "b"]
    assert len(team.events("agent.started")) == 2


def test_an_agent_that_cannot_start_is_parked_until_the_run_is_driven_anew(team):
    team.start("a", script=WRITE_OWN_FILE)
    team.worker("one")
    team.person("run_drive", agents={"*": {"agent": "command", "with": {"run": ["no-such-program"]}}})
    assert "no-such-program" in team.idle()["problems"][0]
    team.drive()
    team.idle()
    assert team.status()["status"] == "completed"


def test_stopping_ends_the_agent_and_an_assistant_can_take_over(team, tmp_path):
    team.start("a", script=f"open({str(tmp_path / 'began')!r}, 'w'); time.sleep(60)")
    team.worker("one")
    team.drive()
    eventually((tmp_path / "began").exists)
    refusal("role_busy", team.dispatch, "a")
    refusal("role_busy", team.report, {"dispatchId": "dispatch-001"})
    team.person("run_drive", stop=True)
    team.idle()
    assert team.events("agent.ended")[0]["data"]["status"] == "cancelled"
    assert team.ok("a")["type"] == "completed"


def test_a_host_drives_through_the_executor(team):
    team.start("a")
    team.worker("one")
    with team.engine.drive("p", agents={"*": {"agent": "command", "with": {"run": ["true"]}}}) as driver:
        assert driver.wait(60) and not driver.problems
    assert team.status()["status"] == "completed" and not team.call("run_driver")["driven"]


def test_a_baseline_is_taken_from_the_commit_that_the_run_started_from(team):
    hooks = """
from stretto_hookspecs import Condition, ConditionResult, hookimpl

class Added(Condition):
    name = "added"

    def baseline(self, request):
        return list(request.work.source_files())

    def check(self, request):
        return ConditionResult(status="met", message=" ".join(set(request.work.source_files()) - set(request.baseline)))

@hookimpl
def stretto_conditions():
    return [Added()]
"""
    team.pack(seq("a", gate({"type": "added"})), name="own", hooks=hooks)
    team.call("project_init", project_dir=team.remote.as_uri() + "#main", workflow="own")
    team.call("iteration_start")
    team.push(team.status()["branch"], {"new": ""})
    team.ok("a")
    team.worker("one")
    team.idle()
    assert team.events("effect.finished")[0]["data"]["message"] == "new"


def test_a_remote_that_cannot_be_reached_waits_for_a_person(team):
    team.start(gate(python("")))
    team.remote.rename(team.top / "away")
    team.worker("one")
    team.idle()
    assert "git fetch" in team.node("gate")["note"] and team.next()["type"] == "decide"
    (team.top / "away").rename(team.remote)
    team.decide("retry")
    team.idle()
    assert team.status()["status"] == "completed"


def test_with_a_networked_store_no_file_is_an_input(team):
    team.start(seq(task("a", outputs=["note"]), "b"), artifacts={"note": {"review": True}})
    team.person("config_set", key="roles.dev.queue", value="mac")
    team.ok("a", note="One.")
    team.file("note.md").write_text("Edited.")
    team.set_overrides({"review": False})
    other = team.machine("other")
    assert other.call("config_get", {"project_name": "p"})["overrides"]["roles"] == {"dev": {"queue": "mac"}}
    assert team.read("note")["content"] == "One." and not team.call("request_list")["requests"]
    assert [path.read_text() for path in (team.data / "p/iter-1/set-aside").iterdir()] == ["Edited."]


@pytest.mark.parametrize(
    "url",
    ["https://me:secret@example.com/a.git", "https://secret@example.com/a", "ssh://example.com/a#-b", "git://a\nb"],
)
def test_a_git_url_holds_no_secret_and_no_option(team, url):
    assert "secret" not in refusal("invalid_path", team.call, "project_init", project_dir=url).message


def test_an_uploaded_pack_cannot_run_code_on_the_server(team, tmp_path):
    mark = tmp_path / "ran"
    refusal("invalid_pack", team.upload, write_pack(tmp_path / "a", "t", hooks=f"open({str(mark)!r}, 'w')"))
    hooked = task("t", beforeDispatch={"actions": ["pattern.aggregate"]})
    assert "node hook" in refusal("invalid_pack", team.upload, write_pack(tmp_path / "b", hooked)).message
    for path in ("../x", "/x", "a//b", "a\\b", "c:x", "hooks.py ", "HOOKS.PY"):
        with pytest.raises(Exception, match=r"cannot be a path|hooks\.py"):
            team.engine.call("pack_upload", {"name": "c", "files": {path: ""}}, caller=PERSON)
    assert not mark.exists()
    assert [pack["name"] for pack in team.engine.call("pack_list")["packs"]] == ["dev", "fix"]


def test_an_uploaded_pack_is_offered_everywhere_until_it_is_removed(team):
    team.start("a")
    other = team.machine("other")
    assert other.call("role_prompt", {"workflow": "flow", "role": "dev"})["prompt"] == "You write code."
    team.engine.call("pack_remove", {"name": "flow"}, caller=PERSON)
    refusal("unknown_workflow", other.call, "role_prompt", {"workflow": "flow", "role": "dev"})
    assert team.ok("a")["type"] == "completed"


def test_a_token_reaches_only_its_projects_and_nothing_of_the_server(team, tmp_path):
    team.start("a")
    stranger, member = replace(PERSON, scope=("q",)), replace(PERSON, scope=("p",))
    for name, operation in team.engine.operations.items():
        fields = operation.input.model_fields
        if "project_name" in fields and all(not f.is_required() for key, f in fields.items() if key != "project_name"):
            assert refusal("forbidden", team.call, name, stranger).next_action is None
    call = team.engine.call
    assert call("project_status", caller=stranger)["projects"] == []
    assert call("project_folders", caller=stranger)["projects"] == {}
    assert '"p"' not in refusal("unknown_project", call, "config_get", {"project_name": "q"}, caller=stranger).message
    refusal("invalid_path", call, "project_init", {"project_name": "q", "project_dir": str(tmp_path)}, caller=stranger)
    refusal("forbidden", call, "config_get", {"project_name": ""}, caller=stranger)
    twin = {"project_name": "P", "project_dir": "https://git.invalid/twin.git", "workflow": "flow"}
    assert '"p"' not in refusal("name_taken", call, "project_init", twin, caller=replace(PERSON, scope=("P",))).message
    refusal("forbidden", call, "source_hash", {"folder": str(tmp_path)}, caller=member)
    refusal("forbidden", call, "data_verify", caller=member)
    refusal("forbidden", call, "pack_remove", {"name": "flow"}, caller=member)
    refusal("unknown_workflow", call, "pack_check", {"pack": str(tmp_path / "flow")}, caller=member)
    team.call("run_pause", member)
    assert team.events("run.paused")[0]["caller"] == {"kind": "person", "name": "reviewer", "channel": "api"}


def test_an_address_that_is_no_url_is_not_quoted(tmp_path):
    with Engine(tmp_path, store="password=hunter2 host=db", executor="key=hunter2:x", effects=False) as engine:
        for refused in (
            refusal("unknown_store", engine.call, "project_status"),
            refusal("no_executor", engine.worker, ["default"]),
        ):
            assert "hunter2" not in refused.message
            assert "must be a URL" in refused.message


def test_a_remote_that_refuses_an_agents_work_parks_it(team):
    team.start("a", script="open('large', 'wb').write(os.urandom(20_000))")
    git(team.remote, "config", "receive.maxInputSize", "10000")
    team.worker("one")
    team.drive()
    assert "git push" in team.idle()["problems"][0]
    assert len(team.events("agent.started")) == len(team.events("agent.ended")) == 1


def test_an_action_whose_worker_is_lost_after_its_changes_landed_is_not_done_again(team, monkeypatch):
    publish, lost = Mirror.publish, []

    def lose_the_worker_once(remote):
        if not lost and len(team.events("source.moved")) == 2:
            lost.append(True)
            team.queues.attempt_again(team.queues.seen[0])
            eventually(lambda: team.events("effect.finished"))
        publish(remote)

    monkeypatch.setattr(Mirror, "publish", lose_the_worker_once)
    team.start(task("bump", action="command", **{"with": {"run": python("open('README', 'a').write('!')")["run"]}}))
    team.worker("one")
    team.idle()
    assert lost and team.status()["status"] == "completed"
    eventually(lambda: "!" in team.on_branch("README"))
    assert team.on_branch("README") == "hello\n!"


def test_a_rewind_takes_the_version_of_a_pack_that_was_uploaded_since(team):
    team.start(seq("a", "b"))
    team.ok("a")
    other, back = team.machine("other"), {"project_name": "p", "node_id": "a"}
    assert "warnings" not in other.call("run_rewind", back, caller=PERSON)
    team.upload(write_pack(team.top / "flow", seq("a", "b"), roles={"dev": "New prompt."}))
    assert "has been edited" in other.call("run_rewind", back, caller=PERSON)["warnings"][0]
    other.call("run_rewind", {**back, "reload_pack": True}, caller=PERSON)
    assert "New prompt." in team.dispatch("a")["prompt"]


def test_a_worker_has_its_own_copy_of_an_inherited_script(team):
    build = task("build", action="command", **{"with": {"run": ["${run.python}", "${run.pack}/build.py"]}})
    base, child = write_pack(team.top / "base", seq(build)), team.top / "child"
    (base / "build.py").write_text("open('built-by', 'w').write(__file__)")
    child.mkdir()
    (child / "workflow.json").write_text('{"extends": "base"}')
    team.upload(base)
    team.upload(child)
    team.call("project_init", project_dir=team.remote.as_uri(), workflow="child")
    team.call("iteration_start")
    shutil.rmtree(team.engine.pack_folders()["base"])  # The server's files are out of a worker's reach.
    team.worker("one")
    team.idle()
    assert team.on_branch("built-by").startswith(str(team.top / "one"))


def test_verifying_covers_the_uploaded_packs(team):
    team.init("a")
    with closing(sqlite3.connect(team.top / "shared.db")) as database, database:
        database.execute("UPDATE blobs SET content = x'00'")
    findings = team.engine.call("data_verify")["findings"]
    assert [finding["subject"] for finding in findings if finding["status"] == "error"] == ["uploaded pack flow"]


def test_without_an_executor_a_teams_token_has_the_server_run_nothing(bench, tmp_path):
    member, mark = replace(PERSON, scope=("*",)), tmp_path / "ran"
    bench.init(gate(python(f"open({str(mark)!r}, 'w')")))
    bench.call("iteration_start", member)
    assert bench.call("project_status", member, wait=0.5)["nextAction"]["type"] == "wait" and not mark.exists()
    assert bench.settled()["type"] == "completed" and mark.exists()


def test_a_task_that_keeps_losing_its_workers_is_parked(team, monkeypatch):
    team.start("a")
    team.drive()
    with monkeypatch.context() as patch:
        patch.setattr("stretto.work.agents.AgentJob._perform", lambda job: 1 / 0)
        with team.machine("one").worker(["default"], jobs=1):
            assert "5 workers in a row" in team.idle()["problems"][0]
    team.worker("two")
    team.drive()
    team.idle()
    assert team.status()["status"] == "completed" and team.retries("a") == 0


@pytest.mark.parametrize("setting", [{"with": "text"}, {"with": [1]}, {"model": {"name": "x"}}])
def test_a_malformed_agent_is_refused_before_its_role_has_work(team, setting):
    team.start(seq("a", task("b", role="later")), roles={"later": "You."})
    refusal("invalid_arguments", team.person, "run_drive", agents={"later": {"agent": "command", **setting}})


def test_a_commit_of_what_is_not_source_leaves_the_code_verified(team):
    team.start(seq(gate(python("")), "notes"), script=WRITE_OWN_FILE, notSource=["notes"])
    team.worker("one")
    team.drive()
    team.idle()
    assert "notes" in team.on_branch() and team.call("source_hash")["tree"] == team.status()["verifiedTree"]


#: A stand-in for other machines that move refs during every other try of a command. git can list a ref that is being
#: deleted with no commit, as it does an empty one, and a ref that is being written has a lock file.
BUSY_GIT = """#!/bin/sh
case "$*" in
  *" {command} "*) tried="{top}/tried-$(echo "$*" | cksum)" ;;
  *) exec "{git}" "$@" ;;
esac
rm "$tried" 2>/dev/null && exec "{git}" "$@"
mkdir -p "$(dirname "{in_the_way}")" && touch "$tried" "{in_the_way}"
"{git}" "$@" || {{ rm "{in_the_way}"; touch "{top}/tripped"; exit 1; }}
rm "{in_the_way}"
"""


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in is a shell script.")
@pytest.mark.parametrize(("command", "ref"), [("fetch", "refs/{}/going"), ("push", "refs/heads/{}.lock")])
def test_refs_that_other_machines_are_moving_hold_nothing_up(team, tmp_path, monkeypatch, command, ref):
    team.start(seq(task("a", action="command", **{"with": {"run": ["touch", "a"]}}), gate(python("open('a')"))))
    in_the_way, stand_in = team.remote / ref.format(team.status()["branch"]), tmp_path / "bin" / "git"
    stand_in.parent.mkdir()
    stand_in.write_text(BUSY_GIT.format(command=command, top=tmp_path, git=shutil.which("git"), in_the_way=in_the_way))
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", str(stand_in.parent), prepend=":")
    team.worker("one")
    team.idle()
    status = team.status()
    assert status["status"] == "completed" and (tmp_path / "tripped").exists()
    assert git(team.remote, "rev-parse", status["branch"]).strip() == status["commit"]
