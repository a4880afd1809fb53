"""The workspace's files: what is kept, and what is out of reach."""

import os
from pathlib import Path

import pytest

from stretto import Engine
from stretto_hookspecs import Guard
from stretto_hookspecs.testing.sandbox import files_in
from stretto_toolkit.workspace import browsing
from support import refusal


def changes(path):
    """Each way to change what is at a path. The file "src/a.py" exists."""
    return [
        ("write_file", {"path": path, "content": "x"}),
        ("edit_file", {"path": path, "old_text": "old", "new_text": "x"}),
        ("delete_item", {"path": path}),
        ("move_item", {"path": path, "destination": "src/moved"}),
        ("move_item", {"path": "src/a.py", "destination": path, "overwrite": True}),
        ("copy_item", {"path": "src/a.py", "destination": path, "overwrite": True}),
    ]


def test_a_round_of_work(desk):
    assert desk.ok("write_file", path="a/b.txt", content="one\ntwo\n") == {
        "path": "a/b.txt",
        "created": True,
        "bytes": 8,
    }
    desk.ok("edit_file", path=str(desk.root / "a/b.txt"), old_text="two", new_text=r"\1 二")
    desk.ok("copy_item", path="a", destination="c/d")
    desk.ok("move_item", path="c/d/b.txt", destination="e.txt")
    assert desk.ok("create_directory", path="f/g")["created"]
    assert "Set recursive" in desk.error("delete_item", path="a")
    desk.ok("delete_item", path="a", recursive=True)
    assert desk.ok("read_file", path="e.txt", line=2) == {
        "path": "e.txt",
        "line": 2,
        "totalLines": 2,
        "content": "\\1 二\n",
    }
    folders = [{"name": name, "type": "directory"} for name in "cf"]
    assert desk.ok("list_directory")["entries"] == [
        folders[0],
        {"name": "e.txt", "type": "file", "size": 11},
        folders[1],
    ]
    os.utime(desk.root / "e.txt", (0, 86_400))
    assert desk.ok("get_file_info", path="e.txt")["modified"] == "1970-01-02T00:00:00Z"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_file_keeps_its_mark_its_line_ends_and_its_mode(desk, encoding, end):
    file = desk.root / "run"
    file.write_bytes(f"一{end}two{end}three".encode(encoding))
    file.chmod(0o750)
    assert desk.ok("read_file", path="run")["content"] == "一\ntwo\nthree"
    assert desk.ok("search_files", pattern="^two$", regex=True)["matches"] == [
        {"path": "run", "line": 2, "text": "two"}
    ]
    desk.ok("edit_file", path="run", old_text="一\ntwo", new_text="1\n2\n2.5")
    assert file.read_bytes() == f"1{end}2{end}2.5{end}three".encode(encoding)
    desk.ok("write_file", path="run", content="a\nb\n")
    assert (files_in(desk.root), file.stat().st_mode & 0o777) == ({"run": f"a{end}b{end}".encode(encoding)}, 0o750)


def test_an_edit_leaves_mixed_line_ends_alone_and_must_be_unambiguous(desk):
    desk.put({"f": "a\r\nb\na\r\n"})
    assert "2 times" in desk.error("edit_file", path="f", old_text="a", new_text="x")
    assert "is not in" in desk.error("edit_file", path="f", old_text="c", new_text="x")
    assert desk.ok("edit_file", path="f", old_text="a", new_text="x", replace_all=True)["replacements"] == 2
    assert (desk.root / "f").read_bytes() == b"x\r\nb\nx\r\n"


def test_edits_at_once_are_all_kept(desk):
    desk.put({"f": "abcdefgh"})
    edits = [{"path": "f", "old_text": letter, "new_text": letter.upper()} for letter in "abcdefgh"]
    desk.bench.call("tool_batch", calls=[{"tool": "workspace.edit_file", "arguments": edit} for edit in edits])
    assert (desk.root / "f").read_text() == "ABCDEFGH"


