"""`stretto --help`: the commands, in the order in which a person meets them."""

from collections.abc import Mapping

from stretto_hookspecs import Command

_SECTIONS = {
    "start": "setup init start patch plan run studio chat",
    "follow a run": "status diff log artifact trace receipt issue",
    "decide": "inbox review approve reject answer confirm decide pause resume abort rewind ship",
    "settings and tools": "config model mcp tools route agent notify lights completion",
    "write packs and plugins": "pack plugin dev call",
    "servers and teams": "serve token worker",
    "data": "doctor backup restore migrate import erase unregister",
}


def overview(commands: Mapping[str, Command]) -> str:
    sections = {title: [name for name in names.split() if name in commands] for title, names in _SECTIONS.items()}
    placed = {name for names in sections.values() for name in names}
    sections["from other plugins"] = [name for name in commands if name not in placed]
    width = max(map(len, commands), default=0)
    return "\n\n".join(
        "\n".join([f"{title}:", *(f"  {name:{width}}  {commands[name].help}" for name in names)])
        for title, names in sections.items()
        if names
    )
