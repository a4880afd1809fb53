"""The JSON Schema of `workflow.json`, for editors. It is made from the models that the loader uses."""

from collections.abc import Mapping
from typing import Any

from pydantic.json_schema import models_json_schema

from stretto_hookspecs import Pattern

from . import format as fmt
from .expansion import NODE_KEYS


def workflow_schema(patterns: Mapping[str, Pattern]) -> dict[str, Any]:
    conditions = dict.fromkeys(fmt.CONDITION_TYPES.values())
    models = [fmt.Workflow, *fmt.NODE_TYPES.values(), *conditions, fmt.PluginCondition]
    definitions: dict[str, Any] = models_json_schema([(model, "validation") for model in models])[1]["$defs"]
    node, condition, handler = ({"$ref": f"#/$defs/{name}"} for name in ("Node", "Condition", "Handler"))
    nodes, clauses = ({"type": "array", "items": item} for item in (node, condition))
    # The models hold one level only, so the nesting is put in here.
    nested = {
        **dict.fromkeys(("root", "patchRoot", "body", "pass", "add"), node),
        **dict.fromkeys(("children", "floatingNodes"), nodes),
        **dict.fromkeys(("conditions", "until"), clauses),
        "condition": condition,
        "fail": {"if": {"required": ["type"]}, "then": node, "else": handler},
    }
    for definition in definitions.values():
        properties = definition["properties"]
        properties.update({key: nested[key] for key in properties if key in nested}, **{"$schema": {"type": "string"}})
        for key in {"name", "description", "version", "author"} & set(properties):
            properties[key] = {"type": ["string", "number", "null"]}
        definition["patternProperties"] = {"^x-": {}}
    definitions["Change"]["properties"]["with"] = node
    kinds = {kind: model.__name__ for kind, model in fmt.NODE_TYPES.items()}
    shared = {key: definitions["Task"]["properties"][key] for key in (*NODE_KEYS, "$schema")}
    for kind, pattern in patterns.items():
        kinds[kind] = f"Pattern-{kind}"
        definitions[kinds[kind]] = {
            **definitions["Task"],
            "title": kind,
            "description": pattern.description,
            "properties": {**shared, "type": {"const": kind}, **pattern.keys},
            "required": ["id", "type", *pattern.required],
        }
    definitions["Node"] = _by_type(kinds, {"enum": list(kinds)})
    definitions["Condition"] = _by_type(
        {kind: model.__name__ for kind, model in fmt.CONDITION_TYPES.items()},
        {"type": "string", "examples": [*fmt.CONDITION_TYPES, "command"]},
    )
    del definitions["PluginCondition"]
    top = definitions.pop("Workflow")
    top["anyOf"] = [{"required": [key]} for key in (*top.pop("required"), "extends")]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **top,
        "title": "Stretto workflow",
        "$defs": definitions,
    }


def _by_type(names: dict[str, str], types: dict[str, Any]) -> dict[str, Any]:
    cases = [
        {
            "if": {"properties": {"type": {"const": kind}}, "required": ["type"]},
            "then": {"$ref": f"#/$defs/{name}"},
        }
        for kind, name in names.items()
    ]
    return {"type": "object", "required": ["type"], "properties": {"type": types}, "allOf": cases}
