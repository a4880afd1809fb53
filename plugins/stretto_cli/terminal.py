"""All that the commands print and ask. Text is made harmless here, so that no command can forget to."""

import json
import os
import re
import shlex
import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from stretto_hookspecs import harmless, is_terminal

from .streams import Streams

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_POLL_SECONDS = 0.3
#: A command is the whole text, or stands in backticks. What a message has in double quotes is someone else's.
_COMMAND = re.compile(r'(^ *|`)stretto (?!--data-dir)([^`]*)|"(?:[^"\\\n]|\\.)*"')


class Styled(NamedTuple):
    text: str
    #: One of `_CODES`, or empty.
    style: str = ""


class Advice(Styled):
    """Stretto's own words, which may suggest a command. A user's or an agent's never are."""


Part = str | Styled


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def _width(part: Part) -> int:
    text = harmless(part if isinstance(part, str) else part.text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _has_colour(descriptor: int) -> bool:
    # Windows's old console would show the codes themselves.
    if sys.platform == "win32" and not (os.environ.get("WT_SESSION") or os.environ.get("TERM_PROGRAM")):
        return False
    return is_terminal(descriptor) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


class Terminal:
    """Results go to stdout; questions and refusals go to stderr."""

    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self.is_interactive = is_terminal(streams.input)
        self.has_colour = _has_colour(streams.output)
        self._has_live_line = False
        #: As `--data-dir` gave it, but absolute.
        self.data_dir: str | None = None

    def advice(self, text: str) -> str:
        """Stretto's own text, with commands that act on the same data folder as this one."""
        if (folder := self.data_dir) is None:
            return text
        program = f"stretto --data-dir {shlex.quote(folder)}"
        return _COMMAND.sub(lambda found: found[0] if found[1] is None else f"{found[1]}{program} {found[2]}", text)

    def say(self, *parts: Part) -> None:
        self.write_drawn(self._draw(parts, self.has_colour) + "\n")

    def quote(self, text: str) -> None:
        """Someone else's words, set off so that they cannot pass for ours."""
        for line in text.rstrip().replace("\r\n", "\n").split("\n"):
            self.say(Styled("  │ ", "dim"), line)

    def table(self, rows: Iterable[Sequence[Part]]) -> None:
        rows = list(rows)
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            cells = (
                self._draw([cell, " " * (width - _width(cell))], self.has_colour)
                for cell, width in zip(row, widths, strict=True)
            )
            self.write_drawn("  ".join(cells).rstrip() + "\n")

    def json(self, value: Any) -> None:
        text = json.dumps(value, indent=2, ensure_ascii=not self._streams.encoding.lower().startswith("utf"))
        self.write_drawn(harmless(text, as_json=True) + "\n")

    def complain(self, message: str) -> None:
        self._send(2, self._draw([Styled("stretto: ", "red"), Advice(message), "\n"], _has_colour(2)))

    def remark(self, message: str) -> None:
        """For the person, beside a result that a script may take."""
        self._send(2, self._draw([Advice(message), "\n"], _has_colour(2)))

    def live(self, text: str) -> None:
        """Show a line that the next output replaces. Only a terminal gets it."""
        if self.has_colour:
            # With wrapping off it stays on one row, however wide its characters are.
            self.write_drawn(f"\x1b[?7l{self._draw([Styled(one_line(text), 'dim')], True)}\x1b[?7h")
            self._has_live_line = True

    def write_drawn(self, text: str) -> None:
        """Write text whose escape sequences are ours."""
        self._send(self._streams.output, text)

    def page(self, text: str) -> None:
        """As `write_drawn`, but a person gets a long text in their pager."""
        from .paging import page

        self.write_drawn("")  # It clears the live line.
        if self.is_interactive and page(text, self._streams.output, self._streams.encoding):
            self.forget_typing()
        else:
            self.write_drawn(text)

    def drawn(self, *parts: Part) -> str:
        return self._draw(parts, self.has_colour)

    def read_all(self) -> bytes:
        with open(self._streams.input, "rb", closefd=False) as source:
            return source.read()

    def ask(self, question: str, is_wanted: Callable[[], bool] = lambda: True) -> str:
        """The line that the person types; empty at the end of input, or once the answer is no longer wanted."""
        self._send(2, self._draw([Styled(one_line(question, 500), "bold"), " "], _has_colour(2)))
        typed = self._read_line(is_wanted)
        if not typed.endswith(b"\n"):
            self._send(2, "\n")
            return ""
        return typed.decode(self._streams.encoding, errors="replace").strip()

    def agrees(self, question: str) -> bool:
        return self.ask(f"{question} [y/N]").lower() in ("y", "yes")

    def choose(self, question: str, choices: Sequence[str], is_wanted: Callable[[], bool]) -> str:
        """One of `choices`, typed whole or by its first letter; empty if the person leaves it for later."""
        offered = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices)
        while typed := self.ask(f"{question} {offered}, or Enter for later:", is_wanted).lower():
            for choice in choices:
                if typed in (choice, choice[0]):
                    return choice
        return ""

    def forget_typing(self) -> None:
        """Drop what was typed ahead, which cannot be an answer to a question that was not yet there."""
        if sys.platform != "win32":
            import termios

            termios.tcflush(self._streams.input, termios.TCIFLUSH)

    def _read_line(self, is_wanted: Callable[[], bool]) -> bytes:
        from select import select

        while sys.platform != "win32" and not select([self._streams.input], [], [], _POLL_SECONDS)[0]:
            if not is_wanted():
                return b""
        try:
            with open(self._streams.input, "rb", buffering=0, closefd=False) as source:
                return source.read(65536) or b""
        except OSError:  # The terminal has gone.
            return b""

    def _draw(self, parts: Iterable[Part], colour: bool) -> str:
        advised = (Styled(self.advice(part.text), part.style) if isinstance(part, Advice) else part for part in parts)
        styled = (Styled(part) if isinstance(part, str) else part for part in advised)
        return "".join(
            f"\x1b[{_CODES[style]}m{harmless(text)}\x1b[0m" if colour and style and text else harmless(text)
            for text, style in styled
        )

    def _send(self, descriptor: int, text: str) -> None:
        if self._has_live_line:
            self._has_live_line = False
            self.write_drawn("\r\x1b[K")
        # Not `os.write`: only through a file does Python turn UTF-8 into what a Windows console takes.
        with open(descriptor, "wb", closefd=False) as target:
            target.write(text.encode(self._streams.encoding, errors="backslashreplace"))
