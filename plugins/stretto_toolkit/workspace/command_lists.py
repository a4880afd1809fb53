"""Holds a command line to the role's and the guards' lists. An allow list refuses what could hide a command."""

import re
import shlex
from collections.abc import Sequence
from itertools import dropwhile

from stretto_hookspecs import ToolScope
from stretto_shellwords import commands_in, denying_rule, starts_with

from ..sources import Failure

_DO_WITHOUT = "Do without it, or report that the task needs it."
_OPERATORS = "();<>|&\n`"
#: With these, the words of a line no longer show all that it runs.
_HIDING = ("\n", "`", "$(", "$'")
_HARMLESS = ("cd", "true", ":")


def check(scope: ToolScope, line: str) -> None:
    policy = scope.policy or {}
    try:
        commands = commands_in(line, "", {})
    except RecursionError:
        raise Failure("The command is nested too deeply to be checked. Write it more plainly.") from None
    for command in commands:
        for guard in scope.guards:
            if rule := denying_rule(guard["denyCommands"], command):
                raise Failure(f'The rule "{guard["name"]}" forbids `{rule}`. {guard["reason"] or _DO_WITHOUT}')
        if rule := denying_rule(policy.get("denyCommands", []), command):
            raise Failure(f"The {scope.role} may not run `{rule}`. {_DO_WITHOUT}")
    if (allowed := policy.get("allowCommands")) is not None and (fault := _not_allowed(line.strip(), allowed)):
        limit = "only " + ", ".join(f"`{rule}`" for rule in allowed) if allowed else "no commands"
        raise Failure(f"The {scope.role} may run {limit}, so not {fault}. {_DO_WITHOUT}")


def _commands(line: str) -> list[list[str]]:
    """The words of each command. Raises ValueError for a quote that is not closed."""
    lexer = shlex.shlex(line.replace("\\\n", ""), posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    commands: list[list[str]] = [[]]
    for word in lexer:
        if word and not word.strip(_OPERATORS) and word not in ("<", ">", ">>", ">&", "<&"):
            commands.append([])
        else:
            commands[-1].append(word)
    return [words for words in commands if words]


def _not_allowed(line: str, allowed: Sequence[str]) -> str | None:
    if any(mark in line for mark in _HIDING):
        return "a line break or a substitution, which could hide another command"
    try:
        commands = _commands(line)
    except ValueError:
        return "a line with a quote that is not closed"
    for written in commands:
        words = list(dropwhile(lambda word: re.match(r"[A-Za-z_]\w*=", word), written))
        if not words or words[0] in _HARMLESS:
            continue
        is_module = starts_with("python -m", words) and len(words) > 2
        if not any(starts_with(rule, form) for rule in allowed for form in (words, words[2 * is_module :])):
            return f"this `{words[0][:80]}` command"
    return None
