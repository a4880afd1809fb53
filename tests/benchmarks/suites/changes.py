"""The studio's Changes in Chromium: opening a review of 300 files and 20,000 lines, against one of 3 files."""

import os
import sys
from contextlib import closing
from pathlib import Path

from figures import ratio
from suites.studio import WATCH

from studio.harness import MISSING, Studio, chromium, command
from support import Bench, eventually, gate, seq

SMALL, LARGE = 3, 300
#: Of each file, which is 67 lines of change with as many around them.
EDITED, ADDED = 22, 23


def write(folder, size, version):
    for number in range(size):
        lines = [f"value_{n} = compute({n}, version={version if n % 4 == 0 else 1})\n" for n in range(4 * EDITED)]
        (path := folder / f"package_{number // 20}" / f"module_{number}.py").parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(lines) + "print('added')\n" * ADDED * (version - 1))


def start(bench, size):
    project, folder = {"project_name": f"p{size}"}, Path(f"{bench.source}{size}")
    write(folder, size, 1)
    bench.call("project_init", project_dir=str(folder), workflow="reviewed", **project)
    bench.call("iteration_start", request="Change it.", **project)
    dispatch = bench.dispatch("a", **project)
    write(folder, size, 2)
    bench.report(dispatch, **project)
    eventually(lambda: bench.status(**project)["nextAction"]["type"] == "review", 100)
    changes = bench.status(**project)["changes"]
    assert changes["added"] + changes["removed"] == size * (2 * EDITED + ADDED)


def seconds_to_open(browser, address, size):
    """From loading the page to the first frame with coloured code."""
    with closing(Studio(browser, *address)) as tab:
        tab.page.add_init_script(f"{WATCH}; window.coloured = shown('.code-cell .hljs-number')")
        tab.page.goto(f"{tab.url}/?token={tab.token}#view=changes&project=p{size}")
        seconds = tab.page.evaluate("coloured") / 1000
        assert tab.page.locator(".changed-file").count() == size
        return seconds


def measure(rounds):
    if MISSING:
        print(f"Changes is not measured: {' and '.join(MISSING)} not found.", file=sys.stderr)
        return []
    folder = Path(os.environ["STRETTO_DATA_DIR"]).parent
    with Bench(folder) as bench, chromium(folder) as browser:
        roles = {"dev": '---\nwrites: ["**"]\n---\nYou write code.'}
        bench.pack(seq("a", gate({"type": "code_approved"})), name="reviewed", roles=roles)
        for size in (SMALL, LARGE):
            start(bench, size)
        with command("--no-open", "--port", "0") as (_, *address):
            pairs = [[seconds_to_open(browser, address, size) for size in (LARGE, SMALL)] for _ in range(rounds + 1)]
    # The first round has the server read each project in.
    return [ratio("Studio: opening a diff of 300 files and 20,000 lines / 3 files", pairs[1:], 3)]
