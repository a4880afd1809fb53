"""The same API for asyncio. Each call runs on a thread, so the loop is never held up."""

from __future__ import annotations

import asyncio
import inspect
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from stretto_hookspecs import Caller, Event

from ..operations.status import Status
from .driving import Driving
from .engine import Engine
from .project import Project
from .roles import Review, Reviewer, Roles, Verdict
from .teams import Team

P = ParamSpec("P")
R = TypeVar("R")
_STEPS = ThreadPoolExecutor(4, thread_name_prefix="stretto-runs")


def _on_a_thread(
    method: Callable[Concatenate[Project, P], R],
) -> Callable[Concatenate[AsyncProject, P], Coroutine[Any, Any, R]]:
    @wraps(method)
    async def call(self: AsyncProject, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.to_thread(method, self._project, *args, **kwargs)

    return call


class AsyncProject:
    """A `Project` whose methods are awaited."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.name = project.name

    start = _on_a_thread(Project.start)
    patch = _on_a_thread(Project.patch)
    status = _on_a_thread(Project.status)
    dispatch = _on_a_thread(Project.dispatch)
    report = _on_a_thread(Project.report)
    write = _on_a_thread(Project.write)
    read = _on_a_thread(Project.read)
    create_issue = _on_a_thread(Project.create_issue)
    reviews = _on_a_thread(Project.reviews)
    judge = _on_a_thread(Project.judge)
    requests = _on_a_thread(Project.requests)
    answer = _on_a_thread(Project.answer)
    confirm = _on_a_thread(Project.confirm)
    decide = _on_a_thread(Project.decide)
    pause = _on_a_thread(Project.pause)
    resume = _on_a_thread(Project.resume)

    def team(self) -> Team:
        """Run it with `run_async`."""
        return self._project.team()

    async def run(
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
        """As `Project.run`. Coroutines run on this loop. Cancelling ends the agents, and the next call carries on."""
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        driving = Driving(self._project._engine, self._project, reviewer is not None, wait)

        def wake() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(woken.set)

        try:
            await _step(partial(driving.begin, request, context, roles or {}, loop, wake, jobs=jobs, budget=budget))
            while not isinstance(found := await _step(driving.look), dict):
                if found is None:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(driving.patience):
                            await woken.wait()
                    woken.clear()
                elif reviewer and (verdict := await _ask(reviewer, found)):
                    await _step(partial(driving.judge, found, verdict))
            return found
        finally:
            await _step(driving.end)


async def _step(step: Callable[[], R]) -> R:
    """Steps have threads of their own, which no role can use up. A step is never cut off."""
    future = asyncio.get_running_loop().run_in_executor(_STEPS, step)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.wait([future])
        raise


async def _ask(reviewer: Reviewer, review: Review) -> Verdict | None:
    """A plain function may block, so it gets a thread."""
    answer = reviewer(review) if inspect.iscoroutinefunction(reviewer) else await asyncio.to_thread(reviewer, review)
    return await answer if inspect.isawaitable(answer) else answer


class AsyncEngine:
    """Wraps an `Engine`, which it closes with itself: `async with AsyncEngine(Engine(…)) as engine`."""

    def __init__(self, engine: Engine | None = None) -> None:
        self.engine = engine or Engine()

    async def call(
        self,
        operation: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        caller: Caller | None = None,
        paged: bool = True,
    ) -> dict[str, Any]:
        return await asyncio.to_thread(self.engine.call, operation, arguments, caller=caller, paged=paged)

    async def project(
        self, name: str, folder: str | os.PathLike[str] | None = None, *, workflow: str | None = None
    ) -> AsyncProject:
        return AsyncProject(await asyncio.to_thread(self.engine.project, name, folder, workflow=workflow))

    @asynccontextmanager
    async def events(self) -> AsyncIterator[AsyncIterator[Event]]:
        """`async with engine.events() as events: async for event in events`. None is missed while the block lasts."""
        loop = asyncio.get_running_loop()
        queue: asyncio.Queue[Event] = asyncio.Queue()

        def forward(event: Event) -> None:
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(queue.put_nowait, event)

        async def stream() -> AsyncIterator[Event]:
            while True:
                yield await queue.get()

        unsubscribe = self.engine.subscribe(forward)
        try:
            yield stream()
        finally:
            unsubscribe()

    async def close(self) -> None:
        await asyncio.to_thread(self.engine.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
