"""The hash of a source tree that is in git."""

import shutil

import pytest

from stretto import Engine
from support import PERSON, git


@pytest.fixture
def tree():
    with Engine(installed=["git"]) as engine:
        yield lambda folder, *globs: engine.call(
            "source_hash", {"folder": str(folder), "not_source": list(globs)}, caller=PERSON
        )["tree"]


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "repo"
    for name, text in {"a.py": "1\n", "docs/读 me\n.md": "2\n", ".gitignore": "*.log\n", "x.log": "3"}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "link").symlink_to("a.py")
    return folder


def test_the_same_content_has_one_hash_before_git_untracked_committed_and_cloned(source, tree, tmp_path):
    hashes = [tree(source)]
    for words in (["init"], ["add", "."], ["commit", "-m", "1"]):
        git(source, *words)
        hashes.append(tree(source))
    git(tmp_path, "clone", "-c", "core.autocrlf=true", "repo", "clone")
    (tmp_path / "clone/a.py").write_bytes(b"1\r\n")
    (tmp_path / "clone/run.receipt.json").write_text("{}")
    assert {*hashes, tree(tmp_path / "clone")} == {hashes[0]}
    assert tree(source / "docs") == tree(shutil.copytree(source / "docs", tmp_path / "plain"))
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("hiding", [[], ["--assume-unchanged"], ["--skip-worktree"]])
@pytest.mark.parametrize("change", ["edit", "delete", "add", "relink"])
def test_every_change_shows_even_where_git_is_told_to_look_away(source, tree, hiding, change):
    for words in (["init"], ["add", "."], ["commit", "-m", "1"], ["update-index", *hiding, "a.py"]):
        git(source, *words)
    before = tree(source)
    if change in ("delete", "relink"):
        (source / ("a.py" if change == "delete" else "link")).unlink()
    if change == "relink":
        (source / "link").symlink_to("docs")
    elif change != "delete":
        (source / ("a.py" if change == "edit" else "b.py")).write_text("2\n")
    assert tree(source) != before


def test_a_nested_repository_counts_and_named_paths_do_not(source, tree):
    plain, without_docs = tree(source), tree(source, "docs/")
    git(source, "init")
    git(source / "docs", "init")
    assert tree(source) == plain
    (source / "docs/new.md").write_text("New.")
    assert (tree(source) == plain, tree(source, "docs/") == without_docs) == (False, True)


def test_a_submodule_that_is_not_checked_out_counts_by_its_commit(source, tree):
    git(source, "init")
    hashes = {tree(source)}
    (source / "vendor").mkdir()
    for digit in "12":
        git(source, "update-index", "--add", "--cacheinfo", f"160000,{digit * 40},vendor")
        hashes.add(tree(source))
    assert len(hashes) == 3
