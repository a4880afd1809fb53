"""Language models, for any plugin that needs one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Any, Literal

from .records import record
from .tools import Tool
from .work import Usage


@record
class ModelProfile:
    """One model at one endpoint."""

    model: str
    #: None is the maker's own.
    base_url: str | None = None
    #: The environment variable that holds the key. None is a server that needs none.
    key_env: str | None = None
    #: Such as `temperature` and `max_tokens`.
    settings: Mapping[str, Any] = field(default_factory=dict)


@record
class Image:
    content: bytes
    media_type: str = "image/png"


@record
class ToolCall:
    id: str
    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    #: Why the arguments could not be read, to be told to the model.
    fault: str | None = None


@record
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    #: In a user's message.
    images: Sequence[Image] = ()
    #: In an assistant's message: its calls, and JSON that its endpoint wants to get back, such as signed reasoning.
    calls: Sequence[ToolCall] = ()
    carried: Any = None
    #: In a tool's message: the call that it answers.
    call_id: str | None = None


@record
class ModelRequest:
    profile: ModelProfile
    messages: Sequence[Message]
    tools: Sequence[Tool] = ()
    #: Gets each piece of the text as it comes, and None when a broken reply is started again.
    on_text: Callable[[str | None], object] | None = None
    #: Gets a sentence for the person when the endpoint has long been silent, and before each retry.
    on_wait: Callable[[str], object] | None = None
    #: As `Work.cancelled`.
    cancelled: Callable[[float], bool] | None = None


@record
class ModelReply:
    message: Message
    reasoning: str = ""
    usage: Usage = field(default_factory=Usage)
    #: It ran into the limit on its length.
    truncated: bool = False
    attempts: int = 1


class ModelApi(ABC):
    """A wire format of model endpoints."""

    name: str

    @abstractmethod
    def complete(self, request: ModelRequest) -> ModelReply:
        """Get one reply, trying again where that may help. It is called from many threads at once.

        It raises StrettoError, without the key, with the code `model_not_set_up`, `model_unavailable`,
        `model_refused`, `context_too_long` or `cancelled`.
        """
