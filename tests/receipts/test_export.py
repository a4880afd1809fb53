"""What a receipt holds, and what it must not."""

import json
import re
import sqlite3
import sys
from contextlib import closing
from hashlib import sha256
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from stretto import Caller
from stretto_hookspecs import Adapter, AgentResult, Usage, hookimpl
from support import approved, eventually, field, gate, goto, refusal, seq, task

PYTHON = f"…/{Path(sys.executable).name}"


def command(*words, code="pass"):
    return {"type": "command", "run": [sys.executable, "-Sc", code, *words]}


def rows(entries, *keys):
    return [tuple(entry[key] for key in keys) for entry in entries]


class StandInAgent(Adapter):
    name = "stand-in"

    def launch(self, request):
        return AgentResult(usage=Usage(cost_usd=0.1 if request.node_id == "a" else 0.2))

    @hookimpl
    def stretto_adapters(self):
        return [self]


def test_it_lists_the_evidence(finished, receipt):
    summary, events = receipt()["summary"], finished.events()
    tree = finished.call("source_hash")["tree"]
    assert (summary["status"], summary["request"]) == ("completed", "Build it.")
    assert summary["packs"] == [finished.events("run.started")[0]["data"]["pack"]]
    assert rows(summary["revisions"], "artifact", "revision", "sha256") == [("plan", 1, sha256(b"A plan.").hexdigest())]
    assert rows(summary["verdicts"], "verdict", "by", "channel", "comment") == [
        ("approved", "reviewer", "api", "好 🎼")
    ]
    assert rows(summary["checks"], "node", "argv", "exitCode", "tree") == [("tests", [PYTHON, "-Sc", "pass"], 0, tree)]
    assert rows(summary["dispatches"], "node", "status") == [("write", "completed"), ("build", "completed")]
    assert summary["source"] == {"tree": tree, "notSource": ["docs/"], "treeFormat": 2}
    own = [event["seq"] for event in events if event["context"] == "iter-1"]
    assert [event["seq"] for event in receipt()["events"]] == own
    assert summary["chain"] == {"events": len(own), "head": receipt()["events"][-1]["hash"], "masked": 0}


def test_a_rewound_run_keeps_its_first_attempt_with_agent_model_and_cost(bench, receipt, check):
    bench.reopen(plugins=[StandInAgent()])
    bench.start(seq("a", "b"))
    for model in ("small", "large"):
        with bench.engine.drive("p", agents={"*": {"agent": "stand-in", "model": model}}) as driver:
            assert driver.wait(60)
        if model == "small":
            bench.person("run_rewind", node_id="b", comment="Try a larger one.")
            assert "iter-1 of p is still open" in check(receipt(), status=1)
    summary = receipt()["summary"]
    assert rows(summary["dispatches"], "attempt", "node", "agent", "model", "costUsd") == [
        (1, "a", "stand-in", "small", 0.1),
        (1, "b", "stand-in", "small", 0.2),
        (2, "b", "stand-in", "large", 0.2),
    ]
    assert (summary["costUsd"], rows(summary["rewinds"], "node", "by")) == (0.5, [("b", "reviewer")])
    check(receipt())


def test_waivers_relayed_verdicts_and_kept_amendments_are_listed_and_can_be_refused(bench, receipt, check):
    hopeless = gate(field("x", "ok", "eq", False), id="hopeless", fail=goto("hopeless", 0, "help"))
    root = seq(task("write", outputs=["x"]), gate(approved("x")), hopeless, "last")
    artifacts = {"x": {"format": "json", "review": True}}
    bench.start(root, artifacts=artifacts, floatingNodes=[task("help")], overrides={"approvals": "relay"})
    bench.ok("write", x={"ok": True})
    bench.call("artifact_approve", artifact_id="x", approved=True)
    bench.ok("help")
    bench.decide("skip", comment="Known.")
    bench.write("x", {"ok": True, "more": 1})
    bench.approve("x", keep=True)
    bench.ok("last")
    summary = receipt()["summary"]
    assert rows(summary["waivers"], "node", "by", "comment") == [("hopeless", "reviewer", "Known.")]
    assert rows(summary["relayedVerdicts"], "artifact", "revision", "by") == [("x", 1, None)]
    assert rows(summary["keptAmendments"], "artifact", "revision", "by") == [("x", 2, "reviewer")]
    assert re.search(r"note +Waived: hopeless", check(receipt()))
    assert re.findall("FAILED +(.*)", check(receipt(), "--no-waivers", status=1)) == ["Waived: hopeless."]
    refused = check(receipt(), "--no-relayed", status=1)
    assert re.findall("FAILED +(.*)", refused) == ["Verdicts that an agent relayed: x revision 1."]


