"""The core's scheduler, which does pending work on threads of this process."""

import math
import platform
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from stretto_hookspecs import Drive, Lease, Outlook, Scheduler, StrettoError, describe_error

from ..machine.project import Project
from ..store.ledger import Transaction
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
# With more open runs than this, a step looks only at those that have changed, and at all when it renews the leases.
_FEW_RUNS = 8
# A cancelled job gets this long to end its processes before anything new starts beside it.
_ENDING_SECONDS = 3


@dataclass
class _Driven:
    drive: Drive
    problems: Sequence[str] = ()
    #: The project's seq when nothing was left to do, or None while there is.
    idle_at: int | None = None
    #: Called when it has come to rest, or has a review waiting; and the state of which it was last told.
    listener: Callable[[], object] | None = None
    told: tuple[int, bool] | None = None


@dataclass
class _Work:
    """What is going on in one project. That project's lock guards it."""

    jobs: dict[str, BaseJob] = field(default_factory=dict)
    driven: dict[str, _Driven] = field(default_factory=dict)
    renewed_at: float = 0
    #: The state, the seq and the head after the last step, and the runs to look at in the next even if unchanged.
    project: Project | None = None
    seq: int = 0
    head: bytes | None = None
    unfinished: set[str] = field(default_factory=set)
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
        work.unfinished.add(context)

    def listen(self, project: str, context: str, listener: Callable[[], object]) -> None:
        self._projects[project].driven[context].listener = listener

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
        is_idle = self._is_idle(project, context, work, driven)
        if work.fault and not is_idle:
            raise work.fault
        return Outlook(drive=driven.drive, idle=is_idle, problems=driven.problems)

    def _is_idle(self, project: str, context: str, work: _Work, driven: _Driven) -> bool:
        if driven.idle_at is None:
            return False
        with self._ledger.lock_of(project):
            if work.head == self._ledger.head(project):
                return driven.idle_at is not None
            with self._ledger.transaction(project) as tx:  # Other runs may be all that has moved.
                return tx.project is work.project and tx.project.last_event_of(context) <= (driven.idle_at or 0)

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
                must_renew = time.monotonic() - work.renewed_at > leases.RENEW_SECONDS
                is_whole = must_renew or tx.project is not work.project or len(tx.project.open_runs) <= _FEW_RUNS
                changed = None if is_whole else _changed(tx.project, work, ended)
                has_lapsed = self._keep_leases(backlog, work, ended, must_renew, changed)
                looked_at = backlog.contexts if is_whole or has_lapsed else _changed(tx.project, work, ended)
                new, busy = ([], set()) if self._is_closed else self._claim(backlog, work, ended, looked_at)
                is_ticking = backlog.leases or backlog.next_deadline is not None
            if ended:
                del work.jobs[ended.id]
            work.jobs.update((job.id, job) for job in new)
            own = new.pop() if ended and new else None
            for job in new:
                threading.Thread(target=self._work_through, args=(job,), name=f"stretto-{job.id}", daemon=True).start()
            busy.update(job.context for job in work.jobs.values() if job.cancelled_at is None)
            for context in list(work.driven) if is_whole else {*looked_at, *tx.project.touched_since(work.seq)}:
                self._note_outlook(tx, work, context, context in busy)
            work.project, work.seq, work.head = tx.project, tx.seq, tx.head
            work.fault = None
            return _POLL_SECONDS if is_ticking or work.jobs else _IDLE_SECONDS if work.driven else math.inf, own

    def _note_outlook(self, tx: Transaction, work: _Work, context: str, is_busy: bool) -> None:
        if (driven := work.driven.get(context)) is None:
            return
        run, state = tx.project.runs.get(context), (tx.project.last_event_of(context), is_busy)
        driven.idle_at = None if is_busy else tx.seq
        if driven.listener and state != driven.told and (not is_busy or (run and run.reviews)):
            driven.told = state
            driven.listener()
        if driven.drive.is_detached and _is_over(tx.project, context):
            del work.driven[context]

    def _take_in(self, work: _Work, job: BaseJob) -> None:
        job.hand_in()
        if isinstance(job, AgentJob) and (driven := work.driven.get(job.context)):
            if job.parked:
                driven.drive.parked[job.id] = job.parked
            elif job.awaits_person and driven.drive.refused is not None:
                driven.drive.refused.add(job.id)

    def _keep_leases(
        self,
        backlog: ProjectBacklog,
        work: _Work,
        ended: BaseJob | None,
        must_renew: bool,
        changed: Collection[str] | None,
    ) -> bool:
        """Renew ours, and clear away those of the dead. Returns whether there were any."""
        work.renewed_at = time.monotonic() if must_renew else work.renewed_at
        ours, held = set(), backlog.leases
        for job in (job for job in work.jobs.values() if job is not ended):
            if job.id not in held or held[job.id].holder != job.token:
                job.cancel()
                continue
            ours.add(job.id)
            if must_renew:
                _lease(backlog, job)
            if changed is None or job.context in changed or job.context not in backlog.open_runs:
                job.supervise()
        lapsed = [id for id in backlog.expire(changed) if id not in ours]
        for id in lapsed:
            leases.end_programs(held[id])
            backlog.release(id)
        return bool(lapsed)

    def _claim(
        self, backlog: ProjectBacklog, work: _Work, ended: BaseJob | None, contexts: Collection[str]
    ) -> tuple[list[BaseJob], set[str]]:
        """The jobs to start, and the runs that have work going on or to come."""
        running = {id: job for id, job in work.jobs.items() if job is not ended}
        cancelled = {id: job.cancelled_at for id, job in running.items() if job.cancelled_at}
        if any(time.monotonic() - at < _ENDING_SECONDS for at in cancelled.values()):
            work.unfinished.update(contexts)
            return [], {context for context in contexts if context in backlog.open_runs}
        new: list[BaseJob] = []
        busy: set[str] = set()
        effects, work.unfinished = sum(isinstance(job, EffectJob) for job in running.values()), set()
        for context in contexts:
            driven = work.driven.get(context)
            if context not in backlog.open_runs or not (driven or self._runs_effects()):
                continue
            drive = driven.drive if driven else None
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
                effects += isinstance(job, EffectJob)
            if backlog.open_runs[context].effects:  # They may be waiting for room.
                work.unfinished.add(context)
        return new, busy


def _changed(project: Project, work: _Work, ended: BaseJob | None) -> Collection[str]:
    return dict.fromkeys([*work.unfinished, *([ended.context] if ended else ()), *project.changed_since(work.seq)])


def _is_over(project: Project, context: str) -> bool:
    """Whether the run has ended for good. A failed run has not, since it can be retried."""
    run = project.runs.get(context)
    return not (project.registered and run and (run.is_open or run.root.status == "failed"))


def _lease(backlog: ProjectBacklog, job: BaseJob) -> None:
    backlog.hold(job.id, Lease(job.token, backlog.now + leases.LIFETIME_MS, job.processes, platform.node()))
