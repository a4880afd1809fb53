"""The studio in Chromium, for tests and benchmarks."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from urllib.parse import urlencode

import psutil
from playwright.sync_api import expect, sync_playwright

from http_server.rig import in_background
from stretto import Caller
from stretto_hookspecs import ServeRequest
from stretto_studio.bundle import PACKAGE
from support import STRETTO

TOKEN = "the-token-of-the-tests"
MISSING = [program for program in ("npm", "chromium") if not shutil.which(program)]
# Only a failure waits this long. On busy cores, the first use of a plugin can take many seconds.
_PATIENCE_MS = 45_000
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_FIND_BUNDLE = "from stretto_studio.bundle import find_bundle; print(find_bundle())"
_AXE = """async () => (await axe.run({resultTypes: ["violations"], iframes: false})).violations
    .filter(found => ["serious", "critical"].includes(found.impact))
    .flatMap(found => found.nodes.map(node => `${found.id}: ${node.html} ${node.failureSummary}`))"""


def built_bundle(environment=os.environ):
    """`environment` is one in which npm reaches its registry."""
    found = subprocess.run([sys.executable, "-c", _FIND_BUNDLE], env=environment, capture_output=True, text=True)
    assert found.returncode == 0, found.stderr
    return found.stdout.strip()


@contextmanager
def chromium(home):
    with sync_playwright() as playwright:
        environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET, env=environment)
        expect.set_options(timeout=_PATIENCE_MS)
        yield browser
        browser.close()


def serving(engine, port=0):
    """What `stretto studio` serves, from this process. It gives the address."""
    settings = {"address": "127.0.0.1", "port": port, "tokens": {TOKEN: Caller.person("reviewer", "studio")}}
    serve = engine.transports["http"].serve
    return in_background(lambda ready: serve(ServeRequest(host=engine, settings={**settings, "on_ready": ready})))


@contextmanager
def command(*flags):
    """A real `stretto studio`: its process, its address and its token."""
    with psutil.Popen([*STRETTO, "studio", *flags], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, *process.stdout.readline().strip().split("/?token=")
        finally:
            if process.poll() is None:
                process.terminate()


@cache
def _axe_source():
    return (PACKAGE / "web/node_modules/axe-core/axe.min.js").read_text()


class Studio:
    """One tab. `faults` gathers its uncaught errors, what its CSP blocked, and requests to other servers."""

    def __init__(self, browser, url, token=TOKEN, **options):
        self.url, self.token, self.faults = url, token, []
        options = {"viewport": {"width": 1440, "height": 900}, "color_scheme": "dark", "locale": "en-US", **options}
        self.page = browser.new_context(**options).new_page()
        self.page.set_default_timeout(_PATIENCE_MS)
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", self._on_message)
        self.page.on("request", self._on_request)

    def _on_message(self, message):
        if "Content Security Policy" in message.text and "/assets/" in message.location["url"]:
            self.faults.append(message.text)

    def _on_request(self, request):
        if request.frame.parent_frame is None and not request.url.startswith((self.url, "data:")):
            self.faults.append(f"It asked for {request.url}")

    def open(self, **place):
        """`place` has the keys of the page's own: view, project, context, pack and item."""
        place = {key: value for key, value in {"view": "canvas", **place}.items() if value}
        self.page.goto(f"{self.url}/?token={self.token}#{urlencode(place)}")
        expect(self.page.get_by_role("main")).to_be_visible()
        return self.page

    def close(self):
        self.page.context.close()

    def use_theme(self, theme):
        self.page.emulate_media(color_scheme=theme)
        expect(self.page.locator("html")).to_have_attribute("data-theme", theme)

    def use_chinese(self):
        self.page.get_by_role("button", name="切换到中文").click()

    def violations(self):
        """What axe finds serious or critical on the screen as it is, in the light theme and in the dark one."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(_axe_source())
        # Colours are judged once they have stopped changing.
        self.page.emulate_media(reduced_motion="reduce")
        found = []
        for theme in ("light", "dark"):
            self.use_theme(theme)
            found += [f"{theme}: {violation}" for violation in self.page.evaluate(_AXE)]
        self.page.emulate_media(reduced_motion="no-preference")
        return found


def node(page, title):
    """The card or frame on the canvas that has this title."""
    return page.locator(".node", has=page.get_by_title(title, exact=True))


def piece(page, name):
    return page.get_by_role("group", name="Palette").get_by_role("button", name=name, exact=True)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def submit(page, name):
    press(page.get_by_role("dialog"), name)
    expect(page.get_by_role("dialog")).to_have_count(0)


def drag(page, source, target, at=(0.5, 0.5)):
    """With the mouse, to the point that lies this share of the way across and down `target`."""
    source.hover()
    page.mouse.down()
    box = target.bounding_box()
    page.mouse.move(box["x"] + at[0] * box["width"], box["y"] + at[1] * box["height"], steps=4)
    page.mouse.up()
