"""The plugin host: loads each plugin under its own guard, and gathers what they provide."""

import logging
import os
import sys
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

import stretto_hookspecs as specs
from stretto_hookspecs import Event, OperationRequest, StrettoError

from .text import clip, digest, suggest

logger = logging.getLogger("stretto")

_VETO, _OBSERVER = "stretto_before_operation", "stretto_on_event"
_PROVIDED: dict[str, type[Any]] = {
    "packs": specs.PackFolder,
    "operations": specs.Operation,
    "commands": specs.Command,
    "actions": specs.Action,
    "conditions": specs.Condition,
    "validators": specs.Validator,
    "transports": specs.Transport,
    "adapters": specs.Adapter,
    "guards": specs.Guard,
    "checks": specs.Check,
    "stores": specs.StoreProvider,
}
_ALL_HOOKS = (*(f"stretto_{kind}" for kind in _PROVIDED), _VETO, _OBSERVER)
_PACK_KINDS = ("actions", "conditions", "validators", "adapters", "guards")
_PACK_HOOKS = (*(f"stretto_{kind}" for kind in _PACK_KINDS), _VETO, _OBSERVER)


@dataclass
class PluginRecord:
    name: str
    distribution: str | None = None
    #: Hook → the names that it provided.
    hooks: dict[str, list[str]] = field(default_factory=dict)
    #: Why it was set aside.
    error: str | None = None
    disabled: bool = False


@dataclass
class Providers:
    """What a set of plugins provides, by name."""

    packs: dict[str, specs.PackFolder] = field(default_factory=dict)
    operations: dict[str, specs.Operation] = field(default_factory=dict)
    commands: dict[str, specs.Command] = field(default_factory=dict)
    actions: dict[str, specs.Action] = field(default_factory=dict)
    conditions: dict[str, specs.Condition] = field(default_factory=dict)
    validators: dict[str, specs.Validator] = field(default_factory=dict)
    transports: dict[str, specs.Transport] = field(default_factory=dict)
    adapters: dict[str, specs.Adapter] = field(default_factory=dict)
    guards: dict[str, specs.Guard] = field(default_factory=dict)
    checks: dict[str, specs.Check] = field(default_factory=dict)
    stores: dict[str, specs.StoreProvider] = field(default_factory=dict)
    #: A sentence for errors about something missing, if a plugin that might have had it failed to load.
    set_aside_note: str = ""
    vetoes: list[pluggy.HookImpl] = field(default_factory=list)
    observers: list[pluggy.HookImpl] = field(default_factory=list)
    #: Why every call is refused, if a veto plugin failed to load.
    broken_veto: str | None = None

    def dialect_of(self, schema: Mapping[str, Any]) -> specs.Validator:
        # The built-in dialects were loaded first, and the first of them claims any schema.
        return next(dialect for dialect in reversed(self.validators.values()) if dialect.claims(schema))

    def check_vetoes(self, request: OperationRequest) -> None:
        if self.broken_veto:
            raise StrettoError("vetoed", self.broken_veto)
        for veto in self.vetoes:
            try:
                reason = veto.function(*(request for _ in veto.argnames))
            except StrettoError:
                raise
            except (Exception, SystemExit) as error:
                logger.debug("The veto of %s crashed", veto.plugin_name, exc_info=True)
                reason = f"it crashed ({describe(error)}). Mend the plugin, or remove it."
            if reason is not None:
                message = f'The plugin "{veto.plugin_name}" refused {request.operation}: {clip(str(reason), 1000)}'
                raise StrettoError("vetoed", message)

    def notify(self, event: Event) -> None:
        for observer in self.observers:
            try:
                observer.function(*(deepcopy(event) for _ in observer.argnames))
            except (Exception, SystemExit) as error:
                logger.warning("The observer of %s failed on %s: %s", observer.plugin_name, event.type, describe(error))


def describe(error: BaseException) -> str:
    return clip(f"{type(error).__name__}: {error}", 500)


