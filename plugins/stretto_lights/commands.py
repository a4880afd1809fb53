"""`stretto lights test` and `stretto lights follow`."""

import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from stretto_hookspecs import Host, LightRequest, StrettoError

from .lamps import Lamps, chosen_names
from .looks import read_looks
from .observer import Follower, projects_by_age
from .terminal import shows_progress
from .wled import WledLight, addresses

_MOST_SECONDS = 3600


def cycle(host: Host, drivers: Sequence[str], seconds: float) -> int:
    if not 0 <= seconds <= _MOST_SECONDS:
        raise StrettoError("invalid_arguments", f"--seconds is a number from 0 to {_MOST_SECONDS}, not {seconds:g}.")
    looks, names, lamps = read_looks(host.data_dir), _choose(host, drivers), Lamps()
    lights = {name: host.lights[name] for name in names}
    try:
        for look in looks.values():
            print(f"  {look.state:8} {look.colour} {look.effect}", flush=True)
            lamps.show(lights, replace(look, label="test"))
            time.sleep(seconds)
    finally:
        failed = lamps.restore()
    causes = [fault for light in lights.values() if isinstance(light, WledLight) for fault in light.faults.values()]
    if failed:
        causes.append(f"These drivers failed or did not answer: {', '.join(failed)}.")
    if causes:
        raise StrettoError("light_failed", " ".join(causes))
    if not chosen_names():
        print(f"For runs to show on them, set STRETTO_LIGHTS={','.join(names)}")
    return 0


def follow(host: Host, drivers: Sequence[str]) -> int:
    def tell(look: LightRequest) -> None:
        print(f"  {look.state:8} {look.label}", flush=True)

    read_looks(host.data_dir)
    follower = Follower(host, _choose(host, drivers), tell)
    host.subscribe(follower.hear, everywhere=True)
    # So that the lamps are put back when a service manager stops it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        print("Following every project. Ctrl+C puts the lamps back.", flush=True)
        follower.follow(projects_by_age(host))
        while True:
            time.sleep(_MOST_SECONDS)
    return 0


def _choose(host: Host, drivers: Sequence[str]) -> Sequence[str]:
    names = drivers or chosen_names() or [name for name in host.lights if name != "wled" or addresses()]
    for name in names:
        if name not in host.lights:
            raise StrettoError(
                "unknown_light", f"There is no light {name!r}. The drivers are: {', '.join(host.lights)}."
            )
    if "wled" in names and not addresses():
        raise StrettoError("light_failed", "No WLED lamp is named. Set STRETTO_WLED to its host name or address.")
    print(f"Lights: {', '.join(names)}")
    if "terminal" in names and not shows_progress():
        print("This terminal is not known to show progress. Set STRETTO_TERMINAL_PROGRESS=1 to try it anyway.")
    return names
