"""Registering projects, and their settings."""

import os
import shlex
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from stretto_hookspecs import ProjectCommand, StrettoError

from ..names import is_remote, name_fault
from ..packs.catalog import Pack
from ..runs import overrides, referee, remotes, requests
from ..runs.scope import RunScope
from ..state.records import CommandSetting
from ..storage.ledger import REGISTRY, Transaction
from ..text import clip, fit, listing, show, suggest
from .call import ADMIN, CoreCall, InProject, Listing, Operations, stored_name

operations = Operations()

_DEFAULT_WORKFLOW = "dev"
# A project's data folder lies beside the store and the settings files.
_RESERVED_ENDINGS = (".db", ".db-wal", ".db-shm", ".db-journal", ".db-head", ".json")


class ProjectInit(InProject):
    project_dir: str = Field(description="Absolute path")
    workflow: str | None = None
    test_command: list[str] | None = Field(None, description="Proposed to the person", min_length=1, max_length=100)


class Proposal(TypedDict):
    requestId: str
    name: str
    argv: list[str]


class Registered(TypedDict):
    project: str
    dir: str
    workflow: str
    created: bool
    roles: list[str]
    proposals: list[Proposal]
    instructions: str


@operations.add()
def project_init(call: CoreCall, args: ProjectInit) -> Registered:
    """Register a source folder as a project (workflow: dev by default)."""
    name, ledger = check_name(args.project_name), call.runtime.ledger
    with ledger.transaction(name) as tx:
        known = tx.project.registered and (tx.project.workflow, tx.project.folder)
    given = known[1] if known and call.caller.scope is not None else _source(call, args.project_dir, name)
    workflow, folder = known or (args.workflow or _DEFAULT_WORKFLOW, given)
    pack = call.runtime.catalog.load(workflow)
    guesses = {} if is_remote(folder) else _guess_commands(pack, Path(folder))
    if args.test_command:
        path = guesses["test"].path if "test" in guesses else ""
        guesses["test"] = ProjectCommand(argv=args.test_command, folder="." if is_remote(folder) else folder, path=path)

    with ledger.transaction(name, call.caller, registry=True) as tx:
        created = not tx.project.registered
        if created:
            register(tx, folder, workflow)
        proposals = _propose(tx, guesses, insist=["test"] if args.test_command else [])
        steps = [] if created else [f'"{name}" was registered already, and keeps its folder and workflow.']
        for proposal in proposals:
            line = requests.command_line("confirm", name, proposal["requestId"])
            steps.append(f"Ask the person to confirm the {proposal['name']} command with {line}; you need not wait.")
        steps.append(
            "Call project_status to go on." if tx.project.open_runs else "Call iteration_start with the request."
        )
        return {
            "project": name,
            "dir": tx.project.folder,
            "workflow": tx.project.workflow,
            "created": created,
            "roles": list(pack.definition.roles)[:50],
            "proposals": proposals,
            "instructions": " ".join(steps),
        }


def check_name(given: str) -> str:
    """Returns it as it is stored."""
    name = stored_name(given)
    fault = name_fault(name, " -_.") or (name.lower().endswith(_RESERVED_ENDINGS) and "its ending is reserved")
    if fault:
        raise StrettoError("invalid_name", f"{show(name)} cannot be a project's name: {fault}. Choose another.")
    return name


def _source(call: CoreCall, given: str, name: str) -> str:
    if is_remote(given):
        return remotes.checked_url(given)
    if call.caller.scope is not None:
        raise StrettoError(
            "invalid_path", "A team's server has no folder of yours. Give the project's git URL instead."
        )
    return str(source_folder(given, call.data_dir / name))


def source_folder(given: str, own_data: Path) -> Path:
    try:
        path = Path(given).expanduser()
        folder = path.resolve()
        is_file = folder.exists() and not folder.is_dir()
        given.encode()
    except (OSError, ValueError, RuntimeError) as error:
        raise StrettoError("invalid_path", f"{show(given)} is not a usable path ({error}). Give another.") from None
    if not path.is_absolute() or is_file:
        raise StrettoError("invalid_path", f"{show(given, 300)} is not the absolute path of a folder. Give one.")
    if folder.is_relative_to(own_data) or folder == own_data.parent:
        raise StrettoError("invalid_path", f"Stretto keeps its data in {own_data}. Give a source folder outside that.")
    return folder


