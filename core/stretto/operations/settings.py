"""A project's settings."""

from copy import deepcopy
from pathlib import Path
from typing import Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from stretto_hookspecs import StrettoError, clip, is_url, listing, quoted, suggest
from stretto_hookspecs.event_types import CommandSetting

from ..common.programs import search_path
from ..machine.run import Run
from ..packs.references import MISSING, walk
from ..registry import overrides, repository
from ..runs import adoption, evaluator
from ..store.ledger import Transaction
from ..store.scope import RunScope
from .call import ADMIN, CoreCall, InProject, Operations

operations = Operations()


class Config(TypedDict):
    file: str
    #: What the file says.
    overrides: dict[str, Any]
    #: The repository's settings, as they were last confirmed.
    shared: dict[str, Any]
    #: What the next run starts with, each command with its folder and PATH.
    inForce: dict[str, Any]
    #: The open request for an edit of the file that has not been confirmed.
    unconfirmed: NotRequired[str]
    #: From config_get, if it was given a workflow.
    missingCommands: NotRequired[list[str]]
    #: From config_set, about what it has set.
    warnings: NotRequired[list[str]]


class ConfigQuery(InProject):
    workflow: str | None = Field(None, description="Also name the commands that this one needs and lacks")


@operations.add(group=ADMIN, read_only=True)
def config_get(call: CoreCall, args: ConfigQuery) -> Config:
    """A project's overrides: what the file says, and what is in force."""
    with call.project(args.project_name) as tx:
        repository.notice_all_settings(tx)
        config = _config(tx)
        if args.workflow is not None:
            config["missingCommands"] = _missing_commands(tx, args.workflow)
        return config


def _config(tx: Transaction) -> Config:
    raw, settings = overrides.read_raw(tx), overrides.for_new_run(tx)
    config = Config(
        file=str(overrides.path_of(tx)), overrides=raw, shared=deepcopy(tx.project.shared), inForce=dict(settings)
    )
    for request in tx.project.asking("settings", "repository"):
        config["unconfirmed"] = request.id
    return config


def _missing_commands(tx: Transaction, workflow: str | None) -> list[str]:
    pack, known = repository.load_named(tx, workflow), tx.project.settings["commands"]
    missing = (name for provider, params in pack.work() for name in provider.missing_commands(params, known))
    return list(dict.fromkeys(missing))


class ConfigSet(InProject):
    key: str = Field(description="A dotted path, such as review.prd or commands.test", max_length=200)
    value: Any = Field(None, description="Left out, the setting is removed")
    folder: str | None = Field(None, description="Where a command runs, if not in the project's folder")
    timeout: float | None = Field(None, description="The seconds that a command may take", gt=0)
    junit: str | None = Field(None, description="A glob of the JUnit XML files that a command writes", max_length=500)
    keep_path: bool = Field(False, description="A command keeps the PATH that it has, in place of this process's")
    shared: bool = Field(False, description="Set it in the repository's .stretto/settings.json")


@operations.add("person", ADMIN)
def config_set(call: CoreCall, args: ConfigSet) -> Config:
    """Change one override. review, approvals and commands count at once; roles count from the next run."""
    with call.project(args.project_name) as tx:
        section, _, name = args.key.partition(".")
        known = ["review", "approvals", "commands", "roles", "notSource", "params", "workflow"]
        if section == "workflow" and not args.shared:
            raise StrettoError("invalid_overrides", "workflow is the team's setting. Share it, or name one for a run.")
        if section not in known or args.key.endswith("."):
            raise StrettoError(
                "invalid_overrides", f"There is no setting {quoted(args.key)}. {suggest(section, known)}"
            )
        place = None
        if section == "commands" and name and args.value is not None:
            folder = checked_folder(tx.project.source, args.folder or ".")
            old = tx.project.settings["commands"].get(name) if args.keep_path else None
            path = old["path"] if old else search_path()
            place = CommandSetting(argv=args.value, folder=folder, path=path)
            if args.timeout:
                place["timeout"] = args.timeout
            if args.junit:
                place["junit"] = args.junit
        if section == "roles" and args.value is not None and call.caller.scope is None and not call.manager.executor:
            _check_bindings(tx, args)
        if not args.shared:
            overrides.set_value(tx, args.key, args.value, place)
        elif call.caller.scope is not None:
            raise call.not_shared("writing into a repository")
        elif content := repository.set_value(tx, args.key, _portable(tx, place) if place else args.value):
            # Their own value, which `init` may have set, would hide the one that they have just given.
            if args.value is not None and _is_own(tx, args.key):
                overrides.set_value(tx, args.key, None)
            confirm_repository(tx, content)
        repository.notice(tx)
        settle_all(tx)
        config = _config(tx)
        warnings = unused_warnings(call, tx, name) if place else []
        if args.shared and args.value is not None and _is_own(tx, args.key):
            warnings.append(f"On this machine your own {args.key} still wins, until you unset it.")
        if args.key == "workflow" and tx.project.is_workflow_chosen and args.value not in (None, tx.project.workflow):
            warnings.append(f"On this machine {tx.project.workflow} stays the default, since `stretto init` named it.")
        if warnings:
            config["warnings"] = warnings
        return config


