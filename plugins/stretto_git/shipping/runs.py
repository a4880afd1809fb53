"""What shipping needs to know of a run. Its log has that, and what was shipped of it so far."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from stretto_hookspecs import Call, Caller, Host, StrettoError, WorkspaceRequest

Json = dict[str, Any]


def _events(host: Host, caller: Caller, project: str, context: str | None) -> Iterator[Json]:
    after, head = 0, 1
    while after < head:
        query = {"project_name": project, "context": context, "after": after, "limit": 10_000}
        page = host.call("event_list", query, caller=caller, paged=False)
        yield from page["events"]
        after, head = page["after"], page["head"]


def status_of(host: Host, caller: Caller, project: str, context: str | None) -> Json:
    def of(run: str | None) -> Json:
        query = {"project_name": project, "context": run}
        return host.call("project_status", query, caller=caller, paged=False)

    status = of(context)
    # From the project's folder, a run that is open in some worktree would hide the one that has just completed.
    is_here = caller.folder and Path(caller.folder).is_relative_to(status["dir"])
    if context or is_here or status.get("status") != "active":
        return status
    ended = [event for event in _events(host, caller, status["project"], None) if event["type"] == "run.ended"]
    last = of(ended[-1]["context"]) if ended else status
    return last if last["status"] == "completed" and last["dir"] != status["dir"] else status


def other_unshipped(host: Host, caller: Caller, project: str, context: str) -> list[Json]:
    """The status of each."""
    runs = host.call("ship_list", {"project_name": project}, caller=caller, paged=False)["runs"]
    return [status_of(host, caller, project, run["context"]) for run in runs if run["context"] != context]


class CompletedRun:
    def __init__(self, call: Call, project: str, context: str | None) -> None:
        self.call = call
        self.status = status = status_of(call.host, call.caller, project, context)
        self.project: str = status["project"]
        if not status.get("context"):
            raise StrettoError("no_run", f'"{self.project}" has no run to ship. Start one with `stretto start`.')
        self.context: str = status["context"]
        if status["status"] != "completed":
            state = {"failed": "has failed", "cancelled": "was aborted"}.get(status["status"], "is still open")
            message = f"{self.context} {state}, and only a completed run ships. Finish it, or choose another run."
            raise StrettoError("not_completed", message, {"options": ["context"]})
        with call.view(self.project) as view:
            run = view.run(self.context)
            self.workspace, self.folder, self.source = run.workspace, run.folder, run.source
        self.events = list(_events(call.host, call.caller, self.project, self.context))
        self.start = self.last("run.started")
        self.end = self.last("run.ended")
        #: The project's folder, if the run has one of its own.
        self.origin: str | None = self.start["data"].get("origin")
        self.verified_tree: str | None = status["verifiedTree"]

    def ask(self, operation: str, **arguments: Any) -> Json:
        arguments |= {"project_name": self.project, "context": self.context}
        return self.call.host.call(operation, arguments, caller=self.call.caller, paged=False)

    def shares_folder(self) -> bool:
        """Asked anew each time, since a run may start there while this one is checked or pushed."""
        with self.call.view(self.project) as view:
            return self.folder in view.open_runs.values()

    def last(self, type: str) -> Json:
        return next(event for event in reversed(self.events) if event["type"] == type)

    def recorded(self, type: str) -> list[Json]:
        """Since the run last completed: a rewind makes it another change."""
        return [event["data"] for event in self.events if event["type"] == type and event["seq"] > self.end["seq"]]

    def superseded_commits(self) -> set[str]:
        """Those that it was shipped as before a rewind."""
        earlier = (event for event in self.events if event["seq"] < self.end["seq"])
        return {event["data"]["commit"] for event in earlier if event["type"] == "git/shipped"}

    def record(self, type: str, data: Mapping[str, Any]) -> None:
        if self.recorded(type)[-1:] != [data]:
            self.call.host.record(self.project, type, data, context=self.context, caller=self.call.caller)
            self.events.append({"type": type, "data": dict(data), "seq": self.end["seq"] + 1})

    @property
    def request(self) -> WorkspaceRequest:
        return WorkspaceRequest(self.source, self.call.data_dir, self.project, self.context, origin=self.origin)

    def final_snapshot(self) -> tuple[str, Mapping[str, str]] | None:
        """Its label and its files. A run with no last checks ends as its last task left it."""
        tasks = (event["data"] for event in reversed(self.events) if event["type"] == "dispatch.ended")
        for label in ("end", *(task["dispatch"] for task in tasks if task["status"] == "completed")):
            if (files := self.workspace.kept(label)) is not None:
                return label, files
        return None

    def passing_checks(self) -> list[tuple[Json, Json]]:
        """Those that passed on the verified tree: the parameters and the evidence of each."""
        asked, found = {}, {}
        for event in self.events:
            data = event["data"]
            if event["type"] == "effect.requested" and data["kind"] == "check":
                if not ("negated" in data or "momentary" in data):
                    asked[data["effect"]] = data
            elif event["type"] == "effect.finished" and (check := asked.get(data["effect"])):
                found[json.dumps([check["provider"], check["params"]])] = check["params"], data
        return [
            (params, result["evidence"])
            for params, result in found.values()
            if result["tree"] == self.verified_tree and result["status"] in ("met", "ask")
        ]

    def commands(self) -> Mapping[str, Json]:
        """The project's, as the person has confirmed them."""
        query = {"project_name": self.project}
        return dict(
            self.call.host.call("config_get", query, caller=self.call.caller, paged=False)["inForce"]["commands"]
        )

    def receipt(self, format: str, tree: str | None = None) -> str | None:
        if "receipt_get" not in self.call.host.operations:
            return None
        return str(self.ask("receipt_get", format=format, tree=tree)["content"])

    @property
    def receipt_path(self) -> str:
        """Everybody's first run is iter-1, so the name has a part of the hash of its start."""
        return f".stretto/receipts/{self.start['at'][:10]}-{self.context}-{self.start['hash'][:6]}.receipt.json"

    @property
    def home(self) -> Path | None:
        """A folder of the repository that is still there."""
        return next((Path(path) for path in (self.folder, self.origin) if path and Path(path).is_dir()), None)
