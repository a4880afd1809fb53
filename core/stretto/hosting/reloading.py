"""Development mode: saved plugins and packs go live in an engine that keeps serving."""

from __future__ import annotations

import logging
import sysconfig
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from stretto_hookspecs import Reload, StrettoError

from ..packs.files import WORKFLOW_FILES
from ..runs import adoption, referee
from ..runs.scope import RunScope
from ..text import show
from .host import root_of
from .providers import describe

if TYPE_CHECKING:
    from ..runtime import Runtime

logger = logging.getLogger("stretto")

_READY_MS = 50


def reload(runtime: Runtime, changed: Collection[Path] | None) -> Reload:
    """`changed` holds the files that were saved; None stands for all."""
    with runtime.reloading:
        runtime.catalog.keeps_last_good = True
        host = runtime.swap_plugins(changed)
        errors = [f"{record.name}: {record.error}" for record in host.records if record.error]
        packs, runs = [], []
        for name, folder in runtime.catalog.folders().items():
            if changed is None or any(path.is_relative_to(folder.resolve()) for path in changed):
                pack, faults = runtime.catalog.check(name, folder)
                errors += [f"{name}: {fault}" for fault in faults]
                packs += [pack] if pack else []
        for project in runtime.ledger.registered() if packs else ():
            with runtime.ledger.transaction(project) as tx:
                for run in list(tx.project.open_runs.values()):
                    for pack in packs:
                        if adoption.is_edit_of(run, pack):
                            scope = RunScope(tx, run)
                            obstacle = adoption.adopt(scope, pack)
                            referee.settle(scope)
                            outcome = f"keeps its pack: {obstacle}" if obstacle else "has taken the edit."
                            runs.append(f"{project} {run.id} {outcome}")
        return Reload(
            plugins=host.renewed, packs=[pack.definition.source["name"] for pack in packs], runs=runs, errors=errors
        )


@contextmanager
def watching(runtime: Runtime, paths: Iterable[Path], on_reload: Callable[[Reload], object] | None) -> Iterator[None]:
    folders = [_take_up(runtime, path.resolve()) for path in paths]
    runtime.swap_plugins(())
    runtime.catalog.keeps_last_good = True
    for name, folder in runtime.catalog.folders().items():
        runtime.catalog.check(name, folder)
        folders.append(folder)
    runtime.catalog.user_folder.mkdir(parents=True, exist_ok=True)
    folders.append(runtime.catalog.user_folder)
    # An editor saves by renaming, so a single file is watched through its folder, unless that holds every library.
    roots = filter(None, map(root_of, runtime.plugins.records))
    folders += [root if root.is_dir() else root.parent for root in roots]
    watched = {folder.resolve() for folder in folders if folder.is_dir()} - {
        Path(sysconfig.get_path("purelib")).resolve()
    }

    ready, stop = threading.Event(), threading.Event()
    thread = threading.Thread(
        target=_watch, args=(runtime, watched, on_reload, ready, stop), name="stretto-watcher", daemon=True
    )
    thread.start()
    ready.wait()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _take_up(runtime: Runtime, path: Path) -> Path:
    """A pack's folder is offered as a pack, and a Python file that is no plugin yet is loaded as one."""
    if not path.exists():
        raise StrettoError(
            "invalid_path", f"{show(str(path), 300)} does not exist. Give a plugin's file or folder, or a pack's."
        )
    if any((path / name).is_file() for name in WORKFLOW_FILES):
        runtime.catalog.offer(path)
    elif path.suffix == ".py":
        roots = filter(None, map(root_of, runtime.plugins.records))
        if not any(path.is_relative_to(root) for root in roots):
            runtime.extra_plugins.append(path)
    return path if path.is_dir() else path.parent


def _watch(
    runtime: Runtime,
    folders: set[Path],
    on_reload: Callable[[Reload], object] | None,
    ready: threading.Event,
    stop: threading.Event,
) -> None:
    try:
        from watchfiles import watch

        saves = watch(
            *folders,
            stop_event=stop,
            rust_timeout=_READY_MS,
            yield_on_timeout=True,
            raise_interrupt=False,
            ignore_permission_denied=True,
        )
        # The first yield, with or without a change, shows that the watch is in place.
        for changes in saves:
            ready.set()
            if changed := _relevant(runtime, {Path(path) for _, path in changes}):
                _reload_and_tell(runtime, changed, on_reload)
    except Exception as error:
        logger.error("Files are no longer being watched: %s", describe(error))
    finally:
        ready.set()


def _relevant(runtime: Runtime, changed: set[Path]) -> set[Path]:
    """A watched folder can also hold a data folder or a project, which change all the time."""
    if not changed:
        return changed
    packs = [runtime.catalog.user_folder, *(folder.resolve() for folder in runtime.catalog.folders().values())]
    roots = list(filter(None, map(root_of, runtime.plugins.records)))
    return {path for path in changed if any(map(path.is_relative_to, packs + roots if path.suffix == ".py" else packs))}


def _reload_and_tell(runtime: Runtime, changed: set[Path], on_reload: Callable[[Reload], object] | None) -> None:
    try:
        outcome = reload(runtime, changed)
    except StrettoError as error:
        outcome = Reload(errors=[error.message])
    try:
        if on_reload:
            on_reload(outcome)
        else:
            for line in (*outcome.errors, *outcome.runs):
                logger.warning("%s", line)
    except Exception as error:
        logger.warning("The listener for reloads failed: %s", describe(error))
