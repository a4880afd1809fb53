"""The one exception that crosses every interface."""

from typing import Any

_NEXT_STEPS = {"project_status": "Follow nextAction."}


class StrettoError(Exception):
    """A refusal. `code` is stable; `message` gives the cause, the place and the next step.

    Where the next step is an operation, name it in `then`. The message ends by saying so, and an interface that has its
    own word for that operation, as the command line has, can say that after `cause` instead.
    """

    def __init__(
        self, code: str, message: str, details: dict[str, Any] | None = None, *, then: str | None = None
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message + _next_step(then)
        self.details = details or {}
        self.then = then
        #: Where the run stands, if the refused call was about one.
        self.next_action: dict[str, Any] | None = None

    def __str__(self) -> str:
        return self.message

    @property
    def cause(self) -> str:
        """The message without its sentence about `then`."""
        return self.message.removesuffix(_next_step(self.then))

    @property
    def is_store_fault(self) -> bool:
        """Whether the store failed, which says nothing about the call or the work itself."""
        return self.code.startswith("store_")

    def to_dict(self) -> dict[str, Any]:
        """The refusal as an interface sends it."""
        then = {"then": self.then} if self.then else {}
        reply: dict[str, Any] = {"error": {"code": self.code, "message": self.message, **then, **self.details}}
        if self.next_action is not None:
            reply["nextAction"] = self.next_action
        return reply

    @staticmethod
    def from_dict(reply: dict[str, Any]) -> "StrettoError":
        """The refusal that `to_dict` gave, for a client of an interface."""
        details = dict(reply["error"])
        code, message, then = details.pop("code"), details.pop("message"), details.pop("then", None)
        error = StrettoError(code, message.removesuffix(_next_step(then)), details, then=then)
        error.next_action = reply.get("nextAction")
        return error


def _next_step(operation: str | None) -> str:
    return f" {_NEXT_STEPS.get(operation, f'Call {operation}.')}" if operation else ""
