"""What release 50d2862 stored opens, verifies and carries on. `release_data.py` says what each project holds.

The data names a folder that is gone, so each test unpacks its own copy and moves a project there as a user would.
"""

import json
import tarfile
from contextlib import ExitStack

import pytest
from starlette.testclient import TestClient

from agent.rig import DONE
from agent.stand_in_models import StandInModel
from cli.conftest import cli as cli
from compatibility.stored_projects import (
    DOUBLE,
    PLACE,
    REVOKED_TOKEN,
    STORED,
    TEST_OF_DOUBLE,
    TOKEN,
    Project,
    facts,
    shell,
    team,
)
from harmonyos.conftest import model as model
from harmonyos.conftest import no_waiting as no_waiting
from harmonyos.conftest import studio as studio
from harmonyos.studio import PAGE
from stretto import Caller, Engine
from stretto_hookspecs import ServeRequest
from support import eventually, git
from teams.conftest import postgres as postgres

#: All that the release's core and plugins could add to a project's log. It never changes.
EVENT_TYPES = """
    agent.ended agent.started approval.claimed artifact.edit_checked artifact.judged artifact.reaffirmed
    artifact.step_written artifact.written dispatch.ended dispatch.imported dispatch.opened dispatch.prepared
    dispatch.running effect.finished effect.requested effect.started effect.withdrawn gate.judged issue.created
    issue.updated loop.done loop.repeated loop.satisfied node.blocked node.cancelled node.completed node.expanded
    node.failed node.held node.imported node.reopened node.reset node.retries_cleared node.skipped node.started
    node.unstuck node.waiting node.waived planner/planned planner/started project.imported project.registered
    project.unregistered request.closed request.opened run.budget_set run.decided run.driven run.ended run.imported
    run.pack_changed run.paused run.released run.resumed run.retried run.rewound run.started session.linked
    settings.confirmed source.moved source.touched studio/drive_problems studio/drive_started studio/drive_stopped
    task.briefed tools/called worktree.conflicted worktree.merged
"""
#: The same for the plugins' journals, by the start of their names.
JOURNAL_TYPES = {
    "agent": "approval assistant done error note opened plan question resumed skill summary tool_end tool_start user",
    "agent-memory": "noted",
    "agent-session": "joined",
    "planner": "plan",
    "team": "created revoked",
    "tools": "tools/called",
}


