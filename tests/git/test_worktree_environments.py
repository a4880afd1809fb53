"""Whatever runs in a worktree loads that worktree's code, and leaves the person's environment alone."""

import json
import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from git.test_run_worktrees import clear, commit
from git.test_scratch_checkouts import HATCHLING, PROJECT, needs, offline, sh, state  # noqa: F401
from git.test_source_snapshots import write
from support import eventually, gate, git, goto, par, refusal, seq, task
from tests_plugin.playing import PYTEST

pytestmark = [pytest.mark.skipif(os.name == "nt", reason="needs links and a POSIX shell"), pytest.mark.timeout(400)]

IGNORED = ".venv\nnode_modules\n__pycache__\n_version.py\n*.local\n.claude\n"
FLOW = seq("build", gate({"type": "command", "name": "test"}, otherwise=goto("build", 3)))
SHOP, CART = "src/shop/__init__.py", "packages/cart/index.js"


@pytest.fixture(autouse=True)
def short_path(monkeypatch):
    """Each Python on PATH is started for each piece of work, and a version manager's is slow."""
    found = (shutil.which(name) for name in ("git", "node", "npm", "sh"))
    monkeypatch.setenv("PATH", os.pathsep.join(dict.fromkeys(str(Path(file).parent) for file in found if file)))


def shop(total):
    return f"from . import _version\n\nTOTAL = {total}\n"


def register(bench, flow, commands, **keys):
    git(bench.source, "init")
    commit(bench.source)
    bench.init(flow, **keys)
    for name, argv in commands.items():
        bench.person("config_set", key=f"commands.{name}", value=list(map(str, argv)))


@pytest.fixture
def python(bench):
    """An editable install of a src layout, as pip leaves it, in an environment that also has pytest."""
    write(bench.source, {".gitignore": IGNORED, SHOP: shop(0), "src/shop/_version.py": ""})
    sh(bench.source, sys.executable, "-m", "venv", "--without-pip", ".venv")
    site = next(bench.source.glob(".venv/lib/*/site-packages"))
    write(site, {"shop.pth": f"{bench.source / 'src'}\n", "tools.pth": f"{sysconfig.get_path('purelib')}\n"})
    return [bench.source / ".venv/bin/python", "-c", "import shop; exit(shop.TOTAL != 3)"]


def settled(bench, run):
    return eventually(lambda: (a := bench.status(context=run["context"])["nextAction"])["type"] != "wait" and a, 120)


def work(bench, run, files, node="build", role="dev"):
    """Do a task, and return the test command as its prompt gave it."""
    settled(bench, run)
    dispatch = bench.dispatch(node, role, context=run["context"])
    write(Path(run["dir"]), files)
    with bench.engine.view("p") as view:
        outputs = view.run(run["context"]).outputs(node)
    bench.report(dispatch, outputs=dict.fromkeys(outputs, "Done."))
    return re.search(r"- test: (?:`(.*)`, run in|do not run)", dispatch["prompt"])[1]


def passes(run, line):
    return sh(run["dir"], "sh", "-c", f"{line} >/dev/null 2>&1; echo $?", env={"PYTHONDONTWRITEBYTECODE": "1"}) == "0"


def two_runs(bench, path, good, bad):
    """The first is in a worktree that Stretto makes, the second in one as Claude Code makes them."""
    git(bench.source, "worktree", "add", ".claude/worktrees/x")
    runs = [
        bench.call("iteration_start", **where)
        for where in ({"worktree": True}, {"folder": str(bench.source / ".claude/worktrees/x")})
    ]
    write(bench.source, {path: bad})
    lines = [work(bench, run, {path: text}) for run, text in zip(runs, (good, bad), strict=True)]
    assert [settled(bench, run)["type"] for run in runs] == ["completed", "dispatch"]
    assert [passes(run, line) for run, line in zip(runs, lines, strict=True)] == [True, False]
    work(bench, runs[1], {path: good})
    assert settled(bench, runs[1])["type"] == "completed" and passes(runs[1], lines[1])
    return runs


