"""Imports a plugin's code into new module objects. `importlib.reload` would keep the hooks that were deleted."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import cache_from_source, find_spec
from pathlib import Path
from types import ModuleType

from ..common.hashing import digest


def root_of(module_name: str) -> Path | None:
    """A package's folder, or a module's file."""
    with suppress(ImportError, ValueError):
        spec = find_spec(module_name)
        if spec and spec.origin and spec.has_location:
            path = Path(spec.origin).resolve()
            return path.parent if spec.submodule_search_locations else path
    return None


def source_files(root: Path) -> Iterator[Path]:
    return root.rglob("*.py") if root.is_dir() else iter([root])


@contextmanager
def reimported(module_name: str, root: Path) -> Iterator[dict[str, ModuleType]]:
    """Within the block the package is imported from its files again. If the block fails, the old modules come back."""

    def take_out() -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if f"{name}.".startswith(f"{module_name}.")}

    # Bytecode is matched to its source by size and whole seconds, so it can hide a quick edit.
    for path in source_files(root):
        with suppress(OSError):
            Path(cache_from_source(str(path))).unlink()
    importlib.invalidate_caches()
    old = take_out()
    try:
        yield old
    except BaseException:
        take_out()
        sys.modules.update(old)
        raise


def import_again(old: dict[str, ModuleType]) -> None:
    """What a plugin imports only on use has to load too, or a broken save of that would go live."""
    for name, module in old.items():
        if Path(getattr(module, "__file__", None) or "").is_file():
            importlib.import_module(name)


def run_as_module(source: str | bytes, path: Path) -> ModuleType:
    module = ModuleType(f"stretto_file_{digest(str(path).encode(errors='replace'))[:16]}")
    module.__file__ = str(path)
    # Dataclasses and pydantic look a class's module up by name.
    sys.modules[module.__name__] = module
    exec(compile(source, path, "exec"), module.__dict__)
    return module
