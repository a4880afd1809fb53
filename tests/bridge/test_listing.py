"""What a caller is offered, and what a bad server costs the others."""

import json
import threading
from pathlib import Path

import pytest

from bridge.stand_ins import StandIn
from stretto_hookspecs import Tool
from stretto_tools import listing
from support import refusal

EVERY = ["files.read_file", "files.write_file", "git.hub.get_pr", "git.hub.read_file", "sky.now"]


def sources():
    servers = {"git.hub": ["get_pr", "read_file"], "sky": ["now"]}
    return StandIn("mcp", servers), StandIn("files", {"files": ["read_file", "write_file"]})


def names(bench, **keys):
    return [tool["name"] for tool in bench.call("tool_list", bench.worker, **keys)["tools"]]


def states(reply):
    return [(server["name"], server["source"], server["state"]) for server in reply["servers"]]


@pytest.mark.parametrize(
    ("rules", "allow", "expected"),
    [
        (None, None, EVERY),
        (["*"], None, EVERY),
        ([], None, []),
        (None, [], []),
        (["git.hub.get_*", "sky"], None, ["git.hub.get_pr", "sky.now"]),
        (["git.hub"], None, ["git.hub.get_pr", "git.hub.read_file"]),
        (["mcp__git_hub__get_pr", "mcp__sky"], None, ["git.hub.get_pr", "sky.now"]),
        (["mcp__sky__*"], None, ["sky.now"]),
        (["read_file"], None, ["files.read_file"]),
        (["*.read_file"], None, ["files.read_file", "git.hub.read_file"]),
        (["files.*"], ["read_*", "sky.*"], ["files.read_file"]),
    ],
)
def test_the_list_is_what_may_be_called(open_with, rules, allow, expected):
    bench = open_with(*sources(), **({} if rules is None else {"tools": rules}))
    assert names(bench, allow=allow) == expected
    results = bench.call("tool_batch", bench.worker, calls=[{"tool": name} for name in EVERY], allow=allow)["results"]
    assert [result.get("code") for result in results] == [None if name in expected else "forbidden" for name in EVERY]


def test_some_tools_are_always_allowed(open_with):
    bench = open_with(StandIn("agent", {"agent": ["report", "other"]}, always_allowed=["report"]), tools=["sky.now"])
    assert names(bench, allow=[]) == ["agent.report"]
    assert bench.use("agent.report")["success"]


def test_a_server_that_is_out_of_reach_or_disabled_is_not_started(open_with):
    started = []
    off = StandIn("other", {"off": lambda: started.append("off")}, state="disabled")
    bench = open_with(StandIn("mcp", {"sky": lambda: started.append("sky")}), off, tools=["off.*"])
    assert names(bench) == []
    refusal("forbidden", bench.use, "sky.now")
    assert ("is disabled" in bench.use("off.t")["error"], started) == (True, [])


def test_a_source_keeps_its_own_name(open_with):
    impostor, own = StandIn("mcp", {"files": ["read_file"]}), StandIn("files", {"files": ["read_file"]})
    bench = open_with(impostor, own)
    assert states(bench.call("tool_servers")) == [("files", "files", "ready"), ("files", "mcp", "failed")]
    bench.use("files.read_file")
    assert (len(impostor.requests), len(own.requests)) == (0, 1)


def test_crashes_stay_with_their_source(open_with):
    def refuse():
        raise ConnectionError("key=hunter22")

    broken = StandIn("broken")
    broken.servers = lambda scope: 1 / 0
    bench = open_with(broken, StandIn("mcp", {"dead": refuse, "sky": ["now"]}, ["hunter22"]))
    reply = bench.call("tool_list")
    assert states(reply) == [("dead", "mcp", "failed"), ("sky", "mcp", "ready"), ("broken", "broken", "failed")]
    assert reply["servers"][0]["detail"] == "ConnectionError: key=[secret]"
    assert (bench.use("sky.now")["success"], bench.use("dead.t")["success"]) == (True, False)
    assert "ZeroDivisionError" in refusal("unknown_tool", bench.use, "broken.t").message


def test_a_silent_server_is_waited_for_once(open_with, monkeypatch):
    release, asked = threading.Event(), []

    def silent():
        asked.append(threading.current_thread())
        release.wait(60)
        return ["late"]

    monkeypatch.setattr(listing, "SHARED_SECONDS", 0.5)
    bench = open_with(StandIn("mcp", {"silent": silent, "sky": ["now"]}))
    assert states(bench.call("tool_list"))[0] == ("silent", "mcp", "failed")
    monkeypatch.setattr(listing, "SHARED_SECONDS", 60)
    assert (names(bench), len(asked)) == (["sky.now"], 1)
    release.set()
    asked[0].join()
    assert names(bench) == ["silent.late", "sky.now"]


def test_a_long_list_is_paged_and_a_huge_entry_goes_to_a_file(open_with):
    huge = Tool(name="huge", description="汉" * 9_000, input_schema={"type": "object", "title": "x" * 20_000})
    tools = [Tool(name=f"t{n}", description="word " * 100) for n in range(40)]
    bench = open_with(StandIn("mcp", {"s": [*tools[:20], huge, *tools[20:]]}))
    found, offset = [], 0
    while offset is not None:
        page = bench.call("tool_list", server="s", offset=offset)
        assert len(json.dumps(page)) < 10_000
        found, offset = found + page["tools"], page.get("nextOffset")
    assert len({tool["name"] for tool in found}) == 41
    assert json.loads(Path(found[20]["file"]).read_bytes())["inputSchema"] == huge.input_schema


def test_a_server_within_its_own_limit_has_not_failed(open_with, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(listing, "PAGED_SECONDS", 0.1)
    bench = open_with(StandIn("mcp", {"slow": lambda: release.wait(60) and ["late"]}, list_seconds=60))
    assert states(bench.call("tool_list")) == [("slow", "mcp", "connecting")]
    release.set()


def test_tools_whose_full_names_would_collide_are_both_reached(open_with):
    source = StandIn("mcp", {"a": ["b.c", "x.y"], "a.b": ["c"]}, answer=lambda asked: [asked.server, asked.tool.name])
    bench = open_with(source)
    reached = {name: bench.use(name)["data"] for name in names(bench)}
    assert reached == {"a.b%2Ec": ["a", "b.c"], "a.x.y": ["a", "x.y"], "a.b.c": ["a.b", "c"]}
    assert names(bench, allow=["a.b.*"]) == ["a.b.c"]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        *(
            (rule, ["git.hub.delete_repo"])
            for rule in ("Delete_Repo", "deleteRepo", "DELETE*", "delete_rpo", "Git.Hub.delete-repo", "*.Delete*")
        ),
        ("mcp__Git_Hub__Delete_Repo", ["git.hub.delete_repo"]),
        ("git.hub.delete_repos", ["git.hub.delete_repo"]),
        ("Git.Hub", ["git.hub.delete_repo", "git.hub.get_repo"]),
        ("Bash(rm *)", ["workspace.run_command"]),
        ("git.lab.delete_repo", []),
    ],
)
def test_ask_first_is_read_widely(open_with, rule, expected):
    servers = {"git.hub": ["delete_repo", "get_repo"]}
    bench = open_with(StandIn("mcp", servers), StandIn("workspace", {"workspace": ["run_command"]}), askFirst=[rule])
    assert [
        tool["name"] for tool in bench.call("tool_list", bench.worker)["tools"] if tool["needsApproval"]
    ] == expected
    for name in expected[:1]:
        refusal("needs_approval", bench.use, name)
