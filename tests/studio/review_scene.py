"""The tour's run at its code review. `python tests/studio/review_scene.py docs/review.png` takes its picture."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

sys.path += [str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "examples" / "tour")]

from tour import AGENT, REQUEST, Sandbox

from stretto import Engine
from studio.harness import Studio, chromium, press, serving
from support import git


def stage(sandbox):
    for words in (["init"], ["add", "-A"], ["commit", "-m", "Start"]):
        git(sandbox.project, *words)
    sandbox.read("init", "--workflow", "fix", "--yes")
    sandbox.read("run", REQUEST, *AGENT)
    sandbox.read("confirm", "--decline", "--yes")
    sandbox.read("config", "review.code", "true", "--yes")
    sandbox.read("run", *AGENT)


def photograph(data, path):
    with TemporaryDirectory() as home, Engine(data) as engine, chromium(home) as browser, serving(engine) as url:
        studio = Studio(browser, url, viewport={"width": 1440, "height": 760}, device_scale_factor=1.5)
        page = studio.open(view="changes", project="splitbill")
        expect(page.get_by_text("test_no_cent_is_lost(self)")).to_be_visible()
        page.get_by_text("From red to green").click()
        press(page, "Comment on line 9")
        page.keyboard.type("Say in the docstring who pays the extra cent.")
        page.mouse.move(0, 0)
        page.screenshot(path=path, animations="disabled")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        stage(Sandbox(Path(folder)))
        photograph(Path(folder, "data"), sys.argv[1])
