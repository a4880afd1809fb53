"""One call of an operation: who may make it, and the transaction that it works in."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Annotated, Any, Literal, TypeVar, cast

from pydantic import BaseModel, Field, WithJsonSchema
from typing_extensions import TypedDict

from stretto_hookspecs import (
    Caller,
    Operation,
    OperationRequest,
    ProjectImport,
    ProjectView,
    StrettoError,
    Work,
    add_page,
    clip,
    fit,
    mask_secrets,
    quoted,
    wire_size,
)

from ..common import limits
from ..common.models import Masked, Model
from ..common.secrets import HOLDS_SECRET, holds_secret
from ..machine.records import Dispatch
from ..machine.run import Run
from ..registry import requests
from ..registry.projects import check_registered, find_run, stored_name
from ..registry.workspaces import other_folder
from ..runs import dispatches, evaluator, folders
from ..runs.importing import importing
from ..runs.next_action import NextAction, next_action
from ..runs.views import viewing
from ..store.ledger import Transaction
from ..store.scope import RunScope
from ..work.context import WorkContext
from ..work.manager import WorkManager

H = TypeVar("H", bound=Callable[..., Any])
R = TypeVar("R")
Offset = Annotated[int, Field(ge=0, lt=2**53), WithJsonSchema({"type": "integer"})]
Note = Annotated[str, Field(max_length=limits.NOTE_CHARACTERS), Masked]
#: The group of the operations that are not among the default tools.
ADMIN = "admin"
_POLL_SECONDS, _LOOK_SECONDS = 0.05, 1.0


class Listing(Model):
    offset: Offset = 0


class NoArguments(Model):
    pass


class AcrossProjects(Listing):
    project_name: str | None = Field(None, description="Only this project's")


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


def onward(scope: RunScope, hands_over: bool = False) -> NextAction:
    """Carry out all that follows from the call, and say what comes next."""
    evaluator.settle(scope)
    return next_action(scope.tx.project, scope.run, hands_over)


class CoreCall:
    arguments: BaseModel

    def __init__(
        self, manager: WorkManager, operation: Operation, caller: Caller, paged: bool, work: Work | None
    ) -> None:
        self.manager, self.services = manager, manager.services
        self.host, self.ledger = self.services.host, self.services.ledger
        self.catalog, self.data_dir = self.ledger.catalog, self.ledger.data_dir
        self.operation, self.caller, self.paged = operation, caller, paged
        #: How many bytes of content a reply may hold.
        self.budget = limits.PAGE_BYTES if paged else None
        #: The action or agent of this engine's that is calling.
        self.from_work = work
        self._context: str | None = None

    @property
    def work(self) -> Work:
        return self.from_work or WorkContext(self.services, self.caller, stop=self.manager.closing)

    @property
    def is_person(self) -> bool:
        return self.caller.kind == "person"

    def call(self, operation: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        return self.services.invoke(operation, arguments or {}, self.caller, self.from_work)

    def add_page(self, reply: Any, key: str, content: str | Iterable[Any], offset: int) -> None:
        add_page(reply, key, content, offset, paged=self.paged)

    def with_diff(self, reply: R, diff: str, offset: int) -> R:
        """A person sees the code as it is. An agent's copy may reach a model, so secrets in it are masked."""
        cast(dict[str, Any], reply)["format"] = "diff"
        self.add_page(reply, "content", diff if self.is_person else mask_secrets(diff), offset)
        return reply

    @contextmanager
    def view(self, project: str, *, at: int | None = None) -> Iterator[ProjectView]:
        name = stored_name(project)
        if not self.caller.reaches(name) or self.caller.project not in (None, name):
            raise StrettoError("forbidden", f"This caller cannot reach the project {quoted(name)}. Keep to its own.")
        if self.caller.dispatch and at is not None:
            raise self.out_of_reach("look at the past")
        with self.project(name) as tx, viewing(tx, at, partial(self.enter, tx)) as view:
            yield view

    def import_project(
        self, name: str, folder: str, workflow: str, *, origin: str, overrides: Mapping[str, Any], dry_run: bool = False
    ) -> AbstractContextManager[ProjectImport | None]:
        if not self.is_person or self.caller.scope is not None:
            raise StrettoError("needs_person", "Only a person can import a project, on their own machine.")
        return importing(self.ledger, self.caller, name, folder, workflow, origin, overrides, dry_run)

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
            raise NeedsPerson(f"{self.operation.name} {quoted(shown, 100_000)}")

    def _check_scope(self) -> None:
        if not self.operation.shared:
            raise self.not_shared(self.operation.name)
        name = getattr(self.arguments, "project_name", None)
        if name is not None and not self.caller.reaches(stored_name(name)):
            raise StrettoError("forbidden", f"This token is not for the project {quoted(name)}. Ask for one that is.")

    def not_shared(self, what: str) -> StrettoError:
        return StrettoError("forbidden", f"A team's server does not offer {what}. Do that on your own machine.")

    def check_reaches_all(self) -> None:
        if not self.caller.reaches("*"):
            raise StrettoError("forbidden", f"{self.operation.name} needs a token for all projects. Ask its holder.")

    def projects(self) -> dict[str, str]:
        """Name → source, of those that the caller reaches."""
        return {name: folder for name, folder in self.ledger.registered().items() if self.caller.reaches(name)}

    def gather(self, reply: Any, only: str | None, read: Callable[[Transaction], Iterable[R]]) -> list[R]:
        """From one project or from all. Among all, one that cannot be read is only a warning in the reply."""
        found: list[R] = []
        for name in self.projects() if only is None else [only]:
            try:
                with self.project(name) as tx:
                    found += read(tx)
            except StrettoError as error:
                if only is not None:
                    raise
                reply["warnings"] = fit([*reply.get("warnings", ()), clip(error.message, 400)], 2000)
        return found

    def out_of_reach(self, what: str) -> StrettoError:
        return StrettoError(
            "forbidden",
            f"The worker of {self.caller.dispatch} cannot {what}. Keep to its task's inputs and outputs, and say what "
            "else is needed in dispatch_report.",
        )

    @contextmanager
    def project(self, name: str, registry: bool = False) -> Iterator[Transaction]:
        with self.ledger.transaction(stored_name(name), self.caller, registry) as tx:
            check_registered(tx)
            yield tx

    @contextmanager
    def run(self, name: str, context: str | None, dispatch_id: str | None = None) -> Iterator[RunScope]:
        """The run that the call is about: a dispatch's own, the named one, or else the active one."""
        with self.ledger.transaction(stored_name(name), self.caller) as tx:
            if (dispatch_id := self.caller.dispatch if dispatch_id is None else dispatch_id) is not None:
                check_registered(tx)
                own = dispatches.find_dispatch(tx.project, dispatch_id).context
                if self.caller.dispatch and context not in (None, own):
                    raise self.out_of_reach(f"reach {context}")
                context = own
            scope = self.enter(tx, find_run(tx, context))
            yield scope
            evaluator.settle(scope)

    def enter(self, tx: Transaction, run: Run) -> RunScope:
        if (own := self.own_dispatch(tx)) and own.context != run.id:
            raise self.out_of_reach(f"reach {run.id}")
        scope = RunScope(tx, run)
        self._context = run.id
        self.work_on(tx.name)
        if folders.notice_move(scope):
            dispatches.catch_up(scope)
        if run.deadlines:
            dispatches.expire(scope)
            dispatches.catch_up(scope)
        providers = run.pack.providers
        if providers.has_vetoes:
            providers.check_vetoes(self.as_request())
        return scope

    def may_wait(self, deadline: float) -> bool:
        return time.monotonic() < deadline and not (self.manager.closing.is_set() or self.caller.has_left())

    def wait_for_commit(self, project: str, head: bytes | None, deadline: float) -> None:
        """Return once the log has moved on from `head`; or soon anyway, since edits and timeouts emit no event."""
        until = min(deadline, time.monotonic() + _LOOK_SECONDS)
        with self.ledger.changes.reader(project) as changes:
            may_have_changed = True
            while self.may_wait(until) and not (may_have_changed and self.ledger.head(project) != head):
                may_have_changed = changes.take(_POLL_SECONDS) != set()

    def work_on(self, project: str) -> None:
        """Start the project's pending work, unless a team's token would make it run on this machine."""
        if self.caller.scope is None or self.manager.executor:
            self.manager.work_on(project)

    def own_dispatch(self, tx: Transaction) -> Dispatch | None:
        """The dispatch that the caller is bound to, if it is a worker."""
        return dispatches.find_dispatch(tx.project, self.caller.dispatch) if self.caller.dispatch else None

    def ask_person(self, summary: str) -> StrettoError:
        """Turn the call into a request that a person can confirm."""
        arguments = self.arguments.model_dump(mode="json", exclude_unset=True, by_alias=True)
        if not arguments.get("project_name") or self.operation.name == "request_confirm":
            return StrettoError("needs_person", f"Only a person can call {self.operation.name}. Ask them to do it.")
        if holds_secret(arguments):
            return StrettoError("invalid_arguments", f"The call {HOLDS_SECRET}, and call again.")
        with self.project(arguments["project_name"]) as tx:
            here = other_folder(tx, self.caller.folder)
            run = tx.project.runs.get(arguments.get("context") or self._context or "", tx.project.active_in(here))
            # By the time the request is confirmed, another run may be active or another node may be waiting.
            if run and "context" in self.operation.input.model_fields:
                arguments["context"] = run.id
            # And the person may be in another folder.
            is_start = {"worktree", "folder"} <= self.operation.input.model_fields.keys()
            if is_start and self.caller.folder and not (arguments.get("worktree") or arguments.get("folder")):
                arguments["folder"] = here or tx.project.folder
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
        if isinstance(name, str) and is_reachable and not error.is_store_fault and not error.next_action:
            with suppress(StrettoError), self.project(name) as tx:
                error.next_action = dict(next_action(tx.project, find_run(tx, self._context)))
        return error
