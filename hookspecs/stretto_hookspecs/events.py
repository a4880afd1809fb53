"""Who acts, and the record of what they did."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar, cast

T = TypeVar("T")
Observer = TypeVar("Observer", bound=Callable[..., object])


@dataclass(frozen=True, slots=True)
class Caller:
    """Who makes a call. The default is an unattributed agent."""

    kind: Literal["person", "agent", "engine"] = "agent"
    name: str | None = None
    #: How a person was heard: terminal, script, studio, chat, elicitation or api.
    channel: str | None = None
    session: str | None = None
    #: An agent with `project` and `dispatch` is a worker: it can reach only what that task needs.
    project: str | None = None
    dispatch: str | None = None
    #: Set for whoever came with a team's token: the projects that it reaches, or ("*",) for all. Such a caller gets
    #: only `shared` operations and routes. It is not recorded.
    scope: tuple[str, ...] | None = None
    #: The folder on this machine that the caller works in, if that is known. It is not recorded.
    folder: str | None = field(default=None, compare=False, repr=False)
    #: Whether it has stopped waiting for the reply, as when its client cancelled the call.
    has_left: Callable[[], bool] = field(default=lambda: False, compare=False, repr=False)

    def here(self) -> "Caller":
        """The same caller, working in this process's folder."""
        try:
            return replace(self, folder=os.getcwd())  # noqa: PTH109
        except OSError:  # It has been deleted.
            return self

    def reaches(self, project: str) -> bool:
        return self.scope is None or "*" in self.scope or project in self.scope

    @classmethod
    def person(cls, name: str, channel: str = "api") -> "Caller":
        return cls("person", name, channel)

    @classmethod
    def os_user(cls, channel: str) -> "Caller":
        """The person whose account this process runs under."""
        import getpass

        try:
            return cls.person(getpass.getuser(), channel)
        except (KeyError, OSError, ImportError):  # A container's user has no name, nor Windows's without USERNAME.
            return cls.person("unknown", channel)

    @classmethod
    def worker(cls, project: str, dispatch: str) -> "Caller":
        return cls("agent", project=project, dispatch=dispatch)


@dataclass(frozen=True, slots=True)
class Event:
    """A committed fact. Observers must tolerate types and keys that they do not know."""

    project: str
    seq: int
    type: str
    version: int
    #: Seconds since the epoch.
    at: float
    context: str | None
    caller: Caller
    data: Mapping[str, Any]

    def of(self, type: Callable[..., T]) -> T | None:
        """Its data if it is of that type from `event_types`, as in `event.of(event_types.RunEnded)`."""
        from .event_types import NAMES

        return cast(T, self.data) if NAMES[type] == self.type else None


def hears(*types: str) -> Callable[[Observer], Observer]:
    """Have an observer called only for events of these types, so that the others cost the engine nothing."""
    from .event_types import NAMES
    from .text import suggest

    for type in types:
        if "/" not in type and type not in NAMES.values():
            raise ValueError(f'No event has the type "{type}". {suggest(type, NAMES.values())}')

    def mark(observer: Observer) -> Observer:
        vars(observer)["stretto_hears"] = frozenset(types)
        return observer

    return mark


def is_heard(observer: Callable[..., object], type: str) -> bool:
    types = getattr(observer, "stretto_hears", None)
    return types is None or type in types
