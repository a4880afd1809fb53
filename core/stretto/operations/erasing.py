"""Erasing what should never have been stored. Ids and statuses stay, so that the log still replays and verifies."""

import json
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from stretto_hookspecs import EventRow, StrettoError
from stretto_hookspecs import event_types as events

from .. import artifacts
from ..artifacts import copies
from ..common.hashing import canonical, digest
from ..machine.project import Project
from ..machine.run import Run
from ..registry.projects import find_run, stored_name
from ..store import journals
from ..store.ledger import ERASED, Transaction, is_plugin_event
from .call import ADMIN, CoreCall, InRun, Operations

operations = Operations()

#: The keys of events that hold words for a reader.
_TEXTS = frozenset(
    {"brief", "comment", "description", "error", "fault", "label", "message", "note", "overturned", "reason"}
    | {"reply", "summary", "tail", "texts", "title", "why", "cause"}
)
#: Those that hold data which an open run may still act on.
_INPUTS = frozenset(("edited", "evidence", "items", "params"))
_REQUEST_INPUTS = ("arguments", "argv", "subject")
_JOURNAL_TEXTS = _TEXTS | {"text", "content", *_REQUEST_INPUTS}
# A shorter text would be found by chance in other events.
_SHORTEST_COPY = 8

Change = Callable[[str], str]


class Erase(InRun):
    artifact_id: str | None = None
    revision: Annotated[int, Field(ge=1)] | None = None
    event: Annotated[int, Field(ge=1, lt=2**53)] | None = Field(None, description="Its seq")


class Erased(TypedDict):
    #: The seqs of the events whose texts were erased: the one named, and those that quoted it.
    events: list[int]
    #: The hashes of the revisions, steps and logs that were deleted.
    contents: list[str]
    #: Files in the project that still hold erased content. They are the person's to delete.
    filesLeft: list[str]


@operations.add("person", ADMIN)
def content_erase(call: CoreCall, args: Erase) -> Erased:
    """Erase an artifact's revision, or an event's texts and log, for good."""
    if (args.artifact_id is None) != (args.revision is None) or (args.artifact_id is None) == (args.event is None):
        raise StrettoError("invalid_arguments", "Give either artifact_id with revision, or event.")
    name = stored_name(args.project_name)
    with call.ledger.connection as store:
        locked = journals.streams_of(store, name)
    with call.ledger.transaction(name, call.caller, also=locked), call.project(name) as tx:
        rows = tx.store.read(tx.name, 1)
        if args.artifact_id and args.revision:
            run = find_run(tx, args.context)
            payloads, blobs = dict[int, str](), {_revision_hash(run, args.artifact_id, args.revision)}
            others = {revision.sha256 for revision in run.artifacts[args.artifact_id].revisions} - blobs
            texts = _lines_in(tx, blobs) - _lines_in(tx, others)
        else:
            payloads, blobs, texts = _erase_event(tx.project, rows, args.event or 0)
            texts = {line for text in texts for line in _lines(text)} | _lines_in(tx, blobs)
        _check_unused(tx.project, blobs)
        _erase_from_journals(tx, texts)
        try:
            tx.rewrite(payloads, blobs)
        except NotImplementedError:
            raise StrettoError("unknown_store", "This store cannot list its blobs, so nothing can be erased.") from None
        changed = [(seq, digest(payload)) for seq, payload in payloads.items()]
        tx.emit(None, events.ContentErased, events=changed, blobs=sorted(blobs))
        tx.after_commit[tx.folder] = lambda: _delete_copies(tx, blobs)
        return Erased(events=list(payloads), contents=sorted(blobs), filesLeft=list(_files_in_project(tx, blobs)))


def _revision_hash(run: Run, key: str, number: int) -> str:
    artifacts.check_declared(run, key)
    revisions = run.artifacts[key].revisions if key in run.artifacts else []
    if number > len(revisions):
        raise StrettoError("not_found", f'"{key}" has {len(revisions)} revisions in {run.id}. Name one of those.')
    return revisions[number - 1].sha256


def _erase_event(project: Project, rows: Collection[EventRow], seq: int) -> tuple[dict[int, str], set[str], set[str]]:
    """Seq → new payload, for the event and all that quote it; the content that it refers to; and its texts."""
    target = next((row for row in rows if row.seq == seq), None)
    if target is None:
        raise StrettoError("not_found", f'"{project.name}" has events 1 to {len(rows)}. `stretto log` lists them.')
    texts: set[str] = set()

    def erase(text: str) -> str:
        texts.add(text)
        return text and ERASED

    def erase_quotes(text: str) -> str:
        for quote in quotes:
            text = text.replace(quote, ERASED)
        return text

    own = _changed_payload(project, target, erase)
    quotes = sorted((text for text in texts if len(text) >= _SHORTEST_COPY), key=len, reverse=True)
    payloads = {row.seq: own if row is target else _changed_payload(project, row, erase_quotes) for row in rows}
    data = {} if is_plugin_event(target.type) else json.loads(target.data)
    blobs = set(filter(None, (data.get("log"), data.get("sha256"), data.get("data", {}).get("detail"))))
    if own is None and not blobs:
        raise StrettoError(
            "not_found",
            f"Event {seq} ({target.type}) holds no text to erase, or only what an open run or request still needs. "
            "Name another, or end that run first.",
        )
    return {seq: payload for seq, payload in payloads.items() if payload}, blobs, texts