def register(tx: Transaction, folder: Path | str, workflow: str, makes_folders: bool = True) -> None:
    for other, other_folder in tx.ledger.registered().items():
        is_known = tx.caller.reaches(other)
        owner = f'the project "{other}"' if is_known else "another project"
        if other.casefold() == tx.name.casefold():
            advice = "Use that name, or another." if is_known else "Choose another name."
            raise StrettoError("name_taken", f"The name differs only in letter case from that of {owner}. {advice}")
        if Path(other_folder) == Path(folder):
            advice = "Go on under that name." if is_known else "Ask for a token for it."
            raise StrettoError("folder_taken", f"{folder} belongs to {owner}. {advice}")
    try:
        for made in (Path(folder), tx.folder) if makes_folders and not is_remote(str(folder)) else ():
            made.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StrettoError(
            "invalid_path", f"{error.filename} cannot be made ({error.strerror}). Give another."
        ) from None
    tx.emit(None, "project.registered", {"folder": str(folder), "workflow": workflow})
    tx.store.set_slot(REGISTRY, tx.name, str(folder))


def _guess_commands(pack: Pack, folder: Path) -> dict[str, ProjectCommand]:
    needed = {
        name: provider
        for tree in pack.definition.trees
        for provider, params in pack.work_in(tree)
        for name in provider.needed_commands(params)
    }
    return {name: guess for name, provider in needed.items() if (guess := provider.propose_command(name, folder))}


def _propose(tx: Transaction, guesses: dict[str, ProjectCommand], insist: list[str]) -> list[Proposal]:
    """Open a request for each guess at a command that the project lacks, and for each one that is insisted on."""
    have = overrides.in_force(tx.project.settings)["commands"]
    with suppress(StrettoError):
        have = {**overrides.parse(tx, overrides.read_raw(tx))["commands"], **have}
    earlier = [request for request in tx.project.requests.values() if request.kind == "command"]
    for name, guess in guesses.items():
        argv = list(guess.argv)
        was_asked = any(request.data["name"] == name for request in earlier)
        if have.get(name) == argv or (name not in insist and (name in have or was_asked)):
            continue
        place = "each checkout" if guess.folder == "." else guess.folder
        summary = f"Run `{shlex.join(argv)}` in {place} as the project's {name} command."
        opened = requests.open(
            tx, "command", summary, {"name": name, "argv": argv, "folder": guess.folder, "path": guess.path}
        )
        for request in earlier:
            if request.status == "open" and request.data["name"] == name and request is not opened:
                requests.close(tx, request, "withdrawn")
    return [
        {"requestId": request.id, "name": request.data["name"], "argv": request.data["argv"]}
        for request in tx.project.open_requests.values()
        if request.kind == "command"
    ]


class Folders(TypedDict):
    #: Name → source folder.
    projects: dict[str, str]
    nextOffset: NotRequired[int]


@operations.add(group=ADMIN, read_only=True)
def project_folders(call: CoreCall, args: Listing) -> Folders:
    """Each project's source folder. Unlike project_status, it opens none of them."""
    result = Folders(projects={})
    call.add_items(result, "projects", call.projects().items(), args.offset)
    result["projects"] = dict(result["projects"])
    return result


class Unregister(InProject):
    keep_data: bool = False


class Unregistered(TypedDict):
    project: str
    keptData: bool
    #: The folder to which unmerged worktrees and set-aside files were moved, and the first of them.
    rescuedTo: NotRequired[str]
    rescued: NotRequired[list[str]]


