"""The tools as operations, which MCP offers under their bare names. Each call goes over the bridge."""

from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel, ConfigDict
from typing_extensions import TypedDict

from stretto_hookspecs import Call, StrettoError

from . import settings
from .sources import Failure
from .table import Entry


class Nothing(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Shown(TypedDict):
    file: str
    settings: dict[str, Any]


def call_tool(entry: Entry, call: Call, args: BaseModel) -> dict[str, Any]:
    invocation = {
        "project_name": call.caller.project or _project_here(call),
        "tool": f"{entry.server}.{entry.name}",
        "arguments": args.model_dump(exclude_unset=True),
    }
    # Not `call.call`, which is never paged.
    result = (
        call.host.call("tool_call", invocation, caller=call.caller)
        if call.paged
        else call.call("tool_call", invocation)
    )
    data = result["data"]
    if "file" in result:
        data = {"start": data, "file": result["file"]}
    if not result["success"]:
        raise StrettoError("tool_failed", result["error"], data)
    return {**data, **({"edited": result["edited"]} if "edited" in result else {})}


def _project_here(call: Call) -> str | None:
    """The workspace is the working folder, so a project counts only if that is its very folder."""
    here = str(Path.cwd().resolve())
    return next((name for name, folder in call.call("project_folders")["projects"].items() if folder == here), None)


def toolkit_settings(call: Call, args: Nothing) -> Shown:
    try:
        return cast(Shown, settings.describe(call.data_dir))
    except Failure as failure:
        raise StrettoError("invalid_config", str(failure)) from None
