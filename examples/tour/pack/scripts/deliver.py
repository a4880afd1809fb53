"""Publishes the approved release note, which arrives as one argument."""

import sys
from pathlib import Path

Path("CHANGES.md").write_text(f"# Changes\n\n{sys.argv[1].strip()}\n", encoding="utf-8")
