"""Which ignored file a piece of code is taken to use."""

import pytest

from stretto_tests.references import Index

USES = [
    ("a.py", "import lib.x as y", "lib/x.py"),
    ("a.py", "from lib import (\n    w,\n    x,\n)", "lib/x.py"),
    ("a.py", "from lib.x import y", "lib/__init__.py"),
    ("src/p/q/a.py", "from ..x import *", "src/p/x.py"),
    ("src/p/a.py", "from . import x", "src/p/x/__init__.py"),
    ("tests/a.py", "from p.x import y", "src/p/x.py"),
    ("a.py", "sys.path.append('lib')\nimport x", "lib/x.py"),
    ("a.py", "importlib.import_module('lib.x')", "lib/x.py"),
    ("p/a.py", "HERE / 'data' / 'f.json'", "p/data/f.json"),
    ("src/a.js", "const x = require('../lib/x')", "lib/x.js"),
    ("src/a.ts", 'import {\n  x,\n} from "./lib/x.js"', "src/lib/x.ts"),
    ("src/b/a.tsx", "import x from '@/lib'", "src/lib/index.ts"),
    ("src/a.js", "readFileSync('./conf/a.json')", "conf/a.json"),
    ("src/lib.rs", "pub mod x;", "src/x.rs"),
    ("cmd/a.go", 'import (\n\t"example.com/m/lib/x"\n)', "lib/x/one.go"),
    ("src/a.c", "#include <p/x.h>", "include/p/x.h"),
    ("src/test/java/p/ATest.java", "package p;\nclass ATest { Keys keys; }", "src/main/java/p/Keys.java"),
    ("run.sh", ". lib/x.sh", "lib/x.sh"),
]
DOES_NOT = [
    ("a.py", "# import x\n'See x.py for more.'\nx = 'x'", "x.py"),
    ("a.py", "import json", "json.py"),
    ("a.py", "import x", "scratch/x.py"),
    ("a.py", "import x", "x.json"),
    ("tests/a.py", "import tracked", "tests/tracked.py"),
    ("a.py", "tmp_path / 'out.json'", "results/out.json"),
    ("a.py", "import x\ndef (", "x.py"),
    ("src/a.js", "// require('./x')\nlog('x')", "src/x.js"),
    ("src/a.js", "require('./x')", "x.js"),
]


@pytest.mark.parametrize(("path", "text", "ignored"), USES + DOES_NOT)
def test_a_reference(path, text, ignored):
    found = Index([ignored], [path, "tracked.py"]).used_by(path, text.encode())
    assert found == ({ignored} if (path, text, ignored) in USES else set())
