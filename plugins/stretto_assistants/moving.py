"""Keeps an assistant working when an upgrade moves Stretto from where its settings say that it is."""

import sys
from pathlib import Path

from stretto_hookspecs import save_file

from .wiring import guard_command

_FALLBACK = ".guard/moved.sh"
# Its arguments are the guard's command: Python, the flags, the script, the client and the data folder.
_GUARD_STARTER = [
    "/bin/sh",
    "-c",
    'test -x "$0" && test -f "$2" && exec "$0" "$@"; '
    f'test ! -f "$4/{_FALLBACK}" || exec /bin/sh "$4/{_FALLBACK}" "$0" "$3" "$4"',
]
_SERVER_STARTER = ["/bin/sh", "-c", 'test -x "$0" && exec "$0" "$@"; exec stretto "$@"']


def lasting_guard(client: str, data_dir: Path) -> list[str]:
    """The guard's command for an assistant's settings. One that could not start would deny every session's calls."""
    return [*([] if sys.platform == "win32" else _GUARD_STARTER), *guard_command(client, data_dir)]


def lasting_server(command: list[str]) -> list[str]:
    """For a client that does not start without its server."""
    return command if sys.platform == "win32" else [*_SERVER_STARTER, *command]


def bare_guard(words: list[str]) -> list[str]:
    """What `lasting_guard` starts while Stretto is in its place."""
    return words[len(_GUARD_STARTER) :] if words[: len(_GUARD_STARTER)] == _GUARD_STARTER else words


def save_fallback(data_dir: Path) -> None:
    """Into the data folder, which stays where it is."""
    save_file(data_dir / _FALLBACK, Path(__file__).with_name("moved.sh").read_bytes())
