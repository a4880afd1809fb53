"""Finds packs by name, and loads them with their own `hooks.py`."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from stretto_hookspecs import Host, PackLibrary, StrettoError, WorkProvider, clip, fit, quoted, suggest

from ..common.hashing import digest
from ..hosting.host import PluginHost
from ..hosting.providers import Providers
from . import confirmed
from . import format as fmt
from .files import Base, PackSource, may_extend, read_description, read_hooks
from .model import Definition, Tree
from .parsing import Parser
from .references import base_id

UNCONFIRMED = (
    "it comes with the repository, so it is not used until you have confirmed it. Register the project with "
    "`stretto init` if you have not, and then run `stretto confirm`."
)


def packs_in(folder: Path) -> dict[str, Path]:
    return {path.name: path for path in sorted(folder.glob("[!.]*")) if path.is_dir()}


@dataclass(frozen=True)
class Pack:
    definition: Definition
    #: The engine's providers, and the pack's own.
    providers: Providers
    #: The source as a run stores it.
    stored: str
    digest: str

    def work(self, tree: Tree | None = None) -> Iterator[tuple[WorkProvider, Mapping[str, Any]]]:
        """Each use of an action or a plugin's condition, with its parameters: in that tree, or in all."""
        for blueprint in (node for one in ([tree] if tree else self.definition.trees) for node in one.blueprints):
            if blueprint.spec.type == "task" and blueprint.spec.action in self.providers.actions:
                yield self.providers.actions[blueprint.spec.action], blueprint.spec.params
            for clause in blueprint.leaves():
                if isinstance(clause.spec, fmt.PluginCondition) and clause.spec.type in self.providers.conditions:
                    yield self.providers.conditions[clause.spec.type], clause.spec.params

    def uses_command(self, name: str) -> bool:
        return any(fnmatchcase(name, glob) for glob in self.used_commands())

    def used_commands(self) -> list[str]:
        """As globs."""
        return list(dict.fromkeys(glob for provider, params in self.work() for glob in provider.used_commands(params)))


