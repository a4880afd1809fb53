"""Gives a copy of the code a node_modules of its own.

Were the folder linked whole, workspace packages would load from the original, and `npm ci` would empty that.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .paths import Paths

_INSTALLS = re.compile(r"\b(npm|pnpm|yarn|bun)\s+(install|i|add|rebuild|update|dedupe|prune)\b|\bpatch-package\b")
_CACHES = (".cache", ".vite", ".vite-temp", ".vitest")
#: These say that the folder is just as the package manager made it.
_RECORDS = (".package-lock.json", ".modules.yaml")


def provide(original: Path, twin: Path, paths: Paths, as_copy: bool) -> None:
    """Each package is a link to the original's or a copy of it; a workspace package is a link into the copy's code."""
    twin.mkdir(parents=True, exist_ok=True)
    for entry in original.iterdir():
        own = twin / entry.name
        if entry.name in _CACHES or os.path.lexists(own) or (entry.name in _RECORDS and not as_copy):
            continue
        if entry.is_symlink():
            own.symlink_to(_target(entry, paths, as_copy), target_is_directory=entry.is_dir())
        elif not entry.is_dir():
            shutil.copy2(entry, own)
        elif as_copy or entry.name == ".bin" or entry.name[0] == "@":
            provide(entry, own, paths, as_copy)
        elif entry.name[0] != ".":
            own.symlink_to(entry, target_is_directory=True)


def links_will_do(folders: Sequence[Path], manifests: Sequence[Path], paths: Paths) -> bool:
    """Not if a script could write through them, or if a linked package would load the original's workspace package."""
    if any(_INSTALLS.search(str(_manifest(file.parent).get("scripts"))) for file in manifests):
        return False
    packages = [package for folder in folders for package in _packages(folder)]
    own = {package for package in packages if package.is_symlink() and _is_workspace(package.resolve(), paths)}
    names = {f"{package.parent.name}/{package.name}".removeprefix("node_modules/") for package in own}
    others = (_manifest(package) for package in packages if names and package not in own)
    return not any(
        names.intersection(other.get(key) or ()) for other in others for key in ("dependencies", "peerDependencies")
    )


def loaded_from_original(original: Path, twin: Path, paths: Paths) -> str | None:
    """A workspace package that a node_modules which somebody else has made would load from the original's code."""
    for package in _packages(twin) if twin.is_dir() else ():
        if _is_workspace(package.resolve(), paths):
            return package.relative_to(twin).as_posix()
    # Node goes on to the folders above.
    for package in _packages(original) if original.parent in twin.parent.parents else ():
        if _is_workspace(package.resolve(), paths) and not os.path.lexists(twin / package.relative_to(original)):
            return package.relative_to(original).as_posix()
    return None


def _target(link: Path, paths: Paths, as_copy: bool) -> Path:
    real = Path(os.path.realpath(link))
    if _is_workspace(real, paths):
        return paths.twin(real)
    # In a copy, pnpm's links and those in .bin lead to the copied packages.
    is_inner = "node_modules" in real.parts and not link.readlink().is_absolute()
    return link.readlink() if as_copy and is_inner else real


def _is_workspace(real: Path, paths: Paths) -> bool:
    return paths.is_code(real) and "node_modules" not in real.relative_to(paths.source).parts


def _packages(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        if entry.name[0] == "@" and entry.is_dir():
            yield from entry.iterdir()
        elif entry.name[0] != ".":
            yield entry


def _manifest(package: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((package / "package.json").read_bytes()))
    return {}
