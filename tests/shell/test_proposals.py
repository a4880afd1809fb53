"""Proposals for projects with several suites, and how people and agents settle and change them."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cli.conftest import cli as cli
from cli.conftest import spawn as spawn
from stretto import Caller
from support import gate, refusal, seq

PYTEST = "def test_it(): assert {}"
UNITTEST = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): assert {}\n"
TESTS = {"tests/test_a.py": PYTEST}
NAMED = gate({"type": "command", "name": "test"})


def package(workspaces=None, **scripts):
    named = {name.replace("_", ":"): script for name, script in scripts.items()}
    return json.dumps({"name": "x", "scripts": named, **({"workspaces": workspaces} if workspaces else {})})


def write(bench, files):
    for name, text in files.items():
        (bench.source / name).parent.mkdir(parents=True, exist_ok=True)
        (bench.source / name).write_text(text)


def confirmed(bench, files):
    write(bench, files)
    for proposal in bench.init(gate({"type": "tests"}))["proposals"]:
        bench.person("request_confirm", request_id=proposal["requestId"])
    return bench.call("config_get")["inForce"]["commands"]


# fmt: off
PROJECTS = {
    "uv, with pytest in an extra": (
        {**TESTS, "uv.lock": "", "pyproject.toml": "[project.optional-dependencies]\nt=['pytest']\n"
         "[dependency-groups]\nstyle=['ruff']\n[tool.ruff]"},
        ["test .: uv run --extra t python -m pytest -q", "lint .: uv run --group style ruff check --no-fix",
         "setup .: uv sync"]),
    "uv workspace": (
        {**TESTS, "uv.lock": "", "pyproject.toml": "[tool.uv.workspace]\n[dependency-groups]\ndev=['pytest']",
         "libs/a/pyproject.toml": "", "libs/a/tests/test_a.py": PYTEST},
        ["test .: uv run --all-packages python -m pytest -q --ignore=libs/a",
         "test-a libs/a: uv run --all-packages python -m pytest -q", "setup .: uv sync --all-packages"]),
    "Poetry": ({**TESTS, "poetry.lock": ""}, ["test .: poetry run python -m pytest -q", "setup .: poetry install"]),
    "PDM": ({**TESTS, "pdm.lock": ""}, ["test .: pdm run python -m pytest -q", "setup .: pdm install"]),
    "a manager that is not installed": (
        {**TESTS, "poetry.lock": "", ".venv/bin/python": ""}, ["test .: ./.venv/bin/python -m pytest -q"]),
    "Hatch": ({**TESTS, "pyproject.toml": "[tool.hatch.envs.hatch-test]"}, ["test .: hatch test"]),
    "tox": ({**TESTS, "tox.ini": "[testenv]"}, ["test .: tox -e py"]),
    "Django beside a front end": (
        {"api/manage.py": "", "api/shop/tests.py": UNITTEST, "web/package.json": package(test="jest", lint="eslint ."),
         "web/package-lock.json": ""},
        ["test api: python3 manage.py test --noinput", "test-web web: npm test", "lint web: npm run lint",
         "setup web: npm ci"]),
    "pnpm workspace": (
        {"package.json": "{}", "pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages: ['p/*', '!p/apart']",
         "p/a/package.json": package(test="jest"), "p/apart/package.json": package(test="jest")},
        ["test .: pnpm --recursive --no-bail run test", "test-apart p/apart: pnpm test",
         "setup .: pnpm install --frozen-lockfile"]),
    "a workspace whose script reaches all": (
        {"package.json": package(["p/*"], test="turbo run test"), "yarn.lock": "__metadata:",
         "p/a/package.json": package(test="jest")},
        ["test .: yarn test", "setup .: yarn install --immutable"]),
    "a workspace whose scripts reach one member": (
        {"package.json": package(["a", "b"], test="bun run --filter a test", lint="bun run --filter a lint"),
         "bun.lock": "", "a/package.json": package(test="jest", lint="biome check --write"),
         "b/package.json": package(test="jest")},
        ["test a: bun run test", "test-b b: bun run test", "setup .: bun install --frozen-lockfile"]),
    "a script that watches": ({"package.json": package(test="jest --watchAll")}, ["test .: npm exec --no -- jest"]),
    "one that does not": (
        {"package.json": package(test="npm run dev", dev="vitest watch", test_ci="vitest run")},
        ["test .: npm run test:ci"]),
    "a runner that watches": (
        {"package.json": package(test="react-scripts test")}, ["test .: npm test -- --watchAll=false"]),
    "Go modules": (
        {"go.work": "use (\n./a\n./b\n)", "a/go.mod": "", "b/go.mod": "", "c/go.mod": "", "c/c_test.go": ""},
        ["test .: go test ./a/... ./b/...", "test-c c: go test ./..."]),
    "Maven modules": (
        {"pom.xml": "<modules>", "a/pom.xml": ""}, ["test .: mvn --batch-mode --fail-at-end test"]),
    "Gradle projects": ({"settings.gradle": "", "a/build.gradle": ""}, ["test .: gradle test --continue"]),
    "what is not the project's": (
        {"go.mod": "", ".gitignore": "out/", "out/Cargo.toml": "", "tests/app/Cargo.toml": "", "other/.git": "",
         "other/Cargo.toml": "", "node_modules/a/package.json": package(test="jest")},
        ["test .: go test ./..."]),
    "broken manifests": (
        {"Cargo.toml": "[", "pyproject.toml": "tool = 1", "package.json": '{"workspaces": 1, "scripts": []}',
         "pnpm-workspace.yaml": "{["},
        ["test .: cargo test"]),
}
# fmt: on


@pytest.mark.parametrize("name", PROJECTS)
def test_the_proposals(bench, tmp_path, monkeypatch, name):
    for program in ("python3", "hatch", "tox"):
        (tmp_path / program).symlink_to(sys.executable)
    monkeypatch.setenv("PATH", str(tmp_path))
    files, expected = PROJECTS[name]
    assert [
        f"{name} {Path(command['folder']).relative_to(bench.source)}: {' '.join(command['argv'])}".replace(
            str(bench.source), "."
        )
        for name, command in confirmed(bench, files).items()
    ] == expected


def crate(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}'


def python_suites(test, *more):
    return lambda passes: {
        "cart/tests/test_api.py": test.format(True),
        "shop/tests/test_api.py": test.format(passes),
        **{f"{app}/{name}": "" for app in ("cart", "shop") for name in more},
    }


def cargo_workspace(passes):
    return {
        "Cargo.toml": crate("top", '[workspace]\nmembers = ["member"]'),
        "src/lib.rs": "#[test] fn it() {}",
        "member/Cargo.toml": crate("member"),
        "member/src/lib.rs": f"#[test] fn it() {{ assert!({str(passes).lower()}) }}",
    }


def npm_workspace(passes):
    member = package(test=f"node -e 'process.exit({int(not passes)})'")
    return {"package.json": package(["member"], test="node -e 0"), "member/package.json": member}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "project"),
    [
        ("python3", python_suites(UNITTEST)),
        ("python3", python_suites(UNITTEST, "tests/__init__.py")),
        ("python3", python_suites(UNITTEST, "tests/__init__.py", "__init__.py")),
        ("python3", python_suites(PYTEST)),
        ("python3", python_suites(PYTEST, "tests/__init__.py")),
        ("python3", python_suites(PYTEST, "pyproject.toml")),
        ("cargo", cargo_workspace),
        ("npm", npm_workspace),
    ],
)
def test_the_proposed_commands_pass_only_if_every_suite_does(
    bench, monkeypatch, original_environment, program, project
):
    rustup = Path(original_environment.get("HOME", ""), ".rustup")
    monkeypatch.setenv("RUSTUP_HOME", original_environment.get("RUSTUP_HOME", str(rustup)))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("npm_config_update_notifier", "false")
    if not shutil.which(program) or subprocess.run([program, "--version"], capture_output=True).returncode:
        pytest.skip(f"{program} is not installed")
    commands = [command for name, command in confirmed(bench, project(True)).items() if name.startswith("test")]
    for passes in (True, False):
        write(bench, project(passes))
        ended = [subprocess.run(one["argv"], cwd=one["folder"], capture_output=True) for one in commands]
        assert all(one.returncode == 0 for one in ended) == passes, ended


def several(bench):
    write(bench, {"Makefile": "test:\nlint:"})
    bench.pack(gate([{"type": "command", "name": name} for name in ("test", "lint")]))
    return "init", "p", bench.source, "--workflow", "flow"


@pytest.mark.parametrize("by_id", [True, False])
def test_one_command_confirms_several_proposals(bench, cli, by_id):
    [line] = [line for line in cli(*several(bench)).out.splitlines() if "stretto confirm" in line]
    cli(*shlex.split(line)[1 : None if by_id else 3], "--yes")
    assert list(cli("config", "p", "commands", "--json").json) == ["test", "lint"]


def test_on_a_terminal_one_answer_does(bench, cli, spawn):
    process = spawn(*several(bench))
    process.reply("Confirm all 2?", "y")
    assert process.finish() == 0
    assert list(cli("config", "p", "commands", "--json").json) == ["test", "lint"]


def test_with_no_proposal_init_says_how_to_set_one(bench, cli):
    bench.pack(NAMED)
    bench.source.mkdir(exist_ok=True)
    assert "stretto config p commands.test -- PROGRAM" in cli("init", "p", bench.source, "--workflow", "flow").out


def test_a_commands_timeout_holds_and_an_unused_command_is_warned_of(bench, cli):
    bench.start(seq("work", NAMED))
    assert "No gate of the workflow flow uses" in cli("config", "p", "commands.tests", "--yes", "--", "true").err
    assert cli("config", "p", "commands.setup", "--yes", "--", "true").err == ""
    assert "goes with" in cli("config", "p", "commands.test", "--timeout", "1", status=2).err
    said = cli("config", "p", "commands.test", "--timeout", "0.2", "--junit", "*.xml", "--yes", "--", "sleep", "60")
    assert "at most 0.2 s, reporting to *.xml" in said.out and said.err == ""
    bench.ok("work")
    assert "timed out after 0.2 seconds" in bench.settled()["instructions"]


def test_a_worker_proposes_a_better_command_which_waits_for_the_person(bench):
    write(bench, {"web/app.js": ""})
    bench.start(seq("work", NAMED))
    bench.person("config_set", key="commands.test", value=["false"], timeout=5)
    worker = Caller.worker("p", bench.dispatch("work")["dispatchId"])
    refusal("invalid_path", bench.call, "command_propose", worker, argv=["true"], folder="missing")
    refusal("invalid_arguments", bench.call, "command_propose", worker, argv=["true"], name="a.b")
    [proposal] = bench.call("command_propose", worker, argv=["true"], folder="web")["proposals"]
    assert "in place of `false`" in bench.call("request_list")["requests"][0]["summary"]
    assert bench.call("config_get")["inForce"]["commands"]["test"]["argv"] == ["false"]
    bench.person("request_confirm", request_id=proposal["requestId"])
    command = bench.call("config_get")["inForce"]["commands"]["test"]
    assert (command["argv"], command["folder"], command["timeout"]) == (["true"], str(bench.source / "web"), 5)
    assert "No gate" in bench.call("command_propose", argv=["true"], name="deploy")["instructions"]
