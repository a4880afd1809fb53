"""Where an artifact with a `file` lies in the project."""

from pathlib import Path
from typing import Any

from stretto_hookspecs import StrettoError, quoted
from stretto_hookspecs import event_types as events

from ..machine.run import Run
from ..packs.checks import file_fault
from ..packs.references import MISSING, MissingValue, as_text, base_id, fill, walk
from ..registry import requests
from ..store.ledger import Transaction
from ..store.scope import RunScope
from . import copies, validation


def file_of(tx: Transaction, run: Run, key: str, text: str | None = None) -> str:
    """Its `file` with the references filled in, which may name fields of `text`, its own next content."""
    node = next(iter(run.producers_of(key)), None)

    def document(name: str) -> Any:
        if name == base_id(key) and text is not None:
            return validation.parse(text, run.spec_of(key).format)
        keys = run.keys_of(name, node) or []
        holder = run.holder_of(keys[0]) if len(keys) == 1 else run
        revision = holder.artifacts[keys[0]].current if len(keys) == 1 and keys[0] in holder.artifacts else None
        return validation.parse(tx.blob(revision.sha256), holder.spec_of(name).format) if revision else MISSING

    def look_up(reference: str) -> Any:
        head, _, path = reference.partition(".")
        known: dict[str, Any] = {"run": {"context": run.id, "project": tx.name}}
        if node and node.indexes:
            known |= {"item": node.item, "index": node.indexes[-1]}
        is_document = head not in known and base_id(head) in run.definition.artifacts
        value = walk(document(head) if is_document else known.get(head, MISSING), path)
        if type(value) not in (str, int):
            raise MissingValue(f"${{{reference}}} has no text or whole number as its value")
        return value

    return as_text(fill(run.spec_of(key).file, look_up))


def place(scope: RunScope, key: str, text: str) -> None:
    tx, run = scope.tx, scope.run
    try:
        file = file_of(tx, run, key, text)
    except MissingValue as error:
        raise StrettoError("invalid_path", f'"{key}" has no path yet, since {error}. Write that first.') from None
    if key in run.artifacts and run.artifacts[key].file == file:
        return
    folder = Path(run.folder or "").resolve()
    fault = file_fault(file)
    if not fault and not (folder / file).parent.resolve().is_relative_to(folder):
        fault = "leads out of the project through a link"
    elif not fault and (folder / file).is_dir():
        fault = "is a folder"
    elif not fault and any(other.file == file for other in run.artifacts.values()):
        fault = "is another artifact's"
    if fault:
        raise StrettoError("invalid_path", f'The path {quoted(file, 300)} of "{key}" {fault}. Mend what it is made of.')
    copies.leave(tx, run, key)
    if (asked := run.diverted.get(key)) and asked.status == "open":
        requests.withdraw(tx, asked)
    scope.emit_as_engine(events.ArtifactPlaced, artifact=key, file=file)
