"""The test classes for all that an installed plugin, or a pack's `hooks.py`, provides."""

from collections.abc import Iterator
from dataclasses import is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import pytest

from .. import Host, LoadedPack, PackView, StrettoError, testing
from .sandbox import open_engine


def kits() -> dict[str, Any]:
    """Hook → its kit."""
    return {kit.hook: kit for kit in (getattr(testing, name) for name in testing.__all__)}


def classes_for(plugin: str, data_dir: Path) -> dict[str, type]:
    with open_engine(data_dir) as engine:
        provided = engine.provided_by(plugin)
        listed = engine.call("plugin_list", paged=False)["plugins"]
    # A plugin that implements another's hook does not load without that one.
    installed = [plugin, *(other["name"] for other in listed if other["hooks"].get("stretto_hooks"))]
    classes = {}
    for hook, providers in provided.items():
        # Loading has checked the type of what was given for a declared hook. Only its plugin knows the rest.
        kit = kits().get(hook) or import_module(".kits.base", __package__).NamedContract
        label = kit.__name__.removesuffix("Contract") if hook in kits() else hook.removeprefix("stretto")
        for index, provider in enumerate(providers):
            name = f"Test{label}_{getattr(provider, 'name', plugin)}"
            fixture = _fixture(provider, plugin, hook, index, installed)
            classes[name] = type(name, (kit,), {"provider": fixture, **kit.samples_for(provider)})
    return classes


def _fixture(found: object, plugin: str, hook: str, index: int, installed: list[str]) -> object:
    @pytest.fixture
    def provider(self: object, stage: Any) -> Iterator[object]:
        # Operations, commands, packs and guards are immutable, so tests can share them.
        if is_dataclass(found) and type(found).__module__.startswith("stretto_hookspecs."):
            yield found
        else:
            with open_engine(stage.data_dir, installed=installed) as engine:
                yield engine.provided_by(plugin)[hook][index]

    return provider


def classes_for_pack(folder: Path, host: Host) -> dict[str, type]:
    """The engine loads its `hooks.py`, here and for each test, and so decides whether that may run."""
    loaded = host.load_pack(folder)
    pack = pack_of(loaded)
    classes = {}
    for hook, providers in pack.provided().items():
        kit = kits()[hook]
        for index, provider in enumerate(providers):
            name = f"Test{kit.__name__.removesuffix('Contract')}_{getattr(provider, 'name', index)}_in_{loaded.name}"
            samples = {**kit.samples_for(provider), **kit.samples_in(pack, provider)}
            classes[name] = type(name, (kit,), {"provider": _pack_fixture(host, folder, hook, index), **samples})
    return classes


def classes_for_packs_of(plugin: str, host: Host) -> dict[str, type]:
    """A pack that does not load has none. Its own kit says why."""
    folders = [Path(pack.path) for pack in host.provided_by(plugin).get("stretto_packs", ())]
    sound = [folder for folder in folders if host.load_pack(folder).pack]
    return {name: found for folder in sound for name, found in classes_for_pack(folder, host).items()}


def pack_of(loaded: LoadedPack) -> PackView:
    if loaded.pack is None:
        faults = "".join(f"\n- {fault}" for fault, _, _ in loaded.faults)
        raise StrettoError("invalid_pack", f'The pack "{loaded.name}" does not load, so nothing was tested:{faults}')
    return loaded.pack


def _pack_fixture(host: Host, folder: Path, hook: str, index: int) -> object:
    @pytest.fixture
    def provider(self: object, stage: Any) -> object:
        return pack_of(host.load_pack(folder)).provided()[hook][index]

    return provider
