"""What keeps a task on course: feedback, limits, checkpoints and summaries."""

import socket
import subprocess
import sys

import pytest

from agent.rig import DONE, StandInTools, read, role, save, write
from agent.stand_in_models import APIS, HttpError, Reply, Stall, Use
from stretto_cli.narration import milestone
from support import eventually, goto, loop, refusal, seq, task

NOTE = {"root": task("a", outputs=["note"]), "artifacts": {"note": {}}}
LOOK = Use("list_directory")


def failure(rig):
    [ended] = rig.events("dispatch.ended")
    assert ended["data"]["status"] == "failed"
    return ended["data"]["note"]


def test_every_fault_of_an_output_is_fed_back(rig):
    schema = {"type": "object", "required": ["title", "size"]}
    pack = {**NOTE, "artifacts": {"note": {"format": "json"}}, "schemas": {"note": schema}}
    model = rig.play(save("note", "{}"), DONE, save("note", {"title": "T", "size": 1}), DONE, **pack)
    assert "title" in model.requests[1].last and "size" in model.requests[1].last
    assert "must be written" in model.requests[2].last
    assert rig.status()["status"] == "completed" and "nextAction" not in model.requests[3].last


@pytest.mark.parametrize("api", APIS)
def test_a_model_that_stops_short_is_told_twice(rig, api):
    model = rig.play("Done.", "", "Really.", script={"api": api}, **NOTE)
    assert "note must be written" in model.requests[2].last
    assert "told twice" in failure(rig)


def test_a_reply_that_was_cut_off_ends_nothing(rig):
    model = rig.play(Reply("Half", truncated=True), "Whole.")
    assert "cut off" in model.requests[1].last and rig.events("dispatch.ended")[0]["data"]["note"] == "Whole."


def test_calls_that_cannot_be_made_are_told_and_lead_back_to_the_plan(rig):
    plan = Use("update_plan", {"steps": [{"title": "Read it", "status": "active"}]})
    model = rig.play(plan, Use("read_file", "{nonsense"), Use("read_fil"), Use("read_file", {"file": "a"}), DONE)
    _, unreadable, unknown, invalid = model.requests[4].results
    assert "JSON" in unreadable and "Among yours: read_file" in unknown and "path" in invalid
    assert "Go back to the plan" in model.requests[4].last and "- [active] Read it" in model.requests[4].last


def test_a_cycle_of_two_gets_one_warning_and_then_a_stop(rig):
    model = rig.play(*[LOOK, Use("get_connections")] * 2, LOOK)
    assert "a cycle of 2 steps" in model.requests[4].last
    assert "after a warning" in failure(rig) and rig.entries("error")[0]["code"] == "loop_detected"


def test_a_warning_that_is_heeded_stops_nothing(rig):
    rig.play(LOOK, LOOK, LOOK, write("a"), DONE)
    assert [note["reason"] for note in rig.entries("note")] == ["loop"] and rig.status()["status"] == "completed"


def test_the_same_call_with_new_results_is_no_loop(rig):
    def look(asked):
        (rig.source / str(len(asked.results))).touch()
        return LOOK

    rig.play(look, look, look, look, DONE)
    assert rig.entries("note") == []


@pytest.mark.parametrize(("options", "asked"), [({"maxSteps": 2}, 2), ({"maxTokens": 300}, 3)])
def test_limits_hold(rig, options, asked):
    model = rig.play(script={"always": lambda asked: write(f"{len(asked.results)}")}, options=options)
    assert len(model.requests) == asked and next(iter(options)) in failure(rig)


def test_a_limit_that_is_no_number_is_named(rig):
    rig.start(task("a"))
    assert '"maxSteps"' in rig.drive(maxSteps="many")[0]


def test_a_budget_holds_and_a_larger_one_goes_on(rig):
    model = rig.script(write("a"), write("b"), DONE, prices={"input": 1000, "output": 0})
    rig.start(task("a"))
    assert "budget" in rig.drive(budget=0.15)[0] and len(model.requests) == 2
    assert rig.drive(budget=0.25) == [] and rig.status()["status"] == "completed"
    assert sum(event["data"]["usage"]["cost_usd"] for event in rig.events("agent.ended")) == pytest.approx(0.3)


def test_a_budget_needs_prices(rig):
    rig.script(write("a"))
    rig.start(task("a"))
    assert "Give it its prices" in rig.drive(budget=1)[0]


