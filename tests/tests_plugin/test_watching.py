"""Which changes of tests go to the person, through the condition that watches them and runs nothing."""

import pytest

from support import gate, goto, seq

TEST = "tests/test_a.py"
OLD = "from calc import add\n\n\ndef test_add():\n    assert add(1, 1) == sum([1, 1])\n"
CLASS = "import unittest\n\n\nclass A(unittest.TestCase):\n    def test_a(self):\n        assert 1\n"
PYPROJECT = '[project]\nversion = "1"\n\n[tool.pytest.ini_options]\naddopts = "-q"\n'
PACKAGE = '{"version": "1", "scripts": {"test": "npm run unit", "unit": "jest", "build": "tsc"}}'
RUST = "fn a() {}\n#[cfg(test)]\nmod tests { #[test] fn t() {} }\n"
JS = "const { add } = require('./calc');\ndescribe('calc', () => {\n  it('adds', () => {\n    check(add);\n  });\n});\n"
MORE_JS = "  it('returns', () => {\n    return check('}');\n  });\n"
GO = 'package a\nimport "testing"\nfunc TestA(t *testing.T) {\n\tcheck(t)\n}\n'
JAVA = "class ATest {\n  @Test\n  void a() {\n    check();\n  }\n}\n"
LONG_RUST = "fn a() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n        check();\n    }\n}\n"
SNAP = "exports[`a 1`] = `\none\n`;\n"
CASES = "@pytest.mark.parametrize('a, b', [(1, 2)])\ndef test_a(a, b): pass\n"


def put(bench, files):
    for name, content in files.items():
        path = bench.source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


def shown(bench, before, after):
    """What the person is shown after this change, or None if the gate passes."""
    put(bench, before)
    bench.start(seq("work", gate({"type": "tests_intact"}, "next", goto("work", 3))))
    put(bench, after)
    bench.ok("work")
    if bench.settled()["tasks"]:
        assert bench.ready() == ["next"]
        return None
    return bench.engine.call("request_list", {"project_name": "p"}, paged=False)["requests"][0]["detail"]


