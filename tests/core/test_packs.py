"""Loading packs: what is accepted, and what each fault's message says."""

import json

import pytest

from core.rig import ids, negation
from stretto import Engine
from support import PERSON, each, exists, field, gate, goto, loop, par, refusal, seq, task, write_pack

ARTIFACTS = {"design": {}}


@pytest.fixture
def faults(tmp_path):
    """The faults of the pack that the arguments describe, after `files` have been put into its folder."""
    with Engine(tmp_path / "data") as engine:

        def check(root="a", files=None, **keys):
            folder = write_pack(tmp_path / "pack", root, **{"artifacts": ARTIFACTS, **keys})
            for name, content in (files or {}).items():
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_bytes(content)
            return engine.call("pack_check", {"pack": str(folder)}, caller=PERSON)["faults"]

        yield check


def nested(levels):
    node = task("leaf")
    for level in range(levels - 1):
        node = seq(node, id=f"n{level}")
    return node


def jump(target):
    return task("x", onFailed=goto(target, 1))


# A faulty node, and what its one fault must mention: the place, and the nearest valid spelling.
NODES = {
    "key": (seq("a", task("x", ouputs=["design"])), 'children[1] (node "x")', '"outputs"'),
    "node type": (seq({"type": "sequense", "id": "x", "children": []}), '"x"', '"sequence"'),
    "no id": (seq({"type": "task", "role": "dev"}), "children[0]", '"id"'),
    "not a node": (seq(7), "children[0]", '"type"'),
    "role": (task("x", role="devv"), '"x"', '"dev"'),
    "action": (task("x", action="comand"), '"x"', '"command"'),
    "role and action": (task("x", action="command", role="dev"), '"x"', "either"),
    "hook action": (task("x", afterComplete={"actions": ["comand"]}), '"x"', '"command"'),
    "hook key": (task("x", beforeDispatch={"injects": []}), "beforeDispatch", '"inject"'),
    "input": (task("x", inputArtifacts=["desing"]), '"x"', '"design"'),
    "output": (task("x", outputs=["desing"]), '"x"', '"design"'),
    "reference": (task("x", brief="${desing.title}"), '"x"', '"design"'),
    "item outside a body": (task("x", brief="${item}"), '"x"', "each"),
    "timeout": (task("x", timeout=0), '"x"', "timeout"),
    "operator": (gate(field("design", "n", "eqq", 1)), "condition 0", '"eq"'),
    "gate artifact": (gate([exists("design"), negation(exists("desing"))]), "condition 1.0", '"design"'),
    "condition type": (gate({"type": "artifact_exist", "artifact": "design"}), '"gate"', '"artifact_exists"'),
    "command key": (gate({"type": "command", "run": ["true"], "timout": 5}), '"gate"', '"timeout"'),
    "command as a string": (gate({"type": "command", "run": "pytest -q"}), '"gate"', "list"),
    "in without a list": (gate(field("design", "n", "in", "a")), '"gate"', "list"),
    "handler key": (gate([], None, {**goto("gate", 1), "onExausted": "e"}), "fail", '"onExhausted"'),
    "until": (loop(2, "a", until=[exists("desing")]), '"loop"', '"design"'),
    "strategy": (par("a", strategy="failfast"), '"par"', '"fail-fast"'),
    "no strategy": ({"type": "parallel", "id": "x", "children": []}, '"x"', "failStrategy"),
    "same id": (seq("x", gate([], "x")), '"x"', "unique"),
    "id like an instance": (task("x[0]"), "x[0]", "id"),
    "no maxRetries": (task("x", onFailed={"goto": "x"}), '"x"', "maxRetries"),
    "unknown target": (seq("first", jump("frist")), '"x"', '"first"'),
    "jump forward": (seq(jump("later"), "later"), '"x"', '"later"'),
    "jump across branches": (par("beside", jump("beside")), '"x"', '"beside"'),
    "jump to the other branch": (gate([], "beside", jump("beside")), '"x"', '"beside"'),
    "jump into a loop": (seq(loop(2, "inside"), jump("inside")), '"x"', '"inside"'),
    "jump into an each": (seq(each("design.parts", "inside"), jump("inside")), '"x"', '"inside"'),
    "unknown floating task": (task("x", onFailed=goto("x", 1, "ghost")), '"x"', '"ghost"'),
    "no rounds": (loop(0, "a"), '"loop"', "maxIterations"),
    "true as a count": (loop(True, "a"), '"loop"', "maxIterations"),
    "loop without a task": (loop(2, seq()), '"loop"', "no task"),
    "each with children": ({**each("design.parts", "a"), "children": []}, '"each"', "children"),
    "each of nothing": (each("desing.parts", "a"), '"each"', '"design"'),
    "unknown need": (par("first", task("x", needs=["frist"])), '"x"', '"first"'),
    "needs in a circle": (par(task("a", needs=["b"]), task("b", needs=["a"])), '"par"', "circle"),
    "needs in a sequence": (seq("a", task("x", needs=["a"])), '"x"', "parallel"),
    "minCompleted with fail-fast": (par("a", strategy="fail-fast", minCompleted=1), '"par"', "wait-all"),
    "minCompleted out of reach": (par("a", minCompleted=2), '"par"', "minCompleted"),
    "too deep": (nested(101), '"leaf"', "100 levels"),
}


