"""Reads a command line, and holds a role's `shell` rules against it: one reading for the guard and the toolkit.

The guard imports it before every command, so it stands apart from `stretto_hookspecs` and imports next to nothing.
"""

from .programs import Command, commands_in, expand, operands, program_name
from .rules import denying_rule, starts_with

__all__ = ["Command", "commands_in", "denying_rule", "expand", "operands", "program_name", "starts_with"]
