"""The `stretto` command. Every engine loads this module, so a command's code is imported only when it runs."""

from collections.abc import Iterable, Sequence

from stretto_hookspecs import Command, hookimpl

from .grammar import COMMANDS


@hookimpl
def stretto_commands() -> Iterable[Command]:
    return [
        Command(name=spec.name, help=spec.help, run=spec.run, configure=spec.configure) for spec in COMMANDS.values()
    ]


def main(argv: Sequence[str] | None = None) -> int:
    """Carry out a command line, by default this process's, and return its exit status."""
    from .program import run

    return run(argv)