def test_a_model_that_is_missing_or_down_costs_no_retry(rig):
    rig.start(task("a"))
    assert "stretto model set" in rig.drive()[0]
    model = rig.script(write("a"), HttpError(503), DONE, settings={"max_retries": 0})
    assert "503" in rig.drive()[0] and rig.events("dispatch.ended") == []
    model.steps.insert(0, Stall())
    with rig.engine.drive("p", agents={"*": {"agent": "builtin"}}):
        eventually(lambda: len(model.requests) == 3)
        assert rig.ask("run_trace")["steps"][0]["error"] is None
    assert rig.drive() == [] and len(model.requests[3].results) == 1
    assert rig.audited() == [("workspace.write_file", "success"), ("agent.dispatch_report", "success")]


def test_a_stopped_run_hangs_up_and_carries_on_later(rig):
    model = rig.script(write("a"), Stall(), DONE)
    rig.start(task("a"))
    with rig.engine.drive("p", agents={"*": {"agent": "builtin"}}):
        eventually(lambda: len(model.requests) == 2)
        assert rig.ask("conversation_list")["conversations"][0]["status"] == "running"
    assert model.hung_up.wait(10) and rig.drive() == []
    assert [entry["status"] for entry in rig.entries("done")] == ["cancelled", "completed"]


def test_a_launch_that_was_replaced_runs_no_more_tools(rig):
    def replaced(asked):
        rig.engine.journal("agent/dispatch-001", "p").append(("resumed", {}))
        return write("late")

    rig.script(replaced)
    rig.start(task("a"))
    assert "Someone else" in rig.drive()[0]
    assert rig.audited() == [] and rig.entries()[-1]["type"] == "resumed"


def test_a_large_result_goes_to_a_file(rig):
    (rig.source / "big").write_text("".join(f"line {number}\n" for number in range(1000)))

    def read_on(asked):
        return Use("read_result", {"id": asked.last.split('with id "')[1][:16], "offset": 3000})

    model = rig.play(read("big"), read_on, Use("read_result", {"id": "../../x"}), DONE, script={"contextWindow": 6000})
    short, more, refused = model.requests[3].results
    assert len(short) < 2500 and "line 500" not in short and "line 500" in more and "No result" in refused
    [stored] = (rig.data / "p/iter-1/results").iterdir()
    assert "line 500" in stored.read_text()


@pytest.mark.parametrize("api", APIS)
def test_a_long_history_is_summarised_and_the_task_kept(rig, api):
    full = Reply(calls=[write("c")], usage=(3500, 10))
    steps = write("a", "first " * 500), write("b", "second " * 500), full, "I wrote a and b.", Stall()
    model = rig.script(*steps, DONE, api=api, contextWindow=4000)
    rig.start(task("a", brief="Write three files."))
    with rig.engine.drive("p", agents={"*": {"agent": "builtin"}}):
        eventually(lambda: len(model.requests) == 5)
    assert rig.drive() == []
    summarising, live, resumed = model.requests[3:]
    assert "first first" in summarising.last and not summarising.tools
    assert "Write three files." in live.text and "I wrote a and b." in live.text
    assert [arguments["path"] for _, arguments in live.calls] == ["c"] and resumed.turns == live.turns
    assert rig.events("agent.ended")[0]["data"]["usage"]["input_tokens"] == 3800


def test_an_endpoint_that_finds_it_too_long_gets_a_summary(rig):
    too_long = HttpError(400, "prompt is too long")
    model = rig.play(write("a", "word " * 4000), too_long, too_long, "I wrote a.", DONE)
    assert len(model.requests[3].last) < len(model.requests[2].last) and model.requests[4].calls == []


def test_a_task_that_cannot_fit_is_blocked(rig):
    rig.script(HttpError(400, "prompt is too long"))
    rig.start(task("a"))
    assert "too long" in rig.drive()[0]


def test_it_can_send_work_back(rig):
    back = Use("dispatch_report", {"status": "back", "note": "The test is wrong."})
    model = rig.play(DONE, back, DONE, DONE, root=seq("a", task("b", sendBack=goto("a", 1))))
    assert "The test is wrong." in model.requests[2].last and rig.status()["status"] == "completed"


def test_a_persistent_role_keeps_its_conversation(rig):
    roles = {"dev": role(session="persistent")}
    model = rig.play([DONE, write("late")], write("b"), DONE, DONE, root=seq("a", "b", "c"), roles=roles)
    assert [arguments.get("path") for _, arguments in model.requests[3].calls] == [None, "late", "b", None]
    assert [event["data"]["usage"]["input_tokens"] for event in rig.events("agent.ended")] == [100, 200, 100]
    assert not (rig.source / "late").exists()


