"""clangd, and the compile database that it needs."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from stretto_hookspecs import StrettoError, decode_text

from ..building import configure_native
from ..project import walk
from ..session import Session
from ..shapes import problem_line
from ..toolchain import optional_toolchain
from .connection import Connection
from .servers import Diagnostic, LanguageServer, Snapshot, differences, handshake, pushed_for, snapshot, warm

DATABASE = "compile_commands.json"
_UNITS = (".c", ".cc", ".cpp", ".cxx", ".c++")
CPP_ENDINGS = (*_UNITS, ".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".ipp")
_SECONDS = 180
#: Each keeps its parsed headers in memory.
_OPEN_FILES = 12
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\r?\n)*.*", re.MULTILINE)


class _Open(NamedTuple):
    sent: str
    directives: list[str]


class Clangd(LanguageServer):
    """Files stay open, so that their headers are parsed once.

    Newer versions first publish what follows from headers that are out of date. So a file is opened afresh when one of
    the project's headers, or its own directives, have changed.
    """

    def __init__(self, connection: Connection, root: Path) -> None:
        super().__init__(connection)
        self._root = root
        self._versions = count(1)
        self._open: dict[Path, _Open] = {}
        self._headers: Snapshot = {}

    def initialize(self, session: Session) -> None:
        self.connection.answer(session, self.connection.ask("initialize", handshake(self._root, {})), _SECONDS)
        self.connection.notify("initialized", {})

    def notice_changes(self) -> None:
        before, self._headers = self._headers, snapshot(walk(self._root, CPP_ENDINGS[len(_UNITS) :]))
        changed = differences(before, self._headers)
        for path in [path for path in self._open if changed - {path}]:
            self._close(path)

    def diagnose(self, session: Session, path: Path, text: str) -> list[Diagnostic]:
        version, directives = next(self._versions), _DIRECTIVE.findall(text)
        document = {"uri": path.as_uri(), "version": version}
        if path in self._open and self._open[path].directives != directives:
            self._close(path)
        if last := self._open.pop(path, None):
            # clangd says nothing about a text that it has seen.
            text += "\n" if text == last.sent else ""
            change = {"textDocument": document, "contentChanges": [{"text": text}], "wantDiagnostics": True}
            self.connection.notify("textDocument/didChange", change)
        else:
            language = "c" if path.suffix == ".c" else "cpp"
            self.connection.notify(
                "textDocument/didOpen", {"textDocument": {**document, "languageId": language, "text": text}}
            )
        self._open[path] = _Open(text, directives)
        for old in list(self._open)[:-_OPEN_FILES]:
            self._close(old)
        for message in self.connection.messages(session, _SECONDS):
            if (pushed := pushed_for(path, message)) and pushed.get("version") == version:
                return list(pushed["diagnostics"])
        raise self.connection.failure(f"said nothing about {path.name} in {_SECONDS} seconds")

    def _close(self, path: Path) -> None:
        del self._open[path]
        self.connection.notify("textDocument/didClose", {"textDocument": {"uri": path.as_uri()}})


def find_clangd() -> str | None:
    toolchain = optional_toolchain()
    own = toolchain and toolchain.find("clangd")
    return str(own) if own else shutil.which("clangd")


def clangd_for(session: Session, database: Path) -> AbstractContextManager[LanguageServer]:
    program = find_clangd()
    if program is None:
        fix = "Set DEVECO_PATH to DevEco Studio, or install clangd and put it on PATH."
        raise StrettoError("missing_sdk", f"There is no clangd, in a HarmonyOS SDK or on PATH. {fix}")

    def start() -> Clangd:
        # The index in the background would be written into the project.
        flags = [f"--compile-commands-dir={database.parent}", "--log=info", "--pch-storage=memory"]
        log = session.new_folder("servers") / "clangd.log"
        argv = [program, *flags, "--background-index=false"]
        return Clangd(Connection("clangd", argv, session.folder, {}, log), session.folder)

    return warm(session, ("clangd", database), (program, session.folder, snapshot([database])), start)


def database_for(session: Session, file: Path) -> Path:
    """The first that lists the file, else the first of all. hvigor is asked for one that it has not yet written."""
    project = session.optional_project
    module = project and project.module_of(file)
    found, note = list(_databases(session, file)), ""
    if not found and module and (module.folder / "src/main/cpp/CMakeLists.txt").is_file() and optional_toolchain():
        errors = configure_native(session, module)["errors"]
        found, note = list(_databases(session, file)), "".join(f" hvigor says: {problem_line(e)}" for e in errors[:2])
    if not found:
        raise StrettoError(
            "missing_compile_database",
            f"There is no {DATABASE} in {session.folder}, in .idea/.deveco/cxx or in the module's .cxx folder. Call "
            "build_project once, and hvigor writes it; or, in a plain CMake project, configure with "
            f"-DCMAKE_EXPORT_COMPILE_COMMANDS=ON.{note}",
        )
    return next((path for path in found if str(file) in _files_in(path, path.stat().st_mtime_ns)), found[0])


def _databases(session: Session, file: Path) -> Iterator[Path]:
    root = session.folder
    # A module is any folder above the file, so that this works without the project's profile too.
    native = (folder / ".cxx" for folder in file.parents if folder.is_relative_to(root))
    written = [path for folder in native for path in folder.rglob(DATABASE)]
    written.sort(key=lambda path: path.stat().st_mtime_ns, reverse=True)
    places = (root / DATABASE, *written, root / ".idea/.deveco/cxx" / DATABASE, root / "build" / DATABASE)
    return filter(Path.is_file, places)


@lru_cache(maxsize=16)
def _files_in(database: Path, modified: int) -> frozenset[str]:
    """clangd would pass over a broken one in silence, and report every include as missing."""
    try:
        entries = json.loads(decode_text(database.read_bytes(), errors="replace"))
        return frozenset(os.path.realpath(Path(entry["directory"], entry["file"])) for entry in entries)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        message = f"{database} is not a compile database ({error!r:.200}). Delete it, and build the project again."
        raise StrettoError("missing_compile_database", message) from None
