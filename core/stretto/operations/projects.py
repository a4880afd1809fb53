"""Registering projects, and removing them."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NotRequired

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

from stretto_hookspecs import ProjectCommand, StrettoError, WorkspaceRequest, fit, is_url
from stretto_hookspecs import event_types as events

from ..machine.run import Run
from ..packs.catalog import Pack, packs_in
from ..packs.confirmed import PACKS, REPOSITORY
from ..registry import overrides, repository
from ..registry.projects import check_name, register_project, source_folder
from ..registry.workspaces import discard_places, open_workspace
from ..runs.next_action import HOW_TO_START
from ..store.ledger import REGISTRY, Transaction
from . import commands
from .call import ADMIN, CoreCall, InProject, Listing, Operations
from .settings import find_new_environments

operations = Operations()

_DEFAULT_WORKFLOW = "dev"


class ProjectInit(InProject):
    project_dir: str = Field(description="Absolute path")
    workflow: str | None = None
    test_command: list[str] | None = Field(None, description="Proposed to the person", min_length=1, max_length=100)
    make_folder: SkipJsonSchema[bool] = True  # False refuses a folder that does not exist.


class Registered(TypedDict):
    project: str
    dir: str
    workflow: str
    created: bool
    #: The folder did not exist, and was made.
    madeFolder: NotRequired[bool]
    roles: list[str]
    proposals: list[commands.Proposal]
    #: `test`, if the workflow runs it and it is neither set nor proposed.
    missingCommands: list[str]
    #: What each workflow is for, by its name.
    descriptions: dict[str, str]
    instructions: str


@operations.add()
def project_init(call: CoreCall, args: ProjectInit) -> Registered:
    """Register a source folder as a project."""
    name, ledger = check_name(args.project_name), call.ledger
    with ledger.transaction(name, call.caller) as tx:
        is_known, folder = tx.project.registered, tx.project.source
    if not (is_known and call.caller.scope is not None):
        given = _source(call, args.project_dir, name)
        folder = folder if is_known else given
    is_new = not (is_known or is_url(folder) or Path(folder).is_dir())
    if is_new and not args.make_folder:
        raise StrettoError("not_found", f"There is no folder {folder}. Mend the path, or have the folder made.")
    with ledger.transaction(name, call.caller) as tx:
        # A project that was unregistered with its data kept has a workflow still.
        chosen = None if is_known or not args.workflow else repository.name_workflow(tx, folder, args.workflow)
        workflow = chosen or tx.project.workflow or _DEFAULT_WORKFLOW
        pack, own = _pack_to_go_by(tx, folder, workflow), repository.packs(tx)
    guesses = {} if is_url(folder) else commands.guess(call, pack, Path(folder))
    if args.test_command:
        path = guesses["test"].path if "test" in guesses else ""
        guesses["test"] = ProjectCommand(argv=args.test_command, folder="." if is_url(folder) else folder, path=path)

    descriptions = dict(fit(call.catalog.descriptions(own), call.budget and 2000))
    with ledger.transaction(name, call.caller, registry=True) as tx:
        created = not tx.project.registered
        if created:
            before = tx.project.settings
            register_project(
                tx,
                folder,
                chosen or tx.project.own_workflow or workflow,
                # What an agent names gives way to the team's workflow.
                is_chosen=(bool(chosen) and call.is_person) or tx.project.is_workflow_chosen,
            )
            overrides.follow_move(tx, before)
        if call.is_person and call.caller.scope is None:
            find_new_environments(tx)
        unconfirmed = repository.notice(tx)
        if has_shared := repository.offers_commands(tx):  # The team has chosen its commands.
            guesses = {"test": guesses["test"]} if args.test_command else {}
        proposals = commands.propose(tx, guesses, insist=["test"] if args.test_command else [])
        steps = [] if created else [f'"{name}" was registered already, and keeps its folder and workflow.']
        steps += [f"{folder} did not exist, so it was made. If that is a slip, tell the person."] if is_new else []
        missing = [] if "test" in {*tx.project.settings["commands"], *(one["name"] for one in proposals)} else ["test"]
        missing = [command for command in missing if pack.uses_command(command) and not has_shared]
        steps += filter(None, [unconfirmed])
        if proposals:
            steps.append(commands.how_to_confirm(name, proposals))
        if missing:
            steps.append("No test command was found. Once there is one, propose it with command_propose.")
        steps.append("Call project_status to go on." if tx.project.open_runs else HOW_TO_START)
        return {
            "project": name,
            "dir": tx.project.source,
            "workflow": tx.project.workflow,
            "created": created,
            **({"madeFolder": True} if is_new else {}),  # type: ignore[typeddict-item]
            "roles": list(pack.definition.roles)[:50],
            "proposals": fit(proposals, call.budget and 4000),
            "missingCommands": missing,
            "descriptions": descriptions,
            "instructions": " ".join(steps),
        }


def _pack_to_go_by(tx: Transaction, folder: str, workflow: str) -> Pack:
    """The repository's own pack cannot be read before it is confirmed, so commands are guessed for the default."""
    is_unconfirmed = workflow not in repository.packs(tx) and workflow in packs_in(Path(folder, REPOSITORY, PACKS))
    return repository.load_pack(tx, _DEFAULT_WORKFLOW if is_unconfirmed else workflow)