def _changed_payload(project: Project, row: EventRow, change: Change) -> str | None:
    """With `change` applied to each of its texts; None if that changes nothing."""
    data = json.loads(row.data)
    for holder, key in _erasable(project, row, data):
        holder[key] = _change_texts(holder[key], change)
    return None if canonical(data) == row.data else canonical({**data, "erased": True})


def _erasable(project: Project, row: EventRow, data: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    keys = _TEXTS if row.context in project.open_runs else _TEXTS | _INPUTS
    for key in data:
        if key in keys or is_plugin_event(row.type) or (row.type, key) == ("run.started", "request"):
            yield data, key
    if row.type == "request.opened" and data["request"] not in project.open_requests:
        yield from ((data["data"], key) for key in _REQUEST_INPUTS if key in data["data"])
    if "settings" in data and not is_plugin_event(row.type):
        in_force = [project.settings["commands"], *(run.settings["commands"] for run in project.open_runs.values())]
        for name, command in data["settings"]["commands"].items():
            if all(commands.get(name) != command for commands in in_force):
                yield command, "argv"


def _change_texts(value: Any, change: Change) -> Any:
    if isinstance(value, dict):
        return {key: _change_texts(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [_change_texts(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value


def _lines_in(tx: Transaction, blobs: Collection[str]) -> set[str]:
    contents = ((tx.store.get_blob(tx.name, key) or b"").decode(errors="replace") for key in blobs)
    return {line for content in contents for line in _lines(content)}


def _lines(text: str) -> set[str]:
    """An agent gets a text in pages, indented or numbered, and JSON in any layout, so only lines recur."""
    texts: list[str] = []

    def note(inner: str) -> str:
        texts.append(inner)
        return inner

    with suppress(ValueError, RecursionError):
        _change_texts(json.loads(text), note)
    lines = (line.strip() for inner in texts or [text] for line in inner.splitlines())
    return {line for line in lines if len(line) >= _SHORTEST_COPY}


def _erase_from_journals(tx: Transaction, lines: set[str]) -> None:
    # A tool's arguments and results are JSON text, which may itself hold a JSON document.
    for _ in range(2):
        lines = lines | {json.dumps(line, ensure_ascii=is_ascii)[1:-1] for line in lines for is_ascii in (True, False)}
    quotes = sorted(lines, key=len, reverse=True)

    def erase(value: Any, is_text: bool = False) -> Any:
        if isinstance(value, dict):
            return {key: erase(inner, is_text or key in _JOURNAL_TEXTS) for key, inner in value.items()}
        if isinstance(value, list):
            return [erase(inner, is_text) for inner in value]
        # Elsewhere a single word is an id, a status or a path, which its plugin still acts on.
        if isinstance(value, str) and (is_text or len(value.split(maxsplit=1)) > 1):
            for quote in quotes:
                value = value.replace(quote, ERASED)
        return value

    for stream in journals.streams_of(tx.store, tx.name) if quotes else ():
        journals.rewrite(tx.store, stream, erase)


def _check_unused(project: Project, blobs: Collection[str]) -> None:
    for run in project.open_runs.values():
        for artifact in run.artifacts.values():
            for revision in filter(None, (artifact.current, artifact.before_amendment)):
                if revision.sha256 in blobs:
                    raise StrettoError(
                        "run_open",
                        f'{run.id} is still using revision {revision.number} of "{artifact.key}". Save a clean one '
                        "first, by editing its file, and give any verdict that it needs. Then erase this one.",
                    )


def _delete_copies(tx: Transaction, blobs: Collection[str]) -> None:
    for context in tx.project.runs:
        for kind in ("artifacts", "logs", "set-aside"):
            for folder, _, names in os.walk(tx.folder / context / kind):
                for path in (Path(folder, name) for name in names):
                    if copies.hash_of(tx, path) in blobs:
                        with suppress(OSError):
                            path.unlink()


def _files_in_project(tx: Transaction, blobs: Collection[str]) -> Iterator[str]:
    paths = {copies.path_of(tx, run, key) for run in tx.project.runs.values() for key in run.artifacts}
    return (str(path) for path in paths if not path.is_relative_to(tx.folder) and copies.hash_of(tx, path) in blobs)
