"""An assistant's session as one event finds it: the runs that it has joined, and who is acting."""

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


def name_of(run: Json) -> list[str]:
    return [run["project"], run["context"]]


def place_of(run: Json) -> Json:
    """The arguments that name a run."""
    return {"project_name": run["project"], "context": run["context"]}


def _hash(*key: object) -> str:
    """Clients and users choose the ids, so only their hash goes into a path."""
    return blake2s(ascii(key).encode(), digest_size=16).hexdigest()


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
        #: The run by whose policy the call is judged, where that is not the acting thread's own.
        self.focus: list[str] | None = None
        self._folder = os.path.join(data_dir, ".guard")
        self._own_folder = os.path.join(self._folder, "sessions", _hash(client, event.get("session_id")))
        self._engine: Engine | None = None
        self._runs: list[Json] | None = None
        self._threads: dict[bool, Json] = {}
        #: Whether the policies have just come from the engine, and not from the cache.
        self.is_up_to_date = False

    def file(self, kind: str, *key: object) -> str:
        """Subagents' hooks run side by side, so each fact has a file of its own."""
        return os.path.join(self._own_folder, f"{_hash(*key)}.{kind}")

    def files_of(self, kind: str) -> list[str]:
        try:
            names = sorted(os.listdir(self._own_folder))
        except OSError:
            return []
        return [os.path.join(self._own_folder, name) for name in names if name.endswith(f".{kind}")]

    def has(self, kind: str, *key: object) -> bool:
        return os.path.exists(self.file(kind, *key))

    @property
    def _id_file(self) -> str:
        """By this, moved.sh knows a joined session without Python."""
        return f"{self._own_folder}.{self.client}.id"

    @property
    def is_guarded(self) -> bool:
        return bool(self.worker or self.files_of("policy") or os.path.exists(self._unmigrated_file))

    @property
    def _unmigrated_file(self) -> str:
        """Where Stretto 0.1 stored the run that the session had joined."""
        return f"{self._own_folder}.policy"

    def migrate(self) -> None:
        """A session that is resumed after an upgrade stays in its run."""
        if stored := files.read(self._unmigrated_file):
            if self.join(stored["project"], stored["context"]):
                files.write(self._thread_file(False), {"run": name_of(stored)})
            files.remove(self._unmigrated_file)

    @property
    def can_join(self) -> bool:
        """A launched session stays one, even to a hook that was not told so."""
        if os.environ.get("STRETTO_URL"):
            return False  # Its runs are on a team's server, and a namesake in the local store is another project.
        return bool(self.event.get("session_id")) and not (self.worker or self.has("launched"))

    def note_firing(self) -> None:
        try:
            if self.worker:
                files.touch(os.path.join(self._folder, "workers", *self.worker))
                files.touch(self.file("launched"))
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

    def look_up(self, operation: str, arguments: Json, folder: str | None = None) -> Json:
        """The engine's whole reply to an agent in that folder; empty if the project, run or dispatch is not there."""
        engine = self.engine
        from stretto import Caller, StrettoError

        try:
            return engine.call(operation, arguments, caller=Caller(folder=folder), paged=False)
        except StrettoError as error:
            if error.code in (*_GONE, "unknown_dispatch", "dispatch_ended"):
                return {}
            raise

    @property
    def is_served(self) -> bool:
        """Whether it reaches its dispatch through the process that launched it."""
        return bool(self.worker) and os.environ.get("STRETTO_TOKEN", "").startswith("dispatch_")

    def close(self) -> None:
        if self._engine:
            self._engine.close()

    @property
    def runs(self) -> list[Json]:
        """The `run_policy` of each run that it has joined."""
        if self._runs is None:
            paths = [self.file("worker", *self.worker)] if self.worker else self.files_of("policy")
            self._runs = sorted(filter(None, map(files.read, paths)), key=name_of)
            if self.worker and not self._runs:
                self.refresh()
        return self._runs

    @property
    def policy(self) -> Json:
        """That of the run in focus, or else of the run that the acting thread works for; empty if there is none."""
        if len(runs := self.runs) < 2:
            return runs[0] if runs else {}
        own, main = self.thread["run"], self.main_thread["run"]

        def rank(run: Json) -> tuple[bool, ...]:
            name = name_of(run)
            return name == self.focus, bool(self.task_in(run)), name == own, name == main, self.concerns(run)

        return max(runs, key=rank)

    def join(self, project: str, context: str | None, folder: str | None = None) -> Json:
        """Join that run if it is open, or else leave it. Without a context it is the run that the folder means."""
        arguments = {"project_name": project, "context": context}
        policy = self.look_up("run_policy", arguments, folder)
        self._runs = None
        for path in self.files_of("policy"):
            try:
                files.read(path)
            except (ValueError, TypeError):
                files.remove(path)  # A damaged file would deny every call.
        if policy and policy["status"] == "active":
            files.write(self._id_file, self.event.get("session_id"))
            self._keep(self.file("policy", *name_of(policy)), policy)
            # Another hook may have kept a newer one meanwhile, which this has just replaced.
            is_latest = self.look_up("run_policy", arguments, folder) == policy
            return policy if is_latest else self.join(project, context, folder)
        files.remove(self.file("policy", policy.get("project", project), policy.get("context", context)))
        if not self.is_guarded:
            files.remove(self._id_file)
        return {}

    def refresh(self) -> bool:
        """Bring the policies up to date. False if every run has ended, and the session has therefore left them."""
        if self.worker:
            self._runs = []
            while self._runs != [policy := self._workers_policy()]:  # Until it has stood, as in `join`.
                self._runs = [policy]
                self._keep(self.file("worker", *self.worker), policy)
        else:
            for run in self.runs:
                self.join(run["project"], run["context"])
        self.is_up_to_date = True
        return bool(self.runs)

    def _workers_policy(self) -> Json:
        arguments = {"project_name": self.worker[0]}
        if not self.is_served:
            engine = self.engine
            from stretto import Caller

            return engine.call("run_policy", arguments, caller=Caller.worker(*self.worker), paged=False)
        from .launcher import ask_launcher

        if policy := ask_launcher("run_policy", arguments):
            return policy
        # The rules outlast the dispatch, so that an agent that has reported cannot go on working.
        if policy := files.read(self.file("worker", *self.worker)):
            return {**policy, "running": []}
        raise RuntimeError(f"{self.worker[1]} has ended")

    def _keep(self, path: str, policy: Json) -> None:
        if not os.path.exists(path):
            for folder in ("sessions", "workers"):
                files.remove_old(os.path.join(self._folder, folder))
        files.write(path, policy)

    def _thread_file(self, is_subagent: bool) -> str:
        return self.file("thread", self.event["agent_id"] if is_subagent else None)

    def _thread(self, is_subagent: bool) -> Json:
        if is_subagent not in self._threads:
            self._threads[is_subagent] = {"run": None, "taken": [], **files.read(self._thread_file(is_subagent))}
        return self._threads[is_subagent]

    @property
    def thread(self) -> Json:
        """Of the acting thread: the `run` of its last call, and the dispatches that it has `taken`, oldest first."""
        return self._thread(self.is_subagent)

    @property
    def main_thread(self) -> Json:
        return self._thread(False)

    def note_in_thread(self, **facts: object) -> None:
        if any(self.thread[key] != value for key, value in facts.items()):
            self.thread.update(facts)
            files.write(self._thread_file(self.is_subagent), self.thread)

    def concerns(self, run: Json) -> bool:
        """False for a run that it has only looked at, and has moved on from."""
        name = name_of(run)
        return bool(self.worker) or name in (self.thread["run"], self.main_thread["run"]) or self.has("worked", *name)

    def task_in(self, run: Json) -> Json | None:
        """The open dispatch that the acting thread took up last. A subagent that took none helps with its parent's."""
        running = {entry["dispatchId"]: entry for entry in run["running"]}
        if self.worker:
            return running.get(self.worker[1])
        taken = self.thread["taken"] or self.main_thread["taken"]
        ids = (task["dispatchId"] for task in reversed(taken) if task["run"] == name_of(run))
        return next((running[id] for id in ids if id in running), None)

    @property
    def dispatch(self) -> Json | None:
        return self.task_in(self.policy)

    @property
    def named_role(self) -> str | None:
        """The role that a subagent has by its name."""
        kind = str(self.event.get("agent_type"))
        return next((name for name in (kind.removeprefix(ROLE_PREFIX), kind) if name in self.policy["roles"]), None)

    @property
    def has_task(self) -> bool:
        return bool(self.dispatch or (self.named_role and not self.worker))

    @property
    def role(self) -> str | None:
        """None between tasks in a pack that has no coordinator, and for a worker whose dispatch has ended."""
        played: str | None = dispatch["role"] if (dispatch := self.dispatch) else None
        return played if self.worker else self.named_role or played or self.policy["coordinator"]

    @property
    def guards(self) -> list[Json]:
        """The rules from plugins that bind its role."""
        return [guard for guard in self.policy["guards"] if guard["roles"] is None or self.role in guard["roles"]]
