import os
import sys

import pytest

from support import gate

TESTS_PASS = gate({"type": "command", "name": "test"})
UNITTEST = "import unittest\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        open('ran', 'w').close()\n"
NPM = '{"scripts": {"test": "jest"}}'


def propose(bench, files):
    for name, text in files.items():
        (bench.source / name).parent.mkdir(parents=True, exist_ok=True)
        (bench.source / name).write_text(text)
    return bench.init(TESTS_PASS)["proposals"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tests/test_a.py": "def test_a(): pass"}, "python3 -m pytest -q"),
        ({"pyproject.toml": "[tool.pytest.ini_options]"}, "python3 -m pytest -q"),
        ({"requirements-dev.txt": "pytest>=8", "tests/test_a.py": UNITTEST}, "python3 -m pytest -q"),
        ({"tests/test_a.py": UNITTEST}, "python3 -m unittest discover -s tests"),
        ({"tests/test_a.py": UNITTEST, "tests/__init__.py": ""}, "python3 -m unittest discover"),
        ({"test_a.py": UNITTEST}, "python3 -m unittest discover"),
        ({"conftest.py": "", ".venv/bin/python": ""}, "{}/.venv/bin/python -m pytest -q"),
        ({"pytest.ini": "", "venv/Scripts/python.exe": ""}, "{}/venv/Scripts/python.exe -m pytest -q"),
        ({"环境/pyvenv.cfg": "", "环境/bin/python": "", "环境/bin/pytest": ""}, "{}/环境/bin/python -m pytest -q"),
        ({"package.json": NPM}, "npm test"),
        ({"package.json": NPM, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": NPM, "yarn.lock": "", "requirements.txt": "pytest"}, "yarn test"),
        ({"package.json": '{"packageManager": "pnpm@9.0.0", "scripts": {"test": "vitest"}}'}, "pnpm test"),
        ({"Cargo.toml": "", "Makefile": "test:"}, "cargo test"),
        ({"go.mod": ""}, "go test ./..."),
        ({"pom.xml": ""}, "mvn --batch-mode test"),
        ({"build.gradle.kts": "", "gradlew": ""}, "{}/gradlew test"),
        ({"Makefile": "all:\ncheck: all\n\t./run"}, "make check"),
    ],
)
def test_the_guess(bench, tmp_path, monkeypatch, files, expected):
    (tmp_path / "python3").symlink_to(sys.executable)
    monkeypatch.setenv("PATH", str(tmp_path))
    proposal = propose(bench, files)[0]
    assert " ".join(proposal["argv"]) == expected.format(bench.source)


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"pyproject.toml": "[project]", "main.py": ""},
        {"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'},
        {"package.json": "[not json"},
        {"package.json": "[]"},
        {"Makefile": "test := 1\nall:"},
    ],
)
def test_without_a_sign_there_is_no_guess(bench, files):
    assert propose(bench, files) == []


def test_nothing_runs_until_the_guess_is_confirmed_and_then_in_the_projects_environment(bench):
    python = bench.source / ".venv" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.symlink_to(sys.executable)
    [proposal] = propose(bench, {"tests/test_a.py": UNITTEST})
    assert proposal["argv"][0] == str(python)
    assert bench.call("iteration_start")["nextAction"]["type"] == "decide"
    assert not (bench.source / "ran").exists()

    bench.person("request_confirm", request_id=proposal["requestId"])
    assert bench.settled()["type"] == "completed"
    assert (bench.source / "ran").exists()
    path = bench.call("config_get")["inForce"]["commands"]["test"]["path"]
    assert path.split(os.pathsep)[0] == str(python.parent)
