import json
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from studio.harness import drag, node, piece, press, submit
from studio.test_saving import ANNOTATED, put
from support import field, gate, par, seq, task

pytestmark = pytest.mark.slow


def save(page):
    page.keyboard.press("Control+s")
    expect(page.get_by_role("button", name="Saved")).to_be_visible()


def saved_root(bench):
    return json.loads((bench.data / ".workflows/flow/workflow.json").read_text())["root"]


def test_nodes_are_moved_connected_and_deleted_and_each_step_can_be_undone(bench, studio):
    root = seq("first", par("left", "right"))
    bench.pack(root)
    page = studio.open(view="editor", pack="flow")
    drag(page, node(page, "left").locator(".source"), node(page, "right").locator(".target"))
    expect(page.locator('.wire[data-kind="needs"]')).to_have_count(1)
    drag(page, node(page, "first"), node(page, "par"), at=(0.5, 1.05))
    save(page)
    group, last = saved_root(bench)["children"]
    assert (group["children"][1]["needs"], last["id"]) == (["left"], "first")

    node(page, "right").click()
    chips = page.get_by_role("group", name="Waits for").get_by_role("button")
    expect(chips).to_have_text(["left"])
    chips.press("Backspace")
    node(page, "left").click()
    page.keyboard.press("Delete")
    save(page)
    assert saved_root(bench)["children"][0] == par("right")
    for _ in range(3):
        page.keyboard.press("Control+z")
    save(page)
    assert saved_root(bench) == root
    page.keyboard.press("Control+Shift+z")
    expect(page.locator('.wire[data-kind="needs"]')).to_have_count(1)


def test_the_check_marks_the_node_at_fault_until_it_is_mended(bench, studio):
    bench.pack(seq("first"), roles={"critic": "You find faults."})
    page = studio.open(view="editor", pack="flow")
    run = page.get_by_role("button", name="Run", exact=True)
    drag(page, piece(page, "Loop"), node(page, "first"), at=(0.5, 1.2))
    expect(node(page, "loop-1").locator(".node-note")).to_have_text('"body" is required.')
    expect(run).to_be_disabled()
    assert studio.violations() == []
    drag(page, piece(page, "vote"), page.get_by_text("Drag a node here"))
    expect(page.get_by_role("button", name="No problems")).to_be_visible()
    # The keyboard's way to add a node.
    piece(page, "Tool").press("Enter")
    expect(node(page, "tool-1")).to_contain_text('"tool" must be a name')
    page.get_by_label("Action", exact=True).select_option("command")
    page.get_by_label("Program and arguments").fill("make\ntest")
    expect(run).to_be_enabled()
    save(page)
    vote, tool = saved_root(bench)["children"][1]["body"]["children"]
    assert (vote["members"], tool["with"]) == (["critic", "dev"], {"run": ["make", "test"]})


def test_a_rename_keeps_comments_and_an_unknown_node_and_yields_to_an_edit_on_disk(bench, studio):
    file = put(bench, ANNOTATED, bom=True, newline="\r\n")
    before = file.read_bytes()
    page = studio.open(view="editor", pack="flow")
    node(page, "ship").click()
    page.get_by_label("Id", exact=True).fill("launch")
    save(page)
    expect(node(page, "launch")).to_be_visible()
    assert file.read_bytes() == before.replace(b"id: ship", b"id: launch")

    page.get_by_label("Brief").fill("Mine.")
    file.write_bytes(before)
    page.keyboard.press("Control+s")
    page.get_by_role("button", name="Load from disk").click()
    expect(node(page, "ship")).to_be_visible()
    assert file.read_bytes() == before


def test_an_installed_pack_is_edited_as_a_copy(bench, studio):
    page = studio.open(view="editor", pack="fix")
    page.get_by_role("button", name="Edit a copy").click()
    page.get_by_role("button", name="Create").click()
    expect(piece(page, "Task")).to_be_visible()
    assert (bench.data / ".workflows/my-fix/workflow.yaml").is_file()


