"""Stretto makes AI coding agents follow a workflow, and shows that they did."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stretto_hookspecs import Caller, Event, StrettoError

from .api.engine import Engine

if TYPE_CHECKING:
    from .api.asynchronous import AsyncEngine, AsyncProject
    from .api.project import Project
    from .api.roles import Review, Task, Verdict
    from .api.teams import Team
    from .operations.status import Status

__all__ = [
    "AsyncEngine",
    "AsyncProject",
    "Caller",
    "Engine",
    "Event",
    "Project",
    "Review",
    "Status",
    "StrettoError",
    "Task",
    "Team",
    "Verdict",
]
# These are imported on first use, so that the CLI and assistants' hooks start faster.
_ON_USE = {
    "AsyncEngine": "api.asynchronous",
    "AsyncProject": "api.asynchronous",
    "Project": "api.project",
    "Review": "api.roles",
    "Status": "operations.status",
    "Task": "api.roles",
    "Team": "api.teams",
    "Verdict": "api.roles",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_USE:
        raise AttributeError(f"module 'stretto' has no attribute {name!r}")
    return getattr(import_module(f".{_ON_USE[name]}", __name__), name)
