"""What the language servers share: staying warm, and noticing what has changed on disk."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ..session import Session
from .connection import Connection, Message

#: Each can hold gigabytes.
_WARM_SERVERS = 4

#: As the protocol gives it.
Diagnostic = dict[str, Any]
#: Each file's time and size.
Snapshot = dict[Path, tuple[int, int]]


class LanguageServer(ABC):
    #: What it was started from. Another is started when this changes.
    basis: object = None

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    @abstractmethod
    def initialize(self, session: Session) -> None: ...

    @abstractmethod
    def notice_changes(self) -> None:
        """Called before each batch of checks."""

    @abstractmethod
    def diagnose(self, session: Session, path: Path, text: str) -> list[Diagnostic]: ...

    def close(self) -> None:
        self.connection.close()


@contextmanager
def warm(
    session: Session, key: tuple[str, Path], basis: object, start: Callable[[], LanguageServer]
) -> Iterator[LanguageServer]:
    """Yields the server for `key`, started if need be. One whose work was cut short is ended, not trusted."""
    servers = session.bench.servers
    with session.alone(key, f"Waiting for {key[0]}"):
        server = servers.pop(key, None)
        try:
            if server and (server.basis != basis or not server.connection.is_alive):
                server.close()
                server = None
            if server is None:
                session.report(f"Starting {key[0]}")
                server = start()
                server.basis = basis
                server.initialize(session)
            server.connection.forget()
            server.notice_changes()
            yield server
            session.pause()
        except BaseException:
            if server:
                server.close()
            raise
        servers[key] = server
    for old in list(servers)[:-_WARM_SERVERS]:
        if idle := servers.pop(old, None):
            idle.close()


def snapshot(paths: Iterable[Path]) -> Snapshot:
    found = {}
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            found[path] = (status.st_mtime_ns, status.st_size)
    return found


def differences(old: Snapshot, new: Snapshot) -> set[Path]:
    return {path for path, _ in old.items() ^ new.items()}


def pushed_for(path: Path, message: Message) -> dict[str, Any] | None:
    """The message's parameters, if it publishes this file's diagnostics. Servers spell one URI in several ways."""
    if message.get("method") != "textDocument/publishDiagnostics":
        return None
    params: dict[str, Any] = message["params"]
    named = url2pathname(urlsplit(params["uri"]).path.replace("%3A", ":").replace("%3a", ":"))
    return params if os.path.normcase(named) == os.path.normcase(path) else None


def handshake(root: Path, options: dict[str, Any]) -> dict[str, Any]:
    return {
        "processId": os.getpid(),
        "clientInfo": {"name": "stretto"},
        "rootUri": root.as_uri(),
        "workspaceFolders": [{"uri": root.as_uri(), "name": root.name}],
        "capabilities": {
            "textDocument": {
                "publishDiagnostics": {"versionSupport": True, "relatedInformation": True},
                "diagnostic": {},
            }
        },
        "initializationOptions": options,
    }
