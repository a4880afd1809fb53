"""Development mode: saved plugins and packs go live in an engine that keeps serving."""

import threading
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from stretto_hookspecs import Reload, Reloadable, StrettoError, is_url, quoted

from ..hosting.host import PluginHost
from ..packs.catalog import packs_in
from ..packs.confirmed import PACKS, REPOSITORY, is_in_repository
from ..packs.files import WORKFLOW_FILES
from ..registry import repository
from ..runs import adoption, evaluator
from ..store.ledger import REGISTRY, Ledger
from ..store.scope import RunScope


class Reloader:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._catalog = ledger, ledger.catalog
        self._lock = threading.RLock()
        #: Packs of a repository that were named. They are checked at each save, and serve nobody.
        self._drafts: set[Path] = set()

    def develop(self, paths: Sequence[Path]) -> Reloadable:
        catalog, added = self._catalog, []
        for path in paths:
            if not path.exists():
                message = f"{quoted(str(path), 300)} does not exist. Give a plugin's file or folder, or a pack's."
                raise StrettoError("invalid_path", message)
            if is_in_repository(path):
                top = next(folder for folder in (path, *path.parents) if not is_in_repository(folder.parent))
                self._drafts.update(folder for folder in packs_in(top).values() if path.is_relative_to(folder))
            elif any((path / name).is_file() for name in WORKFLOW_FILES):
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
        lineages = map(catalog.lineage, (*catalog.folders().values(), *self._drafts))
        packs = [catalog.user_folder, *dict.fromkeys(folder.resolve() for lineage in lineages for folder in lineage)]
        packs += (folder for _, folder in self._repositories() if folder.is_dir())
        return Reloadable(packs=packs, plugins=catalog.plugins.roots())

    def reload(self, changed: Collection[Path] | None) -> Reload:
        with self._lock:
            self._catalog.keeps_last_good = True
            host = self._swap_plugins(changed)
            errors = [f"{record.name}: {record.error}" for record in host.records if record.error]
            shared = [(project, folder) for project, folder in self._repositories() if _is_touched(folder, changed)]
            drafts = self._drafts.union(*(packs_in(top / PACKS).values() for _, top in self._repositories()))
            folders = [*self._catalog.folders().items(), *((folder.name, folder) for folder in sorted(drafts))]
            names, touched = [], set()
            for name, folder in folders:
                if saved := [one.resolve() for one in self._catalog.lineage(folder) if _is_touched(one, changed)]:
                    pack, faults = self._catalog.check(name, folder)
                    errors += [f"{name}: {fault}" for fault in faults]
                    if pack and not is_in_repository(folder):
                        names.append(name)
                        touched.update(saved)
            runs = list(self._offer_to_runs(touched))
            for project, _ in shared:
                with self._ledger.transaction(project) as tx:
                    runs += (f"{project}: {warning}" for warning in [repository.notice(tx)] if warning)
            return Reload(plugins=host.renewed, packs=names, runs=runs, errors=errors)

    def _repositories(self) -> Iterator[tuple[str, Path]]:
        return (
            (name, Path(source, REPOSITORY)) for name, source in self._ledger.registered().items() if not is_url(source)
        )

    def _swap_plugins(self, changed: Collection[Path] | None, added: Sequence[Path] = ()) -> PluginHost:
        """Build a new plugin host, then put it in the old one's place. Calls in flight keep the providers they have."""
        with self._lock:
            host = self._catalog.plugins.reloaded(changed, added)
            with self._ledger.lock_of(REGISTRY):
                self._catalog.use(host)
                self._ledger.forget()
            return host

    def _offer_to_runs(self, touched: Collection[Path]) -> Iterator[str]:
        for project in self._ledger.registered() if touched else ():
            with self._ledger.transaction(project) as tx:
                for run in list(tx.project.open_runs.values()):
                    source = run.definition.source
                    if not any(Path(one["folder"]).resolve() in touched for one in (source, *source.get("bases", ()))):
                        continue
                    if pack := adoption.edited(tx, run):
                        obstacle = adoption.adopt(scope := RunScope(tx, run), pack)
                        evaluator.settle(scope)
                        outcome = f"keeps its pack: {obstacle}" if obstacle else "has taken the edit."
                        yield f"{project} {run.id} {outcome}"


def _is_touched(folder: Path, changed: Collection[Path] | None) -> bool:
    return changed is None or any(path.is_relative_to(folder.resolve()) for path in changed)
