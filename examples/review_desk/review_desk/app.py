"""The routes, and the background task that keeps the run moving."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI, Form, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import BaseModel

from stretto import AsyncEngine, AsyncProject, Engine, StrettoError, Verdict

from . import pages
from .stand_ins import ROLES

logger = logging.getLogger(__name__)

# No script runs, and no other site can frame the page to steal a click.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"


class VerdictForm(BaseModel):
    context: str
    artifact: str
    revision: int
    approved: bool
    comment: str = ""


async def keep_moving(project: AsyncProject, has_news: asyncio.Event) -> None:
    """Drive the run until it needs the person, and again each time that they have acted."""
    while True:
        has_news.clear()
        try:
            if (await project.status())["status"] == "active":
                await project.run(roles=ROLES)
        except StrettoError as error:
            logger.error("The run cannot go on: %s", error)
        await has_news.wait()


def create_app(folder: Path, reviewer: str) -> FastAPI:
    """The desk keeps its data in `folder`, and records verdicts under the name `reviewer`."""
    has_news = asyncio.Event()
    project: AsyncProject

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        nonlocal project
        engine = Engine(folder / "data", installed=False)
        workflow = engine.add_pack(Path(__file__).with_name("announcement"))
        async with AsyncEngine(engine) as host:
            project = await host.project("desk", folder / "work", workflow=workflow)
            moving = asyncio.create_task(keep_moving(project, has_news))
            yield
            moving.cancel()
            await asyncio.wait([moving])

    app = FastAPI(lifespan=lifespan, openapi_url=None, default_response_class=HTMLResponse)
    # Another site's name can be made to resolve to this machine, and its pages would then be of the same origin.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])

    @app.middleware("http")
    async def keep_other_sites_out(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        if request.method != "GET" and request.headers.get("origin") != f"http://{request.headers.get('host')}":
            return HTMLResponse(pages.refusal("Only the desk's own page can do that."), 403)
        response = await proceed(request)
        response.headers["Content-Security-Policy"] = _POLICY
        return response

    @app.exception_handler(StrettoError)
    async def explain(request: Request, error: StrettoError) -> Response:
        return HTMLResponse(pages.refusal(error.message), 409)

    @app.get("/")
    async def desk() -> str:
        status = await project.status()
        if status["status"] is None:
            return pages.start()
        if status["status"] == "completed":
            return pages.start((await project.read("summary"))["content"])
        if status["status"] != "active":
            return pages.start(status["nextAction"]["instructions"])
        pending = await project.reviews()
        return pages.reviews(pending) if pending else pages.working()

    @app.post("/runs")
    async def start(request: Annotated[str, Form()]) -> Response:
        await project.start(request)
        has_news.set()
        return RedirectResponse("/", 303)

    @app.post("/verdicts")
    async def judge(form: Annotated[VerdictForm, Form()]) -> Response:
        # The verdict is for the revision that the page showed, never for whichever is the newest by now.
        for review in await project.reviews():
            if (review.context, review.artifact, review.revision) == (form.context, form.artifact, form.revision):
                await project.judge(review, Verdict(form.approved, by=reviewer, comment=form.comment or None))
                has_news.set()
                return RedirectResponse("/", 303)
        return HTMLResponse(pages.refusal("That revision is no longer under review. Read the newest one."), 409)

    return app
