"""Status lights."""

from abc import ABC, abstractmethod
from typing import Literal

from .records import record


@record
class LightRequest:
    """A state, and how it is to look. A driver shows as much of that as it can."""

    #: "waiting" is for a person.
    state: Literal["idle", "running", "success", "error", "waiting"]
    #: Such as "#FFD600".
    colour: str
    effect: Literal["solid", "breathing", "wave", "flashes", "pulse"]
    #: The length of one cycle of the effect; None if it has none.
    seconds: float | None
    edges: Literal["bottom", "left", "all"]
    #: From 0 to 100.
    brightness: int
    #: What it is about, such as a project and its run. It is text from users, so it may hold anything.
    label: str = ""


class Light(ABC):
    """A driver of light effects. It is called on a background thread, and its faults are only logged."""

    name: str

    @abstractmethod
    def show(self, request: LightRequest) -> None:
        """Show this until the next call. It returns at once, also when its lamp is absent."""

    @abstractmethod
    def restore(self) -> None:
        """Put back what was there before the first `show`. Without one, or a second time, it does nothing."""
