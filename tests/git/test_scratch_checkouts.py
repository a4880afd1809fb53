"""A check in a scratch checkout loads that code and leaves the person's environment alone. The tools are real."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from git.test_source_snapshots import commit, workspace, write
from support import git, refusal

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs links and a POSIX shell")

SETUPTOOLS = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'
HATCHLING = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
PROJECT = '[project]\nname = "shop"\nversion = "1"\n[project.scripts]\nshop = "shop:main"\n'
RENAMED = '[tool.setuptools]\npackages = ["shop"]\npackage-dir = {shop = "code"}\n'
SHOP = """
def main():
    import importlib.util
    print("{}", [name for name in ("shop.added", "added") if importlib.util.find_spec(name)])
"""


@pytest.fixture
def source(tmp_path, monkeypatch):
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    write(
        tmp_path / "my shop", {".gitignore": ".venv\nnode_modules\n*.egg-info\nbuild\ntarget\n__pycache__\n*.local\n"}
    )
    return tmp_path / "my shop"


@pytest.fixture
def offline(monkeypatch):
    """Installers build with the backends that the tests' own environment has."""
    monkeypatch.setenv("PYTHONPATH", sysconfig.get_path("purelib"))
    for name in ("PIP_NO_INDEX", "PIP_DISABLE_PIP_VERSION_CHECK", "UV_OFFLINE", "UV_NO_BUILD_ISOLATION"):
        monkeypatch.setenv(name, "1")


