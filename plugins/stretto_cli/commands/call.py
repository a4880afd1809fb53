"""call: runs any plugin's operation from the CLI."""

import json

from stretto_hookspecs import StrettoError

from ..session import Json, Session
from ..steps import command_line
from ..team import server_url
from ..terminal import Styled, one_line

_WAIT_SECONDS = 5


def call(session: Session) -> None:
    name, text = session.take_words("[OPERATION]", "[JSON]")
    operations = session.host.operations
    if name is None:
        session.terminal.table((Styled(op.name, "bold"), one_line(op.description)) for op in operations.values())
        return
    session.args.json = True
    if session.args.yes:
        session.require_person()
    arguments = _parse(session.terminal.read_all() if text == "-" else text or "{}")
    fields = operations[name].input.model_fields if name in operations else {}
    waits = "next" in fields and any(arguments.get(key) for key in ("next", "wait")) and not session.caller.dispatch
    needs_project = "project_name" in fields and (waits or fields["project_name"].is_required())
    if needs_project and "project_name" not in arguments and (here := session.project_here()):
        arguments["project_name"] = here
    if waits:
        session.host.start_effects()
    result = session.host.call(name, arguments, caller=session.caller, paged=False)
    if waits and not (server_url() or session.host.executor):
        result = _outlast_work(session, name, arguments, result)
    session.terminal.json(result)
    if not waits and _is_working(result):
        hint = command_line("call", "project_status", json.dumps({**_place(arguments, result), "next": True}))
        session.terminal.remark(f"The engine has work to do. To have it done, and get the next task: {hint}")


def _is_working(result: Json) -> bool:
    action = result.get("nextAction")
    return isinstance(action, dict) and "working" in action


def _place(arguments: Json, result: Json) -> Json:
    return {"project_name": arguments.get("project_name"), "context": result.get("context")}


def _outlast_work(session: Session, name: str, arguments: Json, result: Json) -> Json:
    """A check ends with this process, so one that takes longer than a call waits would otherwise never finish."""
    while _is_working(result):
        query = {**_place(arguments, result), "next": arguments.get("next"), "wait": _WAIT_SECONDS}
        status = session.host.call("project_status", query, caller=session.caller, paged=False)
        onward: Json = {key: status[key] for key in ("nextAction", "dispatch") if key in status}
        result = status if name == "project_status" else {**result, **onward}
    return result


def _parse(text: str | bytes) -> Json:
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise StrettoError("invalid_arguments", f"The arguments are not JSON ({error}). Correct them.") from None
    if not isinstance(arguments, dict):
        raise StrettoError("invalid_arguments", 'Give the arguments as a JSON object, such as {"project_name": "p"}.')
    return arguments
