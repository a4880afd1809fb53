"""Backup, restore and migrate: copies of all the data, made through the store contract alone."""

from importlib import import_module

from stretto_hookspecs import Cleanup, Command, hookimpl

_COMMANDS = {
    "backup": "save the store and your files in one archive, while servers run",
    "restore": "put a backup back, keeping a copy of what it replaces",
    "migrate": "copy the store into another, such as PostgreSQL, and verify it there",
}
CLEANUP = Cleanup(name="backup", run=lambda host, folder: import_module(".unfinished", __name__).clean_up(host, folder))


@hookimpl
def stretto_cleanups() -> list[Cleanup]:
    return [CLEANUP]


@hookimpl
def stretto_commands() -> list[Command]:
    return [_command(name, help) for name, help in _COMMANDS.items()]


def _command(name: str, help: str) -> Command:
    return Command(
        name=name,
        help=help,
        run=lambda host, args: getattr(import_module(".commands", __name__), name)(host, args),
        configure=lambda parser: getattr(import_module(".commands", __name__), f"configure_{name}")(parser),
    )
