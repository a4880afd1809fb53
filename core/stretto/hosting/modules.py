"""Imports a plugin's code into new module objects. `importlib.reload` would keep the hooks that were deleted."""

import builtins
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import cache_from_source, find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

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
    return _run(_name_for(path), source, path, {})


def run_with_siblings(source: str, path: Path) -> ModuleType:
    """A pack's hooks.py. It can import the files beside it, which no other pack, and nothing else, sees."""
    package, folder = _name_for(path), path.parent
    for name in [name for name in sys.modules if name.startswith(f"{package}.")]:
        del sys.modules[name]

    def load(name: str) -> bool:
        file = next((file for file in (folder / name / "__init__.py", folder / f"{name}.py") if file.is_file()), None)
        if file and f"{package}.{name}" not in sys.modules:
            is_package = file.parent != folder
            own = {"__package__": f"{package}.{name}", "__path__": [str(file.parent)]} if is_package else {}
            setattr(sys.modules[package], name, _run(f"{package}.{name}", file.read_bytes(), file, shared | own))
        return file is not None

    def import_(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> ModuleType:
        top = name.partition(".")[0]
        if level == 1 and globals["__package__"] == package:
            for sibling in [top] if top else fromlist:
                load(sibling)
        elif level == 0 and top not in sys.stdlib_module_names and load(top):
            return builtins.__import__(name, {"__package__": package}, None, fromlist, 1)
        return builtins.__import__(name, globals, locals, fromlist, level)

    shared: dict[str, Any] = {"__package__": package, "__builtins__": {**vars(builtins), "__import__": import_}}
    return _run(package, source, path, {**shared, "__path__": [str(folder)]})


def _name_for(path: Path) -> str:
    return f"stretto_file_{digest(str(path).encode(errors='replace'))[:16]}"


def _run(name: str, source: str | bytes, path: Path, attributes: dict[str, Any]) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(attributes, __file__=str(path))
    # Dataclasses and pydantic look a class's module up by name.
    sys.modules[name] = module
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return module
