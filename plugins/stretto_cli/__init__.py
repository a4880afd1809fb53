"""The `stretto` command. Every engine loads this module, so a verb's code is imported only when it runs."""

from collections.abc import Iterable, Sequence

from stretto_hookspecs import Command, hookimpl

from .grammar import VERBS


@hookimpl
def stretto_commands() -> Iterable[Command]:
    return [Command(name=verb.name, help=verb.help, run=verb.run, configure=verb.configure) for verb in VERBS.values()]


def main(argv: Sequence[str] | None = None) -> int:
    """Carry out a command line, by default this process's, and return its exit status."""
    from .program import run

    return run(argv)
