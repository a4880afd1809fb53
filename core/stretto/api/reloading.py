"""Development mode: saved plugins and packs go live in an engine that keeps serving."""

import threading
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from stretto_hookspecs import Reload, Reloadable, StrettoError, quoted

from ..hosting.host import PluginHost
from ..packs.catalog import Pack
from ..packs.files import WORKFLOW_FILES
from ..runs import adoption, evaluator
from ..store.ledger import REGISTRY, Ledger
from ..store.scope import RunScope


class Reloader:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._catalog = ledger, ledger.catalog
        self._lock = threading.RLock()

    def develop(self, paths: Sequence[Path]) -> Reloadable:
        catalog, added = self._catalog, []
        for path in paths:
            if not path.exists():
                message = f"{quoted(str(path), 300)} does not exist. Give a plugin's file or folder, or a pack's."
                raise StrettoError("invalid_path", message)
            if any((path / name).is_file() for name in WORKFLOW_FILES):
                catalog.offer(path)
            elif path.suffix == ".py" and not any(map(path.is_relative_to, catalog.plugins.roots())):
                added.append(path)
        if added:
            self._swap_plugins((), added)
        if paths or not catalog.keeps_last_good:
            catalog.keeps_last_good = True
            catalog.user_folder.mkdir(parents=True, exist_ok=True)
            for name, folder in catalog.folders().items():
                catalog.check(name, folder)
        packs = [catalog.user_folder, *(folder.resolve() for folder in catalog.folders().values())]
        return Reloadable(packs=packs, plugins=catalog.plugins.roots())

    def reload(self, changed: Collection[Path] | None) -> Reload:
        with self._lock:
            self._catalog.keeps_last_good = True
            host = self._swap_plugins(changed)
            errors = [f"{record.name}: {record.error}" for record in host.records if record.error]
            packs = []
            for name, folder in self._catalog.folders().items():
                if changed is None or any(path.is_relative_to(folder.resolve()) for path in changed):
                    pack, faults = self._catalog.check(name, folder)
                    errors += [f"{name}: {fault}" for fault in faults]
                    packs += [pack] if pack else []
            names = [pack.definition.source["name"] for pack in packs]
            return Reload(plugins=host.renewed, packs=names, runs=list(self._offer_to_runs(packs)), errors=errors)

    def _swap_plugins(self, changed: Collection[Path] | None, added: Sequence[Path] = ()) -> PluginHost:
        """Build a new plugin host, then put it in the old one's place. Calls in flight keep the providers they have."""
        with self._lock:
            host = self._catalog.plugins.reloaded(changed, added)
            with self._ledger.lock_of(REGISTRY):
                self._catalog.use(host)
                self._ledger.forget()
            return host

    def _offer_to_runs(self, packs: Sequence[Pack]) -> Iterator[str]:
        for project in self._ledger.registered() if packs else ():
            with self._ledger.transaction(project) as tx:
                edits = [
                    (run, pack)
                    for run in tx.project.open_runs.values()
                    for pack in packs
                    if adoption.is_edit_of(run, pack)
                ]
                for run, pack in edits:
                    scope = RunScope(tx, run)
                    obstacle = adoption.adopt(scope, pack)
                    evaluator.settle(scope)
                    yield f"{project} {run.id} " + (
                        f"keeps its pack: {obstacle}" if obstacle else "has taken the edit."
                    )
