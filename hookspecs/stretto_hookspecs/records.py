"""Dataclasses that cost nothing until they are used.

`dataclass` compiles six methods for each class. A process uses few of the hooks' types, and compiling them all took a
sixth of the time of `stretto status`.
"""

from collections.abc import Callable
from dataclasses import Field, FrozenInstanceError, dataclass, field, fields
from functools import cache
from types import FunctionType
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")
_GENERATED = ("__init__", "__repr__", "__eq__", "__hash__", "__dataclass_fields__", "__dataclass_params__")


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """`dataclass(frozen=True, kw_only=True)`, put off until the class is first used."""
    body = dict(vars(cls))

    @cache
    def twin() -> type:
        # The work is done on a copy, so that no other thread sees the class half made.
        made = type(cls.__name__, cls.__bases__, {**body, "__qualname__": cls.__qualname__})
        return dataclass(frozen=True, kw_only=True)(made)

    def refusing(method: str) -> Callable[..., None]:
        def change(self: Any, name: str, *value: object) -> None:
            if type(self) is cls or any(name == known.name for known in fields(twin())):
                raise FrozenInstanceError(f"cannot change field {name!r}")
            getattr(super(cls, self), method)(name, *value)

        return change

    for name, value in body.items():
        if isinstance(value, Field):
            delattr(cls, name)
    for name in _GENERATED:
        if name not in body:
            setattr(cls, name, _Generated(cls, name, twin))
    for name in ("__setattr__", "__delattr__"):
        setattr(cls, name, refusing(name))
    return cls


class _Generated:
    """Holds the place of an attribute that `dataclass` makes, and puts that there when it is first read."""

    def __init__(self, cls: type, name: str, twin: Callable[[], type]) -> None:
        self._cls, self._name, self._twin = cls, name, twin

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        value = vars(self._twin())[self._name]
        setattr(self._cls, self._name, value)
        return value.__get__(instance, owner) if isinstance(value, FunctionType) else value
