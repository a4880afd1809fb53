"""Input schemas that every client accepts, in as few of a model's tokens as will do."""

import logging
from collections.abc import Collection
from typing import Any

from pydantic import BaseModel

logger = logging.getLogger("stretto")

#: The engine checks lengths and patterns itself, and a discriminator points into the `$defs` that are inlined here.
_NOISE = {"title", "$defs", "discriminator", "pattern", "minLength", "maxLength", "minItems", "maxItems"}
_GOES_WITHOUT_SAYING = {"default": (None, "", 0), "minimum": (0, 1), "additionalProperties": (True,)}
_HOLDS_SCHEMAS = {"items", "prefixItems", "additionalProperties", "propertyNames", "contains", "not"}
_HOLDS_SCHEMAS |= {"anyOf", "oneOf", "allOf"}
_HOLDS_NAMED_SCHEMAS = {"properties", "patternProperties"}


def root_field(model: type[BaseModel]) -> str | None:
    """The argument that takes the client's first root. The server fills it in, so a model never sees it."""
    return next(iter(_marked(model, "x-mcp-root")), None)


def _marked(model: type[BaseModel], key: str) -> list[str]:
    marks = ((field.alias or name, field.json_schema_extra) for name, field in model.model_fields.items())
    return [name for name, mark in marks if isinstance(mark, dict) and mark.get(key)]


def input_schema(model: type[BaseModel], optional: Collection[str] = ()) -> dict[str, Any]:
    """A plain object schema, in which the `optional` arguments are not required."""
    try:
        full = model.model_json_schema()
    except Exception as error:
        # One plugin's model must not cost the client every tool. Its calls are validated all the same.
        logger.warning("%s has no JSON Schema, so its tool lists no arguments: %s", model.__name__, error)
        full = {}
    flat = _flatten(full, full.get("$defs", {}))
    schema = {"type": "object", "properties": flat.get("properties", {})}
    for name in (hidden := root_field(model), *_marked(model, "x-person-only")):
        schema["properties"].pop(name, None)
    if required := [name for name in flat.get("required", ()) if name not in optional and name != hidden]:
        schema["required"] = required
    return schema


def _flatten(schema: Any, definitions: dict[str, Any]) -> Any:
    if isinstance(schema, list):
        return [_flatten(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if reference := schema.pop("$ref", None):
        # Inside itself a definition is no longer known, so a recursive model ends as any object.
        rest = dict(definitions)
        target = rest.pop(reference.rpartition("/")[2], {"type": "object"})
        return _flatten({**target, **schema}, rest)
    if choices := [choice for choice in schema.pop("anyOf", ()) if choice != {"type": "null"}]:
        if len(choices) == 1:
            return _flatten({**choices[0], **schema}, definitions)
        schema["anyOf"] = choices
    flat = {}
    for key, value in schema.items():
        if key in _HOLDS_NAMED_SCHEMAS:
            flat[key] = {name: _flatten(inner, definitions) for name, inner in value.items()}
        elif key not in _NOISE and value not in _GOES_WITHOUT_SAYING.get(key, ()):
            flat[key] = _flatten(value, definitions) if key in _HOLDS_SCHEMAS else value
    return flat
