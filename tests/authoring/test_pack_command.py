"""pack new, check, graph and schema, and `dev` on a terminal."""

import json
import re
import signal
from pathlib import Path

import jsonschema
import pytest

from support import approved, each, exists, gate, goto, loop, par, seq, task, write_pack

PUBLISHED = Path(__file__).parents[2] / "docs" / "workflow.schema.json"


def stuck(folder):
    """Its gate comes before the task that would open it."""
    return write_pack(
        folder, seq(task("a", outputs=["y"]), gate(exists("x")), task("b", outputs=["x"])), artifacts={"x": {}, "y": {}}
    )


def test_check_fails_on_a_fault_and_shows_the_way_to_it(cli, tmp_path):
    lines = cli("pack", "check", stuck(tmp_path / "flow"), status=1).out.splitlines()
    assert lines[0].startswith('fault gate_never_passes: The gate "gate" can never pass')
    assert re.fullmatch("  root: a.* → gate", lines[1])
    assert lines[-1].endswith("2 for root.")
    assert cli("pack", "check", "flow", "--json", status=1).json["findings"][0]["code"] == "gate_never_passes"


def test_check_passes_with_warnings(cli, tmp_path):
    write_pack(tmp_path / "flow", seq("a", task("b", inputArtifacts=["x"])), artifacts={"x": {}})
    out = cli("pack", "check", "flow").out
    assert out.startswith("warning missing_input")
    assert "no faults and 1 warning." in out


def arrows(chart):
    """The chart's arrows, with each shape named by the first line of its label."""
    names = dict(re.findall(r'(?m)^ +(n\d+)[(\[{]+"([^"<]*)', chart))
    return {re.sub(r"\bn\d+\b", lambda id: names[id[0]], line.strip()) for line in chart.splitlines() if "->" in line}


def test_graph_draws_every_way(cli, tmp_path):
    root = seq(
        task("plan", outputs=["plan"], onFailed=goto("plan", 1)),
        gate(approved("plan"), "yes", goto("plan", 3, "help")),
        par("a", task("b", needs=["a"])),
        each("plan.parts", "part"),
        loop(2, gate(exists("plan"), otherwise="no", id="inner")),
    )
    artifacts = {"plan": {"format": "json", "review": True}}
    write_pack(tmp_path / "flow", root, patchRoot=task("quick"), floatingNodes=[task("help")], artifacts=artifacts)
    assert arrows(cli("pack", "graph", "flow").out) == {
        "start --> plan",
        'plan -.->|"failed, up to 1 time"| plan',
        "plan --> gate",
        'gate -->|"pass"| yes',
        'gate -.->|"fail, up to 3 times"| plan',
        'gate -.->|"retries spent"| help',
        "yes --> par",
        "par --> a",
        'a -->|"needed by"| b',
        "b --> end of par",
        "end of par --> each",
        'each -->|"each item"| part',
        'part -->|"joins"| each',
        'each -->|"done"| loop',
        'loop -->|"round"| inner',
        'inner -->|"fail"| no',
        'inner -->|"pass"| loop',
        'no -->|"again"| loop',
        'loop -->|"done"| done',
        "start --> quick",
        "quick --> done",
    }


def test_graph_keeps_text_as_text(cli, tmp_path):
    command = {"type": "command", "run": ['"]', "<b>`x`</b>\n%%", "direction TB"]}
    write_pack(tmp_path / "flow", seq("end", gate(command)))
    chart = cli("pack", "graph", "flow", "--json").json["mermaid"]
    assert "command #34;#93; #60;b#62;#96;x#96;#60;#47;b#62;#10;#37;#37; direction#32;TB" in chart
    assert "end --> gate" in arrows(chart)


def test_the_published_schema_is_not_stale(cli):
    hint = "Run `stretto pack schema > docs/workflow.schema.json`."
    assert json.loads(PUBLISHED.read_text(encoding="utf-8")) == cli("pack", "schema").json, hint


@pytest.mark.parametrize("origin", [[], ["--from", "dev"], ["--from", "fix"]])
def test_a_new_pack_has_no_findings(cli, tmp_path, origin):
    assert "stretto init --workflow mine" in cli("pack", "new", "mine", *origin).out
    report = cli("pack", "check", "mine", "--json").json
    assert (report["faults"], report["findings"]) == ([], [])
    [workflow] = (path for path in (tmp_path / "mine").glob("workflow.*") if "schema" not in path.name)
    assert "workflow.schema.json" in workflow.read_text(encoding="utf-8")


def test_a_copy_takes_its_own_name_and_fits_the_schema_beside_it(cli, tmp_path):
    cli("pack", "new", "first")
    cli("pack", "new", "second", "--from", "first")
    workflow = json.loads((tmp_path / "second/workflow.json").read_text())
    assert workflow["name"] == "second"
    jsonschema.validate(workflow, json.loads((tmp_path / "second" / workflow["$schema"]).read_text()))


@pytest.mark.parametrize(
    ("words", "reason"), [(["home"], "exists"), (["../up"], "cannot name"), (["x", "--from", "deb"], '"dev"')]
)
def test_a_refused_pack_leaves_nothing(cli, tmp_path, words, reason):
    assert reason in cli("pack", "new", *words, status=1).err
    assert {path.name for path in tmp_path.iterdir()} <= {"home", "data"}


def test_dev_on_a_terminal_shows_what_came_of_each_save(spawn, bench):
    bench.start(seq("a"))
    dev = spawn("dev")
    dev.expect("flow")
    dev.expect("Ctrl-C stops.")
    stuck(bench.data / ".workflows" / "flow")
    dev.expect("p iter-1 has taken the edit.")
    dev.expect('fault: flow: The gate "gate" can never pass')
    bench.pack(seq("a", childern=[]))
    dev.expect('"children"')
    dev.popen.send_signal(signal.SIGINT)
    assert dev.finish() == 130
