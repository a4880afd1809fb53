"""One call of an operation: who may make it, and the transaction that it works in."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice, tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, WithJsonSchema
from typing_extensions import TypedDict

from stretto_hookspecs import Caller, Host, Operation, OperationRequest, StrettoError, Work

from .. import limits
from ..effects.work import LentWork
from ..models import Masked, Model
from ..runs import dispatches, referee, requests
from ..runs.next_action import NextAction, next_action
from ..runs.scope import RunScope
from ..state.records import Dispatch
from ..state.run import Run
from ..storage.ledger import Transaction
from ..text import clip, fit, page_of_text, show, suggest, wire_size

if TYPE_CHECKING:
    from ..runtime import Runtime

H = TypeVar("H", bound=Callable[..., Any])
Offset = Annotated[int, Field(ge=0, lt=2**53), WithJsonSchema({"type": "integer"})]
Note = Annotated[str, Field(max_length=limits.NOTE_CHARACTERS), Masked]
#: The group of the operations that are not among the default tools.
ADMIN = "admin"


class Listing(Model):
    offset: Offset = 0


class InProject(Model):
    project_name: str


class InRun(InProject):
    context: str | None = None


class Moved(TypedDict):
    context: str
    nextAction: NextAction


class Operations(list[Operation]):
    """A module's operations. Each takes its name, description and types from its handler."""

    def add(
        self,
        access: Literal["worker", "agent", "person"] = "agent",
        group: str | None = None,
        read_only: bool = False,
        shared: bool = True,
    ) -> Callable[[H], H]:
        def register(handler: H) -> H:
            types = handler.__annotations__
            self.append(
                Operation(
                    name=handler.__name__,
                    description=" ".join((handler.__doc__ or "").split()),
                    input=types["args"],
                    result=types["return"],
                    handler=handler,
                    access=access,
                    group=group,
                    read_only=read_only,
                    shared=shared,
                )
            )
            return handler

        return register


class NeedsPerson(Exception):
    """An agent asked for what only a person may do."""

    def __init__(self, summary: str) -> None:
        self.summary = summary


def stored_name(name: str) -> str:
    """The one spelling under which a project is stored."""
    return name if name.isascii() else unicodedata.normalize("NFC", name).encode(errors="replace").decode()


def check_registered(tx: Transaction) -> None:
    if not tx.project.registered:
        hint = suggest(tx.name, list(filter(tx.caller.reaches, tx.ledger.registered())))
        raise StrettoError(
            "unknown_project", f"There is no project {show(tx.name)}. {hint} project_init registers one."
        )


def find_run(tx: Transaction, context: str | None) -> Run:
    check_registered(tx)
    runs = tx.project.runs
    run = runs.get(context) if context else tx.project.active
    if run:
        return run
    if context and runs:
        raise StrettoError("unknown_context", f'"{tx.name}" has no run {show(context)}. {suggest(context, runs)}')
    raise StrettoError("no_run", f'"{tx.name}" has no iteration yet. Start one with iteration_start.')


def check_open(run: Run) -> None:
    if not run.is_open:
        state = "was aborted" if run.root.status == "cancelled" else f"has {run.root.status}"
        raise StrettoError("run_ended", f"{run.id} {state}, so it takes no changes. Follow nextAction.")


def onward(scope: RunScope) -> NextAction:
    """Carry out all that follows from the call, and say what comes next."""
    referee.settle(scope)
    return next_action(scope.tx.project, scope.run)


