"""check_ets_files and check_cpp_files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import Field

from stretto_hookspecs import StrettoError, decode_text

from .lsp.arkts import ETS_ENDINGS, arkts_for
from .lsp.clangd import CPP_ENDINGS, clangd_for, database_for
from .lsp.servers import Diagnostic, LanguageServer
from .project import relative
from .session import Session
from .shapes import InProject, Outcome, Problem, Texts, clip, count

_LARGEST_FILE = 4 * 2**20
_SEVERITIES = {"1": "error", "2": "warning", "3": "information", "4": "hint"}


class Files(InProject):
    files: Texts = Field(description="Paths, absolute or from the project's root.")


class Checked(Outcome, total=False):
    errorCount: int
    warningCount: int
    #: Errors first.
    diagnostics: list[Problem]


def check_ets_files(session: Session, args: Files) -> Checked:
    paths, problems = _paths(session, args.files, ETS_ENDINGS), list[Problem]()
    if paths:
        with arkts_for(session) as server:
            problems += _check(session, server, paths)
    return _summary(paths, problems)


def check_cpp_files(session: Session, args: Files) -> Checked:
    paths, problems = _paths(session, args.files, CPP_ENDINGS), list[Problem]()
    by_database = defaultdict(list)
    for path in paths:
        by_database[database_for(session, path)].append(path)
    for database, group in by_database.items():
        with clangd_for(session, database) as server:
            problems += _check(session, server, group)
    return _summary(paths, problems)


def _paths(session: Session, files: Sequence[str], endings: tuple[str, ...]) -> list[Path]:
    # In a workflow the list comes from an artifact, and a change may touch no such file.
    if not files and not session.is_unattended:
        raise StrettoError("invalid_arguments", "files is empty. Give the paths of the files to check.")
    paths = list(dict.fromkeys(_locate(session, file) for file in files))
    for path in paths:
        if not path.is_file():
            message = f"{path} is not a file. A path is absolute, or starts at the project's root, {session.folder}."
            raise StrettoError("missing_file", message)
        if path.suffix.lower() not in endings:
            raise StrettoError("invalid_arguments", f"{path} cannot be checked here. Give only {', '.join(endings)}.")
        if path.stat().st_size > _LARGEST_FILE:
            raise StrettoError("invalid_arguments", f"{path} is past the limit of 4 MiB. Leave it out.")
    return paths


def _locate(session: Session, file: str) -> Path:
    """In a run whose app is in a subfolder, a path may start at either."""
    path = session.path(file)
    return path if path.exists() or not session.run_folder else (session.run_folder / file).resolve()


def _check(session: Session, server: LanguageServer, paths: Sequence[Path]) -> Iterator[Problem]:
    for path in paths:
        name = relative(path, session.folder)
        session.report(f"Checking {name}")
        text = decode_text(path.read_bytes(), errors="replace")
        lines = text.removesuffix("\n").count("\n") + 1
        found = (_problem(name, lines, diagnostic) for diagnostic in server.diagnose(session, path, text))
        yield from sorted(found, key=lambda problem: (problem["line"] or 0, problem["column"] or 0))


def _problem(file: str, lines: int, diagnostic: Diagnostic) -> Problem:
    start = diagnostic.get("range", {}).get("start")
    # One with no severity is an error, so that doubt never passes.
    severity = str(diagnostic.get("severity") or 1).lower()
    notes = (note["message"] for note in diagnostic.get("relatedInformation") or ())
    return {
        "file": file,
        "line": min(start["line"] + 1, lines) if start else None,
        "column": start["character"] + 1 if start else None,
        "severity": _SEVERITIES.get(severity, severity),
        "code": str(diagnostic["code"]) if diagnostic.get("code") is not None else None,
        "message": clip("\n".join([diagnostic["message"], *(f"note: {note}" for note in notes)])),
    }


def _summary(paths: Sequence[Path], found: Sequence[Problem]) -> Checked:
    unique = {tuple(problem.values()): problem for problem in found}.values()
    problems = sorted(unique, key=lambda problem: (problem["severity"] != "error", problem["severity"] != "warning"))
    errors, warnings = (sum(problem["severity"] == level for problem in problems) for level in ("error", "warning"))
    return {
        "success": not errors,
        "message": f"{count(errors, 'error')} and {count(warnings, 'warning')} in {count(len(paths), 'file')}.",
        "errorCount": errors,
        "warningCount": warnings,
        "diagnostics": problems,
    }
