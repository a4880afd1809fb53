"""A task's `beforeDispatch` and `afterComplete` actions. They add text to a reply, and cannot veto."""

from __future__ import annotations

import logging
import threading

from stretto_hookspecs import ActionRequest, Caller, describe_error

from ..machine.nodes import Node
from ..registry.workspaces import workspace_of
from ..store.scope import RunScope
from .context import Services, WorkContext

logger = logging.getLogger("stretto")
_SECONDS = 20


class HookActions:
    """Made inside the transaction, so that the actions see the task as it was then, and run after it."""

    def __init__(self, services: Services, scope: RunScope, node: Node, names: list[str]) -> None:
        run = scope.run
        self._work = WorkContext(services, Caller(), scope.tx.name, workspace_of(scope.tx, run))
        self._work.serve(run)
        self._request = ActionRequest(**self._work.action_fields(run, node, {}))
        self._actions = run.pack.providers.actions
        self._names = names

    def run(self) -> list[str]:
        texts: list[str] = []
        if not self._names:
            return texts
        thread = threading.Thread(target=self._run_each, args=(texts,), name="stretto-hook", daemon=True)
        thread.start()
        thread.join(_SECONDS)
        self._work.stop.set()
        return [*texts, f"(A node hook was given up after {_SECONDS} seconds.)"] if thread.is_alive() else texts

    def _run_each(self, texts: list[str]) -> None:
        for name in self._names:
            try:
                texts.extend(map(str, self._actions[name].run(self._request).inject))
            except (Exception, SystemExit) as error:
                logger.debug("The node hook %s failed", name, exc_info=True)
                texts.append(f'(The node hook "{name}" failed: {describe_error(error)})')
