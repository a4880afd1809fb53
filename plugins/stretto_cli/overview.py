"""`stretto --help`: the commands, with those of daily work first."""

from collections.abc import Mapping

from stretto_hookspecs import Command

_SECTIONS = {
    "every day": "run inbox status diff approve reject ship studio",
    "the first time": "setup init",
    "other ways to start": "start patch plan chat",
    "look closer": "review log artifact trace receipt issue",
    "steer a run": "answer confirm decide pause resume abort rewind",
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
