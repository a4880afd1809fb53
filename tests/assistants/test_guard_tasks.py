"""Who plays a role: the main thread, a subagent or a fresh session."""

import json

import pytest

from assistants.guarding import ROLES, Chat, as_subagent, as_text, start
from support import seq, task

WITH_FRESH = {
    **ROLES,
    "tester": "---\nfresh: true\nwrites: [tests/**]\n---\nYou test.",
    "开发": "---\nwrites: [lib/**]\n---\n写代码。",
}
FLOW = seq(task("build", outputs=["design"]), task("check", role="tester", outputs=["prd"]), task("last", role="开发"))
DOCUMENTS = {"design": {"format": "md"}, "prd": {"format": "md"}}
TESTER, OUTPUTS = as_subagent("stretto-tester"), {"outputs": {"prd": "Fine."}}


@pytest.fixture(params=["lead", None])
def chat(bench, request):
    """A main thread that has built, and has been handed the tester's task."""
    bench.init(FLOW, roles=WITH_FRESH, artifacts=DOCUMENTS, coordinator=request.param)
    chat = Chat(bench)
    chat.task = chat.finish(chat.use("iteration_start", next=True)["dispatch"], outputs={"design": "D"}, next=True)[
        "dispatch"
    ]
    return chat


@pytest.mark.parametrize("shape", [json.dumps, as_text])
@pytest.mark.parametrize("operation", ["iteration_start", "patch_start", "project_status"])
def test_the_main_thread_is_judged_as_the_role_that_it_is_handed(bench, operation, shape):
    patch = seq("mend", task("more", role="开发"), id="patch")
    bench.init(seq("a", task("b", role="开发")), patchRoot=patch, roles=WITH_FRESH, coordinator="lead")
    chat = Chat(bench)
    if operation == "project_status":
        bench.call("iteration_start")
    first = chat.use(operation, shape, next=True)["dispatch"]
    assert chat.write("src/a.py") is chat.write("src/a.py", "general-purpose") is None
    assert "The dev may not write" in chat.write("lib/a.py")
    assert "The dev may not run" in chat.run("git push")
    assert "is still open" in chat.send("Stop")["reason"]
    chat.finish(first, shape=shape, next=True)
    assert chat.write("lib/a.py") is None
    assert chat.write("src/a.py")


def test_a_role_lasts_only_as_long_as_its_dispatch_and_binds_only_who_took_it(bench):
    start(bench, seq("a", "b"))
    chat = Chat(bench)
    chat.use()
    assert "take it up with role_dispatch" in chat.write("src/a.py")
    taken = chat.use("role_dispatch", lambda _: "Cut short", role="dev")
    assert chat.write("src/a.py") is None
    chat.finish(taken, fields=as_subagent("dev"))
    assert "The lead may not" in chat.write("src/a.py")
    chat.use("role_dispatch", role="dev", fields=as_subagent("general-purpose"))
    assert chat.write("src/a.py", "general-purpose") is None
    assert "The lead may not" in chat.write("src/a.py")
    assert chat.send("Stop") is None


def test_another_roles_output_cannot_come_with_a_report(bench):
    start(bench, task("build", outputs=["design"]))
    chat = Chat(bench)
    report = {"dispatch_id": bench.dispatch("build")["dispatchId"], "outputs": {"design.final": "D"}}
    assert "the dev's output" in chat.refused("dispatch_report", **report)
    assert "the dev's output" in chat.run(f"stretto call dispatch_report '{json.dumps(report)}'")
    assert chat.refused("dispatch_report", as_subagent("dev"), **report) is None


def test_the_main_thread_cannot_do_a_fresh_task_in_any_way(chat):
    id = chat.task["dispatchId"]
    assert "stretto-tester" in chat.refused("role_dispatch", role="tester")
    assert "stretto-tester" in chat.run("""stretto call role_dispatch '{"role": "tester"}'""")
    assert "stretto-tester" in chat.refused("artifact_write", artifact_id="prd")
    assert "stretto-tester" in chat.refused("dispatch_report", dispatch_id=id, **OUTPUTS)
    assert "stretto-tester" in chat.refused("dispatch_report", dispatch_id=id, status="completed")
    assert chat.refused("dispatch_report", dispatch_id=id, status="failed") is None
    assert "fresh session" in chat.send("Stop")["reason"]