def sh(folder, *argv, env=None):
    env = {name: value for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    done = subprocess.run(list(map(str, argv)), cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def run(place, *argv, path=None):
    argv, env = place.command(list(map(str, argv)), path or os.environ["PATH"])
    assert place.doubt is None
    return sh(place.folder, *argv, env=env)


def state(folder):
    """Git touches an object that it finds it has already."""
    return {
        path: (path.lstat().st_size, "objects" in path.parts or path.lstat().st_mtime_ns) for path in folder.rglob("*")
    }


def needs(program):
    found = shutil.which(program, path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    return found or pytest.skip(f"needs {program}")


def test_it_holds_the_snapshot_and_the_ignored_files_of_that_time(source, tmp_path):
    write(source, {"a.txt": "old", "same.local": "same", "edited.local": "old", "big.bin": bytes(11 * 2**20)})
    write(tmp_path, {"shared.txt": "shared"})
    (source / "absolute").symlink_to(source / "a.txt")
    (source / "outside").symlink_to("../shared.txt")
    git(source, "init")
    git(source, "add", "a.txt")
    git(source, "commit", "-m", "First")
    space = workspace(source)
    refusal("no_workspace", space.borrow, at_start=True)
    space.snapshot("start")
    write(source, {"a.txt": "new", "added.txt": "", "edited.local": "new"})
    before = state(source)
    with space.borrow(at_start=True) as old, space.borrow() as new:
        old.prepare(None)
        assert run(old, "cat", "a.txt", source / "a.txt", "absolute", "outside", "same.local") == "oldoldoldsharedsame"
        assert {path.name for path in new.folder.iterdir()} - {path.name for path in old.folder.iterdir()} == {
            "added.txt",
            "edited.local",
        }
        assert (old.folder / "big.bin").exists()
        assert run(old, "sh", "-c", "git log --format=%s; git remote; git add -A") == "First"
        assert (new.folder / "a.txt").read_text() == "new"
    assert not list((tmp_path / "temp").iterdir())
    assert state(source) == before
    write(source, {"big.bin": "other"})
    with space.borrow(at_start=True) as old:
        assert "lacks big.bin" in old.doubt


@pytest.mark.parametrize(
    ("files", "argv", "cause"),
    [
        ({"Cargo.toml": 'core = { path = "../core" }'}, ["true"], "outside the project's folder"),
        ({}, ["conda", "run", "-n", "shop", "pytest"], "conda keeps"),
        ({}, ["poetry", "run", "pytest"], "poetry keeps"),
    ],
)
def test_what_cannot_be_shown_is_doubted(source, files, argv, cause):
    write(source, files)
    with workspace(source).borrow() as place:
        place.prepare(None)
        place.command(argv, os.defpath)
        assert cause in place.doubt


def test_the_canary_finds_an_import_hook_that_leads_to_the_working_folder(source):
    write(source, {"src/shop.py": ""})
    sh(source, sys.executable, "-m", "venv", "--without-pip", ".venv")
    hidden = f"import sys; sys.path.append(bytes.fromhex('{os.fsencode(source / 'src').hex()}').decode())\n"
    write(next(source.glob(".venv/lib/*/site-packages")), {"hook.pth": hidden})
    with workspace(source).borrow() as place:
        place.prepare(None)
        assert f"from {source / 'src'}, and not from the copy" in place.doubt


def test_environments_that_are_links_in_the_source_are_not_written_through(source, tmp_path):
    shared = tmp_path / "shared"
    write(source, {".gitignore": ".venv/\nnode_modules/\n", "shop.py": ""})
    write(shared, {"node_modules/dep/index.js": ""})
    # A copy is another Python than Stretto's own, and so is started to make the environment.
    sh(shared, sys.executable, "-m", "venv", "--without-pip", "--copies", ".venv")
    for name in (".venv", "node_modules"):
        (source / name).symlink_to(shared / name)
    before = state(shared)
    with workspace(source).borrow() as place:
        place.prepare(None)
        assert run(place, ".venv/bin/python", "-c", "import sys; print(sys.prefix)", path="") == str(
            place.folder / ".venv"
        )
        assert not (place.folder / "node_modules").is_symlink()
        assert (place.folder / "node_modules/dep/index.js").exists()
    assert state(shared) == before


def test_pythonpath_follows_and_a_file_replaced_at_once_is_read_again(source, monkeypatch):
    write(source, {"src/shop.py": "print('old')"})
    monkeypatch.setenv("PYTHONPATH", str(source / "src"))
    with workspace(source).borrow() as place:
        place.prepare(None)
        for word in ("one", "two"):
            write(place.folder, {"src/shop.py": f"print('{word}')"})
            os.utime(place.folder / "src/shop.py", (1, 1))
            assert run(place, sys.executable, "-c", "import shop", path=os.defpath) == word


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "settings", "install", "venv"),
    [
        ("shop", SETUPTOOLS, ["-e", "."], ".venv"),
        ("src/shop", HATCHLING, ["-e", "."], "../elsewhere"),
        ("code", SETUPTOOLS + RENAMED, ["-e", "."], ".venv"),
        ("src/shop", HATCHLING, ["."], ".venv"),
    ],
    ids=["flat", "src-outer-venv", "renamed", "not-editable"],
)
def test_python_loads_the_copy_and_pip_leaves_the_environment_alone(source, offline, package, settings, install, venv):
    write(source, {"pyproject.toml": settings + PROJECT, f"{package}/__init__.py": SHOP.format("old")})
    venv = (source / venv).resolve()
    sh(source, sys.executable, "-m", "venv", venv)
    sh(source, venv / "bin/pip", "install", "--no-build-isolation", *install)
    commit(source)
    space = workspace(source)
    space.snapshot("start")
    write(source, {f"{package}/__init__.py": SHOP.format("new"), f"{package}/added.py": "", "src/added.py": ""})
    before, path = state(venv), f"{venv / 'bin'}:{os.defpath}"
    with space.borrow(at_start=True) as place:
        place.prepare(None)
        write(place.folder, {f"{package}/__init__.py": SHOP.format("copy")})
        assert run(place, "shop", path=path) == "copy []"
        assert run(place, venv / "bin/shop", path=os.defpath) == "copy []"
        assert run(place, "sh", "-c", "cd /; python -I -c 'import shop; shop.main()'", path=path) == "copy []"
    with space.borrow(at_start=True) as place:
        place.prepare(lambda: run(place, "pip", "install", "--no-build-isolation", "-e", ".", path=path))
        assert run(place, "shop", path=path) == "old []"
    worktree = space.place(["dispatch-1", ""], "dispatch-1")
    worktree.prepare(lambda: run(worktree, "pip", "install", "--no-build-isolation", "-e", ".", path=path))
    assert state(venv) == before


@pytest.mark.slow
@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_uv_runs_the_copy_and_syncs_only_its_own_environment(source, offline, tmp_path, monkeypatch, is_elsewhere):
    uv, venv = needs("uv"), tmp_path / "elsewhere" if is_elsewhere else source / ".venv"
    if is_elsewhere:
        monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(venv))
    write(source, {"pyproject.toml": HATCHLING + PROJECT, "src/shop/__init__.py": SHOP.format("old")})
    sh(source, uv, "sync", "--python", sys.executable)
    space = workspace(source)
    space.snapshot("start")
    write(source, {"src/shop/__init__.py": SHOP.format("new"), "src/added.py": ""})
    before = state(venv)
    for setup in ([], ["sync"], ["pip", "install", "-e", "."])[: 2 if is_elsewhere else 3]:
        with space.borrow(at_start=True) as place:
            place.prepare((lambda setup=setup: run(place, uv, *setup, path=os.defpath)) if setup else None)
            assert run(place, uv, "run", "shop", path=os.defpath) == "old []"
    assert state(venv) == before


