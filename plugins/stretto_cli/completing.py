"""Answers the shell's Tab key, from the commands' own options and the engine's own names."""

import os
import sys
from argparse import Action, ArgumentParser, Namespace, _SubParsersAction
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import argcomplete
from argcomplete.completers import FilesCompleter

from stretto import Engine
from stretto_hookspecs import Host, StrettoError, project_here, shell_caller

from .grammar import COMMANDS, CommandSpec
from .team import server_url, team_client

#: A placeholder → the operation that lists its values, where they are in the result, and what names each.
_LISTED = {
    "PROJECT": ("project_folders", "projects", None),
    "RUN": ("project_status", "contexts", None),
    "ARTIFACT": ("artifact_list", "artifacts", "id"),
    "NODE": ("run_graph", "nodes", "id"),
    "ISSUE-ID": ("issue_list", "issues", "id"),
    "ROLE": ("role_list", "roles", "id"),
    "PACK": ("pack_list", "packs", "name"),
    "PROFILE": ("model_list", "models", "name"),
}
_PLACEHOLDERS = {"--workflow": "PACK", "--project": "PROJECT", "--node": "NODE", "--issue": "ISSUE-ID"}


def complete() -> None:
    """Send the shell the candidates for the line in its COMP_LINE, and exit."""
    words = argcomplete.split_line(os.environ["COMP_LINE"])[3][1:]
    with _engine_for(words) as engine:
        parser = ArgumentParser(prog="stretto")
        parser.add_argument("--version", action="store_true")
        parser.add_argument("--data-dir")
        commands = parser.add_subparsers()
        for name, command in engine.commands.items():
            inner = commands.add_parser(name, help=command.help)
            if command.configure and name in words:  # Configuring a command may import all of its plugin.
                command.configure(inner)
                _add_completers(engine, inner, COMMANDS.get(name))
        argcomplete.autocomplete(parser, always_complete_options=False, exit_method=sys.exit)


def _engine_for(words: Sequence[str]) -> Engine:
    option, has_value, value = words[0].partition("=") if words else ("", "", "")
    data_dir = (value if has_value else "".join(words[1:2])) if option == "--data-dir" else ""
    # Tab must not make a store in a folder that was mistyped.
    if data_dir and not Path(os.path.expanduser(data_dir)).is_dir():  # noqa: PTH111 (Path raises for an unknown user)
        return Engine(store="memory:", effects=False)
    return Engine(data_dir or None, effects=False)


def _add_completers(host: Host, parser: ArgumentParser, spec: CommandSpec | None) -> None:
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            for inner in action.choices.values():
                _add_completers(host, inner, spec)
        elif action.nargs != 0 and not action.choices:
            vars(action)["completer"] = partial(_candidates, host, spec)


def _candidates(
    host: Host, spec: CommandSpec | None, *, prefix: str, action: Action, parsed_args: Namespace, **rest: Any
) -> list[str]:
    typed = getattr(parsed_args, "words", None) or []
    if url := server_url():
        try:
            host = team_client(host).connect(host, url)
        except StrettoError:
            return []
    if spec and action.dest == "words":
        wanted = {token for form in spec.forms for token in _next_tokens(_tokens(form), typed, host)}
    elif "--agent" in action.option_strings:
        return list(host.adapters)
    else:
        wanted = {next((_PLACEHOLDERS[o] for o in action.option_strings if o in _PLACEHOLDERS), str(action.metavar))}
    named = next((word for word in typed if word in _values(host, "PROJECT")), getattr(parsed_args, "project", None))
    found: list[str] = []
    for token in sorted(wanted):
        if token in ("DIR", "FILE", "PATH"):
            found += FilesCompleter()(prefix)
        else:
            found += [token] if token.islower() else _values(host, token, named, getattr(parsed_args, "context", None))
    return found


def _tokens(form: str) -> list[str]:
    """A usage line's words, up to its options. One that may be left out starts with a bracket."""
    return [token.rstrip("]") for token in form.partition("--")[0].split() if token != "["]


def _next_tokens(tokens: Sequence[str], typed: Sequence[str], host: Host) -> Iterator[str]:
    """What may follow the typed words in one form."""
    if not tokens:
        return
    choices = tokens[0].lstrip("[").split("|")
    if not typed:
        yield from choices
    elif typed[0] in (_values(host, "PROJECT") if choices == ["PROJECT"] else choices) or _is_free(choices[0]):
        yield from _next_tokens(tokens[1:], typed[1:], host)
    if choices == ["PROJECT"]:
        yield from _next_tokens(tokens[1:], typed, host)


def _is_free(token: str) -> bool:
    """Any word can stand for it."""
    return token.isupper() and token != "PROJECT"


def _values(host: Host, placeholder: str, project: str | None = None, context: str | None = None) -> Iterable[str]:
    operation, field, key = _LISTED.get(placeholder, ("", "", None))
    with suppress(StrettoError, KeyError):  # Tab is no place for a refusal.
        if placeholder == "OPERATION":
            return list(host.operations)
        fields = host.operations[operation].input.model_fields
        place = {"project_name": project or project_here(host)} if "project_name" in fields else {}
        if context and "context" in fields:
            place["context"] = context
        items = host.call(operation, place, caller=shell_caller(False), paged=False)[field]
        return [name for item in items if (name := item[key] if key else item).isprintable()]
    return ()
