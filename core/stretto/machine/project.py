"""A project: its runs, issues and what it is waiting for a person to settle."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from stretto_hookspecs import is_url
from stretto_hookspecs.event_types import Settings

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
        self.inbox: dict[str, InboxItem] = {}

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

    def latest(self, kind: str) -> Run | None:
        return next((run for run in reversed(self.runs.values()) if run.kind == kind), None)

    def latest_iteration_in(self, own_folder: str | None) -> Run | None:
        runs = reversed(self.runs.values())
        return next((run for run in runs if run.kind == "iteration" and run.own_folder == own_folder), None)

    def is_superseded(self, run: Run) -> bool:
        return run.kind == "iteration" and self.latest_iteration_in(run.own_folder) is not run

    def context_option(self, run: Run) -> tuple[str, ...]:
        """What a command needs so as to mean this run, wherever it is typed."""
        is_plain = self.active is run and not run.origin and not any(other.origin for other in self.open_runs.values())
        return () if is_plain else ("--context", run.id)