class CoreCall:
    arguments: BaseModel

    def __init__(self, runtime: Runtime, operation: Operation, caller: Caller, paged: bool, work: Work | None) -> None:
        self.runtime = runtime
        self.paged = paged
        self._work = work
        self.operation = operation
        self.caller = caller
        #: How many bytes of content a reply may hold.
        self.budget = limits.PAGE_BYTES if paged else None
        self._context: str | None = None

    @property
    def data_dir(self) -> Path:
        return self.runtime.data_dir

    @property
    def host(self) -> Host:
        return self.runtime.host

    @property
    def work(self) -> Work:
        return self._work or LentWork(self.runtime, None, Path.cwd(), self.caller, self.runtime.closing)

    @property
    def is_lent(self) -> bool:
        """Whether it comes from an action or an agent that this engine is running."""
        return self._work is not None

    @property
    def is_person(self) -> bool:
        return self.caller.kind == "person"

    def call(self, operation: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        return self.runtime.call(operation, arguments, self.caller, paged=False, work=self._work)

    def room_beside(self, reply: Mapping[str, Any]) -> int | None:
        """How many bytes of content can still be added to this reply."""
        return None if self.budget is None else max(500, limits.REPLY_BYTES - wire_size(reply))

    def add_text(self, reply: Any, key: str, text: str, offset: int) -> None:
        """Put as much of a text into the reply as fits, and `nextOffset` if there is more."""
        # Measuring the rest of the reply would be a good part of a plain call's time.
        is_tiny = len(text) < 500 and text.isascii()
        reply[key], rest = (text[offset:], None) if is_tiny else page_of_text(text, offset, self.room_beside(reply))
        if rest is not None:
            reply["nextOffset"] = rest

    def add_items(self, reply: Any, key: str, items: Iterable[Any], offset: int) -> None:
        """The same for a list."""
        page, rest = tee(islice(items, offset, None))
        reply[key] = fit(page, self.room_beside(reply))
        if any(True for _ in islice(rest, len(reply[key]), None)):
            reply["nextOffset"] = offset + len(reply[key])

    def as_request(self) -> OperationRequest:
        return OperationRequest(self.operation.name, self.arguments.model_dump(), self.caller)

    def check_access(self) -> None:
        access = self.operation.access
        if self.caller.scope is not None:
            self._check_scope()
        if self.caller.dispatch:
            project = stored_name(getattr(self.arguments, "project_name", self.caller.project) or "")
            if access != "worker" or project != self.caller.project:
                raise self.out_of_reach(f"call {self.operation.name} like this")
        elif access == "person" and not self.is_person:
            shown = self.arguments.model_dump(exclude_defaults=True, exclude={"project_name"})
            raise NeedsPerson(f"{self.operation.name} {show(shown, 100_000)}")

    def _check_scope(self) -> None:
        if not self.operation.shared:
            raise self.not_shared(self.operation.name)
        name = getattr(self.arguments, "project_name", None)
        if name is not None and not self.caller.reaches(stored_name(name)):
            raise StrettoError("forbidden", f"This token is not for the project {show(name)}. Ask for one that is.")

    def not_shared(self, what: str) -> StrettoError:
        return StrettoError("forbidden", f"A team's server does not offer {what}. Do that on your own machine.")

    def check_reaches_all(self) -> None:
        if not self.caller.reaches("*"):
            raise StrettoError("forbidden", f"{self.operation.name} needs a token for all projects. Ask its holder.")

    def projects(self) -> dict[str, str]:
        """Name → source, of those that the caller reaches."""
        return {name: folder for name, folder in self.runtime.ledger.registered().items() if self.caller.reaches(name)}

    def out_of_reach(self, what: str) -> StrettoError:
        return StrettoError(
            "forbidden",
            f"The worker of {self.caller.dispatch} cannot {what}. Keep to its task's inputs and outputs, and say what "
            "else is needed in dispatch_report.",
        )

    @contextmanager
    def project(self, name: str, registry: bool = False) -> Iterator[Transaction]:
        with self.runtime.ledger.transaction(stored_name(name), self.caller, registry) as tx:
            check_registered(tx)
            yield tx

    @contextmanager
    def run(self, name: str, context: str | None, dispatch_id: str | None = None) -> Iterator[RunScope]:
        """The run that the call is about: a dispatch's own, the named one, or else the active one."""
        with self.runtime.ledger.transaction(stored_name(name), self.caller) as tx:
            dispatch_id = self.caller.dispatch if dispatch_id is None else dispatch_id
            if dispatch_id is not None:
                own = self.find_dispatch(tx, dispatch_id).context
                if self.caller.dispatch and context not in (None, own):
                    raise self.out_of_reach(f"reach {context}")
                context = own
            scope = self.enter(tx, find_run(tx, context))
            yield scope
            referee.settle(scope)

    def enter(self, tx: Transaction, run: Run) -> RunScope:
        scope = RunScope(tx, run)
        self._context = run.id
        self.work_on(tx.name)
        if run.deadlines:
            referee.expire_dispatches(scope)
            dispatches.catch_up(scope)
        providers = run.pack.providers
        if providers.vetoes or providers.broken_veto:
            providers.check_vetoes(self.as_request())
        return scope

    def work_on(self, project: str) -> None:
        """A team's token never makes this machine run anything."""
        if self.caller.scope is None or self.runtime.executor:
            self.runtime.work_on(project)

    def own_dispatch(self, tx: Transaction) -> Dispatch | None:
        """The dispatch that the caller is bound to, if it is a worker."""
        return self.find_dispatch(tx, self.caller.dispatch) if self.caller.dispatch else None

    def find_dispatch(self, tx: Transaction, id: str) -> Dispatch:
        check_registered(tx)
        if id not in tx.project.dispatches:
            open_ids = [other for run in tx.project.open_runs.values() for other in list(run.running)[:20]]
            hint = f"Open now: {', '.join(open_ids)}." if open_ids else "Get one from role_dispatch."
            raise StrettoError("unknown_dispatch", f'"{tx.name}" has no dispatch {show(id)}. {hint}')
        return tx.project.dispatches[id]

    def ask_person(self, summary: str) -> StrettoError:
        """Turn the call into a request that a person can confirm."""
        arguments = self.arguments.model_dump(mode="json", exclude_unset=True, by_alias=True)
        if not arguments.get("project_name") or self.operation.name == "request_confirm":
            return StrettoError("needs_person", f"Only a person can call {self.operation.name}. Ask them to do it.")
        with self.project(arguments["project_name"]) as tx:
            run = tx.project.runs.get(arguments.get("context") or self._context or "", tx.project.active)
            # By the time that it is confirmed another run may be active, or another node be waiting.
            if run and "context" in self.operation.input.model_fields:
                arguments["context"] = run.id
            if run and self.operation.name == "run_decide" and not arguments.get("node_id"):
                arguments["node_id"] = next(iter({**run.blocked, **run.stuck}), run.root.id)
                summary += f' for "{arguments["node_id"]}"'
            data = {"operation": self.operation.name, "arguments": arguments}
            request = requests.open(tx, "operation", f"An agent asks for: {summary}", data, run)
            return StrettoError(
                "needs_person",
                f"Only a person can do this, so it is now {request.id}: {clip(summary)}. Nothing else changed. "
                f"Ask them to confirm or decline it with {requests.how_to_settle(tx.name, request)}.",
                {"requestId": request.id},
            )

    def explain(self, error: StrettoError, arguments: Mapping[str, Any] | None) -> StrettoError:
        """Add where the run stands to a refusal, and keep it within a reply's size."""
        while self.budget and wire_size(error.message) > limits.MESSAGE_BYTES:
            keep = len(error.message) * 3 // 8
            error.message = f"{error.message[:keep]} … {error.message[-keep:]}"
        name = arguments.get("project_name") if isinstance(arguments, Mapping) else None
        is_reachable = isinstance(name, str) and self.caller.project in (None, name) and self.caller.reaches(name)
        if isinstance(name, str) and is_reachable and not error.code.startswith("store_") and not error.next_action:
            with suppress(StrettoError), self.project(name) as tx:
                error.next_action = dict(next_action(tx.project, find_run(tx, self._context)))
        return error
