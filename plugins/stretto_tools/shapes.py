"""What the bridge's operations take and give."""

from typing import Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

_STRICT = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False)

ServerState = Literal["ready", "idle", "connecting", "failed", "disabled"]


class Place(BaseModel):
    model_config = _STRICT

    project_name: str | None = None
    context: str | None = None
    dispatch_id: str | None = None
    role: str | None = None
    #: Globs that narrow the role's list further.
    allow: list[str] | None = None


class Listing(Place):
    server: str | None = None
    offset: int = Field(0, ge=0)


class Invocation(BaseModel):
    model_config = _STRICT

    tool: str = Field(max_length=300)
    arguments: dict[str, Any] = {}
    timeout: float | None = Field(None, gt=0, le=86_400)
    repeatable: bool = False


class Calling(Place):
    #: The skills that the caller follows, whose `allowed-tools` count.
    skills: list[str] = []


class OneCall(Calling, Invocation):
    pass


class Batch(Calling):
    calls: list[Invocation] = Field(max_length=100)


class ServerEntry(TypedDict):
    name: str
    source: str
    state: ServerState
    detail: str


class ToolEntry(TypedDict):
    name: str
    server: str
    source: str
    description: str
    inputSchema: dict[str, Any]
    readOnly: bool
    idempotent: bool
    needsApproval: bool
    #: The whole entry, if it alone is too large for a paged reply.
    file: NotRequired[str]


class Servers(TypedDict):
    servers: list[ServerEntry]
    file: NotRequired[str]


class Listed(Servers):
    tools: list[ToolEntry]
    nextOffset: NotRequired[int]


class Called(TypedDict):
    tool: str
    success: bool
    data: Any
    error: str | None
    latencyMs: float
    attempts: int
    #: It got no answer, and is not safe to repeat.
    mayHaveRun: NotRequired[bool]
    #: The arguments that it ran with, if a person changed them.
    edited: NotRequired[dict[str, Any]]
    #: The whole result, if `data` is only the start of its JSON.
    file: NotRequired[str]
    #: Of a refusal within a batch.
    code: NotRequired[str]
    requestId: NotRequired[str]


class Results(TypedDict):
    results: list[Called]
    file: NotRequired[str]
