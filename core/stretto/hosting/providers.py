"""What a set of plugins provides, and how one plugin is added to it: whole, or not at all."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from types import FunctionType, MethodType, ModuleType
from typing import Any

import pluggy

import stretto_hookspecs as specs
from stretto_hookspecs import Event, OperationRequest, StrettoError, clip, describe_error, listing, suggest
from stretto_hookspecs.events import is_heard

logger = logging.getLogger("stretto")

VETO, OBSERVER = "stretto_before_operation", "stretto_on_event"
#: Each kind of provider, which the hook `stretto_<kind>` gives → its class in `stretto_hookspecs`.
KINDS = {
    "actions": "Action",
    "adapters": "Adapter",
    "checks": "Check",
    "cleanups": "Cleanup",
    "commands": "Command",
    "conditions": "Condition",
    "executors": "Executor",
    "guards": "Guard",
    "hooks": "ProviderKind",
    "lights": "Light",
    "models": "ModelApi",
    "operations": "Operation",
    "pack_libraries": "PackLibrary",
    "packs": "PackFolder",
    "patterns": "Pattern",
    "routes": "Route",
    "runners": "Runner",
    "schedulers": "SchedulerProvider",
    "stores": "StoreProvider",
    "tools": "ToolSource",
    "transports": "Transport",
    "validators": "Validator",
    "workspaces": "WorkspaceProvider",
}
#: Those that a pack's `hooks.py` may give.
PACK_KINDS = ("actions", "conditions", "validators", "patterns", "adapters", "guards")


class UndeclaredHook(Exception):
    """A plugin implements a hook that one which has not been loaded yet may declare."""

    def __init__(self, plugin: object, declares: Mapping[str, specs.ProviderKind]) -> None:
        self.plugin, self.declares = plugin, declares


@dataclass
class PluginRecord:
    name: str
    #: Set only for Stretto's own; `distribution_of` looks the others up.
    distribution: str | None = None
    #: Hook → the names that it provided.
    hooks: dict[str, list[str]] = field(default_factory=dict)
    #: Why it was not loaded or, if `plugin` is set too, why its last good version is still serving.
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

    by_kind: dict[str, dict[str, Any]] = field(default_factory=lambda: {kind: {} for kind in KINDS})
    #: A sentence for errors about something missing, if a plugin that might have had it failed to load.
    failed_plugins_note: str = ""
    vetoes: list[pluggy.HookImpl] = field(default_factory=list)
    observers: list[pluggy.HookImpl] = field(default_factory=list)
    #: Why every call is refused, if a veto plugin failed to load.
    broken_veto: str | None = None
    #: By event type. It is filled only once all plugins have been added.
    _hearing: dict[str, list[pluggy.HookImpl]] = field(default_factory=dict)

    def of(self, kind: str) -> dict[str, Any]:
        return self.by_kind.get(kind, {})

    @property
    def operations(self) -> dict[str, specs.Operation]:
        return self.by_kind["operations"]

    @property
    def actions(self) -> dict[str, specs.Action]:
        return self.by_kind["actions"]

    @property
    def conditions(self) -> dict[str, specs.Condition]:
        return self.by_kind["conditions"]

    @property
    def adapters(self) -> dict[str, specs.Adapter]:
        return self.by_kind["adapters"]

    @property
    def patterns(self) -> dict[str, specs.Pattern]:
        return self.by_kind["patterns"]

    @property
    def has_vetoes(self) -> bool:
        return bool(self.vetoes or self.broken_veto)

    def dialect_of(self, schema: Mapping[str, Any]) -> specs.Validator:
        """Outside dialects were loaded last, and so are asked first. Raises LookupError if none claims the schema."""
        dialects: dict[str, specs.Validator] = self.by_kind["validators"]
        for dialect in reversed(dialects.values()):
            if dialect.claims(schema):
                return dialect
        raise LookupError(
            f"it is in none of the loaded dialects ({listing(dialects)}). Write it as JSON Schema, or load the plugin "
            f"for its dialect.{self.failed_plugins_note}"
        )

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
                reason = f"it crashed ({describe_error(error)}). Mend the plugin, or remove it."
            if reason is not None:
                message = f'The plugin "{veto.plugin_name}" refused {request.operation}: {clip(str(reason), 1000)}'
                raise StrettoError("vetoed", message)

    def observers_of(self, type: str) -> list[pluggy.HookImpl]:
        if type not in self._hearing:
            self._hearing[type] = [observer for observer in self.observers if is_heard(observer.function, type)]
        return self._hearing[type]


def notify(observer: pluggy.HookImpl, host: specs.Host, event: Event) -> None:
    try:
        observer.function(*(host if name == "host" else event for name in observer.argnames))
    except (Exception, SystemExit) as error:
        logger.warning("The observer of %s failed on %s: %s", observer.plugin_name, event.type, describe_error(error))


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        # Most of a module's names are imports and classes, and pluggy's careful look at each slows every start.
        if isinstance(plugin, ModuleType) and not isinstance(vars(plugin).get(name), FunctionType | MethodType):
            return None
        return super().parse_hookimpl_opts(plugin, name)


def new_manager() -> pluggy.PluginManager:
    manager = _Manager("stretto")
    manager.add_hookspecs(specs.Hooks)
    return manager


def register(
    manager: pluggy.PluginManager,
    providers: Providers,
    record: PluginRecord,
    plugin: object,
    others: Sequence[PluginRecord],
    *,
    kinds: Collection[str] | None = None,
    may_wait: bool = False,
    expected: Mapping[str, specs.ProviderKind] | None = None,
) -> None:
    """Add all that the plugin provides, or raise and add nothing. `kinds` limits what it may provide.

    `expected` has the hooks that plugins which are still waiting will declare.
    """
    implementations = _implementations(manager, plugin, record.name)
    own: dict[str, specs.ProviderKind] = {}
    if kinds is None and (declaring := implementations.get("stretto_hooks")):
        own = _gather(declaring, "hooks", specs.ProviderKind, providers.of("hooks"), others)
    for name in own:
        if hasattr(specs.Hooks, f"stretto_{name}"):
            raise ValueError(f'stretto_hooks gives "{name}", which is a hook of Stretto\'s own. Choose another name')
    declared = {**(expected or {}), **providers.of("hooks"), **own}
    allowed = [*(f"stretto_{kind}" for kind in kinds or (*KINDS, *declared)), VETO, OBSERVER]
    provided: dict[str, dict[str, Any]] = {}
    for hook, implementation in list(implementations.items()):
        kind = hook.removeprefix("stretto_")
        if hook not in allowed and may_wait:
            raise UndeclaredHook(plugin, own)
        if hook not in allowed and implementation.optionalhook:
            del implementations[hook]
        elif hook not in allowed:
            raise ValueError(f'"{hook}" is not a hook that it can implement. {suggest(hook, allowed)}')
        elif hook not in (VETO, OBSERVER):
            type = declared[kind].type if kind in declared else getattr(specs, KINDS[kind])
            provided[hook] = _gather(implementation, kind, type, providers.of(kind), others)
    record.plugin = plugin
    for hook, implementation in implementations.items():
        record.hooks[hook] = list(provided.get(hook, ()))
        record.provided[hook] = list(provided[hook].values()) if hook in provided else [implementation.function]
        if hook in provided:
            providers.by_kind.setdefault(hook.removeprefix("stretto_"), {}).update(provided[hook])
        else:
            (providers.vetoes if hook == VETO else providers.observers).append(implementation)


def _implementations(manager: pluggy.PluginManager, plugin: object, name: str) -> dict[str, pluggy.HookImpl]:
    """pluggy finds a plugin's hooks and checks their arguments. They are called here, so that a fault stays local."""
    manager.register(plugin, name)
    try:
        callers = manager.get_hookcallers(plugin) or ()
        return {caller.name: implementation for caller in callers for implementation in caller.get_hookimpls()}
    finally:
        manager.unregister(plugin)


def _gather(
    implementation: pluggy.HookImpl,
    kind: str,
    wanted: type[Any],
    taken: Collection[str],
    others: Sequence[PluginRecord],
) -> dict[str, Any]:
    hook = f"stretto_{kind}"
    result: Any = implementation.function()
    gathered: dict[str, Any] = {}
    for item in result if isinstance(result, Iterable) else [] if result is None else [result]:
        if not isinstance(item, wanted):
            raise TypeError(f"{hook} must return {wanted.__name__} objects, not {type(item).__name__}")
        if item.name in gathered or item.name in taken:
            owner = next((other.name for other in others if item.name in other.hooks.get(hook, ())), None)
            raise ValueError(f'{hook} gives "{item.name}", which {f"the plugin {owner}" if owner else "it"} has too')
        gathered[item.name] = item
    return gathered
