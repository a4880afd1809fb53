"""The action `mcp.call`: a task that calls one tool, through the bridge."""

import json
from collections.abc import Mapping
from typing import Any

from stretto_hookspecs import ActionRequest, ActionResult, StrettoError

from .catalog import Place
from .client import client_of


def run(request: ActionRequest) -> ActionResult:
    try:
        result = request.work.call("tool_call", {**request.params, "context": request.context})
    except StrettoError as error:
        if error.code == "needs_approval":
            waiting = f"{request.params['tool']} needs approval. {error.details.get('warning', '')}".rstrip()
            return ActionResult(status="blocked", message=waiting, request=error.details["requestId"])
        if error.is_store_fault:
            # The bridge writes its audit event after the call.
            return _in_doubt(request, error.message)
        is_missing = error.code == "unknown_operation" or (error.code == "unknown_tool" and not _server_of(request))
        return ActionResult(status="blocked" if is_missing else "failed", message=error.message)
    evidence = {key: result[key] for key in ("tool", "latencyMs", "attempts")}
    if result["success"]:
        return ActionResult(output=_output(result, request.output_format), evidence=evidence)
    if result.get("mayHaveRun"):
        return _in_doubt(request, result["error"], evidence)
    place = Place.of(request.work.host, request.project, request.context)
    is_blocked = client_of(request.work.host).needs_person(place, _server_of(request) or "")
    message = f"{result['tool']}: {result['error']}"
    return ActionResult(status="blocked" if is_blocked else "failed", message=message, evidence=evidence)


def recover(request: ActionRequest) -> ActionResult:
    if request.params.get("repeatable") is True:
        return run(request)
    if not (server := _server_of(request)):
        return _in_doubt(request, "Its server is not declared.")
    listed = request.work.call("tool_list", {"server": server, "context": request.context})
    tool = next((tool for tool in listed["tools"] if tool["name"] == request.params["tool"]), None)
    if tool is None:
        return _in_doubt(request, f"Its server does not list it now: {listed['servers'][0]['detail']}")
    return run(request) if tool["readOnly"] or tool["idempotent"] else _in_doubt(request, "It is not safe to repeat.")


def _in_doubt(request: ActionRequest, cause: str, evidence: Mapping[str, Any] | None = None) -> ActionResult:
    doubt = f"The call of {request.params['tool']} was broken off, and may have run: look before you retry."
    # By this the bridge knows that the person has been told, and does not ask them again at their retry.
    told = {**(evidence or {}), "mayHaveRun": request.params["tool"]}
    return ActionResult(status="blocked", message=f"{doubt} {cause}", evidence=told)


def _server_of(request: ActionRequest) -> str | None:
    names = [server["name"] for server in request.work.call("tool_servers", {"context": request.context})["servers"]]
    return max((name for name in names if request.params["tool"].startswith(f"{name}.")), key=len, default=None)


def _output(result: Mapping[str, Any], format: str | None) -> Any:
    if format != "md":
        return result
    # Fields of a Markdown artifact are read from its front matter, and JSON is YAML.
    return f"---\n{json.dumps(result, ensure_ascii=False, indent=2)}\n---\n"
