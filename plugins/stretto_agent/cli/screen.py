"""All that these commands print. Text is made harmless here, so that a model cannot steer the terminal."""

import os
import sys

from stretto_hookspecs import harmless

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}
_BAR = "│ "


def one_line(text: str, limit: int = 100) -> str:
    line = " ".join(text[: limit * 20].split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


class Screen:
    def __init__(self) -> None:
        self.is_terminal = sys.stdout.isatty()
        self._can_draw = self.is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._is_mid_line = self._has_live_line = False

    def say(self, text: str = "", style: str = "") -> None:
        self.end_line()
        self._write(f"{self._styled(text, style)}\n")

    def live(self, text: str) -> None:
        """A line that the next output replaces. Only a terminal gets it."""
        self.end_line()
        if self._can_draw:
            self._write(f"\x1b[?7l{self._styled(text, 'dim')}\x1b[?7h")
            self._has_live_line = True

    def stream(self, piece: str) -> None:
        """The model's words. On a terminal each line has a bar, so that none can pass for one of ours."""
        bar = self._styled(_BAR, "dim") if self.is_terminal else ""
        for line in harmless(piece).splitlines(keepends=True):
            self._write(line if self._is_mid_line else bar + line)
            self._is_mid_line = not line.endswith("\n")

    def quote(self, text: str) -> None:
        self.end_line()
        self.stream(text.rstrip())
        self.end_line()

    def end_line(self) -> None:
        self._write("\n" if self._is_mid_line else "")
        self._is_mid_line = False

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{_CODES[style]}m{harmless(text)}\x1b[0m" if self._can_draw and style else harmless(text)

    def _write(self, text: str) -> None:
        erase, self._has_live_line = "\r\x1b[K" if self._has_live_line else "", False
        encoding = sys.stdout.encoding
        print((erase + text).encode(encoding, "backslashreplace").decode(encoding), end="", flush=True)
