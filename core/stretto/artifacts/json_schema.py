"""JSON Schema, applied to a JSON document or to a Markdown one's front matter."""

import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any

from stretto_hookspecs import Document, Validator, Violation, clip, quoted

_MAX_VIOLATIONS = 200
#: Any escape in a pattern. The group is set for a Unicode property.
_ESCAPE = r"\\(?:([pP]\{[\w=]+\})|.)"


class JsonSchema(Validator):
    name = "json-schema"

    def claims(self, schema: Mapping[str, Any]) -> bool:
        return any(key in schema for key in ("$schema", "type", "properties"))

    def faults(self, schema: Mapping[str, Any]) -> Sequence[str]:
        from jsonschema import SchemaError

        try:
            _check_schema(schema, schema)
            dead = list(_dead_refs(schema))
        except SchemaError as error:
            return [f"not a valid JSON Schema at {error.json_path}: {clip(error.message)}."]
        except Exception as error:  # The libraries have no one class for a malformed address or pattern.
            return [f"not a valid JSON Schema: {clip(str(error))}."]
        return [f"the $ref {quoted(ref)} is not in this file. Put its target under $defs." for ref in dead]

    def validate(self, schema: Mapping[str, Any], document: Document) -> Sequence[Violation]:
        from referencing import Registry

        data = document.data if document.format == "json" else document.data or {}
        where = "" if document.format == "json" else "front matter "
        # An empty registry retrieves nothing, so a $ref never reaches the network.
        errors = _draft_of(schema)(_with_expanded_patterns(schema), registry=Registry()).iter_errors(data)
        try:
            return [
                Violation("schema", f"{where}{clip(error.json_path, 100)}: {_short(error.message)}")
                for error in islice(errors, _MAX_VIOLATIONS)
            ]
        except RecursionError:
            return [Violation("schema", "the schema's $refs go too deep on this document; flatten one of the two")]
        except OverflowError:
            return [Violation("schema", "it has a number that is too large to check")]

    def describe(self, schema: Mapping[str, Any], format: str) -> str:
        subject = "The JSON" if format == "json" else "The YAML front matter, between `---` lines at the top,"
        shown = {key: value for key, value in schema.items() if key != "$schema"}
        text = json.dumps(shown, ensure_ascii=False, separators=(",", ":"))
        return f"{subject} must satisfy this JSON Schema:\n```json\n{text}\n```"


def _draft_of(schema: Mapping[str, Any]) -> Any:
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for

    if not isinstance(schema.get("$schema"), str):
        return Draft202012Validator
    return validator_for(schema, default=Draft202012Validator)


def _check_schema(root: Mapping[str, Any], part: Any) -> None:
    _draft_of(root).check_schema(_with_expanded_patterns(part))


def _with_expanded_patterns(schema: Any) -> Any:
    """JSON Schema's patterns have Unicode properties such as `\\p{L}`. The library uses Python's, which do not."""
    if isinstance(schema, list):
        return list(map(_with_expanded_patterns, schema))
    if not isinstance(schema, Mapping):
        return schema
    copy = {key: value if key in ("const", "enum") else _with_expanded_patterns(value) for key, value in schema.items()}
    if isinstance(pattern := copy.get("pattern"), str):
        copy["pattern"] = _Pattern(pattern)
    if isinstance(by_pattern := copy.get("patternProperties"), dict):
        copy["patternProperties"] = {_Pattern(pattern): inner for pattern, inner in by_pattern.items()}
    return copy


class _Pattern(str):
    """A pattern in Python's syntax, which messages quote as its author wrote it."""

    written: str

    def __new__(cls, written: str) -> "_Pattern":
        def expand(token: re.Match[str]) -> str:
            if token[0].startswith("["):
                return re.sub(_ESCAPE, lambda inner: _ranges(inner[0]) if inner[1] else inner[0], token[0])
            return f"[{_ranges(token[0])}]" if token[1] else token[0]

        pattern = super().__new__(cls, re.sub(rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]", expand, written))
        pattern.written = written
        return pattern

    def __repr__(self) -> str:
        return repr(self.written)


@cache
def _ranges(escape: str) -> str:
    """The characters that have a Unicode property, as the inside of a character class."""
    import regex

    runs = regex.finditer(f"{escape}+", "".join(map(chr, range(sys.maxunicode + 1))))
    return "".join(rf"\U{run.start():08x}-\U{run.end() - 1:08x}" for run in runs)


def _short(message: str) -> str:
    # A message starts with the offending value, which can be huge, and ends with the rule.
    return message if len(message) <= 240 else f"{message[:100]} … {message[-130:]}"


def _dead_refs(schema: Mapping[str, Any]) -> Iterator[str]:
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012, specification_with

    specification = specification_with(str(schema.get("$schema")), DRAFT202012)
    root: Resource[Any] = specification.create_resource(schema)
    registry: Registry[Any] = Registry()
    stack = [(root, registry.resolver_with_root(root))]
    followed = {id(schema)}
    while stack:
        resource, resolver = stack.pop()
        for key in ("$ref", "$dynamicRef") if isinstance(resource.contents, dict) else ():
            if isinstance(ref := resource.contents.get(key), str):
                try:
                    target = resolver.lookup(ref)
                except (Unresolvable, ValueError, TypeError):
                    yield ref
                    continue
                # The target may lie under a key that the draft does not know, so it may not have been checked yet.
                if id(target.contents) not in followed:
                    followed.add(id(target.contents))
                    _check_schema(schema, target.contents)
                    stack.append((specification.create_resource(target.contents), target.resolver))
        inners = (inner for inner in resource.subresources() if isinstance(inner.contents, dict))
        stack.extend((inner, resolver.in_subresource(inner)) for inner in inners)
