"""Which commands a session may run."""

from __future__ import annotations

import json

from stretto_shellwords import Command, commands_in, denying_rule, expand, operands, program_name, starts_with

from .calls import patched_paths
from .checkouts import twin_in
from .people import is_stretto, objection_to_posing
from .tasks import HANDING, objection_to_call, objection_to_next
from .writes import objection_to_shell_write, objection_to_write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .session import Session

#: These do nothing by themselves, so no allow-list needs to name them.
_HARMLESS = ("", "cd", "true", ":")
_ON_TASKS = ("artifact_write", "role_dispatch", "dispatch_report")
_DO_WITHOUT = "Do without it, or say in dispatch_report that the task needs it."


def objection_to_script(session: Session, script: str, cwd: str) -> str | None:
    variables = {"STRETTO_DATA_DIR": session.data_dir}
    commands = []
    for command in commands_in(script, cwd, variables):
        commands.append(command)
        reasons = [
            objection_to_posing(session, command),
            _as_a_tool(session, command),
            _denied(session, command),
            _not_allowed(session, command),
            *(objection_to_shell_write(session, expand(p, variables), command.cwd) for p in command.written_paths),
        ]
        if command.program == "apply_patch":
            patch = "\n".join([command.input, *command.arguments])
            reasons += [objection_to_write(session, path, command.cwd) for path in patched_paths(patch)]
        if any(reasons):
            return next(filter(None, reasons))
    return _in_another_copy(session, commands)


def _as_a_tool(session: Session, command: Command) -> str | None:
    """`stretto call` is held to the rules for the tool of the same name."""
    words = operands(command.arguments) if is_stretto(command) else []
    operation = next((word for word in words if word in (*_ON_TASKS, *HANDING)), None)
    if not (operation and "call" in words) or (session.worker and operation != "artifact_write"):
        return None
    try:
        arguments = dict(json.loads(command.input if words[-1] == operation else words[-1]))
    except (ValueError, TypeError):
        if operation not in _ON_TASKS:
            return None
        return f"It is not evident what this call gives. Use the tool {operation}, or give the JSON in full."
    return objection_to_next(session, operation, arguments) or objection_to_call(session, operation, arguments)


def _in_another_copy(session: Session, commands: list[Command]) -> str | None:
    """A shell starts in the session's folder, where a formatter or an installer would change the wrong copy."""
    if session.worker or not (task := session.dispatch):
        return None
    folder = task["dir"]
    working = [command for command in commands if command.program not in _HARMLESS and not is_stretto(command)]
    if any(folder in word for command in working for word in (command.cwd, *command.forms[0])):
        return None
    for cwd in {command.cwd for command in working}:
        has_task_there = any(session.task_in(run) and not twin_in(run["dir"], cwd) for run in session.runs)
        if twin_in(folder, cwd) and not has_task_there:
            return (
                f"This would run in {cwd}, but {session.policy['context']} works in a folder of its own. "
                f"Begin the command with `cd '{folder}' &&`."
            )
    return None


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