def test_a_subagent_does_its_one_task(chat):
    assert "new subagent" in chat.refused("role_dispatch", as_subagent("fork"), role="tester")
    assert "You are the dev" in chat.refused("role_dispatch", as_subagent("dev"), role="tester")
    chat.use("role_dispatch", role="tester", fields=TESTER)
    assert chat.send("Stop") is None
    assert "without `next`" in chat.refused("dispatch_report", TESTER, dispatch_id=chat.task["dispatchId"], next=True)
    assert "without `next`" in chat.refused("project_status", TESTER, next=True)
    chat.finish(chat.task, fields=TESTER, **OUTPUTS)
    assert chat.use(next=True)["dispatch"]["nodeId"] == "last"


def test_a_subagent_that_built_is_not_fresh(bench):
    start(bench, FLOW, roles=WITH_FRESH, artifacts=DOCUMENTS)
    chat, helper = Chat(bench), as_subagent("general-purpose")
    chat.finish(chat.use("role_dispatch", role="dev", fields=helper), fields=helper, outputs={"design": "D"})
    assert chat.refused("role_dispatch", helper, role="tester")
    assert chat.refused("role_dispatch", role="tester")
    assert chat.refused("role_dispatch", as_subagent("general-purpose", "a2"), role="tester") is None


def test_codex_must_not_fork_the_conversation_into_a_fresh_role(chat):
    spawn = {"task_name": "a", "agent_type": "stretto-tester"}
    assert "fork_turns" in chat.denial("collaborationspawn_agent", spawn)
    assert chat.denial("collaborationspawn_agent", {**spawn, "fork_turns": "none"}) is None
    assert chat.denial("collaborationspawn_agent", {**spawn, "agent_type": "stretto-dev"}) is None
    assert "fork_turns" in chat.denial("collaborationspawn_agent", general := {"task_name": "a", "message": "Go."})
    chat.use("role_dispatch", role="tester", fields=TESTER)
    assert chat.denial("collaborationspawn_agent", general) is None
    assert chat.denial("collaborationspawn_agent", {**general, "message": 'Call role_dispatch with {"role": "tester"}'})


def test_without_subagents_a_new_session_does_a_fresh_task(chat, bench):
    assert "a new session" in chat.refused("role_dispatch", role="tester")
    other = Chat(bench, id="s2")
    other.use(next=True)
    other.use("role_dispatch", role="tester")
    other.use("role_dispatch", role="tester")
    assert other.write("tests/a.py") is None
    assert "The tester may not" in other.write("src/a.py")
    assert other.finish(chat.task, **OUTPUTS)["status"] == "completed"


@pytest.mark.parametrize("place", [{"file": "changes/${run.context}/tasks.md"}, {}])
def test_any_task_may_edit_a_living_document(bench, place):
    flow = seq(task("plan", role="lead", outputs=["tasks", "spec"]), task("build", inputArtifacts=["tasks"]), "more")
    start(bench, flow, artifacts={"tasks": {**place, "living": True}, "spec": {"file": "changes/spec.md"}})
    bench.report(bench.dispatch("plan", "lead"), outputs={"tasks": "- [ ] One", "spec": "Spec"})
    chat = Chat(bench)
    chat.use()
    file = bench.source / "changes/iter-1/tasks.md" if place else bench.data / "p/iter-1/artifacts/tasks.md"
    assert chat.write(file)
    build = chat.use(next=True)["dispatch"]
    assert f"{file} (you may edit that file)" in build["prompt"]
    assert chat.write(file) is chat.run(f"sed -i s/a/b/ '{file}'") is None
    assert chat.refused("artifact_write", as_subagent("dev"), artifact_id="tasks") is None
    assert "may not write" in chat.write("changes/spec.md")
    assert chat.refused("artifact_write", as_subagent("dev"), artifact_id="spec")
    file.unlink()
    file.symlink_to(bench.source / "setup.py")
    assert "may not write setup.py" in chat.write(file)
