"""The pytest plugin that gives pack authors the `rehearse` fixture. Every pytest run loads it, so it stays small."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .playing import Rehearsal


@pytest.fixture
def rehearse(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., "Rehearsal"]:
    """Play a pack on the real engine with scripted outcomes, and return the path that it took and how it ended."""
    from .playing import play

    def rehearse(pack: Any, **script: Any) -> "Rehearsal":
        __tracebackhide__ = True
        return play(tmp_path_factory.mktemp("rehearsal"), pack, **script)

    return rehearse
