"""A project's `overrides.json`: the layer of settings above its pack's.

The file is the person's, but an agent could edit it, so a change needs confirming if it is made while a run is open,
or if it could loosen the rules.
"""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, field_validator

from stretto_hookspecs import StrettoError, clip, explain_invalid, quoted
from stretto_hookspecs import event_types as events
from stretto_hookspecs.event_types import CommandSetting, Settings

from ..common.documents import DocumentError, parse_json, read_text
from ..common.files import joined, replace_file
from ..common.programs import search_path
from ..common.secrets import HOLDS_SECRET, holds_secret
from ..packs.format import Label, Queue, Spec
from ..store.ledger import Transaction
from . import requests


class _CapabilityOverride(Spec):
    type: Literal["skill", "mcp"]
    tool: str
    server: str | None = None
    params: dict[str, Any] | None = None
    notes: str | None = None


class _RoleOverride(Spec):
    agent: str | None = None
    model: Label | None = None
    queue: Queue | None = None
    params: dict[str, Any] | None = Field(None, alias="with")
    capabilities: dict[str, _CapabilityOverride] | None = None


class Overrides(Spec):
    review: Any = {}
    approvals: Literal["person", "relay"] = "person"
    commands: dict[str, Annotated[list[str], Field(min_length=1)]] = {}
    roles: dict[str, _RoleOverride] = {}
    not_source: list[str] = []
    params: dict[str, Any] = {}

    @field_validator("review")
    @classmethod
    def _flags(cls, review: Any) -> Any:
        if not all(isinstance(flag, bool) for flag in (review.values() if isinstance(review, dict) else [review])):
            raise ValueError("give true or false, or an object from artifact ids to true or false")
        return review


def path_of(tx: Transaction) -> Path:
    return joined(tx.folder, "overrides.json")


def read_raw(tx: Transaction) -> dict[str, Any]:
    if tx.ledger.is_networked:
        return _as_written(tx.project.settings)
    path = path_of(tx)
    try:
        text = read_text(path) if path.exists() else ""
        raw = parse_json(text) if text.strip() else {}
    except DocumentError as error:
        raise _refusal(path, f"{error}.") from None
    if not isinstance(raw, dict):
        raise _refusal(path, "it must hold a JSON object.")
    return raw


def parse(tx: Transaction, raw: dict[str, Any], place: str | None = None) -> dict[str, Any]:
    """The overrides, checked, and laid over the repository's settings and the defaults."""
    try:
        parsed = Overrides.model_validate(laid_over(tx.project.shared, raw))
    except ValidationError as error:
        raise _refusal(place or path_of(tx), clip(" ".join(explain_invalid(error, Overrides)), 1500)) from None
    wanted = parsed.model_dump(by_alias=True, exclude_none=True, exclude={"name", "description"})
    # One that is in the log already is let be, so that the setting can still be read and removed.
    if key := secret_in(wanted, _as_written(tx.project.settings)):
        raise _refusal(place or path_of(tx), f"{key} {HOLDS_SECRET}.")
    return wanted


def secret_in(settings: Mapping[str, Any], known: Mapping[str, Any]) -> str | None:
    """The key of a setting that holds a secret, and is not as it is in `known`."""
    for section in ("commands", "roles", "params"):
        for name, value in settings.get(section, {}).items():
            if value != known.get(section, {}).get(name) and holds_secret(value):
                return f"{section}.{name}"
    return None


