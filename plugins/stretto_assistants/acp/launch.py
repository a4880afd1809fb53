"""Launches an ACP agent through a bridge process, so that the engine can end the two as one process group."""

import json
import sys
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from stretto_hookspecs import (
    AgentRequest,
    AgentResult,
    CannotStart,
    Usage,
    assistant_result,
    how_to_install,
    json_lines,
    run_assistant,
)

from ..launching import since, worker_of
from ..wiring import guard_command, server_command


def launch(request: AgentRequest) -> AgentResult:
    if "program" not in request.params:
        raise CannotStart('The agent "acp" needs a program: `stretto run --agent acp -- PROGRAM ARGS...`.')
    if find_spec("acp") is None:
        raise CannotStart(f'The agent "acp" needs an extra. {how_to_install("acp")}')
    order = {
        "agent": [request.params["program"], *request.params.get("args", ())],
        "server": server_command(request.data_dir, worker_of(request)),
        "guard": guard_command("acp", request.data_dir, worker_of(request)),
        "prompt": request.prompt,
        "session": request.session,
        "model": request.model,
    }
    process = run_assistant(request, [sys.executable, "-P", "-m", f"{__package__}.bridge"], stdin=json.dumps(order))
    facts: dict[str, Any] = {}
    for line in json_lines(process.stdout):
        facts.update(line.get("facts", {}))
    total = Usage(input_tokens=facts.get("input"), output_tokens=facts.get("output"), cost_usd=facts.get("cost"))
    session = facts.get("session")
    # The bridge tells the tokens of this launch, and the cost of the whole session.
    usage = since(total, Usage(cost_usd=request.session_usage.cost_usd)) if session == request.session else total
    said = facts.get("said", "")
    result = assistant_result(process, error=facts.get("error"), said=said, session=session, usage=usage)
    return replace(result, guarded=not facts.get("unasked"))