def test_what_was_imported_shows_as_imported(bench, receipt, check):
    bench.pack(seq(task("write", outputs=["x"]), gate(approved("x")), "left"), artifacts={"x": {"review": True}})
    run = {
        "kind": "iteration",
        "number": 1,
        "pack": "flow",
        "status": "completed",
        "nodes": {"write": {"done": True}, "gate": {"branch": "pass"}},
        "artifacts": [{"id": "x", "content": "Old.", "verdict": "approved"}],
        "dispatches": [{"id": "d-1", "role": "dev", "node_id": "write", "status": "completed"}],
    }
    bench.person("project_import", project_dir=str(bench.source), workflow="flow", origin="there", runs=[run])
    summary = receipt()["summary"]
    assert rows(summary["importedVerdicts"], "artifact", "by", "channel") == [("x", None, "imported")]
    assert (rows(summary["revisions"], "origin"), rows(summary["dispatches"], "imported")) == (
        [("imported",)],
        [(True,)],
    )
    assert rows(summary["waivers"], "node", "channel") == [("left", "imported")]
    assert "**0** approvals by a person" in receipt("md")
    assert re.search("FAILED +Verdicts that were imported: x revision 1", check(receipt(), "--no-relayed", status=1))


def test_other_runs_are_left_out_and_later_ones_change_nothing(finished, receipt, check):
    first = receipt()
    finished.call("issue_create", title="An embarrassing bug")
    finished.call("iteration_start", request="Something else.")
    finished.person("config_set", key="review", value=False)
    second = receipt("json")
    assert receipt(context="iter-1") == first
    assert [word for word in ("embarrassing", "Build it", "🎼") if word in second] == []
    assert [event["context"] for event in json.loads(second)["events"]].count("iter-1") == 0
    finished.ok("write", plan="Unread.")
    said = check(receipt(), status=1)
    assert re.search("ok +Its hash, its summary and its chain", said)
    assert "Review was switched off for: every artifact." in said


def test_a_check_that_must_fail_or_passed_on_earlier_code_does_not_vouch(bench, receipt, check):
    fails = {"type": "not", "condition": command(code="exit(3)")}
    root = seq(
        gate({**command("old"), "recheck": False}, id="early"), "a", gate(command("new")), "b", gate(fails, id="red")
    )
    bench.start(root)
    for id in ("a", "b"):
        eventually(lambda id=id: bench.ready() == [id])
        (bench.source / id).write_text(id)
        bench.ok(id)
    assert bench.settled()["type"] == "completed"
    said = check(receipt(), "--repo", bench.source)
    assert re.search(r"checks ran on: \S+ -Sc pass new\.", said)
    assert re.search(r"Passed on earlier code only: \S+ -Sc pass old\.", said)
    assert "failed, as required" in receipt("md")


