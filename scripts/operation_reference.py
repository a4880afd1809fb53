"""Writes docs/operations.md and the studio's types from the operations of Stretto's own plugins."""

import json
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from stretto import Engine
from stretto_hookspecs import Operation

Schema = dict[str, Any]

ROOT = Path(__file__).parents[1]
_INTRODUCTION = """# Operations

<!-- Written by scripts/operation_reference.py. Edit the operations, then run it. -->

Each can be called with `Engine.call`, `stretto call`, [HTTP](servers.md) and, if its group is on, [MCP](mcp-server.md).
`GET /api/openapi.json` has the whole schemas of their arguments and results. A refusal has [a code](errors.md).

Required arguments, and the keys that a result always has, are in **bold**. *Who* is the narrowest caller that may: a
`worker` bound to a dispatch, any `agent`, or only a `person`. *Team* marks what [a team's server](servers.md) offers.
"""
_TYPESCRIPT_HEAD = """// Written by scripts/operation_reference.py. Edit the operations, then run it.

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };
"""


def render() -> dict[Path, str]:
    with Engine(store="memory:") as engine:
        plugins = engine.call("plugin_list", paged=False)["plugins"]
        own = {
            name for p in plugins if p["distribution"] == "stretto" for name in p["hooks"].get("stretto_operations", ())
        }
        operations = [engine.operations[name] for name in sorted(own)]
    return {
        ROOT / "docs/operations.md": _page(operations),
        ROOT / "plugins/stretto_studio/web/src/api/generated.ts": _typescript(operations),
    }


def _page(operations: list[Operation]) -> str:
    lines = [_INTRODUCTION]
    for group in sorted({operation.group or "" for operation in operations}):
        lines += [f"## {f'Group `{group}`' if group else 'Always on'}\n"]
        lines += ["| Operation | Arguments | Result | Who | Team | Does |", "|---|---|---|---|---|---|"]
        lines += [*(_row(operation) for operation in operations if (operation.group or "") == group), ""]
    return "\n".join(lines)


def _row(operation: Operation) -> str:
    cells = (
        f"`{operation.name}`",
        _keys(operation.input.model_json_schema()),
        _keys(TypeAdapter(operation.result).json_schema(mode="serialization")),
        operation.access,
        "yes" * operation.shared,
        operation.description,
    )
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def _keys(schema: Schema) -> str:
    required = schema.get("required", ())
    return ", ".join(f"**`{name}`**" if name in required else f"`{name}`" for name in schema.get("properties", ()))


def _typescript(operations: list[Operation]) -> str:
    arguments, results = "validation", "serialization"
    inputs: list[Any] = [(op.name, arguments, TypeAdapter(op.input)) for op in operations]
    inputs += [(op.name, results, TypeAdapter(op.result)) for op in operations]
    found, shared = TypeAdapter.json_schemas(inputs)
    schemas: dict[Any, Schema] = found
    lines = [_TYPESCRIPT_HEAD, "/** Each operation as `name: [arguments, result]`. */", "export interface Operations {"]
    lines += [
        f"  {op.name}: [{_type(schemas[op.name, arguments])}, {_type(schemas[op.name, results])}];" for op in operations
    ]
    lines += ["}", ""]
    lines += [f"type {_type({'$ref': name})} = {_type(schema)};" for name, schema in shared["$defs"].items()]
    return "\n".join(lines) + "\n"


def _type(schema: Schema) -> str:
    match schema:
        case {"$ref": str(reference)}:
            return reference.rpartition("/")[2].replace("-", "")
        case {"const": value}:
            return json.dumps(value)
        case {"enum": list(values)}:
            return " | ".join(map(json.dumps, values))
        case {"anyOf": list(choices)} | {"oneOf": list(choices)}:
            return " | ".join(dict.fromkeys(map(_type, choices)))
        case {"prefixItems": list(items)}:
            return f"[{', '.join(map(_type, items))}]"
        case {"type": "array"}:
            return f"Array<{_type(schema.get('items', {}))}>"
        case {"properties": dict(keys)} if keys:
            required = schema.get("required", ())
            return "{ " + "; ".join(f"{key}{'?' * (key not in required)}: {_type(keys[key])}" for key in keys) + " }"
        case {"properties": _}:
            return "Record<string, never>"
        case {"type": "object", "additionalProperties": dict(values)} if _type(values) != "Json":
            return f"Record<string, {_type(values)}>"
        case {"type": "object"}:
            return "JsonObject"
        case {"type": str(name)}:
            return "number" if name == "integer" else name
    return "Json"


if __name__ == "__main__":
    for path, text in render().items():
        path.write_text(text, encoding="utf-8")