def _source(call: CoreCall, given: str, name: str) -> str:
    if is_url(given):
        open_workspace(call.ledger, WorkspaceRequest(given, call.data_dir, name)).check_source()
        return given
    if call.caller.scope is not None:
        raise StrettoError(
            "invalid_path", "A team's server has no folder of yours. Give the project's git URL instead."
        )
    return str(source_folder(given, call.data_dir / name))


class Folders(TypedDict):
    #: Name → source folder.
    projects: dict[str, str]
    #: Name → the same folder in the project's other working copy, if the caller is in one.
    elsewhere: NotRequired[dict[str, str]]
    nextOffset: NotRequired[int]


@operations.add(group=ADMIN, read_only=True)
def project_folders(call: CoreCall, args: Listing) -> Folders:
    """Each project's source folder. Unlike project_status, it opens none of them."""
    result = Folders(projects={})
    call.add_page(result, "projects", call.projects().items(), args.offset)
    result["projects"] = sources = dict(result["projects"])
    if (inside := call.caller.folder) and inside not in sources.values():
        for name, source in sources.items():
            request = WorkspaceRequest(source, call.data_dir, name)
            if not is_url(source) and (found := open_workspace(call.ledger, request).other_folder(Path(inside))):
                result.setdefault("elsewhere", {})[name] = str(found)
    return result


class ProjectUpdate(InProject):
    project_dir: str | None = Field(None, description="Where its folder is now")
    workflow: str | None = Field(None, description="The one that its runs follow by default")


class Updated(TypedDict):
    project: str
    dir: str
    workflow: str


@operations.add("person", ADMIN, shared=False)
def project_update(call: CoreCall, args: ProjectUpdate) -> Updated:
    """Point a project to the folder that it has moved to, or give it another workflow. Its runs and commands stay."""
    with call.project(args.project_name, registry=True) as tx:
        project, before = tx.project, tx.project.settings
        folder = project.source if args.project_dir is None else str(source_folder(args.project_dir, tx.folder))
        if folder != project.source and project.folder is None:
            raise StrettoError("invalid_path", "A remote project has no folder to move. Register the folder by itself.")
        if folder != project.source and not Path(folder).is_dir():
            raise StrettoError("not_found", f"There is no folder {folder}. Mend the path.")
        if chosen := args.workflow and repository.name_workflow(tx, folder, args.workflow):
            repository.load_pack(tx, chosen)
        is_chosen = bool(chosen) or project.is_workflow_chosen
        register_project(tx, folder, chosen or project.own_workflow, makes_folders=False, is_chosen=is_chosen)
        overrides.follow_move(tx, before)
        return {"project": tx.name, "dir": project.source, "workflow": project.workflow}


class Unregister(InProject):
    keep_data: bool = False


class Unregistered(TypedDict):
    project: str
    keptData: bool
    #: The folder to which unlanded work and set-aside files were moved, and the first of them.
    rescuedTo: NotRequired[str]
    rescued: NotRequired[list[str]]


@operations.add("person", ADMIN)
def project_unregister(call: CoreCall, args: Unregister) -> Unregistered:
    """Forget a project. Its source folder is never touched; with keep_data, registering the name again restores it."""
    with call.project(args.project_name, registry=True) as tx:
        source = tx.project.source
        tx.store.set_slot(REGISTRY, tx.name, None)
        tx.emit(None, events.ProjectUnregistered)
        result = Unregistered(project=tx.name, keptData=args.keep_data)
        if not args.keep_data:
            contexts, to = list(tx.project.runs), call.data_dir / ".unregistered" / f"{tx.name}-{tx.now}"
            rescued = [str(path) for run in tx.project.runs.values() for path in _rescue(tx, run, to / run.id)]
            whole = open_workspace(call.ledger, WorkspaceRequest(source, call.data_dir, tx.name))
            if rescued := [*map(str, whole.discard((), (), to)), *rescued]:
                result["rescuedTo"], result["rescued"] = str(to), fit(rescued, 4000)
            tx.erase_project()
            tx.copies[tx.folder] = lambda: None if tx.project.registered else _delete_data(tx.folder, contexts)
        return result


def _rescue(tx: Transaction, run: Run, to: Path) -> Iterator[Path]:
    """Before a run's folder is deleted, move out whatever is no copy of something in the store."""
    yield from discard_places(tx, run, to)()
    for folder in sorted((tx.folder / run.id).glob("*/")):
        for path in sorted(folder.glob("*")) if folder.name not in ("artifacts", "logs", ".written") else ():
            (to / folder.name).mkdir(parents=True, exist_ok=True)
            yield Path(shutil.move(path, to / folder.name / path.name))


def _delete_data(folder: Path, contexts: list[str]) -> None:
    # Only what Stretto put there, in case the folder is also somebody's source.
    for context in contexts:
        shutil.rmtree(folder / context, ignore_errors=True)
    with suppress(OSError):
        for settings in ("overrides.json", "mcp.json"):
            (folder / settings).unlink(missing_ok=True)
        folder.rmdir()
