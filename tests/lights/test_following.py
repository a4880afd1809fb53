"""Lights follow runs, and no driver can harm a run or another driver."""

import threading

import pytest

from stretto_hookspecs import Light, hookimpl
from stretto_lights.observer import stretto_on_event
from support import Bench, approved, eventually, gate, par, refusal, seq, task

REVIEWED = seq(task("a", outputs=["plan"]), gate(approved("plan")), "b")
PLAN = {"plan": {"review": True}}


class Recorder(Light):
    def __init__(self, name="recorder", before=lambda: None):
        self.name, self.before, self.requests, self.restored = name, before, [], 0

    def show(self, request):
        self.before()
        self.requests.append(request)

    def restore(self):
        self.restored += 1

    @property
    def states(self):
        return [request.state for request in self.requests]

    def reaches(self, state):
        return eventually(lambda: self.states[-1:] == [state])


class Drivers:
    # This process loaded the plugin without STRETTO_LIGHTS, and so without its observer.
    stretto_on_event = staticmethod(stretto_on_event)

    def __init__(self, *lights):
        self.lights = lights

    @hookimpl
    def stretto_lights(self):
        return self.lights


@pytest.fixture
def lit(tmp_path, monkeypatch):
    def open_bench(*lights, chosen=None, folder="one"):
        monkeypatch.setenv("STRETTO_LIGHTS", chosen or ",".join(light.name for light in lights))
        return Bench(tmp_path / folder, [Drivers(*lights)])

    return open_bench


def test_a_passive_run_shows_each_change_once(lit):
    light = Recorder()
    with lit(light) as bench:
        bench.init(REVIEWED, artifacts=PLAN)
        light.reaches("idle")
        bench.call("iteration_start")
        light.reaches("running")
        bench.ok("a", plan="The plan.")
        light.reaches("waiting")
        bench.approve("plan")
        light.reaches("running")
        bench.ok("b")
        light.reaches("success")
    assert light.states == ["idle", "running", "waiting", "running", "success"]
    assert (light.requests[2].colour, light.requests[2].edges, light.requests[2].label) == (
        "#448AFF",
        "left",
        "p iter-1",
    )


def test_a_failure_is_an_error_a_pause_waits_and_an_abort_is_idle(lit):
    light = Recorder()
    with lit(light) as bench:
        bench.start(task("a"))
        bench.fail("a")
        light.reaches("error")
        bench.decide("retry")
        bench.person("run_pause")
        light.reaches("waiting")
        bench.person("run_abort")
        light.reaches("idle")


def test_a_question_outshines_other_work_until_it_is_settled_anywhere(lit, tmp_path):
    light, heard = Recorder(), []
    with lit(light) as bench, Bench(tmp_path / "one") as elsewhere:
        bench.start(par("a", "b"))
        bench.call("dispatch_report", dispatch_id=bench.dispatch("a")["dispatchId"], question="Which?")
        light.reaches("waiting")
        bench.engine.subscribe(lambda event: heard.append(event.type))
        other = bench.engine.project("other", tmp_path / "other", workflow="flow")
        other.start()
        eventually(lambda: "run.started" in heard)
        elsewhere.person("project_unregister")
        other.dispatch("dev", "a")
        light.reaches("running")
    assert [(shown.state, shown.label) for shown in light.requests[-2:]] == [
        ("waiting", "p iter-1"),
        ("running", "other iter-1"),
    ]


def test_a_light_never_says_running_while_something_waits(lit, tmp_path):
    light = Recorder()
    with lit(light) as bench:
        bench.start(task("a"))
        light.reaches("running")
        bench.set_overrides({"approvals": "relay"})
        (request,) = bench.call("request_list")["requests"]
        light.reaches("waiting")
        bench.person("request_confirm", request_id=request["id"], confirmed=True)
        light.reaches("running")
        bench.fail("a")
        bench.engine.project("other", tmp_path / "other", workflow="flow").start()
        assert bench.engine.call("light_state")["state"] == "error"


