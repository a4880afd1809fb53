"""The rules of Harmonia's schemas: required headings, HTML tags and top-level JSON fields, and a least length."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from stretto_hookspecs import Document, Violation, explain_invalid

#: What templates put after a heading's words, as in "Requirements (mandatory)" or "Requirements:".
_REMARK = re.compile(r"(?:[(（\[][^()（）\[\]]*[)）\]])?\s*[:：]?\s*$")
_JSON_TYPES: dict[type, str] = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
}


class _Rule(BaseModel):
    model_config = ConfigDict(extra="forbid", alias_generator=to_camel, defer_build=True)

    name: str | None = Field(None, coerce_numbers_to_str=True)
    description: str | None = Field(None, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_extensions(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        return {key: value for key, value in raw.items() if key != "$schema" and not key.startswith("x-")}


class _Section(_Rule):
    heading: str
    required: bool = False
    aliases: list[str] = []

    def spellings(self) -> list[tuple[int, str]]:
        """Each accepted (level, text). Level 0 is any level."""
        level, text = _split_heading(self.heading)
        return [(level, text), *((own or level, alias) for own, alias in map(_split_heading, self.aliases))]

    def label(self) -> str:
        first, *others = (f"`{'#' * level} {text}`" if level else f"`{text}`" for level, text in self.spellings())
        level_note = "" if self.heading.lstrip().startswith("#") else " at any level"
        return first + level_note + (f" (or {', '.join(others)})" if others else "")


class _JsonField(_Rule):
    field: str
    required: bool = False
    type: Literal["string", "number", "boolean", "array", "object"] | None = None
    min_items: int = 0


class _Schema(_Rule):
    guidance: str = ""
    min_length: int = 0
    sections: list[_Section] = []
    html_tags: list[str] = []
    json_fields: list[_JsonField] = []


def faults(schema: Mapping[str, Any]) -> Sequence[str]:
    try:
        _Schema.model_validate(schema)
    except ValidationError as error:
        return list(explain_invalid(error, _Schema))
    return []


def validate(schema: Mapping[str, Any], document: Document) -> Sequence[Violation]:
    rules = _Schema.model_validate(schema)
    found = []
    length = len(document.text.strip().encode("utf-16-le")) // 2
    if length < rules.min_length:
        found.append(Violation("content_too_short", f"it has {length} characters and needs {rules.min_length}"))
    if document.format == "html":
        found += [
            Violation("missing_html_tag", f"the tag <{tag}> is missing")
            for tag in rules.html_tags
            if not re.search(rf"<{re.escape(tag)}[\s>/]", document.text, re.IGNORECASE)
        ]
    else:
        if document.format == "md":
            found += _missing_sections(rules.sections, document.body)
        found += _field_violations(rules.json_fields, document)
    return found


def describe(schema: Mapping[str, Any], format: str) -> str:
    rules = _Schema.model_validate(schema)
    lines = [rules.guidance] if rules.guidance else []
    if format == "md":
        lines += [f"- Heading {s.label()}{'' if s.required else ', optional'}{_about(s)}" for s in rules.sections]
    if format == "html":
        lines += [f"- The tag `<{tag}>`" for tag in rules.html_tags]
    else:
        kind = "Field" if format == "json" else "Front matter field"
        for rule in rules.json_fields:
            facts = [rule.type, rule.min_items and f"at least {rule.min_items}", not rule.required and "optional"]
            lines.append(", ".join([f"- {kind} `{rule.field}`", *map(str, filter(None, facts))]) + _about(rule))
    if rules.min_length:
        lines.append(f"- At least {rules.min_length} characters")
    return "\n".join(lines)


def _about(rule: _Rule) -> str:
    return f": {rule.description}" if rule.description else ""


def _split_heading(heading: str) -> tuple[int, str]:
    heading = heading.strip()
    text = heading.lstrip("#")
    return len(heading) - len(text), text.strip()


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _missing_sections(sections: list[_Section], text: str) -> Iterator[Violation]:
    required = [section for section in sections if section.required]
    if not required:
        return
    from markdown_it import MarkdownIt

    parser = MarkdownIt()
    # Only headings need their inline markup read, which saves most of the time on a long document.
    tokens = MarkdownIt().disable("inline").parse(text)
    headings = set()
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open" and opening.level == 0:
            parts = parser.parseInline(inline.content)[0].children or ()
            plain = "".join(part.content for part in parts if part.type in ("text", "code_inline"))
            forms = (inline.content, plain, _REMARK.sub("", plain))
            headings |= {(level, _fold(form)) for level in (0, int(opening.tag[1])) for form in forms}
    for section in required:
        if not any((level, _fold(spelling)) in headings for level, spelling in section.spellings()):
            yield Violation("missing_section", f"the heading {section.label()} is missing")


def _field_violations(rules: list[_JsonField], document: Document) -> Iterator[Violation]:
    data = document.data if isinstance(document.data, dict) else {}
    kind = "field" if document.format == "json" else "front matter field"
    for rule in (rule for rule in rules if rule.required):
        value = data.get(rule.field)
        subject = f'the {kind} "{rule.field}"'
        if value is None:
            yield Violation("missing_json_field", f"{subject} is missing")
        elif rule.type and _JSON_TYPES[type(value)] != rule.type:
            yield Violation("wrong_json_type", f"{subject} must be of type {rule.type}, not {_JSON_TYPES[type(value)]}")
        elif isinstance(value, list) and len(value) < rule.min_items:
            yield Violation("json_array_too_short", f"{subject} has {len(value)} items and needs {rule.min_items}")
