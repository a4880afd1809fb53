"""Puts a pack together from its files: with what it extends, what it requires, and its parameters' values."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from stretto_hookspecs import explain_invalid, quoted, suggest

from ..hosting.host import PluginHost
from . import format as fmt
from .extending import apply_changes, inherit
from .faults import Fault
from .files import PackSource, read_pack
from .params import apply_params
from .requirements import unmet

_KEYS = ("extends", "changes", "params", "requires")


class Composer:
    def __init__(self, plugins: PluginHost, layers: Callable[[Path], Sequence[Mapping[str, Path]]]) -> None:
        """`layers` gives the packs that one in a folder can extend, by name, with those that win first."""
        self._plugins, self._layers = plugins, layers

    def compose(
        self, name: str, folder: Path, draft: Any, params: Mapping[str, Any]
    ) -> tuple[PackSource, Sequence[str]]:
        source, faults = self._read(name, folder, draft, {})
        if not faults and isinstance(source["workflow"], dict) and "params" in source["workflow"]:
            composition, faults = _composition(source)
            faults = faults or apply_params(source, composition.params, params)
        if not faults:
            _take_outputs_for_files(source)
        return source, faults

    def bases_of(self, folder: Path) -> list[Path]:
        return [Path(base["folder"]) for base in self._read(folder.name, folder, None, {})[0].get("bases", ())]

    def _read(self, name: str, folder: Path, draft: Any, chain: dict[Path, str]) -> tuple[PackSource, Sequence[str]]:
        """`chain` has the packs that are waiting for this one as their base."""
        source, unread = read_pack(name, folder, draft)
        if unread or not isinstance(source["workflow"], dict) or source["workflow"].keys().isdisjoint(_KEYS):
            return source, unread
        source["authored"] = source["workflow"]
        composition, faults = _composition(source)
        faults = faults or [
            Fault(f"{source['file']}: requires", fault) for fault in unmet(composition.requires, self._plugins)
        ]
        if faults or composition.extends is None:
            without_base = [Fault(f"{source['file']}: changes", 'they edit another pack. Name it in "extends".')]
            return source, faults or (without_base if composition.changes else [])
        place, chain = f"{source['file']}: extends", {**chain, folder.resolve(): name}
        layers = self._layers(folder)
        named = [layer[composition.extends] for layer in layers if composition.extends in layer]
        # A pack may extend the one whose name it has taken.
        found = next((path for path in named if path.resolve() not in chain or name != composition.extends), None)
        if not named:
            hint = suggest(composition.extends, [other for layer in layers for other in layer if other != name])
            return source, [Fault(place, f"there is no pack {quoted(composition.extends)}. {hint}")]
        if found is None or found.resolve() in chain:
            circle = " → ".join([*chain.values(), composition.extends])
            return source, [Fault(place, f"the packs extend each other in a circle: {circle}. Take one out.")]
        base, faults = self._read(composition.extends, found, None, chain)
        if faults or not isinstance(base["workflow"], dict):
            return source, [Fault(place, f"{found} does not load: {fault}") for fault in faults or ["it is no object."]]
        inherit(source, base)
        return source, list(apply_changes(source, composition.changes))


def _composition(source: PackSource) -> tuple[fmt.Composition, Sequence[str]]:
    try:
        return fmt.Composition.model_validate(
            {key: source["workflow"][key] for key in _KEYS if key in source["workflow"]}
        ), []
    except ValidationError as error:
        return fmt.Composition(), [f"{source['file']}: {fault}" for fault in explain_invalid(error, fmt.Composition)]


def _take_outputs_for_files(source: PackSource) -> None:
    """`output: "{project}/docs/PLAN.md"` names a file, and no folder."""
    workflow = source["workflow"]
    artifacts = workflow.get("artifacts") if isinstance(workflow, dict) else None
    for name, spec in artifacts.items() if isinstance(artifacts, dict) else ():
        output = spec.get("output") if isinstance(spec, dict) else None
        if (
            isinstance(output, str)
            and output.startswith("{project}/")
            and not spec.keys() & {"file", "unmanaged", "external"}
            and output.lower().endswith((".md", ".json", ".html"))
        ):
            file = output.removeprefix("{project}/").replace("{context}", "${run.context}")
            own = {**{key: value for key, value in spec.items() if key != "output"}, "file": file}
            source.setdefault("authored", workflow)
            source["workflow"] = {**source["workflow"], "artifacts": {**source["workflow"]["artifacts"], name: own}}
