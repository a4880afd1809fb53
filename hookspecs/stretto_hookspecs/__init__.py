"""Stretto's hooks and the types that cross them: all that a plugin needs."""

from .access import dispatch_access, program_environment
from .assistants import Check, FileChange, Finding, Guard, SetupRequest
from .cleanups import Cleanup
from .commands import (
    add_yes_option,
    harmless,
    is_terminal,
    make_sure,
    project_here,
    require_project,
    shell_caller,
    shell_person,
)
from .content import Document, PackFolder, Validator, Violation
from .errors import StrettoError
from .events import Caller, Event
from .executors import Attempt, Executor, Queues, Ticket, WorkerRequest
from .files import save_file
from .journals import Journal
from .lights import Light, LightRequest
from .marks import shell_owner
from .models import Image, Message, ModelApi, ModelProfile, ModelReply, ModelRequest, ToolCall
from .operations import (
    Call,
    Command,
    ConnectRequest,
    Driver,
    Host,
    Operation,
    OperationRequest,
    Reload,
    ServeRequest,
    Transport,
)
from .patterns import AggregateRequest, Expansion, Member, MemberResult, Pattern, PatternRequest
from .routes import Route, RouteRequest
from .secrets import find_secrets, is_secret_name, known_secrets, mask_secrets
from .sizes import count_json_values
from .specs import Hooks, hookimpl
from .stores import ChainVerifier, EventRow, Store, StoreProvider
from .tools import Tool, ToolListRequest, ToolRequest, ToolResult, ToolScope, ToolServer, ToolSource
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
from .writing import objection_to_write

__all__ = [
    "Action",
    "ActionRequest",
    "ActionResult",
    "Adapter",
    "AgentRequest",
    "AgentResult",
    "AggregateRequest",
    "Attempt",
    "Call",
    "Caller",
    "ChainVerifier",
    "Check",
    "Cleanup",
    "Command",
    "Condition",
    "ConditionRequest",
    "ConditionResult",
    "ConnectRequest",
    "Document",
    "Driver",
    "Event",
    "EventRow",
    "Executor",
    "Expansion",
    "FileChange",
    "Finding",
    "Guard",
    "Hooks",
    "Host",
    "Image",
    "Journal",
    "Light",
    "LightRequest",
    "Member",
    "MemberResult",
    "Message",
    "ModelApi",
    "ModelProfile",
    "ModelReply",
    "ModelRequest",
    "Operation",
    "OperationRequest",
    "PackFolder",
    "Pattern",
    "PatternRequest",
    "ProcessResult",
    "ProjectCommand",
    "Queues",
    "Reload",
    "Route",
    "RouteRequest",
    "ServeRequest",
    "SetupRequest",
    "Store",
    "StoreProvider",
    "StrettoError",
    "Ticket",
    "Tool",
    "ToolCall",
    "ToolListRequest",
    "ToolRequest",
    "ToolResult",
    "ToolScope",
    "ToolServer",
    "ToolSource",
    "Transport",
    "Usage",
    "Validator",
    "Violation",
    "Work",
    "WorkProvider",
    "WorkRequest",
    "WorkerRequest",
    "add_yes_option",
    "count_json_values",
    "dispatch_access",
    "find_secrets",
    "harmless",
    "hookimpl",
    "is_secret_name",
    "is_terminal",
    "known_secrets",
    "make_sure",
    "mask_secrets",
    "objection_to_write",
    "program_environment",
    "project_here",
    "require_project",
    "save_file",
    "shell_caller",
    "shell_owner",
    "shell_person",
]
