"""A project's history, as `project_import` takes it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False)


class ImportedIssue(Model):
    number: int = Field(ge=1)
    title: str
    description: str = ""
    source: Literal["test", "user-feedback"] = "user-feedback"
    iteration: int = 1
    status: Literal["open", "closed"] = "open"
    created_at: datetime | None = None
    closed_at: datetime | None = None
    resolved_by: dict[str, Any] | None = None


class ImportedNode(Model):
    #: A task that is done, or a loop that has ended.
    done: bool = False
    #: Why a task failed, if it is still failed.
    error: str | None = None
    #: The way that a gate went.
    branch: Literal["pass", "fail"] | None = None
    retries: int = Field(default=0, ge=0)
    round: int = Field(default=0, ge=0)
    #: A loop's current round is its last.
    last_round: bool = False


class ImportedArtifact(Model):
    id: str
    #: None where only some steps have been written. It is not validated.
    content: str | None = None
    steps: dict[str, str] = {}
    verdict: Literal["approved", "rejected"] | None = None
    comment: str | None = None


class ImportedSession(Model):
    role: str
    agent_session_id: str
    agent_type: str | None = None
    label: str | None = None


class ImportedDispatch(Model):
    #: Its id there. Here it gets a new one, since ids are unique in a project.
    id: str
    role: str
    node_id: str | None = None
    brief: str = ""
    status: Literal["dispatched", "running", "completed", "failed", "cancelled"]
    note: str | None = None
    created_at: datetime | None = None
    session: ImportedSession | None = None

    @property
    def is_open(self) -> bool:
        return self.status in ("dispatched", "running")


class ImportedRun(Model):
    kind: Literal["iteration", "patch"]
    number: int = Field(ge=1)
    pack: str = Field(description="A pack's name, or the absolute path of its folder")
    request: str = ""
    issue: str | None = None
    status: Literal["active", "completed", "failed", "cancelled"]
    error: str | None = None
    nodes: dict[str, ImportedNode] = {}
    artifacts: list[ImportedArtifact] = []
    dispatches: list[ImportedDispatch] = []
    files: dict[str, str] = Field({}, description="A path within the run's artifacts folder → a file to copy there")


def milliseconds(time: datetime | None) -> int | None:
    return int(time.timestamp() * 1000) if time else None
