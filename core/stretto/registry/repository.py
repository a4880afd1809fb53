"""A project's `.stretto`: the settings and packs that a team shares through its repository.

Agents and strangers can write there, so only what this person has confirmed is used, from a copy in the store.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from difflib import unified_diff
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, Any

from pydantic import Field, ValidationError, field_validator

from stretto_hookspecs import StrettoError, clip, explain_invalid, listing, quoted, suggest
from stretto_hookspecs.event_types import CommandSetting

from ..common.documents import DocumentError, decode, parse_json
from ..common.files import replace_file
from ..common.hashing import canonical, digest
from ..common.programs import search_path
from ..common.secrets import HOLDS_SECRET, holds_secret
from ..packs import confirmed
from ..packs.catalog import Pack, packs_in
from ..packs.confirmed import PACKS, REPOSITORY, Files, path_in
from ..packs.format import Spec
from ..store.ledger import Transaction
from . import overrides, requests

SETTINGS = "settings.json"
_PROGRAMS = re.compile(r"\.py$|/mcp\.json$", re.IGNORECASE)
_NOTHING = digest(canonical({}))


class _Command(Spec):
    argv: Annotated[list[str], Field(min_length=1)]
    folder: str = "."
    timeout: Annotated[float, Field(gt=0)] | None = None
    junit: str | None = None

    @field_validator("folder")
    @classmethod
    def _within_the_project(cls, folder: str) -> str:
        if PureWindowsPath(folder).anchor or ".." in PureWindowsPath(folder).parts:
            raise ValueError("give a path within the project, which is the same on every machine")
        return folder


class _Shared(overrides.Overrides):
    workflow: Annotated[str, Field(pattern=r"^[^/\\]+$")] | None = None
    commands: dict[str, _Command] = {}  # type: ignore[assignment]

    @field_validator("commands", mode="before")
    @classmethod
    def _words_alone(cls, commands: Any) -> Any:
        if not isinstance(commands, dict):
            return commands
        return {name: {"argv": command} if isinstance(command, list) else command for name, command in commands.items()}


def folder_of(tx: Transaction) -> Path | None:
    return Path(tx.project.folder, REPOSITORY) if tx.project.folder else None


def packs(tx: Transaction) -> dict[str, Path]:
    """The folders of the project's own packs, as they were confirmed."""
    if (key := tx.project.repository) is None:
        return {}
    if not (copy := confirmed.copy_of(tx.ledger.data_dir, key)).is_dir():
        confirmed.write_copy(tx.ledger.data_dir, key, _confirmed_files(tx))
    return packs_in(copy / PACKS)


def unconfirmed_packs(tx: Transaction) -> dict[str, Path]:
    """Those in the working folder of which no version has been confirmed."""
    folder, known = folder_of(tx), packs(tx)
    return {name: path for name, path in packs_in(folder / PACKS).items() if name not in known} if folder else {}


def lineage(tx: Transaction) -> list[Path]:
    """The folders of the project's workflow and of those that it extends. Empty if it is not installed."""
    catalog, name = tx.ledger.catalog, tx.project.workflow
    folder = Path(name) if Path(name).is_absolute() else catalog.folders(packs(tx)).get(name)
    return catalog.lineage(folder) if folder else []


def load_pack(tx: Transaction, workflow: str | None = None, params: Mapping[str, Any] | None = None) -> Pack:
    """By default the project's workflow, with the values that its settings have for the pack's parameters."""
    given = {**tx.project.settings.get("params", {}), **(params or {})}
    return tx.ledger.catalog.load(workflow or tx.project.workflow, packs(tx), given)


def load_named(tx: Transaction, workflow: str | None) -> Pack:
    """For a caller that may not give a path other than the project's own."""
    return load_pack(tx, None if workflow == tx.project.workflow else workflow and installed_name(workflow))


def installed_name(workflow: str) -> str:
    """Loading a folder would run its hooks.py."""
    if Path(workflow).is_absolute():
        raise StrettoError("unknown_workflow", "Give the workflow by its name.")
    return workflow


def name_workflow(tx: Transaction, project_folder: str, given: str) -> str:
    """A workflow may be given by the path of its folder. One in the project's `.stretto` then goes by its name."""
    if not any(mark in given for mark in "/\\") and given not in (".", ".."):
        return given
    path = confirmed.located(Path(tx.caller.folder or project_folder, os.path.expanduser(given)))  # noqa: PTH111
    path = path.parent if os.path.isfile(path) else path  # noqa: PTH113
    if path.parent == Path(project_folder, REPOSITORY, PACKS):
        return path.name
    if tx.caller.kind != "person" or tx.caller.scope is not None or confirmed.is_in_repository(path):
        raise StrettoError(
            "invalid_path",
            f"Only a person can give a workflow by its path, on their own machine, and none in another project's "
            f"{REPOSITORY}. Give its name, or put it in {REPOSITORY}/{PACKS}.",
        )
    return str(path)


