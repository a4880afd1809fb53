"""Runs a run's checks again on a commit that is another tree than they passed on."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from stretto_hookspecs import Place, StrettoError, is_never_source, listing, object_id

from ..linked_worktrees import top_of
from ..snapshot_store import remove_folder
from .repository import Files, Repository, differing
from .runs import CompletedRun, Json

_SECONDS, _SETUP_SECONDS, _SHOWN_LINES = 600, 1800, 15


class NotChecked(Exception):
    """The argument says why."""


class _Command(NamedTuple):
    name: str | None
    argv: Sequence[str]
    folder: str
    path: str
    timeout: float
    junit: str | None = None
    #: What `tests_recheck` holds it to. Without one, only its exit code counts.
    standard: int | None = None


def obstacle(run: CompletedRun) -> str | None:
    """Why no commit can be checked again, as far as that is known without trying."""
    try:
        _commands(run)
    except NotChecked as why:
        return str(why)
    return None


def check_again(
    run: CompletedRun, repository: Repository, index: Path, files: Files, present: Files, theirs: Sequence[str]
) -> list[Json]:
    """How the commands passed on a copy of the files that `index` holds. Old tests in `theirs` may be missing."""
    commands, setup = _commands(run), run.commands().get("setup")
    try:
        with run.workspace.borrow() as place:
            _lay_over(repository, index, place.folder, files, differing(files, present))
            set_up = setup and _confirmed("setup", setup, _SETUP_SECONDS)
            place.prepare((lambda: _set_up(run, place, set_up)) if set_up else None)
            before = _contents(place.folder, files)
            passed = [
                {"name": command.name, "argv": list(command.argv), **_run(run, place, command, theirs)}
                for command in commands
            ]
            changed = differing(before, _contents(place.folder, files))
            # Those that are not source hash like no files at all.
            if run.ask("source_hash", files=dict.fromkeys(changed, "")) != run.ask("source_hash", files={}):
                raise NotChecked(f"The checks changed {listing(changed)} while they ran.")
    except (StrettoError, OSError) as error:
        raise NotChecked(f"The checks could not run on a copy of it: {error}") from None
    return passed


def _commands(run: CompletedRun) -> list[_Command]:
    settings, found, checks = run.commands(), [], run.passing_checks()
    can_compare = "tests_recheck" in run.call.host.operations
    standards = [evidence.get("standard") for _, evidence in checks if can_compare and "perTest" in evidence]
    # They all ran the same commands on the same tree.
    latest = max((one for one in standards if type(one) is int), default=None)
    for params, evidence in checks:
        standard = latest if "standard" in evidence else None
        own = [{"name": params.get("name"), **evidence}] if "argv" in evidence else []
        for ran in evidence.get("commands") or own:
            if ran.get("exitCode") != 0 and standard is None:
                raise NotChecked(
                    f"`{shlex.join(ran['argv'])}` had failures in the run, so its exit code tells nothing."
                )
            if "run" in params:
                found.append(_Command(None, ran["argv"], ".", "", params.get("timeout", _SECONDS)))
            elif ran["name"] in settings:
                command = _confirmed(ran["name"], settings[ran["name"]], params.get("timeout", _SECONDS))
                found.append(command._replace(standard=standard))
            else:
                raise NotChecked(f"`{shlex.join(ran['argv'])}` is not one of the project's commands.")
    if not found:
        raise NotChecked("None of the run's checks is a command that could run again.")
    return [command for at, command in enumerate(found) if command not in found[:at]]


def _confirmed(name: str, setting: Json, timeout: float) -> _Command:
    timeout = setting.get("timeout") or timeout
    return _Command(name, setting["argv"], setting["folder"], setting["path"], timeout, setting.get("junit"))


def _lay_over(repository: Repository, index: Path, copy: Path, files: Files, paths: list[str]) -> None:
    """Make a copy of the folder as it is into one of the commit."""
    for path in paths:
        if not (copy / path).parent.resolve().is_relative_to(copy.resolve()):
            raise NotChecked(f"{path} lies behind a link, so it cannot be tried in another folder.")
        if (copy / path).is_dir():
            remove_folder(copy / path)
        (copy / path).unlink(missing_ok=True)
    top = top_of(copy, repository.prefix)
    wanted = os.fsencode("".join(f"{repository.prefix}{path}\0" for path in paths if path in files))
    # A sparse checkout's index marks the files that its folder lacks.
    repository.output("update-index", "--no-skip-worktree", "-z", "--stdin", stdin=wanted, index=index)
    words = ("checkout-index", "--force", f"--prefix={top.as_posix()}/", "-z", "--stdin")
    repository.output(*words, stdin=wanted, index=index)


def _contents(folder: Path, files: Files) -> dict[str, str]:
    return {path: object_id(folder / path) for path in files if not is_never_source(path)}


def _set_up(run: CompletedRun, place: Place, command: _Command) -> None:
    _run(run, place, command, ())


def _run(run: CompletedRun, place: Place, command: _Command, theirs: Sequence[str]) -> Json:
    path = os.pathsep.join(filter(None, (command.path, os.environ.get("PATH", os.defpath))))
    argv, variables = place.command(command.argv, path)
    if place.doubt:
        raise NotChecked(place.doubt)
    folder, roots = Path(command.folder), [root for root in (run.source, run.origin) if root]
    inside = next((folder.relative_to(root) for root in roots if folder.is_relative_to(root)), folder)
    if inside.is_absolute():
        raise NotChecked(f"`{shlex.join(command.argv)}` runs outside the project's folder.")
    if command.standard is not None:
        where = {"root": str(place.folder), "cwd": str(place.folder / inside), "argv": argv, "env": dict(variables)}
        how = {key: getattr(command, key) for key in ("name", "standard", "timeout", "junit")}
        judged = run.ask("tests_recheck", **where, **how, differing=theirs)
        if faults := judged.pop("faults"):
            raise NotChecked("\n".join([f"`{shlex.join(command.argv)}` does worse on it than in the run.", *faults]))
        return judged
    ended = run.call.work.run(argv, cwd=place.folder / inside, env={**variables, "CI": "true"}, timeout=command.timeout)
    if ended.exit_code != 0:
        ending = "did not finish" if ended.exit_code is None else "fails"
        raise NotChecked(
            "\n".join([f"`{shlex.join(command.argv)}` {ending} on it.", *ended.stdout.splitlines()[-_SHOWN_LINES:]])
        )
    return {"exitCode": 0, "judgedBy": "exit code"}
