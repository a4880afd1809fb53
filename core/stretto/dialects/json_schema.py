"""JSON Schema, applied to a JSON document or to a Markdown one's front matter."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from stretto_hookspecs import Document, Validator, Violation

from ..text import clip, show

_MAX_VIOLATIONS = 200


class JsonSchema(Validator):
    name = "json-schema"

    def claims(self, schema: Mapping[str, Any]) -> bool:
        return any(key in schema for key in ("$schema", "type", "properties"))

    def faults(self, schema: Mapping[str, Any]) -> Sequence[str]:
        from jsonschema import SchemaError

        try:
            _draft_of(schema).check_schema(schema)
        except SchemaError as error:
            return [f"not a valid JSON Schema at {error.json_path}: {clip(error.message)}"]
        return [f"the $ref {show(ref)} is not in this file. Put its target under $defs." for ref in _dead_refs(schema)]

    def validate(self, schema: Mapping[str, Any], document: Document) -> Sequence[Violation]:
        from referencing import Registry

        data = document.data if document.format == "json" else document.data or {}
        where = "" if document.format == "json" else "front matter "
        # An empty registry retrieves nothing, so a $ref never reaches the network.
        errors = _draft_of(schema)(schema, registry=Registry()).iter_errors(data)
        try:
            return [
                Violation("schema", f"{where}{clip(error.json_path, 100)}: {_short(error.message)}")
                for error in islice(errors, _MAX_VIOLATIONS)
            ]
        except RecursionError:
            return [Violation("schema", "the schema's $refs go too deep on this document; flatten one of the two")]

    def describe(self, schema: Mapping[str, Any], format: str) -> str:
        subject = "The JSON" if format == "json" else "The YAML front matter, between `---` lines at the top,"
        shown = {key: value for key, value in schema.items() if key != "$schema"}
        return f"{subject} must satisfy this JSON Schema:\n```json\n{json.dumps(shown, ensure_ascii=False)}\n```"


def _draft_of(schema: Mapping[str, Any]) -> Any:
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for

    if not isinstance(schema.get("$schema"), str):
        return Draft202012Validator
    return validator_for(schema, default=Draft202012Validator)


def _short(message: str) -> str:
    # A message starts with the offending value, which can be huge, and ends with the rule.
    return message if len(message) <= 240 else f"{message[:100]} … {message[-130:]}"


def _dead_refs(schema: Mapping[str, Any]) -> Iterator[str]:
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012, specification_with

    root: Resource[Any] = specification_with(str(schema.get("$schema")), DRAFT202012).create_resource(schema)
    registry: Registry[Any] = Registry()
    stack = [(root, registry.resolver_with_root(root))]
    while stack:
        resource, resolver = stack.pop()
        if isinstance(resource.contents, dict) and isinstance(ref := resource.contents.get("$ref"), str):
            try:
                resolver.lookup(ref)
            except Unresolvable:
                yield ref
        stack.extend((inner, resolver.in_subresource(inner)) for inner in resource.subresources())
