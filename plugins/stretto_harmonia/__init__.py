"""The importer of Harmonia data. Every engine loads this module, so the rest is imported on use."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from stretto_hookspecs import Check, Cleanup, Command, Finding, Host, Operation, add_yes_option, hookimpl

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

#: The folder of an imported pack that holds its JavaScript until that has been ported.
UNPORTED = "unported"


class UnportedScripts(Check):
    name = "harmonia"

    def run(self, host: Host) -> Sequence[Finding]:
        return [
            Finding(
                subject=f"workflow {folder.parent.name}",
                status="warning",
                message=f"Its JavaScript from Harmonia is not in force. Port what you need of {folder} "
                "(docs/data.md says how), then delete that folder.",
            )
            for folder in sorted(host.data_dir.glob(f".workflows/[!.]*/{UNPORTED}"))
        ]


def _clean_up(host: Host, folder: Path) -> None:
    from .installing import clean_up

    clean_up(host.data_dir)


CLEANUP = Cleanup(name="harmonia", run=_clean_up)


@hookimpl
def stretto_cleanups() -> list[Cleanup]:
    return [CLEANUP]


@hookimpl
def stretto_operations() -> list[Operation]:
    operation = Operation.deferred(
        "stretto_harmonia.operation:project_import",
        name="project_import",
        description="Make a project with a history, all of it or none.",
        access="person",
        group="admin",
    )
    return [operation]


@hookimpl
def stretto_checks() -> list[Check]:
    return [UnportedScripts()]


@hookimpl
def stretto_commands() -> list[Command]:
    return [Command(name="import", help="bring over a Harmonia data folder", run=_run, configure=_configure)]


def _configure(parser: ArgumentParser) -> None:
    parser.add_argument("tool", choices=["harmonia"])
    parser.add_argument("folder", nargs="?", metavar="DIR", help="its data folder; default: where Harmonia keeps it")
    parser.add_argument("--dry-run", action="store_true", help="report the same, and write nothing")
    parser.add_argument(
        "--dir", action="append", default=[], metavar="PROJECT=DIR", help="where a project's source folder is now"
    )
    parser.add_argument(
        "--workflow", action="append", default=[], metavar="NAME=DIR", help="take a workflow from this folder"
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    add_yes_option(parser)


def _run(host: Host, args: Namespace) -> int:
    from .command import run

    return run(host, args)