HEIR = """\
extends: base   # the plain one
requires: {stretto: ">=0.1"}
params:
  topic: {default: cats}
changes:
  # Ours.
  - {after: first, add: {type: task, id: ours, role: dev, outputs: [notes], brief: "On ${params.topic}."}}
artifacts:
  notes: {file: docs/notes.md, living: true}
"""


def test_a_repositorys_pack_that_extends_another_is_drawn_whole_and_saved_as_changes(bench, studio):
    bench.pack(seq("first", "last"), name="base")
    (file := bench.source / ".stretto/workflows/team/workflow.yaml").parent.mkdir(parents=True)
    file.write_text(HEIR)
    bench.call("project_init", project_dir=str(bench.source))
    page = studio.open(view="editor", project="p", pack="team")
    expect(node(page, "ours")).to_be_visible()
    node(page, "last").click()
    page.keyboard.press("Delete")
    page.get_by_role("button", name="Leave out").click()
    expect(node(page, "last")).to_have_count(0)
    expect(page.get_by_label("Extends")).to_have_value("base")
    page.get_by_role("button", name="notes").click()
    expect(page.get_by_label("Later tasks may edit it")).to_be_checked()
    page.get_by_label("File in the project").fill("docs/log.md")
    page.get_by_role("button", name="Apply").click()
    save(page)
    text = file.read_text()
    assert "remove: last" in text
    kept = [line for line in text.splitlines() if "remove: last" not in line]
    assert kept == HEIR.replace("notes.md", "log.md").splitlines()


def test_a_slip_is_kept_a_tool_is_picked_and_roles_and_workflows_are_renamed_and_deleted(bench, studio):
    server = {"command": sys.executable, "args": ["-S", str(Path(__file__).with_name("one_tool_server.py"))]}
    root = seq(task("write", outputs=["plan"]), gate(field("plan", "size", "eq", 1)), task("sum", outputs=["note"]))
    bench.init(root, artifacts={"plan": {"format": "json"}, "note": {}}, roles={"idle": "You rest."})
    (bench.data / "mcp.json").write_text(json.dumps({"mcpServers": {"desk": server}}))
    page = studio.open(view="editor", project="p", pack="flow")
    value, dialog = page.get_by_label("Value"), page.get_by_role("dialog")
    node(page, "gate").click()
    value.fill('{"a": 1')
    node(page, "write").click()
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_disabled()
    press(page, "Save")
    expect(value).to_have_value('{"a": 1')
    value.fill("small")
    node(page, "write").click()
    piece(page, "Gate").click()
    piece(page, "Tool").click()
    page.get_by_label("MCP server", exact=True).select_option("desk")
    page.get_by_role("combobox", name="Tool", exact=True).select_option("desk.file")
    page.get_by_label("drawer").fill("3")
    assert studio.violations() == []
    save(page)
    _, new, tool, old, _ = saved_root(bench)["children"]
    assert (new["conditions"][0]["artifact"], old["conditions"][0]["value"]) == ("plan", "small")
    assert tool["with"] == {"tool": "desk.file", "arguments": {"drawer": 3}}

    page.set_viewport_size({"width": 800, "height": 800})
    expect(page.get_by_role("complementary")).to_be_hidden()
    page.locator(".editor-bar .badge").click()
    expect(page.get_by_role("navigation")).to_be_hidden()
    assert page.locator(".canvas").bounding_box()["width"] > 300
    press(page, "dev")
    expect(dialog.get_by_role("button", name="Delete")).to_be_disabled()
    dialog.get_by_label("Id", exact=True).fill("writer")
    submit(page, "Save")
    press(page, "idle")
    press(dialog, "Delete")
    submit(page, "Delete")
    assert saved_root(bench)["children"][0]["role"] == "writer"
    press(page, "Rename the workflow")
    dialog.get_by_label("Name").fill("notes")
    submit(page, "Rename")
    assert [role["id"] for role in bench.call("role_list")["roles"]] == ["writer"]
    press(page, "Delete the workflow")
    press(dialog, "Delete")
    expect(dialog.get_by_role("alert")).to_contain_text("It is the workflow of p")
    bench.person("project_update", workflow="fix")
    submit(page, "Delete")
    assert [path.name for path in bench.data.glob(".workflows/.deleted/notes-*/roles/*")] == ["writer.md"]
