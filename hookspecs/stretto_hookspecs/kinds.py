"""Hooks that plugins declare."""

from typing import Any

from .records import record


@record
class ProviderKind:
    """Declares the hook `stretto_<name>`. It takes no arguments, and returns objects of `type` that each have a `name`.

    Any plugin may then implement it, whichever is loaded first. `Host.providers(name)` gives what they returned.
    """

    name: str
    type: type[Any]
