"""Arguments as servers describe them and as models send them."""

import pytest

from bridge.stand_ins import StandIn
from stretto_hookspecs import Tool
from support import refusal

PROPERTIES = {
    "name": {"type": "string", "pattern": r"^\p{L}+$"},
    "filter": {"type": "object", "required": ["size"]},
    "tags": {"anyOf": [{"type": "array"}, {"type": "null"}]},
    "text": {"type": "string"},
}


@pytest.fixture
def use(open_with):
    bench = open_with(StandIn("s", {"s": [Tool(name="t", input_schema={"type": "object", "properties": PROPERTIES})]}))
    return lambda **arguments: bench.use("s.t", arguments)["data"]


def test_a_pattern_with_a_unicode_class_is_held(use):
    assert use(name="Zoë汉") == {"name": "Zoë汉"}
    assert "does not match" in refusal("invalid_arguments", lambda: use(name="R2")).message


def test_an_object_that_was_sent_as_text_is_read_and_checked(use):
    assert use(filter='{"size": 1}', tags='["a"]', text="{}") == {"filter": {"size": 1}, "tags": ["a"], "text": "{}"}
    assert "'size' is a required" in refusal("invalid_arguments", lambda: use(filter="{}")).message
