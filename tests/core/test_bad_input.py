"""Odd and wrong arguments, names and paths, and the stated limits."""

import json
import unicodedata

import pytest

from core.rig import DATA, DOC, REVIEWED, ids
from stretto import StrettoError
from support import PERSON, Bench, approved, gate, loop, refusal, seq, task

PATHS = ["..", "../secret", "../../secret", "..\\secret", "/secret", "a/b", ".", "", " ", "a\0b", "a\nb", "x" * 300]


def test_names_and_paths_can_hold_any_script_and_spaces(tmp_path):
    with Bench(tmp_path / "我的 文件") as bench:
        root = seq(task("写 需求", role="产品 经理", outputs=["需求 文档"]), gate(approved("需求 文档")))
        bench.pack(root, name="工作 流", roles={"产品 经理": "写需求。"}, artifacts={"需求 文档": {"review": True}})
        named = {"project_name": "待办 清单"}
        bench.call("project_init", project_dir=str(bench.source), workflow="工作 流", **named)
        bench.call("iteration_start", request="做一个清单 ✅", **named)
        dispatch = bench.dispatch("写 需求", "产品 经理", **named)
        bench.write("需求 文档", "# 概述 😀", **named)
        assert (
            "stretto approve '待办 清单' '需求 文档'" in bench.report(dispatch, **named)["nextAction"]["instructions"]
        )
        assert (bench.data / "待办 清单" / "iter-1" / "artifacts" / "需求 文档.md").read_text() == "# 概述 😀"
        assert bench.approve("需求 文档", **named)["type"] == "completed"


def test_a_name_is_one_project_however_its_accents_are_encoded_and_letter_case_cannot_make_a_twin(rig):
    rig.pack("a")
    arguments = {"project_dir": str(rig.source), "workflow": "flow"}
    rig.call("project_init", project_name="café", **arguments)
    assert rig.call("iteration_start", project_name=unicodedata.normalize("NFD", "café"))["context"] == "iter-1"
    refusal(
        "name_taken", rig.call, "project_init", project_name="CAFÉ", project_dir=str(rig.tmp / "b"), workflow="flow"
    )


def test_no_project_name_reaches_outside_its_folder(rig):
    rig.init("a")
    before = sorted(rig.tmp.rglob("*"))
    for name in [*PATHS, ".workflows", "stretto.db", "con", "-rf"]:
        arguments = {"project_name": name, "project_dir": str(rig.tmp / "new"), "workflow": "flow"}
        refusal("invalid_name", rig.call, "project_init", **arguments)
        refusal("unknown_project", rig.person, "project_unregister", project_name=name)
    assert sorted(rig.tmp.rglob("*")) == before


def test_no_id_reaches_outside_its_folder(rig):
    rig.start("a", artifacts={"doc": {"steps": [{"id": "one"}]}, "code": {"unmanaged": True}})
    rig.write("doc", "Text.", step="one")
    for folder in [*rig.file("doc.md").parents][:5]:
        (folder / "secret.md").write_text("Private.")
    for path in filter(None, PATHS):
        for name in (path, f"doc[{path}]", f"code[{path}]", f"doc.{path}"):
            with pytest.raises(StrettoError, match=r"has no (artifact|step)"):
                rig.read(name)
            refusal("unknown_artifact", rig.write, name, "Text.", step="one")
        refusal("unknown_step", rig.write, "doc", "Text.", step=path)
        refusal("unknown_context", rig.read, "doc", context=path)
        refusal("unknown_role", rig.call, "role_prompt", role=path)
        refusal("unknown_workflow", rig.call, "role_prompt", role="dev", workflow=path)


def test_an_input_that_is_no_instance_is_refused(rig):
    rig.start("a", artifacts=DOC)
    rig.refused("unknown_artifact", rig.dispatch, "a", input_artifact_ids=["doc[../../secret]"])


def test_a_project_folder_must_be_an_absolute_path_to_a_folder_outside_the_data(rig):
    rig.pack("a")
    (rig.tmp / "file").touch()
    for path in (
        "relative",
        "",
        "/a\0b",
        rig.tmp / "file",
        rig.tmp / "file" / "below",
        rig.data,
        rig.data / "p" / "src",
    ):
        refusal("invalid_path", rig.call, "project_init", project_dir=str(path), workflow="flow")
    assert rig.engine.call("project_status")["projects"] == []


def test_strings_work_where_a_client_means_a_boolean_a_number_or_a_list(rig):
    rig.start(seq("a", "b"), artifacts=REVIEWED | DATA)
    rig.ok("a", prd="Draft.")
    assert "Draft." in rig.dispatch("b", input_artifact_ids='["prd"]', task_brief=None, offset="0")["prompt"]
    assert rig.person("artifact_approve", artifact_id="prd", approved="false", revision="1")["review"] == "rejected"
    rig.write("prd", "Better.")
    assert rig.person("artifact_approve", artifact_id="prd", approved="true")["review"] == "approved"
    rig.refused("run_open", rig.person, "iteration_start", force="false")


