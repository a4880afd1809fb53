"""A loaded pack, as plugins see it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

from stretto_hookspecs import LoadedPack, PlayedNode

from ..hosting.providers import OBSERVER, PACK_KINDS, VETO
from ..machine.playing import Player, play_in_memory
from ..packs.catalog import Catalog, Pack


class ReadOnlyPack:
    def __init__(self, pack: Pack, catalog: Catalog) -> None:
        self.pack, self._catalog = pack, catalog
        definition = pack.definition
        self.name = definition.source["name"]
        self.workflow, self.trees, self.code = definition.workflow, definition.trees, definition.code
        self.roles = MappingProxyType(definition.roles)
        self.schemas = MappingProxyType(definition.source["schemas"])
        self.patterns = MappingProxyType(definition.source.get("patterns", {}))

    @property
    def folder(self) -> Path:
        return Path(self._catalog.folder_here(self.pack.definition.source))

    @property
    def base_folders(self) -> list[Path]:
        return [Path(self._catalog.folder_here(base)) for base in self.pack.definition.source.get("bases", ())]

    def providers(self, kind: str) -> Mapping[str, Any]:
        return MappingProxyType(self.pack.providers.of(kind))

    def provided(self) -> Mapping[str, Sequence[Any]]:
        seen, shared = self.pack.providers, self._catalog.plugins.providers
        given = {
            f"stretto_{kind}": [provider for name, provider in seen.of(kind).items() if name not in shared.of(kind)]
            for kind in PACK_KINDS
        }
        given[VETO] = [veto.function for veto in seen.vetoes]
        given[OBSERVER] = [observer.function for observer in seen.observers]
        return {hook: providers for hook, providers in given.items() if providers}

    def play(self, kind: str, on_start: Callable[[PlayedNode], object]) -> Player:
        return play_in_memory(self.pack, kind, on_start)


def load_pack(catalog: Catalog, given: str | Path, draft: Any, installed_only: bool) -> LoadedPack:
    name, folder = (given.name, given) if isinstance(given, Path) else catalog.locate(given, installed_only)
    pack, faults = catalog.check(name, folder, draft)
    located = [(str(fault), getattr(fault, "node", None), getattr(fault, "cause", fault)) for fault in faults]
    return LoadedPack(name=name, folder=folder, pack=ReadOnlyPack(pack, catalog) if pack else None, faults=located)
