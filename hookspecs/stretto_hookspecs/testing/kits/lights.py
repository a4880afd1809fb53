"""The contract of light drivers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, get_args

import pytest

from ... import Light, LightRequest
from .base import NamedContract, in_background, needs, outcome_of

_WAITING = LightRequest(state="waiting", colour="#FFD600", effect="pulse", seconds=1.5, edges="all", brightness=80)


class LightContract(NamedContract):
    """A driver takes any request, with or without its lamp, and puts back what it found."""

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
