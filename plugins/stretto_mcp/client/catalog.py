"""The servers that are declared for one place, read again whenever a file or a variable changes."""

import json
import os
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from stretto_hookspecs import Host, StrettoError

from . import entries, files, secrecy
from .variables import Filler

#: A file's clock is coarse, so one that has just changed can change again and look the same.
_SETTLING_NANOSECONDS = 50_000_000
_REMOTE = ("streamable-http", "sse")


class Place(NamedTuple):
    data_dir: Path
    folder: Path
    project: str | None = None
    pack_dir: Path | None = None
    base_dirs: tuple[Path, ...] = ()

    @classmethod
    def of(cls, host: Host, project: str | None, context: str | None = None) -> "Place":
        if project is None:
            return cls(host.data_dir, Path.cwd())
        found = host.call("work_scope", {"project_name": project, "context": context}, paged=False)
        pack, bases = found["packDir"] and Path(found["packDir"]), tuple(map(Path, found["baseDirs"]))
        return cls(host.data_dir, Path(found["dir"]), found["project"], pack, bases)

    @property
    def files(self) -> list[Path]:
        """A later one wins. None is in the project's source, which agents can write."""
        folders = (
            self.data_dir,
            *reversed(self.base_dirs),
            self.pack_dir,
            self.project and self.data_dir / self.project,
        )
        return [folder / files.NAME for folder in folders if folder]


@dataclass(eq=False)
class Server:
    name: str
    file: Path
    policy: entries.Policy = field(default_factory=lambda: entries.Policy(type=""))
    #: What its transport is given.
    config: Mapping[str, Any] = field(default_factory=dict)
    #: Why it cannot be used until a person has done something.
    fault: str | None = None
    #: Servers with the same identity share a connection.
    identity: str = ""
    variables: Mapping[str, str | None] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()

    def refusal(self, cause: str) -> StrettoError:
        return StrettoError("invalid_server", f'"{self.name}" in {self.file}: {cause}')


class Catalog:
    def __init__(self, place: Place) -> None:
        self.place = place
        self._paths = [str(path) for path in place.files]
        self._stamps = [_stamp(path) for path in self._paths]
        now = time.time_ns()
        self._is_settled = all(not stamp or abs(now - stamp[0]) > _SETTLING_NANOSECONDS for stamp in self._stamps)
        self.declared = [server for path in place.files for server in servers_in(path, place)]
        self.servers = {server.name: server for server in self.declared}
        self.secrets = list({secret for server in self.declared for secret in server.secrets})
        self._variables = {name: value for server in self.declared for name, value in server.variables.items()}

    def is_current(self) -> bool:
        return (
            self._is_settled
            and self._stamps == [_stamp(path) for path in self._paths]
            and all(os.environ.get(name) == value for name, value in self._variables.items())
        )


def _stamp(path: str) -> tuple[int, int, int, int] | None:
    try:
        found = os.stat(path)  # noqa: PTH116 - it is on the way of every call.
    except OSError:
        return None
    return found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino


def servers_in(path: Path, place: Place) -> list[Server]:
    """A file that cannot be read stands as one failed server, so that it shows wherever servers are listed."""
    try:
        return [declare(name, written, path, place) for name, written in files.read(path).entries.items()]
    except StrettoError as error:
        return [Server(str(path), path, fault=error.message)]


def declare(name: str, written: Any, path: Path, place: Place) -> Server:
    if path.parent in place.base_dirs:  # Its scripts lie beside it.
        place = place._replace(pack_dir=path.parent)
    server, filler = Server(name, path), filler_for(place)
    try:
        entries.check_name(name)
        entry = entries.respelled(written)
        if entry.get("disabled") is True:
            server.policy.disabled = True
            return server
        filled = filler.fill(entry)
        server.secrets = (*secrecy.from_environment(filler.read, filled), *secrecy.within(filled))
        if filler.unset:
            names = " and ".join(filler.unset)
            raise entries.fault(f"It needs the variable {names}. Set that in the environment that Stretto runs in.")
        server.policy = entries.validate(filled)
        server.config = entries.for_transport(server.policy)
        if is_remote := server.policy.type in _REMOTE:
            entries.check_address(server.config)
        folder = None if is_remote or Path(str(server.config.get("cwd", ""))).is_absolute() else str(place.folder)
        server.identity = json.dumps([name, str(path), folder, server.config], sort_keys=True)
    except StrettoError as error:
        server.fault = server.refusal(error.message).message
    except RecursionError:
        server.fault = server.refusal("It is nested too deeply.").message
    server.variables = filler.read
    return server


def filler_for(place: Place) -> Filler:
    folder = str(place.folder)
    pack = {"run.pack": str(place.pack_dir)} if place.pack_dir else {}
    return Filler({"run.dir": folder, "workspaceFolder": folder, "run.python": sys.executable, **pack})
