"""`POST /agent/chat`: one turn of a chat, as server-sent events."""

import asyncio
import json
import logging
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from stretto_hookspecs import Caller, Host, StrettoError

from .chats import Chat, Verdict
from .history import Json
from .options import Capability, explain

logger = logging.getLogger("stretto")

_TURNS_AT_ONCE = 32


class _Approval(BaseModel):
    model_config = ConfigDict(extra="forbid")

    confirmed: bool
    edited: dict[str, Any] | None = None
    comment: str | None = None


class _Turn(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str | None = Field(None, pattern=r"\S")
    conversation_id: str | None = Field(None, max_length=100)
    project_name: str | None = None
    role: str | None = None
    model: str | None = None
    capabilities: list[Capability] = Field([], max_length=50)
    approval: _Approval | None = None

    @property
    def verdict(self) -> Verdict | None:
        return Verdict(**self.approval.model_dump()) if self.approval else None


@asynccontextmanager
async def open_route(host: Host) -> AsyncIterator[ASGIApp]:
    yield _Chats(host)


class _Chats:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._busy: set[tuple[str | None, str]] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        turn = await _read(Request(scope, receive))
        self._check_free(turn.project_name, turn.conversation_id)
        chat = await asyncio.to_thread(self._open, turn, scope["stretto.caller"])
        self._check_free(turn.project_name, chat.id)
        key, stop = (turn.project_name, chat.id), threading.Event()
        self._busy.add(key)
        queue, loop = asyncio.Queue[Json](), asyncio.get_running_loop()

        def emit(event: Json) -> None:
            # Free before the client hears that it is, since it may send the next turn at once.
            if event["type"] == "done":
                self._busy.discard(key)
            with suppress(RuntimeError):  # The server has stopped.
                loop.call_soon_threadsafe(queue.put_nowait, event)

        threading.Thread(target=_take, args=(chat, turn, emit, stop), name=f"stretto-{chat.id}", daemon=True).start()
        try:
            await EventSourceResponse(_frames(queue), sep="\n")(scope, receive, send)
        finally:
            stop.set()

    def _check_free(self, project: str | None, id: str | None) -> None:
        if (project, id) in self._busy:
            raise StrettoError("conversation_busy", f"{id} is still in its last turn. Send this when that is done.")
        if len(self._busy) >= _TURNS_AT_ONCE:
            raise StrettoError("busy", f"{_TURNS_AT_ONCE} chats are in a turn already. Send this again in a moment.")

    def _open(self, turn: _Turn, caller: Caller) -> Chat:
        chosen = {"id": turn.conversation_id, "role": turn.role, "model": turn.model}
        chat = Chat(self._host, caller, turn.project_name, capabilities=turn.capabilities, **chosen)
        chat.check(turn.text, turn.verdict)
        return chat


async def _read(request: Request) -> _Turn:
    if request.scope["path"].removeprefix(request.scope["root_path"]) != "/chat":
        raise StrettoError("not_found", "Nothing is at this path. A chat is at POST /agent/chat.")
    if request.method != "POST":
        raise StrettoError("wrong_method", f"This path takes POST, not {request.method}.", {"allow": "POST"})
    try:
        return _Turn.model_validate_json(await request.body())
    except ValidationError as error:
        raise StrettoError("invalid_arguments", f"{' '.join(explain(error))} Correct this and send it again.") from None


def _take(chat: Chat, turn: _Turn, emit: Callable[[Json], None], stop: threading.Event) -> None:
    def on_text(piece: str | None) -> None:
        emit({"type": "text_reset"} if piece is None else {"type": "text", "text": piece})

    emit({"type": "conversation", "id": chat.id})
    try:
        chat.turn(turn.text, turn.verdict, listener=emit, on_text=on_text, cancelled=stop.wait)
        return
    except StrettoError as error:
        code, message = error.code, error.cause
    except Exception:
        logger.exception("A turn of %s failed", chat.id)
        code, message = "internal", "The turn failed, through a fault in a plugin. See the server's log."
    emit({"type": "error", "code": code, "message": message})
    emit({"type": "done", "status": "failed", "message": message})


async def _frames(queue: asyncio.Queue[Json]) -> AsyncIterator[bytes]:
    while True:
        event = await queue.get()
        yield f"data: {json.dumps(event)}\n\n".encode()
        if event["type"] == "done":
            return
