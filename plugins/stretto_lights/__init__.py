"""Status lights. Every engine loads this module, so it imports the rest only on use."""

import os
from argparse import ArgumentParser, Namespace

from stretto_hookspecs import Command, Host, Light, hookimpl

from .terminal import TerminalLight

# An observer makes the engine decode every event on a second thread, so there is none unless lights are asked for.
if os.environ.get("STRETTO_LIGHTS"):
    from .observer import stretto_on_event as stretto_on_event


@hookimpl
def stretto_lights() -> list[Light]:
    return [TerminalLight()]


@hookimpl
def stretto_commands() -> list[Command]:
    return [Command(name="lights", help="try the status lights", run=_run, configure=_configure)]


def _configure(parser: ArgumentParser) -> None:
    parser.add_argument("verb", choices=["test"], help="show each state in turn")
    parser.add_argument("drivers", nargs="*", metavar="DRIVER", help="default: those in STRETTO_LIGHTS, else all")
    parser.add_argument("--seconds", type=float, default=2, help="how long each state lasts (default: 2)")


def _run(host: Host, args: Namespace) -> int:
    from .trial import cycle

    return cycle(host, args.drivers, args.seconds)
