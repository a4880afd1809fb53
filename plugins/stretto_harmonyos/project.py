"""A HarmonyOS project, as its JSON5 files describe it."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import json5

from stretto_hookspecs import StrettoError, decode_text

from .presence import PROFILE
from .shapes import clip

_GENERATED = {"build", "oh_modules", "node_modules"}
_LARGEST_FILE = 2**20
_KINDS: dict[type, str] = {str: "a string", list: "a list", dict: "an object"}
HOW_TO_NAME = "Set PROJECT_PATH to the project's folder, open it as the client's first root, or call init_project_path."


class Config:
    """An object in a JSON5 file. A value of the wrong type is refused with its file and key."""

    def __init__(self, path: Path, values: Mapping[str, Any] | None = None, place: str = "") -> None:
        self.path = path
        self.values = _read(path) if values is None else values
        self._place = place

    def _get(self, key: str, kind: type, default: Any) -> Any:
        value = self.values.get(key, default)
        if not isinstance(value, kind):
            wanted = _KINDS[kind]
            raise StrettoError("invalid_project", f'{self.path}: "{self._place}{key}" must be {wanted}. Correct it.')
        return value

    def text(self, key: str, default: str | None = None) -> str:
        return str(self._get(key, str, default))

    def texts(self, key: str) -> list[str]:
        return [str(item) for item in self._get(key, list, [])]

    def part(self, key: str) -> "Config":
        return Config(self.path, self._get(key, dict, {}), f"{self._place}{key}.")

    def parts(self, key: str) -> list["Config"]:
        items = {f"{key}[{index}]": item for index, item in enumerate(self._get(key, list, []))}
        return [Config(self.path, items, self._place).part(name) for name in items]

    def names(self, key: str) -> list[str]:
        return [item.text("name") for item in self.parts(key)]


def optional_config(path: Path) -> Config:
    return Config(path, None if path.is_file() else {})


def _read(path: Path) -> Mapping[str, Any]:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise ValueError("it is past the limit of 1 MiB")
        values = _parse(decode_text(path.read_bytes(), errors="replace"))
    except OSError as error:
        raise StrettoError("invalid_project", f"{path} cannot be read: {error.strerror}. Restore it.") from None
    except (ValueError, RecursionError) as error:
        cause = clip(str(error).replace("<string>:", "line "), 200)
        raise StrettoError("invalid_project", f"{path} is not valid JSON5: {cause}. Correct it.") from None
    if not isinstance(values, dict):
        raise StrettoError("invalid_project", f"{path} must hold an object. Correct it.")
    return values


@lru_cache(maxsize=256)
def _parse(text: str) -> Any:
    """The parser takes milliseconds for even a small file."""
    return json5.loads(text)


@dataclass(frozen=True)
class Module:
    name: str
    folder: Path
    targets: tuple[str, ...]

    @cached_property
    def manifest(self) -> Config:
        return Config(self.folder / "src" / "main" / "module.json5").part("module")

    @property
    def type(self) -> str:
        return self.manifest.text("type")

    @property
    def ability(self) -> str | None:
        return self.manifest.text("mainElement", "") or next(iter(self.manifest.names("abilities")), None)

    def dependencies(self, kind: str) -> dict[str, Any]:
        return dict(optional_config(self.folder / "oh-package.json5").part(kind).values)


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._profile = Config(root / PROFILE)
        self.app = self._profile.part("app")

    @cached_property
    def modules(self) -> dict[str, Module]:
        modules = (
            Module(entry.text("name"), (self.root / entry.text("srcPath")).resolve(), tuple(entry.names("targets")))
            for entry in self._profile.parts("modules")
        )
        return {module.name: module for module in modules}

    @property
    def bundle_name(self) -> str:
        return Config(self.root / "AppScope" / "app.json5").part("app").text("bundleName")

    def bundle_name_of(self, product: str) -> str:
        own = (entry.text("bundleName", "") for entry in self.app.parts("products") if entry.text("name") == product)
        return next(own, "") or self.bundle_name

    def module(self, name: str) -> Module:
        return self.modules[_choose("module", name, self.modules)]

    def target(self, module: Module, name: str | None) -> str:
        own = optional_config(module.folder / PROFILE).names("targets")
        return _choose(f'target of "{module.name}"', name, [*module.targets, *own] or ["default"])

    def product(self, name: str | None) -> str:
        return _choose("product", name, self.app.names("products") or ["default"])

    def build_mode(self, name: str) -> str:
        return _choose("build mode", name, ["debug", "release", "test", *self.app.names("buildModeSet")])

    def module_of(self, path: Path) -> Module | None:
        holders = (module for module in self.modules.values() if path.is_relative_to(module.folder))
        return max(holders, key=lambda module: len(module.folder.parts), default=None)

    def shared_modules(self, module: Module) -> list[Module]:
        """The project's HSPs that must be installed with it, however indirectly it depends on them."""
        by_folder, reached = {other.folder: other for other in self.modules.values()}, [module]
        for user in reached:
            for source in (user.dependencies("dependencies") | user.dependencies("dynamicDependencies")).values():
                used = by_folder.get((user.folder / str(source).removeprefix("file:")).resolve())
                if used and used not in reached:
                    reached.append(used)
        return [other for other in reached[1:] if other.type == "shared"]


def _choose(noun: str, name: str | None, known: Collection[str]) -> str:
    """The name as the project spells it. None is "default", or else the first."""
    if name is None:
        return "default" if "default" in known else next(iter(known))
    if name in known:
        return name
    if spelt := next((other for other in known if other.casefold() == name.casefold()), None):
        return spelt
    choices = ", ".join(dict.fromkeys(known)) or "none"
    raise StrettoError("invalid_arguments", f'{PROFILE} has no {noun} named "{name}". It has: {choices}.')


def _is_root(folder: Path) -> bool:
    """A module has a profile too, but without `app`."""
    return (folder / PROFILE).is_file() and ((folder / "AppScope").is_dir() or "app" in Config(folder / PROFILE).values)


def roots_near(folder: Path) -> list[Path]:
    """The project that holds the folder or, as in a repository of several apps, those a little below it."""
    if holder := next(filter(_is_root, (folder, *folder.parents)), None):
        return [holder]
    return sorted(path.parent for path in walk(folder, (PROFILE,), depth=2) if _is_root(path.parent))


def walk(folder: Path, endings: tuple[str, ...], depth: int = 100) -> Iterator[Path]:
    """The source files whose names end so, leaving out hidden and generated folders."""
    for parent, folders, files in os.walk(folder):
        is_deep = parent.count(os.sep) - str(folder).count(os.sep) >= depth
        folders[:] = [] if is_deep else sorted(name for name in folders if name[0] != "." and name not in _GENERATED)
        yield from (Path(parent, name) for name in sorted(files) if name.lower().endswith(endings))


def relative(path: Path, root: Path) -> str:
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
