"""JSON-RPC with a language server on its standard streams."""

import json
import os
import re
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

import psutil

from stretto_hookspecs import StrettoError, program_environment

from ..session import Session, cannot_start

Message = dict[str, Any]

_HEADER = re.compile(rb"Content-Length: *(\d+)\r?\n(?:[^\r\n]+\r?\n)*\r?\n", re.IGNORECASE)
_DECODER = json.JSONDecoder()


def take_messages(buffer: bytearray) -> Iterator[Message]:
    """Remove the whole messages from the front of the buffer.

    A body ends where its JSON does, since the lengths that Huawei's older server gives can run into the next header.
    """
    while header := _HEADER.search(buffer):
        start, length = header.end(), int(header[1])
        if len(buffer) - start < length and not buffer.rstrip().endswith(b"}"):
            return
        text = buffer[start:].decode(errors="surrogateescape")
        try:
            end = _DECODER.raw_decode(text)[1]
        except ValueError:
            if len(buffer) - start < length or not _HEADER.search(buffer, start):
                return
            del buffer[:start]
            continue
        body = text[:end].encode(errors="surrogateescape")
        del buffer[: start + len(body)]
        if isinstance(message := json.loads(body.decode(errors="replace")), dict):
            yield message


class Connection:
    """One thread at a time may talk through it."""

    def __init__(self, name: str, argv: Sequence[str], cwd: Path, env: dict[str, str], log: Path) -> None:
        self.name = name
        self._log = log
        self._ids = count(1)
        self._inbox: SimpleQueue[Message | None] = SimpleQueue()
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        with log.open("wb") as errors:
            try:
                self._process = subprocess.Popen(
                    argv,
                    cwd=cwd,
                    env={**program_environment(), **env},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    start_new_session=True,
                )
            except OSError as error:
                raise cannot_start(argv[0], error) from None
        # Writing has a thread too, so that a server that stops reading cannot hold a call past its time.
        for pump, stream in ((self._read, self._process.stdout), (self._write, self._process.stdin)):
            threading.Thread(target=pump, args=(stream,), name=f"stretto-{name}", daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def notify(self, method: str, params: Any) -> None:
        self.send({"method": method, "params": params})

    def ask(self, method: str, params: Any) -> int:
        """Send a request, and return the id that its answer will have."""
        self.send({"id": (id := next(self._ids)), "method": method, "params": params})
        return id

    def send(self, message: Message) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._outbox.put(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def messages(self, session: Session, seconds: float) -> Iterator[Message]:
        """What the server says until `seconds` have passed."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            session.pause()
            with suppress(Empty):
                if (message := self._inbox.get(timeout=0.1)) is None:
                    raise self.failure("ended")
                yield message

    def answer(self, session: Session, id: int, seconds: float) -> Any:
        for message in self.messages(session, seconds):
            if is_answer(message, id):
                if "error" in message:
                    raise self.failure(f"refused: {str(message['error'])[:300]}")
                return message.get("result")
        raise self.failure(f"did not answer in {seconds:g} seconds")

    def forget(self) -> None:
        """Drop what came since the last check."""
        while self.is_alive and not self._inbox.empty():
            self._inbox.get()

    def failure(self, what: str) -> StrettoError:
        fix = f"Call again to restart it. Its log is {self._log}."
        return StrettoError("language_server_failed", f"{self.name} {what}. {fix}")

    def close(self) -> None:
        family: list[psutil.Process] = []
        with suppress(psutil.Error):
            family = psutil.Process(self._process.pid).children(recursive=True) if self.is_alive else []
        self.ask("shutdown", None)
        self.notify("exit", None)
        self._outbox.put(b"")
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.5)
        self._process.kill()
        self._process.wait()
        for member in family:
            with suppress(psutil.Error):
                member.kill()

    def _write(self, stream: IO[bytes]) -> None:
        with suppress(OSError), stream:
            while frame := self._outbox.get():
                stream.write(frame)
                stream.flush()

    def _read(self, stream: IO[bytes]) -> None:
        buffer = bytearray()
        try:
            with stream:
                while chunk := os.read(stream.fileno(), 2**16):
                    buffer += chunk
                    for message in take_messages(buffer):
                        self._receive(message)
        finally:
            self._inbox.put(None)

    def _receive(self, message: Message) -> None:
        if "method" not in message or "id" not in message:
            self._inbox.put(message)
        elif message["method"] == "workspace/configuration":
            self.send({"id": message["id"], "result": [{} for _ in message["params"]["items"]]})
        else:
            self.send({"id": message["id"], "result": None})


def is_answer(message: Message, id: int) -> bool:
    return "method" not in message and message.get("id") == id
