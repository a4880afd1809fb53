"""Drives one run for `run`, in short steps between which its caller holds no thread."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from stretto_hookspecs import StrettoError

from ..operations.status import Status
from ..work.manager import RunDriver
from .roles import FunctionAdapter, Review, Roles, Verdict

if TYPE_CHECKING:
    from stretto_hookspecs import Host

    from .project import Project

_POLL_SECONDS = 0.1
#: A scheduler that tells of changes is still asked this often, since it does not tell of its faults.
_PATIENCE_SECONDS = 5


class Driving:
    def __init__(self, engine: Host, project: Project, has_reviewer: bool, waits: bool) -> None:
        self._engine, self._project, self._has_reviewer, self._waits = engine, project, has_reviewer, waits
        self._asked: set[tuple[str, int]] = set()
        self._stack = ExitStack()
        #: How long to wait for `wake` before looking anyway.
        self.patience = _POLL_SECONDS

    def begin(
        self,
        request: str | None,
        context: str | None,
        roles: Roles,
        loop: asyncio.AbstractEventLoop | None,
        wake: Callable[[], object],
        **limits: Any,
    ) -> None:
        project = self._project
        if request is not None and context is not None:
            raise StrettoError("invalid_arguments", "A request starts a new run. Give it or a context, not both.")
        started = project.status(context=context) if request is None else project.start(request)
        self._context = started["context"]
        agents = {
            role: player
            if isinstance(player, Mapping)
            else {"agent": player if isinstance(player, str) else FunctionAdapter(player, loop)}
            for role, player in roles.items()
        }
        driving = self._engine.drive(project.name, context=self._context, agents=agents, **limits)
        self._driver = self._stack.enter_context(driving)
        if isinstance(self._driver, RunDriver) and self._driver.listen(wake):
            self.patience = _PATIENCE_SECONDS

    def look(self) -> Review | Status | None:
        """A review to ask the reviewer about; or the status, once the run has come to rest; or None until then."""
        was_idle = self._driver.wait(0)
        if self._has_reviewer and (review := self._project._unasked_review(self._context, self._asked)):
            return review
        if not was_idle:
            return None
        status, problems = self._project.status(context=self._context), self._driver.problems
        if status["status"] != "active":
            return status
        if not self._driver.wait(0):  # Looking may have taken in an edit, and so moved the run.
            return None
        if problems:
            raise StrettoError("run_parked", " ".join(problems))
        return None if self._waits else status

    def judge(self, review: Review, verdict: Verdict) -> None:
        try:
            self._project.judge(review, verdict)
        except StrettoError as error:
            if error.code not in ("stale_revision", "no_review", "run_ended"):
                raise

    def end(self) -> None:
        self._stack.close()
