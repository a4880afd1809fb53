"""The manual's samples run."""

import re
import runpy
from pathlib import Path
from types import ModuleType

import pytest

import stretto_hookspecs
from support import Bench, gate

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def samples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)


def test_the_embedding_sample(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("sample.py").write_text(samples("plugins.md", "python")[0])
    runpy.run_path("sample.py", {"project_dir": str(tmp_path / "todo")})
    assert capsys.readouterr().out == "[{'nodeId': 'clarify', 'role': 'coordinator'}]\nneeds_person\n"


def test_the_plugin_sample(tmp_path):
    plugin = ModuleType("sample")
    exec(samples("plugins.md", "python")[1], vars(plugin))
    with Bench(tmp_path, [plugin]) as bench:
        bench.start(gate({"type": "has_file", "path": "LICENSE"}))
        assert "LICENSE is missing." in bench.settled()["instructions"]


def test_the_pack_sample(bench):
    folder = bench.pack("replaced")
    (folder / "workflow.json").unlink()
    (folder / "workflow.yaml").write_text(samples("packs.md", "yaml")[0])
    bench.call("project_init", project_dir=str(bench.source), workflow="flow")
    bench.call("iteration_start")
    bench.ok("plan", plan={"parts": [{"title": "the parser"}]})
    bench.approve("plan")
    assert "Build the parser." in bench.dispatch("build[0]")["prompt"]


def test_every_hook_is_in_the_manual():
    hooks = [name for name in vars(stretto_hookspecs.Hooks) if name.startswith("stretto_")]
    assert hooks
    assert [name for name in hooks if f"| `{name}" not in (ROOT / "docs/plugins.md").read_text()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    targets = [(page.parent / (path or page.name), anchor) for path, anchor in links]
    assert [
        (path, anchor) for path, anchor in targets if not path.exists() or (anchor and anchor not in anchors(path))
    ] == []
