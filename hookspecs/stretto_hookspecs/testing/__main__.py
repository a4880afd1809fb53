"""`python -m stretto_hookspecs.testing NAME [pytest arguments]`: test an installed plugin against the contracts."""

import shlex
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .. import StrettoError

_MODULE = """\
from pathlib import Path
from stretto_hookspecs.testing.suite import classes_for
globals().update(classes_for({plugin!r}, Path(__file__).with_name("data")))
"""


class _Tally:
    passed = 0

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.passed += report.when == "call" and report.passed


def main(argv: Sequence[str]) -> int | str:
    """The exit status, or the reason for a failure."""
    if not argv or argv[0].startswith("-"):
        return (
            "Usage: python -m stretto_hookspecs.testing NAME [pytest arguments]. `stretto plugin list` has the names."
        )
    if find_spec("pytest") is None:
        return f"The contract tests need pytest. Install it: {shlex.quote(sys.executable)} -m pip install pytest"
    import pytest

    from .sandbox import isolate

    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, pytest.MonkeyPatch.context() as patch:
        isolate(patch, Path(folder))
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        try:
            return _test(argv[0], argv[1:], Path(folder))
        except StrettoError as error:
            return error.message


def _test(plugin: str, arguments: Sequence[str], folder: Path) -> int | str:
    import pytest

    from .sandbox import open_engine, write_files

    with open_engine(folder / "data") as engine:
        if not any(engine.provided_by(plugin).values()):
            return f'"{plugin}" provides nothing, so nothing was tested. Are its hooks marked with @hookimpl?'
    write_files(folder, {"pytest.ini": "[pytest]\n", "contracts.py": _MODULE.format(plugin=plugin)})
    own = ["-c", str(folder / "pytest.ini"), f"--basetemp={folder / 'tests'}", "--noconftest", "-ra", "--tb=short"]
    tally = _Tally()
    status = pytest.main([str(folder / "contracts.py"), "--import-mode=importlib", *own, *arguments], [tally])
    if status in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED) and not tally.passed:
        return f'Nothing of "{plugin}" was tested.'
    return int(status)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
