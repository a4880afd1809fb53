"""The contract of light drivers."""

import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, get_args

import pytest

from ... import Light, LightRequest
from ..sandbox import files_in
from .base import NamedContract, in_background, needs, outcome_of

_WAITING = LightRequest(state="waiting", colour="#FFD600", effect="pulse", seconds=1.5, edges="all", brightness=80)
_STATES = [
    _WAITING,
    replace(_WAITING, state="running", colour="#0040FF", effect="breathing", edges="bottom", brightness=60),
    replace(_WAITING, state="success", colour="#00FF00", effect="wave", edges="left", brightness=70),
    replace(_WAITING, state="error", colour="#FF0000", effect="flashes", seconds=0.5, brightness=100),
    replace(_WAITING, state="idle", colour="#FFFFFF", effect="solid", seconds=None, brightness=30),
]


class LightContract(NamedContract):
    """A driver takes any request, with or without its lamp, tells states apart, and puts back what it found."""

    hook = "stretto_lights"
    #: A method that returns, as a value to compare, what the lamp of the provider that it is given now shows.
    lamp: ClassVar[Callable[[Any, Any], object] | None] = None

    @pytest.fixture
    def light(self, provider: Light) -> Iterator[Light]:
        yield provider
        provider.restore()

    def test_it_shows_any_request_from_a_background_thread(self, light: Light) -> None:
        choices = {name: get_args(LightRequest.__annotations__[name]) for name in ("state", "effect", "edges")}
        changes = [{name: value} for name, values in {**choices, "brightness": (0, 100)}.items() for value in values]
        requests = [replace(_WAITING, **change) for change in changes]
        requests.append(replace(_WAITING, effect="solid", seconds=None))
        outcome_of(in_background(lambda: list(map(light.show, requests))), "`show` must return at once.")

    def test_a_label_cannot_steer_the_terminal(self, light: Light, capfd: pytest.CaptureFixture[str]) -> None:
        light.show(replace(_WAITING, label="项目 {0} %s\n\0\x1b[2J" + "x" * 5000))
        assert "\x1b[2J" not in "".join(capfd.readouterr())

    def test_restore_does_nothing_unless_something_is_shown(
        self, light: Light, capfd: pytest.CaptureFixture[str]
    ) -> None:
        light.restore()
        assert "".join(capfd.readouterr()) == ""
        light.show(_WAITING)
        light.restore()
        capfd.readouterr()
        light.restore()
        assert "".join(capfd.readouterr()) == ""

    def test_it_does_not_show_every_state_alike(
        self, light: Light, tmp_path: Path, capfd: pytest.CaptureFixture[str], monkeypatch: pytest.MonkeyPatch
    ) -> None:
        def look() -> object:
            return self.lamp(light) if self.lamp else (files_in(tmp_path), tuple(capfd.readouterr()))

        went_unseen = _note_other_ways_out(monkeypatch)
        before, looks = look(), []
        for request in _STATES:
            light.show(request)
            looks.append(look())
        if not self.lamp and (went_unseen or all(shown == before for shown in looks)):
            pytest.skip("What it shows cannot be seen from here. Give `lamp`: a method that returns that.")
        assert any(shown != looks[0] for shown in looks), (
            "It shows every state alike, so nobody could tell an error from a success. "
            "Use `request.state` or `request.colour`, at every call of `show`."
        )

    @needs("lamp")
    def test_restore_puts_back_what_was_there_before_the_first_show(self, light: Light) -> None:
        assert self.lamp
        before = self.lamp(light)
        light.show(_WAITING)
        assert self.lamp(light) != before
        light.show(replace(_WAITING, state="error", colour="#FF0000"))
        for _ in range(2):
            light.restore()
            assert self.lamp(light) == before


def _note_other_ways_out(patch: pytest.MonkeyPatch) -> list[object]:
    """A list that gets each socket, program and thread made from now on: the lamp may be behind one."""
    made: list[object] = []

    def noting(make: Callable[..., None]) -> Callable[..., None]:
        def note(self: object, *args: Any, **keys: Any) -> None:
            made.append(type(self))
            make(self, *args, **keys)

        return note

    for kind in (socket.socket, subprocess.Popen, threading.Thread):
        patch.setattr(kind, "__init__", noting(kind.__init__))
    return made
