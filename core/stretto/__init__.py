"""Stretto makes AI coding agents follow a workflow, and shows that they did."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stretto_hookspecs import Caller, Event, StrettoError

from .api.engine import Engine

if TYPE_CHECKING:
    from .api.asynchronous import AsyncEngine, AsyncProject
    from .api.project import Project
    from .api.roles import Player, Review, Reviewer, RoleFunction, Roles, Task, Verdict
    from .api.teams import Team
    from .operations.artifacts import ArtifactEntry, Content, Written
    from .operations.call import Moved
    from .operations.handing import NextTask
    from .operations.issues import IssueEntry
    from .operations.people import RequestEntry
    from .operations.runs import Started
    from .operations.status import CheckEntry, OpenRun, ProjectEntry, Status
    from .operations.tasks import Dispatched, Reported
    from .runs.next_action import NextAction, OpenRequest, PendingReview, ReadyTask, RunningTask

__all__ = [
    "ArtifactEntry",
    "AsyncEngine",
    "AsyncProject",
    "Caller",
    "CheckEntry",
    "Content",
    "Dispatched",
    "Engine",
    "Event",
    "IssueEntry",
    "Moved",
    "NextAction",
    "NextTask",
    "OpenRequest",
    "OpenRun",
    "PendingReview",
    "Player",
    "Project",
    "ProjectEntry",
    "ReadyTask",
    "Reported",
    "RequestEntry",
    "Review",
    "Reviewer",
    "RoleFunction",
    "Roles",
    "RunningTask",
    "Started",
    "Status",
    "StrettoError",
    "Task",
    "Team",
    "Verdict",
    "Written",
]
# These are imported on first use, so that the CLI and assistants' hooks start faster.
_MODULES = {
    "api.asynchronous": "AsyncEngine AsyncProject",
    "api.project": "Project",
    "api.roles": "Player Review Reviewer RoleFunction Roles Task Verdict",
    "api.teams": "Team",
    "operations.artifacts": "ArtifactEntry Content Written",
    "operations.call": "Moved",
    "operations.handing": "NextTask",
    "operations.issues": "IssueEntry",
    "operations.people": "RequestEntry",
    "operations.runs": "Started",
    "operations.status": "CheckEntry OpenRun ProjectEntry Status",
    "operations.tasks": "Dispatched Reported",
    "runs.next_action": "NextAction OpenRequest PendingReview ReadyTask RunningTask",
}
_ON_USE = {name: module for module, names in _MODULES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _ON_USE:
        raise AttributeError(f"module 'stretto' has no attribute {name!r}")
    return getattr(import_module(f".{_ON_USE[name]}", __name__), name)
