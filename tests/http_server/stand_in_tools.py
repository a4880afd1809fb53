"""Stand-ins for the tools that the conformance suite calls by name, as operations of a plugin."""

import time

from pydantic import BaseModel, Field

from stretto_hookspecs import Operation, StrettoError, hookimpl


class Nothing(BaseModel):
    pass


class Rooted(BaseModel):
    root: str | None = Field(None, json_schema_extra={"x-mcp-root": True})


def fail(call, args):
    raise StrettoError("stand_in", "This tool intentionally returns an error for testing")


_TOOLS = {
    "test_simple_text": (Nothing, lambda call, args: {"text": "This is a simple text response for testing."}),
    "test_error_handling": (Nothing, fail),
    "test_tool_with_progress": (Nothing, lambda call, args: time.sleep(7) or {}),
    "test_input_required_result_list_roots": (Rooted, lambda call, args: {"root": args.root}),
}


@hookimpl
def stretto_operations():
    return [
        Operation(name=name, description="A stand-in.", input=model, result=dict, handler=handler)
        for name, (model, handler) in _TOOLS.items()
    ]
