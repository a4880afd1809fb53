"""Saving loses nothing."""

import json
import re
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support import PERSON, refusal, seq

BOM = b"\xef\xbb\xbf"
ANNOTATED = """\
# How we release.
name: flow   # short

root:
  type: sequence
  id: main
  children:
    # First the plan.
    - type: task
      id: plan
      role: dev  # for now
      brief: >-
        A text that was wrapped
        by hand.
      onFailed: &again {goto: plan, maxRetries: 0x2}

    # A plugin's node.
    - {type: lottery, id: draw, odds: 1.50, 'on': "no"}
    - type: task
      id: ship
      role: 'dev'
      onFailed: *again
# The end.
"""


def call(bench, operation, **arguments):
    return bench.engine.call(operation, {"pack": "flow", **arguments}, caller=PERSON, paged=False)


def put(bench, text, name="workflow.yaml", bom=False, newline="\n"):
    folder = bench.pack("replaced")
    for old in folder.glob("workflow.*"):
        old.unlink()
    (folder / name).write_bytes(BOM * bom + text.replace("\n", newline).encode())
    return folder / name


def edit(bench, change):
    opened = call(bench, "pack_open")
    change(opened["workflow"])
    return call(bench, "pack_save", version=opened["version"], workflow=opened["workflow"])


def children(workflow):
    return workflow["root"]["children"]


@pytest.mark.parametrize(("bom", "newline"), [(False, "\n"), (True, "\r\n")])
def test_an_edit_changes_only_its_own_characters(bench, bom, newline):
    file = put(bench, ANNOTATED, bom=bom, newline=newline)
    edit(bench, lambda workflow: children(workflow)[0].update(role="lead"))
    wanted = ANNOTATED.replace("role: dev  #", "role: lead  #")
    assert file.read_bytes() == BOM * bom + wanted.replace("\n", newline).encode()


def test_a_node_that_moves_takes_its_comments_and_its_spelling_along(bench):
    file = put(bench, ANNOTATED)
    edit(bench, lambda workflow: children(workflow).append(seq(children(workflow).pop(1), id="last")))
    moved = "        # A plugin's node.\n        - {type: lottery, id: draw, odds: 1.50, 'on': \"no\"}\n# The end.\n"
    assert file.read_text().endswith(moved)


def test_an_alias_whose_anchor_is_deleted_is_written_out(bench):
    put(bench, ANNOTATED)
    saved = edit(bench, lambda workflow: children(workflow).pop(0))
    assert children(saved["workflow"])[1]["onFailed"] == {"goto": "plan", "maxRetries": 2}


@pytest.mark.parametrize("original", ["dev", "fix", "harmonyos"])
def test_a_copy_of_a_built_in_pack_survives_an_edit_and_its_undoing(bench, original):
    refusal("read_only", call, bench, "pack_save", pack=original, version="")
    [file] = (bench.data / ".workflows" / call(bench, "pack_create", copy_of=original)["pack"]).glob("workflow.*")
    before = file.read_bytes()
    edit(bench, lambda workflow: children(workflow).insert(1, seq(id="extra")))
    assert call(bench, "pack_check")["faults"] == []
    edit(bench, lambda workflow: children(workflow).pop(1))
    assert file.read_bytes() == before


def test_an_edit_made_on_disk_meanwhile_is_not_overwritten(bench):
    file = put(bench, ANNOTATED)
    opened = call(bench, "pack_open")
    file.write_text(ANNOTATED + "# Mine.\n")
    refusal("pack_changed", call, bench, "pack_save", version=opened["version"], workflow={"root": seq()})
    assert file.read_text() == ANNOTATED + "# Mine.\n"


def test_a_role_keeps_its_bom_and_line_ends(bench):
    role = bench.pack(seq("a")) / "roles" / "dev.md"
    role.write_bytes(BOM + b"One.\r\n")
    opened = call(bench, "pack_open")
    assert opened["roles"] == {"dev": "One.\n"}
    call(bench, "pack_save", version=opened["version"], roles={"dev": "One.\n二。\n"})
    assert role.read_bytes() == BOM + "One.\r\n二。\r\n".encode()


@pytest.mark.parametrize("name", ["../out", "a/b", "", ".hidden", "NUL", "x" * 65, "line\n"])
def test_a_name_that_is_no_file_name_is_refused(bench, name):
    refusal("invalid_name", call, bench, "pack_create", pack=name)
    version = call(bench, "pack_create")["version"]
    refusal("invalid_name", call, bench, "pack_save", version=version, roles={name: "Text."}, workflow={"root": seq()})
    assert call(bench, "pack_open")["version"] == version


def test_a_pack_is_neither_renamed_nor_deleted_from_under_another(bench):
    bench.pack(seq("a"))
    (heir := bench.data / ".workflows/heir").mkdir()
    (heir / "workflow.yaml").write_text("extends: flow\n")
    refusal("pack_in_use", call, bench, "pack_rename", to="other")
    refusal("pack_in_use", call, bench, "pack_delete")
    refusal("name_taken", call, bench, "pack_rename", to="HEIR")
    refusal("invalid_name", call, bench, "pack_rename", to="../out")
    refusal("read_only", call, bench, "pack_delete", pack="fix")
    assert call(bench, "pack_open")["editable"]


