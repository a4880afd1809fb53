"""Writes release-50d2862/, and is run with that release, never with today's code:

    git worktree add /tmp/stretto-release 50d2862
    python -m venv /tmp/stretto-release/.venv
    /tmp/stretto-release/.venv/bin/pip install -e "/tmp/stretto-release[test]"
    /tmp/stretto-release/.venv/bin/python tests/compatibility/release_data.py

Runs store the paths of their pack and of Python, so the release must be in that folder. It needs git and PostgreSQL.
The data is not made again, since its point is to be old; this script is the record of what it holds.
"""

# ruff: noqa: E402

import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from unittest.mock import patch

RELEASE = Path("/tmp/stretto-release")
sys.path[:0] = [str(RELEASE / "tests"), str(Path(__file__).parents[1])]

import stretto
from agent.rig import DONE, role, write
from agent.stand_in_models import HttpError, StandInModel, Use
from compatibility.stored_projects import (
    DOUBLE,
    PLACE,
    REMOTE,
    STORED,
    TEST_COMMAND,
    TEST_OF_DOUBLE,
    Project,
    facts,
    shell,
    team,
)
from harmonyos.studio import write_project
from harmonyos.vision import PLAN
from stretto import Caller, Engine
from support import (
    PERSON,
    STRETTO,
    approved,
    each,
    eventually,
    exists,
    gate,
    git,
    goto,
    loop,
    par,
    refusal,
    seq,
    task,
    write_pack,
)
from teams.services import Postgres

DATA = PLACE / "data"
WRITER = {"dev": role(writes=["src/**"])}
#: An action that is under way when the engine stops, and finds afterwards that it was done.
PAYING = """
from stretto_hookspecs import Action, ActionResult, hookimpl

class Pay(Action):
    name = "pay"

    def run(self, request):
        with (request.project_dir / "book").open("a") as book:
            book.write("paid\\n")
        request.work.cancelled(60)
        return ActionResult()

    def recover(self, request):
        return ActionResult(message="It was paid.")

@hookimpl
def stretto_actions():
    return [Pay()]
"""


def command(*words):
    return {"type": "command", "run": list(words)}


def action(id, *words):
    return task(id, action="command", **{"with": {"run": list(words)}})


def commit(folder):
    git(folder, "init", "--quiet", "--template=")
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "First")


def register(project, root, **keys):
    project.pack(root, name=project.name, **keys)
    project.call("project_init", project_dir=str(project.source), workflow=project.name)


def start(project, root, **keys):
    register(project, root, **keys)
    project.call("iteration_start", request="Build it. 做吧。")


def start_calculator(project, workflow):
    project.put("calc.sh", "add() { echo $(($1 + $2)); }\n")
    project.put("tests/run.sh", 'set -e\n. ./calc.sh\nfor test in tests/test_*.sh; do . "./$test"; done\n')
    project.put("tests/test_add.sh", '[ "$(add 2 3)" = 5 ]\n')
    commit(project.source)
    made = project.call("project_init", project_dir=str(project.source), workflow=workflow, test_command=TEST_COMMAND)
    project.person("request_confirm", request_id=made["proposals"][0]["requestId"])
    project.call("iteration_start", request="Add double.")


def dev(project):
    """The second of two items is being built."""
    start_calculator(project, "dev")
    requirements = {"goal": "Double numbers.", "features": [{"title": "double", "acceptance": ["double 4 is 8"]}]}
    prd = "## Goal\nDouble numbers.\n## Requirements\ndouble N\n## Acceptance Criteria\n1. double 4 is 8\n"
    project.do("clarify", {"prd.requirements": requirements, "prd.final": prd})
    project.reject("prd", "What about zero?")
    project.do("clarify", {"prd.final": f"{prd}2. double 0 is 0\n"})
    project.approve("prd")
    project.do("design", {"tech-design": "## 方案\n一个函数。\n## 改动\ncalc.sh\n## 测试\nsh\n"})
    tasks = [{"title": title, "details": "In calc.sh.", "doneWhen": "It runs."} for title in ("Test", "Code")]
    project.do("plan", {"task-breakdown": {"tasks": tasks}})
    project.put("tests/test_double.sh", TEST_OF_DOUBLE)
    project.do("build[0]", {"build-note": "Wrote the test."})
    project.report(project.dispatch("build[1]", "developer"), "running", agent_session_id="session-1")


