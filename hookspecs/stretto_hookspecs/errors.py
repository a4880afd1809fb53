"""The one exception that crosses every door."""

from typing import Any


class StrettoError(Exception):
    """A refusal. `code` is stable; `message` gives the cause, the place and the next step."""

    def __init__(self, code: str, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.details = details or {}
        #: Where the run stands, if the refused call was about one.
        self.next_action: dict[str, Any] | None = None

    def __str__(self) -> str:
        return self.message

    def to_dict(self) -> dict[str, Any]:
        """The refusal as a door sends it."""
        reply: dict[str, Any] = {"error": {"code": self.code, "message": self.message, **self.details}}
        if self.next_action is not None:
            reply["nextAction"] = self.next_action
        return reply
