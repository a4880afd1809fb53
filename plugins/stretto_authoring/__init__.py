"""Tools for the authors of packs and plugins. Every engine loads this module, so the rest is imported on use."""

from pkgutil import resolve_name

from stretto_hookspecs import Command, hookimpl


@hookimpl
def stretto_commands() -> list[Command]:
    return [
        _command("pack", "list, start, check, draw or share workflow packs"),
        _command("plugin", "list, start or test plugins"),
    ]


def _command(name: str, help: str) -> Command:
    return Command(
        name=name,
        help=help,
        configure=lambda parser: resolve_name(f"{__name__}.commands.{name}s:configure")(parser),
        run=lambda host, args: args.handler(host, args) or 0,
    )