@pytest.mark.parametrize("format", ["json", "md", "html"])
def test_secrets_stay_out(bench, receipt, check, monkeypatch, format):
    monkeypatch.setenv("DEPLOY_TOKEN", "from-the-hush-environment")
    monkeypatch.setenv("ODD_PASSWORD", "completed")
    words = [
        "--token",
        "hush-1",
        "--api-key=hush-2",
        "postgres://me:hush-3@db/x",
        "DB_PASSWORD=hush-4",
        "--keep",
        "this",
    ]
    roles = {
        "dev": {"with": {"env": {"SERVICE_KEY": "hush-five-5"}, "headers": {"Authorization": "Bearer hush-six-6"}}}
    }
    bench.start(seq("a", gate(command(*words))), overrides={"roles": roles})
    note = (
        "Used from-the-hush-environment, hush-five-5, hush-six-6, ghp_hush0123456789abcdefghij, "
        '{"password": "hush 7"}, curl --password hush-8 and\n'
        "-----BEGIN RSA PRIVATE KEY-----\nhush\n-----END RSA PRIVATE KEY-----\nThe token: expired."
    )
    bench.report(bench.dispatch("a"), note=note)
    assert bench.settled()["type"] == "completed"
    text = receipt(format)
    assert (re.findall(".{20}hush.{20}", text), "hush" in text, "--token" in text) == ([], False, True)
    assert "The token: expired." in receipt("json")
    assert "Secrets were masked in 4 events" in check(receipt(), "--repo", bench.source)


def test_a_secret_cannot_be_guessed_against_the_hashes(bench, receipt, check):
    bench.start(seq("a", gate(command("--password", "hunter2"))))
    bench.ok("a")
    assert bench.settled()["type"] == "completed"
    stored = bench.engine.call("event_list", {"project_name": "p", "limit": 1000}, paged=False)["events"]
    first = next(at for at, event in enumerate(stored) if "hunter2" in str(event["data"]))
    telling = [stored[first]["digest"], *(event["hash"] for event in stored[first:])]
    text = receipt("json")
    assert [hash for hash in telling if hash in text] == []
    check(receipt())


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("format", ["md", "html"])
def test_what_agents_and_people_wrote_stays_text(bench, receipt, format):
    nasty = "`` </td><script>x</script> | \\| ![i](//x) [l](//x) <img src=x> `\n# @all"
    bench.init(seq(task("a", outputs=["x"]), gate([approved("x"), command(nasty)])), artifacts={"x": {"review": True}})
    bench.call("iteration_start", request=nasty)
    bench.ok("a", x="Text.")
    bench.approve("x", comment=nasty + "\x1b[2J\u202e")
    bench.settled()
    text = receipt(format)
    page = Page(MarkdownIt().enable("table").render(text) if format == "md" else text)
    assert {"script", "img", "a", "link"} & set(page.tags) == set()
    assert page.text.count("</td><script>x</script> | \\| ![i](//x) [l](//x) <img src=x> `") >= 2
    assert not re.search("[\x1b\u202e]", text)


def test_pages_of_the_operation_add_up_and_a_worker_gets_none(finished, receipt):
    pages = [finished.call("receipt_get")]
    while "nextOffset" in pages[-1]:
        pages.append(finished.call("receipt_get", offset=pages[-1]["nextOffset"]))
    assert len(pages) > 1 and max(len(json.dumps(page)) for page in pages) < 10_000
    assert "".join(page["content"] for page in pages) == receipt("json")
    assert pages[0]["fileName"] == "iter-1.receipt.json"
    refusal("forbidden", finished.call, "receipt_get", Caller.worker("p", "dispatch-001"))


def test_the_command_finds_the_project_and_the_format(finished, cli, receipt, monkeypatch):
    assert "belongs to no project. Name one (p)," in cli("receipt", status=1).err
    monkeypatch.chdir(finished.source)
    assert cli("receipt").out == receipt("json")
    assert cli("receipt", "-o", "out/a.receipt.html").err == ""
    assert (finished.source / "out/a.receipt.html").read_text() == receipt("html")
    assert "It now counts as source" in cli("receipt", "-o", "a.md").err
    assert "cannot be written" in cli("receipt", "-o", "out", status=1).err
    assert "goes only with --check" in cli("receipt", "--no-waivers", status=2).err


def test_there_is_none_without_a_run_or_from_a_damaged_log(bench, receipt):
    bench.init("a")
    refusal("no_run", receipt)
    bench.call("iteration_start")
    refusal("unknown_context", receipt, context="iter-2")
    with closing(sqlite3.connect(bench.data / "stretto.db")) as db, db:
        db.execute("UPDATE events SET at = 1 WHERE seq = 1")
    refusal("store_damaged", receipt)
