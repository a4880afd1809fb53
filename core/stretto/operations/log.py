"""Reading the event log."""

import json
from typing import Any

from pydantic import Field
from typing_extensions import TypedDict

from stretto_hookspecs import fit, timestamp, wire_size

from .call import ADMIN, CoreCall, InProject, Offset, Operations

operations = Operations()


class EventQuery(InProject):
    context: str | None = Field(None, description="Only this run's events")
    after: Offset = Field(0, description="Only events with a greater seq")
    limit: int = Field(1000, ge=0, le=10_000)


class EventEntry(TypedDict):
    seq: int
    type: str
    version: int
    at: str
    context: str | None
    caller: dict[str, str]
    data: dict[str, Any]
    #: The SHA-256 of `data` as canonical JSON, and the event's link in the chain.
    digest: str
    hash: str


class Events(TypedDict):
    events: list[EventEntry]
    #: Give this as `after` to go on.
    after: int
    #: Seq of the project's last event.
    head: int


@operations.add(group=ADMIN, read_only=True)
def event_list(call: CoreCall, args: EventQuery) -> Events:
    """The project's event log, oldest first."""
    with call.project(args.project_name) as tx:
        rows, head = tx.store.read(tx.name, args.after + 1, args.limit), tx.seq
    entries = (
        EventEntry(
            seq=row.seq,
            type=row.type,
            version=row.version,
            at=timestamp(row.at),
            context=row.context or None,
            caller=json.loads(row.caller),
            data={"omitted": True} if call.budget and wire_size(row.data) > call.budget else json.loads(row.data),
            digest=row.digest.hex(),
            hash=row.hash.hex(),
        )
        for row in rows
    )
    page = fit(entries, call.budget)
    events = [entry for entry in page if args.context in (None, entry["context"])]
    return {"events": events, "after": page[-1]["seq"] if page else args.after, "head": head}