def patched(project):
    """A completed iteration of dev, and an open patch of it for an issue."""
    dev(project)
    project.put("calc.sh", (project.source / "calc.sh").read_text() + DOUBLE)
    project.do_open("build[1]", {"build-note": "Wrote the code."})
    project.finish_dev()
    assert project.settled()["type"] == "completed"
    cli("receipt", project.name, "-o", STORED / "iter-1.receipt.json")
    project.call("issue_create", title="double has no comment.")
    project.call("patch_start", issue_id="issue-1")


def fix(project):
    """The failing test has been deleted, and the person is asked about that."""
    start_calculator(project, "fix")
    project.put("tests/test_double.sh", TEST_OF_DOUBLE)
    project.do("reproduce", {"reproduction": "tests/test_double.sh fails."})
    project.settled()
    (project.source / "tests/test_double.sh").unlink()
    project.do("fix", {"fix-note": "Nothing fails now."})
    assert project.settled()["type"] == "decide"


def harmonyos(project):
    """The test plan is written, and the developer is at work."""
    write_project(project.source)
    project.call("project_init", project_dir=str(project.source), workflow="harmonyos")
    project.call("iteration_start", request="Add a counter.")
    project.do("plan-test", {"test-plan": PLAN})
    project.dispatch("implement", "developer")


def in_worktrees(project, script, is_reached):
    project.put("src/code.txt", "first\n")
    commit(project.source)
    start(project, par("a", "b"), roles=WRITER)
    with project.engine.drive(project.name, agents=shell(script), budget=5):
        eventually(lambda: project.statuses("a") == ["completed"] and is_reached())


def worktree(project):
    """Task a is merged. The agent of b was stopped, with work that only its worktree has."""
    script = 'echo half > "src/$STRETTO_NODE.txt"; [ "$STRETTO_NODE" = a ] || exec sleep 60'
    in_worktrees(project, script, lambda: list(DATA.glob("worktree/**/b.txt")))


def conflict(project):
    """Both tasks changed one line. Task a is merged, and the worktree of b has the conflict's markers."""
    script = f"""
        if grep -q '<<<<<<<' src/code.txt; then touch ~/conflicted; exec sleep 60; fi
        echo "from $STRETTO_NODE" > src/code.txt
        touch ~/began-$STRETTO_NODE
        until [ -e ~/began-b ]; do sleep 0.1; done
        until [ $STRETTO_NODE = a ] || grep -q 'from a' {project.source}/src/code.txt; do sleep 0.1; done
    """
    in_worktrees(project, script, (PLACE / "conflicted").exists)


def waiting(project):
    """A review, a decision, a question and an approval all wait for the person."""
    root = par(
        "asks",
        "claims",
        seq(task("drafts", outputs=["plan"]), gate(approved("plan"), id="agreed"), id="reviewed"),
        task("fails", onFailed=goto("fails", 0, "escalate")),
    )
    keys = {"artifacts": {"plan": {"review": True}}, "floatingNodes": [task("escalate")]}
    start(project, root, **keys)
    project.ok("drafts", plan="A plan.")
    project.fail("fails")
    project.ok("escalate")
    project.report(project.dispatch("asks"), "running", question="Which time zone?")
    claimer = Caller.worker(project.name, project.dispatch("claims")["dispatchId"])
    project.call("approval_claim", claimer, summary="Send the mail.", subject={"tool": "mail.send"})


def strayed(project):
    """A task wrote outside its role's files, an agent asks to pause, and a command and a setting are proposed."""
    root = seq(par("strays", action("generate", "sh", "-c", "sleep 1; touch generated")), "last")
    start(project, root, roles=WRITER)
    dispatch = project.dispatch("strays")
    eventually(lambda: project.statuses("generate") == ["completed"])
    project.put("stray.txt", "Outside src.\n")
    refusal("outside_writes", project.report, dispatch)
    refusal("needs_person", project.call, "run_pause")
    project.call("project_init", project_dir=str(project.source), test_command=["true"])
    (DATA / project.name / "overrides.json").write_text('{"approvals": "relay"}')
    project.status()


