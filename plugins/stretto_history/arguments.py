"""What the arguments of this plugin's operations have in common."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

Offset = Annotated[int, Field(ge=0, lt=2**53), WithJsonSchema({"type": "integer"})]


class InRun(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    project_name: str
    context: str | None = None