def test_a_review_still_waits_once_a_patch_has_started(bench):
    bench.start(REVIEWED, artifacts=PLAN, patchRoot=task("fix"))
    bench.ok("a", plan="The plan.")
    bench.call("patch_start", description="A typo.")
    assert (bench.status()["context"], bench.call("light_state")["state"]) == ("patch-1", "waiting")


def test_a_stuck_or_broken_driver_harms_nothing_else(lit, caplog):
    release = threading.Event()
    stuck, broken, sound = Recorder("stuck", release.wait), Recorder("broken", lambda: 1 / 0), Recorder()
    with lit(stuck, broken, sound) as bench:
        bench.init(task("a"))
        sound.reaches("idle")
        bench.call("iteration_start")
        sound.reaches("running")
        assert bench.ok("a")["type"] == "completed"
        sound.reaches("success")
        release.set()
        stuck.reaches("success")
    assert "running" not in stuck.states
    assert eventually(lambda: caplog.text).count('The light "broken" failed: ZeroDivisionError') == 1


def test_only_the_chosen_drivers_are_lit_and_a_wrong_name_is_told(lit, caplog):
    chosen, other = Recorder("chosen"), Recorder("other")
    with lit(chosen, other, chosen="chosen, lava") as bench:
        bench.start(task("a"))
        chosen.reaches("running")
    assert other.requests == []
    assert 'STRETTO_LIGHTS names "lava"' in caplog.text


def test_a_driver_that_a_reload_replaced_is_restored(tmp_path, monkeypatch):
    monkeypatch.setenv("STRETTO_LIGHTS", "recorder")
    old, new = Recorder(), Recorder()
    drivers = Drivers(old)
    with Bench(tmp_path, [drivers]) as bench:
        bench.start(task("a"))
        old.reaches("running")
        drivers.lights = [new]
        bench.engine.reload()
        bench.ok("a")
        new.reaches("success")
        assert (old.restored, new.restored) == (1, 0)


def test_two_engines_share_nothing_and_each_restores_its_own(lit):
    first, second = Recorder(), Recorder()
    with lit(first) as staying:
        with lit(second, folder="two") as leaving:
            staying.start(task("a"))
            leaving.start(task("a"))
            leaving.fail("a")
            first.reaches("running")
            second.reaches("error")
        assert (first.restored, second.restored) == (0, 1)
        assert "error" not in first.states


def test_a_verdict_from_another_process_shows_at_once(lit, tmp_path):
    light = Recorder()
    with lit(light) as bench, Bench(tmp_path / "one") as elsewhere:
        bench.start(REVIEWED, artifacts=PLAN)
        bench.ok("a", plan="The plan.")
        light.reaches("waiting")
        elsewhere.approve("plan")
        light.reaches("running")


def test_light_state_gives_the_table_with_its_overrides_however_the_file_was_saved(bench):
    assert bench.engine.call("light_state")["state"] == "idle"
    bench.start(task("a"))
    (bench.data / "lights.json").write_text('\r\n{"Running": {"color": "#00aaff", "effect": "Solid"}}', "utf-8-sig")
    state = bench.call("light_state")
    assert (state["state"], state["looks"]["error"]["colour"]) == ("running", "#FF1744")
    assert list(state["looks"]["running"].values()) == ["#00AAFF", "solid", 1.5, "bottom", 60]


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"runing": {}}', "runing"), ('{"idle": {"brightness": 101}}', "idle.brightness"), ("\n\n{", "line 3")],
)
def test_a_faulty_table_is_named_and_the_lamps_keep_the_usual_one(lit, caplog, text, cause):
    light = Recorder()
    with lit(light) as bench:
        bench.data.mkdir(parents=True, exist_ok=True)
        (bench.data / "lights.json").write_text(text)
        bench.start(task("a"))
        light.reaches("running")
        assert cause in refusal("invalid_config", bench.call, "light_state").message
    assert (light.requests[-1].colour, caplog.text.count("lights.json")) == ("#FFD600", 1)
