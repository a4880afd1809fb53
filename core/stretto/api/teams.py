"""A team in a few lines: members, a pattern, and a run."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from stretto_hookspecs import StrettoError, name_fault, quoted

from ..common.hashing import digest
from .roles import Player

if TYPE_CHECKING:
    from stretto_hookspecs import Host

    from ..operations.status import Status
    from .project import Project

_NODE, _RESULT = "team", "result"


class Team:
    """Get one from `Project.team`. It writes a pack of one pattern, so its run is as durable as any other."""

    def __init__(self, engine: Host, project: Project) -> None:
        self._engine, self._project = engine, project
        self._players: dict[str, Player] = {}
        self._prompts: dict[str, dict[str, Any]] = {}
        self._members: list[dict[str, Any]] = []
        self._node: dict[str, Any] = {"type": "fanout"}

    def member(
        self, name: str, player: Player, prompt: str = "", *, weight: float = 1, capabilities: Sequence[str] = ()
    ) -> Self:
        self.role(name, player, prompt, capabilities=capabilities)
        self._members.append({"role": name, "weight": weight})
        return self

    def role(self, name: str, player: Player, prompt: str = "", *, capabilities: Sequence[str] = ()) -> Self:
        """Add a role that is not a member, for the pattern to name: a supervisor, a judge or a reducer."""
        if fault := name_fault(name) or (name.casefold() in map(str.casefold, self._players) and "the team has one"):
            raise StrettoError("invalid_arguments", f"{quoted(name)} cannot name a role: {fault}.")
        self._players[name] = player
        self._prompts[name] = {"prompt": prompt, "capabilities": [{"id": id} for id in capabilities], "writes": None}
        return self

    def pattern(self, name: str, **keys: Any) -> Self:
        """The keys are those of its node in a pack. The default is `fanout`."""
        self._node = {"type": name, **keys}
        return self

    def run(self, request: str | None = None, *, jobs: int = 32, budget: float | None = None) -> Any:
        """Run it on a request, or with none carry on with the active run, and return the pattern's result.

        It raises StrettoError with the code `team_failed`, or `team_waiting` if a person must act first.
        """
        if request is not None:
            self._project.start(request, workflow=self._offer_pack())
        return self._result(self._project.run(roles=self._players, jobs=jobs, budget=budget))

    async def run_async(self, request: str | None = None, *, jobs: int = 32, budget: float | None = None) -> Any:
        """As `run`. Members that are coroutines run on this loop."""
        from asyncio import to_thread

        from .asynchronous import AsyncProject

        project = AsyncProject(self._project)
        if request is not None:
            await project.start(request, workflow=await to_thread(self._offer_pack))
        return await to_thread(self._result, await project.run(roles=self._players, jobs=jobs, budget=budget))

    def _offer_pack(self) -> str:
        listed = {} if "capability" in self._node else {"members": self._members}
        root = {"id": _NODE, **listed, **self._node, "outputs": [_RESULT]}
        definition = {"root": root}
        name = f"team-{digest(json.dumps([definition, self._prompts]))[:12]}"
        return self._engine.define_pack(name, definition, self._prompts)

    def _result(self, status: Status) -> Any:
        if status["status"] != "completed":
            cause = status["nextAction"]["instructions"]
            raise StrettoError("team_waiting" if status["status"] == "active" else "team_failed", cause)
        read = self._project.read(_RESULT, context=status["context"])
        return json.loads(read["content"]) if read["format"] == "json" else read["content"]
