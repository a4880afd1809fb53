"""One project, through typed methods. Results have the keys of the tools' results, and are never paged."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, cast

from stretto_hookspecs import Caller, StrettoError

from ..common.documents import as_content
from ..operations.artifacts import Content, Written
from ..operations.call import Moved
from ..operations.issues import IssueEntry
from ..operations.people import RequestEntry
from ..operations.runs import Started
from ..operations.status import Status
from ..operations.tasks import Dispatched, Reported
from .driving import Driving
from .roles import Review, Reviewer, Roles, Verdict, finish
from .teams import Team

if TYPE_CHECKING:
    from stretto_hookspecs import Host


class Project:
    """Get one from `Engine.project`. A method with `by` acts as the person of that name; the others, as an agent."""

    def __init__(self, engine: Host, name: str) -> None:
        self._engine = engine
        self.name = name

    def _call(self, operation: str, by: str | None = None, **arguments: Any) -> Any:
        caller = None if by is None else Caller.person(by)
        return self._engine.call(operation, {"project_name": self.name, **arguments}, caller=caller, paged=False)

    def start(
        self,
        request: str = "",
        *,
        workflow: str | None = None,
        worktree: bool = False,
        params: Mapping[str, Any] | None = None,
    ) -> Started:
        arguments: dict[str, Any] = {"workflow": workflow, "worktree": worktree, "params": params or {}}
        return cast(Started, self._call("iteration_start", request=request, **arguments))

    def patch(self, description: str = "", *, issue: str | None = None, worktree: bool = False) -> Started:
        return cast(Started, self._call("patch_start", description=description, issue_id=issue, worktree=worktree))

    def status(self, *, context: str | None = None, wait: float = 0) -> Status:
        return cast(Status, self._call("project_status", context=context, wait=wait))

    def dispatch(self, role: str, node: str | None = None, *, context: str | None = None) -> Dispatched:
        return cast(Dispatched, self._call("role_dispatch", role=role, node_id=node, context=context))

    def report(
        self,
        dispatch: str,
        status: Literal["completed", "failed", "back"] = "completed",
        note: str | None = None,
        *,
        outputs: Mapping[str, object] | None = None,
    ) -> Reported:
        return cast(
            Reported, self._call("dispatch_report", dispatch_id=dispatch, status=status, note=note, outputs=outputs)
        )

    def write(self, artifact: str, content: object, *, step: str | None = None) -> Written:
        """Content that is not text is written as JSON."""
        return cast(Written, self._call("artifact_write", artifact_id=artifact, content=as_content(content), step=step))

    def read(self, artifact: str, *, context: str | None = None, revision: int | None = None) -> Content:
        return cast(Content, self._call("artifact_read", artifact_id=artifact, context=context, revision=revision))

    def create_issue(self, title: str, description: str = "") -> IssueEntry:
        return cast(IssueEntry, self._call("issue_create", title=title, description=description)["issue"])

    def reviews(self, *, context: str | None = None) -> list[Review]:
        try:
            listed = self._call("review_list", context=context)
        except StrettoError as error:
            if error.code == "no_run" and context is None:
                return []
            raise
        return [self._review(listed["context"], entry) for entry in listed["reviews"]]

    def _unasked_review(self, context: str | None, asked: set[tuple[str, int]]) -> Review | None:
        listed = self._call("review_list", context=context)
        for entry in listed["reviews"] if listed["nextAction"]["type"] != "failed" else ():
            if (key := (entry["artifactId"], entry["revision"])) not in asked:
                asked.add(key)
                return self._review(listed["context"], entry)
        return None

    def _review(self, context: str, entry: Mapping[str, Any]) -> Review:
        read = self.read(entry["artifactId"], context=context, revision=entry["revision"])
        return Review(
            context=context,
            artifact=entry["artifactId"],
            revision=entry["revision"],
            format=read["format"],
            content=read["content"],
            amendment=entry["amendment"],
        )

    def judge(self, review: Review, verdict: Verdict) -> Moved:
        """It is refused if the artifact has changed since `review` was read."""
        subject: dict[str, Any] = {
            "context": review.context,
            "artifact_id": review.artifact,
            "revision": review.revision,
        }
        judged = self._call(
            "artifact_approve",
            verdict.by,
            approved=verdict.approved,
            comment=verdict.comment,
            keep=verdict.keep,
            **subject,
        )
        return cast(Moved, judged)

    def requests(self) -> list[RequestEntry]:
        """The questions and confirmations that are waiting for a person."""
        return cast(list[RequestEntry], self._call("request_list")["requests"])

    def answer(self, question: str, answer: str, *, by: str) -> None:
        self._call("question_answer", by, question_id=question, answer=answer)

    def confirm(
        self,
        request: str,
        confirmed: bool = True,
        *,
        by: str,
        comment: str | None = None,
        edited: Mapping[str, Any] | None = None,
    ) -> None:
        """For an approval, `edited` is what is approved in its subject's place."""
        self._call("request_confirm", by, request_id=request, confirmed=confirmed, comment=comment, edited=edited)

    def decide(self, choice: Literal["retry", "skip", "abort"], *, by: str, node: str | None = None) -> Moved:
        return cast(Moved, self._call("run_decide", by, choice=choice, node_id=node))

    def pause(self, *, by: str) -> Moved:
        return cast(Moved, self._call("run_pause", by))

    def resume(self, *, by: str) -> Moved:
        return cast(Moved, self._call("run_resume", by))

    def team(self) -> Team:
        """Build a team: `project.team().member("ann", ann).member("bob", bob).pattern("vote").run("Which?")`."""
        return Team(self._engine, self)

    def run(
        self,
        request: str | None = None,
        *,
        roles: Roles | None = None,
        reviewer: Reviewer | None = None,
        jobs: int = 8,
        budget: float | None = None,
        context: str | None = None,
        wait: bool = False,
    ) -> Status:
        """Drive a run, by default the active one, or with a request a new iteration, until it ends or needs a person.

        `reviewer` is asked once about each revision that needs a verdict. With `wait`, it carries on by itself once a
        person has acted, from any process. If a task cannot be handed to anyone, the run stays open and StrettoError is
        raised with the code `run_parked`.
        """
        driving, woken = Driving(self._engine, self, reviewer is not None, wait), threading.Event()
        try:
            driving.begin(request, context, roles or {}, None, woken.set, jobs=jobs, budget=budget)
            while not isinstance(found := driving.look(), dict):
                if found is None:
                    woken.wait(driving.patience)
                    woken.clear()
                elif reviewer and (verdict := finish(reviewer(found), None, lambda: False)):
                    driving.judge(found, verdict)
            return found
        finally:
            driving.end()
