"""Which runs wait to be shipped."""

from git.changing import do, edited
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


def test_a_shipped_run_does_not_wait_when_its_files_are_edited_again(repo, monkeypatch):
    repo.init(seq("build", gate({"type": "code_approved", "above": 99})))
    git(repo.source, "config", "user.name", "A")
    git(repo.source, "config", "user.email", "a@example.com")
    for number in (1, 2, 3):
        repo.call("iteration_start", request="An edit")
        do(repo, "build", {"app.py": edited(number)})
        assert repo.settled()["type"] == "completed"
        if number < 3:
            repo.person("run_ship")
    # The board asks at each refresh, so the folder is not read.
    monkeypatch.delattr("stretto_git.source_tree.object_ids")
    assert repo.engine.call("ship_list")["runs"] == [{"project": "p", "context": "iter-3"}]
    git(repo.source, "checkout", "app.py")
    assert repo.engine.call("ship_list")["runs"] == []