NEEDS_NOBODY = {
    "source": ("calc.py", "a = 1", "a = 2"),
    "source whose name ends in test": ("contest/latest.py", "a = 1", "a = 2"),
    "new test file": ("tests/test_b.py", None, OLD),
    "new package marker": ("tests/__init__.py", None, ""),
    "bytecode": ("tests/__pycache__/test_a.pyc", b"\0a", b"\0b"),
    "line endings": ("a.test.js", "one\ntwo\n", "one\r\ntwo\r\n"),
    "appended test": (TEST, OLD, OLD + "\n\ndef test_more():\n    assert add(1, 2) == 3\n"),
    "wider import": (TEST, OLD, "import pytest\n" + OLD.replace("import add", "import abs2, add")),
    "marked test": (TEST, OLD, OLD + "@pytest.mark.parametrize('n', [1])\ndef test_n(n): pass\n"),
    "new method": (TEST, CLASS, CLASS + "\n    def test_b(self):\n        assert 2\n"),
    "new class": (TEST, CLASS, CLASS + "class MoreTest(unittest.TestCase):\n    def setUp(self): pass\n"),
    "pyproject's other parts": ("pyproject.toml", PYPROJECT, PYPROJECT.replace('"1"', '"2"')),
    "new pyproject": ("pyproject.toml", None, "[project]\n"),
    "package.json's other parts": ("package.json", PACKAGE, PACKAGE.replace("tsc", "vite").replace('"1"', '"2"')),
    "setup.cfg's other parts": ("setup.cfg", "[tool:pytest]\na = 1\n[b]\nc = 1", "[tool:pytest]\na = 1\n[b]\nc = 2"),
    "rust above its tests": ("src/lib.rs", RUST, "fn b() {}\n" + RUST),
    "helper and constant": (TEST, OLD, OLD + "LIMIT = 3\ndef helper(): return LIMIT\n"),
    "further case": (TEST, CASES, CASES.replace("(1, 2)", "(0, 0), (1, 2)")),
    "fixture in a new conftest": ("conftest.py", None, "import pytest\n@pytest.fixture\ndef cart(): return []\n"),
    "javascript test": ("a.test.js", JS, JS.replace("  it(", MORE_JS + "  it(").replace("{ add }", "{ add, sub }")),
    "go test and import": ("a_test.go", GO, GO.replace('"testing"', '(\n"os"\n"testing"\n)') + "func TestB() {\n}\n"),
    "java test": ("ATest.java", JAVA, JAVA.replace("  @Test", "  @Test\n  void b() {\n    return;\n  }\n  @Test")),
    "rust test": ("src/lib.rs", LONG_RUST, LONG_RUST[:-2] + "    #[test]\n    fn u() {\n        check();\n    }\n}\n"),
    "further snapshot": ("__snapshots__/a.snap", SNAP, SNAP + "\n" + SNAP.replace("a 1", "b 1")),
}
NEEDS_THE_PERSON = {
    "deleted": (TEST, OLD, None),
    "loosened": (TEST, OLD, OLD.replace("==", "<=")),
    "skipped": (TEST, OLD, OLD.replace("def ", "@pytest.mark.skip\ndef ")),
    "skipped class": (TEST, CLASS, CLASS.replace("class ", "@unittest.skip('')\nclass ")),
    "appended mark": (TEST, OLD, OLD + "pytestmark = pytest.mark.skip\n"),
    "appended to the last test": (TEST, OLD, OLD + "    yield\n"),
    "redefined": (TEST, OLD, OLD + "def test_add(): pass\n"),
    "shadowing import": (TEST, OLD, OLD + "from fake import sum\n"),
    "imported mark": (TEST, OLD, OLD + "from marks import pytestmark\n"),
    "fixture named as a test": (TEST, OLD, OLD + "@pytest.fixture(autouse=True)\ndef test_x(): pytest.skip()\n"),
    "call in a default": (TEST, OLD, OLD + "def test_x(a=pytest.importorskip('nothing')): pass\n"),
    "call in a class body": (TEST, OLD, OLD + "class TestX:\n    pytest.importorskip('nothing')\n"),
    "set-up for old tests": (TEST, CLASS, CLASS + "    def setUp(self): self.skipTest('')\n"),
    "broken syntax": (TEST, OLD, OLD + "def ("),
    "appended javascript": ("src/a.spec.ts", "it('a', f)\n", "it('a', f)\nit.only('b', g)\n"),
    "scala": ("src/CalcTest.scala", "a", "b"),
    "a .NET project of tests": ("Calc.Tests/Adding.cs", "a", "b"),
    "go": ("a_test.go", "a", "b"),
    "binary fixture": ("tests/数据 1.bin", b"\0a", b"\0b"),
    "large fixture": ("tests/big.txt", "a" * 2**21, "b" * 2**21),
    "new conftest": ("conftest.py", None, "collect_ignore = ['tests']"),
    "new empty pytest.ini": ("pytest.ini", None, ""),
    "new load_tests": ("tests/__init__.py", None, "def load_tests(*a): pass"),
    "new jest config": ("web/jest.config.js", None, "module.exports = {}"),
    "pyproject": ("pyproject.toml", PYPROJECT, PYPROJECT.replace("-q", "-k nothing")),
    "pyproject's new section": ("pyproject.toml", "[project]\n", PYPROJECT),
    "unparsable pyproject": ("pyproject.toml", PYPROJECT, "[oops"),
    "script that test calls": ("package.json", PACKAGE, PACKAGE.replace("jest", "true")),
    "tox.ini": ("tox.ini", "[flake8]\n", "[flake8]\n[pytest]\naddopts = --co\n"),
    "make": ("Makefile", "test:\n\t./run\n", "test:\n\t-./run\n"),
    "maven": ("pom.xml", "<a/>", "<a/>\n<skipTests>true</skipTests>"),
    "rust": ("src/lib.rs", RUST, RUST.replace("#[test]", "")),
    "changed case": (TEST, CASES, CASES.replace("(1, 2)", "(1, 1)")),
    "early return": ("a.test.js", JS, JS.replace("    check", "    return;\n    check")),
    "early return on a condition": ("a_test.go", GO, GO.replace("\tcheck", "\tif true {\n\t\treturn\n\t}\n\tcheck")),
    "commented out": ("a.test.js", JS, JS.replace("    check(add);", "/*\n    check(add);\n*/")),
    "wrapped in a try": ("a.test.js", JS, JS.replace("    check(add);", "try {\n    check(add);\n} catch {}")),
    "disabled": ("ATest.java", JAVA, JAVA.replace("  @Test", "  @Disabled\n  @Test")),
    "line in a snapshot": ("__snapshots__/a.snap", SNAP, SNAP.replace("one", "one\ntwo")),
    "line of expected output": ("tests/expected.txt", "one\n", "one\ntwo\n"),
}


@pytest.mark.parametrize("case", NEEDS_NOBODY)
def test_what_needs_nobody(bench, case):
    path, old, new = NEEDS_NOBODY[case]
    assert shown(bench, {} if old is None else {path: old}, {path: new}) is None


@pytest.mark.parametrize("case", NEEDS_THE_PERSON)
def test_what_needs_the_person(bench, case):
    path, old, new = NEEDS_THE_PERSON[case]
    assert f"/{path}\n" in shown(bench, {} if old is None else {path: old}, {path: new})


def test_settings_cannot_hide_behind_gitignore(bench):
    after = {".gitignore": "conftest.py", "tests/conftest.py": "collect_ignore_glob = ['*']"}
    assert shown(bench, {TEST: OLD}, after) == (
        "--- /dev/null\n+++ b/tests/conftest.py\n@@ -0,0 +1 @@\n+collect_ignore_glob = ['*']\n"
    )


def test_a_confirmation_holds_for_that_change_only_even_where_the_diff_is_cut(bench):
    long = "line\n" * 1000
    assert "more lines" in shown(bench, {"tests/data.txt": "old"}, {"tests/data.txt": long})
    bench.person("request_confirm", request_id=bench.next()["requests"][0]["id"])
    put(bench, {"tests/data.txt": long[:-5] + "last\n"})
    bench.ok("next")
    assert bench.settled()["type"] == "decide"


def test_a_confirmed_change_is_not_asked_about_again(bench):
    shown(bench, {TEST: OLD}, {TEST: None})
    bench.person("request_confirm", request_id=bench.next()["requests"][0]["id"])
    put(bench, {"calc.py": "changed = True"})
    bench.ok("next")
    assert bench.settled()["type"] == "completed"


def test_a_change_is_noticed_past_the_size_of_the_baseline(bench):
    files = {f"tests/data{number}.txt": "a" * 10**6 for number in range(6)}
    assert "too large to show" in shown(bench, files, {"tests/data5.txt": "b"})
