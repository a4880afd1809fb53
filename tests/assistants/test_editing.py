import json
import tomllib
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stretto_hookspecs import (
    OWN_MARK,
    ConfigEntries,
    ConfigValue,
    JsonFile,
    MarkedBlock,
    OwnFile,
    SetupRequest,
    TomlFile,
    file_changes,
    own_files,
    read_json,
    read_toml,
)
from stretto_hookspecs.editing.json_syntax import parse
from support import refusal

SERVER = ConfigValue(("mcp", "stretto"), {"command": "/我的 bin/stretto", "args": ["serve"]})
PATHS = ConfigEntries(("paths",), ["ours-2"], lambda entry: str(entry).startswith("ours"))
HOOKS = ConfigEntries(("Stop",), [{"hooks": ["ours-2"]}], PATHS.is_ours, inner="hooks")
NOWHERE = Path("config")


def planned(*files, uninstall=False):
    places = dict.fromkeys(("home", "project_dir", "data_dir"), NOWHERE)
    return file_changes(SetupRequest(scope="user", roles={}, uninstall=uninstall, **places), files)


@pytest.mark.parametrize(
    "text",
    [
        '{\n    "theme": "dark"\n}\n',
        '{\n\t"paths": [\n\t\t"mine"\n\t],\n\t"mcp": {\n\t\t"other": {}\n\t}\n}',
        '{"paths":["mine"],"mcp":{"other":1}}',
        '// top\n{\n  "a": "//not a comment" // why\n  // last words\n}\n// bottom\n',
        '{\n  "a": 1, /* one\n  more */\n}\n',
        "{ theme: 'it\\'s', n: +.5e3, hex: 0xFF, mcp: { other: {}, }, paths: ['mine',], }",
        '{\n  "a": 1}',
        '{\r\n  "a": 1,\n  "b": 2 // mixed\r\n}\n',
        '{\n  "mcp": 1,\n  "mcp": {"other": 2}\n}',
    ],
)
def test_json_is_spliced_and_comes_back_the_same(text):
    file = JsonFile(NOWHERE, SERVER, PATHS)
    installed = file.installed(text)
    data = parse(installed).value
    assert (data["mcp"]["stretto"], data["paths"][-1]) == (SERVER.value, "ours-2")
    assert file.installed(installed) == installed
    assert file.uninstalled(installed) == text


def test_what_is_added_follows_the_files_layout():
    edited = JsonFile(NOWHERE, PATHS).installed('{\n\t"a": 1 // why\n}\n')
    assert edited == '{\n\t"a": 1, // why\n\t"paths": [\n\t\t"ours-2"\n\t]\n}\n'


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=6,
)
GAPS = st.sampled_from(["", " ", "\n", "\n  ", "\r\n\t", " // a, }\n", "/* ] */", "\n/* b\n */ "])


@settings(max_examples=60, deadline=None, database=None)
@given(VALUES, st.data())
def test_our_parts_leave_any_layout_with_the_users_values_and_comments(value, data):
    mine = {"before": value, "paths": [1, "ours-1", 2, "ours-0"], "mcp": {"stretto": 1, "other": 2}}
    tokens = json.JSONEncoder().iterencode(mine)
    text = "".join(token + data.draw(GAPS) for token in tokens)
    file = JsonFile(NOWHERE, SERVER, PATHS)
    installed = file.installed(text)
    assert parse(installed).value == {**mine, "paths": [1, "ours-2", 2], "mcp": {"stretto": SERVER.value, "other": 2}}
    assert parse(file.uninstalled(installed)).value == {"before": value, "paths": [1, 2], "mcp": {"other": 2}}
    assert installed.startswith(text[: text.index('"paths"')])


def test_what_the_user_put_inside_our_parts_stays():
    file = JsonFile(NOWHERE, SERVER, HOOKS)
    text = json.dumps({"mcp": {"stretto": {"command": "old", "env": {"A": "b"}}}, "Stop": [{"hooks": ["ours-1", "x"]}]})
    assert json.loads(file.installed(text)) == {
        "mcp": {"stretto": {**SERVER.value, "env": {"A": "b"}}},
        "Stop": [{"hooks": ["x"]}, {"hooks": ["ours-2"]}],
    }
    assert json.loads(file.uninstalled(text)) == {"Stop": [{"hooks": ["x"]}]}


