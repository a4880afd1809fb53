"""The core's scheduler, which does pending work on threads of this process."""

import math
import platform
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from stretto_hookspecs import Drive, Lease, Outlook, Scheduler, StrettoError, describe_error

from ..machine.project import Project
from . import leases
from .agents import AgentJob
from .backlog import ProjectBacklog
from .context import Services
from .effects import EffectJob
from .jobs import BaseJob, log_lost_result

_POLL_SECONDS = 0.2
# The polling interval while a driven run is idle. A commit wakes the scheduler sooner.
_IDLE_SECONDS = 30
_MOST_EFFECTS = 32
# A cancelled job gets this long to end its processes before anything new starts beside it.
_ENDING_SECONDS = 3


@dataclass
class _Driven:
    drive: Drive
    problems: Sequence[str] = ()
    #: The project's head when nothing was left to do, or None while there is.
    idle_at: bytes | None = None


@dataclass
class _Work:
    """What is going on in one project. That project's lock guards it."""

    jobs: dict[str, BaseJob] = field(default_factory=dict)
    driven: dict[str, _Driven] = field(default_factory=dict)
    renewed_at: float = 0
    fault: StrettoError | None = None


class LocalScheduler(Scheduler):
    def __init__(self, services: Services, runs_effects: Callable[[], bool]) -> None:
        self._services, self._ledger, self._runs_effects = services, services.ledger, runs_effects
        self._projects: dict[str, _Work] = {}
        self._job_ended = threading.Condition()
        self._is_closed = False

    def look(self, project: str) -> float:
        work = self._projects.setdefault(project, _Work())
        try:
            return self._step(project, work, None)[0]
        except Exception as error:
            work.fault = error if isinstance(error, StrettoError) else StrettoError("internal", describe_error(error))
            raise

    def start_driving(self, project: str, context: str, drive: Drive) -> None:
        work = self._projects.setdefault(project, _Work())
        if context in work.driven:
            raise StrettoError("already_driven", f"This engine is already driving {context}. Stop that first.")
        work.driven[context] = _Driven(replace(drive, refused=set()))

    def stop_driving(self, project: str, context: str) -> None:
        with self._ledger.lock_of(project):
            work = self._projects.get(project, _Work())
            work.driven.pop(context, None)
            agents = [job for job in work.jobs.values() if isinstance(job, AgentJob) and job.context == context]
        self._end(agents)

    def outlook(self, project: str, context: str) -> Outlook:
        work = self._projects.get(project, _Work())
        if (driven := work.driven.get(context)) is None:
            return Outlook(drive=None, idle=all(job.context != context for job in list(work.jobs.values())))
        is_idle = driven.idle_at is not None and driven.idle_at == self._ledger.head(project)
        if work.fault and not is_idle:
            raise work.fault
        return Outlook(drive=driven.drive, idle=is_idle, problems=driven.problems)

    def worker(self, queues: Sequence[str], jobs: int) -> AbstractContextManager[object]:
        raise StrettoError("no_executor", "Only an engine with an executor can be a worker.")

    def close(self) -> None:
        self._is_closed = True
        jobs: list[BaseJob] = []
        for project, work in list(self._projects.items()):
            with self._ledger.lock_of(project):
                jobs += work.jobs.values()
        self._end(jobs)

    def _end(self, jobs: Sequence[BaseJob]) -> None:
        for job in jobs:
            job.cancel()

        def have_ended() -> bool:
            return all(self._projects[job.project].jobs.get(job.id) is not job for job in jobs)

        with self._job_ended:
            self._job_ended.wait_for(have_ended, 2 * _ENDING_SECONDS)

    def _work_through(self, job: BaseJob | None) -> None:
        """A thread goes on with work that follows from its job, so a chain of tasks takes one thread."""
        while job:
            job.perform()
            ended, work = job, self._projects[job.project]
            # In one step, or another thread could find the job without its lease and take it for lost.
            with self._ledger.lock_of(job.project):
                try:
                    job = self._step(job.project, work, ended)[1]
                except Exception as error:
                    job = None
                    log_lost_result(ended.id, error)
                    if work.jobs.get(ended.id) is ended:
                        del work.jobs[ended.id]
            with self._job_ended:
                self._job_ended.notify_all()

    def _step(self, project: str, work: _Work, ended: BaseJob | None) -> tuple[float, BaseJob | None]:
        """One transaction: take in a result, keep the leases, and claim what can start.

        Returns the seconds until the next step is due, and a job for the thread of the one that has `ended`.
        """
        with self._ledger.lock_of(project):
            with self._ledger.transaction(project) as tx:
                backlog = ProjectBacklog(self._services, tx)
                if ended:
                    self._take_in(work, ended)
                self._keep_leases(backlog, work, ended)
                new, busy = ([], set()) if self._is_closed else self._claim(backlog, work, ended)
                is_ticking = backlog.leases or backlog.next_deadline is not None
            if ended:
                del work.jobs[ended.id]
            work.jobs.update((job.id, job) for job in new)
            own = new.pop() if ended and new else None
            for job in new:
                threading.Thread(target=self._work_through, args=(job,), name=f"stretto-{job.id}", daemon=True).start()
            busy.update(job.context for job in work.jobs.values() if job.cancelled_at is None)
            for context, driven in list(work.driven.items()):
                driven.idle_at = None if context in busy else tx.head
                if driven.drive.is_detached and _is_over(tx.project, context):
                    del work.driven[context]
            work.fault = None
            return _POLL_SECONDS if is_ticking or work.jobs else _IDLE_SECONDS if work.driven else math.inf, own

    def _take_in(self, work: _Work, job: BaseJob) -> None:
        job.hand_in()
        if isinstance(job, AgentJob) and (driven := work.driven.get(job.context)):
            if job.parked:
                driven.drive.parked[job.id] = job.parked
            elif job.awaits_person and driven.drive.refused is not None:
                driven.drive.refused.add(job.id)

    def _keep_leases(self, backlog: ProjectBacklog, work: _Work, ended: BaseJob | None) -> None:
        """Renew ours, and clear away those of the dead."""
        must_renew = time.monotonic() - work.renewed_at > leases.RENEW_SECONDS
        work.renewed_at = time.monotonic() if must_renew else work.renewed_at
        ours = set()
        for job in (job for job in work.jobs.values() if job is not ended):
            if job.id not in backlog.leases or backlog.leases[job.id].holder != job.token:
                job.cancel()
                continue
            ours.add(job.id)
            if must_renew:
                _lease(backlog, job)
            job.supervise()
        for id in backlog.expire():
            if id not in ours:
                leases.end_programs(backlog.leases[id])
                backlog.release(id)

    def _claim(self, backlog: ProjectBacklog, work: _Work, ended: BaseJob | None) -> tuple[list[BaseJob], set[str]]:
        """The jobs to start, and the runs that have work going on or to come."""
        running = {id: job for id, job in work.jobs.items() if job is not ended}
        cancelled = {id: job.cancelled_at for id, job in running.items() if job.cancelled_at}
        if any(time.monotonic() - at < _ENDING_SECONDS for at in cancelled.values()):
            return [], set(backlog.contexts)
        new: list[BaseJob] = []
        busy: set[str] = set()
        for context in backlog.contexts:
            driven = work.driven.get(context)
            if not (driven or self._runs_effects()):
                continue
            drive, effects = (
                driven.drive if driven else None,
                sum(isinstance(job, EffectJob) for job in (*running.values(), *new)),
            )
            plan = backlog.plan(context, drive, max(0, _MOST_EFFECTS - effects), cancelled)
            if driven:
                driven.problems = plan.problems
            if plan.is_busy:
                busy.add(context)
            for pending in (pending for pending in plan.pending if pending.id not in running):
                job = backlog.claim(pending.id, context, drive)
                assert not isinstance(job, str), "the planner has bound its role already"
                _lease(backlog, job)
                new.append(job)
        return new, busy


def _is_over(project: Project, context: str) -> bool:
    """Whether the run has ended for good. A failed run has not, since it can be retried."""
    run = project.runs.get(context)
    return not (project.registered and run and (run.is_open or run.root.status == "failed"))


def _lease(backlog: ProjectBacklog, job: BaseJob) -> None:
    backlog.hold(job.id, Lease(job.token, backlog.now + leases.LIFETIME_MS, job.processes, platform.node()))
