"""What the operations take and give."""

from typing import Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

_STRICT = ConfigDict(extra="forbid", defer_build=True)


class Listing(BaseModel):
    model_config = _STRICT

    project_name: str | None = None
    offset: int = Field(0, ge=0)


class RoleListing(Listing):
    role: str | None = None


class Reading(BaseModel):
    model_config = _STRICT

    project_name: str | None = None
    conversation_id: str = Field(max_length=100)
    after: int = Field(0, ge=0, lt=2**39)
    wait: float = Field(0, ge=0, le=30)


class Forgetting(BaseModel):
    model_config = _STRICT

    project_name: str
    key: str


class Tracing(Listing):
    project_name: str
    context: str | None = None


class Page(TypedDict):
    nextOffset: NotRequired[int]


class ConversationEntry(TypedDict):
    id: str
    kind: Literal["chat", "task"]
    title: str
    role: str | None
    context: str | None
    nodeId: str | None
    status: str
    startedAt: str
    updatedAt: str
    seq: int


class Conversations(Page):
    conversations: list[ConversationEntry]


class Entries(TypedDict):
    entries: list[dict[str, Any]]
    #: Give this as `after` to go on.
    after: int
    head: int


class SkillEntry(TypedDict):
    name: str
    description: str
    source: str
    path: str
    allowedTools: list[str] | None


class Skills(Page):
    skills: list[SkillEntry]
    faults: list[str]


class Parts(Page):
    parts: list[dict[str, Any]]


class Notes(Page):
    notes: list[dict[str, Any]]


class Trace(Page):
    context: str
    totals: dict[str, float]
    retries: list[dict[str, Any]]
    steps: list[dict[str, Any]]
