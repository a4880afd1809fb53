"""`stretto lights test`."""

import time
from collections.abc import Sequence
from dataclasses import replace

from stretto_hookspecs import Host, StrettoError

from .lamps import Lamps, chosen_names
from .looks import LOOKS
from .terminal import shows_progress

_MOST_SECONDS = 3600


def cycle(host: Host, drivers: Sequence[str], seconds: float) -> int:
    names = drivers or chosen_names() or list(host.lights)
    for name in names:
        if name not in host.lights:
            raise StrettoError(
                "unknown_light", f"There is no light {name!r}. The drivers are: {', '.join(host.lights)}."
            )
    if not 0 <= seconds <= _MOST_SECONDS:
        raise StrettoError("invalid_arguments", f"--seconds is a number from 0 to {_MOST_SECONDS}, not {seconds:g}.")
    print(f"Lights: {', '.join(names)}")
    if "terminal" in names and not shows_progress():
        print("This terminal is not known to show progress. Set STRETTO_TERMINAL_PROGRESS=1 to try it anyway.")
    lamps = Lamps()
    try:
        for look in LOOKS:
            print(f"  {look.state:8} {look.colour} {look.effect}", flush=True)
            lamps.show({name: host.lights[name] for name in names}, replace(look, label="test"))
            time.sleep(seconds)
    finally:
        failed = lamps.restore()
    if failed:
        raise StrettoError("light_failed", f"These drivers failed or did not answer: {', '.join(failed)}.")
    if not chosen_names():
        print(f"For runs to show on them, set STRETTO_LIGHTS={','.join(names)}")
    return 0
