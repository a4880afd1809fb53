"""Calls each driver on a thread of its own, so that a slow or broken one harms no other."""

import logging
import os
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from queue import SimpleQueue

from stretto_hookspecs import Light, LightRequest

logger = logging.getLogger("stretto")

_RESTORE_SECONDS = 2


def chosen_names() -> list[str]:
    return os.environ.get("STRETTO_LIGHTS", "").replace(",", " ").split()


class Lamps:
    def __init__(self) -> None:
        self._lamps: dict[str, _Lamp] = {}

    def show(self, lights: Mapping[str, Light], request: LightRequest) -> None:
        for name, light in lights.items():
            if name not in self._lamps:
                self._lamps[name] = _Lamp(name)
            self._lamps[name].orders.put((light, request))

    def restore(self) -> list[str]:
        """Put every lamp back, and return the names of the drivers that have failed or are still busy."""
        lamps, self._lamps = list(self._lamps.values()), {}
        for lamp in lamps:
            lamp.orders.put(None)
        deadline = time.monotonic() + _RESTORE_SECONDS
        for lamp in lamps:
            lamp.thread.join(max(0, deadline - time.monotonic()))
        return [lamp.name for lamp in lamps if lamp.has_failed or lamp.thread.is_alive()]


class _Lamp:
    def __init__(self, name: str) -> None:
        self.name = name
        self.has_failed = False
        #: None asks it to restore the light and end.
        self.orders: SimpleQueue[tuple[Light, LightRequest] | None] = SimpleQueue()
        self.thread = threading.Thread(target=self._serve, name=f"stretto-light-{name}", daemon=True)
        self.thread.start()

    def _serve(self) -> None:
        lit: Light | None = None
        is_last = False
        while not is_last:
            backlog = [self.orders.get(), *(self.orders.get() for _ in range(self.orders.qsize()))]
            is_last = None in backlog
            # A driver that has fallen behind goes straight to the newest state.
            if newest := next(filter(None, reversed(backlog)), None):
                light, request = newest
                # A reload of the plugins puts a new driver in the old one's place.
                if lit is not None and lit is not light:
                    self._guard(lit.restore)
                lit = light
                self._guard(partial(light.show, request))
        if lit is not None:
            self._guard(lit.restore)

    def _guard(self, step: Callable[[], None]) -> None:
        try:
            step()
        except (Exception, SystemExit) as error:
            level = logging.DEBUG if self.has_failed else logging.WARNING
            logger.log(level, 'The light "%s" failed: %s: %s', self.name, type(error).__name__, error)
            self.has_failed = True
