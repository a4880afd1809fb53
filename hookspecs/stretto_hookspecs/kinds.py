"""Hooks that plugins declare."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class ProviderKind:
    """Declares the hook `stretto_<name>`. It takes no arguments, and returns objects of `type` that each have a `name`.

    Any plugin may then implement it, whichever is loaded first. `Host.providers(name)` gives what they returned.
    """

    name: str
    type: type[Any]