def test_a_roles_tools_bind_it_but_let_it_finish(rig):
    steps = Use("workspace.write_file", {"path": "a", "content": "x"}), Use("loop_done", {"node_id": "loop"})
    pack = {**NOTE, "root": loop(3, NOTE["root"]), "roles": {"dev": role(tools=["workspace.read_file"])}}
    model = rig.play(*steps, save("note", "Read."), DONE, **pack)
    assert model.requests[0].tool("read_file") and not {"write_file", "remember"} & set(model.requests[0].tools)
    assert not (rig.source / "a").exists() and rig.status()["status"] == "completed"


def test_a_server_that_missed_the_first_listing_is_asked_again(rig):
    class Late(StandInTools):
        asked = 0

        def tools(self, request):
            self.asked += 1
            if self.asked == 1:
                raise TimeoutError("It is still starting.")
            return super().tools(request)

    rig.reopen(plugins=[Late("host", {"host": ["greet"]})])
    assert rig.play(DONE).requests[0].tool("greet")


def test_every_tool_has_a_name_of_its_own_on_the_wire(rig):
    servers = {"1 db": ["查询", "删除", "x" * 80], "a": ["b__c", "read_file"], "a__b": ["c"]}
    sources = [StandInTools("mcp", servers), StandInTools("host", {"host": ["ask_human", "greet"]})]
    rig.reopen(plugins=sources, installed=["agent", "models", "tools"])
    own = {tool["name"][6:] for tool in rig.engine.call("tool_list", {"server": "agent"}, paged=False)["tools"]}

    def call_all(asked):
        names = [name for name in asked.tools if "__" in name or name == "greet"]
        assert own <= set(asked.tools) and {"a__read_file", "host__ask_human"} <= set(names)
        return [Use(name) for name in names]

    results = rig.play(call_all, DONE).requests[1].results
    expected = [f"{server}.{tool}" for server, tools in servers.items() for tool in tools]
    assert sorted(results) == sorted(f"{name} ran for: agent" for name in [*expected, "host.ask_human", "host.greet"])


def test_changes_outside_its_bounds_are_told_and_then_put_to_the_person(rig):
    def meanwhile(asked):
        (rig.source / "stray").touch()
        return "Done."

    model = rig.play(meanwhile, "That was not me.", roles={"dev": role(writes=["docs/**"])})
    assert "stray" in model.requests[1].last
    rig.person("request_confirm", request_id=rig.request()["id"])
    assert rig.drive() == [] and rig.status()["status"] == "completed"


def test_only_a_person_reads_a_conversation(rig):
    rig.play(DONE)
    refusal("needs_person", rig.call, "conversation_read", conversation_id="dispatch-001")
    refusal("unknown_conversation", rig.ask, "conversation_read", conversation_id="dispatch-009")


def test_opening_an_engine_imports_no_model_library():
    code = "import sys, stretto; e = stretto.Engine(); e.adapters['builtin']; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pydantic_ai", "openai", "anthropic", "starlette", "stretto_agent.loop"} & set(modules)


@pytest.mark.parametrize("trouble", [HttpError(500), Stall(), "refused"])
def test_a_model_in_trouble_is_reported_and_parks_the_run(rig, trouble):
    settings = {"max_retries": 1, **({"timeout": 0.3} if isinstance(trouble, Stall) else {})}
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = {"baseUrl": f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"} if trouble == "refused" else {}
        rig.script(always=trouble, settings=settings, **address)
        rig.start(task("a", onFailed=goto("a", 2)))
        assert "tried 2 times" in rig.drive()[0]
    assert rig.events("dispatch.ended") == [] and rig.retries("a") == 0
    [entry], [event] = rig.entries("waiting"), rig.events("agent/waiting")
    assert entry["text"].startswith("Try 2 follows") and entry["text"][:100] in milestone(event).text


def test_a_call_that_may_have_run_is_not_repeated_by_the_model_or_the_next_dispatch(rig):
    class Bank(StandInTools):
        payments = 0

        def call(self, request):
            self.payments += 1
            raise ConnectionResetError

    rig.reopen(plugins=[bank := Bank("bank", {"bank": ["pay"]})], installed=["agent", "models", "tools"])
    failed = Use("dispatch_report", {"status": "failed", "note": "No answer."})
    rig.play(Use("pay"), failed, Use("pay", {"again": True}), root=task("a", onFailed=goto("a", 2)))
    assert "may have run" in rig.request()["summary"] and bank.payments == 1


def test_a_task_does_not_go_on_without_a_server_that_its_role_names(rig):
    model = rig.script(DONE)
    (rig.data / "mcp.json").write_text('{"db": {"command": "no-such-program"}}')
    rig.start(task("a"), roles={"dev": role(tools=["db.query"])})
    assert "cannot start" in rig.drive()[0] and model.requests == []