def test_a_write_that_fails_leaves_the_old_file(desk, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    desk.put({"f": "old"})
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in desk.error("write_file", path="f", content="new")
    assert files_in(desk.root) == {"f": b"old"}


def test_a_masked_secret_is_not_written_back(desk, monkeypatch):
    monkeypatch.setenv("RAGFLOW_API_KEY", "hunter22")
    desk.settings(ragflow={"url": "http://127.0.0.1"})
    desk.put({".env": "KEY=hunter22\n"})
    content = desk.ok("read_file", path=".env")["content"]
    assert content == "KEY=[secret]\n"
    assert "would lose that value" in desk.error("write_file", path=".env", content=f"{content}A=1\n")


def test_what_is_no_text_is_named(desk):
    desk.put({"gbk": "汉字".encode("gbk"), "binary": b"\0\1", "huge": ""})
    os.truncate(desk.root / "huge", 17 * 2**20)
    os.mkfifo(desk.root / "pipe")
    (desk.root / "loop").symlink_to("loop")
    causes = {"gbk": "not UTF-8", "binary": "not UTF-8", "huge": "16 MiB", "pipe": "not a regular", "a\0": "NUL"}
    for path, cause in causes.items():
        assert cause in desk.error("read_file", path=path)
        assert cause in desk.error("write_file", path=path, content="x")
    assert "not a regular" in desk.error("read_file", path="loop")
    assert "does not exist" in desk.error("read_file", path="none")
    assert desk.ok("search_files", pattern="x") == {"matches": []}


def test_long_files_and_folders_come_in_pages(desk):
    text = "".join(f"{n} 汉字😀\n" for n in range(2000))
    desk.put({"long": text, **{f"many/{n:03}": "" for n in range(400)}})
    assert "".join(page["content"] for page in desk.pages("read_file", path="long")) == text
    listed = [entry["name"] for page in desk.pages("list_directory", path="many") for entry in page["entries"]]
    assert listed == [f"{n:03}" for n in range(400)]
    lines = [match["line"] for page in desk.pages("search_files", pattern="5 汉") for match in page["matches"]]
    assert lines == list(range(6, 2001, 10))


def test_a_search_skips_what_git_ignores_unless_it_is_asked_for(desk):
    names = ["a.py", "b.log", "build/c.py", "src/d.py", "src/keep.log", "src/e.txt", ".git/f.py"]
    desk.put(
        {**dict.fromkeys(names, "A.b("), ".gitignore": "\ufeff*.log\r\nbuild/\r\n!\r\n", "src/.gitignore": "!keep.log"}
    )

    def found(**arguments):
        return [match["path"] for match in desk.ok("search_files", **arguments)["matches"]]

    assert found(pattern="a.B(", ignore_case=True) == ["a.py", "src/d.py", "src/e.txt", "src/keep.log"]
    assert (found(glob="*.py"), found(glob="src/*.py", path="src")) == (["a.py", "src/d.py"], ["src/d.py"])
    assert (found(path="build"), found(pattern="a.b")) == (["build/c.py"], [])
    assert "not a regular expression" in desk.error("search_files", pattern="(", regex=True)


def test_a_pattern_that_backtracks_is_given_up(desk, monkeypatch):
    monkeypatch.setattr(browsing, "_LINE_SECONDS", 0.05)
    desk.put({"f": "a" * 100 + "!"})
    assert "simpler" in desk.error("search_files", pattern="^(a|aa)+$", regex=True)


def test_nothing_outside_is_reached(desk, tmp_path):
    outside = tmp_path / "source-2"
    outside.mkdir()
    (outside / "f").write_text("old")
    desk.put({"src/a.py": ""})
    (desk.root / "src/out").symlink_to(outside)
    (desk.root / "file").symlink_to(outside / "f")
    (desk.root / "dangling").symlink_to(outside / "new")
    for path in ("../source-2/f", str(outside / "f"), "src/out/f", "src/out/../source-2/f"):
        reads = [(tool, {"path": path}) for tool in ("read_file", "get_file_info", "search_files", "read_document")]
        for tool, arguments in [*changes(path), *reads, ("create_directory", {"path": f"{path}2"})]:
            assert "leads out of the workspace" in desk.error(tool, **arguments), (tool, path)
    for link in ("file", "dangling"):
        assert "leads out" in desk.error("write_file", path=link, content="x")
        assert "leads out" in desk.error("copy_item", path=link, destination="copy")
    assert desk.ok("search_files", pattern="old")["matches"] == []
    desk.ok("copy_item", path="src", destination="lib")
    assert (desk.root / "lib/out").is_symlink()
    desk.ok("delete_item", path="file")
    desk.ok("delete_item", path="src", recursive=True)
    assert files_in(outside) == {"f": b"old"}


def test_the_role_the_guards_and_git_bound_every_change(new_desk):
    guard = Guard(name="locks", deny_writes=["*.lock"], reason="Use the package manager.")
    desk = new_desk([guard], writes=["src/**", "!src/vendor/**", "*.json"])
    causes = {
        "README.md": "may write only src/**",
        "src/vendor/v.py": "may not write src/vendor/v.py",
        "src/deep/x.lock": "Use the package manager.",
        "src/sub/.git/config": "git's own",
        "src/sub/.GIT/config": "git's own",
        ".claude/settings.json": "only the person",
    }
    desk.put({**dict.fromkeys(causes, "old"), "src/a.py": ""})
    (desk.root / "src/up").symlink_to(desk.root)
    before = files_in(desk.root)
    for path, cause in {**causes, "src/up/README.md": "may not write README.md"}.items():
        for tool, arguments in changes(path):
            assert cause in desk.error(tool, **arguments), (tool, path)
    for folder in ("src/deep", "src/sub", "src/vendor", "."):
        desk.error("delete_item", path=folder, recursive=True)
        desk.error("move_item", path=folder, destination="src/new")
    assert "x.lock" in desk.error("copy_item", path="src/deep", destination="src/new")
    assert "may not write docs/" in desk.error("create_directory", path="docs")
    assert files_in(desk.root) == before and not (desk.root / "src/new").exists()
    desk.ok("copy_item", path="README.md", destination="src/new/README.md")


def test_a_copy_or_a_move_overwrites_nothing_unasked(desk):
    desk.put({"a": "a", "b": "b", "d/c": "c"})
    for tool in ("copy_item", "move_item"):
        assert "exists" in desk.error(tool, path="a", destination="b")
        assert "such as d/a" in desk.error(tool, path="a", destination="d", overwrite=True)
        assert "inside it" in desk.error(tool, path="d", destination="d/e")
        assert "itself" in desk.error(tool, path="a", destination="./a", overwrite=True)
    desk.ok("move_item", path="a", destination="b", overwrite=True)
    assert files_in(desk.root) == {"b": b"a", "d/c": b"c"}


def test_a_data_folder_inside_the_workspace_is_out_of_reach(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Engine("home/data", installed=["tools", "toolkit"]) as engine:
        engine.call("write_file", {"path": "home/note", "content": "{}"})
        Path("home/data/toolkit.json").write_text("{}")
        for tool, arguments in [
            ("read_file", {"path": "home/data/toolkit.json"}),
            ("write_file", {"path": "home/data/toolkit.json", "content": ""}),
            ("delete_item", {"path": "home", "recursive": True}),
            ("copy_item", {"path": "home", "destination": "copy"}),
        ]:
            assert "Stretto's own data" in refusal("tool_failed", engine.call, tool, arguments).message
        assert [match["path"] for match in engine.call("search_files", {"pattern": "{}"})["matches"]] == ["home/note"]


KEY = "a-key-0123456789"


@pytest.fixture
def keyed(desk, monkeypatch):
    monkeypatch.setenv("RAGFLOW_API_KEY", KEY)
    desk.settings(askFirst=[], ragflow={"url": "http://127.0.0.1:1"})
    return desk


@pytest.mark.parametrize("limit", [1, 9, 19])
def test_no_page_holds_part_of_a_secret(keyed, limit):
    keyed.put({".env": f"KEY={KEY}\n"})
    assert "".join(page["content"] for page in keyed.pages("read_file", path=".env", limit=limit)) == "KEY=[secret]\n"
    assert keyed.ok("read_file", path=".env", offset=8)["content"] == "[secret]\n"


def test_no_end_of_a_long_output_holds_part_of_a_secret(keyed):
    keyed.put({"log": "x" * 1990 + KEY + "x" * 9000 + KEY + "x" * 5325})
    output = keyed.ok("run_command", command="cat log")["output"]
    assert "left out" in output and KEY[:5] not in output and KEY[-5:] not in output


def test_a_masked_value_is_not_lost_where_the_file_has_the_masks_own_text(keyed):
    keyed.put({".env": f"# [secret]\nKEY={KEY}\n"})
    content = keyed.ok("read_file", path=".env")["content"]
    assert "would lose that value" in keyed.error("write_file", path=".env", content=content)
