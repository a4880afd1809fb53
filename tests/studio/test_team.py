"""The studio on a team's server."""

import pytest
from playwright.sync_api import expect

from studio.harness import Studio, press
from team_server.rig import SECRET, Server

pytestmark = pytest.mark.slow


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as server:
        server.await_review()
        yield server


@pytest.fixture
def tab(browser, bundle, server, monkeypatch):
    monkeypatch.setenv("STRETTO_STUDIO_BUNDLE", bundle)
    tab = Studio(browser, server.listen(), token="")
    yield tab
    tab.close()
    assert tab.faults == []


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    with page.expect_event("load"):
        press(page, "Sign in")


def test_a_member_signs_in_is_offered_only_what_works_and_gives_a_verdict(server, tab):
    refused = []
    tab.page.on("response", lambda response: response.status == 403 and refused.append(response.url))
    page = tab.open(view="reviews", project="p")
    expect(page.get_by_text("This page needs a token")).to_be_visible()
    assert tab.violations() == []
    sign_in(page, "不是令牌")
    expect(page.get_by_text("That token is not valid")).to_be_visible()
    sign_in(page, f" {server.tokens['Ann']} ")
    expect(page.get_by_role("navigation")).to_contain_text("Ann")
    expect(page.get_by_role("main")).to_contain_text(SECRET)
    expect(page.get_by_role("button", name="New workflow")).to_be_hidden()
    expect(page.get_by_label("Message", exact=True)).to_be_hidden()

    too_many = {"status": 429, "headers": {"Retry-After": "1"}}
    page.route("**/api/artifact_approve", lambda route: route.fulfill(**too_many), times=1)
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert server.verdicts() == [("approved", "Ann", "studio")]

    page.get_by_role("tab", name="Activity").click()
    page.get_by_role("tab", name="Plan").click()
    expect(page.get_by_role("main")).to_contain_text("build")
    press(page, "Settings")
    expect(page.get_by_role("main").get_by_role("tab")).to_have_text(["Roles", "Project", "Appearance"])
    expect(page.get_by_role("button", name="Edit dev")).to_be_visible()
    press(page, "Add a project")
    expect(page.get_by_label("Git URL")).to_be_visible()
    page.keyboard.press("Escape")
    assert refused == []

    press(page, "Sign out")
    expect(page.get_by_text("This page needs a token")).to_be_visible()
