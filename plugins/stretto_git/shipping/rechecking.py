"""Runs a run's checks again on a commit that is another tree than they passed on."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from stretto_hookspecs import Place, StrettoError, is_never_source, listing, object_id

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


def check_again(run: CompletedRun, repository: Repository, index: Path, files: Files, present: Files) -> list[Json]:
    """The commands that passed on a copy of the files that `index` holds. Only their exit codes count."""
    commands, setup = _commands(run), run.commands().get("setup")
    try:
        with run.workspace.borrow() as place:
            _lay_over(repository, index, place.folder, files, differing(files, present))
            set_up = setup and _confirmed("setup", setup, _SETUP_SECONDS)
            place.prepare((lambda: _run(run, place, set_up)) if set_up else None)
            before = _contents(place.folder, files)
            for command in commands:
                _run(run, place, command)
            changed = differing(before, _contents(place.folder, files))
            # Those that are not source hash like no files at all.
            if run.ask("source_hash", files=dict.fromkeys(changed, "")) != run.ask("source_hash", files={}):
                raise NotChecked(f"The checks changed {listing(changed)} while they ran.")
    except (StrettoError, OSError) as error:
        raise NotChecked(f"The checks could not run on a copy of it: {error}") from None
    return [{"name": command.name, "argv": list(command.argv), "exitCode": 0} for command in commands]


def _commands(run: CompletedRun) -> list[_Command]:
    settings, found = run.commands(), []
    for params, evidence in run.passing_checks():
        own = [{"name": params.get("name"), **evidence}] if "argv" in evidence else []
        for ran in evidence.get("commands") or own:
            if ran.get("exitCode") != 0:
                raise NotChecked(
                    f"`{shlex.join(ran['argv'])}` had failures in the run, so its exit code tells nothing."
                )
            if "run" in params:
                found.append(_Command(None, ran["argv"], ".", "", params.get("timeout", _SECONDS)))
            elif ran["name"] in settings:
                found.append(_confirmed(ran["name"], settings[ran["name"]], params.get("timeout", _SECONDS)))
            else:
                raise NotChecked(f"`{shlex.join(ran['argv'])}` is not one of the project's commands.")
    if not found:
        raise NotChecked("None of the run's checks is a command that could run again.")
    return [command for at, command in enumerate(found) if command not in found[:at]]


def _confirmed(name: str, setting: Json, timeout: float) -> _Command:
    return _Command(name, setting["argv"], setting["folder"], setting["path"], setting.get("timeout") or timeout)


def _lay_over(repository: Repository, index: Path, copy: Path, files: Files, paths: list[str]) -> None:
    """Make a copy of the folder as it is into one of the commit."""
    for path in paths:
        if not (copy / path).parent.resolve().is_relative_to(copy.resolve()):
            raise NotChecked(f"{path} lies behind a link, so it cannot be tried in another folder.")
        if (copy / path).is_dir():
            remove_folder(copy / path)
        (copy / path).unlink(missing_ok=True)
    top = copy.parents[repository.prefix.count("/") - 1] if repository.prefix else copy
    wanted = os.fsencode("".join(f"{repository.prefix}{path}\0" for path in paths if path in files))
    words = ("checkout-index", "--force", f"--prefix={top.as_posix()}/", "-z", "--stdin")
    repository.output(*words, stdin=wanted, index=index)


def _contents(folder: Path, files: Files) -> dict[str, str]:
    return {path: object_id(folder / path) for path in files if not is_never_source(path)}


def _run(run: CompletedRun, place: Place, command: _Command) -> None:
    path = os.pathsep.join(filter(None, (command.path, os.environ.get("PATH", os.defpath))))
    argv, variables = place.command(command.argv, path)
    if place.doubt:
        raise NotChecked(place.doubt)
    folder, roots = Path(command.folder), [root for root in (run.source, run.origin) if root]
    inside = next((folder.relative_to(root) for root in roots if folder.is_relative_to(root)), folder)
    if inside.is_absolute():
        raise NotChecked(f"`{shlex.join(command.argv)}` runs outside the project's folder.")
    ended = run.call.work.run(argv, cwd=place.folder / inside, env={**variables, "CI": "true"}, timeout=command.timeout)
    if ended.exit_code != 0:
        how = "did not finish" if ended.exit_code is None else "fails"
        raise NotChecked(
            "\n".join([f"`{shlex.join(command.argv)}` {how} on it.", *ended.stdout.splitlines()[-_SHOWN_LINES:]])
        )
