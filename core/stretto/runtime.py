"""The parts of one engine, and the one path that every call takes through them."""

from __future__ import annotations

import json
import logging
import re
import threading
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from stretto_hookspecs import Caller, EventRow, Host, Operation, Queues, Store, StrettoError, Work

from . import builtin, limits
from .hosting.host import PluginHost
from .hosting.providers import describe
from .models import explain
from .observers import Observers
from .operations.call import CoreCall, NeedsPerson
from .packs.catalog import Catalog
from .packs.central import CentralPacks
from .privacy import make_private
from .state.project import Project
from .storage.ledger import REGISTRY, Ledger
from .text import clip, listing, show, suggest

if TYPE_CHECKING:
    from .effects.relay import Relay
    from .effects.scheduler import Scheduler

logger = logging.getLogger("stretto")


class Runtime:
    def __init__(
        self,
        host: Host,
        data_dir: Path,
        store: str,
        executor: str | None,
        plugins: Iterable[object],
        installed: bool | Collection[str],
        runs_effects: bool,
    ) -> None:
        self.host = host
        self.closing = threading.Event()
        self.extra_plugins = list(plugins)
        self.reloading = threading.RLock()
        self._store_url = store
        self._executor_url = executor
        self.executor = executor and executor.partition(":")[0]
        self._installed = installed
        self.data_dir = data_dir
        self.runs_effects = runs_effects
        self.plugins = PluginHost(builtin, self.extra_plugins, installed)
        self.catalog = Catalog(self.plugins, data_dir)
        is_networked = getattr(self.plugins.providers.stores.get(store.partition(":")[0]), "networked", False)
        self.ledger = Ledger(self.open_store, is_networked, self.catalog, data_dir, self._on_commit)
        self.catalog.central = CentralPacks(self.ledger)
        self.observers = Observers(host)
        self._starting = threading.RLock()
        self._scheduler: Scheduler | None = None
        self._relay: Relay | None = None
        self._queues: Queues | None = None
        self._connecting = threading.Lock()
        if any((data_dir / ".changes").glob("*.json")):
            from .effects.folder_changes import finish_all

            finish_all(data_dir / ".changes")

    def swap_plugins(self, changed: Collection[Path] | None) -> PluginHost:
        """Build a new plugin host, then put it in the old one's place. Calls in flight keep the providers they have."""
        with self.reloading:
            host = PluginHost(builtin, self.extra_plugins, self._installed, self.plugins, changed)
            with self.ledger.lock_of(REGISTRY):
                self.plugins = host
                self.catalog.use(host)
                self.ledger.forget()
            return host

    def scheduler(self) -> Scheduler:
        with self._starting:
            if self._scheduler is None:
                from .effects.scheduler import Scheduler

                self._scheduler = Scheduler(self)
            return self._scheduler

    def relay(self) -> Relay:
        with self._starting:
            if self._relay is None:
                from .effects.relay import Relay

                self._relay = Relay(self)
            return self._relay

    def check_executor(self) -> None:
        executors = self.plugins.providers.executors
        if not self.executor:
            raise StrettoError("no_executor", "This needs an executor. Set STRETTO_EXECUTOR to temporal://HOST:7233.")
        if self.executor not in executors:
            raise StrettoError("no_executor", _no_such("executor", self._executor_url or "", executors))

    def queues(self) -> Queues:
        self.check_executor()
        with self._connecting:
            if self._queues is None:
                self._queues = self.plugins.providers.executors[self.executor or ""].open(self._executor_url or "")
            return self._queues

    def work_on(self, project: str) -> None:
        """From now on, take part in running the project's effects."""
        if self.runs_effects:
            (self._scheduler or self._relay or (self.relay() if self.executor else self.scheduler())).watch(project)

    def close(self) -> None:
        self.runs_effects = False
        self.closing.set()
        if scheduler := self._scheduler or self._relay:
            scheduler.close()
        queues, self._queues = self._queues, None
        if queues:
            queues.close()
        self.observers.close()
        self.ledger.close()
        make_private(self.data_dir)  # A plugin may have made it.

    def call(
        self, name: str, arguments: Mapping[str, Any] | None, caller: Caller, paged: bool, work: Work | None = None
    ) -> dict[str, Any]:
        providers = self.plugins.providers
        operation = providers.operations.get(name)
        if operation is None:
            hint = suggest(str(name), providers.operations)
            raise StrettoError(
                "unknown_operation", f"There is no operation {show(name)}. {hint}{providers.set_aside_note}"
            )
        call = CoreCall(self, operation, caller, paged, work)
        try:
            call.arguments = _validate(operation, arguments or {})
            call.check_access()
            if (providers.vetoes or providers.broken_veto) and name != "plugin_list":
                providers.check_vetoes(call.as_request())
            result = operation.handler(call, call.arguments)
            if isinstance(result, BaseModel):
                return result.model_dump(mode="json", by_alias=True)
            if not isinstance(result, dict):
                raise TypeError(f"its handler must return a model or a dict, not {type(result).__name__}")
            return result
        except NeedsPerson as need:
            raise call.explain(call.ask_person(need.summary), arguments) from None
        except StrettoError as error:
            call.explain(error, arguments)
            raise
        except (Exception, SystemExit) as error:
            logger.debug("%s crashed", name, exc_info=True)
            message = f"{name} failed ({describe(error)}). This is a fault in the engine or a plugin; please report it."
            raise call.explain(StrettoError("internal", message), arguments) from error

    def open_store(self, url: str | None = None, must_be_shared: bool = False) -> Store:
        url, stores = url or self._store_url, self.plugins.providers.stores
        scheme = url.partition(":")[0]
        if scheme not in stores:
            raise StrettoError("unknown_store", _no_such("store", url, stores))
        if must_be_shared and not stores[scheme].shared:
            raise StrettoError("unknown_store", f'A "{scheme}" store has one connection only. Use another kind.')
        with suppress(OSError):  # The store says what is wrong with the folder, if it needs one.
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        make_private(self.data_dir)
        return stores[scheme].open(url, self.data_dir)

    def _on_commit(self, project: Project, rows: list[EventRow]) -> None:
        self.observers.publish(self.plugins.providers, project, rows)
        if scheduler := self._scheduler or self._relay:
            scheduler.on_commit(project)


