"""Registering projects, and removing them."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from stretto_hookspecs import ProjectCommand, StrettoError, WorkspaceRequest, fit, is_url
from stretto_hookspecs import event_types as events

from ..machine.run import Run
from ..packs.catalog import Pack
from ..registry import overrides, requests
from ..registry.projects import check_name, register_project, source_folder
from ..registry.workspaces import discard_places, open_workspace
from ..store.ledger import REGISTRY, Transaction
from .call import ADMIN, CoreCall, InProject, Listing, Operations

operations = Operations()

_DEFAULT_WORKFLOW = "dev"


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
    name, ledger = check_name(args.project_name), call.ledger
    with ledger.transaction(name) as tx:
        known = tx.project.registered and (tx.project.workflow, tx.project.source)
        earlier = tx.project.workflow  # That of a project that was unregistered with its data kept.
    given = known[1] if known and call.caller.scope is not None else _source(call, args.project_dir, name)
    workflow, folder = known or (args.workflow or earlier or _DEFAULT_WORKFLOW, given)
    pack = call.catalog.load(workflow)
    guesses = {} if is_url(folder) else _guess_commands(pack, Path(folder))
    if args.test_command:
        path = guesses["test"].path if "test" in guesses else ""
        guesses["test"] = ProjectCommand(argv=args.test_command, folder="." if is_url(folder) else folder, path=path)

    with ledger.transaction(name, call.caller, registry=True) as tx:
        created = not tx.project.registered
        if created:
            register_project(tx, folder, workflow)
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
            "dir": tx.project.source,
            "workflow": tx.project.workflow,
            "created": created,
            "roles": list(pack.definition.roles)[:50],
            "proposals": proposals,
            "instructions": " ".join(steps),
        }


def _source(call: CoreCall, given: str, name: str) -> str:
    if is_url(given):
        open_workspace(call.ledger, WorkspaceRequest(given, call.data_dir, name)).check_source()
        return given
    if call.caller.scope is not None:
        raise StrettoError(
            "invalid_path", "A team's server has no folder of yours. Give the project's git URL instead."
        )
    return str(source_folder(given, call.data_dir / name))


def _guess_commands(pack: Pack, folder: Path) -> dict[str, ProjectCommand]:
    needed = {
        name: provider
        for tree in pack.definition.trees
        for provider, params in pack.work_in(tree)
        for name in provider.needed_commands(params)
    }
    # The condition that needs a command may leave guessing it to another.
    guesses = {
        name: next(
            filter(None, (p.propose_command(name, folder) for p in (own, *pack.providers.conditions.values()))), None
        )
        for name, own in needed.items()
    }
    return {name: guess for name, guess in guesses.items() if guess}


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
                requests.withdraw(tx, request)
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
    call.add_page(result, "projects", call.projects().items(), args.offset)
    result["projects"] = dict(result["projects"])
    return result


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
            if rescued := [str(path) for run in tx.project.runs.values() for path in _rescue(tx, run, to / run.id)]:
                result["rescuedTo"], result["rescued"] = str(to), fit(rescued, 4000)
            if not contexts:  # A start that failed may have left a snapshot.
                open_workspace(call.ledger, WorkspaceRequest(source, call.data_dir, tx.name)).discard((), (), to)
            tx.erase_project()
            tx.after_commit[tx.folder] = lambda: _delete_data(tx.folder, contexts)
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