def differences(now, then, path=""):
    """Where `now` does not show what `then` did. It may have more keys, and a log may have grown."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [found for key in then for found in differences(now.get(key, "(absent)"), then[key], f"{path}/{key}")]
    if isinstance(then, list) and isinstance(now, list):
        now = now[: len(then)] if path.endswith("/events") else now
        if len(now) == len(then):
            return [found for n, old in enumerate(then) for found in differences(now[n], old, f"{path}/{n}")]
    return [] if now == then else [f"{path}: {now!r} was {then!r}"]


def assert_is_whole(cli, top, saved):
    then = json.loads((STORED / saved).read_text(encoding="utf-8"))
    with Engine(top / "data", effects=False) as engine:
        assert differences(facts(engine), then) == []
        findings = engine.call("data_verify", paged=False)["findings"]
    assert {finding["status"] for finding in findings} == {"ok"}
    assert len(findings) >= len(then["projects"])
    cli("doctor")


def unpack(top, *folders):
    with tarfile.open(STORED / "folders.tar.gz") as archive:
        archive.extractall(top, [entry for entry in archive if entry.name.split("/")[0] in folders], filter="data")
    # A remote run's URL stays as it was stored, and git finds the copy.
    git(top, "config", "--global", f"url.{top.as_uri()}/.insteadOf", f"{PLACE.as_uri()}/")


@pytest.fixture
def folder(tmp_path):
    unpack(tmp_path, "data", "sources", "remote.git")
    return tmp_path


@pytest.fixture
def moved(tmp_path):
    """Gives a project, in the folder where its source now is, on an engine that carries on with its work."""

    def move(name):
        with Engine(tmp_path / "data", effects=False) as engine:
            project = Project(engine, tmp_path, name)
            workflow = project.status()["workflow"]
            project.person("project_unregister", keep_data=True)
            project.call("project_init", project_dir=str(project.source), workflow=workflow)
            for key, command in project.call("config_get")["inForce"]["commands"].items():
                project.person("config_set", key=f"commands.{key}", value=command["argv"], folder=str(project.source))
        for worktree in project.data.glob(f"{name}/*/worktrees/*"):
            git(project.source, "worktree", "repair", worktree)
        return Project(engines.enter_context(Engine(tmp_path / "data")), tmp_path, name)

    with ExitStack() as engines:
        yield move


def assert_completes(project):
    eventually(lambda: project.status()["status"] != "active", 60)
    assert project.status()["status"] == "completed"


def drive(project, agents):
    with project.engine.drive(project.name, agents=agents) as driver:
        assert driver.wait(60)
    assert list(driver.problems) == []


def finish_dev(project):
    project.put("calc.sh", (project.source / "calc.sh").read_text() + DOUBLE)
    project.do_open("build[1]", {"build-note": "Wrote the code."})
    project.finish_dev()
    assert_completes(project)
    assert project.node("test-gate")["basis"] == "verified"


def finish_remote(top, store):
    with team(top, store, "mac", "default") as project:
        assert_completes(project)
        status = project.status()
        assert [event["data"]["node"] for event in project.events("dispatch.opened")] == ["a", "b"]
    assert git(top / "remote.git", "rev-parse", status["branch"]).strip() == status["commit"]
    assert git(top / "remote.git", "ls-tree", "--name-only", status["branch"]).split() == ["README", "a", "b"]


def test_the_data_holds_every_type_of_event(folder):
    with Engine(folder / "data", effects=False) as engine:
        shown = facts(engine)
    projects = shown["projects"].values()
    assert {event["type"] for project in projects for event in project["events"]} >= set(EVENT_TYPES.split())
    journals = [journal for owner in (shown, *projects) for journal in owner["journals"].items()]
    entries = {(name.split("/")[0], entry["type"]) for name, journal in journals for entry in journal}
    assert entries >= {(name, type) for name, types in JOURNAL_TYPES.items() for type in types.split()}


def test_the_folder_opens_whole(folder, cli):
    assert_is_whole(cli, folder, "facts.json")


def test_the_backup_restores_whole_and_carries_on(tmp_path, cli, moved):
    unpack(tmp_path, "sources", "remote.git")
    cli("restore", STORED / "backup.zip", "--yes")
    assert_is_whole(cli, tmp_path, "facts.json")
    finish_dev(moved("dev"))


@pytest.mark.slow
def test_the_postgres_dump_opens_whole_and_carries_on(tmp_path, cli, moved, postgres, monkeypatch):
    unpack(tmp_path, "sources", "remote.git")
    url = postgres.new_database()
    postgres.sql((STORED / "postgres.sql").read_text(encoding="utf-8"), url)
    monkeypatch.setenv("STRETTO_STORE", url)
    assert_is_whole(cli, tmp_path, "postgres-facts.json")
    finish_dev(moved("dev"))
    finish_remote(tmp_path, url)


def test_the_receipt_checks_against_its_code_and_no_other(folder, cli):
    source = folder / "sources/patched"
    check = ("receipt", "--check", STORED / "iter-1.receipt.json", "--repo", source, "--no-waivers", "--no-relayed")
    cli(*check)
    (source / "calc.sh").write_text("")
    cli(*check, status=1)


def test_a_new_receipt_of_the_old_run_tells_the_same(folder, cli):
    new, old = folder / "new.receipt.json", STORED / "iter-1.receipt.json"
    cli("receipt", "patched", "--context", "iter-1", "-o", new)
    cli("receipt", "--check", new, "--repo", folder / "sources/patched")
    now, then = (json.loads(path.read_bytes())["summary"] for path in (new, old))
    text = cli("receipt", "patched", "--context", "iter-1", "--format", "md").out
    assert "No single test's result is recorded" in text and "✓ passed" in text
    # The chain is now the run's alone.
    assert differences(now, {key: value for key, value in then.items() if key != "chain"}) == []


def test_a_dev_run_carries_on(folder, moved):
    finish_dev(moved("dev"))


def test_a_patch_carries_on_and_closes_its_issue(folder, moved):
    project = moved("patched")
    project.put("calc.sh", "# Arithmetic.\n" + (project.source / "calc.sh").read_text())
    project.do("fix", {"fix-note": "Added a comment."})
    project.do("deliver-patch", {"patch-note": "It has a comment."})
    assert_completes(project)
    assert [issue["status"] for issue in project.call("issue_list")["issues"]] == ["closed"]


def test_a_fix_run_still_guards_its_pinned_test(folder, moved):
    project = moved("fix")
    assert project.settled()["type"] == "decide"
    project.person("request_confirm", request_id=project.requests()["check"], confirmed=False)
    project.settled()
    project.put("tests/test_double.sh", TEST_OF_DOUBLE)
    project.put("calc.sh", (project.source / "calc.sh").read_text() + DOUBLE)
    project.do("fix", {"fix-note": "Added double."})
    assert_completes(project)


@pytest.mark.slow
def test_a_harmonyos_run_carries_on(folder, moved, studio, model):
    project = moved("harmonyos")
    project.do_open("implement", {"change": {"summary": "A.", "module": "entry", "etsFiles": [PAGE], "cppFiles": []}})
    assert_completes(project)
    assert json.loads(project.read("verification")["content"])["successPart"] == "Add counts up by one."


def test_work_left_in_a_worktree_is_merged(folder, moved):
    project = moved("worktree")
    assert not (project.source / "src/b.txt").exists()
    drive(project, shell("echo whole >> src/b.txt"))
    assert_completes(project)
    assert [(project.source / "src" / name).read_text() for name in ("a.txt", "b.txt")] == ["half\n", "half\nwhole\n"]
    assert git(project.source, "worktree", "list").count("\n") == 1


def test_a_conflict_is_resolved_in_its_worktree_and_merged(folder, moved):
    project = moved("conflict")
    drive(project, shell('kept=$(grep ^from src/code.txt); echo "$kept" > src/code.txt'))
    assert_completes(project)
    assert (project.source / "src/code.txt").read_text() == "from a\nfrom b\n"
    assert project.retries("b") == 0


def test_a_queued_ticket_is_done_by_a_new_worker(folder):
    finish_remote(folder, f"sqlite:{folder}/data/stretto.db")


def test_the_uploaded_pack_starts_a_run(folder):
    with Engine(folder / "data") as engine:
        project = Project(engine, folder, "new")
        project.call("project_init", project_dir=str(project.source), workflow="house")
        assert project.call("iteration_start")["nextAction"]["tasks"] == [{"nodeId": "a", "role": "dev"}]


def test_a_token_opens_what_it_did_and_a_revoked_one_nothing(folder):
    with Engine(folder / "data", effects=False) as engine:
        client = TestClient(engine.transports["team"].asgi_app(ServeRequest(host=engine)), "http://127.0.0.1")

        def ask(token, project):
            headers = {"Authorization": f"Bearer {token}"}
            return client.post("/api/issue_list", json={"project_name": project}, headers=headers).status_code

        assert [ask(TOKEN, "remote"), ask(TOKEN, "dev"), ask(REVOKED_TOKEN, "remote")] == [200, 403, 401]


def test_a_review_a_decision_a_question_and_an_approval_are_settled(folder, moved):
    project = moved("waiting")
    requests = project.requests()
    project.approve("plan", revision=1)
    project.decide("retry", node_id="fails")
    project.ok("fails")
    project.person("question_answer", question_id=requests["question"], answer="UTC, always.")
    assert "UTC, always." in project.dispatch("asks")["prompt"]
    project.do_open("asks")
    project.person("request_confirm", request_id=requests["approval"])
    claimer = Caller.worker("waiting", project.node("claims")["dispatchId"])
    claim = project.call("approval_claim", claimer, summary="Send the mail.", subject={"tool": "mail.send"})
    assert (claim["requestId"], claim["status"]) == (requests["approval"], "confirmed")
    project.do_open("claims")
    assert_completes(project)


def test_confirmations_do_what_was_asked(folder, moved):
    project = moved("strayed")
    requests = project.requests()
    for kind in ("settings", "command", "changes", "operation"):
        project.person("request_confirm", request_id=requests[kind])
    settings = project.call("config_get")["inForce"]
    assert (settings["approvals"], settings["commands"]["test"]["argv"]) == ("relay", ["true"])
    assert project.status()["paused"]
    project.person("run_resume")
    project.do_open("strays")
    project.do("last")
    assert_completes(project)


def test_a_paused_run_with_a_long_history_carries_on(folder, moved):
    project = moved("history")
    project.person("run_resume")
    project.do("last")
    project.do("added")
    assert_completes(project)
    assert project.node("hopeless")["waived"]


def test_an_imported_run_carries_on(folder, moved):
    project = moved("imported")
    project.do("last")
    assert_completes(project)


def test_the_built_in_agent_takes_up_its_conversation(folder, moved):
    project = moved("agent")
    project.person("question_answer", question_id=project.requests()["question"], answer="Deep blue.")
    with StandInModel("openai", DONE) as endpoint:
        endpoint.install(project.data)
        drive(project, {"*": {"agent": "builtin"}})
    assert_completes(project)
    [asked] = endpoint.requests
    assert "I wrote a draft." in asked.text and "Short lines." in asked.text
    assert "Deep blue." in asked.results[-1]


def test_an_interrupted_action_is_recovered_and_not_repeated(folder, moved):
    project = moved("interrupted")
    assert_completes(project)
    assert (project.source / "book").read_text() == "paid\n"
