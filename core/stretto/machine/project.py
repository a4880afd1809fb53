"""A project: its runs, issues and what it is waiting for a person to settle."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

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
        self.workflow = ""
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
        self.last_ended: Run | None = None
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
    def folder(self) -> str | None:
        """The folder that its runs share; None if its code is elsewhere."""
        return None if is_url(self.source) else self.source

    @property
    def active(self) -> Run | None:
        return next(reversed(self.open_runs.values()), self.last_ended)

    def latest(self, kind: str) -> Run | None:
        return next((run for run in reversed(self.runs.values()) if run.kind == kind), None)