class PluginHost:
    def __init__(self, core: object, extra: Iterable[object]) -> None:
        self.providers = Providers()
        self.records: list[PluginRecord] = []
        self._manager = _new_manager()
        disabled = {name.strip() for name in os.environ.get("STRETTO_DISABLE_PLUGINS", "").split(",")}
        self._add(PluginRecord("core", "stretto"), core)
        # Stretto's own come first, so that it is the outside plugin that a name clash sets aside.
        points = entry_points(group="stretto")
        found = [(PluginRecord(point.name, point.dist.name if point.dist else None), point) for point in points]
        for record, point in sorted(found, key=lambda pair: (pair[0].distribution != "stretto", pair[0].name)):
            if record.name in disabled:
                self.records.append(replace(record, disabled=True))
            else:
                self._add(record, point)
        for plugin in extra:
            self._add(PluginRecord(self._free_name(plugin)), plugin)

    def scoped(self, source: str | None, path: Path) -> tuple[Providers, str | None]:
        """The providers that a pack sees, with those of its `hooks.py`, and why that did not load, if it did not.

        Its vetoes and observers are the pack's alone; the engine's own are called apart from them.
        """
        shared: dict[str, Any] = {kind: dict(getattr(self.providers, kind)) for kind in _PROVIDED}
        providers = Providers(**shared, set_aside_note=self.providers.set_aside_note)
        if source is None:
            return providers, None
        module = ModuleType(f"stretto_pack_{digest(source)[:16]}")
        module.__file__ = str(path)
        # Dataclasses and pydantic look a class's module up by name.
        sys.modules[module.__name__] = module
        try:
            exec(compile(source, path, "exec"), module.__dict__)
            self._register(_new_manager(), providers, PluginRecord(f"{path.parent.name}/hooks.py"), module, _PACK_HOOKS)
        except (Exception, SystemExit) as error:
            providers.set_aside_note += f" The pack's hooks.py did not load: {describe(error)}"
            if _VETO in source:
                providers.broken_veto = f"The pack's hooks.py has a veto and did not load: {describe(error)}"
            return providers, describe(error)
        return providers, None

    def _free_name(self, plugin: object) -> str:
        name: str = getattr(plugin, "__name__", type(plugin).__name__)
        return f"{name}-{len(self.records)}" if self._manager.has_plugin(name) else name

    def _add(self, record: PluginRecord, source: object) -> None:
        plugin = None
        try:
            plugin = source.load() if isinstance(source, EntryPoint) else source
            plugin = plugin() if isinstance(plugin, type) else plugin
            if self._manager.is_registered(plugin):
                return
            self._register(self._manager, self.providers, record, plugin, _ALL_HOOKS)
        except (Exception, SystemExit) as error:
            logger.debug("The plugin %s did not load", record.name, exc_info=True)
            record.error = describe(error)
            if plugin is not None and self._manager.is_registered(plugin):
                self._manager.unregister(plugin)
            self.providers.set_aside_note += f' The plugin "{record.name}" did not load; see `stretto plugin list`.'
            if hasattr(plugin, _VETO) or (isinstance(source, EntryPoint) and _mentions_veto(source)):
                self.providers.broken_veto = (
                    f'The plugin "{record.name}" can veto calls and did not load ({record.error}), so every call is '
                    "refused. Its owner can mend it or uninstall it."
                )
        self.records.append(record)

    def _register(
        self,
        manager: pluggy.PluginManager,
        providers: Providers,
        record: PluginRecord,
        plugin: object,
        allowed: tuple[str, ...],
    ) -> None:
        """Add all that the plugin provides, or raise and add nothing."""
        manager.register(plugin, record.name)
        implementations = {
            caller.name: implementation
            for caller in manager.get_hookcallers(plugin) or ()
            for implementation in caller.get_hookimpls()
            if implementation.plugin is plugin and (caller.has_spec() or not implementation.optionalhook)
        }
        provided: dict[str, dict[str, Any]] = {}
        for hook, implementation in implementations.items():
            if hook not in allowed:
                raise ValueError(f'"{hook}" is not a hook that it can implement. {suggest(hook, allowed)}')
            if hook not in (_VETO, _OBSERVER):
                provided[hook] = self._gather(hook, implementation, providers)
        for hook, implementation in implementations.items():
            record.hooks[hook] = list(provided.get(hook, ()))
            if hook in provided:
                getattr(providers, hook.removeprefix("stretto_")).update(provided[hook])
            else:
                (providers.vetoes if hook == _VETO else providers.observers).append(implementation)

    def _gather(self, hook: str, implementation: pluggy.HookImpl, providers: Providers) -> dict[str, Any]:
        kind = hook.removeprefix("stretto_")
        result: Any = implementation.function()
        gathered: dict[str, Any] = {}
        for item in result if isinstance(result, Iterable) else [] if result is None else [result]:
            if not isinstance(item, _PROVIDED[kind]):
                raise TypeError(f"{hook} must return {_PROVIDED[kind].__name__} objects, not {type(item).__name__}")
            if item.name in gathered or item.name in getattr(providers, kind):
                owner = next((other.name for other in self.records if item.name in other.hooks.get(hook, ())), None)
                raise ValueError(
                    f'{hook} gives "{item.name}", which {f"the plugin {owner}" if owner else "it"} has too'
                )
            gathered[item.name] = item
        return gathered


def _new_manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("stretto")
    manager.add_hookspecs(specs.Hooks)
    return manager


def _mentions_veto(point: EntryPoint) -> bool:
    """Whether a plugin that cannot be imported was meant to veto, as far as its source shows."""
    spec = find_spec(point.module.partition(".")[0])
    if spec is None or spec.origin is None:
        return False
    files = Path(spec.origin).parent.rglob("*.py") if spec.submodule_search_locations else [Path(spec.origin)]
    return any(_VETO.encode() in path.read_bytes() for path in files)
