"""Stretto's hooks and the types that cross them: all that a plugin needs."""

from .assistants import Check, FileChange, Finding, Guard, SetupRequest
from .content import Document, PackFolder, Validator, Violation
from .errors import StrettoError
from .events import Caller, Event
from .lights import Light, LightRequest
from .marks import shell_owner
from .operations import Call, Command, Driver, Host, Operation, OperationRequest, Reload, ServeRequest, Transport
from .specs import Hooks, hookimpl
from .stores import EventRow, Store, StoreProvider
from .work import (
    Action,
    ActionRequest,
    ActionResult,
    Adapter,
    AgentRequest,
    AgentResult,
    Condition,
    ConditionRequest,
    ConditionResult,
    ProcessResult,
    ProjectCommand,
    Usage,
    Work,
    WorkProvider,
    WorkRequest,
)

__all__ = [
    "Action",
    "ActionRequest",
    "ActionResult",
    "Adapter",
    "AgentRequest",
    "AgentResult",
    "Call",
    "Caller",
    "Check",
    "Command",
    "Condition",
    "ConditionRequest",
    "ConditionResult",
    "Document",
    "Driver",
    "Event",
    "EventRow",
    "FileChange",
    "Finding",
    "Guard",
    "Hooks",
    "Host",
    "Light",
    "LightRequest",
    "Operation",
    "OperationRequest",
    "PackFolder",
    "ProcessResult",
    "ProjectCommand",
    "Reload",
    "ServeRequest",
    "SetupRequest",
    "Store",
    "StoreProvider",
    "StrettoError",
    "Transport",
    "Usage",
    "Validator",
    "Violation",
    "Work",
    "WorkProvider",
    "WorkRequest",
    "hookimpl",
    "shell_owner",
]
