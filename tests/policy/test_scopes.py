"""Where work is done, and under which rules."""

from pathlib import Path

from stretto import Caller
from support import refusal, task


def test_a_scope_is_the_workers_own_whatever_it_asks_for(bench):
    roles = {"dev": "---\ntools: [a.*]\naskFirst: [a.rm]\n---\nCode.", "boss": "Rule."}
    bench.init(task("a"), roles=roles)
    assert bench.call("work_scope", role="dev")["policy"]["askFirst"] == ["a.rm"]
    assert [role["id"] for role in bench.call("role_list")["roles"]] == ["boss", "dev"]
    bench.call("iteration_start")
    dispatch = bench.dispatch("a")
    worker = Caller.worker("p", dispatch["dispatchId"])
    scope = bench.call("work_scope", worker, role="boss")
    assert (scope["role"], scope["policy"]["tools"], scope["dir"]) == ("dev", ["a.*"], str(bench.source))
    bench.report(dispatch)
    refusal("dispatch_ended", bench.call, "work_scope", worker)


def test_outside_a_task_a_remote_project_has_an_empty_folder_that_goes_with_the_engine(bench):
    bench.pack(task("a"))
    bench.person("project_init", project_dir="https://example.invalid/p.git", workflow="flow")
    folder = Path(bench.call("work_scope")["dir"])
    assert list(folder.iterdir()) == [] and bench.call("work_scope")["dir"] == str(folder)
    bench.reopen()
    assert not folder.exists()
