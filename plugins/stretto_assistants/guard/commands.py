"""Which commands a session may run."""

from __future__ import annotations

import json

from stretto_shellwords import Command, commands_in, denying_rule, expand, operands, program_name, starts_with

from .calls import patched_paths
from .people import is_stretto, objection_to_posing
from .rules import objection_to_output
from .writes import objection_to_shell_write, objection_to_write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .session import Session

#: These do nothing by themselves, so no allow-list needs to name them.
_HARMLESS = ("", "cd", "true", ":")
_DO_WITHOUT = "Do without it, or say in dispatch_report that the task needs it."


def objection_to_script(session: Session, script: str, cwd: str) -> str | None:
    variables = {"STRETTO_DATA_DIR": session.data_dir}
    for command in commands_in(script, cwd, variables):
        reasons = [
            objection_to_posing(session, command),
            _anothers_output(session, command),
            _denied(session, command),
            _not_allowed(session, command),
            *(objection_to_shell_write(session, expand(p, variables), command.cwd) for p in command.written_paths),
        ]
        if command.program == "apply_patch":
            patch = "\n".join([command.input, *command.arguments])
            reasons += [objection_to_write(session, path, command.cwd) for path in patched_paths(patch)]
        if any(reasons):
            return next(filter(None, reasons))
    return None


def _anothers_output(session: Session, command: Command) -> str | None:
    words = operands(command.arguments)
    if not (session.role and is_stretto(command) and {"call", "artifact_write"} <= {*words}):
        return None
    try:
        artifact = json.loads(command.input if words[-1] == "artifact_write" else words[-1])["artifact_id"]
    except (ValueError, LookupError, TypeError):
        return "It is not evident which artifact this writes. Use the tool artifact_write, or give the JSON in full."
    return objection_to_output(session, str(artifact))


def _denied(session: Session, command: Command) -> str | None:
    for guard in session.guards:
        if rule := denying_rule(guard["denyCommands"], command):
            return f'The rule "{guard["name"]}" forbids `{rule}`. {guard["reason"] or _DO_WITHOUT}'
    if session.role and (rule := denying_rule(session.policy["roles"][session.role]["denyCommands"], command)):
        return f"The {session.role} may not run `{rule}`. {_DO_WITHOUT}"
    return None


def _not_allowed(session: Session, command: Command) -> str | None:
    allowed = session.policy["roles"][session.role]["allowCommands"] if session.role else None
    if allowed is None:
        return None
    for form in command.forms:
        if any(starts_with(rule, form) for rule in allowed):
            return None
        # Leave to run a program is not leave to run it as another user.
        if (program := program_name(form[0])) in ("sudo", "doas", "su"):
            break
    else:
        # The commands of an inner script are judged one by one.
        if (program := command.program) in _HARMLESS or command.inner_script:
            return None
    listed = ", ".join(f"`{rule}`" for rule in allowed)
    limit = f"only {listed}" if allowed else "no commands"
    return f"The {session.role} may run {limit}, so not this `{program[:80]}` command. {_DO_WITHOUT}"
