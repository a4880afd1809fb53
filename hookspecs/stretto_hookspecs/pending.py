"""Pending work: the commands, actions and agents that runs are waiting for, and who is doing them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from .records import record

if TYPE_CHECKING:
    from .executors import Executor
    from .operations import Host


@dataclass
class Queued:
    """What a lease knows of work that has been given to an executor."""

    ticket: str
    queue: str
    context: str
    #: That of the attempt that holds it.
    order: int | None = None
    #: Why its agent could not be launched. It is not tried again until the run is driven again.
    parked: str | None = None


@dataclass
class Lease:
    """Says who is doing a piece of work. A result counts only from the job whose token is the holder."""

    #: Empty while the work is only reserved.
    holder: str
    #: In milliseconds since the epoch; None while an executor watches over it.
    expires: int | None
    #: The id and start time of each program that the holder started on `machine`.
    processes: list[tuple[int, float]] = field(default_factory=list)
    machine: str = ""
    queued: Queued | None = None


@dataclass(kw_only=True)
class Drive:
    """How a run's tasks are handed to agents."""

    #: Role, or "*" for any → its `agent`, `with` and `model`.
    agents: Mapping[str, Mapping[str, Any]]
    #: The most agents at once.
    jobs: int
    #: When it began, in milliseconds since the epoch.
    since: int = 0
    #: No caller is there to stop it, so a scheduler that keeps it in memory drops it once the run is over.
    is_detached: bool = False
    #: Dispatch id → why its agent could not be launched. The dispatch stays open, and costs no retry.
    parked: dict[str, str] = field(default_factory=dict)
    #: The dispatches whose refused reports are not to be made again until the person has answered. None means all.
    refused: set[str] | None = None


@dataclass(frozen=True, slots=True)
class Pending:
    #: Of an effect or a dispatch.
    id: str
    context: str
    #: The queue that the pack or the settings name for it.
    queue: str | None


@dataclass(frozen=True, slots=True)
class Plan:
    #: What can start now and has no lease.
    pending: Sequence[Pending]
    #: Why tasks cannot be handed over.
    problems: Sequence[str]
    #: Whether anything is pending or being done.
    is_busy: bool


class Job(Protocol):
    """One piece of claimed work."""

    id: str
    context: str
    #: To be its lease's holder.
    token: str

    @property
    def parked(self) -> str | None:
        """After it has ended: why it is not to be tried again unasked."""

    def perform(self) -> bool:
        """Do the work, outside any transaction. False if it was broken off, and so must be done again."""

    def supervise(self) -> None:
        """Cancel it if the run no longer wants it, or its time is up."""

    def hand_in(self) -> bool:
        """Record its result and release its lease, if it still holds that, and say whether it did."""

    def cancel(self) -> None: ...

    def cancelled(self, wait: float = 0) -> bool:
        """Whether it has been cancelled, waiting up to `wait` seconds for that."""


class Backlog(Protocol):
    """A project's pending work, inside one transaction."""

    @property
    def now(self) -> int:
        """In milliseconds since the epoch."""

    @property
    def contexts(self) -> Sequence[str]:
        """The open runs."""

    @property
    def leases(self) -> Mapping[str, Lease]:
        """By the id of their work."""

    @property
    def next_deadline(self) -> int | None:
        """When a dispatch may next time out."""

    def expire(self) -> Sequence[str]:
        """Fail the dispatches that have timed out, and give the ids of the work whose leases have lapsed."""

    def plan(self, context: str, drive: Drive | None) -> Plan:
        """What can start in a run. With a drive, it opens a dispatch for each agent that there is room for."""

    def is_wanted(self, id: str, context: str) -> bool:
        """Whether queued work should still start or, if its lease has a holder, go on."""

    def claim(self, id: str, context: str, drive: Drive | None) -> Job | str:
        """The job that does the work, or why its agent cannot be launched here. The caller gives it a lease."""

    def hold(self, id: str, lease: Lease) -> None: ...

    def release(self, id: str) -> None: ...

    def give_up(self, id: str) -> None:
        """Give up work whose lease holder is lost: end its programs, and offer its task under a new dispatch."""

    def times_lost(self, id: str, since: int) -> int:
        """How many dispatches in a row before this one, of the same task, were given up."""

    def recorded_drive(self, context: str) -> Drive | None:
        """The drive that is in the run's log, and so outlives any one process."""

    def record_drive(self, context: str, drive: Drive | None) -> None: ...


@record
class Outlook:
    """How a run's work stands."""

    #: None unless it is driven.
    drive: Drive | None
    #: Nothing is running or queued, and nothing more can be.
    idle: bool
    #: Why tasks could not be handed over.
    problems: Sequence[str] = ()
    #: Queue → how many pieces of its work no worker has taken up.
    waiting: Mapping[str, int] = field(default_factory=dict)


class Scheduler(ABC):
    """Has pending work done. The core's own does it on threads; a plugin's may send it to other machines."""

    @abstractmethod
    def look(self, project: str) -> float:
        """Start what is pending. It is called after the project has changed, and after the seconds that it returns."""

    @abstractmethod
    def start_driving(self, project: str, context: str, drive: Drive) -> None:
        """It is called inside a transaction on the project."""

    @abstractmethod
    def stop_driving(self, project: str, context: str) -> None:
        """End the run's agents, and launch no more. Their dispatches stay open."""

    @abstractmethod
    def outlook(self, project: str, context: str) -> Outlook: ...

    @abstractmethod
    def worker(self, queues: Sequence[str], jobs: int) -> AbstractContextManager[object]:
        """While the block lasts, do the work of those queues."""

    @abstractmethod
    def close(self) -> None: ...


@record
class SchedulerRequest:
    host: Host
    #: The URL of the engine's executor, and a function that gives its provider or refuses with `no_executor`.
    url: str
    executor: Callable[[], Executor]
    #: Has `look` called soon for a project, and after each of its changes from then on.
    wake: Callable[[str], None]


class SchedulerProvider(ABC):
    name: str

    @abstractmethod
    def open(self, request: SchedulerRequest) -> Scheduler:
        """The scheduler of an engine that has an executor. It must not connect yet. The last plugin's is used."""
