"""The manual's samples run."""

import json
import re
import runpy
import sys
from argparse import ArgumentParser
from pathlib import Path
from types import ModuleType

import pytest

from stretto_lights.looks import LOOKS
from support import Bench, exists, gate, refusal, seq, task

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]


def samples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)


def plugin_from(page, hook):
    source = next(sample for sample in samples(page, "python") if f"def {hook}(" in sample)
    plugin = ModuleType("sample")
    exec(source, vars(plugin))
    return plugin


def test_the_embedding_samples_print_what_their_comments_say(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("note/roles").mkdir(parents=True)
    Path("note/roles/writer.md").write_text("You write notes.")
    Path("note/workflow.yaml").write_text(samples("embedding.md", "yaml")[0])
    source = "\n".join(samples("embedding.md", "python"))
    Path("sample.py").write_text(source)
    runpy.run_path("sample.py")
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", source)


def test_every_sample_of_a_plugin_has_its_test_here():
    pages = ("plugins.md", "notifications.md")
    assert [len(samples(page, "python")) for page in pages] == [9, 1]  # A kit's is in contracts/.


def test_the_condition_sample(tmp_path):
    with Bench(tmp_path, [plugin_from("plugins.md", "stretto_conditions")]) as bench:
        bench.start(gate({"type": "has_file", "path": "LICENSE"}))
        assert "LICENSE is missing." in bench.settled()["instructions"]


def test_the_action_sample(tmp_path):
    with Bench(tmp_path, [plugin_from("plugins.md", "stretto_actions")]) as bench:
        bench.source.mkdir()
        for name in ("a.md", "b.txt"):
            (bench.source / name).touch()
        listing = task("list", action="list_files", outputs=["found"], **{"with": {"suffix": ".md"}})
        bench.start(listing, artifacts={"found": {"format": "json"}})
        assert bench.settled()["type"] == "completed"
        assert json.loads(bench.read("found")["content"]) == {"files": ["a.md"]}


def test_the_operation_sample(tmp_path):
    with Bench(tmp_path, [plugin_from("plugins.md", "stretto_operations")]) as bench:
        bench.start(task("a"))
        bench.call("issue_create", title="It creaks.")
        assert bench.call("issue_count") == {"open": 1}


def test_the_view_sample(tmp_path, capsys):
    with Bench(tmp_path, [plugin_from("plugins.md", "print_failures")]) as bench:
        bench.start(seq("a", "b"))
        bench.ok("a")
        bench.fail("b")
        command, parser = bench.engine.commands["failures"], ArgumentParser()
        command.configure(parser)
        assert command.run(bench.engine, parser.parse_args(["p"])) == 0
    assert capsys.readouterr().out == "b: It broke.\n"


def test_the_playing_sample(bench):
    bench.pack(seq(task("a", outputs=["x"]), gate(exists("x"), "b", "c")), artifacts={"x": {}})
    sample = plugin_from("plugins.md", "tasks_if_all_goes_well")
    assert sample.tasks_if_all_goes_well(bench.engine, "flow") == ["a", "b"]


def test_the_veto_and_observer_sample(tmp_path, caplog):
    with Bench(tmp_path, [plugin_from("plugins.md", "stretto_on_event")]) as bench:
        bench.start(task("a"))
        bench.ok("a")
        assert "Every patch needs an issue." in refusal("vetoed", bench.call, "patch_start").message
    assert caplog.messages == ["p iter-1: completed"]


def test_the_samples_of_a_declared_hook(tmp_path, caplog):
    with Bench(tmp_path, [plugin_from("plugins.md", f"stretto_{hook}") for hook in ("notifiers", "hooks")]) as bench:
        bench.start(task("a"))
        bench.ok("a")
    assert [(record.name, record.message) for record in caplog.records] == [("runs", "p iter-1: completed")]


def test_the_light_sample(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with Bench(tmp_path, [plugin_from("notifications.md", "stretto_lights")]) as bench:
        for look in LOOKS:
            bench.engine.lights["bell"].show(look)
    assert capsys.readouterr().err == "\a"


def test_the_table_of_lights_is_the_one_in_use():
    rows = re.findall(
        r"^\| `(\w+)` \|.*\| (#\w+) \|.*\| (\w+) edges? \| (\d+) \|", (ROOT / "docs/notifications.md").read_text(), re.M
    )
    assert rows == [(look.state, look.colour, look.edges, str(look.brightness)) for look in LOOKS]


def test_the_pack_sample(bench):
    folder = bench.pack("replaced")
    (folder / "workflow.json").unlink()
    (folder / "workflow.yaml").write_text(samples("packs.md", "yaml")[0])
    bench.call("project_init", project_dir=str(bench.source), workflow="flow")
    bench.call("iteration_start")
    bench.ok("plan", plan={"parts": [{"title": "the parser"}]})
    bench.approve("plan")
    assert "Build the parser." in bench.dispatch("build[0]")["prompt"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    targets = [(page.parent / (path or page.name), anchor) for path, anchor in links]
    assert [
        (path, anchor) for path, anchor in targets if not path.exists() or (anchor and anchor not in anchors(path))
    ] == []
