"""Both schema dialects, on Markdown, JSON and HTML."""

import pytest

from stretto import StrettoError


def required(key, *names, **keys):
    return [{key: name, "required": True, **keys} for name in names]


def faults_of(rig, schema, format, contents):
    """Content → the codes of what is wrong with it."""
    rig.start("a", artifacts={"doc": {"format": format}}, schemas={"doc": schema} if schema is not None else {})
    found = {}
    for content in contents:
        try:
            rig.write("doc", content)
            found[content] = []
        except StrettoError as error:
            found[content] = [fault["code"] for fault in error.details["errors"]]
    return found


MISSING = ["missing_section"]
CASES = {
    "headings": (
        {"sections": [*required("heading", "## Overview", aliases=["概述"]), {"heading": "## Optional"}]},
        "md",
        {
            "## Overview": [],
            "text\n\n##   OVERVIEW  \n": [],
            "## 概述": [],
            "## **Overview**": [],
            "Overview\n---\n": [],
            "\ufeff## Overview\r\nText.\r\n": [],
            "---\nkey: 1\n---\n## Overview": [],
            "# Overview": MISSING,
            "### 概述": MISSING,
            "## 1. Overview": MISSING,
            "##Overview": MISSING,
            "```\n## Overview\n```": MISSING,
            "~~~md\n## Overview\n~~~": MISSING,
            "````\n```\n## Overview\n```\n````": MISSING,
            "    ## Overview": MISSING,
            "<!--\n## Overview\n-->": MISSING,
            "---\n## Overview\nkey: 1\n---\nText.": MISSING,
        },
    ),
    "a heading without hashes matches any level": (
        {"sections": required("heading", "Overview")},
        "md",
        {"# Overview": [], "#### overview": [], "Overview": MISSING},
    ),
    "length in UTF-16 units, trimmed": (
        {"minLength": 4},
        "md",
        {"abcd": [], "😀😀": [], "中文字": ["content_too_short"], "  abc  \n": ["content_too_short"]},
    ),
    "no schema": (None, "md", {"x": [], "": ["empty_content"], " \n\t": ["empty_content"], "a\0b": ["invalid_text"]}),
    "JSON is parsed even without a schema": (
        None,
        "json",
        {
            "null": [],
            '\ufeff{"a": 1}\r\n': [],
            "# Prose": ["invalid_json"],
            '{"a": NaN}': ["invalid_json"],
            '{"a": 1e999}': ["invalid_json"],
            '{"a": 1, "a": 2}': ["invalid_json"],
        },
    ),
    "JSON fields": (
        {
            "jsonFields": [
                *required("field", "items", type="array", minItems=1),
                *required("field", "n", type="number"),
                {"field": "optional", "type": "string"},
            ]
        },
        "json",
        {
            '{"items": [0], "n": 0, "optional": 1}': [],
            '{"items": [], "n": true}': ["json_array_too_short", "wrong_json_type"],
            '{"items": {}, "n": null}': ["wrong_json_type", "missing_json_field"],
            '{"inner": {"items": [1], "n": 1}}': ["missing_json_field"] * 2,
            "0": ["missing_json_field"] * 2,
        },
    ),
    "HTML": (
        {"htmlTags": ["html", "body"]},
        "html",
        {
            '<HTML lang="en"><body\n>Hi</body></HTML>': [],
            "<html><bodyguard></html>": ["missing_html_tag"],
            "html body": ["missing_html_tag"] * 2,
        },
    ),
    "every error comes back at once": (
        {"minLength": 50, "sections": required("heading", "## One", "## Two")},
        "md",
        {"Nothing.": ["content_too_short", *MISSING * 2]},
    ),
    "JSON Schema": (
        {
            "type": "object",
            "required": ["title"],
            "properties": {"tasks": {"type": "array", "items": {"$ref": "#/$defs/task"}}},
            "$defs": {"task": {"type": "string"}},
        },
        "json",
        {'{"title": 1, "tasks": ["a"]}': [], '{"tasks": [1, "b", 3]}': ["schema"] * 3, "[]": ["schema"]},
    ),
    "JSON Schema of an older draft": (
        {"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "string"}]},
        "json",
        {'["a", 1]': [], "[1]": ["schema"]},
    ),
    "JSON Schema on front matter": (
        {"properties": {"result": {"enum": ["pass", "no"]}, "on": {"type": "string"}}, "required": ["result"]},
        "md",
        {
            "---\nresult: no\non: 2026-01-02\n---\nText.": [],
            "\ufeff---\r\nresult: pass\r\n---\r\nText.": [],
            "---\nresult: maybe\n---\nText.": ["schema"],
            "result: pass": ["schema"],
            "---\nresult: [\n---\nText.": ["invalid_front_matter", "schema"],
        },
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_content_is_validated_by_its_schema(rig, case):
    schema, format, expected = CASES[case]
    assert faults_of(rig, schema, format, expected) == expected


def test_a_refusal_names_the_place_of_each_error(rig):
    schema = {"properties": {"tasks": {"items": {"required": ["title"]}}}}
    rig.start("a", artifacts={"doc": {"format": "json"}}, schemas={"doc": schema})
    assert "tasks[1]" in rig.refused("invalid_artifact", rig.write, "doc", {"tasks": [{"title": 1}, {}]}).message
    assert "line 2" in rig.refused("invalid_artifact", rig.write, "doc", '{"a":\n}').message


def test_the_requirements_show_levels_and_aliases(rig):
    schema = {
        "guidance": "Be brief.",
        "minLength": 77,
        "sections": required("heading", "### 概述", aliases=["Overview"]),
    }
    rig.start("a", artifacts={"doc": {}, "free": {}}, schemas={"doc": schema})
    text = rig.call("artifact_schema", artifact_id="doc")["requirements"]
    assert [part for part in ("Be brief.", "77", "### 概述", "### Overview") if part not in text] == []
    assert rig.call("artifact_schema", artifact_id="free")["format"] == "md"
    rig.refused("unknown_step", rig.call, "artifact_schema", artifact_id="doc", step="draft")


def test_the_last_step_is_also_checked_in_the_artifacts_own_format(rig):
    artifacts = {"doc": {"format": "html", "steps": [{"id": "final", "format": "md"}]}}
    rig.start("a", artifacts=artifacts, schemas={"doc": {"htmlTags": ["body"]}})
    rig.refused("invalid_artifact", rig.write, "doc", "# Prose", step="final")
    assert rig.write("doc", "<body>Hi</body>", step="final")["revision"] == 1
