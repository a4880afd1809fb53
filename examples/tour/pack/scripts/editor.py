"""Stands in for an editor: joins the team's notes, and adds what the reviewer had to say."""

import json
import os
from pathlib import Path

task = json.loads(Path(os.environ["STRETTO_TASK"]).read_text(encoding="utf-8"))
lines = ["## Fixed", "", "Splitting a bill no longer loses cents.", ""]
lines += [f"- {Path(note['path']).read_text(encoding='utf-8').strip()}" for note in task["inputs"]]
for reason in task["feedback"]:
    lines.append(f"- Added in draft {task['attempt']}: {reason.partition('was rejected: ')[2]}")
Path(os.environ["STRETTO_OUTPUTS"], "release-note.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
