"""`pack_check` explores a pack with the machine."""

import shutil

import pytest

from support import PERSON, SAMPLES, approved, each, exists, field, gate, goto, loop, par, seq, task

ARTIFACTS = {"doc": {"format": "json"}, "spec": {"review": True}, "page": {"format": "html"}}
WRITE, READ = task("w", outputs=["doc"]), task("r", inputArtifacts=["doc"], outputs=["page"])
SPEC = task("s", outputs=["spec"])
COMMAND = {"type": "command", "run": ["true"]}


def check(bench, root, **keys):
    report = bench.engine.call(
        "pack_check", {"pack": str(bench.pack(root, artifacts=ARTIFACTS, **keys))}, caller=PERSON
    )
    assert report["faults"] == []
    return report


def found(report):
    return [(finding["severity"], finding["code"], finding["node"]) for finding in report["findings"]]


SOUND = {
    "a gate on an earlier output": seq(WRITE, gate(exists("doc"), READ, goto("w", 2))),
    "an approval": seq(SPEC, gate(approved("spec"), None, goto("s", 2))),
    "a need": par(WRITE, {**READ, "needs": ["w"]}),
    "an input from the round before": loop(3, seq(READ, WRITE, id="body")),
    "an input that rework brings": seq(READ, WRITE, gate(COMMAND, None, goto("r", 1))),
    "an output of a fail branch": seq(gate(COMMAND, None, WRITE), READ),
    "nested fail branches": seq(
        gate(COMMAND, gate(COMMAND, task("a", outputs=["page"]), WRITE, id="inner"), task("b", outputs=["page"])), READ
    ),
    "a range": seq(WRITE, gate([field("doc", "n", "gt", 1), field("doc", "n", "lt", 2)])),
    "a list": seq(WRITE, each("doc.items", READ)),
    "an approval in a loop": loop(3, SPEC, until=[approved("spec")]),
}
FAULTY = {
    "a later output": (seq(gate(exists("doc"), None, goto("main", 2)), WRITE), "gate_never_passes", "gate"),
    "no output": (seq(WRITE, gate(exists("page"))), "gate_never_passes", "gate"),
    "two values": (
        seq(WRITE, gate([field("doc", "a", "eq", 1), field("doc", "a", "eq", 2)])),
        "gate_never_passes",
        "gate",
    ),
    "an empty range": (
        seq(WRITE, gate([field("doc", "n", "gt", 2), field("doc", "n", "lt", 1)])),
        "gate_never_passes",
        "gate",
    ),
    "a field of HTML": (seq(WRITE, READ, gate(field("page", "a", "eq", 1))), "gate_never_passes", "gate"),
    "never absent": (seq(WRITE, gate({"type": "not", "condition": exists("doc")})), "gate_never_passes", "gate"),
    "an endless loop": (loop(3, WRITE, until=[exists("page")]), "gate_never_passes", "loop"),
    "a later input": (seq(READ, WRITE), "missing_input", "r"),
    "the other branch's output": (gate(COMMAND, READ, WRITE), "missing_input", "r"),
    "a later list": (seq(each("doc.items", task("x", outputs=["page"])), WRITE), "missing_input", "each"),
    "no conditions": (gate([], WRITE, task("never", outputs=["doc"])), "unreachable", "never"),
    "no gate": (seq(SPEC, WRITE), "review_skipped", "s"),
    "a gate on existence": (seq(SPEC, gate(exists("spec"))), "review_skipped", "s"),
    "a way round": (seq(SPEC, gate({"type": "any", "conditions": [approved("spec"), COMMAND]})), "review_skipped", "s"),
    "going on when rejected": (seq(SPEC, gate(approved("spec"), None, WRITE)), "review_skipped", "s"),
    "a branch without the approval": (
        seq(
            gate(COMMAND, SPEC, seq(id="none"), id="first"),
            gate(COMMAND, gate(approved("spec"), id="inner"), seq(id="round")),
        ),
        "review_skipped",
        "s",
    ),
    "a tolerated rejection": (seq(SPEC, par(gate(approved("spec")), WRITE, minCompleted=1)), "review_skipped", "s"),
}


@pytest.mark.parametrize("case", SOUND)
def test_a_sound_pack_has_no_findings(bench, case):
    assert found(check(bench, SOUND[case])) == []