def history(project):
    """An aborted run, and one that went through every turn and is paused before its last two tasks."""
    root = seq(
        task("plan", outputs=["plan"]),
        gate(approved("plan"), id="agreed", otherwise=goto("plan", 2)),
        each("plan.parts", task("build", brief="Build ${item}.")),
        loop(3, "polish"),
        loop(2, task("prove", outputs=["proof"]), id="proving", until=[exists("proof")]),
        gate(exists("proof"), "taken", "not-taken", id="fork"),
        gate(command("./lint"), id="linted"),
        task("flaky", onFailed=goto("flaky", 1)),
        task("hopeless", onFailed=goto("hopeless", 0, "escalate")),
        "last",
    )
    keys = {"artifacts": {"plan": {"format": "json", "review": True}, "proof": {}}, "floatingNodes": [task("escalate")]}
    start(project, action("slow", "sleep", "60"))
    project.person("run_abort")
    project.person("project_unregister", keep_data=True)
    start(project, root, **keys)
    plan = {"parts": ["list", "form"]}
    project.ok("plan", plan=plan)
    copy = DATA / project.name / "iter-2/artifacts/plan.json"
    for text in ("{", copy.read_text()):
        copy.write_text(text)
        project.call("artifact_list")
    project.approve("plan")
    for amended in ({"parts": []}, plan):
        project.write("plan", amended)
    project.ok("build[0]")
    project.ok("build[1]")
    project.ok("polish")
    project.call("loop_done", node_id="loop")
    project.ok("polish")
    project.ok("prove", proof="It holds.")
    project.person("run_rewind", node_id="proving", comment="Once more.")
    project.ok("prove", proof="It holds still.")
    project.ok("taken")
    assert project.settled()["type"] == "decide"
    project.put("lint", "#!/bin/sh\n")
    (project.source / "lint").chmod(0o755)
    project.decide("retry")
    project.settled()
    project.fail("flaky")
    assert project.fail("flaky")["type"] == "failed"
    project.decide("retry")
    project.ok("flaky")
    project.fail("hopeless")
    project.ok("escalate")
    project.decide("skip", comment="Not this time.")
    project.pack(seq(*root["children"], "added"), name=project.name, **keys)
    project.engine.reload()
    for operation in ("run_pause", "run_resume", "run_pause"):
        project.person(operation)


def imported(project):
    """Another tool's run, whose first task was done there."""
    project.pack(seq(task("draft", outputs=["note"]), "last"), name=project.name, artifacts={"note": {}})
    run = {
        "kind": "iteration",
        "number": 1,
        "pack": project.name,
        "status": "active",
        "nodes": {"draft": {"done": True, "retries": 1}},
        "artifacts": [{"id": "note", "content": "From before."}],
        "dispatches": [{"id": "d-7", "role": "dev", "node_id": "draft", "status": "completed"}],
    }
    issues = [{"number": 1, "title": "An old one.", "status": "closed"}]
    place = {"project_dir": str(project.source), "workflow": project.name}
    project.person("project_import", **place, origin="elsewhere", issues=issues, runs=[run])


def agent(project):
    """A planned run that the studio drove with the built-in agent, whose second task waits for an answer."""
    register(project, seq("a", "b"), roles={"dev": role(session="persistent", askFirst=["delete_item"])})
    (skill := DATA / ".workflows/agent/skills/tidy").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: tidy\ndescription: Tidies.\n---\nBe tidy.\n")
    steps = [
        Use("submit_plan", {"workflow": project.name, "summary": "Two steps.", "steps": [{"title": "Write"}]}),
        HttpError(401),
        [Use("update_plan", {"steps": [{"title": "Write", "status": "active"}]}), Use("load_skill", {"name": "tidy"})],
        [Use("remember", {"key": "style", "text": "Short lines."}), write("draft.txt", "word " * 1500)],
        HttpError(400, "prompt is too long"),
        "I wrote a draft.",
        Use("delete_item", {"path": "draft.txt"}),
        Use("update_plan", {"steps": [{"title": "Write", "status": "done"}]}),
        *[Use("list_directory")] * 3,
        DONE,
        Use("ask_human", {"question": "Which colour?"}),
    ]

    def drive_until(is_reached):
        project.person("drive_start", agent="builtin")
        eventually(is_reached)
        eventually(lambda: len(project.events("agent.started")) == len(project.events("agent.ended")))
        project.person("drive_stop")

    with StandInModel("openai", *steps) as model:
        model.install(DATA)
        project.call("plan_create", request="Write a draft.")
        project.call("plan_start")
        drive_until(lambda: project.events("studio/drive_problems"))
        drive_until(project.requests)
        project.person("request_confirm", request_id=project.requests()["approval"])
        drive_until(project.requests)
    (DATA / "models.json").unlink()
    project.engine.call("tool_call", {"tool": "agent.get_connections"}, caller=PERSON)