@operations.add("person", ADMIN)
def project_unregister(call: CoreCall, args: Unregister) -> Unregistered:
    """Forget a project. Its source folder is never touched; with keep_data, registering the name again restores it."""
    with call.project(args.project_name, registry=True) as tx:
        tx.store.set_slot(REGISTRY, tx.name, None)
        tx.emit(None, "project.unregistered", {})
        result = Unregistered(project=tx.name, keptData=args.keep_data)
        if not args.keep_data:
            from ..effects.workplace import rescue

            contexts, to = list(tx.project.runs), tx.ledger.data_dir / ".unregistered" / f"{tx.name}-{tx.now}"
            if rescued := [str(path) for run in tx.project.runs.values() for path in rescue(tx, run, to / run.id)]:
                result["rescuedTo"], result["rescued"] = str(to), fit(rescued, 4000)
            tx.erase_project()
            tx.after_commit[tx.folder] = lambda: _delete_data(tx.folder, contexts)
        return result


def _delete_data(folder: Path, contexts: list[str]) -> None:
    # Only what Stretto put there, in case the folder is also somebody's source.
    for own in (*contexts, "source.git", "checkouts"):
        shutil.rmtree(folder / own, ignore_errors=True)
    with suppress(OSError):
        for settings in ("overrides.json", "mcp.json", "source.lock"):
            (folder / settings).unlink(missing_ok=True)
        folder.rmdir()


class Config(TypedDict):
    file: str
    #: What the file says.
    overrides: dict[str, Any]
    #: What the next run starts with, each command with its folder and PATH.
    inForce: dict[str, Any]
    #: The open request for an edit of the file that has not been confirmed.
    unconfirmed: NotRequired[str]


@operations.add(group=ADMIN, read_only=True)
def config_get(call: CoreCall, args: InProject) -> Config:
    """A project's overrides: what the file says, and what is in force."""
    with call.project(args.project_name) as tx:
        overrides.notice_edit(tx)
        return _config(tx)


def _config(tx: Transaction) -> Config:
    raw, settings = overrides.read_raw(tx), overrides.for_new_run(tx)
    config = Config(file=str(overrides.path_of(tx)), overrides=raw, inForce=dict(settings))
    for request in tx.project.open_requests.values():
        if request.kind == "settings":
            config["unconfirmed"] = request.id
    return config


class ConfigSet(InProject):
    key: str = Field(description="A dotted path, such as review.prd or commands.test", max_length=200)
    value: Any = Field(None, description="Left out, the setting is removed")
    folder: str | None = Field(None, description="Where a command runs, if not in the project's folder")


@operations.add("person", ADMIN)
def config_set(call: CoreCall, args: ConfigSet) -> Config:
    """Change one override. review, approvals and commands count at once; roles count from the next run."""
    with call.project(args.project_name) as tx:
        section, _, name = args.key.partition(".")
        known = ["review", "approvals", "commands", "roles"]
        if section not in known or args.key.endswith("."):
            raise StrettoError("invalid_overrides", f"There is no setting {show(args.key)}. {suggest(section, known)}")
        place = None
        if section == "commands" and name and args.value is not None:
            folder = _command_folder(tx.project.folder, args.folder or ".")
            place = CommandSetting(argv=args.value, folder=folder, path=os.environ.get("PATH", os.defpath))
        overrides.set_value(tx, args.key, args.value, place)
        settle_all(tx)
        return _config(tx)


def _command_folder(source: str, given: str) -> str:
    if is_remote(source):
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
        referee.settle(RunScope(tx, run))


def override_warnings(tx: Transaction, pack: Pack) -> list[str]:
    """A project's runs may use different packs, so an id that this pack lacks is worth a warning and no more."""
    run, definition = tx.project.active, pack.definition
    assert run
    review = run.settings["review"] if isinstance(run.settings["review"], dict) else {}
    strange = [f"review.{name}" for name in review if name not in definition.artifacts]
    strange += [f"roles.{name}" for name in run.settings["roles"] if name not in definition.roles]
    unreviewed = [name for name, spec in definition.artifacts.items() if spec.review and not run.needs_review(name)]
    warnings = [
        strange and f"names {listing(strange)}, which this workflow does not have",
        unreviewed and f"turns off the review of {listing(unreviewed)}",
        run.settings["approvals"] == "relay" and "lets an agent pass on approvals",
    ]
    return [clip(f"overrides.json {warning}.", 400) for warning in warnings if warning]