@pytest.mark.parametrize("case", FAULTY)
def test_a_certain_fault_is_found(bench, case):
    root, code, node = FAULTY[case]
    assert ("fault", code, node) in found(check(bench, root))


def test_a_value_that_the_schema_forbids_never_passes(bench):
    schema = {"properties": {"result": {"enum": ["pass", "fail"]}}}
    report = check(bench, seq(WRITE, gate(field("doc", "result", "eq", "passed"), READ)), schemas={"doc": schema})
    assert found(report) == [("fault", "gate_never_passes", "gate"), ("fault", "unreachable", "r")]
    assert report["findings"][0]["path"] == ["w", "gate"]


def test_the_path_shows_the_turn_that_avoids_the_review(bench):
    [finding] = check(
        bench, seq(SPEC, gate(COMMAND, id="first"), gate(approved("spec"), READ | {"inputArtifacts": []}, WRITE))
    )["findings"]
    assert finding["path"] == ["s", "first passes", "gate fails", "w"]


def test_a_floating_task_is_reached_only_if_something_names_it(bench):
    floating = [task("help"), task("idle")]
    report = check(bench, task("a", outputs=["doc"], onFailed=goto("a", 2, "help")), floatingNodes=floating)
    assert found(report) == [("fault", "unreachable", "idle")]


def test_doubts_are_warnings(bench):
    takes = task("t", brief="${doc.title}", outputs=["page"])
    assert found(check(bench, seq(gate(COMMAND, None, WRITE), takes))) == [("warning", "missing_input", "t")]
    assert {finding[0] for finding in found(check(bench, seq("loose", gate(exists("doc")), WRITE)))} == {"warning"}
    assert found(check(bench, par(WRITE, READ))) == [("warning", "race", "r")]
    assert {finding[0] for finding in found(check(bench, seq("loose", gate(exists("doc")))))} == {"warning"}


@pytest.mark.parametrize(
    ("root", "most"),
    [
        (seq("a", "b"), 2),
        (seq("a", par(task("b", onFailed=goto("a", 3)), "c", "d")), 16),
        (seq("a", gate(COMMAND, "b", goto("a", 2)), "c"), 5),
        (seq("a", gate(COMMAND, None, goto("a", 2, "help"))), 4),
        (loop(3, seq("a", task("b", onFailed=goto("b", 1)), id="body")), 9),
        (gate(COMMAND, seq("a", "b", id="two"), "c"), 2),
        (seq("a", "b", gate(COMMAND, None, goto("b", 1), id="x"), gate(COMMAND, None, goto("a", 2))), 9),
    ],
)
def test_the_most_dispatches(bench, root, most):
    assert check(bench, root, floatingNodes=[task("help")])["mostDispatches"] == {"root": most}


def test_a_thousand_nodes_with_countless_paths(bench):
    steps = [
        node
        for number in range(250)
        for node in (
            task(f"t{number}", outputs=["doc"], onFailed=goto("t0", 1000)),
            gate(COMMAND, task(f"p{number}", outputs=["doc"]), task(f"f{number}", outputs=["doc"]), id=f"g{number}"),
        )
    ]
    assert found(check(bench, seq(*steps, gate(exists("page"))))) == [("fault", "gate_never_passes", "gate")]


@pytest.mark.parametrize("name", ["dev", "fix"])
def test_the_built_in_packs_are_sound(bench, name):
    assert bench.engine.call("pack_check", {"pack": name}, caller=PERSON)["findings"] == []


@pytest.mark.skipif(not (SAMPLES / "harmonia-dev").exists(), reason="Harmonia's dev pack is not on this machine")
def test_a_pack_without_outputs_gets_warnings_only(bench, tmp_path):
    folder = tmp_path / "harmonia"
    shutil.copytree(SAMPLES / "harmonia-dev", folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    (folder / "roles").mkdir()
    for role in ("coordinator", "architect", "developer", "tester"):
        (folder / f"roles/{role}.md").write_text("You work.")
    report = bench.engine.call("pack_check", {"pack": str(folder)}, caller=PERSON)
    assert {finding["severity"] for finding in report["findings"]} == {"warning"}
