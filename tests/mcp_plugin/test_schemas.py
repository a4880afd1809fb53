from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel, Field

from stretto_mcp.schemas import input_schema


class Topic(BaseModel):
    title: str = Field(max_length=10)
    subtopics: list["Topic"] = []


class Outline(BaseModel):
    topic: Topic | None = Field(None, description="Where to begin")
    depth: int | Literal["all"] | None = 2
    style: dict[str, str] = {"title": "kept"}


TOPIC = {
    "type": "object",
    "properties": {
        "title": {"type": "string"},
        "subtopics": {"type": "array", "items": {"type": "object"}, "default": []},
    },
    "required": ["title"],
}


def test_references_and_optionals_are_inlined_and_data_is_left_alone():
    assert input_schema(Outline) == {
        "type": "object",
        "properties": {
            "topic": {**TOPIC, "description": "Where to begin"},
            "depth": {"anyOf": [{"type": "integer"}, {"type": "string", "const": "all"}], "default": 2},
            "style": {"type": "object", "additionalProperties": {"type": "string"}, "default": {"title": "kept"}},
        },
    }


def test_a_model_that_holds_itself_is_still_a_plain_object():
    assert input_schema(Topic) == TOPIC


def test_a_model_without_a_schema_lists_no_arguments():
    class Odd(BaseModel):
        callback: Callable[[], None]

    assert input_schema(Odd) == {"type": "object", "properties": {}}