@pytest.mark.parametrize("case", NODES)
def test_a_faulty_node_is_named_with_its_place_and_the_way_to_mend_it(faults, case):
    root, *parts = NODES[case]
    [fault] = faults(root)
    assert [part for part in ("workflow.json", *parts) if part not in fault] == [], fault


def with_output(output):
    return {"artifacts": {"design": {"output": output}}}, "design", "output"


OTHERS = {
    "root key": ({"floatingNode": []}, "workflow.json", '"floatingNodes"'),
    "newer format": ({"formatVersion": 2}, "formatVersion", "Upgrade"),
    "coordinator": ({"coordinator": "devv"}, "coordinator", '"dev"'),
    "patch root": ({"patchRoot": task("x", role="devv")}, '"x"', '"dev"'),
    "floating container": ({"floatingNodes": [seq(id="x")]}, '"x"', "task"),
    "artifact key": ({"artifacts": {"design": {"reveiw": True}}}, "design", '"review"'),
    "format": ({"artifacts": {"design": {"format": "jsn"}}}, "design", '"json"'),
    "artifact id as a path": ({"artifacts": {"../design": {}}}, "../design", "id"),
    "step id as a path": ({"artifacts": {"design": {"steps": [{"id": "a/../b"}]}}}, "a/../b", "step"),
    "ids that differ in case": ({"artifacts": {"design": {}, "Design": {}}}, "design", "case"),
    "output above its folder": with_output("{project}/../x"),
    "absolute output": with_output("/etc"),
    "output beside its folder": with_output("{global}x"),
    "placeholder": ({"artifacts": {"design": {"output": "{project}/{contxt}"}}}, "design", '"context"'),
    "role key": ({"roles": {"dev": "---\nsesion: none\n---\nText."}}, "roles/dev.md", '"session"'),
    "role YAML": ({"roles": {"dev": "---\nmodel: a\nwrites: [\n---\nText."}}, "roles/dev.md", "line"),
    "capability": ({"roles": {"dev": "---\ncapabilities: [{id: a, artifact: desing}]\n---"}}, "dev.md", '"design"'),
    "schema of nothing": ({"schemas": {"desing": {}}}, "schemas/desing.json", '"design"'),
    "schema key": ({"schemas": {"design": {"minLenght": 1}}}, "schemas/design.json", '"minLength"'),
    "JSON Schema": ({"schemas": {"design": {"type": "objekt"}}}, "schemas/design.json", "objekt"),
    "outside $ref": ({"schemas": {"design": {"type": "object", "$ref": "other.json"}}}, "design.json", "other.json"),
    "torn schema": ({"files": {"schemas/design.json": b'{"minLength":'}}, "schemas/design.json", "line 1"),
    "torn workflow": ({"files": {"workflow.json": b'{\n"root": }'}}, "workflow.json", "line 2"),
    "repeated key": ({"files": {"workflow.json": b'{"root": {}, "root": {}}'}}, "workflow.json", "twice"),
    "no object": ({"files": {"workflow.json": b"[]"}}, "workflow.json", "object"),
    "far too deep": ({"files": {"workflow.json": b"[" * 100_000}}, "workflow.json", "100 levels"),
    "not UTF-8": ({"files": {"roles/dev.md": "你好".encode("gbk")}}, "roles/dev.md", "UTF-8"),
    "two workflow files": ({"files": {"workflow.yaml": b"root: {}"}}, "workflow.yaml", "Keep one"),
}


