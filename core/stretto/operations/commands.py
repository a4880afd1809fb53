"""Proposing a project's commands, which run only once a person has confirmed them."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from stretto_hookspecs import ProjectCommand, StrettoError, fit, listing

from ..common.secrets import HOLDS_SECRET, holds_secret
from ..packs.catalog import Pack
from ..registry import overrides, repository, requests
from ..store.ledger import Transaction
from .call import CoreCall, InProject, Operations
from .settings import checked_folder, unused_warnings

operations = Operations()


class Proposal(TypedDict):
    requestId: str
    name: str
    argv: list[str]


class CommandProposal(InProject):
    name: str = Field("test", description="test, test-*, lint, lint-*, setup", pattern=r"^[\w-]+$", max_length=100)
    argv: Annotated[list[str], Field(min_length=1, max_length=100)]
    folder: str = Field(".", max_length=1000)


class Proposed(TypedDict):
    #: All that wait for the person.
    proposals: list[Proposal]
    instructions: str


@operations.add("worker")
def command_propose(call: CoreCall, args: CommandProposal) -> Proposed:
    """Propose a project command to the person."""
    with call.project(args.project_name) as tx:
        folder, source = checked_folder(tx.project.source, args.folder), tx.project.folder
        pack = repository.load_pack(tx)
    # It is likely to need the environment of the project's other commands in that folder.
    guesses = guess(call, pack, Path(source)).values() if source else ()
    path = next((command.path for command in guesses if command.folder == folder and command.path), "")
    with call.project(args.project_name) as tx:
        proposals = propose(tx, {args.name: ProjectCommand(argv=args.argv, folder=folder, path=path)}, [args.name])
        is_asked = any(proposal["name"] == args.name for proposal in proposals)
        step = how_to_confirm(tx.name, proposals) if is_asked else f"That is the {args.name} command already."
        instructions = " ".join([step, *unused_warnings(call, tx, args.name)])
        return {"proposals": fit(proposals, call.budget and 4000), "instructions": instructions}


def guess(call: CoreCall, pack: Pack, folder: Path) -> dict[str, ProjectCommand]:
    found: dict[str, ProjectCommand] = {}
    for provider in (*pack.providers.conditions.values(), *pack.providers.actions.values()):
        found |= provider.propose_commands(folder)
    needed = {name: provider for provider, params in pack.work() for name in provider.needed_commands(params)}
    found |= {name: own for name, provider in needed.items() if (own := provider.propose_command(name, folder))}
    used = [name for name in found if pack.uses_command(name)]
    return {name: command for name, command in found.items() if name in used or (used and name == "setup")}


def propose(tx: Transaction, guesses: dict[str, ProjectCommand], insist: list[str]) -> list[Proposal]:
    """Open a request for each guess at a command that the project lacks, and for each one that is insisted on."""
    confirmed = tx.project.settings["commands"]
    have = set(confirmed)
    with suppress(StrettoError):
        have.update(overrides.parse(tx, overrides.read_raw(tx))["commands"])
    earlier = [request for request in tx.project.requests.values() if request.kind == "command"]
    for name, command in guesses.items():
        argv, present = list(command.argv), confirmed.get(name)
        was_asked = any(request.data["name"] == name for request in earlier)
        if present and (present["argv"], present["folder"]) == (argv, command.folder):
            continue
        if name not in insist and (name in have or was_asked):
            continue
        if holds_secret(argv):
            raise StrettoError("invalid_arguments", f"The {name} command {HOLDS_SECRET}, and propose it again.")
        place = "each checkout" if command.folder == "." else command.folder
        instead = f", in place of `{shlex.join(present['argv'])}`" if present else ""
        summary = f"Run `{shlex.join(argv)}` in {place} as the project's {name} command{instead}."
        opened = requests.open(
            tx, "command", summary, {"name": name, "argv": argv, "folder": command.folder, "path": command.path}
        )
        for request in earlier:
            if request.status == "open" and request.data["name"] == name and request is not opened:
                requests.withdraw(tx, request)
    return [
        {"requestId": request.id, "name": request.data["name"], "argv": request.data["argv"]}
        for request in tx.project.asking("command")
    ]


def how_to_confirm(project: str, proposals: list[Proposal]) -> str:
    first = proposals[:50]
    line = requests.command_line("confirm", project, *(proposal["requestId"] for proposal in first))
    names = listing(proposal["name"] for proposal in first)
    return f"Ask the person to confirm the {names} command{'s' if first[1:] else ''} with {line}; you need not wait."
