"""What a program that draws a run is told."""

from stretto_hookspecs import Adapter, AgentResult, Usage
from support import each, exists, gate, goto, par, refusal, seq, task


def test_the_graph_has_edges_and_remembers_why_a_gate_failed(bench):
    root = seq(par("a", task("b", needs=["a"])), gate(exists("x"), fail=goto("b", 1)))
    bench.start(root, artifacts={"x": {}})
    bench.ok("a")
    bench.ok("b")
    nodes = {node["id"]: node for node in bench.call("run_graph")["nodes"]}
    assert [nodes["b"][key] for key in ("parent", "slot", "needs", "retryCount")] == ["par", "child", ["a"], 1]
    assert (nodes["gate"]["status"], nodes["gate"]["goto"]) == ("pending", ["b"])
    assert '"x" has not been written' in nodes["gate"]["lastFailure"]


def test_a_node_tells_of_all_its_attempts_to_a_person_alone(bench):
    class FailsOnce(Adapter):
        name = "fails-once"

        def launch(self, request):
            status = "failed" if request.task["attempt"] == 1 else "completed"
            return AgentResult(status=status, log=f"Attempt {request.task['attempt']}", usage=Usage(cost_usd=0.25))

    bench.start(seq(task("a", brief="Mind the gap.", onFailed=goto("a", 1)), "b"))
    with bench.engine.drive("p", agents={"*": {"agent": FailsOnce()}}) as driver:
        assert driver.wait(20)
    bench.reopen()
    node = bench.person("node_read", node_id="a")
    assert [(entry["status"], entry["agent"]) for entry in node["dispatches"]] == [
        ("completed", "fails-once"),
        ("failed", "fails-once"),
    ]
    assert (node["usage"], node["log"], "Mind the gap." in node["prompt"]) == ({"costUsd": 0.5}, "Attempt 2", True)
    assert bench.person("node_read", node_id="main")["usage"] == {"costUsd": 0.75}
    refusal("needs_person", bench.call, "node_read", node_id="a")


def test_a_prompt_stays_as_it_was_handed_over_but_for_what_is_erased(bench):
    bench.start(seq(task("a", outputs=["x"]), task("b", inputArtifacts=["x"]), "c"), artifacts={"x": {}})
    bench.ok("a", x="The first words.")
    bench.report(sent := bench.dispatch("b"))
    bench.person("config_set", key="commands.test", value=["later"])
    bench.person("run_rewind", node_id="a", comment="Other words.")
    bench.ok("a", x="The second words.")
    assert bench.person("node_read", node_id="b")["prompt"] == sent["prompt"]
    bench.person("content_erase", artifact_id="x", revision=1)
    assert "The first words." not in bench.person("node_read", node_id="b")["prompt"]


def test_a_rewind_keeps_the_attempts_and_no_failure_that_was_mended(bench):
    root = seq(
        task("plan", outputs=["plan"]), each("plan.parts", "part"), "fix", gate(exists("x"), fail=goto("fix", 1))
    )
    bench.start(root, artifacts={"plan": {"format": "json"}, "x": {}})
    bench.ok("plan", plan={"parts": [1]})
    [part] = bench.ready()
    bench.ok(part)
    bench.ok("fix")
    assert bench.ok("fix", x="Here.")["type"] == "completed"
    bench.person("run_rewind", node_id="plan")
    bench.ok("plan", plan={"parts": [1]})
    bench.ok(part)
    assert len(bench.person("node_read", node_id=part)["dispatches"]) == 2
    assert not any("lastFailure" in node for node in bench.call("run_graph")["nodes"])
