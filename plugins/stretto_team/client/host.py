"""A Host whose operations are a team's server's. The plugins are this machine's, and its store stays shut."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, create_model

from stretto_hookspecs import Caller, Driver, Host, Operation, StrettoError, is_url, shell_owner

from . import clones
from .connection import Connection

Json = dict[str, Any]

_POLL_SECONDS = 0.5
_OUTAGE_SECONDS = 60
_OUTAGES = ("server_unavailable", "store_unavailable", "store_busy", "busy", "closed", "rate_limited")
#: What a Host has that does not depend on its store.
_OF_THIS_MACHINE = (
    *("data_dir", "commands", "transports", "adapters", "checks", "lights", "patterns", "tools", "models", "routes"),
    *("providers", "provided_by", "on_close"),
)


def not_remote(what: str, url: str) -> StrettoError:
    return StrettoError(
        "not_remote",
        f"{what} cannot be used through a team's server ({url}). Unset STRETTO_URL to use this machine's own data, or "
        "the store that STRETTO_STORE names.",
    )


class RemoteHost:
    def __init__(self, local: Host, url: str) -> None:
        self._local = local
        self._server = Connection(url)
        self.url = self._server.url
        self.operations = _Operations(local.operations, self._server)
        self._is_driving = False
        local.on_close(self._server.close)

    def __getattr__(self, name: str) -> Any:
        if name in _OF_THIS_MACHINE:
            return getattr(self._local, name)
        if hasattr(Host, name):
            raise not_remote(f"This command needs the engine's `{name}`, which", self.url)
        raise AttributeError(name)

    @cached_property
    def _team(self) -> Json:
        return self._server.ask("api/team_info", {"kind": "person"}, {})

    @property
    def executor(self) -> str | None:
        name: str | None = self._team["executor"]
        return name

    def start_effects(self) -> None:
        """The server queues them."""

    def call(
        self,
        operation: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        caller: Caller | None = None,
        paged: bool = True,
    ) -> Json:
        given = dict(arguments or {})
        if _is_about_this_machine(operation, given):
            return self._local.call(operation, given, caller=caller, paged=paged)
        if operation == "project_init" and isinstance(source := given.get("project_dir"), str):
            given["project_dir"] = source if is_url(source) else clones.remote_of(Path(source)) or source
        claim = _claim(caller or Caller())
        if claim["kind"] == "person":
            self._check_token_for(operation)
        result = self._ask(operation, paged, claim, given)
        # Every plugin's command finds its project by folder, so this clone stands for the project's remote.
        if operation == "project_folders" and (found := clones.project_of(Path.cwd(), result["projects"])):
            result["projects"][found.project] = str(found.folder)
        return result

    def _ask(self, operation: str, paged: bool, claim: Mapping[str, str], arguments: Json) -> Json:
        """A driver that gives up ends its run's agents, so its reads outlast a restart of the server."""
        path = f"api/{quote(operation, safe='')}{'?paged=true' if paged else ''}"
        known = self._local.operations.get(operation)
        deadline = time.monotonic() + (_OUTAGE_SECONDS if self._is_driving and known and known.read_only else 0)
        while True:
            try:
                return self._server.ask(path, claim, arguments)
            except StrettoError as error:
                if error.code not in _OUTAGES or time.monotonic() >= deadline:
                    raise
            time.sleep(_POLL_SECONDS)

    def _check_token_for(self, operation: str) -> None:
        """The server would take a person's command for an agent's wish, and pass it on as a request."""
        known = self._local.operations.get(operation)
        is_persons = operation == "artifact_approve" or (known and known.access == "person")
        if is_persons and self._team["kind"] != "person":
            raise StrettoError(
                "needs_person",
                f"Only a person can do this, and STRETTO_TOKEN is that of the agent {self._team['name']}. Nothing was "
                "changed. Use a person's token.",
            )

    @contextmanager
    def drive(
        self,
        project: str,
        *,
        context: str | None = None,
        agents: Mapping[str, Mapping[str, Any]] | None = None,
        jobs: int = 8,
        budget: float | None = None,
    ) -> Iterator[Driver]:
        if not self.executor:
            raise StrettoError("no_executor", f"{self.url} has no executor. Ask its operator for one, with workers.")
        person, how = Caller.os_user("terminal"), {"agents": agents or {}, "jobs": jobs, "budget": budget}
        started = self.call("run_drive", {"project_name": project, "context": context, **how}, caller=person)
        run = {"project_name": project, "context": started["context"]}
        self._is_driving = True
        try:
            yield _Driver(self, run)
        finally:
            self._is_driving = False
            self.call("run_drive", {**run, "stop": True}, caller=person)


def _is_about_this_machine(operation: str, arguments: Json) -> bool:
    if operation in ("pack_check", "pack_read"):
        pack = str(arguments.get("pack"))
        return Path(pack).name != pack or any(Path(pack).glob("workflow.*")) or Path(pack).is_file()
    return operation in ("pack_schema", "pack_draft") or (operation == "source_hash" and "folder" in arguments)


def _claim(caller: Caller) -> dict[str, str]:
    """In an assistant's shell a person's token gives an agent's rights, but for the answer to the assistant's form."""
    is_person = caller.kind == "person" and (caller.channel == "elicitation" or not shell_owner())
    facts = {
        key: value for key in ("kind", "channel", "session", "project", "dispatch") if (value := getattr(caller, key))
    }
    return {**facts, "kind": "person" if is_person else "agent"}


class _Driver:
    def __init__(self, host: RemoteHost, run: Json) -> None:
        self._host, self._run = host, run
        self._next_look = 0.0
        self.problems: Sequence[str] = []

    def wait(self, timeout: float | None = None) -> bool:
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            time.sleep(max(0, self._next_look - time.monotonic()))
            outlook = self._host.call("run_driver", self._run)
            self.problems, self._next_look = outlook["problems"], time.monotonic() + _POLL_SECONDS
            if outlook["idle"] or self._next_look > deadline:
                return bool(outlook["idle"])


class _Operations(Mapping[str, Operation]):
    """It lists what the server offers. One that is installed here too is looked up without a request."""

    def __init__(self, installed: Mapping[str, Operation], server: Connection) -> None:
        self._installed, self._server = installed, server

    @cached_property
    def _offered(self) -> dict[str, Json]:
        return {entry["name"]: entry for entry in self._server.ask("api", {"kind": "agent"})["operations"]}

    def __getitem__(self, name: str) -> Operation:
        return self._installed.get(name) or _described(self._offered[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._offered)

    def __len__(self) -> int:
        return len(self._offered)


def _described(entry: Json) -> Operation:
    """The server validates its arguments, so its input need only name them and give the schema."""
    schema = entry["inputSchema"]
    is_named = "project_name" in schema.get("properties", ())
    default = ... if "project_name" in schema.get("required", ()) else None
    fields: Json = {"project_name": (str, default)} if is_named else {}
    config = ConfigDict(extra="allow", json_schema_extra=schema)
    model: type[BaseModel] = create_model(entry["name"], __config__=config, **fields)
    facts = {key: entry[key] for key in ("name", "description", "access", "group")}
    return Operation(**facts, input=model, result=dict, handler=_on_server, read_only=entry["readOnly"], shared=True)


def _on_server(call: object, arguments: object) -> Json:
    raise StrettoError("not_remote", "This operation runs on the team's server. Use `host.call`.")