@pytest.mark.parametrize(
    "text",
    [
        '# mine\nmodel = "m"  # why\n',
        '[mcp.other]\ncommand = "x"\n\n# about z\n[z]\na = 1\n',
        "limit = nan\n",
        "[mcp.a]\nx = 1\n[z]\n[mcp.b]\nx = 2\n",
        'mcp.other.command = "x"\n[z]\na = 1',
        'mcp = { other = { command = "x" } }\n',
    ],
)
def test_toml_keeps_its_values_and_comments(text):
    file = TomlFile(NOWHERE, SERVER)
    installed, read = file.installed(text), partial(tomllib.loads, parse_float=str)
    mine = read(text)
    assert read(installed) == {**mine, "mcp": {**mine.get("mcp", {}), "stretto": SERVER.value}}
    assert file.installed(installed) == installed
    assert file.uninstalled(installed) == text


def test_a_comment_after_our_toml_table_outlives_it():
    file = TomlFile(NOWHERE, SERVER)
    text = file.installed("a = 1\n") + "\n# about z\n[z]\nb = 2\n"
    assert file.uninstalled(text) == "a = 1\n\n# about z\n[z]\nb = 2\n"


@pytest.mark.parametrize("text", ["", "\n", "Mine.", "Mine.\n", "Mine.\n\n", "See `<!-- stretto:start -->`.\n"])
def test_a_block_is_added_renewed_and_taken_out(text):
    old, new = MarkedBlock(NOWHERE, "Old."), MarkedBlock(NOWHERE, "New.")
    renewed = new.installed(old.installed(text))
    assert renewed == new.installed(text)
    assert renewed.startswith(text) and "\nNew.\n" in renewed
    assert new.uninstalled(renewed) == text


def test_crlf_and_a_bom_are_kept(tmp_path):
    path = tmp_path / "a.json"
    path.write_bytes(b'\xef\xbb\xbf{\r\n  "a": 1\r\n}\r\n')
    (change,) = planned(JsonFile(path, ConfigValue(("b",), 2), strict=True))
    assert change.content == b'\xef\xbb\xbf{\r\n  "a": 1,\r\n  "b": 2\r\n}\r\n'


def test_only_files_with_our_mark_are_replaced_or_removed(tmp_path):
    for name, text in {"s-former": OWN_MARK, "s-mine": "Mine.", "s-kept": f"{OWN_MARK} 1"}.items():
        (tmp_path / name).write_text(text)
    files = own_files(tmp_path, "s-*", {"s-kept": f"{OWN_MARK} 2"})
    assert {c.path.name: c.content for c in planned(*files)} == {"s-former": None, "s-kept": f"{OWN_MARK} 2".encode()}
    assert {change.path.name for change in planned(*files, uninstall=True)} == {"s-former", "s-kept"}
    assert "of your own" in refusal("invalid_config", planned, OwnFile(tmp_path / "s-mine", OWN_MARK)).message


@pytest.mark.parametrize(
    ("make", "content", "fault"),
    [
        (lambda path: JsonFile(path, SERVER), b'{\n"a": 1\n"b": 2}', "line 3"),
        (lambda path: JsonFile(path, SERVER), b'{\n"a": "open\n}', "line 2"),
        (lambda path: JsonFile(path, SERVER), b"{}\n{}", "line 2"),
        (lambda path: JsonFile(path, SERVER), b"[" * 5000, "nesting"),
        (lambda path: JsonFile(path, SERVER), b"[]", "JSON object"),
        (lambda path: JsonFile(path, SERVER), b'{"mcp": []}', 'an object at "mcp"'),
        (lambda path: JsonFile(path, PATHS), b'{"paths": "x"}', 'an array at "paths"'),
        (lambda path: JsonFile(path, SERVER, strict=True), b"{\n// no\n}", "line 2"),
        (lambda path: TomlFile(path, SERVER), b"a = 1\nb = [", "line 2"),
        (lambda path: MarkedBlock(path, "x"), b"a\n<!-- stretto:start -->\nmine", "line 2"),
        (lambda path: MarkedBlock(path, "x"), b"a\ncaf\xe9", "UTF-8 text: see line 2"),
    ],
)
def test_a_broken_file_is_refused_with_its_place(tmp_path, make, content, fault):
    (path := tmp_path / "config").write_bytes(content)
    message = refusal("invalid_config", planned, make(path)).message
    assert message.startswith(str(path)) and fault in message


def test_reading_understands_escapes_and_missing_files(tmp_path):
    (tmp_path / "a").write_text('{a: \'\\ud83d\\ude00\\x41\\n\\\nb\', "p": "C:\\\\x"}')
    assert read_json(tmp_path / "a") == {"a": "😀A\nb", "p": "C:\\x"}
    assert read_json(tmp_path / "none") == read_toml(tmp_path / "none") == {}
