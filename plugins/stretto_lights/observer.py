"""Follows runs, whichever process moves them, and shows their state on the chosen lights."""

from __future__ import annotations

import logging
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from typing_extensions import TypedDict

from stretto_hookspecs import Caller, Event, Host, LightRequest, StrettoError, hookimpl

from .lamps import Lamps, chosen_names
from .looks import LOOKS, State, read_looks, state_of

logger = logging.getLogger("stretto")

_ENGINE = Caller("engine")
#: The states in which a person is needed, the more pressing first.
_NEEDY = ("waiting", "error")


class Look(TypedDict):
    colour: str
    effect: str
    seconds: float | None
    edges: str
    brightness: int


class LightState(TypedDict):
    state: State
    #: By state.
    looks: dict[str, Look]


class Follower:
    """It follows the projects that it has been told of. It holds no reference to its engine."""

    def __init__(self, host: Host, names: Sequence[str], on_change: Callable[[LightRequest], object] | None = None):
        self._host = weakref.ref(host)
        self._names = names
        self._on_change = on_change
        self._lamps = Lamps()
        self._lock = threading.Lock()
        self._shown: LightRequest | None = None
        self._last_fault = ""
        #: Project → its state and label, the one with the latest news last.
        self._states: dict[str, tuple[State, str]] = {}
        #: Project → the last event that its state takes account of.
        self._seen: dict[str, int] = {}
        host.on_close(self._lamps.restore)
        # For a host that exits without closing its engine.
        weakref.finalize(host, self._lamps.restore)
        host.subscribe(self._hear_if_followed, everywhere=True)
        for name in names:
            if name not in host.lights:
                logger.warning('STRETTO_LIGHTS names "%s", but the drivers are: %s.', name, ", ".join(host.lights))

    def hear(self, event: Event) -> None:
        # One call commits many events, and one look at the run answers for them all.
        if event.seq > self._seen.get(event.project, 0) or event.type in ("project.registered", "project.unregistered"):
            self.look_at(event.project)

    def _hear_if_followed(self, event: Event) -> None:
        if event.project in self._states:
            self.hear(event)

    def follow(self, projects: Iterable[str]) -> None:
        for project in projects:
            if project not in self._states:
                self.look_at(project)

    def look_at(self, project: str) -> None:
        host = self._host()
        if host is None:
            return
        with self._lock:
            news = self._state_of(project, host)
            # A wait hides all other news, and deleting its project leaves no event for another process to hear.
            for other, (state, _) in self._states.items():
                if state in _NEEDY and other != project:
                    self._states[other] = self._state_of(other, host)
            self._states = {name: known for name, known in self._states.items() if name != project} | {project: news}
            state, label = _most_pressing(list(self._states.values()))
            look = replace(self._looks(host)[state], label=label)
            if look != self._shown:
                self._shown = look
                self._lamps.show({name: light for name, light in host.lights.items() if name in self._names}, look)
                if self._on_change:
                    self._on_change(look)

    def _state_of(self, project: str, host: Host) -> tuple[State, str]:
        try:
            head = host.call("event_list", {"project_name": project, "limit": 0}, caller=_ENGINE)["head"]
            _, state, context = _read(host, project, _ENGINE)
        except StrettoError as error:
            if error.code == "unknown_project":
                return "idle", ""
            raise
        self._seen[project] = head
        return state, f"{project} {context}" if context else project

    def _looks(self, host: Host) -> dict[str, LightRequest]:
        try:
            return read_looks(host.data_dir)
        except StrettoError as error:
            if error.message != self._last_fault:
                logger.warning("%s", error.message)
            self._last_fault = error.message
            return {look.state: look for look in LOOKS}


def _read(host: Host, project: str, caller: Caller) -> tuple[str, State, str | None]:
    """The project's name as it is stored, its state, and the run that this is of."""
    status = host.call("project_status", {"project_name": project}, caller=caller)
    inbox = host.call("inbox_list", {"project_name": project}, caller=caller)["items"]
    return status["project"], *state_of(status, inbox)


def _most_pressing(states: Sequence[tuple[State, str]]) -> tuple[State, str]:
    """Of (state, label) pairs, the latest last."""
    needy = (pair for state in _NEEDY for pair in reversed(states) if pair[0] == state)
    return next(needy, states[-1] if states else ("idle", ""))


def projects_by_age(host: Host) -> list[str]:
    listed = host.call("project_status", caller=_ENGINE, paged=False)["projects"]
    readable = (entry for entry in listed if entry["updatedAt"])
    return [entry["project"] for entry in sorted(readable, key=lambda entry: entry["updatedAt"])]


_followers: weakref.WeakKeyDictionary[Host, Follower] = weakref.WeakKeyDictionary()
_making = threading.Lock()


def _follower_of(host: Host) -> Follower:
    with _making:
        if host not in _followers:
            _followers[host] = Follower(host, chosen_names())
        return _followers[host]


def current_state(host: Host, project: str | None, caller: Caller = _ENGINE) -> LightState:
    """A project that is being watched, as in the studio, shows on the lamps too."""
    looks = read_looks(host.data_dir)
    names = filter(caller.reaches, projects_by_age(host)) if project is None else [project]
    # A refusal must name only the projects that the caller reaches.
    reader = replace(_ENGINE, scope=caller.scope)
    states = [_read(host, name, reader) for name in names]
    if chosen_names():
        _follower_of(host).follow(name for name, _, _ in states)
    table = {
        state: Look(
            colour=look.colour, effect=look.effect, seconds=look.seconds, edges=look.edges, brightness=look.brightness
        )
        for state, look in looks.items()
    }
    return {"state": _most_pressing([(state, name) for name, state, _ in states])[0], "looks": table}


@hookimpl
def stretto_on_event(event: Event, host: Host) -> None:
    _follower_of(host).hear(event)
