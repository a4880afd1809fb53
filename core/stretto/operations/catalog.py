"""What is installed: packs, their roles, and plugins."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NotRequired

from typing_extensions import TypedDict

from stretto_hookspecs import StrettoError, fit, quoted, suggest, wire_size

from ..common.models import Model
from ..hosting.host import distribution_of
from ..packs.catalog import Pack
from ..packs.confirmed import is_copy, is_in_repository
from ..packs.format import Role
from ..registry import overrides, repository
from ..runs import prompts
from .call import ADMIN, CoreCall, Listing, Offset, Operations

operations = Operations()

_WAITING = "it has not been confirmed. Run `stretto confirm`."


class RoleQuery(Model):
    role: str
    workflow: str | None = None
    project_name: str | None = None
    offset: Offset = 0


def pack_in_use(call: CoreCall, project: str | None, workflow: str | None) -> tuple[Pack, dict[str, Any]]:
    """The pack that is named, or else the project's, with the project's overrides of its roles."""
    if project is not None:
        with call.project(project) as tx:
            run = tx.project.active
            if run and workflow in (None, run.definition.source["name"]):
                return run.pack, run.settings["roles"]
            return repository.load_named(tx, workflow), overrides.for_new_run(tx)["roles"]
    return call.catalog.load(repository.installed_name(workflow or "dev")), {}


def _settings(role: Role, override: dict[str, Any]) -> dict[str, Any]:
    settings = role.model_dump(by_alias=True, exclude_none=True, exclude={"params"})
    return settings | {key: override[key] for key in ("agent", "model") if key in override}


class RolePrompt(TypedDict):
    role: str
    workflow: str
    #: The role's front matter, with the project's overrides of `agent` and `model`.
    settings: dict[str, Any]
    prompt: str
    nextOffset: NotRequired[int]


@operations.add(read_only=True)
def role_prompt(call: CoreCall, args: RoleQuery) -> RolePrompt:
    """A role's prompt and settings."""
    pack, role_overrides = pack_in_use(call, args.project_name, args.workflow)
    definition = pack.definition
    if args.role not in definition.roles:
        raise StrettoError(
            "unknown_role", f"There is no role {quoted(args.role)}. {suggest(args.role, definition.roles)}"
        )
    override = role_overrides.get(args.role, {})
    settings = _settings(definition.roles[args.role], override)
    if call.budget:
        settings = dict(fit(sorted(settings.items(), key=wire_size), call.budget // 2))
    result = RolePrompt(role=args.role, workflow=definition.source["name"], settings=settings, prompt="")
    text = prompts.role_prompt(definition.source["roles"][args.role]["prompt"], override)
    call.add_page(result, "prompt", text, args.offset)
    return result


class RoleListing(Listing):
    workflow: str | None = None
    project_name: str | None = None
    #: As the pack's files have them now: without the project's overrides, and whatever a run has kept.
    as_written: bool = False


class Roles(TypedDict):
    workflow: str
    #: Each one's `id`, and its settings as role_prompt gives them.
    roles: list[dict[str, Any]]
    nextOffset: NotRequired[int]


@operations.add(group=ADMIN, read_only=True)
def role_list(call: CoreCall, args: RoleListing) -> Roles:
    """The roles of a pack, or of a project's."""
    changed: dict[str, Any] = {}
    if args.as_written and args.project_name is not None:
        with call.project(args.project_name) as tx:
            pack = repository.load_named(tx, args.workflow)
    else:
        pack, changed = pack_in_use(call, args.project_name, args.workflow)
    entries = ({"id": id, **_settings(role, changed.get(id, {}))} for id, role in pack.definition.roles.items())
    result = Roles(workflow=pack.definition.source["name"], roles=[])
    call.add_page(result, "roles", entries, args.offset)
    return result


class PackEntry(TypedDict):
    name: str
    path: str
    description: str | None
    version: str | None
    roles: list[str]
    nodes: int
    #: Why it does not load; empty if it does.
    faults: list[str]
    #: It comes from the project's `.stretto`, and is listed as it was confirmed.
    shared: bool


class PackListing(Listing):
    #: With this project's own.
    project_name: str | None = None


class Packs(TypedDict):
    packs: list[PackEntry]
    nextOffset: NotRequired[int]


def pack_entry(call: CoreCall, name: str, folder: Path, pack: Pack | None, faults: Sequence[str]) -> PackEntry:
    definition = pack and pack.definition
    return {
        "name": name,
        "path": str(folder),
        "description": definition.workflow.description if definition else None,
        "version": definition.workflow.version if definition else None,
        "roles": list(definition.roles) if definition else [],
        "nodes": len(definition.main.blueprints) if definition else 0,
        "faults": fit(faults, call.budget),
        "shared": is_copy(call.data_dir, folder) or is_in_repository(folder),
    }


@operations.add(group=ADMIN, read_only=True)
def pack_list(call: CoreCall, args: PackListing) -> Packs:
    """The workflow packs that can be used."""
    own: dict[str, Path] = {}
    waiting: dict[str, Path] = {}
    if args.project_name is not None:
        with call.project(args.project_name) as tx:
            own, waiting = repository.packs(tx), repository.unconfirmed_packs(tx)
    folders = call.catalog.folders(own)
    entries = chain(
        (pack_entry(call, *named, *call.catalog.check(*named)) for named in folders.items()),
        (pack_entry(call, *named, None, [_WAITING]) for named in waiting.items() if named[0] not in folders),
    )
    result = Packs(packs=[])
    call.add_page(result, "packs", entries, args.offset)
    return result


class PluginEntry(TypedDict):
    name: str
    distribution: str | None
    #: "loaded", "disabled" or "failed".
    status: str
    error: str | None
    #: Hook → the names that it provides.
    hooks: dict[str, list[str]]


class Plugins(TypedDict):
    plugins: list[PluginEntry]
    nextOffset: NotRequired[int]


@operations.add(group=ADMIN, read_only=True)
def plugin_list(call: CoreCall, args: Listing) -> Plugins:
    """The plugins that were found, and why any was not loaded."""
    entries = (
        PluginEntry(
            name=record.name,
            distribution=distribution_of(record),
            status="disabled" if record.disabled else "failed" if record.plugin is None else "loaded",
            error=record.error,
            hooks={hook: list(names) for hook, names in record.hooks.items()},
        )
        for record in call.catalog.plugins.records
    )
    result = Plugins(plugins=[])
    call.add_page(result, "plugins", entries, args.offset)
    return result
