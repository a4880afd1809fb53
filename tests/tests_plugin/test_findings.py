"""A linter that failed already may keep its findings, and gain none."""

import pytest

from stretto_tests.findings import added, findings
from support import seq
from tests_plugin.playing import RUFF
from tests_plugin.test_condition import GREEN, begin

OLD = "import os\n\nA = 1\nB = 2\n" + f"C = '{'c' * 90}'\n"
SWAPPED = OLD.replace("import os", "D = absent")
#: Of each linter: its output at the start, after lines have moved, and with one finding in the place of another.
OUTPUTS = {
    "flake8": (
        "./a.py:5:1: F811 redefinition of unused 'f' from line 2\n./a.py:9:80: E501 line too long (101 > 79)",
        "./a.py:1:80: E501 line too long (99 > 79)\n./a.py:15:1: F811 redefinition of unused 'f' from line 12",
        "./a.py:5:1: F811 redefinition of unused 'f2' from line 2",
    ),
    "mypy behind make": (
        'mypy a.py\na.py:6: error: Too many arguments for "f"  [call-arg]',
        'mypy a.py b.py\na.py:7: error: Too many arguments for "f"  [call-arg]\na.py:7: note: "f" defined here',
        'mypy a.py\na.py:6: error: Name "x" is not defined  [name-defined]',
    ),
    "mypy --pretty": (
        'a.py:9: error: Argument has type\n"int"  [arg-type]\n    f(1)\n      ^\nFound 1 error',
        'a.py:10: error: Argument has\ntype "int"  [arg-type]\n    f(10, "b.py")\n      ^~\nFound 1 error',
        'a.py:9: error: Argument has type\n"str"  [arg-type]\n    f("")\n      ^~\nFound 1 error',
    ),
    "eslint": (
        "> eslint a.py\nROOT/my c.js\n  1:5   error  'a' is not defined     no-undef\n  1:12  error  Long  max-len",
        "ROOT/my c.js\n  10:5  error  'a' is not defined  no-undef\n\n✖ 1 problem (1 error, 0 warnings)",
        "ROOT/my c.js\n  1:5  error  'b' is not defined  no-undef",
    ),
    "clippy": (
        "error: unused variable: `x`\n --> a.py:1:29\n  |\n1 | let x = 1;\n",
        'error: unused variable: `x`\n  --> a.py:10:9\n   |\n10 - let x = "b.py";\nnote: set here\n --> b.py:1:1\n',
        "error: function `f` is never used\n --> a.py:1:29\n",
    ),
    "tsc": ("a.py(3,5): error TS2322: No.", "a.py(14,1): error TS2322: No.", "a.py(3,5): error TS2345: No."),
    "prettier": ("[warn] a.py", "[warn] a.py", "[warn] b.py"),
}


@pytest.mark.parametrize("linter", OUTPUTS)
def test_a_moved_finding_is_old_and_a_swapped_one_is_new(tmp_path, linter):
    for name in ("a.py", "b.py", "my c.js"):
        (tmp_path / name).touch()
    read = (findings(log.replace("ROOT", str(tmp_path)), tmp_path, tmp_path) for log in OUTPUTS[linter])
    start, moved, swapped = ({file: [one.kind for one in found[file]] for file in found} for found in read)
    assert moved and added(start, moved, lambda *_: False) == {}
    assert [kinds.total() for kinds in added(start, swapped, lambda *_: False).values()] == [1]


def linted(bench):
    return begin(bench, seq("work", GREEN), {"a.py": OLD}, {"test": ["true"], "lint": RUFF})


def test_the_rework_is_told_of_the_new_finding_alone_and_may_move_the_old_ones(bench):
    play = linted(bench)
    play.do("work", {"a.py": SWAPPED})
    prompt = play.do("work", {"a.py": None, "lib/b.py": "\n\n" + OLD.replace("cc'", "'")})
    assert "a.py:1:5 F821 Undefined name `absent`" in prompt and "Line too long" not in prompt
    assert play.ending()[0] == "completed"


def test_an_unrelated_file_does_not_inherit_a_deleted_ones_findings(bench):
    play = linted(bench)
    play.do("work", {"a.py": None, "b.py": f"X = '{'x' * 90}'\n"})
    ends, said = play.ending()
    assert (ends, "Line too long" in said) == ("work", True)
