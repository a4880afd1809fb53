"""Finding a project and its runs, and registering a new one."""

import unicodedata
from pathlib import Path

from stretto_hookspecs import StrettoError, is_url, name_fault, quoted, suggest
from stretto_hookspecs import event_types as events

from ..machine.run import Run
from ..store.ledger import REGISTRY, Transaction
from .workspaces import other_folder

# A project's data folder lies beside the store and the settings files.
_RESERVED_ENDINGS = (".db", ".db-wal", ".db-shm", ".db-journal", ".db-head", ".json")


def stored_name(name: str) -> str:
    """The one spelling under which a project is stored."""
    return name if name.isascii() else unicodedata.normalize("NFC", name).encode(errors="replace").decode()


def check_registered(tx: Transaction) -> None:
    if not tx.project.registered:
        hint = suggest(tx.name, list(filter(tx.caller.reaches, tx.ledger.registered())))
        raise StrettoError("unknown_project", f"There is no project {quoted(tx.name)}. {hint}", then="project_init")


def find_run(tx: Transaction, context: str | None) -> Run:
    check_registered(tx)
    runs = tx.project.runs
    here = None if context else other_folder(tx, tx.caller.folder)
    run = runs.get(context) if context else tx.project.active_in(here)
    if run:
        return run
    if here:
        raise StrettoError("no_run", f"No run has been started in {here}.", then="iteration_start")
    if context and runs:
        raise StrettoError("unknown_context", f'"{tx.name}" has no run {quoted(context)}. {suggest(context, runs)}')
    raise StrettoError("no_run", f'"{tx.name}" has no iteration yet.', then="iteration_start")


def check_run_open(run: Run) -> None:
    if not run.is_open:
        state = "was aborted" if run.root.status == "cancelled" else f"has {run.root.status}"
        raise StrettoError("run_ended", f"{run.id} {state}, so it takes no changes.", then="project_status")


def check_name(given: str) -> str:
    """Validate a project's name, and return it as it is stored."""
    name = stored_name(given)
    fault = name_fault(name, " -_.") or (name.lower().endswith(_RESERVED_ENDINGS) and "its ending is reserved")
    if fault:
        raise StrettoError("invalid_name", f"{quoted(name)} cannot be a project's name: {fault}. Choose another.")
    return name


def source_folder(given: str, own_data: Path) -> Path:
    try:
        path = Path(given).expanduser()
        folder = path.resolve()
        is_file = folder.exists() and not folder.is_dir()
        given.encode()
    except (OSError, ValueError, RuntimeError) as error:
        raise StrettoError("invalid_path", f"{quoted(given)} is not a usable path ({error}). Give another.") from None
    if not path.is_absolute() or is_file:
        raise StrettoError("invalid_path", f"{quoted(given, 300)} is not the absolute path of a folder. Give one.")
    if folder.is_relative_to(own_data) or folder == own_data.parent:
        raise StrettoError("invalid_path", f"Stretto keeps its data in {own_data}. Give a source folder outside that.")
    return folder


def register_project(
    tx: Transaction, folder: Path | str, workflow: str, makes_folders: bool = True, is_chosen: bool = False
) -> None:
    for other, its_folder in tx.ledger.registered().items():
        if other == tx.name:
            continue
        is_known = tx.caller.reaches(other)
        owner = f'the project "{other}"' if is_known else "another project"
        if other.casefold() == tx.name.casefold():
            advice = "Use that name, or another." if is_known else "Choose another name."
            raise StrettoError("name_taken", f"The name differs only in letter case from that of {owner}. {advice}")
        if Path(its_folder) == Path(folder):
            advice = "Go on under that name." if is_known else "Ask for a token for it."
            raise StrettoError("folder_taken", f"{folder} belongs to {owner}. {advice}")
    try:
        for made in (Path(folder), tx.folder) if makes_folders and not is_url(str(folder)) else ():
            made.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StrettoError(
            "invalid_path", f"{error.filename} cannot be made ({error.strerror}). Give another."
        ) from None
    tx.emit(None, events.ProjectRegistered, folder=str(folder), workflow=workflow, chosen=is_chosen or None)
    tx.store.set_slot(REGISTRY, tx.name, str(folder))