class Catalog:
    def __init__(self, plugins: PluginHost, data_dir: Path, host: Host) -> None:
        self.plugins = plugins
        self._host = host
        self.data_dir, self.user_folder = data_dir, data_dir / ".workflows"
        #: In development, a pack that a save has broken goes on serving as it last was.
        self.keeps_last_good = False
        self._last_good: dict[Path, str] = {}
        self._offered: dict[str, Path] = {}
        #: The packs whose files never change, each as it was last loaded without parameters.
        self._unchanging: dict[str, Pack | None] = {}
        self._pinned: dict[str, Pack] = {}

    def folders(self, own: Mapping[str, Path] | None = None) -> dict[str, Path]:
        """`own` are a project's packs, which win over the others."""
        return {name: folder for layer in (*self._layers(), own or {}) for name, folder in layer.items()}

    def _layers(self) -> list[Mapping[str, Path]]:
        """Those that win come last."""
        installed = {name: Path(pack.path) for name, pack in self.plugins.providers.of("packs").items()}
        libraries = (library.folders(self._host) for library in self._libraries())
        return [installed, *libraries, packs_in(self.user_folder), self._offered]

    def _bases_for(self, folder: Path) -> list[Mapping[str, Path]]:
        """A pack can extend those beside it, before any that are installed."""
        beside = {name: path for name, path in packs_in(folder.parent).items() if any(path.glob("[Ww]orkflow.*"))}
        return [beside, *reversed(self._layers())]

    def lineage(self, folder: Path) -> list[Path]:
        """A pack's folder, and those of the packs that it extends, the nearest first. None of their code is run."""
        if not may_extend(folder):
            return [folder]
        from .composing import Composer

        return [folder, *Composer(self.plugins, self._bases_for).bases_of(folder)]

    def descriptions(self, own: Mapping[str, Path] | None = None) -> Iterator[tuple[str, str]]:
        """Each pack's name, and what it says that it is for."""
        found = ((name, read_description(folder)) for name, folder in self.folders(own).items())
        return ((name, clip(text, 300)) for name, text in found if text)

    def folder_here(self, source: PackSource | Base) -> str:
        """Where a run's pack has its scripts and skills now. The run may have begun elsewhere, or been restored."""
        folder = Path(source["folder"].replace("\\", "/"))
        if folder.is_dir():
            return source["folder"]
        if copy := self._in_data_folder(folder):
            return str(copy)
        return str(self.library_copy(folder) or self.folders().get(source["name"]) or source["folder"])

    def _in_data_folder(self, gone: Path) -> Path | None:
        """A pack that lay in another data folder has the same path within this one."""
        tails = (gone.parts[start:] for start, part in enumerate(gone.parts) if part.startswith("."))
        return next((path for tail in tails if (path := self.data_dir.joinpath(*tail)).is_dir()), None)

    def library_copy(self, folder: Path) -> Path | None:
        """The same version on this machine, if `folder` is where some machine has a library's pack."""
        return next(filter(None, (library.local_copy(self._host, folder) for library in self._libraries())), None)

    def _libraries(self) -> Iterable[PackLibrary]:
        return self.plugins.providers.of("pack_libraries").values()

    def locate(self, given: str, installed_only: bool) -> tuple[str, Path]:
        """The name and folder of a pack that is given by either."""
        installed = self.folders()
        with suppress(OSError, ValueError, RuntimeError):
            path = confirmed.located(Path(given).expanduser())
            # A project's folder often has the name of an installed pack, such as `dev`, and is no pack itself.
            if not installed_only and path.exists() and (given not in installed or any(path.glob("workflow.*"))):
                folder = path.parent if path.is_file() else path
                is_other = given in installed and installed[given].resolve() != folder
                if is_other and any(read_hooks(one) is not None for one in self.lineage(folder)):
                    # In a clone, a stranger may have given a folder that name.
                    message = f"{quoted(given)} is an installed pack, and a folder here whose hooks.py would be run."
                    raise StrettoError("invalid_path", f"{message} Give ./{given}, or name it from another folder.")
                return folder.name, folder
        if given not in installed:
            hint = suggest(given, installed)
            raise StrettoError(
                "unknown_workflow", f"{quoted(given, 300)} is neither a folder nor an installed pack. {hint}"
            )
        return given, installed[given]

    def offer(self, folder: Path, never_changes: bool = False) -> None:
        if confirmed.is_in_repository(folder):
            raise StrettoError("invalid_path", f"{folder} can serve its own project alone: {UNCONFIRMED}")
        self._offered[folder.name] = folder
        self._unchanging.pop(folder.name, None)
        if never_changes:
            self._unchanging[folder.name] = None

    def use(self, plugins: PluginHost) -> None:
        """Switch to these plugins. Loaded packs refer to the old providers, so they are dropped."""
        self.plugins = plugins
        self._pinned.clear()
        self._unchanging = dict.fromkeys(self._unchanging)

    def load(self, name: str, own: Mapping[str, Path] | None = None, params: Mapping[str, Any] | None = None) -> Pack:
        """The pack as its files are now. `name` may be the absolute path of its folder."""
        is_unchanging = name in self._unchanging and name not in (own or ()) and not params
        if is_unchanging and (known := self._unchanging[name]):
            return known
        folders = self.folders(own)
        if Path(name).is_absolute():
            name, folders = Path(name).name, {Path(name).name: Path(name)}
        if name not in folders:
            raise StrettoError(
                "unknown_workflow",
                f"There is no workflow {quoted(name)}. {suggest(name, folders)} Packs of your own go in "
                f"{self.user_folder}, and a project's in its .stretto/workflows, where they count once a person has "
                f"confirmed them.{self.plugins.providers.failed_plugins_note}",
            )
        pack, faults = self.check(name, folders[name], params=params)
        if pack is None and not params and folders[name] in self._last_good:
            return self.restore(self._last_good[folders[name]])
        if pack is None:
            shown = fit(faults, 4000)
            more = f"\n…and {len(faults) - len(shown)} more." if len(shown) < len(faults) else ""
            raise StrettoError(
                "invalid_pack",
                f"The workflow {quoted(name)} in {folders[name]} does not load:\n- " + "\n- ".join(shown) + f"{more}\n"
                "Mend it, then check it with `stretto pack check`.",
            )
        if is_unchanging:
            self._unchanging[name] = pack
        return pack

    def check(
        self, name: str, folder: Path, draft: Any = None, params: Mapping[str, Any] | None = None
    ) -> tuple[Pack | None, Sequence[str]]:
        """`draft` is a workflow to check in place of the folder's own."""
        from .checks import find_faults
        from .composing import Composer
        from .expansion import expand

        source, unread = Composer(self.plugins, self._bases_for).compose(name, folder, draft, params or {})
        if unread:
            return None, unread
        providers, hooks_fault = self._providers(source)
        if hooks_fault:
            return None, [f"hooks.py: {hooks_fault}"]
        if refused := expand(source, providers.patterns):
            return None, refused
        parser = Parser(source, list(providers.patterns), providers.failed_plugins_note)
        definition = parser.parse()
        if definition is None:
            return None, parser.faults
        if faults := find_faults(definition, providers):
            return None, faults
        _review_what_gates_ask_for(definition)
        # Keys keep the author's order, which prompts and listings follow.
        stored = json.dumps(source, separators=(",", ":"))
        if self.keeps_last_good and draft is None and not params:
            self._last_good[folder] = stored
        return Pack(definition, providers, stored, digest(stored)), []

    def _providers(self, source: PackSource) -> tuple[Providers, str | None]:
        hooks = []
        for pack in (*reversed(source.get("bases", ())), source):
            if (text := pack["hooks"]) is not None:
                given = Path(pack["folder"])
                given = given if given.is_dir() else self._in_data_folder(given) or given
                folder = confirmed.code_folder(self.data_dir, given)
                if folder is None:
                    providers = self.plugins.scoped([])[0]
                    providers.broken_veto = f"The pack's hooks.py may have a veto, but {UNCONFIRMED}"
                    return providers, UNCONFIRMED
                # A copy is run as it is, whatever has been read from the repository since.
                hooks.append((text if folder == given else read_hooks(folder) or "", folder / "hooks.py"))
        return self.plugins.scoped(hooks)

    def pin(self, pack: Pack) -> None:
        self._pinned.setdefault(pack.digest, pack)

    def pinned(self, digest: str) -> Pack | None:
        return self._pinned.get(digest)

    def restore(self, stored: str) -> Pack:
        """The pack that a run started with. It is not checked again: a run opens even when a plugin has gone."""
        source: PackSource = json.loads(stored)
        parser = Parser(source)
        definition = parser.parse()
        if definition is None:
            raise StrettoError("store_newer", f"A run's pack cannot be read ({parser.faults[0]}) Upgrade Stretto.")
        providers, _ = self._providers(source)
        pack = Pack(definition, providers, stored, digest(stored))
        self.pin(pack)
        return pack


def _review_what_gates_ask_for(definition: Definition) -> None:
    """A gate that waits for an approval would otherwise pass unasked. The run's copy of the pack keeps this."""
    for condition in definition.conditions():
        if isinstance(condition, fmt.ArtifactCondition) and condition.type == "artifact_approved":
            name = base_id(condition.artifact)
            spec = definition.artifacts[name]
            if not ("review" in spec.model_fields_set or spec.unmanaged or spec.sealed):
                spec.review = True
                definition.source.setdefault("reviewed", []).append(name)
