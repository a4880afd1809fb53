"""A run whose tasks edit files, for the tests of diffs and rewinds."""

import os
import stat

import pytest

from support import git

LINES = "".join(f"line {n}\n" for n in range(1, 31))
ROLES = {"dev": '---\nwrites: ["**"]\n---\nYou write code.'}


def put(folder, files):
    """None removes a file."""
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


def state(folder):
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts and (path.is_symlink() or path.is_file()))
    return {
        str(path.relative_to(folder)): (
            os.readlink(path) if path.is_symlink() else (path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR))  # noqa: PTH115
        )
        for path in paths
    }


def do(bench, node, files, status="completed", role="dev"):
    dispatch = bench.dispatch(node, role)
    put(bench.source, files)
    bench.report(dispatch, status)


def edited(*numbers):
    """LINES, with those lines changed."""
    return "".join(f"{'edited' if n in numbers else 'line'} {n}\n" for n in range(1, 31))


def files(bench, **arguments):
    return [file["path"] for file in bench.call("code_diff", format="files", **arguments)["files"]]


def changed_lines(bench, **arguments):
    lines = bench.call("code_diff", **arguments)["content"].split("\n")
    return [line for line in lines if line[:1] in ("+", "-") and line[:3] not in ("+++", "---")]


@pytest.fixture
def repo(bench, monkeypatch):
    monkeypatch.setenv("STRETTO_DATA_DIR", str(bench.data))
    put(bench.source, {"app.py": LINES})
    git(bench.source, "init")
    git(bench.source, "add", "-A")
    git(bench.source, "commit", "-m", "Start")
    return bench
