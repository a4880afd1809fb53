"""Every hook has a kit and an entry in the reference, and every kit catches a wrong plugin."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from stretto_hookspecs import Hooks, testing
from stretto_hookspecs.testing.suite import kits

ROOT = Path(__file__).parents[2]
WRONG = sorted(Path(__file__).parent.glob("wrong_*.py"))
#: Sound providers that look much like wrong ones.
UNUSUAL = Path(__file__).with_name("unusual_plugins.py")
HOOKS = [name for name, member in vars(Hooks).items() if hasattr(member, "stretto_spec")]


def test_every_hook_has_a_kit_and_is_in_the_manuals():
    assert sorted(kits()) == sorted(HOOKS)
    reference, manual = ((ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("hooks.md", "plugins.md"))
    assert [hook for hook in HOOKS if f"\n## {hook}\n" not in reference] == []
    assert [kit for kit in testing.__all__ if f"| `{kit}` |" not in manual] == []


def test_the_reference_is_not_stale():
    script = runpy.run_path(str(ROOT / "scripts" / "hook_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["render"](), "Run scripts/hook_reference.py."


def classes_in(path):
    return {name: found for name, found in runpy.run_path(str(path)).items() if name.startswith("Test")}


def test_every_kit_has_a_wrong_plugin_to_catch():
    assert {found.hook for path in WRONG for found in classes_in(path).values()} == set(HOOKS)


@pytest.mark.slow
@pytest.mark.timeout(600)  # A file holds hundreds of tests.
@pytest.mark.parametrize("path", [*WRONG, UNUSUAL], ids=lambda path: path.stem)
def test_each_kit_catches_a_wrong_plugin_and_only_for_what_is_wrong(tmp_path, monkeypatch, path):
    classes = classes_in(path)
    caught, said = {name: set() for name in classes}, dict.fromkeys(classes, "")

    class Catches:
        def pytest_runtest_logreport(self, report):
            if report.failed:
                _, name, test = report.nodeid.split("::")
                expected = classes[name].caught_by if report.when == "call" else ()
                caught[name].add(next((words for words in expected if words in test), test))
                said[name] += report.longrepr.reprcrash.message

    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --noconftest --tb=native --import-mode=importlib\n")
    pytest.main([str(path), f"-c{tmp_path / 'pytest.ini'}", f"--basetemp={tmp_path / 'tests'}"], [Catches()])
    assert caught == {name: set(found.caught_by) for name, found in classes.items()}
    assert {name: said[name] for name, found in classes.items() if getattr(found, "says", "") not in said[name]} == {}


def test_a_test_is_collected_only_where_its_sample_is_set():
    class Bare(testing.CommandContract):
        pass

    class Sampled(Bare):
        argv = ()

    assert Bare.test_success_is_exit_status_0 is None
    assert callable(Sampled.test_success_is_exit_status_0)


def test_importing_the_hookspecs_imports_neither_pytest_nor_the_core():
    code = "import sys, stretto_hookspecs.testing; print({'pytest', 'stretto'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
