"""The thread that has a scheduler look at projects."""

import math
import threading
import time
from contextlib import closing
from types import SimpleNamespace

from stretto.store.changes import Changes
from stretto.work.watcher import ProjectWatcher
from support import eventually


def test_a_wake_at_the_very_end_of_a_look_is_not_lost():
    """Starting to drive adds no event, so nothing else would bring another look."""
    looks = []

    class Never(float):
        def __radd__(self, now):  # The moment at which the watcher works out when to look next.
            threading.Thread(target=watcher.wake, args=("p",)).start()
            time.sleep(0.05)
            return math.inf

    def look(project):
        looks.append(project)
        return Never() if len(looks) == 1 else math.inf

    stand_in_ledger = SimpleNamespace(changes=Changes(None, is_networked=False), head=lambda project: b"same")
    with closing(ProjectWatcher(stand_in_ledger, look)) as watcher:
        watcher.watch("p")
        eventually(lambda: len(looks) == 2, 5)