def test_json_content_can_come_already_parsed(rig):
    rig.start("a", artifacts=DATA)
    rig.call("artifact_write", artifact_id="data", content={"标题": [1, None]})
    assert json.loads(rig.read("data")["content"]) == {"标题": [1, None]}


@pytest.mark.parametrize(
    ("operation", "arguments", "code", "hint"),
    [
        ("role_dispach", {}, "unknown_operation", '"role_dispatch"'),
        ("role_dispatch", {}, "invalid_arguments", '"role" is required'),
        ("role_dispatch", {"role": "dev", "nodeId": "a"}, "invalid_arguments", '"node_id"'),
        ("role_dispatch", {"role": "dev", "input_artifact_ids": "[doc"}, "invalid_arguments", "input_artifact_ids"),
        ("dispatch_report", {"dispatch_id": "x", "status": "complete"}, "invalid_arguments", '"completed"'),
        ("artifact_approve", {"artifact_id": "doc", "approved": "maybe"}, "invalid_arguments", "approved"),
        ("artifact_read", {"artifact_id": "doc", "offset": -1}, "invalid_arguments", "offset"),
        ("artifact_read", {"artifact_id": "doc", "context": "iter1"}, "unknown_context", '"iter-1"'),
        ("artifact_write", {"artifact_id": "doc", "content": "\ud83d"}, "invalid_artifact", "Unicode"),
        ("issue_create", {"title": " "}, "invalid_arguments", "title"),
    ],
)
def test_a_refusal_names_its_cause_and_the_next_step_and_changes_nothing(rig, operation, arguments, code, hint):
    rig.start("a", artifacts=DOC)
    error = rig.refused(code, rig.call, operation, **arguments)
    assert hint in error.message
    assert code == "unknown_operation" or ids(error.to_dict()["nextAction"]) == ["a"]


def test_a_misspelt_project_is_answered_with_the_nearest(rig):
    rig.init("a")
    assert '"p"' in refusal("unknown_project", rig.call, "iteration_start", project_name="pp").message


USUAL = {
    "role": "dev",
    "node_id": "a",
    "dispatch_id": "dispatch-001",
    "artifact_id": "prd",
    "content": "Text.",
    "approved": False,
    "title": "Bug",
    "issue_id": "issue-1",
    "choice": "retry",
    "question_id": "question-1",
    "answer": "Yes.",
    "request_id": "request-1",
    "key": "commands.test",
    "pack": "flow",
    "project_name": "p",
}
ODD = [None, "", "\ud83d", "\0", "长" * 30_000, -1, 2**70, float("nan"), [[]], ["\ud83d"], {"a": None}, b"\xff"]


@pytest.mark.slow
def test_no_odd_argument_crashes_an_operation_or_swells_its_reply(rig):
    rig.reopen(effects=False)
    rig.start(loop(9, "a"), artifacts=REVIEWED)
    rig.dispatch("a")
    rig.write("prd", "Draft.")
    rig.call("issue_create", title="Bug")
    usual, problems = {**USUAL, "project_dir": str(rig.source)}, []
    # Those that end the run come last, so that the others meet an open one.
    last = ["patch_start", "run_abort", "project_unregister"]
    for name in [name for name in rig.engine.operations if name not in last] + last:
        fields = rig.engine.operations[name].input.model_fields
        base = {key: usual.get(key) for key, field in fields.items() if field.is_required() or key == "project_name"}
        for key, value in ((key, value) for key in fields if key != "wait" for value in ODD):
            try:
                reply = rig.engine.call(name, {**base, key: value}, caller=PERSON)
            except StrettoError as error:
                reply = error.to_dict()
            size = len(json.dumps(reply))
            if (reply.get("error") or {}).get("code") == "internal" or size >= 10_000:
                problems.append(f"{name}({key}={ascii(value)[:20]}): {size} bytes, {ascii(reply.get('error'))[:200]}")
    assert not problems, "\n".join(problems)


def test_an_artifact_can_have_16_mib_and_not_a_byte_more(bench):
    bench.start("a", artifacts=DOC)
    assert "16 MiB" in refusal("too_large", bench.write, "doc", "x" * (2**24 - 2) + "中").message
    assert bench.write("doc", "x" * 2**24)["revision"] == 1
    with bench.file("doc.md").open("a") as file:
        file.write("x")
    assert "16 MiB" in bench.call("artifact_list")["artifacts"][0]["invalidEdit"]


def test_json_can_have_100_levels_and_no_more(rig):
    rig.start("a", artifacts=DATA)
    for levels in (101, 100_000):
        assert "100 levels" in rig.refused("invalid_artifact", rig.write, "data", "[" * levels + "]" * levels).message
    assert rig.write("data", "[" * 100 + "]" * 100)["revision"] == 1


def test_an_endless_timeout_works(rig):
    rig.start(task("a", timeout=1e308))
    assert rig.ok("a")["type"] == "completed"
