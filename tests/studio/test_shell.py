import socket
from urllib.parse import urlsplit

import pytest
import uvicorn
from playwright.sync_api import expect
from starlette.applications import Starlette

from http_server.rig import in_background
from studio.harness import node, serving
from support import PERSON, seq

pytestmark = pytest.mark.slow


def test_the_token_leaves_the_address_and_outlasts_a_reload(bench, studio):
    bench.start(seq("one"))
    page = studio.open()
    expect(page.get_by_role("tab", name="Canvas")).to_be_visible()
    assert "token" not in page.url
    page.reload()
    expect(page.get_by_role("tab", name="Canvas")).to_be_visible()
    assert studio.violations() == []


def test_a_narrow_window_keeps_the_canvas_in_view(bench, studio):
    bench.start(seq("one"))
    page = studio.open()
    expect(node(page, "one")).to_be_visible()
    page.set_viewport_size({"width": 500, "height": 800})
    expect(page.get_by_role("complementary")).to_be_hidden()
    expect(node(page, "one")).to_be_in_viewport(ratio=1)


def test_the_conversation_is_back_once_there_are_no_details_to_show(bench, studio):
    bench.start(seq("one"))
    page = studio.open(view="editor", pack="flow")
    expect(page.get_by_role("tab", name="Details")).to_have_attribute("aria-selected", "true")
    page.get_by_role("button", name="iter-1").click()
    expect(page.get_by_role("log")).to_be_visible()


def test_the_theme_and_the_language_outlast_a_reload(studio):
    page = studio.open()
    page.get_by_role("button", name="Use the light theme").click()
    studio.use_chinese()
    page.reload()
    expect(page.get_by_text("欢迎使用 Stretto")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")


def test_the_page_catches_up_when_the_server_is_back(bench, studio):
    bench.start(seq("one"))
    with serving(bench.engine) as studio.url:
        page = studio.open()
        expect(node(page, "one")).to_contain_text("Ready")
    expect(page.get_by_text("The connection is lost")).to_be_visible()
    bench.dispatch("one")
    with serving(bench.engine, urlsplit(studio.url).port):
        expect(node(page, "one")).to_contain_text("Running")


def test_a_host_mounts_it_below_a_path_of_its_own(bench, studio):
    bench.start(seq("one"))
    host = Starlette()
    host.mount("/tools/stretto", bench.engine.asgi_app(tokens={studio.token: PERSON}))

    async def serve(on_ready):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            on_ready(f"http://127.0.0.1:{listener.getsockname()[1]}/tools/stretto")
            await uvicorn.Server(uvicorn.Config(host, log_config=None, lifespan="off")).serve([listener])

    with in_background(serve) as studio.url:
        page = studio.open()
        expect(node(page, "one")).to_contain_text("Ready")
        bench.dispatch("one")
        expect(node(page, "one")).to_contain_text("Running")


def test_an_address_that_names_no_project_leads_to_one_that_exists(bench, studio):
    bench.start(seq("one"))
    expect(node(studio.open(project="gone"), "one")).to_be_visible()
