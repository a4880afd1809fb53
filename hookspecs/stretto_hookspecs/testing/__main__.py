"""`python -m stretto_hookspecs.testing NAME [pytest arguments]`: test a plugin, or a pack's `hooks.py`."""

import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .. import Host, StrettoError, quoted, suggest


class _Session:
    """A pytest plugin that supplies the test classes, and counts the tests that pass."""

    def __init__(self, classes: Callable[[], Mapping[str, type]]) -> None:
        self._classes = classes
        self.passed = 0

    def pytest_collectstart(self, collector: Any) -> None:
        # Only now are the kits imported, so that pytest can explain their failed assertions.
        if collector.name == "contracts.py":
            vars(collector.obj).update(self._classes())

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

    name, arguments = argv[0], argv[1:]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        try:
            # The person's own engine knows their packs, and which of a repository's they have confirmed.
            is_plugin = name == "core" or entry_points(group="stretto", name=name)
            own = None if is_plugin else stack.enter_context(import_module("stretto").Engine(effects=False))
            patch = stack.enter_context(pytest.MonkeyPatch.context())
            isolate(patch, folder)
            patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
            return _test_pack(name, arguments, folder, own) if own else _test_plugin(name, arguments, folder)
        except StrettoError as error:
            return error.message


def _test_plugin(plugin: str, arguments: Sequence[str], folder: Path) -> int | str:
    from .sandbox import open_engine
    from .suite import classes_for, classes_for_packs_of

    with open_engine(folder / "data") as engine:
        if not any(engine.provided_by(plugin).values()):
            return f'"{plugin}" provides nothing, so nothing was tested. Are its hooks marked with @hookimpl?'
        session = _Session(lambda: classes_for(plugin, folder / "data") | classes_for_packs_of(plugin, engine))
        return _run(plugin, session, arguments, folder)


def _test_pack(pack: str, arguments: Sequence[str], folder: Path, host: Host) -> int | str:
    from .suite import classes_for_pack, pack_of

    try:
        # A folder here that has an installed pack's name is not the one that was asked for, so its code must not run.
        loaded = host.load_pack(pack, installed_only=pack in host.pack_folders())
    except StrettoError as error:
        if error.code != "unknown_workflow":
            raise
        names = ["core", *entry_points(group="stretto").names, *host.pack_folders()]
        return f"There is no plugin {quoted(pack)}, and no such pack or folder. {suggest(pack, names)}"
    if not pack_of(loaded).provided():
        return (
            f'"{pack}" has no `hooks.py` with hooks marked @hookimpl, so nothing was tested. Try `stretto pack check`.'
        )
    return _run(pack, _Session(lambda: classes_for_pack(loaded.folder, host)), arguments, folder)


def _run(name: str, session: _Session, arguments: Sequence[str], folder: Path) -> int | str:
    import pytest

    from .sandbox import write_files

    write_files(folder, {"pytest.ini": "[pytest]\n", "contracts.py": ""})
    own = ["-c", str(folder / "pytest.ini"), f"--basetemp={folder / 'tests'}", "--noconftest", "-ra", "--tb=short"]
    status = pytest.main([str(folder / "contracts.py"), "--import-mode=importlib", *own, *arguments], [session])
    if status in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED) and not session.passed:
        return f'Nothing of "{name}" was tested.'
    return int(status)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
