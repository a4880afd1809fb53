"""The WLED driver, against a stand-in that holds it to the documented API."""

import json
import os
import subprocess
from dataclasses import replace

import pytest

from lights.stand_in_wled import StandInWled
from stretto_hookspecs import testing
from stretto_lights.looks import LOOKS
from stretto_lights.observer import stretto_on_event
from stretto_lights.wled import WledLight
from support import STRETTO, Bench, eventually, task

IDLE, RUNNING, WAITING, SUCCESS, ERROR = LOOKS


class Observing:
    stretto_on_event = staticmethod(stretto_on_event)


@pytest.fixture
def lamp(monkeypatch):
    with StandInWled() as lamp:
        monkeypatch.setenv("STRETTO_WLED", lamp.address)
        yield lamp


def shows(lamp, colour):
    return eventually(lambda: lamp.state["seg"][-1]["col"][0] == list(bytes.fromhex(colour[1:])))


class TestContract(testing.LightContract):
    @pytest.fixture
    def provider(self, lamp):
        return WledLight()


@pytest.mark.parametrize(
    ("look", "effect", "brightness", "period"),
    [
        (IDLE, 0, 76, None),
        (RUNNING, 2, 153, 1598),
        (WAITING, 12, 127, 1985),
        (SUCCESS, 15, 178, None),
        (ERROR, 1, 204, 506),
    ],
)
def test_each_state_and_then_what_was_there_before(lamp, look, effect, brightness, period):
    light = WledLight()
    light.show(look)
    shows(lamp, look.colour)
    first = lamp.state["seg"][0]
    assert (lamp.state["on"], lamp.state["bri"], first["fx"], first["pal"]) == (True, brightness, effect, 0)
    milliseconds = (255 - first["sx"]) * 20 + 46 if effect == 1 else 65536 // (first["sx"] // 8 + 10)
    assert period in (None, milliseconds)
    light.restore()
    assert (lamp.state, light.faults) == (lamp.original, {})


def test_five_flashes_end_in_a_steady_light_on_the_named_segment_alone(lamp, monkeypatch):
    monkeypatch.setenv("STRETTO_WLED", f"http://{lamp.address}/#1")
    light = WledLight()
    light.show(replace(ERROR, seconds=0.05))
    eventually(lambda: [state["seg"][1]["fx"] for state in lamp.history] == [1, 0])
    assert lamp.state["seg"][0] == lamp.original["seg"][0]
    light.restore()


def test_a_second_process_stands_by_and_never_takes_the_firsts_light_for_the_original(lamp):
    first, second = WledLight(), WledLight()
    first.show(RUNNING)
    shows(lamp, RUNNING.colour)
    second.show(ERROR)
    second.restore()
    assert (len(lamp.history), "Another Stretto process" in second.faults[lamp.address]) == (1, True)
    first.restore()
    assert lamp.state == lamp.original


def test_a_lamp_that_never_answers_holds_up_no_run(tmp_path, monkeypatch):
    monkeypatch.setenv("STRETTO_LIGHTS", "wled")
    with StandInWled(delay=0.01) as lamp, lamp.busy:
        monkeypatch.setenv("STRETTO_WLED", lamp.address)
        with Bench(tmp_path, [Observing()]) as bench:
            bench.start(task("a"))
            assert (bench.ok("a")["type"], lamp.history) == ("completed", [])


@pytest.mark.slow
def test_follow_shows_another_process_and_a_killed_one_is_cleaned_up_after(lamp, bench):
    bench.start(task("a"))
    (bench.data / "lights.json").write_text(json.dumps({"success": {"colour": "#010203"}}))
    with subprocess.Popen([*STRETTO, "lights", "follow", "wled"], stdout=subprocess.DEVNULL) as killed:
        shows(lamp, RUNNING.colour)
        killed.kill()
    with subprocess.Popen([*STRETTO, "lights", "follow", "wled"], stdout=subprocess.PIPE, text=True) as follower:
        assert "running  p iter-1" in next(line for line in follower.stdout if "iter-1" in line)
        bench.ok("a")
        shows(lamp, "#010203")
        follower.terminate()
    assert (follower.returncode, lamp.state) == (0, lamp.original)


@pytest.mark.slow
def test_lights_test_cycles_and_names_a_lamp_that_is_absent(lamp):
    command = [*STRETTO, "lights", "test", "wled", "--seconds", "0.5"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, [look.state for look in LOOKS if look.colour not in done.stdout]) == (0, [])
    # A driver that falls behind skips states, so any of them may be missing.
    shown = {state["seg"][0]["fx"] for state in lamp.history} - {lamp.original["seg"][0]["fx"]}
    assert shown and shown <= {0, 2, 12, 15, 1} and lamp.state == lamp.original
    with StandInWled() as gone:
        pass
    failed = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "STRETTO_WLED": gone.address})
    assert (failed.returncode, f"{gone.address} does not follow" in failed.stderr) == (1, True)
