"""Calls that these commands make."""

from typing import Any

from stretto_hookspecs import Host, shell_caller, shell_person

from ..history import Json


def ask(host: Host, operation: str, **arguments: Any) -> Json:
    """Reading needs no terminal, but an assistant's shell may not read what is a person's."""
    caller = shell_person(yes=True) if host.operations[operation].access == "person" else shell_caller(False)
    return host.call(operation, arguments, caller=caller, paged=False)
