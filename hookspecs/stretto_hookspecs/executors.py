"""Where work runs when that is not in the engine that found it. An executor carries ids; the log holds the rest."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from .records import record


@record
class Ticket:
    """Stands for one command, action or launch of an agent."""

    #: Unique for good, and safe in a URL.
    id: str
    project: str
    #: The id of the effect or the dispatch.
    work: str
    queue: str


@record
class Attempt:
    ticket: Ticket
    #: Greater for each later attempt at the ticket, even after it was submitted again. The greatest one counts.
    order: int
    #: Whether to stop: the ticket was cancelled, the attempt was given up for lost, or the worker is leaving.
    cancelled: Callable[[], bool]


@record
class WorkerRequest:
    queues: Sequence[str]
    #: How many attempts may run at once, on each queue.
    jobs: int
    #: Does the work, on a thread of the executor's. If it raises, the ticket gets another attempt.
    perform: Callable[[Attempt], None]


class Queues(ABC):
    """A connection, which several threads may use. Faults are raised as StrettoError, within seconds."""

    @abstractmethod
    def submit(self, ticket: Ticket) -> None:
        """Attempt the ticket until `perform` returns. Submitting one that is waiting or running changes nothing."""

    @abstractmethod
    def cancel(self, ticket: Ticket) -> None:
        """Stop retrying the ticket, and cancel a running attempt. An unknown or finished ticket is no error."""

    @abstractmethod
    def worker(self, request: WorkerRequest) -> AbstractContextManager[object]:
        """Take tickets while the block lasts. Leaving it cancels the running attempts, and waits for them."""

    @abstractmethod
    def close(self) -> None: ...


class Executor(ABC):
    #: The scheme of the executor URLs that it opens.
    name: str

    @abstractmethod
    def open(self, url: str) -> Queues: ...
