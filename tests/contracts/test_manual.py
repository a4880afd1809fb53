"""The samples in docs/testing.md are tests, and are collected here."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "testing.md"
SAMPLES = re.findall(r"^```python\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
assert SAMPLES

for sample in SAMPLES:
    exec(sample, globals())
