"""The test classes for all that an installed plugin provides."""

from collections.abc import Iterator
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

import pytest

from .. import testing
from .sandbox import open_engine


def kits() -> dict[str, Any]:
    """Hook → its kit."""
    return {kit.hook: kit for kit in (getattr(testing, name) for name in testing.__all__)}


def classes_for(plugin: str, data_dir: Path) -> dict[str, type]:
    with open_engine(data_dir) as engine:
        provided = engine.provided_by(plugin)
    classes = {}
    for hook, providers in provided.items():
        kit = kits()[hook]
        for index, provider in enumerate(providers):
            name = f"Test{kit.__name__.removesuffix('Contract')}_{getattr(provider, 'name', plugin)}"
            fixture = _fixture(provider, plugin, hook, index)
            classes[name] = type(name, (kit,), {"provider": fixture, **kit.samples_for(provider)})
    return classes


def _fixture(found: object, plugin: str, hook: str, index: int) -> object:
    @pytest.fixture
    def provider(self: object, stage: Any) -> Iterator[object]:
        # Operations, commands, packs and guards are frozen data, so no test can wear one out.
        if is_dataclass(found) and type(found).__module__.startswith("stretto_hookspecs."):
            yield found
        else:
            with open_engine(stage.data_dir, installed=[plugin]) as engine:
                yield engine.provided_by(plugin)[hook][index]

    return provider
