"""`python -m stretto_hookspecs.testing NAME`."""

import json
import subprocess
import sys

import pytest

from stretto_hookspecs.testing.__main__ import main
from stretto_hookspecs.testing.sandbox import write_files
from support import STRETTO

GUARD = """\
from stretto_hookspecs import Guard, hookimpl

@hookimpl
def stretto_guards():
    return [Guard(name="no-push", deny_commands={commands!r})]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(source, **others):
        name, site = tmp_path.name, tmp_path / "site"
        (site / "sample-1.dist-info").mkdir(parents=True)
        (site / "sample-1.dist-info" / "METADATA").write_text("Name: sample\nVersion: 1\n")
        (site / "sample-1.dist-info" / "entry_points.txt").write_text(
            f"[stretto]\nsample = {name}\n" + "".join(f"{other} = {other}\n" for other in others)
        )
        for module, text in {name: source, **others}.items():
            (site / f"{module}.py").write_text(text)
        monkeypatch.syspath_prepend(site)
        monkeypatch.setenv("PYTHONPATH", str(site))

    return install


@pytest.mark.parametrize(
    ("commands", "arguments", "status", "said"),
    [
        (["git push"], [], 0, "3 passed"),
        ("git push", [], 1, "read letter by letter"),
        (["git push"], ["-k", "no_such_test"], 1, 'Nothing of "sample" was tested.'),
    ],
)
def test_it_passes_only_what_was_tested_and_right(install, tmp_path, commands, arguments, status, said):
    install(GUARD.format(commands=commands))
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option\n")
    (tmp_path / "conftest.py").write_text("raise SystemExit(9)")
    command = [sys.executable, "-m", "stretto_hookspecs.testing", "sample", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, said in done.stdout + done.stderr) == (status, True), done
    assert not (tmp_path / "data").exists() and not any((tmp_path / "home").iterdir())


@pytest.mark.parametrize(
    ("source", "name", "reason"),
    [
        ("import no_such_module", "sample", "No module named 'no_such_module'"),
        ("", "sample", '"sample" provides nothing'),
        ("", "sampel", 'There is no plugin "sampel"'),
        ("", "--help", "Usage:"),
    ],
)
def test_it_says_why_there_is_nothing_to_test(install, source, name, reason):
    install(source)
    assert reason in main([name])


def test_without_pytest_it_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pytest", None)
    assert main(["core"]).endswith("-m pip install pytest")


DECLARER = """\
from types import SimpleNamespace
from stretto_hookspecs import ProviderKind, hookimpl

stretto_hooks = hookimpl(lambda: [ProviderKind(name="bells", type=SimpleNamespace)])
"""
IMPLEMENTER = """
from types import SimpleNamespace

stretto_bells = hookimpl(lambda: [SimpleNamespace(name="brass")])
"""


@pytest.mark.slow
@pytest.mark.parametrize(("name", "said"), [("sample", "4 passed"), ("tower", "2 passed")])
def test_it_tests_both_sides_of_a_declared_hook(install, name, said):
    install(GUARD.format(commands=["git push"]) + IMPLEMENTER, tower=DECLARER)
    done = subprocess.run([sys.executable, "-m", "stretto_hookspecs.testing", name], capture_output=True, text=True)
    assert (done.returncode, said in done.stdout) == (0, True), done


HOOKS = """\
import json
from pathlib import Path
from stretto_hookspecs import Condition, ConditionResult, hookimpl

class Coverage(Condition):
    name = "coverage"

    def check(self, request):
        report = request.project_dir / request.params["report"]
        is_met = json.loads(report.read_text())["percent"] > 80 if report.exists() else {is_wrong}
        return ConditionResult(status="met" if is_met else "unmet", message="Cover more.")

@hookimpl
def stretto_conditions():
    return [Coverage()]

@hookimpl
def stretto_on_event(event):
    if {is_wrong}:
        print(event.type)
"""
SHIPPER = """\
from pathlib import Path
from stretto_hookspecs import PackFolder, hookimpl

stretto_packs = hookimpl(lambda: [PackFolder(name="flow", path=Path({folder!r}))])
"""


def write_pack(folder, hooks):
    gate = {"type": "gate", "id": "covered", "conditions": [{"type": "coverage", "report": "out/coverage.json"}]}
    return write_files(folder, {"workflow.json": json.dumps({"root": gate}), "hooks.py": hooks})


@pytest.mark.slow
@pytest.mark.parametrize(("given", "is_wrong"), [("sample", True), ("flow", True), ("./flow", True), ("./flow", False)])
def test_it_tests_the_hooks_of_a_pack(install, tmp_path, given, is_wrong):
    mine = tmp_path / "mine"
    folder = write_pack(
        (mine / ".workflows" if given == "flow" else tmp_path) / "flow", HOOKS.format(is_wrong=is_wrong)
    )
    if given == "sample":
        install(SHIPPER.format(folder=str(folder)))
    command = [*STRETTO, "--data-dir", mine, "plugin", "test", given]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    said = [
        words in done.stdout for words in ("met although out/coverage.json is missing", "to stdout, where", "passed")
    ]
    assert (done.returncode, said) == (int(is_wrong), [is_wrong, is_wrong, True]), done.stdout + done.stderr


def test_it_says_why_a_pack_was_not_tested(tmp_path):
    assert "No module named 'no_such_module'" in main([str(write_pack(tmp_path / "flow", "import no_such_module"))])
    assert '"dev" has no `hooks.py`' in main(["dev"])


def test_it_runs_no_code_that_came_with_a_repository_unasked(tmp_path, monkeypatch):
    mark = tmp_path / "ran"
    for folder in (".stretto/workflows/flow", "dev"):
        write_pack(tmp_path / "clone" / folder, f"open({str(mark)!r}, 'w').close()")
    monkeypatch.chdir(tmp_path / "clone")
    assert "`stretto confirm`" in main([".stretto/workflows/flow"])
    assert 'no plugin "flow"' in main(["flow"])
    assert '"dev" has no `hooks.py`' in main(["dev"])
    assert not mark.exists()
    main(["./dev"])
    assert mark.exists()
