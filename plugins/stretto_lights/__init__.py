"""Status lights. Every engine loads this module, so it imports the rest only on use."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from stretto_hookspecs import Command, Host, Light, Operation, hookimpl

from .terminal import TerminalLight
from .wled import WledLight

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

# An observer makes the engine decode every event on a second thread, so there is none unless lights are asked for.
if os.environ.get("STRETTO_LIGHTS"):
    from .observer import stretto_on_event as stretto_on_event


@hookimpl
def stretto_lights() -> list[Light]:
    return [TerminalLight(), WledLight()]


@hookimpl
def stretto_operations() -> list[Operation]:
    return [
        Operation.deferred(
            f"{__name__}.operation:light_state",
            name="light_state",
            description="The light's state for a project, or for all of them, and how each state looks.",
            group="lights",
            read_only=True,
            shared=True,
        )
    ]


@hookimpl
def stretto_commands() -> list[Command]:
    return [Command(name="lights", help="try the status lights, or keep them lit", run=_run, configure=_configure)]


def _configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "subcommand", choices=["test", "follow"], help="show each state in turn, or every project's until interrupted"
    )
    parser.add_argument("drivers", nargs="*", metavar="DRIVER", help="default: those in STRETTO_LIGHTS, else all")
    parser.add_argument("--seconds", type=float, default=2, help="how long each state of a test lasts (default: 2)")


def _run(host: Host, args: Namespace) -> int:
    from .commands import cycle, follow

    return cycle(host, args.drivers, args.seconds) if args.subcommand == "test" else follow(host, args.drivers)
