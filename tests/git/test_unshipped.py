"""Which runs wait to be shipped."""

from support import gate, git, seq


def test_a_run_waits_though_a_later_one_has_used_its_folder(bench):
    def run(name):
        bench.call("iteration_start", request=name)
        dispatch = bench.dispatch("build")
        (bench.source / name).write_text(dispatch["dispatchId"])
        bench.report(dispatch)
        assert bench.settled()["type"] == "completed"
        return {one["context"] for one in bench.engine.call("ship_list")["runs"]}

    bench.init(seq("build", gate({"type": "code_approved", "above": 9})))
    for words in (["init"], ["commit", "--allow-empty", "-m", "Start"]):
        git(bench.source, *words)
    assert (run("a"), run("b")) == ({"iter-1"}, {"iter-1", "iter-2"})
    for words in (["add", "a"], ["commit", "-m", "By hand"]):
        git(bench.source, *words)
    assert run("a") == {"iter-2", "iter-3"}