@pytest.mark.slow
@pytest.mark.parametrize("how", ["by path", "on PATH", "in a shell"])
def test_each_run_is_checked_with_its_own_python_code(bench, python, monkeypatch, how):
    before = state(bench.source / ".venv")
    if how == "on PATH":
        monkeypatch.setenv("PATH", str(python[0].parent), prepend=os.pathsep)
    argv = {"on PATH": ["python", *python[1:]], "in a shell": ["sh", "-c", f"{python[0]} -c '{python[2]}'"]}
    register(bench, FLOW, {"test": argv.get(how, python)})
    two_runs(bench, SHOP, shop(3), shop(4))
    assert state(bench.source / ".venv") == before


@pytest.mark.slow
@pytest.mark.usefixtures("offline")
@pytest.mark.parametrize("has_setup", [False, True])
def test_uv_syncs_only_the_worktrees_environment(bench, has_setup):
    uv = needs("uv")
    files = {"pyproject.toml": HATCHLING + PROJECT, SHOP: shop(0), "src/shop/_version.py": "", ".gitignore": IGNORED}
    write(bench.source, files)
    sh(bench.source, uv, "sync", "--python", sys.executable)
    before, test = state(bench.source / ".venv"), [uv, "run", "python", "-c", "import shop; exit(shop.TOTAL != 3)"]
    register(bench, FLOW, {"test": test, **({"setup": [uv, "sync"]} if has_setup else {})})
    two_runs(bench, SHOP, shop(3), shop(4))
    assert state(bench.source / ".venv") == before


@pytest.fixture
def npm(bench, tmp_path):
    npm = [needs("npm"), "--offline", "--no-audit", "--no-fund", "--cache", tmp_path / "cache"]
    top = {"workspaces": ["packages/*"], "scripts": {"test": "node -e 'process.exit(require(`@shop/cart`) - 3)'"}}
    cart = {"name": "@shop/cart", "version": "1.0.0"}
    write(bench.source, {"package.json": json.dumps(top), "packages/cart/package.json": json.dumps(cart)})
    write(bench.source, {".gitignore": IGNORED, CART: "module.exports = 0"})
    sh(bench.source, *npm, "install")
    return npm


@pytest.mark.slow
@pytest.mark.parametrize("has_setup", [False, True])
def test_each_run_is_checked_with_its_own_workspace_packages(bench, npm, has_setup):
    before = state(bench.source / "node_modules")
    register(bench, FLOW, {"test": [*npm, "test"], **({"setup": [*npm, "ci"]} if has_setup else {})})
    runs = two_runs(bench, CART, "module.exports = 3", "module.exports = 4")
    commit(Path(runs[0]["dir"]))
    assert clear(bench, runs[0]["dir"])
    assert state(bench.source / "node_modules") == before


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["python", "npm"])
def test_a_link_to_the_persons_environment_blocks_the_check_and_stays(bench, request, tmp_path, kind):
    tool = request.getfixturevalue(kind)
    name, test, files = (
        (".venv", tool, {SHOP: shop(3)})
        if kind == "python"
        else ("node_modules", [*tool, "test"], {CART: "module.exports = 3"})
    )
    register(bench, FLOW, {"test": test, "setup": ["sh", "-c", f"rm -r {name}/*"]})
    git(bench.source, "worktree", "add", tmp_path / "mine")
    (link := tmp_path / "mine" / name).symlink_to(bench.source / name)
    before, run = state(bench.source / name), bench.call("iteration_start", folder=str(tmp_path / "mine"))
    assert work(bench, run, files) is None
    assert settled(bench, run)["type"] == "decide"
    assert f"Remove {link}" in bench.events("effect.finished")[-1]["data"]["message"]
    link.unlink()
    bench.decide("retry")
    assert settled(bench, run)["type"] == "completed"
    assert state(bench.source / name) == before


def test_setup_runs_once_and_before_any_task(bench, tmp_path):
    write(bench.source, {".gitignore": IGNORED})
    setup = ["sh", "-c", f"until [ -e {tmp_path}/go ]; do sleep 0.02; done; echo once >> made.local"]
    register(bench, FLOW, {"setup": setup, "test": ["sh", "-c", '[ "$(cat made.local)" = once ]']})
    run = bench.call("iteration_start", worktree=True)
    assert "setting up" in refusal("role_busy", bench.dispatch, "build").message
    (tmp_path / "go").touch()
    work(bench, run, {})
    assert settled(bench, run)["type"] == "completed"
    assert not (bench.source / "made.local").exists()


