"""Harmonia's schema dialect. Every engine loads this module, so the rules are imported on use."""

from collections.abc import Mapping, Sequence
from typing import Any

from stretto_hookspecs import Document, Validator, Violation, hookimpl

_JSON_SCHEMA_KEYS = ("$schema", "type", "properties")


class Harmonia(Validator):
    name = "harmonia"

    def claims(self, schema: Mapping[str, Any]) -> bool:
        return not any(key in schema for key in _JSON_SCHEMA_KEYS)

    def faults(self, schema: Mapping[str, Any]) -> Sequence[str]:
        from .schemas import faults

        return faults(schema)

    def validate(self, schema: Mapping[str, Any], document: Document) -> Sequence[Violation]:
        from .schemas import validate

        return validate(schema, document)

    def describe(self, schema: Mapping[str, Any], format: str) -> str:
        from .schemas import describe

        return describe(schema, format)


@hookimpl
def stretto_validators() -> list[Validator]:
    return [Harmonia()]