def _no_such(kind: str, url: str, schemes: Collection[str]) -> str:
    """What is not a scheme may be a password, and so is not quoted."""
    if found := re.match(r"([A-Za-z][A-Za-z0-9+.-]{0,19})(:|$)", url):
        return f"There is no {kind} {show(found[1])}. {suggest(found[1], schemes)}"
    return f"The {kind}'s address must be a URL that starts with one of: {listing(f'{name}:' for name in schemes)}."


def _validate(operation: Operation, arguments: Mapping[str, Any]) -> BaseModel:
    if isinstance(arguments, dict) and len(arguments) > limits.ARGUMENTS:
        message = f"{operation.name} was given {len(arguments):,} arguments. Give only those that it takes."
        raise StrettoError("invalid_arguments", message)
    try:
        return operation.input.model_validate(arguments)
    except ValidationError as first:
        error = first
    # Clients send null for what they leave out, JSON in a string for a list or an object, and parsed JSON for a string.
    mended = dict(arguments) if isinstance(arguments, Mapping) else {}
    for item in error.errors(include_url=False) if error.error_count() <= limits.ARGUMENTS else ():
        key, value = str(item["loc"][0]) if len(item["loc"]) == 1 else "", item["input"]
        if key in mended and value is None:
            del mended[key]
        elif (
            key in mended
            and item["type"] in ("list_type", "dict_type", "model_type", "model_attributes_type")
            and isinstance(value, str)
        ):
            with suppress(ValueError, RecursionError):
                mended[key] = json.loads(value)
        elif key == "content" and item["type"] == "string_type":
            with suppress(TypeError, ValueError, RecursionError):
                mended[key] = json.dumps(value, ensure_ascii=False, indent=2)
    try:
        return operation.input.model_validate(mended if isinstance(arguments, Mapping) else arguments)
    except ValidationError as second:
        faults = clip(" ".join(explain(second, operation.input, "argument")), 900)
        raise StrettoError("invalid_arguments", f"{operation.name}: {faults} Correct this and call again.") from None
