"""The clients of endpoints, which are kept so that a turn pays for no new connection."""

import asyncio
import os
import threading
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from importlib import import_module

import httpx2
from pydantic_ai.models import Model

from stretto_hookspecs import ModelProfile, StrettoError

#: The SDKs add headers from variables of their own, such as OPENAI_CUSTOM_HEADERS, whatever the endpoint.
_SENT_HEADERS = frozenset(
    ("host", "accept", "accept-encoding", "connection", "content-type", "content-length", "user-agent")
) | {"anthropic-version", "anthropic-beta"}
#: Silence is timed by the pieces of the reply, since keep-alive lines would hold off a limit on reading for good.
_TIMEOUT = httpx2.Timeout(None, connect=10)
_lock = threading.Lock()
#: Called when the request that this task makes goes out.
on_send: ContextVar[Callable[[], object]] = ContextVar("on_send", default=lambda: None)


def key_of(profile: ModelProfile) -> str | None:
    if profile.key_env is None:
        return None
    key = os.environ.get(profile.key_env, "").strip()
    if not (key and key.isascii() and key.isprintable()):
        state = "holds characters that no key has" if key else "is not set"
        message = f"The variable {profile.key_env} {state}. Set it to the key for {profile.model} where Stretto runs."
        raise StrettoError("model_not_set_up", message)
    return key


def connect(api: str, profile: ModelProfile, key: str | None) -> tuple[Model, asyncio.AbstractEventLoop]:
    """pydantic-ai's model, and the event loop that its connections belong to."""
    with _lock:
        return _model(api, profile.model, profile.base_url, key), _loop()


@lru_cache(maxsize=1)
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="stretto-models", daemon=True).start()
    return loop


@lru_cache(maxsize=64)
def _model(api: str, name: str, base_url: str | None, key: str | None) -> Model:
    async def sign(request: httpx2.Request) -> None:
        on_send.get()()
        # The SDK never has the key, so it cannot log it.
        for header in set(request.headers) - _SENT_HEADERS:
            del request.headers[header]
        if key:
            request.headers["Authorization"] = f"Bearer {key}"
        if key and base_url and api == "anthropic":
            request.headers["X-Api-Key"] = key  # Some compatible servers know only the older header.

    http = httpx2.AsyncClient(timeout=_TIMEOUT, event_hooks={"request": [sign]})
    # Each SDK takes about a second to import, so only the one in use is loaded.
    model: Model = import_module(f".{api}_wire", __package__).build(name, base_url, http)
    return model
