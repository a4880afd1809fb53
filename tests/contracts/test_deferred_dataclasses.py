"""The hooks' types put off their making, and must still be dataclasses in every way that a plugin can tell."""

import copy
import dataclasses
import inspect
from dataclasses import FrozenInstanceError, dataclass, field

import pytest
from pydantic import TypeAdapter

from stretto_hookspecs.records import record


@pytest.fixture(params=[dataclass(frozen=True, kw_only=True), record], ids=["dataclass", "record"])
def point(request):
    """A class that nothing has used yet."""

    @request.param
    class Point:
        x: int
        y: int = 2
        tags: tuple[str, ...] = field(default_factory=tuple)

    return Point


def test_it_is_made_compared_and_shown(point):
    assert point(x=1) == point(x=1, y=2, tags=()) != point(x=2)
    assert len({point(x=1), copy.deepcopy(point(x=1))}) == 1
    assert repr(point(x=1)).endswith(".Point(x=1, y=2, tags=())")
    assert dataclasses.asdict(dataclasses.replace(point(x=1), y=3)) == {"x": 1, "y": 3, "tags": ()}
    with pytest.raises(TypeError):
        point(1)


def test_its_fields_are_known_before_its_first_use(point):
    assert not hasattr(point, "tags")
    assert [known.name for known in dataclasses.fields(point)] == ["x", "y", "tags"]


def test_its_signature_is_known_before_its_first_use(point):
    assert list(inspect.signature(point).parameters) == ["x", "y", "tags"]


def test_pydantic_reads_it(point):
    assert TypeAdapter(point).validate_python({"x": "1"}) == point(x=1)


def test_it_cannot_be_changed(point):
    for name in ("x", "other"):
        with pytest.raises(FrozenInstanceError):
            setattr(point(x=1), name, 5)
    with pytest.raises(FrozenInstanceError):
        del point(x=1).x


def test_a_dataclass_extends_it(point):
    @dataclass(frozen=True, kw_only=True)
    class Solid(point):
        z: int

    assert dataclasses.astuple(Solid(x=1, z=3)) == (1, 2, (), 3)


def test_a_plain_subclass_adds_attributes_but_changes_no_field(point):
    class Named(point):
        def __init__(self, name):
            super().__init__(x=1)
            self.name = name

    assert (Named("a").name, Named("a").x) == ("a", 1)
    with pytest.raises(FrozenInstanceError):
        Named("a").x = 2
