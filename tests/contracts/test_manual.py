"""The samples of tests in the guide are collected here."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def sample(page, holding):
    found = re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return next(source for source in found if holding in source)


# The kit's sample imports the plugin that the same page has the reader save.
exec(sample("plugins.md", "class HasFile"), globals())
exec(sample("plugins.md", "class TestHasFile").replace("from paperwork import HasFile", ""), globals())
exec(sample("workflows.md", "rehearse"), globals())
