"""Stretto's hooks and the types that cross them: all that a plugin needs. `__init__.pyi` lists the names."""

import os
from importlib import import_module
from typing import Any


def _read_stub() -> dict[str, str]:
    with open(os.path.join(os.path.dirname(__file__), "__init__.pyi"), encoding="utf-8") as stub:
        imports = (line.split() for line in stub if line.startswith("from ."))
        return {words[3]: words[1] for words in imports}


_MODULES = _read_stub()
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = _MODULES[name]
    value = import_module(f".{name}", __name__) if module == "." else getattr(import_module(module, __name__), name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return __all__