def interrupted(project):
    """The engine stops while an action is under way."""
    start(project, task("pay", action="pay"), hooks=PAYING)
    eventually((project.source / "book").exists)


def remote(store):
    """An uploaded pack's run on a git remote. Task a is on the branch, and the ticket of b waits for a worker."""
    root = seq("a", task("b", role="other"), gate({**command("cat", "a", "b"), "queue": "mac"}))
    folder = write_pack(PLACE / "house", root, roles={"other": role(queue="mac")})
    files = {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}
    agents = shell('echo done > "$STRETTO_NODE"')
    with team(PLACE, store, "default") as project:

        def call(operation, **arguments):
            return project.engine.call(operation, arguments, caller=PERSON)

        call("pack_upload", name="house", files=files)
        for digit, name in enumerate(("kept", "revoked")):
            with patch("secrets.token_hex", lambda size, digit=digit: str(digit) * 2 * size):
                call("token_create", name=name, kind="person", projects=["remote"])
        call("token_revoke", id="1" * 12)
        project.call("project_init", project_dir=REMOTE, workflow="house")
        project.call("iteration_start", request="Make two files.")
        project.person("run_drive", agents=agents)
        eventually(lambda: project.events("agent.ended"))
        project.person("run_drive", stop=True)
        assert project.person("run_drive", agents=agents)["waiting"] == {"mac": 1}
    shutil.rmtree(PLACE / "worker")


def cli(*words):
    subprocess.run([*STRETTO, "--data-dir", DATA, *words], check=True, cwd=PLACE)


def save_facts(name, data, store=None):
    with Engine(data, store=store, effects=False) as engine:
        found = facts(engine)
    (STORED / name).write_text(json.dumps(found, ensure_ascii=False, separators=(",", ":")) + "\n", encoding="utf-8")


def save_postgres():
    """The local projects are migrated. The remote one is made there, since a ticket is not migrated."""
    with Postgres() as postgres:
        url = postgres.new_database()
        cli("migrate", "--to", url)
        remote(url)
        save_facts("postgres-facts.json", PLACE / "server", url)
        options = ["--no-owner", "--no-privileges", "--rows-per-insert=1000"]
        dump = subprocess.run(["pg_dump", *options, url], check=True, capture_output=True, text=True).stdout
    # Without psql's own commands, any client can load it.
    lines = [line for line in dump.splitlines(keepends=True) if not line.startswith(("\\", "-- Dumped"))]
    (STORED / "postgres.sql").write_text("".join(lines), encoding="utf-8")


def save_folders():
    """As an archive, since git cannot hold a repository inside another."""

    def without_owner(entry):
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return None if Path(entry.name).name in (".cache", "__pycache__") else entry

    with tarfile.open(STORED / "folders.tar.gz", "w:gz") as archive:
        for name in ("data", "sources", "remote.git"):
            archive.add(PLACE / name, name, filter=without_owner)


def main():
    assert Path(stretto.__file__).is_relative_to(RELEASE), f"Run this with the release, installed in {RELEASE}."
    STORED.mkdir()
    PLACE.mkdir()
    os.chdir(PLACE)
    os.environ.clear()
    os.environ.update(PATH="/usr/bin:/bin", HOME=str(PLACE))
    platform.node = lambda: "sample"  # Leases name the host.
    stories = [
        dev,
        patched,
        fix,
        harmonyos,
        worktree,
        conflict,
        waiting,
        strayed,
        history,
        imported,
        agent,
        interrupted,
    ]
    for story in stories:
        with Engine(DATA) as engine:
            story(Project(engine, PLACE, story.__name__))
    (PLACE / "clone").mkdir()
    (PLACE / "clone/README").write_text("Hello.\n")
    commit(PLACE / "clone")
    git(PLACE, "clone", "--bare", "--template=", "clone", "remote.git")
    save_postgres()
    remote(f"sqlite:{DATA}/stretto.db")
    save_facts("facts.json", DATA)
    cli("backup", STORED / "backup.zip")
    save_folders()
    shutil.rmtree(PLACE)


if __name__ == "__main__":
    main()
