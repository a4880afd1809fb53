"""Replies stay under 10,000 bytes of JSON, which `rig` checks for each, and paging gives back the whole."""

import pytest

from core.rig import DOC, REVIEWED
from support import approved, gate, goto, par, refusal, seq, task

LONG = "".join(f'{number} 需求 "😀"\\\n' for number in range(1500))


def long_name(number):
    return f"{number:03}" + "长" * 60


def pages(rig, operation, key, **arguments):
    replies = [rig.call(operation, **arguments)]
    while "nextOffset" in replies[-1]:
        replies.append(rig.call(operation, offset=replies[-1]["nextOffset"], **arguments))
    assert len(replies) > 1
    parts = [reply[key] for reply in replies]
    return "".join(parts) if isinstance(parts[0], str) else [item for part in parts for item in part]


def test_a_long_artifact_is_read_in_pages(rig):
    rig.start("a", artifacts=REVIEWED)
    rig.write("prd", LONG)
    assert pages(rig, "artifact_read", "content", artifact_id="prd") == LONG
    assert pages(rig, "review_read", "content", artifact_id="prd") == LONG
    assert rig.read("prd", offset=len(LONG) + 1)["content"] == ""


def test_a_long_prompt_is_read_in_pages_of_one_dispatch(rig):
    rig.start(par("a", "b"), roles={"dev": LONG})
    assert pages(rig, "role_dispatch", "prompt", role="dev") == rig.prompt("a")
    assert LONG.strip() in rig.prompt("a")
    assert rig.ready() == ["b"]
    assert pages(rig, "role_prompt", "prompt", role="dev") == LONG.strip()


def test_long_requirements_are_read_in_pages(rig):
    rig.start("a", artifacts=DOC, schemas={"doc": {"guidance": LONG}})
    assert LONG in pages(rig, "artifact_schema", "requirements", artifact_id="doc")


def test_a_huge_tree_is_read_in_pages(rig):
    names = [long_name(number) for number in range(300)]
    assert rig.start(par(*names))["tasks"][0]["nodeId"] == names[0]
    for name in names[:25]:
        rig.dispatch(name)
    assert [node["id"] for node in pages(rig, "project_status", "nodes")] == ["par", *names]


def test_many_issues_are_read_in_pages(rig):
    rig.init("a")
    for number in range(12):
        rig.call("issue_create", title="题" * 300, description=LONG if number == 5 else "短")
    assert [issue["id"] for issue in pages(rig, "issue_list", "issues")] == [f"issue-{n + 1}" for n in range(12)]
    assert rig.call("issue_list")["total"] == 12


def test_many_artifacts_and_reviews_are_read_in_pages(rig):
    names = [long_name(number) for number in range(25)]
    rig.start(task("a", outputs=names), artifacts={name: {"review": True} for name in names})
    for name in names:
        rig.write(name, "Text.")
    assert [entry["id"] for entry in pages(rig, "artifact_list", "artifacts")] == names
    assert [entry["artifactId"] for entry in pages(rig, "review_list", "reviews")] == names
    assert rig.next()["reviews"]


def test_the_event_log_is_read_in_pages(rig):
    rig.start(par(*map(long_name, range(30))))
    rig.call("issue_create", title="Long", description=LONG)
    seen, page = [], {"after": 0, "head": None}
    while page["after"] != page["head"]:
        page = rig.call("event_list", after=page["after"])
        seen += page["events"]
    assert [event["hash"] for event in seen] == [event["hash"] for event in rig.events()]


def test_a_refusal_for_many_missing_outputs_fits(rig):
    names = [long_name(number) for number in range(25)]
    rig.start(task("a", outputs=names), artifacts={name: {} for name in names})
    assert names[0] in refusal("outputs_missing", rig.report, rig.dispatch("a")).message


def test_a_refusal_for_many_errors_fits_beside_a_long_next_action(rig):
    sections = [{"heading": f"## {long_name(number)}", "required": True} for number in range(200)]
    rig.start(par(*map(long_name, range(30))), artifacts=DOC, schemas={"doc": {"sections": sections}})
    assert "more" in refusal("invalid_artifact", rig.write, "doc", "Nothing.").message


def test_a_refusal_for_many_faults_in_a_pack_fits(rig):
    root = seq(*(task(long_name(number), role="无" * 60) for number in range(200)))
    assert "stretto pack check" in refusal("invalid_pack", rig.init, root).message


@pytest.mark.parametrize("content", ["文" * 900, LONG], ids=["one page", "many pages"])
def test_a_read_fits_beside_a_long_comment_and_a_long_next_action(rig, content):
    rig.start(par(*map(long_name, range(30))), artifacts=REVIEWED)
    rig.write("prd", content)
    rig.reject("prd", "改" * 5000)
    assert content.startswith(rig.read("prd")["content"])


def test_a_status_fits_when_everything_in_it_is_long(rig):
    names = [long_name(number) for number in range(30)]
    failing = task("a", onFailed=goto("a", 0, "e"))
    root = par(failing, gate(approved("prd"), None, "q"), *names)
    rig.init(root, artifacts={name: {"review": True} for name in [*names, "prd"]}, floatingNodes=[task("e")])
    rig.call("iteration_start", request=LONG)
    for name in names[:5]:
        rig.write(name, "Text.")
        session = {"agent_session_id": "会" * 200, "label": "签" * 200}
        rig.report(rig.dispatch(name), "running", question="问" * 5000, **session)
    rig.fail("a", "错" * 5000)
    rig.set_overrides({"键" * 300: 1})
    assert len(pages(rig, "project_status", "nodes")) == 35
    assert rig.requests()


def test_long_hook_texts_fit_in_a_report(rig):
    rig.start(seq(task("a", afterComplete={"inject": ["😀" * 3000] * 3}), par(*map(long_name, range(30)))))
    assert rig.report(rig.dispatch("a"))["messages"]


def test_a_roles_long_settings_fit_beside_its_prompt(rig):
    capabilities = "".join(f"  - {{id: c{number}, description: {'能' * 100}}}\n" for number in range(20))
    rig.start("a", roles={"dev": f"---\ncapabilities:\n{capabilities}---\nYou write code."})
    assert rig.call("role_prompt", role="dev")["prompt"] == "You write code."


def test_many_open_requests_can_all_be_reached(rig):
    names = [f"t{number}" for number in range(40)]
    rig.start(par(*names))
    for name in names:
        rig.report(rig.dispatch(name), "running", question="问" * 300)
    assert [request["nodeId"] for request in pages(rig, "request_list", "requests")] == names
