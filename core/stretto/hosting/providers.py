"""What a set of plugins provides, and how one plugin is added to it: whole, or not at all."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import pluggy

import stretto_hookspecs as specs
from stretto_hookspecs import Event, OperationRequest, StrettoError

from ..text import clip, suggest

logger = logging.getLogger("stretto")

VETO, OBSERVER = "stretto_before_operation", "stretto_on_event"
PROVIDED: dict[str, type[Any]] = {
    "packs": specs.PackFolder,
    "operations": specs.Operation,
    "commands": specs.Command,
    "actions": specs.Action,
    "conditions": specs.Condition,
    "validators": specs.Validator,
    "patterns": specs.Pattern,
    "transports": specs.Transport,
    "tools": specs.ToolSource,
    "models": specs.ModelApi,
    "routes": specs.Route,
    "adapters": specs.Adapter,
    "guards": specs.Guard,
    "checks": specs.Check,
    "lights": specs.Light,
    "stores": specs.StoreProvider,
    "executors": specs.Executor,
    "cleanups": specs.Cleanup,
}
ALL_HOOKS = (*(f"stretto_{kind}" for kind in PROVIDED), VETO, OBSERVER)
_PACK_KINDS = ("actions", "conditions", "validators", "patterns", "adapters", "guards")
PACK_HOOKS = (*(f"stretto_{kind}" for kind in _PACK_KINDS), VETO, OBSERVER)


@dataclass
class PluginRecord:
    name: str
    #: Set only for Stretto's own; `distribution_of` looks the others up.
    distribution: str | None = None
    #: Hook → the names that it provided.
    hooks: dict[str, list[str]] = field(default_factory=dict)
    #: Why it was set aside or, if `plugin` is set too, why its last good version is still serving.
    error: str | None = None
    disabled: bool = False
    plugin: object = None
    #: What it is loaded from: an entry point, a path, a module or an object.
    source: object = None
    #: Hook → the providers themselves.
    provided: dict[str, list[object]] = field(default_factory=dict)


@dataclass
class Providers:
    """What a set of plugins provides, by name."""

    packs: dict[str, specs.PackFolder] = field(default_factory=dict)
    operations: dict[str, specs.Operation] = field(default_factory=dict)
    commands: dict[str, specs.Command] = field(default_factory=dict)
    actions: dict[str, specs.Action] = field(default_factory=dict)
    conditions: dict[str, specs.Condition] = field(default_factory=dict)
    validators: dict[str, specs.Validator] = field(default_factory=dict)
    patterns: dict[str, specs.Pattern] = field(default_factory=dict)
    transports: dict[str, specs.Transport] = field(default_factory=dict)
    tools: dict[str, specs.ToolSource] = field(default_factory=dict)
    models: dict[str, specs.ModelApi] = field(default_factory=dict)
    routes: dict[str, specs.Route] = field(default_factory=dict)
    adapters: dict[str, specs.Adapter] = field(default_factory=dict)
    guards: dict[str, specs.Guard] = field(default_factory=dict)
    checks: dict[str, specs.Check] = field(default_factory=dict)
    lights: dict[str, specs.Light] = field(default_factory=dict)
    stores: dict[str, specs.StoreProvider] = field(default_factory=dict)
    executors: dict[str, specs.Executor] = field(default_factory=dict)
    cleanups: dict[str, specs.Cleanup] = field(default_factory=dict)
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

    def notify(self, event: Event, host: specs.Host) -> None:
        for observer in self.observers:
            try:
                observer.function(*(host if name == "host" else deepcopy(event) for name in observer.argnames))
            except (Exception, SystemExit) as error:
                logger.warning("The observer of %s failed on %s: %s", observer.plugin_name, event.type, describe(error))


def describe(error: BaseException) -> str:
    return clip(specs.mask_secrets(f"{type(error).__name__}: {error}"), 500)


def new_manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("stretto")
    manager.add_hookspecs(specs.Hooks)
    return manager


def register(
    manager: pluggy.PluginManager,
    providers: Providers,
    record: PluginRecord,
    plugin: object,
    allowed: Sequence[str],
    others: Sequence[PluginRecord] = (),
) -> None:
    """Add all that the plugin provides, or raise and add nothing."""
    implementations = _implementations(manager, plugin, record.name)
    for hook in implementations:
        if hook not in allowed:
            raise ValueError(f'"{hook}" is not a hook that it can implement. {suggest(hook, allowed)}')
    provided = {
        hook: _gather(hook, implementation, providers, others)
        for hook, implementation in implementations.items()
        if hook not in (VETO, OBSERVER)
    }
    record.plugin = plugin
    for hook, implementation in implementations.items():
        record.hooks[hook] = list(provided.get(hook, ()))
        record.provided[hook] = list(provided[hook].values()) if hook in provided else [implementation.function]
        if hook in provided:
            getattr(providers, hook.removeprefix("stretto_")).update(provided[hook])
        else:
            (providers.vetoes if hook == VETO else providers.observers).append(implementation)


def _implementations(manager: pluggy.PluginManager, plugin: object, name: str) -> dict[str, pluggy.HookImpl]:
    """pluggy finds a plugin's hooks and checks their arguments. They are then called one by one, each under a guard."""
    manager.register(plugin, name)
    try:
        return {
            caller.name: implementation
            for caller in manager.get_hookcallers(plugin) or ()
            for implementation in caller.get_hookimpls()
            if caller.has_spec() or not implementation.optionalhook
        }
    finally:
        manager.unregister(plugin)


def _gather(
    hook: str, implementation: pluggy.HookImpl, providers: Providers, others: Sequence[PluginRecord]
) -> dict[str, Any]:
    kind = hook.removeprefix("stretto_")
    result: Any = implementation.function()
    gathered: dict[str, Any] = {}
    for item in result if isinstance(result, Iterable) else [] if result is None else [result]:
        if not isinstance(item, PROVIDED[kind]):
            raise TypeError(f"{hook} must return {PROVIDED[kind].__name__} objects, not {type(item).__name__}")
        if item.name in gathered or item.name in getattr(providers, kind):
            owner = next((other.name for other in others if item.name in other.hooks.get(hook, ())), None)
            raise ValueError(f'{hook} gives "{item.name}", which {f"the plugin {owner}" if owner else "it"} has too')
        gathered[item.name] = item
    return gathered