def notice(tx: Transaction) -> str | None:
    """Keep one open request for whatever differs from what was confirmed. Returns a warning if anything does."""
    project, folder = tx.project, folder_of(tx)
    asked = project.asking("repository")
    if folder is None or not (project.repository or asked or os.path.lexists(folder)) or not folder.parent.is_dir():
        return None
    try:
        files = confirmed.read_files(folder)
        shared, key, warning = _settings_in(files), digest(canonical(files)), None
    except DocumentError as error:
        files, shared, key, warning = {}, {}, None, f"{REPOSITORY} is not used as it is now: {error}."
    for request in asked:
        if request.data["content"] != key:
            requests.withdraw(tx, request)
    if key in (None, project.repository or _NOTHING, project.declined_repository):
        return warning
    opened = next((request for request in asked if request.status == "open"), None)
    if opened is None:
        before = _confirmed_files(tx)
        data = {"content": tx.put_blob(canonical(files)), "detail": tx.put_blob("\n".join(_difference(before, files)))}
        summary, teams = _summary(before, files, project.shared, shared), shared.get("commands", {})
        if own := [name for name, argv in _own_commands(tx).items() if name in teams and teams[name]["argv"] != argv]:
            summary += f" Your own commands {listing(own)} win over these, until you unset them."
        opened = requests.open(tx, "repository", summary, data)
    return f"{REPOSITORY} is not used as it is now until the person runs {requests.how_to_settle(tx.name, opened)}."


def notice_all_settings(tx: Transaction) -> list[str]:
    """Ask about any edit of the person's own settings or the repository's. Returns their faults and warnings."""
    return list(filter(None, (overrides.notice_edit(tx), notice(tx))))


def offers_commands(tx: Transaction) -> bool:
    """Whether its settings have any, confirmed or waiting to be."""
    offered = (_settings_in(json.loads(tx.blob(asked.data["content"]))) for asked in tx.project.asking("repository"))
    return any("commands" in shared for shared in (tx.project.shared, *offered))


def confirm(tx: Transaction, key: str, paths: Mapping[str, str]) -> None:
    """`paths` has, for a command's folder, what goes in front of this person's PATH there."""
    files = json.loads(tx.blob(key))
    shared, placed = _settings_in(files), {}
    for name, command in shared.get("commands", {}).items():
        folder = str(Path(tx.project.source, command["folder"]))
        path = search_path(paths.get(folder))
        place: CommandSetting = {**command, "folder": folder, "path": path}  # type: ignore[typeddict-item]
        placed[name] = place
    overrides.change_shared(tx, key if files else None, shared, placed)
    packs(tx)
    for request in tx.project.asking("command"):
        if request.data["name"] in placed:
            requests.withdraw(tx, request)


def set_value(tx: Transaction, key: str, value: Any) -> str | None:
    """A person changes one setting in the file. Returns the content's hash if that was the only change to confirm."""
    if (folder := folder_of(tx)) is None:
        raise StrettoError(
            "invalid_path", "A remote project has no folder to keep shared settings in. Set it unshared."
        )
    try:
        files = confirmed.read_files(folder)
        was_confirmed = digest(canonical(files)) == (tx.project.repository or _NOTHING)
        text = json.dumps(overrides.with_value(_raw_settings(files), key, value), indent=2, ensure_ascii=False) + "\n"
        files = {name: content for name, content in files.items() if path_in(name) != SETTINGS}
        files[SETTINGS] = text.encode(errors="replace").decode("latin-1")
        _settings_in(files)
        if key == "workflow" and value is not None:
            _check_workflow(tx, value)
        replace_file(folder / SETTINGS, text)
    except (DocumentError, OSError) as error:
        raise StrettoError("invalid_overrides", f"{key} cannot be shared like that: {error}.") from None
    return tx.put_blob(canonical(files)) if was_confirmed else None


def _check_workflow(tx: Transaction, name: str) -> None:
    known = tx.ledger.catalog.folders(packs(tx) | unconfirmed_packs(tx))
    if name not in known:
        raise StrettoError("unknown_workflow", f"There is no workflow {quoted(name)}. {suggest(name, known)}")


