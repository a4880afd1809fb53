"""Follows an engine's runs, and shows their state on the chosen lights."""

import logging
import weakref
from dataclasses import replace

from stretto_hookspecs import Caller, Event, Host, LightRequest, StrettoError, hookimpl

from .lamps import Lamps, chosen_names
from .looks import IDLE, look_of

logger = logging.getLogger("stretto")

_ENGINE = Caller("engine")


class _Follower:
    """It holds no reference to its engine, which could otherwise never be collected."""

    def __init__(self, host: Host) -> None:
        self._names = chosen_names()
        self._lamps = Lamps()
        self._shown: LightRequest | None = None
        #: Project → its look, the one with the latest news last.
        self._looks: dict[str, LightRequest] = {}
        #: Project → the last event that its look takes account of.
        self._seen: dict[str, int] = {}
        host.on_close(self._lamps.restore)
        # For a host that exits without closing its engine.
        weakref.finalize(host, self._lamps.restore)
        for name in self._names:
            if name not in host.lights:
                logger.warning('STRETTO_LIGHTS names "%s", but the drivers are: %s.', name, ", ".join(host.lights))

    def hear(self, event: Event, host: Host) -> None:
        # One call commits many events, and one look at the run answers for them all.
        if event.seq <= self._seen.get(event.project, 0) and event.type != "project.registered":
            return
        self._looks.pop(event.project, None)
        # A wait hides all other news, and the person may have ended it in another process.
        for project, look in self._looks.items():
            if look.state == "waiting":
                self._looks[project] = self._look_at(project, host)
        self._looks[event.project] = self._look_at(event.project, host)
        latest_first = list(reversed(self._looks.values()))
        look = next((look for look in latest_first if look.state == "waiting"), latest_first[0])
        if look != self._shown:
            self._shown = look
            self._lamps.show({name: light for name, light in host.lights.items() if name in self._names}, look)

    def _look_at(self, project: str, host: Host) -> LightRequest:
        try:
            head = host.call("event_list", {"project_name": project, "limit": 0}, caller=_ENGINE)["head"]
            status = host.call("project_status", {"project_name": project}, caller=_ENGINE)
        except StrettoError as error:
            if error.code == "unknown_project":
                return IDLE
            raise
        self._seen[project] = head
        return replace(look_of(status), label=f"{project} {status['context']}" if status["context"] else project)


_followers: weakref.WeakKeyDictionary[Host, _Follower] = weakref.WeakKeyDictionary()


@hookimpl
def stretto_on_event(event: Event, host: Host) -> None:
    if host not in _followers:
        _followers[host] = _Follower(host)
    _followers[host].hear(event, host)