def test_a_name_is_not_given_twice(bench):
    call(bench, "pack_create")
    refusal("name_taken", call, bench, "pack_create", pack="FLOW")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"root: [", "cannot be read"), (b"", "not an object"), (b"a: \xff", "not UTF-8"), (b"a: &a [*a]", "be read")],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(bench, content, cause):
    put(bench, "").write_bytes(content)
    message = refusal("invalid_pack", call, bench, "pack_open").message
    assert "workflow.yaml" in message and cause in message


# Any workflow, spelt in any of the usual ways, under any edits.

TRICKY = ["no", "1.0", "null", "~", "a: b", "# x", "- a", " a", "a ", "a\n", "a\n b\n", "\n", "a\n\n", "*a", "中文", ""]
texts = st.sampled_from([*TRICKY, "2026-01-01", "${item.title}", "word " * 30, "word  " * 30 + "."]) | st.text(
    max_size=9
)
values = st.recursive(
    texts | st.none() | st.booleans() | st.integers(-9, 10**12) | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=4,
)
leaves = st.fixed_dictionaries(
    {"type": st.sampled_from(["task", "lottery"])},
    optional={"brief": st.sampled_from(TRICKY), "needs": st.just(["a", "b"]), "with": st.just({"n": 1.5})},
)
trees = st.recursive(
    leaves,
    lambda inner: st.lists(inner, max_size=3).map(lambda nodes: {"type": "sequence", "children": nodes}),
    max_leaves=5,
)


def nodes_of(node):
    yield node
    for child in node.get("children", ()):
        yield from nodes_of(child)


def as_yaml(node, draw, step):
    """Its lines. Every node in block style has comments that name it."""
    lines = []
    for key, value in node.items():
        if key != "children" or not value:
            remark = f"  # beside {node['id']}." * (key == "type")
            plain = key in ("type", "id")
            lines.append(f"{key}: {value if plain else json.dumps(value, ensure_ascii=False)}{remark}")
            continue
        lines.append("children:")
        dash = " " * draw(st.sampled_from([0, step]))
        for child in value:
            in_flow = draw(st.booleans())
            first, *rest = [json.dumps(child)] if in_flow else as_yaml(child, draw, step)
            lines += [""] * draw(st.integers(0, 1)) + [f"{dash}# above {child['id']}.", f"{dash}- {first}"]
            lines += [line and f"{dash}  {line}" for line in rest]
    return lines


def change(root, draw, fresh_ids):
    nodes = list(nodes_of(root))
    node = draw(st.sampled_from(nodes))
    kind = draw(st.sampled_from(["set", "unset", "add", "move", "delete"]))
    if kind == "set":
        node[draw(st.sampled_from(["brief", "needs", "with", "x-new"]))] = draw(values)
    elif kind == "unset":
        node.pop(draw(st.sampled_from(["brief", "needs", "with"])), None)
    elif kind == "add" or node is not root:
        if kind == "add":
            node = {"type": "task", "id": next(fresh_ids), "brief": draw(texts)}
        else:
            next(other for other in nodes if node in other.get("children", ()))["children"].remove(node)
        if kind != "delete":
            siblings = draw(st.sampled_from([other["children"] for other in nodes_of(root) if "children" in other]))
            siblings.insert(draw(st.integers(0, len(siblings))), node)


def check_any_edit(bench, data):
    draw, ids = data.draw, (f"n{number}" for number in count())
    root = {"type": "sequence", "children": draw(st.lists(trees, min_size=1, max_size=3))}
    root = json.loads(json.dumps(root))
    for node in nodes_of(root):
        node["id"] = next(ids)
    step, bom, newline = draw(st.sampled_from([2, 4])), draw(st.booleans()), draw(st.sampled_from(["\n", "\r\n"]))
    if draw(st.integers(0, 3)):
        body = "".join(f"{line and ' ' * step + line}\n" for line in as_yaml(root, draw, step))
        name, text = "workflow.yaml", f"# The top.\nroot:\n{body}# The end." + "\n" * draw(st.integers(0, 2))
    else:
        name, text = (
            "workflow.json",
            json.dumps({"root": root}, indent=draw(st.sampled_from([None, step, "\t"]))) + "\n",
        )
    file = put(bench, text, name, bom, newline)
    before, opened = file.read_bytes(), call(bench, "pack_open")
    assert opened["workflow"] == {"root": root}
    call(bench, "pack_save", version=opened["version"], workflow={"root": root}, roles=opened["roles"])
    assert file.read_bytes() == before

    for _ in range(draw(st.integers(1, 4))):
        change(root, draw, ids)
    assert call(bench, "pack_save", version=opened["version"], workflow={"root": root})["workflow"] == {"root": root}
    after = file.read_bytes()
    assert after.startswith(BOM) == bom
    assert set(re.findall(rb"\r?\n", after)) == {newline.encode()}
    kept = [f"# {where} {node['id']}." for node in nodes_of(root) for where in ("above", "beside")]
    for comment in ["# The top.", "# The end.", *kept]:
        assert after.count(comment.encode()) == before.count(comment.encode()), after.decode()


ANY_EDIT = settings(deadline=None, database=None, derandomize=True, suppress_health_check=list(HealthCheck))


@settings(ANY_EDIT, max_examples=40)
@given(st.data())
def test_any_edit_reads_back_and_keeps_the_comments_of_the_nodes_that_stay(bench, data):
    check_any_edit(bench, data)


@pytest.mark.slow
@pytest.mark.exhaustive
@settings(ANY_EDIT, max_examples=300)
@given(st.data())
def test_many_more_edits(bench, data):
    check_any_edit(bench, data)
