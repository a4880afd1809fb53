"""A project: its runs, issues and what it is waiting for a person to settle."""

from __future__ import annotations

from collections.abc import Callable
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from stretto_hookspecs import is_url
from stretto_hookspecs.event_types import RequestKind, Settings

from .records import Dispatch, InboxItem, Issue, Request, Watch
from .run import Run

if TYPE_CHECKING:
    from ..packs.catalog import Pack


class Project:
    def __init__(self, name: str, load_pack: Callable[[str], Pack]) -> None:
        self.name = name
        self.load_pack = load_pack
        self.registered = False
        #: A folder or a URL.
        self.source = ""
        #: The workflow that it was registered with, and whether that was named rather than the default.
        self.own_workflow, self.is_workflow_chosen = "", False
        #: The hash of the files in its .stretto that a person last confirmed, and the settings among them.
        self.repository: str | None = None
        self.shared: dict[str, Any] = {}
        self.declined_repository: str | None = None
        #: Where it was imported from.
        self.origin: str | None = None
        self.created_at = 0
        self.updated_at = 0
        self.settings = Settings(review={}, approvals="person", commands={}, roles={})
        #: An edit of the overrides that a person has declined, so as not to ask again.
        self.declined_settings: object = None
        self.runs: dict[str, Run] = {}
        #: In the order in which they were started or retried.
        self.open_runs: dict[str, Run] = {}
        #: The last run to end in each folder, by `Run.own_folder`.
        self.last_ended: dict[str | None, Run] = {}
        self.dispatches: dict[str, Dispatch] = {}
        #: The open dispatches whose roles have `writes`.
        self.watched: dict[str, Watch] = {}
        #: The hashes of the revisions, steps and logs that a person has erased.
        self.erased: set[str] = set()
        self.issues: dict[str, Issue] = {}
        self.requests: dict[str, Request] = {}
        self.open_requests: dict[str, Request] = {}
        #: The approvals that a person has settled and nobody has claimed, by their canonical data.
        self.approvals: dict[str, Request] = {}
        #: Context, or "" for the project as a whole → the seq of its last event. The latest comes last.
        self.last_events: dict[str, int] = {}
        self.inbox: dict[str, InboxItem] = {}
        #: The ids of its items, by the open run whose state they follow from; the rest are under "".
        self.inbox_of: dict[str, dict[str, None]] = {}

    @property
    def workflow(self) -> str:
        return self.own_workflow if self.is_workflow_chosen else self.shared.get("workflow") or self.own_workflow

    @property
    def folder(self) -> str | None:
        """The folder that its runs share; None if its code is elsewhere."""
        return None if is_url(self.source) else self.source

    @property
    def active(self) -> Run | None:
        """The run that is meant in the project's own folder."""
        return self.active_in(None)

    def active_in(self, own_folder: str | None) -> Run | None:
        """An open run comes before an ended one, and from the project's folder every open run is in view."""
        here = (run for run in reversed(self.open_runs.values()) if run.own_folder == own_folder)
        elsewhere = reversed(self.open_runs.values()) if own_folder is None else iter(())
        return next(here, None) or next(elsewhere, None) or self._last_ended(own_folder)

    def _last_ended(self, own_folder: str | None) -> Run | None:
        return self.last_ended.get(own_folder) if own_folder else next(reversed(self.last_ended.values()), None)

    def open_in(self, own_folder: str | None) -> list[Run]:
        return [run for run in self.open_runs.values() if run.own_folder == own_folder]

    def asking(self, *kinds: RequestKind) -> list[Request]:
        """The open requests of those kinds, oldest first."""
        return [request for request in self.open_requests.values() if request.kind in kinds]

    def latest(self, kind: str) -> Run | None:
        return next((run for run in reversed(self.runs.values()) if run.kind == kind), None)

    def latest_iteration_in(self, own_folder: str | None) -> Run | None:
        runs = reversed(self.runs.values())
        return next((run for run in runs if run.kind == "iteration" and run.own_folder == own_folder), None)

    def is_superseded(self, run: Run) -> bool:
        is_exclusive = run.kind == "iteration" and run.definition.may_write_source
        return is_exclusive and self.latest_iteration_in(run.own_folder) is not run

    def note_event(self, context: str, seq: int) -> None:
        self.last_events.pop(context, None)
        self.last_events[context] = seq

    def touched_since(self, seq: int) -> list[str]:
        return list(takewhile(lambda context: self.last_events[context] > seq, reversed(self.last_events)))[::-1]

    def changed_since(self, seq: int) -> list[str]:
        """The open runs that an event after that one may have touched."""
        changed = self.touched_since(seq)
        return list(self.open_runs) if "" in changed else [id for id in changed if id in self.open_runs]

    def note_record(self, context: str, type: str, seq: int) -> None:
        if run := self.runs.get(context):
            run.recorded[type] = seq

    def last_event_of(self, context: str) -> int:
        return max(self.last_events.get(context, 0), self.last_events.get("", 0))

    def context_option(self, run: Run) -> tuple[str, ...]:
        """What a command needs so as to mean this run, wherever it is typed."""
        is_plain = self.active is run and not run.origin and not any(other.origin for other in self.open_runs.values())
        return () if is_plain else ("--context", run.id)