def test_a_setup_that_fails_blocks_the_checks_until_it_works(bench, tmp_path):
    write(bench.source, {".gitignore": IGNORED})
    register(bench, FLOW, {"setup": ["cat", tmp_path / "needed"], "test": ["true"]})
    run = bench.call("iteration_start", worktree=True)
    work(bench, run, {})
    assert settled(bench, run)["type"] == "decide"
    assert "The setup command failed" in bench.events("effect.finished")[-1]["data"]["message"]
    (tmp_path / "needed").touch()
    bench.decide("retry")
    assert settled(bench, run)["type"] == "completed"


def test_a_command_of_the_repositorys_top_runs_at_the_worktrees_top(bench):
    top, bench.source = bench.source, bench.source / "shop"
    write(top, {"shop/app.txt": "old"})
    git(top, "init")
    commit(top)
    bench.init(FLOW)
    bench.person("config_set", key="commands.test", value=["grep", "new", "shop/app.txt"], folder=str(top))
    run = bench.call("iteration_start", worktree=True)
    work(bench, run, {"app.txt": "new"})
    assert settled(bench, run)["type"] == "completed"


@pytest.mark.slow
def test_a_fix_is_proved_against_the_worktrees_own_start(bench, python):
    write(bench.source, {"tests/test_old.py": "import shop\n\n\ndef test_old():\n    assert shop.TOTAL >= 0\n"})
    register(bench, FLOW, {"test": [python[0], *PYTEST[1:]]})
    run = bench.call("iteration_start", worktree=True, workflow="fix")
    write(bench.source, {SHOP: shop(3)})  # A checkout of the start that loaded this would see no test fail.
    new = "import shop\n\n\ndef test_total():\n    assert shop.TOTAL == 3\n"
    for files in ({"tests/test_total.py": new}, {SHOP: shop(3)}):
        [ready] = settled(bench, run)["tasks"]
        work(bench, run, files, ready["nodeId"], ready["role"])
    assert settled(bench, run)["type"] in ("completed", "review")
    with bench.engine.view("p") as view:
        workspace = view.run().workspace
    with workspace.borrow(at_start=True) as place:
        place.prepare(None)
        argv, env = place.command([str(python[0]), "-c", "import shop; print(shop.TOTAL)"], os.environ["PATH"])
        assert (sh(place.folder, *argv, env=env), place.doubt) == ("0", None)


@pytest.mark.slow
@pytest.mark.parametrize("in_worktree", [False, True])
def test_launched_agents_load_the_code_of_their_own_folder(bench, python, monkeypatch, in_worktree):
    monkeypatch.setenv("PATH", str(python[0].parent), prepend=os.pathsep)
    roles = {"dev": "---\nwrites: [src/**]\n---\nYou build."}
    register(bench, seq("first", par(task("a"), task("b"))), {"test": python}, roles=roles)
    before = state(bench.source / ".venv")
    run = bench.call("iteration_start", worktree=in_worktree)
    code = "import os, shop; assert shop.__file__.startswith(os.getcwd())"
    code += "; open('src/' + os.environ['STRETTO_NODE'], 'w')"
    agent = {"agent": "command", "with": {"run": ["env", "python", "-B", "-c", code]}}
    with bench.engine.drive("p", agents={"*": agent}) as driver:
        assert driver.wait(100)
    assert settled(bench, run)["type"] == "completed"
    assert sorted(path.name for path in Path(run["dir"], "src").iterdir()) == ["a", "b", "first", "shop"]
    assert state(bench.source / ".venv") == before
    assert not any(event["data"].get("setAside") for event in bench.events("worktree.merged"))


def test_status_diff_and_receipt_outlast_the_worktree(bench):
    write(bench.source, {"app.txt": "old\n"})
    register(bench, FLOW, {"test": ["true"]})
    run = bench.call("iteration_start", worktree=True)
    work(bench, run, {"app.txt": "new\n"})
    assert settled(bench, run)["type"] == "completed"
    shutil.rmtree(run["dir"])
    assert [file["path"] for file in bench.status()["changes"]["files"]] == ["app.txt"]
    assert "+new" in bench.read("code")["content"]
    assert "iter-1" in json.dumps(bench.person("receipt_get"))
