"""Keeps the standard streams from plugins, whose printing or reading would disturb a protocol or a JSON result."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self


class Streams:
    """Inside the block, stdout leads to stderr and stdin is empty. `input` and `output` are the real descriptors."""

    def __enter__(self) -> Self:
        # If a standard descriptor is closed, the null device takes its number before a file can.
        while (null := os.open(os.devnull, os.O_RDWR)) <= 2:
            pass
        self._null, self._stdout = null, sys.stdout
        self.input, self.output = os.dup(0), os.dup(1)
        # Windows would write to a pipe in a code page that cannot hold most text, where readers expect UTF-8.
        if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING"):
            for stream in (sys.stdin, sys.stdout, sys.stderr):
                if isinstance(stream, io.TextIOWrapper):
                    stream.reconfigure(encoding="utf-8", errors=stream.errors)
        self.encoding: str = getattr(sys.stdout, "encoding", None) or "utf-8"
        self._divert()
        return self

    def __exit__(self, *exception: object) -> None:
        self._restore()
        for descriptor in (self.input, self.output, self._null):
            os.close(descriptor)

    @contextmanager
    def restored(self) -> Iterator[None]:
        """Give the real streams back for a while, to code that is meant to use them."""
        self._restore()
        try:
            yield
        finally:
            self._divert()

    def _divert(self) -> None:
        self._flush()
        os.dup2(self._null, 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr

    def _restore(self) -> None:
        self._flush()
        os.dup2(self.input, 0)
        os.dup2(self.output, 1)
        sys.stdout = self._stdout

    def _flush(self) -> None:
        """Buffered text must go where it was headed when it was written."""
        if self._stdout is None:
            return
        with suppress(ValueError):  # The code that used the stream has closed it.
            try:
                self._stdout.flush()
            except OSError:
                os.dup2(self._null, 1)
                self._stdout.flush()
