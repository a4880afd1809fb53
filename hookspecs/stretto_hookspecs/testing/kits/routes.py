"""The contract of `stretto_routes`. The app is called as the server would call it, without a socket."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple, TypeVar

from ... import Caller, Route, RouteRequest, StrettoError
from ..sandbox import PERSON
from .base import NamedContract, Stage, in_background, needs, outcome_of

T = TypeVar("T")
_App = Callable[[Any, Any, Any], Awaitable[None]]
_ODD_PATHS = ("", "/", "/no/such/page", "//", "/项目 <b>", "/../../secret", "/\0", "/" + "x" * 5000)


class _Reply(NamedTuple):
    status: int
    location: str


class RouteContract(NamedContract):
    """A route answers any request without a fault, works below any prefix, and closes without leaving a task."""

    hook = "stretto_routes"
    #: A path below the route's own, such as "/", that a GET finds. The project "sample" has an open run.
    page: ClassVar[str | None] = None

    def test_its_path_can_be_mounted(self, provider: Route) -> None:
        path = getattr(provider, "path", None)
        assert isinstance(path, str) and re.fullmatch(r"/|(/[\w.~-]+)+", path), 'Give it a `path` such as "/reports".'
        assert not f"{path}/".startswith(("/api/", "/health/")), "The server keeps this path for itself."

    def test_it_answers_any_request_without_a_fault(self, provider: Route, stage: Stage) -> None:
        async def visit(app: _App) -> None:
            for caller in (PERSON, Caller(), None) if provider.public else (PERSON, Caller()):
                for method, path in ((method, path) for method in ("GET", "POST") for path in _ODD_PATHS):
                    reply = await _ask(app, provider, method, path, caller)
                    assert reply.status != 500, f"{method} {path[:40]!r} from {caller} is answered with status 500."

        _while_open(provider, stage.engine(), visit)

    def test_it_can_be_opened_again_and_leaves_no_task_of_its_own(self, provider: Route, stage: Stage) -> None:
        engine = stage.engine()

        async def open_twice() -> None:
            for _ in range(2):
                async with provider.open(RouteRequest(host=engine)) as app:
                    assert callable(app), "`open` must give an ASGI app."
            others = asyncio.all_tasks() - {asyncio.current_task()}
            assert not (others and (await asyncio.wait(others, timeout=0.2))[1]), "A task outlives the route."

        outcome_of(in_background(lambda: asyncio.run(open_twice())), "It does not open or close.")

    @needs("page")
    def test_its_page_is_found_below_any_prefix(self, provider: Route, stage: Stage) -> None:
        engine = stage.engine()
        stage.start(engine)

        async def visit(app: _App) -> None:
            for prefix in ("", "/mounted/here"):
                status, location = await _ask(app, provider, "GET", self.page or "", PERSON, prefix)
                leaves_prefix = location.startswith("/") and not location.startswith(prefix)
                assert status < 400 and not leaves_prefix, f'Below "{prefix}" it fails. Use `scope["root_path"]`.'

        _while_open(provider, engine, visit)


def _while_open(route: Route, engine: Any, visit: Callable[[_App], Awaitable[T]]) -> T:
    async def run() -> T:
        async with route.open(RouteRequest(host=engine)) as app:
            return await visit(app)

    return outcome_of(in_background(lambda: asyncio.run(run())), "It does not answer, or outlasts its client.")


async def _ask(app: _App, route: Route, method: str, path: str, caller: Caller | None, prefix: str = "") -> _Reply:
    """The client leaves once the response has begun, so that a stream ends too."""
    root = prefix + route.path.rstrip("/")
    scope = {
        "type": "http",
        "asgi": {"version": "3.0", "spec_version": "2.3"},
        "http_version": "1.1",
        "scheme": "http",
        "method": method,
        "root_path": root,
        "path": root + path or "/",
        "query_string": b"",
        "headers": [(b"host", b"localhost")],
        "server": ("127.0.0.1", 80),
        "stretto.caller": caller,
    }
    unread = [{"type": "http.request", "body": b""}]
    replies: list[_Reply] = []
    has_begun = asyncio.Event()

    async def receive() -> dict[str, Any]:
        if unread:
            return unread.pop()
        await has_begun.wait()
        return {"type": "http.disconnect"}

    async def send(message: dict[str, Any]) -> None:
        if message["type"] == "http.response.start":
            replies.append(_Reply(message["status"], dict(message.get("headers", ())).get(b"location", b"").decode()))
            has_begun.set()

    with suppress(StrettoError):  # The server turns this error into a refusal.
        await app(scope, receive, send)
        assert replies, f"{method} {path[:40]!r} got no response."
    return replies[0] if replies else _Reply(400, "")