def portable(tx: Transaction, command: CommandSetting) -> Any:
    """A command as the shared file has it: with paths relative to the project, and none that leave it."""
    source, folder = Path(tx.project.source), Path(command["folder"])
    argv = [
        PurePosixPath(*Path(os.path.relpath(word, folder)).parts).as_posix()
        if Path(word).is_absolute() and Path(word).is_relative_to(source)
        else word
        for word in command["argv"]
    ]
    if not folder.is_relative_to(source) or Path(argv[0]).is_absolute():
        message = "A shared command names no path outside the project. Give its program by name, and a folder inside."
        raise StrettoError("invalid_path", message)
    more = {key: value for key, value in command.items() if key in ("timeout", "junit")}
    if folder != source:
        more["folder"] = folder.relative_to(source).as_posix()
    return {"argv": argv, **more} if more else argv


def _own_commands(tx: Transaction) -> dict[str, list[str]]:
    teams, commands = tx.project.shared.get("commands", {}), overrides.in_force(tx.project.settings)["commands"]
    return {name: argv for name, argv in commands.items() if argv != teams.get(name, {}).get("argv")}


def _confirmed_files(tx: Transaction) -> Files:
    return json.loads(tx.blob(tx.project.repository)) if tx.project.repository else {}


def _raw_settings(files: Files) -> dict[str, Any]:
    content = next((content for name, content in files.items() if path_in(name).lower() == SETTINGS), "")
    try:
        text = decode(content.encode("latin-1"))
        raw = parse_json(text) if text.strip() else {}
    except DocumentError as error:
        raise DocumentError(f"{SETTINGS}: {error}") from None
    if not isinstance(raw, dict):
        raise DocumentError(f"{SETTINGS} must hold a JSON object")
    return raw


def _settings_in(files: Files) -> dict[str, Any]:
    """Raises DocumentError for files that must not be stored, or not be used."""
    if exposed := [path_in(name) for name, content in files.items() if holds_secret(content, {})]:
        raise DocumentError(f"{exposed[0]} {HOLDS_SECRET}")
    try:
        parsed = _Shared.model_validate(_raw_settings(files))
    except ValidationError as error:
        raise DocumentError(
            f"{SETTINGS}: {clip(' '.join(explain_invalid(error, _Shared)), 1500).rstrip('.')}"
        ) from None
    whole = parsed.model_dump(by_alias=True, exclude_none=True, exclude={"name", "description"})
    if key := overrides.secret_in(whole, {}):
        raise DocumentError(f"{SETTINGS}: {key} {HOLDS_SECRET}")
    return {key: value for key, value in whole.items() if value not in ({}, [])}


def _changed(before: Files, after: Files) -> list[str]:
    return sorted({path_in(name) for name in {*before, *after} if before.get(name) != after.get(name)})


def _summary(before: Files, after: Files, old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    changed, lines = _changed(before, after), [f"Use the repository's {REPOSITORY} as it is now."]
    if code := [path for path in map(path_in, after) if _PROGRAMS.search(path) and path in changed]:
        lines.append(f"{listing(code)} will run on this machine with your rights.")
    for name, command in new.get("commands", {}).items():
        if command != old.get("commands", {}).get(name):
            place = "" if command["folder"] == "." else f", in {command['folder']}"
            lines.append(f"The {name} command is `{shlex.join(command['argv'])}`{place}.")
    if gone := [name for name in old.get("commands", {}) if name not in new.get("commands", {})]:
        lines.append(f"It no longer has the commands {listing(gone)}.")
    rules = ("workflow", "review", "approvals", "notSource", "params", "roles")
    said = {key: value for key, value in new.items() if value != old.get(key, "person" if key == "approvals" else None)}
    lines += [f"{key} is {quoted(said[key], 2000)}." for key in rules if key in said]
    lines += [f"{key} is no longer set." for key in rules if key in old and key not in new and key != "approvals"]
    return " ".join([*lines, f"{'Changed' if before else 'It has'}: {listing(changed)}."])


def _difference(before: Files, after: Files) -> Iterator[str]:
    old, new = ({path_in(name): text.encode("latin-1") for name, text in files.items()} for files in (before, after))
    for path in _changed(before, after):
        sides = (files.get(path, b"").decode(errors="replace").splitlines() for files in (old, new))
        yield from list(unified_diff(next(sides), next(sides), path, path, lineterm="")) or [f"{path}: no line differs"]
