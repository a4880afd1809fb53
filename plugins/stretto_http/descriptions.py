"""What the server offers to a caller: as a plain list, and as an OpenAPI document."""

import logging
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import DEFAULT_REF_TEMPLATE, JsonSchemaMode

from stretto_hookspecs import Caller, Host, Operation

logger = logging.getLogger("stretto")

_SCHEMAS = "#/components/schemas/"
_TEXT = {"type": "string"}
_ERROR = {"type": "object", "required": ["code", "message"], "properties": {"code": _TEXT, "message": _TEXT}}
_REFUSAL = {"type": "object", "required": ["error"], "properties": {"error": _ERROR, "nextAction": {"type": "object"}}}


def operation_list(host: Host, caller: Caller) -> dict[str, Any]:
    return {
        "operations": [
            {
                "name": operation.name,
                "description": operation.description,
                "access": operation.access,
                "group": operation.group,
                "readOnly": operation.read_only,
                "inputSchema": _schema(operation.input, "validation"),
            }
            for operation in _offered(host, caller)
        ]
    }


def openapi(host: Host, caller: Caller, prefix: str) -> dict[str, Any]:
    schemas: dict[str, Any] = {"Refusal": _REFUSAL}
    refused = {"description": "A refusal.", **_json({"$ref": f"{_SCHEMAS}Refusal"})}

    def content(name: str, model: type[Any], mode: JsonSchemaMode) -> dict[str, Any]:
        # Under the operation's name, since two plugins may call different models the same.
        schema = _schema(model, mode, f"{_SCHEMAS}{name}.{{model}}")
        schemas.update({f"{name}.{key}": value for key, value in schema.pop("$defs", {}).items()})
        return _json(schema)

    def post(operation: Operation) -> dict[str, Any]:
        result = content(f"{operation.name}.result", operation.result, "serialization")
        return {
            "operationId": operation.name,
            "description": operation.description,
            "tags": [operation.group or "default"],
            "requestBody": content(f"{operation.name}.input", operation.input, "validation"),
            "responses": {"200": {"description": "The result.", **result}, "default": refused},
        }

    events = {
        "description": "Server-sent events, of one project or of all.",
        "parameters": [
            {"name": "project", "in": "query", "schema": _TEXT},
            {"name": "after", "in": "query", "schema": {"type": "integer", "minimum": 0}},
        ],
        "responses": {"200": {"description": "The stream.", "content": {"text/event-stream": {}}}, "default": refused},
    }
    paths: dict[str, dict[str, Any]] = {
        "/health": {"get": {"security": [], "responses": {"200": {"description": "The server is running."}}}},
        "/health/ready": {"get": {"security": [], "responses": {"200": {"description": "Its store answers."}}}},
        "/api": {"get": {"responses": {"200": {"description": "The operations."}, "default": refused}}},
        "/api/events": {"get": events},
    }
    for operation in _offered(host, caller):
        paths.setdefault(f"/api/{operation.name}", {})["post"] = post(operation)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Stretto", "version": version("stretto")},
        "servers": [{"url": prefix or "/"}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _offered(host: Host, caller: Caller) -> list[Operation]:
    return [
        operation
        for operation in host.operations.values()
        if (operation.access == "worker" or not caller.dispatch) and (operation.shared or caller.scope is None)
    ]


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


def _schema(model: type[Any], mode: JsonSchemaMode, references: str = DEFAULT_REF_TEMPLATE) -> dict[str, Any]:
    try:
        return TypeAdapter(model).json_schema(mode=mode, ref_template=references)
    except Exception as error:
        # One plugin's model must not cost the caller the whole list.
        logger.warning("%r has no JSON Schema, so it is described as any object: %s", model, error)
        return {"type": "object"}
