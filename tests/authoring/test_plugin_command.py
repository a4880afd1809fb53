"""plugin new and plugin test."""

import os
import subprocess
import sys
import tomllib

import pytest

from stretto import Engine
from stretto_authoring.commands.plugins import KINDS, _row, hook_of
from stretto_hookspecs import Hooks


def test_every_hook_has_a_kind():
    hooks = {hook_of(kind) for kind in KINDS if kind not in ("veto", "observer")}
    assert hooks | {"stretto_before_operation", "stretto_on_event"} == {n for n in dir(Hooks) if n[:8] == "stretto_"}


@pytest.mark.slow
@pytest.mark.timeout(600)  # It runs hundreds of tests.
def test_every_kind_loads_and_passes_its_own_tests(cli, tmp_path, monkeypatch):
    for kind in KINDS:
        cli("plugin", "new", f"my-{kind}", "--kind", kind)
    files = [tmp_path / f"my-{kind}/src/my_{kind}/__init__.py" for kind in KINDS]
    with Engine(plugins=files, installed=False) as engine:
        plugins = engine.call("plugin_list", paged=False)["plugins"][1:]
    assert [(entry["error"], len(entry["hooks"])) for entry in plugins] == [(None, 1)] * len(KINDS)

    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(str(file.parents[1]) for file in files))
    command = [sys.executable, "-m", "pytest", "-q", "--rootdir=.", *(f"my-{kind}/tests" for kind in KINDS)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_scaffold_never_asks_an_index_for_stretto(cli, tmp_path):
    made = cli("plugin", "new", "my-tools", "--json").json
    assert (made["kind"], made["package"]) == ("operation", "my_tools")
    project = tomllib.loads((tmp_path / "my-tools/pyproject.toml").read_text())["project"]
    assert project["entry-points"] == {"stretto": {"my-tools": "my_tools"}}
    assert "stretto" not in str([project["dependencies"], project["optional-dependencies"]])


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("home", "exists already"),
        ("../up", "lower-case"),
        ("2fast", "lower-case"),
        ("class", "reserved"),
        ("json", "shadow"),
        ("stretto-cli", "shadow"),
        ("markdown-it-py", "replace"),
        ("command --kind condition", "the plugin shell"),
        ("status --kind command", "the plugin cli"),
    ],
)
def test_a_name_that_cannot_work_is_refused(cli, tmp_path, words, reason):
    assert reason in cli("plugin", "new", *words.split(), status=1).err
    assert {path.name for path in tmp_path.iterdir()} <= {"home", "data"}


def test_an_unknown_kind_lists_the_kinds(cli):
    assert "action, adapter" in cli("plugin", "new", "mine", "--kind", "../pack", status=2).err


def test_the_contracts_status_is_passed_on(cli):
    assert "deselected" in cli("plugin", "test", "packs", "--", "-k", "no_such_test", status=1).out


def test_the_list_tells_when_a_last_good_version_is_serving():
    entry = {"name": "x", "distribution": None, "status": "loaded", "error": "SyntaxError: oops", "hooks": {}}
    assert _row(entry)[-1] == "its last good version is serving: SyntaxError: oops"
