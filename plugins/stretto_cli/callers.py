"""Who is at the keyboard."""

import os

from stretto_hookspecs import Caller, StrettoError, shell_owner


def ordinary(is_interactive: bool) -> Caller:
    """The caller of a verb that anybody may use."""
    project, dispatch = os.environ.get("STRETTO_PROJECT"), os.environ.get("STRETTO_DISPATCH")
    if project and dispatch:
        return Caller.worker(project, dispatch)
    return Caller.os_user("terminal") if is_interactive and not shell_owner() else Caller()


def person(is_interactive: bool, said_yes: bool) -> Caller:
    """The caller of a person's verb. An agent may be reading either refusal, so neither names a way round it."""
    if owner := shell_owner():
        raise StrettoError(
            "needs_person",
            f"Only a person can do this, and this shell belongs to {owner}. Nothing was changed. "
            "Ask the person to run the command in a terminal of their own.",
        )
    if not (said_yes or is_interactive):
        raise StrettoError(
            "needs_person",
            "Only a person can do this, and the input is not a terminal. Nothing was changed. "
            "The person can run the command in a terminal.",
        )
    return Caller.os_user("script" if said_yes else "terminal")
