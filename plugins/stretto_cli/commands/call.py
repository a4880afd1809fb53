"""call: runs any plugin's operation from the CLI."""

import json

from stretto_hookspecs import StrettoError

from ..session import Json, Session
from ..terminal import Styled, one_line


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
    project = operations[name].input.model_fields.get("project_name") if name in operations else None
    if project and project.is_required() and "project_name" not in arguments and (here := session.project_here()):
        arguments["project_name"] = here
    result = session.host.call(name, arguments, caller=session.caller, paged=False)
    session.terminal.json(result)
    action = result.get("nextAction")
    if isinstance(action, dict) and action.get("type") == "wait" and not action.get("running"):
        session.terminal.remark("`call` runs no checks. An assistant's server does, or `stretto run`.")


def _parse(text: str | bytes) -> Json:
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise StrettoError("invalid_arguments", f"The arguments are not JSON ({error}). Correct them.") from None
    if not isinstance(arguments, dict):
        raise StrettoError("invalid_arguments", 'Give the arguments as a JSON object, such as {"project_name": "p"}.')
    return arguments
