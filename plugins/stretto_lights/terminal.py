"""The progress indicator of a terminal's tab or taskbar button (OSC 9;4). It carries no colour and no text."""

import os
import re
import threading
from contextlib import suppress

from stretto_hookspecs import Light, LightRequest

_CLEAR = "0;0"
_PROGRESS = {"idle": _CLEAR, "running": "3;0", "waiting": "4;100", "success": "1;100", "error": "2;100"}
_WEZTERM_PROGRESS = {**_PROGRESS, "waiting": "1;50"}  # It has no state 4.
_RESEND_SECONDS = 1.0


def shows_progress() -> bool:
    """To other terminals OSC 9 can mean a desktop notification, so they get it only on request."""
    environment = os.environ
    return bool(
        environment.get("STRETTO_TERMINAL_PROGRESS") == "1"
        or environment.get("WT_SESSION")
        or environment.get("PTYXIS_VERSION")
        or environment.get("ConEmuANSI") == "ON"
        or environment.get("TERM_PROGRAM") in ("ghostty", "WezTerm")
        # iTerm2 lists its features as capitalised words.
        or re.search("P(?![a-z])", environment.get("TERM_FEATURES", ""))
    )


class TerminalLight(Light):
    name = "terminal"

    def __init__(self, device: str = "CONOUT$" if os.name == "nt" else "/dev/tty") -> None:
        # Never stdout, where the MCP protocol and `--json` are.
        self._device = device
        self._lock = threading.Lock()
        #: Set when what is showing has been replaced; None while nothing is showing.
        self._replaced: threading.Event | None = None

    def show(self, request: LightRequest) -> None:
        if shows_progress():
            table = _WEZTERM_PROGRESS if os.environ.get("TERM_PROGRAM") == "WezTerm" else _PROGRESS
            self._set(table[request.state])

    def restore(self) -> None:
        if self._replaced:
            self._set(_CLEAR)

    def _set(self, progress: str) -> None:
        with self._lock:
            if self._replaced:
                self._replaced.set()
            self._replaced = None if progress == _CLEAR else threading.Event()
            self._send(progress)
            # Ghostty clears the indicator after about 15 seconds of silence.
            if self._replaced and os.environ.get("TERM_PROGRAM") == "ghostty":
                threading.Thread(target=self._keep_alive, args=(progress, self._replaced), daemon=True).start()

    def _keep_alive(self, progress: str, replaced: threading.Event) -> None:
        while not replaced.wait(_RESEND_SECONDS):
            with self._lock:
                if not replaced.is_set():
                    self._send(progress)

    def _send(self, progress: str) -> None:
        # There may be no terminal, or its user may have stopped its output.
        with suppress(OSError):
            terminal = os.open(self._device, os.O_WRONLY | getattr(os, "O_NOCTTY", 0) | getattr(os, "O_NONBLOCK", 0))
            try:
                if os.isatty(terminal):
                    os.write(terminal, f"\x1b]9;4;{progress}\x07".encode())
            finally:
                os.close(terminal)
