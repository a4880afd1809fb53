"""The thread that has a scheduler look at a project whenever that has changed, in this process or another."""

import logging
import math
import sys
import threading
import time
from collections.abc import Callable

from stretto_hookspecs import describe_error

from ..store.ledger import REGISTRY, Ledger, Transaction

logger = logging.getLogger("stretto")

_POLL_SECONDS = 0.1
_RETRY_SECONDS = 0.5


class ProjectWatcher:
    def __init__(self, ledger: Ledger, look: Callable[[str], float]) -> None:
        self._ledger, self._look = ledger, look
        self._changes = ledger.changes.reader()
        #: Project → when to look at it even if nothing has changed, and its head when it was last looked at.
        self._due: dict[str, float] = {}
        self._heads: dict[str, bytes | None] = {}
        self._waking = threading.Lock()
        self._faults: dict[str, str] = {}
        self._watches_all = self._must_list = self._is_closed = False
        self._thread = threading.Thread(target=self._loop, name="stretto-scheduler", daemon=True)
        self._thread.start()

    def watch(self, project: str) -> None:
        if project not in self._due:
            self.wake(project)

    def wake(self, project: str) -> None:
        with self._waking:
            self._due[project] = 0
        self._changes.wake()

    def watch_all(self) -> None:
        self._watches_all = self._must_list = True
        self._changes.wake()

    def on_commit(self, tx: Transaction) -> None:
        """Wake only for commits that can bring work, which keeps plain calls fast. The next poll covers the rest."""
        if tx.name not in self._due or tx.is_planned:
            return
        if self._due[tx.name] < math.inf or any(run.effects or run.driven for run in tx.project.open_runs.values()):
            self.wake(tx.name)

    def close(self) -> None:
        self._is_closed = True
        self._changes.wake()
        self._thread.join()
        self._changes.close()

    def _loop(self) -> None:
        while not self._is_closed:
            changed = self._changes.take(_POLL_SECONDS)
            self._must_list |= self._watches_all and (changed is None or REGISTRY in changed)
            for name in [REGISTRY] * self._must_list + list(self._due):
                try:
                    if name == REGISTRY:
                        self._watch_registered()
                    elif not self._is_closed and self._is_due(name, changed):
                        self._look_at(name)
                except Exception as error:
                    self._report(name, error)

    def _watch_registered(self) -> None:
        for name in self._ledger.registered():
            self.watch(name)
        self._must_list = False
        self._faults.pop(REGISTRY, None)

    def _is_due(self, name: str, changed: set[str] | None) -> bool:
        if time.monotonic() >= self._due[name]:
            return True
        if name in self._faults:
            return False
        return self._heads.get(name) != self._ledger.head(name) if changed is None else name in changed

    def _look_at(self, name: str) -> None:
        # Not infinity, so that a commit during the look makes the project due again.
        self._due[name] = sys.float_info.max
        self._heads[name] = self._ledger.head(name)
        seconds = self._look(name)
        with self._waking:
            if self._due[name]:
                self._due[name] = time.monotonic() + seconds
        self._faults.pop(name, None)

    def _report(self, name: str, error: Exception) -> None:
        if (fault := describe_error(error)) not in self._faults.values():
            logger.warning("The work on %s is held up: %s", name or "all projects", fault)
            logger.debug("Its traceback", exc_info=True)
        self._faults[name] = fault
        if name != REGISTRY:
            self._due[name] = time.monotonic() + _RETRY_SECONDS
