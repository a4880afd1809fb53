import re
import time

import pytest
from fastapi.testclient import TestClient
from review_desk.app import create_app

ORIGIN = "http://127.0.0.1"


def open_desk(folder):
    return TestClient(create_app(folder, reviewer="owner"), base_url=ORIGIN, headers={"Origin": ORIGIN})


@pytest.fixture
def desk(tmp_path):
    with open_desk(tmp_path) as client:
        yield client


def page_with(desk, text):
    deadline = time.monotonic() + 30
    while text not in (page := desk.get("/").text):
        assert time.monotonic() < deadline, page
        time.sleep(0.02)
    return page


def form_for(desk, revision):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', page_with(desk, f"revision {revision}")))


def test_a_verdict_holds_only_for_the_revision_that_was_shown(desk):
    desk.post("/runs", data={"request": "A new library."})
    first = form_for(desk, 1)
    desk.post("/verdicts", data={**first, "approved": "false", "comment": "Say when."})
    second = form_for(desk, 2)
    assert "Say when." in desk.get("/").text
    assert desk.post("/verdicts", data={**first, "approved": "true"}).status_code == 409
    desk.post("/verdicts", data={**second, "approved": "true"})
    assert "A new library." in page_with(desk, "The last run")


def test_an_agents_text_stays_text(desk):
    desk.post("/runs", data={"request": "</pre><script>alert(1)</script>"})
    page = page_with(desk, "revision 1")
    assert "&lt;script&gt;" in page and "<script>" not in page
    assert "default-src 'none'" in desk.get("/").headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://other.test", "Host": "other.test"}, 400),
    ],
)
def test_another_origin_cannot_give_a_verdict(desk, headers, status):
    desk.post("/runs", data={"request": "A new library."})
    form = form_for(desk, 1)
    assert desk.post("/verdicts", data={**form, "approved": "true"}, headers=headers).status_code == status
    assert "revision 1" in desk.get("/").text


def test_a_run_outlives_the_server(tmp_path):
    with open_desk(tmp_path) as desk:
        desk.post("/runs", data={"request": "A new library."})
        assert desk.post("/runs", data={"request": "Another."}).status_code == 409
    with open_desk(tmp_path) as desk:
        desk.post("/verdicts", data={**form_for(desk, 1), "approved": "true"})
        assert "A new library." in page_with(desk, "The last run")