def _is_own(tx: Transaction, key: str) -> bool:
    """Whether the person's file has a value that wins over the repository's. The globs of both count."""
    return key != "notSource" and walk(overrides.read_raw(tx), key) is not MISSING


def _check_bindings(tx: Transaction, args: ConfigSet) -> None:
    """Only those that change, and only where agents are launched on this machine."""
    raw, adapters = overrides.read_raw(tx), tx.ledger.catalog.plugins.providers.adapters
    before = overrides.parse(tx, raw)["roles"]
    after = overrides.parse(tx, overrides.with_value(raw, args.key, args.value), f"{args.key} cannot be set to that")
    for role, binding in after["roles"].items():
        adapter = adapters.get(binding.get("agent"))
        if adapter and binding.get("model") and binding != before.get(role):
            adapter.check_model(binding["model"], tx.ledger.data_dir)


def _portable(tx: Transaction, command: CommandSetting) -> Any:
    overrides.parse(tx, {"commands": {"it": command["argv"]}}, "A command cannot be set to that")
    return repository.portable(tx, command)


def _environments(tx: Transaction) -> dict[str, str]:
    """Folder → what goes in front of the PATH there, such as a .venv, as for proposed commands."""
    providers, folder = tx.ledger.catalog.plugins.providers, Path(tx.project.source)
    guesses = (
        command
        for provider in (*providers.conditions.values(), *providers.actions.values())
        for command in provider.propose_commands(folder).values()
    )
    return {command.folder: command.path for command in guesses if command.path}


def find_new_environments(tx: Transaction) -> None:
    """A fresh clone is often confirmed before its environment has been made."""
    if tx.project.repository and (shared := tx.project.shared.get("commands")):
        found = _environments(tx)
        commands = (
            command
            for name, command in tx.project.settings["commands"].items()
            if name in shared and shared[name]["argv"] == command["argv"]
        )
        if any(not command["path"].startswith(found.get(command["folder"], "")) for command in commands):
            repository.confirm(tx, tx.project.repository, found)


def confirm_repository(tx: Transaction, content: str) -> None:
    repository.confirm(tx, content, _environments(tx))
    if tx.ledger.catalog.keeps_last_good:  # In development, open runs follow their packs.
        for run in list(tx.project.open_runs.values()):
            if edited := adoption.edited(tx, run):
                adoption.adopt(RunScope(tx, run), edited)


def unused_warnings(call: CoreCall, tx: Transaction, name: str) -> list[str]:
    """`setup` is the engine's own command."""
    try:
        packs = [repository.load_pack(tx), *(run.pack for run in tx.project.open_runs.values())]
    except StrettoError:
        return []
    if name == "setup" or any(pack.uses_command(name) for pack in packs):
        return []
    used = listing(packs[0].used_commands())
    return [f"No gate of the workflow {tx.project.workflow} uses the command {quoted(name)}. It uses: {used}."]


def checked_folder(source: str, given: str) -> str:
    if is_url(source):
        if Path(given).anchor or ".." in Path(given).parts:
            raise StrettoError("invalid_path", "In a remote project a command's folder is relative to its checkout.")
        return Path(given).as_posix()
    folder = Path(source, given).resolve()
    if not folder.is_dir():
        raise StrettoError("invalid_path", f"{folder} is not a folder. Give one that exists.")
    return str(folder)


def settle_all(tx: Transaction) -> None:
    """After a change of settings, which can free a gate in any open run."""
    for run in list(tx.project.open_runs.values()):
        evaluator.settle(RunScope(tx, run))


def override_warnings(run: Run) -> list[str]:
    """A project's runs may use different packs, so an id that this pack lacks is worth a warning and no more."""
    definition = run.definition
    review = run.settings["review"] if isinstance(run.settings["review"], dict) else {}
    strange = [f"review.{name}" for name in review if name not in (*definition.artifacts, definition.code)]
    strange += [f"roles.{name}" for name in run.settings["roles"] if name not in definition.roles]
    unreviewed = [name for name, spec in definition.artifacts.items() if spec.review and not run.needs_review(name)]
    warnings = [
        strange and f"names {listing(strange)}, which this workflow does not have",
        unreviewed and f"turns off the review of {listing(unreviewed)}",
        run.settings["approvals"] == "relay" and "lets an agent pass on approvals",
    ]
    return [clip(f"overrides.json {warning}.", 400) for warning in warnings if warning]