def laid_over(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """The person's word wins, key by key. Of a shared command only the words are kept."""
    merged = {key: value for key, value in shared.items() if key != "workflow"}
    if commands := shared.get("commands"):
        merged["commands"] = {name: command["argv"] for name, command in commands.items()}
    for key, value in own.items():
        below = merged.get(key)
        if key == "roles" and isinstance(below, dict) and isinstance(value, dict):
            value = below | {
                name: {**below.get(name, {}), **role} if isinstance(role, dict) else role
                for name, role in value.items()
            }
        elif isinstance(below, dict) and isinstance(value, dict):
            value = below | value
        elif isinstance(below, list) and isinstance(value, list):
            value = [*below, *(item for item in value if item not in below)]
        elif value == {} and below is not None:
            continue
        merged[key] = value
    return merged


def _refusal(place: Path | str, cause: str) -> StrettoError:
    return StrettoError("invalid_overrides", f"{place}: {cause} Mend it and try again.")


def in_force(settings: Settings) -> dict[str, Any]:
    """The guarded settings, written as the file has them."""
    commands = {name: command["argv"] for name, command in settings["commands"].items()}
    return _guarded({**settings, "commands": commands})


def _as_written(settings: Settings) -> dict[str, Any]:
    return {**in_force(settings), "roles": settings["roles"]}


def _guarded(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that an agent must not change. Most projects have no `notSource` or `params`."""
    guarded = {key: settings[key] for key in ("review", "approvals", "commands")}
    return guarded | {key: settings[key] for key in ("notSource", "params") if settings.get(key)}


def _settings(tx: Transaction, wanted: Mapping[str, Any], placed: Mapping[str, CommandSetting]) -> Settings:
    """A command keeps the folder and PATH that it has; a new one gets the project's folder and this process's PATH."""
    known = {**tx.project.settings["commands"], **placed}
    commands = {
        name: known[name] if name in known and known[name]["argv"] == argv else _new_command(tx, name, argv)
        for name, argv in wanted["commands"].items()
    }
    roles = wanted.get("roles", tx.project.settings["roles"])
    settings = Settings(review=wanted["review"], approvals=wanted["approvals"], commands=commands, roles=roles)
    if not_source := wanted.get("notSource"):
        settings["notSource"] = not_source
    if params := wanted.get("params"):
        settings["params"] = params
    return settings


def _new_command(tx: Transaction, name: str, argv: list[str]) -> CommandSetting:
    """The team's comes back with its folder and limits when the person takes their own away."""
    command = CommandSetting(argv=argv, folder=tx.project.folder or ".", path=search_path())
    if (shared := tx.project.shared.get("commands", {}).get(name)) and shared["argv"] == argv:
        command.update({**shared, "folder": str(Path(command["folder"], shared["folder"]))})  # type: ignore[typeddict-item]
    return command


def for_new_run(tx: Transaction) -> Settings:
    wanted = parse(tx, read_raw(tx))
    return _settings(tx, _standing(tx, wanted) if _is_unconfirmed(tx, wanted) else wanted, {})


def _standing(tx: Transaction, wanted: Mapping[str, Any]) -> dict[str, Any]:
    """What holds while an edit of the file is not confirmed."""
    return {**wanted, "notSource": [], "params": {}, **in_force(tx.project.settings)}


def _is_unconfirmed(tx: Transaction, wanted: Mapping[str, Any], ending: bool = False) -> bool:
    project = tx.project
    if _guarded(wanted) == in_force(project.settings):
        return False
    is_asked = bool(project.asking("settings"))
    can_be_retried = project.active is not None and project.active.root.status == "failed"
    is_watched = ending or is_asked or can_be_retried or bool(project.open_runs or project.declined_settings)
    return is_watched or not _only_tightens(in_force(project.settings), wanted)


def _only_tightens(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    """Any change of a command counts as loosening, since the engine would run it."""
    before, after = old["review"], new["review"]
    if isinstance(before, dict) and isinstance(after, dict):
        # Left out, an artifact is reviewed as its pack says, which may be either way.
        asks_more = all(
            after.get(key) is True or before.get(key) is False or before.get(key) == after.get(key)
            for key in {*before, *after}
        )
    else:
        asks_more = after is True or before is False
    has_same_checks = old["commands"] == new["commands"] and set(new["notSource"]) <= set(old.get("notSource", ()))
    has_same_checks &= old.get("params", {}) == new["params"]
    return asks_more and has_same_checks and new["approvals"] in ("person", old["approvals"])


def notice_edit(tx: Transaction, ending: bool = False) -> str | None:
    """Keep one open request for whatever the file changes. Returns the file's fault, if it has one."""
    project = tx.project
    try:
        wanted = parse(tx, read_raw(tx))
    except StrettoError as error:
        return error.message
    change = _guarded(wanted)
    must_ask = _is_unconfirmed(tx, wanted, ending) and change != project.declined_settings
    for request in project.asking("settings"):
        if must_ask and request.data["overrides"] == change:
            return None
        requests.withdraw(tx, request)
    if must_ask:
        summary = f"overrides.json was edited: {'; '.join(_changes(in_force(project.settings), change))}."
        requests.open(tx, "settings", summary, {"overrides": change})
    return None


def _changes(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _changes(before, after, f"{prefix}{key}.")
        elif before != after:
            yield f"{prefix}{key} " + ("is removed" if after is None else f"becomes {quoted(after, 100_000)}")


def confirm(tx: Transaction, wanted: Mapping[str, Any], placed: Mapping[str, CommandSetting] | None = None) -> None:
    tx.emit(None, events.SettingsConfirmed, settings=_settings(tx, wanted, placed or {}))


def change_shared(
    tx: Transaction, content: str | None, shared: dict[str, Any], placed: Mapping[str, CommandSetting]
) -> None:
    """A person has confirmed the repository's settings. An edit of their own file stays as confirmed as it was."""
    own = read_raw(tx)
    if _is_unconfirmed(tx, wanted := parse(tx, own)):
        own = _without(_standing(tx, wanted), parse(tx, {}))
    tx.emit(None, events.RepositoryConfirmed, content=content, shared=shared)
    confirm(tx, parse(tx, own), {name: place for name, place in placed.items() if name not in own.get("commands", ())})
    notice_edit(tx)


def _without(settings: Mapping[str, Any], below: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the settings that do not come from the layer below."""
    own: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict) and isinstance(below.get(key), dict):
            own[key] = {name: inner for name, inner in value.items() if below[key].get(name) != inner}
        elif key == "notSource":
            own[key] = [glob for glob in value if glob not in below[key]]
        elif value != below.get(key):
            own[key] = value
    return own


def set_value(tx: Transaction, key: str, value: Any, place: CommandSetting | None = None) -> None:
    """A person changes one setting, in the file and in force. Other edits of the file stay unconfirmed."""
    raw = read_raw(tx)
    before = parse(tx, raw)
    standing = _standing(tx, before) if _is_unconfirmed(tx, before) else before
    raw = with_value(raw, key, value)
    parse(tx, raw, f"{key} cannot be set to that")
    wanted = parse(tx, with_value(standing, key, value))
    # The file comes first: if the commit is then lost, the change is still there to be confirmed.
    if not tx.ledger.is_networked:
        write_file(tx, raw)
    name = key.partition(".")[2]
    confirm(tx, wanted, {name: place} if place else {})
    notice_edit(tx)
    for request in tx.project.asking("command"):
        if request.data["name"] in tx.project.settings["commands"] and key == f"commands.{request.data['name']}":
            requests.withdraw(tx, request)


def follow_move(tx: Transaction, before: Settings) -> None:
    """The commands of a project that has moved name its new folder, and the file must say the same."""
    old, new = in_force(before)["commands"], in_force(tx.project.settings)["commands"]
    if old != new and not tx.ledger.is_networked:
        raw = read_raw(tx)
        parse(tx, raw)
        written = raw.get("commands", {})
        moved = {name: new[name] for name, argv in written.items() if argv == old.get(name)}
        write_file(tx, {**raw, "commands": written | moved})


def write_file(tx: Transaction, raw: Mapping[str, Any]) -> None:
    try:
        replace_file(path_of(tx), json.dumps(raw, indent=2, ensure_ascii=False) + "\n")
    except OSError as error:
        raise _refusal(path_of(tx), f"it cannot be written ({error.strerror}).") from None


def with_value(tree: Mapping[str, Any], key: str, value: Any) -> dict[str, Any]:
    head, _, rest = key.partition(".")
    changed = dict(tree)
    if rest:
        inner = tree.get(head)
        if isinstance(inner, bool):
            raise StrettoError(
                "invalid_overrides",
                f'"{head}" is {quoted(inner)} for everything. Unset it before you set {quoted(key)}.',
            )
        changed[head] = with_value(inner if isinstance(inner, dict) else {}, rest, value)
    elif value is None:
        changed.pop(head, None)
    else:
        changed[head] = value
    return changed


def unset_command(project: str, name: str) -> str:
    line = requests.command_line("config", project, f"commands.{name}", "--", "PROGRAM", "ARGUMENTS")
    return f'The project has no "{name}" command yet. A person confirms a proposed one, or sets it with {line}.'