@pytest.mark.parametrize("case", OTHERS)
def test_a_fault_elsewhere_is_named_with_its_place_and_the_way_to_mend_it(faults, case):
    keys, *parts = OTHERS[case]
    [fault] = faults(**keys)
    assert [part for part in parts if part not in fault] == [], fault


def test_faults_come_back_together(faults):
    assert len(faults(seq(task("a", role="ghost"), task("b", outputs=["ghost"]), jump("ghost")))) == 3


def test_more_nodes_than_the_limit_are_refused(faults):
    [fault] = faults(seq(*map(str, range(100_000))))
    assert "100,000" in fault


def test_annotations_are_allowed_anywhere(faults):
    notes = {"description": "Why.", "name": "Label", "$schema": "stretto.json", "x-colour": [1]}
    condition = {**negation({**exists("design"), **notes}), **notes}
    hooked = task("a", beforeDispatch=notes, **notes)
    root = seq(hooked, gate([condition, {"type": "command", "run": ["true"], **notes}], None, goto("a", 1) | notes))
    keys = {
        "artifacts": {"design": {"steps": [{"id": "one", **notes}], **notes}},
        "roles": {"dev": f"---\n{json.dumps(notes)}\n---\nText."},
        "schemas": {"design": {"sections": [{"heading": "# A", "x-colour": 1}], "description": "Why."}},
    }
    assert faults({**root, **notes}, **keys, **notes) == []


def test_a_pack_at_the_limit_of_nesting_runs(rig):
    assert ids(rig.start(nested(100))) == ["leaf"]
    assert rig.ok("leaf")["type"] == "completed"


def test_a_refused_pack_registers_nothing(rig):
    assert "stretto pack check" in refusal("invalid_pack", rig.init, task("a", role="ghost")).message
    unknown = refusal("unknown_workflow", rig.call, "project_init", project_dir=str(rig.source), workflow="flwo")
    assert '"flow"' in unknown.message
    assert rig.engine.call("project_status")["projects"] == []
    assert not rig.source.exists()


def yaml_pack(rig, text):
    folder = rig.pack("unused")
    (folder / "workflow.json").unlink()
    (folder / "workflow.yaml").write_text(text)
    return rig.call("project_init", project_dir=str(rig.source), workflow="flow")


def test_a_pack_can_be_yaml(rig):
    text = """
    version: 1.0
    x-task: &task {type: task, role: dev}
    artifacts: {doc: {}}
    root:
      type: sequence
      id: main
      children:
        - {<<: *task, id: on, outputs: [doc]}
        - type: gate
          id: gate
          conditions: [{type: artifact_field, artifact: doc, field: bugs, operator: eq, value: no}]
          pass: {<<: *task, id: ship}
    """
    yaml_pack(rig, text)
    rig.call("iteration_start")
    assert ids(rig.ok("on", doc='---\nbugs: "no"\n---\nText.')) == ["ship"]


BOMB = "x-0: &a0 [x]\n" + "".join(f"x-{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("root:\n  id: a\n type: task", "line 3"),
        ("root: !!python/name:os.getcwd ''", "YAML"),
        ("root: &a {type: sequence, id: a, children: [*a]}", "100 levels"),
        (BOMB, "aliases"),
        ("root: {type: task, id: a, role: dev, 5: five}", '"5"'),
        ("", "object"),
    ],
    ids=["indentation", "code", "cycle", "bomb", "number as a key", "empty"],
)
def test_faulty_yaml_is_refused_with_its_cause(rig, text, cause):
    message = refusal("invalid_pack", yaml_pack, rig, text).message
    assert ("workflow.yaml" in message, cause in message) == (True, True), message


def test_files_with_a_bom_and_crlf_load(rig):
    role = "---\nmodel: small\n---\n写代码。\n"
    folder = rig.pack("a", artifacts=ARTIFACTS, roles={"dev": role}, schemas={"design": {"minLength": 9}})
    rig.call("project_init", project_dir=str(rig.source), workflow="flow")
    rig.set_overrides({"review": True})
    for path in [*folder.rglob("*.*"), rig.data / "p" / "overrides.json"]:
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    rig.call("iteration_start")
    shown = rig.call("role_prompt", role="dev")
    assert (shown["settings"]["model"], shown["prompt"]) == ("small", "写代码。")
    rig.refused("invalid_artifact", rig.write, "design", "Short.")
    assert rig.write("design", "Long enough.")["review"] == "pending"
