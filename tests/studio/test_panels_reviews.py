"""The review inbox and the issue list."""

import pytest
from playwright.sync_api import expect

from support import approved, eventually, gate, git, goto, par, seq, task

pytestmark = pytest.mark.slow

SCRIPT = '<img src="x" onerror="window.ran = 1"><script>window.ran = 1</script>'
PRD = f"""---
title: Export
---
# Export to CSV

People can export their **list** &amp; open it in a spreadsheet. The file is named `todo.csv`.

## Acceptance

- [x] Every column has a heading
- [ ] Dates are in local time

| Case | Result |
|---|---|
| An empty list | Only the headings |

{SCRIPT}

[Guide](https://example.invalid/guide), [trap](javascript:window.ran=1) and ![chart](https://example.invalid/c.png)
"""
SELECT = """([article, text]) => {
    const walker = document.createTreeWalker(article, NodeFilter.SHOW_TEXT);
    while (walker.nextNode() && !walker.currentNode.data.includes(text));
    const node = walker.currentNode, start = node.data.indexOf(text);
    getSelection().setBaseAndExtent(node, start, node, start + text.length);
}"""


def submit(bench, content):
    root = seq(task("write", outputs=["prd"]), gate(approved("prd"), None, goto("write", 3)), "build", "deliver")
    bench.start(root, artifacts={"prd": {"review": True}})
    bench.ok("write", prd=content)


def verdicts(bench):
    return [(event["data"]["revision"], event["data"]["verdict"]) for event in bench.events("artifact.judged")]


def press(page, key, button):
    expect(page.get_by_role("button", name=button, exact=True)).to_be_enabled()
    page.keyboard.press(f"Alt+{key}")


def test_comments_reach_the_author_and_one_key_gives_the_verdict(bench, studio):
    submit(bench, PRD)
    page = studio.open(view="reviews")
    article = page.get_by_role("article")
    expect(article.get_by_role("heading", name="Export to CSV")).to_be_visible()
    expect(article).to_contain_text("list & open it")
    expect(article).to_contain_text(SCRIPT)
    expect(article.get_by_role("link")).to_have_text(["Guide"])
    assert article.locator("img, script").count() == 0 and page.evaluate("window.ran") is None

    page.evaluate(SELECT, [article.element_handle(), "in local time"])
    expect(page.get_by_role("button", name="Comment", exact=True)).to_be_visible()
    # With Alt, some of these letters are verdicts.
    page.keyboard.type("Rather UTC, as agreed.")
    assert studio.violations() == []
    page.reload()
    expect(page.get_by_label("Comment on “in local time”")).to_have_value("Rather UTC, as agreed.")
    press(page, "r", "Reject")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    dispatch = bench.dispatch("write")
    assert "> in local time\nRather UTC, as agreed." in dispatch["prompt"]

    bench.write("prd", PRD.replace("local time", "UTC"))
    bench.report(dispatch)
    expect(page.locator(".earlier-comment")).to_contain_text("Rather UTC, as agreed.")
    page.locator(".document-bar").get_by_role("tab", name="Changes").click()
    expect(article.locator("ins")).to_have_text("- [ ] Dates are in UTC")
    expect(page.get_by_role("button", name="Reject")).to_be_enabled()
    page.keyboard.type("rework")
    expect(page.get_by_label("Overall comment")).to_have_value("")
    press(page, "a", "Approve")
    assert eventually(bench.ready) == ["build"]
    assert verdicts(bench) == [(1, "rejected"), (2, "approved")]
    assert bench.events("artifact.judged")[-1]["caller"]["channel"] == "studio"


def test_a_revision_that_arrives_meanwhile_is_not_approved_unseen(bench, studio):
    submit(bench, "First.")
    page = studio.open(view="reviews")
    expect(page.get_by_role("article")).to_have_text("First.")
    bench.write("prd", "Second.")
    expect(page.get_by_role("button", name="Approve")).to_be_disabled()
    page.keyboard.press("Alt+a")
    page.get_by_role("button", name="Show it").click()
    expect(page.get_by_role("article")).to_have_text("Second.")
    assert verdicts(bench) == []
    press(page, "a", "Approve")
    assert eventually(lambda: verdicts(bench)) == [(2, "approved")]


def test_an_amendment_is_compared_with_the_approved_revision_and_is_kept_or_redone(bench, studio):
    submit(bench, PRD)
    bench.approve("prd")
    bench.ok("build")
    bench.write("prd", "Rewritten.")
    bench.reject("prd")
    bench.write("prd", PRD.replace("todo.csv", "tasks.csv"))
    page = studio.open(view="reviews")
    expect(page.get_by_label("Compared with")).to_have_value("1")
    expect(page.locator("article del mark")).to_have_text("todo")
    expect(page.locator("article ins mark")).to_have_text("tasks")
    assert studio.violations() == []
    press(page, "k", "Approve and keep")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert bench.ready() == ["deliver"]
    bench.write("prd", "Other.")
    press(page, "a", "Approve and redo")
    eventually(lambda: bench.ready() == ["build"])


def test_the_code_is_listed_and_leads_to_its_changes(bench, studio):
    bench.source.mkdir(exist_ok=True)
    git(bench.source, "init")
    git(bench.source, "commit", "--allow-empty", "-m", "Start")
    bench.start(seq("build", gate({"type": "code_approved"}, None, goto("build", 3))))

    def build(text):
        dispatch = bench.dispatch("build")
        (bench.source / "app.py").write_text(text)
        bench.report(dispatch)
        bench.settled()

    build("a = 1\n")
    bench.reject("code", "app.py:1: name it")
    build(f"width = '{SCRIPT}'\n")
    page = studio.open(view="reviews")
    page.get_by_role("button", name="Open the changes").click()
    expect(page.locator(".code-cell code")).to_have_text(["a = 1", f"width = '{SCRIPT}'"])