@pytest.mark.slow
@pytest.mark.parametrize("has_plugin", [False, True], ids=["plain", "a-dependency-loads-the-workspace"])
def test_npm_workspaces_load_the_copy_and_npm_leaves_the_original_alone(source, tmp_path, has_plugin):
    npm = [needs("npm"), "--offline", "--no-audit", "--no-fund", "--cache", tmp_path / "cache"]
    peers = {"peerDependencies": {"@shop/cart": "*"}} if has_plugin else {}
    manifest = {"name": "dep", "version": "1.0.0", "bin": "cli.js", "scripts": {"install": "touch built"}, **peers}
    program = f"#!/usr/bin/env node\nconsole.log({'require(`@shop/cart`)' if has_plugin else '`dep`'})"
    write(tmp_path / "dep", {"package.json": json.dumps(manifest), "cli.js": program})
    sh(tmp_path / "dep", *npm, "pack", "--pack-destination", source)
    top = {"workspaces": ["packages/*"], "dependencies": {"dep": "file:dep-1.0.0.tgz"}}
    top["scripts"] = {"test": "dep && node -p 'require(`@shop/cart`)'"}
    cart = json.dumps({"name": "@shop/cart", "version": "1.0.0"})
    write(source, {"package.json": json.dumps(top), "packages/cart/package.json": cart})
    write(source, {"packages/cart/index.js": "module.exports = 'old'"})
    sh(source, *npm, "install")
    space = workspace(source)
    space.snapshot("start")
    write(source, {"packages/cart/index.js": "module.exports = 'new'"})
    before, wanted = state(source), "old\nold" if has_plugin else "dep\nold"
    with space.borrow(at_start=True) as place:
        place.prepare(None)
        assert (place.folder / "node_modules/dep").is_symlink() != has_plugin
        assert run(place, *npm, "--silent", "test") == wanted
        run(place, *npm, "ci")
    with space.borrow(at_start=True) as place:
        place.prepare(lambda: [run(place, *npm, word) for word in ("rebuild", "install")])
        assert run(place, *npm, "--silent", "test") == wanted
    assert state(source) == before


@pytest.mark.slow
def test_cargo_builds_in_a_folder_of_its_own(source, tmp_path, monkeypatch):
    cargo = shutil.which("cargo") or pytest.skip("needs cargo")
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME") or str(Path(cargo).parents[2] / ".rustup"))
    monkeypatch.setenv("CARGO_TARGET_DIR", str(tmp_path / "shared"))
    manifest = '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n'
    write(source, {"Cargo.toml": manifest, "src/main.rs": 'fn main() { print!("old") }'})
    space = workspace(source)
    space.snapshot("start")
    write(source, {"src/main.rs": 'fn main() { print!("new") }'})
    with space.borrow(at_start=True) as place:
        place.prepare(None)
        assert sh(source, cargo, "run", "--offline") == "new"
        assert run(place, cargo, "run", "--offline") == "old"
    assert sh(source, cargo, "run", "--offline") == "new"
