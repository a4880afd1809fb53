"""The shapes of Harmonia's files. As there, unknown keys are ignored."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, FailFast, Field, StrictBool, TypeAdapter
from pydantic.alias_generators import to_camel

Time = Annotated[AwareDatetime, Field(ge=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))]
Count = Annotated[int, Field(ge=0, lt=10**9)]


class Record(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Registry(Record):
    #: Each entry is checked with its project, so that one cannot stop the others.
    projects: dict[str, Any]


class Entry(Record):
    dir: str
    workflow: str
    created_at: Time
    active_context: str = ""


class Node(Record):
    status: Literal["pending", "active", "completed", "failed", "cancelled", "skipped"]
    retry_count: Count = 0
    started_at: Time | None = None
    error: str | None = None
    current_iteration: Count = 0
    done: bool = False


class Meta(Record):
    description: str = ""
    issue_id: str | None = None


class State(Record):
    workflow: str
    nodes: dict[str, Node]
    created_at: Time | None = None
    meta: Meta = Meta()


class Session(Record):
    id: str
    role: str
    agent_session_id: str | None = None
    agent_type: str | None = None
    label: str | None = None


class Dispatch(Record):
    id: str
    role: str
    task_brief: str = ""
    status: Literal["dispatched", "running", "completed", "failed", "cancelled"]
    node_id: str | None = None
    session_id: str | None = None
    note: str | None = None
    created_at: Time | None = None


class Review(Record):
    status: Literal["pending", "approved", "rejected"]
    comment: str | None = None


class Reviews(Record):
    artifacts: dict[str, Review]


class StepDone(Record):
    step_id: str


class Progress(Record):
    finalized: bool = False
    completed_steps: list[StepDone] = []


class Steps(Record):
    artifacts: dict[str, Progress]


class Resolver(Record):
    type: Literal["iteration", "patch"]
    number: Count


class Issue(Record):
    id: Annotated[str, Field(pattern=r"^issue-[1-9][0-9]{0,8}$")]
    title: str
    description: str = ""
    source: Literal["test", "user-feedback"]
    iteration: Count
    status: Literal["open", "closed"]
    created_at: Time | None = None
    closed_at: Time | None = None
    resolved_by: Resolver | None = None


class Capability(Record):
    type: Literal["skill", "mcp"]
    tool: str
    server: str | None = None
    params: dict[str, Any] | None = None
    notes: str | None = None


class RoleOverride(Record):
    agent: str | None = None
    model: str | None = None
    capabilities: dict[str, Capability] | None = None


class Overrides(Record):
    review: StrictBool | dict[str, StrictBool] | None = None
    roles: dict[str, RoleOverride] | None = None


OBJECT = TypeAdapter(dict[str, Any])
REGISTRY = TypeAdapter(Registry)
ENTRY = TypeAdapter(Entry)
STATE = TypeAdapter(State)
SESSIONS = TypeAdapter[list[Session]](Annotated[list[Session], FailFast()])
DISPATCHES = TypeAdapter[list[Dispatch]](Annotated[list[Dispatch], FailFast()])
REVIEWS = TypeAdapter(Reviews)
STEPS = TypeAdapter(Steps)
ISSUES = TypeAdapter[list[Issue]](Annotated[list[Issue], FailFast()])
OVERRIDES = TypeAdapter(Overrides)
