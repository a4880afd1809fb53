from mcp_plugin.clients import LEGACY, MODERN, serve
from stretto_mcp.worker import find_worker
from support import par, refusal, seq, task

ARTIFACTS = {"mine": {"format": "md"}, "theirs": {"format": "md"}}


def test_a_worker_does_its_task_and_nothing_else(bench):
    bench.start(par(task("a", outputs=["mine"]), task("b", outputs=["theirs"])), artifacts=ARTIFACTS)
    own, other = bench.dispatch("a")["dispatchId"], bench.dispatch("b")["dispatchId"]
    (bench.source / "inner").mkdir()

    with serve(MODERN, "--dispatch", own, cwd=bench.source / "inner") as worker:
        tools = worker.tools()
        assert set(tools) == {
            *("project_status", "role_dispatch", "dispatch_report", "loop_done"),
            *("artifact_write", "artifact_read", "artifact_schema", "command_propose"),
        }
        assert "required" not in tools["dispatch_report"].input_schema
        assert worker.call("role_dispatch")["nodeId"] == "a"
        worker.refusal("forbidden", "artifact_write", artifact_id="theirs", content="Not mine.")
        worker.refusal("forbidden", "dispatch_report", dispatch_id=other, status="failed")
        worker.refusal("forbidden", "project_status", project_name="another")
        worker.refusal("unknown_tool", "artifact_approve", artifact_id="mine", approved=True)
        worker.call("artifact_write", project_name=None, artifact_id="mine", content="Done.")
        worker.call("dispatch_report", status="completed")

    assert bench.statuses("a", "b") == ["completed", "active"]
    assert own in [event["caller"].get("dispatch") for event in bench.events()]


def test_the_worker_of_an_ended_dispatch_is_told_so(bench, monkeypatch):
    bench.start(seq("a", "b"))
    dispatch = bench.dispatch("a")
    bench.report(dispatch)
    monkeypatch.setenv("STRETTO_PROJECT", "p")

    with serve(LEGACY, "--dispatch", dispatch["dispatchId"]) as worker:
        worker.refusal("dispatch_ended", "role_dispatch")

    assert bench.ready() == ["b"]


def test_a_project_without_a_run_has_no_worker(bench):
    bench.init(seq("a"))
    refusal("unknown_dispatch", find_worker, bench.engine, "dispatch-001", "p")


def test_a_launched_agents_own_server_is_still_its_workers(bench, monkeypatch):
    bench.start("a")
    dispatch = bench.dispatch("a")["dispatchId"]
    assert find_worker(bench.engine, dispatch, None).caller.project == "p"
    monkeypatch.setenv("STRETTO_PROJECT", "p")
    monkeypatch.setenv("STRETTO_DISPATCH", dispatch)
    with serve(MODERN) as worker:
        worker.refusal("unknown_tool", "patch_start")
