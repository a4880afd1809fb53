"""Loads each plugin so that its faults affect no other. A reload builds a new host beside the one that is serving."""

from __future__ import annotations

import logging
import os
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from importlib import import_module
from importlib.metadata import EntryPoint
from pathlib import Path
from types import ModuleType

from stretto_hookspecs import ProviderKind, describe_error

from . import modules
from .installed import OWN, distribution_name, installed_plugins
from .providers import PACK_KINDS, VETO, PluginRecord, Providers, UndeclaredHook, new_manager, register

logger = logging.getLogger("stretto")

_ALL_OUTSIDE = "outside"


class PluginHost:
    def __init__(
        self,
        core: object,
        extra: Sequence[object],
        installed: bool | Collection[str] = True,
        previous: PluginHost | None = None,
        changed: Collection[Path] | None = (),
    ) -> None:
        """With `previous`, the plugins that have a file among `changed` (None: all) are reimported."""
        self._core, self._extra, self._installed = core, extra, installed
        self.providers = Providers()
        self.records: list[PluginRecord] = []
        #: The names of the plugins that were reimported.
        self.renewed: list[str] = []
        self._manager = new_manager()
        self._previous = {record.name: record for record in previous.records} if previous else {}
        self._changed = changed
        #: Of the plugins that wait for another to declare a hook: each by its name, and what they declare themselves.
        self._waiting: dict[str, object] = {}
        self._expected: dict[str, ProviderKind] = {}
        self._add(PluginRecord("core", OWN, source=core))
        wanted = self._find_installed(installed)
        for plugin in extra:
            name = plugin.stem if isinstance(plugin, Path) else getattr(plugin, "__name__", type(plugin).__name__)
            is_taken = any(record.name == name for record in (*self.records, *wanted))
            wanted.append(PluginRecord(f"{name}-{len(wanted)}" if is_taken else name, source=plugin))
        # Unchanged plugins load first, so that in a name clash it is the edited plugin that fails.
        for record in sorted(wanted, key=self._must_load) if previous else wanted:
            try:
                self._add(record, may_wait=True)
            except UndeclaredHook as wait:
                self._waiting[record.name] = wait.plugin
                self._expected = {**wait.declares, **self._expected}
        # Plugins that declare hooks load first, because other waiting plugins may depend on them.
        waiting = [record for record in wanted if record.name in self._waiting]
        for record in sorted(waiting, key=lambda record: not hasattr(self._waiting[record.name], "stretto_hooks")):
            self._add(record)
        self._previous = {}

    def reloaded(self, changed: Collection[Path] | None, added: Sequence[Path] = ()) -> PluginHost:
        return PluginHost(self._core, [*self._extra, *added], self._installed, self, changed)

    def roots(self) -> list[Path]:
        """The package folders and files of the plugins that can be loaded again."""
        return list(filter(None, map(root_of, self.records)))

    def _find_installed(self, wanted: bool | Collection[str]) -> list[PluginRecord]:
        enabled = []
        disabled = {name.strip() for name in os.environ.get("STRETTO_DISABLE_PLUGINS", "").split(",")}
        if wanted is False:
            return []
        # Built-in plugins load first, so that in a name clash it is the outside plugin that is not loaded.
        for point, is_own, is_base in installed_plugins(anew=bool(self._previous)):
            record = PluginRecord(point.name, OWN if is_own else None, source=point)
            is_wanted = wanted is True or point.name in wanted or is_base
            if point.name in disabled or (not is_own and _ALL_OUTSIDE in disabled) or not is_wanted:
                record.disabled = True
                self.records.append(record)
            else:
                enabled.append(record)
        return enabled

    def scoped(self, hooks: Sequence[tuple[str, Path]]) -> tuple[Providers, str | None]:
        """The providers that a pack sees, with those of each `hooks.py`, and why one did not load, if it did not.

        Its vetoes and observers are the pack's alone; the engine's own are called apart from them.
        """
        shared = {kind: dict(named) for kind, named in self.providers.by_kind.items()}
        providers, fault = Providers(shared, failed_plugins_note=self.providers.failed_plugins_note), None
        for source, path in hooks:
            try:
                record, module = PluginRecord(f"{path.parent.name}/hooks.py"), modules.run_with_siblings(source, path)
                register(new_manager(), providers, record, module, self.records, kinds=PACK_KINDS)
            except (Exception, SystemExit) as error:
                fault = fault or describe_error(error)
                providers.failed_plugins_note += f" The pack's hooks.py did not load: {describe_error(error)}"
                if VETO in source:
                    providers.broken_veto = f"The pack's hooks.py has a veto and did not load: {describe_error(error)}"
        return providers, fault

    def _must_load(self, record: PluginRecord) -> bool:
        before = self._previous.get(record.name)
        if before is None or before.plugin is None:
            return True
        if self._is_saved(record):
            return True
        # Reload a plugin when one whose hook it implements was edited: it may subclass a type that is replaced.
        declarers = (other for other in self._previous.values() if "stretto_hooks" in other.hooks)
        renewed = (kind for other in declarers if self._is_saved(other) for kind in other.hooks["stretto_hooks"])
        return any(f"stretto_{kind}" in before.hooks for kind in renewed) and root_of(record) is not None

    def _is_saved(self, record: PluginRecord) -> bool:
        root = root_of(record)
        return root is not None and (self._changed is None or any(path.is_relative_to(root) for path in self._changed))

    def _add(self, record: PluginRecord, may_wait: bool = False) -> None:
        source, before = record.source, self._previous.get(record.name)
        root = root_of(record) if before else None
        plugin, must_load = before.plugin if before else None, self._must_load(record)
        try:
            if must_load:
                module = _module_name(source)
                with ExitStack() as renewal:
                    old = renewal.enter_context(modules.reimported(module, root)) if module and root else {}
                    has_waited = before is None and record.name in self._waiting
                    loaded = self._waiting[record.name] if has_waited else _load(source, reimport=before is not None)
                    if any(other.plugin is loaded for other in self.records):
                        return
                    modules.import_again(old)
                    self._register(record, loaded, may_wait)
                self.renewed += [record.name] if self._previous else []
            else:
                self._register(record, plugin, may_wait)
                record.error = before.error if before else None
        except UndeclaredHook:
            raise
        except (Exception, SystemExit) as error:
            logger.debug("The plugin %s did not load", record.name, exc_info=True)
            record.error = describe_error(error)
            self._fall_back(record, plugin if must_load else None, may_wait)
        self.records.append(record)

    def _register(self, record: PluginRecord, plugin: object, may_wait: bool) -> None:
        expected = None if may_wait else self._expected
        register(self._manager, self.providers, record, plugin, self.records, may_wait=may_wait, expected=expected)

    def _fall_back(self, record: PluginRecord, last_good: object, may_wait: bool) -> None:
        try:
            if last_good is not None:
                self._register(record, last_good, may_wait)
                return
        except UndeclaredHook:
            record.error = None
            raise
        except (Exception, SystemExit):
            logger.debug("Nor did its last good version", exc_info=True)
        self.providers.failed_plugins_note += f' The plugin "{record.name}" did not load; see `stretto plugin list`.'
        root = root_of(record)
        files = modules.source_files(root) if root and root.exists() else ()
        if hasattr(record.source, VETO) or any(VETO.encode() in path.read_bytes() for path in files):
            self.providers.broken_veto = (
                f'The plugin "{record.name}" can veto calls and did not load ({record.error}), so every call is '
                "refused. Its owner can mend it or uninstall it."
            )


def root_of(record: PluginRecord) -> Path | None:
    """A plugin's package folder or file. None for Stretto's own, which are not reloaded: they own open connections."""
    if isinstance(record.source, Path):
        return record.source
    module = _module_name(record.source)
    return modules.root_of(module) if module and record.distribution != OWN else None


def distribution_of(record: PluginRecord) -> str | None:
    return record.distribution or (distribution_name(record.source) if isinstance(record.source, EntryPoint) else None)


def _module_name(source: object) -> str | None:
    """What is reimported: an installed plugin's whole package, but of a host's own package only the module given."""
    if isinstance(source, EntryPoint):
        return source.module.partition(".")[0]
    return source.__name__ if isinstance(source, ModuleType) and source.__name__ != "__main__" else None


def _load(source: object, reimport: bool) -> object:
    if isinstance(source, Path):
        return modules.run_as_module(source.read_bytes(), source)
    if reimport and isinstance(source, ModuleType) and source.__spec__:
        return import_module(source.__name__)
    plugin = source.load() if isinstance(source, EntryPoint) else source
    return plugin() if isinstance(plugin, type) else plugin
