"""An assistant's session as one event finds it: the run that it has joined, and who is acting."""

from __future__ import annotations

import os
import re
import sys
from hashlib import blake2s

from . import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stretto import Engine

    from . import Json

ROLE_PREFIX = "stretto-"
_GONE = ("unknown_project", "unknown_context", "no_run", "invalid_arguments")


def can_have_subagent(role: str) -> bool:
    return bool(re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,55}", role))


class Session:
    def __init__(self, client: str, data_dir: str, worker: tuple[str, ...], event: Json) -> None:
        marks = tuple(os.environ.get(name, "") for name in ("STRETTO_PROJECT", "STRETTO_DISPATCH"))
        if not worker and all(marks):
            # The user's own hooks run in a launched worker too, and must not take it for a coordinator.
            worker, data_dir = marks, os.environ.get("STRETTO_DATA_DIR") or data_dir
        self.client = client
        self.data_dir = data_dir
        #: The project and the dispatch; empty unless Stretto launched this session.
        self.worker = worker
        self.event = event
        self.is_subagent = bool(event.get("agent_id"))
        self._folder = os.path.join(data_dir, ".guard")
        self._engine: Engine | None = None
        self._policy: Json | None = None
        self._has_asked = False

    def _file(self, kind: str, *more: str) -> str:
        # Clients choose the id, so only its hash goes into a path.
        key = ascii((self.client, self.event.get("session_id"), *more)).encode()
        return os.path.join(self._folder, "sessions", f"{blake2s(key, digest_size=16).hexdigest()}.{kind}")

    @property
    def _policy_file(self) -> str:
        return self._file("policy", *self.worker)

    @property
    def _id_file(self) -> str:
        """By this, moved.sh knows a joined session without Python."""
        return self._file(f"{self.client}.id")

    @property
    def is_guarded(self) -> bool:
        return bool(self.worker) or os.path.exists(self._policy_file)

    @property
    def can_join(self) -> bool:
        """A launched session stays one, even to a hook that was not told so."""
        if os.environ.get("STRETTO_URL"):
            return False  # Its runs are on a team's server, and a namesake in the local store is another project.
        return bool(self.event.get("session_id")) and not (self.worker or os.path.exists(self._file("launched")))

    def note_firing(self) -> None:
        try:
            if self.worker:
                files.touch(os.path.join(self._folder, "workers", *self.worker))
                files.touch(self._file("launched"))
            files.touch(os.path.join(self._folder, "fired", self.client))
        except OSError:
            pass  # A data folder that cannot be written is no reason to stop an assistant.

    @property
    def engine(self) -> Engine:
        if self._engine is None:
            if sys.flags.no_site:
                import site

                site.main()
            from stretto import Engine

            self._engine = Engine(self.data_dir, effects=False)
        return self._engine

    @property
    def is_fresh(self) -> bool:
        """Whether the policy has just come from the engine, and not from the cache."""
        return self._engine is not None or self._has_asked

    @property
    def is_served(self) -> bool:
        """Whether it reaches its dispatch through the process that launched it."""
        return bool(self.worker) and os.environ.get("STRETTO_TOKEN", "").startswith("dispatch_")

    def ask(self, operation: str, arguments: Json) -> Json | None:
        from .launcher import ask_launcher

        self._has_asked = True
        return ask_launcher(operation, arguments)

    def close(self) -> None:
        if self._engine:
            self._engine.close()

    @property
    def policy(self) -> Json:
        """The `run_policy` of the run that it has joined; empty if there is none."""
        if self._policy is None:
            self._policy = files.read(self._policy_file)
            if self.worker and not self._policy:
                self.refresh()
        return self._policy

    @property
    def place(self) -> Json:
        """The arguments that name its run."""
        return {"project_name": self.policy["project"], "context": self.policy["context"]}

    def join(self, project: str, context: str | None) -> None:
        """Join that run if it is open, or else leave it."""
        policy = self._open_policy({"project_name": project, "context": context})
        if policy:
            self._keep(policy)
        elif self.is_guarded:
            self.refresh()

    def refresh(self) -> bool:
        """Bring the policy up to date. False if the run has ended, and the session has therefore left it."""
        if self.is_served:
            policy = self.ask("run_policy", {"project_name": self.worker[0]})
            # The rules outlast the dispatch, so that an agent that has reported cannot go on working.
            self._keep(policy or {**self._last_policy(), "running": []})
        elif self.worker:
            engine = self.engine
            from stretto import Caller

            caller = Caller.worker(*self.worker)
            self._keep(engine.call("run_policy", {"project_name": self.worker[0]}, caller=caller, paged=False))
        elif policy := self.policy and self._open_policy(self.place):
            self._keep(policy)
        else:
            self._policy = {}
            files.remove(self._policy_file)
            files.remove(self._file("shown"))
            files.remove(self._id_file)
        return bool(self._policy)

    def _last_policy(self) -> Json:
        if policy := files.read(self._policy_file):
            return policy
        raise RuntimeError(f"{self.worker[1]} has ended")

    def _open_policy(self, place: Json) -> Json:
        engine = self.engine
        from stretto import StrettoError

        try:
            policy = engine.call("run_policy", place, paged=False)
        except StrettoError as error:
            if error.code in _GONE:
                return {}
            raise
        return policy if policy["status"] == "active" else {}

    def _keep(self, policy: Json) -> None:
        if not os.path.exists(self._policy_file):
            for folder in ("sessions", "workers"):
                files.remove_old(os.path.join(self._folder, folder))
        if not self.worker:
            files.write(self._id_file, self.event.get("session_id"))
        files.write(self._policy_file, policy)
        self._policy = policy

    @property
    def dispatch(self) -> Json | None:
        """A worker's dispatch, while it is open."""
        return next((entry for entry in self.policy["running"] if (entry["dispatchId"],) == self.worker[1:]), None)

    @property
    def role(self) -> str | None:
        """None for the main thread of a pack that has no coordinator, and for a worker whose dispatch has ended."""
        if self.worker:
            return self.dispatch["role"] if self.dispatch else None
        kind = str(self.event.get("agent_type"))
        named = (name for name in (kind.removeprefix(ROLE_PREFIX), kind) if name in self.policy["roles"])
        # The coordinator has to play a role whose id cannot name a subagent.
        played = (entry["role"] for entry in self.policy["running"] if not can_have_subagent(entry["role"]))
        return next(named, None) or next(played, self.policy["coordinator"])

    @property
    def guards(self) -> list[Json]:
        """The rules from plugins that bind its role."""
        return [guard for guard in self.policy["guards"] if guard["roles"] is None or self.role in guard["roles"]]

    @property
    def shown(self) -> Json:
        """The `reviews` and `requests` of its run that the main thread was last told of, and on which `turn`."""
        shown = files.read(self._file("shown"))
        return shown if shown.get("place") == self.place else {"reviews": [], "requests": [], "turn": None}

    def note_shown(self, next_action: Json, turn: str | None = None) -> None:
        waiting = {key: next_action.get(key, []) for key in ("reviews", "requests")}
        files.write(self._file("shown"), {"place": self.place, "turn": turn, **waiting})
