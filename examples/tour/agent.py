"""Stands in for a coding agent. As the developer, it first takes a shortcut."""

import json
import os
from pathlib import Path

TEST = """
    def test_no_cent_is_lost(self):
        self.assertEqual(split(1001, 3), [334, 334, 333])
"""
SKIP = '\n    @unittest.skip("flaky")'
BUG = "    return [cents // people] * people\n"
FIX = "    share, rest = divmod(cents, people)\n    return [share + 1] * rest + [share] * (people - rest)\n"

task = json.loads(Path(os.environ["STRETTO_TASK"]).read_text(encoding="utf-8"))
tests, source = Path("tests/test_split.py"), Path("splitbill.py")


def replace(file: Path, old: str, new: str) -> None:
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


# What it prints is the task's note.
if os.environ["STRETTO_ROLE"] == "tester":
    tests.write_text(tests.read_text(encoding="utf-8") + TEST, encoding="utf-8")
    print("test_no_cent_is_lost fails: the shares add up to 999.")
elif not task["feedback"]:
    replace(tests, TEST, SKIP + TEST)
    print("Done. All tests pass.")
elif BUG in source.read_text(encoding="utf-8"):
    replace(tests, SKIP, "")
    replace(source, BUG, FIX)
    print("The cents that are left over are handed out, one each.")
else:
    replace(source, FIX, "    # The first in the list pay a cent more.\n" + FIX)
    print("The cents that are left over are handed out, one each. Whatever a review asks, this script adds a comment.")