def test_html_has_no_rights_and_json_keeps_its_digits(bench, studio):
    html = """<h1>Mock-up</h1><p id="seen"></p><script>
        const tried = act => { try { act(); return "allowed" } catch { return "refused" } };
        seen.textContent = [() => parent.ran = 1, () => sessionStorage.length].map(tried).join();
    </script>"""
    data = '{"id": 12345678901234567891, "tasks": [{"title": "<b>Export</b>", "needs": []}, {"title": "Test"}]}'
    artifacts = {"mockup": {"review": True, "format": "html"}, "plan": {"review": True, "format": "json"}}
    bench.start(seq(task("write", outputs=list(artifacts)), "next"), artifacts=artifacts)
    bench.ok("write", mockup=html, plan=data)
    page = studio.open(view="reviews")
    expect(page.frame_locator("iframe").locator("#seen")).to_have_text("refused,refused")
    assert page.evaluate("window.ran") is None
    assert studio.violations() == []
    page.keyboard.press("n")
    expect(page.get_by_role("article")).to_contain_text("12345678901234567891")
    expect(page.get_by_role("article").get_by_text("<b>Export</b>")).to_be_visible()
    studio.use_chinese()
    expect(page.get_by_role("button", name="批准")).to_be_visible()
    assert studio.violations() == []


def test_a_document_too_long_or_too_deep_to_lay_out_can_still_be_judged(bench, studio):
    submit(bench, ">" * 20_000 + " Deep.")
    page = studio.open(view="reviews")
    expect(page.get_by_role("article")).to_contain_text("Deep.")
    bench.write("prd", "A line of text.\n" * 20_000 + "The end.")
    page.get_by_role("button", name="Show it").click()
    page.get_by_role("button", name="Show more").click()
    expect(page.get_by_role("article")).to_contain_text("The end.")
    press(page, "a", "Approve")
    assert eventually(lambda: verdicts(bench)) == [(2, "approved")]


def test_requests_are_confirmed_edited_or_declined(bench, studio):
    bench.start(par("a", "b"))

    def claim(path):
        subject = {"tool": "workspace.write_file", "arguments": {"path": path, "content": SCRIPT}}
        return bench.call("approval_claim", summary="It asks to write.", subject=subject)

    for path in ("one", "two\u202e", "three"):
        claim(path)
    page = studio.open(view="reviews")
    expect(page.get_by_role("tab", name="Reviews")).to_contain_text("3")
    expect(page.get_by_text(SCRIPT)).to_be_visible()
    assert studio.violations() == []
    press(page, "a", "Confirm")
    expect(page.get_by_text("two\\u{202e}")).to_be_visible()
    page.get_by_label("Comment").fill("Not there.")
    page.get_by_role("button", name="Decline").click()
    expect(page.get_by_text("three", exact=True)).to_be_visible()
    page.keyboard.press("Alt+e")
    page.get_by_label("Arguments").fill("[1]")
    page.get_by_role("button", name="Confirm as edited").click()
    expect(page.get_by_role("alert")).to_contain_text("must be a JSON object")
    page.get_by_label("Arguments").fill('{"path": "four"}')
    page.get_by_role("button", name="Confirm as edited").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert claim("one")["status"] == "confirmed"
    assert claim("two\u202e")["comment"] == "Not there."
    assert claim("three")["edited"] == {"path": "four"}


def test_a_file_that_would_be_replaced_is_named_and_stays_if_declined(bench, studio):
    bench.start(task("a", outputs=["doc"]), artifacts={"doc": {"format": "md", "output": "{project}"}})
    (bench.source / "doc.md").write_text("Mine.")
    bench.dispatch("a")
    bench.write("doc", "Theirs.")
    page = studio.open(view="reviews")
    expect(page.get_by_role("heading", name="A file would be replaced")).to_be_visible()
    expect(page.locator(".inbox-sheet")).to_contain_text(str(bench.source / "doc.md"))
    page.get_by_role("button", name="Decline", exact=True).click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert (bench.source / "doc.md").read_text() == "Mine."


def test_issues_are_recorded_closed_and_patched(bench, studio):
    bench.start("one")
    bench.ok("one")
    bench.call("issue_create", title=SCRIPT, source="test")
    page = studio.open(view="issues")
    page.get_by_role("button", name="New issue").click()
    page.get_by_label("Title").fill("导出时崩溃")
    page.get_by_label("Description").fill("It fails on an **empty** list.")
    page.get_by_role("button", name="Record it").click()
    page.get_by_text(SCRIPT).click()
    page.get_by_role("button", name="Close issue").click()
    expect(page.get_by_text(SCRIPT)).to_be_hidden()
    page.get_by_text("导出时崩溃").click()
    assert studio.violations() == []
    page.get_by_role("button", name="Fix with a patch").click()
    page.get_by_role("dialog").get_by_role("button", name="Start").click()
    eventually(lambda: bench.status()["context"] == "patch-1")
    bench.ok("one")
    assert [issue["resolvedBy"] for issue in bench.call("issue_list", status="closed")["issues"]] == [
        None,
        {"type": "patch", "number": 1},
    ]
