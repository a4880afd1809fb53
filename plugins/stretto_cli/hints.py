"""A refusal may name an operation as the next step. At a terminal, that step is a command."""

from stretto_hookspecs import StrettoError

_STEPS = {
    "issue_list": "See `stretto issue list`.",
    "iteration_start": "Run `stretto start`.",
    "plan_create": "Run `stretto plan REQUEST`.",
    "project_init": "Run `stretto init`.",
    "project_status": "See `stretto status`.",
    "tool_list": "See `stretto tools list`.",
}


def in_commands(error: StrettoError) -> str:
    if not error.then:
        return error.message
    return f"{error.cause} {_STEPS.get(error.then, f'Run `stretto call {error.then}`.')}"
