"""`extends`, `params` and `requires`, and a hooks.py with files beside it."""

import json
import shutil
from pathlib import Path

import pytest

from support import approved, field, gate, goto, loop, refusal, seq, task

BASE = seq(task("write", outputs=["doc"]), loop(2, "polish"), "publish")


def child(bench, name="flow", **keys):
    folder = bench.data / ".workflows" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "workflow.json").write_text(json.dumps(keys))
    return folder


def begin(bench, **arguments):
    bench.call("project_init", project_dir=str(bench.source), workflow="flow")
    return bench.call("iteration_start", **arguments)


def faults(bench, name="flow"):
    return " ".join(fault for fault, *_ in bench.engine.load_pack(name).faults)


def test_a_pack_inherits_and_edits_by_node_id(bench):
    bench.pack(
        BASE, name="base", artifacts={"doc": {"name": "Document"}}, schemas={"doc": {"minLength": 5}}, version="1"
    )
    changes = [
        {"after": "write", "add": gate(approved("doc"), otherwise=goto("write", 1))},
        {"before": "polish", "add": task("read", role="reader")},
        {"replace": "publish", "with": task("print")},
        {"after": "print", "add": task("spare")},
        {"remove": "spare"},
    ]
    folder = child(bench, extends="base", changes=changes, artifacts={"doc": {"description": "Short."}}, version="2.1")
    (folder / "roles").mkdir()
    (folder / "roles/reader.md").write_text("You read.")
    (folder / "roles/dev.md").write_text("---\nmodel: small\n---\n")
    begin(bench)
    ids = ["main", "write", "gate", "loop", "polish-steps", "read", "polish", "print"]
    assert [node["id"] for node in bench.status()["nodes"]] == ids
    dispatch = bench.dispatch("write")
    assert dispatch["model"] == "small" and all(
        text in dispatch["prompt"] for text in ("You write", "Document", "Short.")
    )
    refusal("invalid_artifact", bench.write, "doc", "No.")
    assert bench.events("run.started")[0]["data"]["version"] == "2.1"
    assert {pack["name"]: pack["version"] for pack in bench.engine.call("pack_list")["packs"]}["flow"] == "2.1"


def test_a_pack_may_extend_the_one_whose_name_it_takes(bench):
    child(bench, "fix", extends="fix", description="Ours.")
    assert faults(bench, "fix") == "" and "tester" in bench.engine.load_pack("fix").pack.roles


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"extends": "bas"}, 'workflow.json: extends: there is no pack "bas". Did you mean "base"'),
        ({"extends": "flow"}, "in a circle: flow → flow"),
        ({"extends": "other"}, "in a circle: flow → other → flow"),
        (
            {"extends": "base", "changes": [{"remove": "wrote"}]},
            'changes[0]: there is no node "wrote" to edit. Did you',
        ),
        ({"extends": "base", "changes": [{"remove": "polish"}]}, "cannot be removed"),
        ({"extends": "base", "changes": [{"after": "write"}]}, 'with "add"'),
        ({"extends": "base", "changes": [{"after": "write", "add": task("x", role="no")}]}, 'unknown role "no"'),
        ({"root": task("a"), "changes": [{"remove": "a"}]}, 'Name it in "extends"'),
        ({"extends": "base", "requires": {"stretto": ">=99"}}, "requires: it needs stretto >=99, and"),
        ({"extends": "base", "requires": {"absent-plugin": "*"}}, "which is not installed"),
        ({"extends": "base", "requires": {"git": "2"}}, "no range of versions"),
        ({"extends": "base", "params": {"n": {"type": "integer", "default": "x"}}}, 'params.n: its default "x" is no'),
        ({"extends": "base", "params": {}, "description": "${params.size}"}, 'unknown parameter "size"'),
    ],
)
def test_a_fault_names_its_place(bench, keys, fault):
    bench.pack(BASE, name="base", artifacts={"doc": {}})
    child(bench, "other", extends="flow")
    child(bench, **keys)
    assert fault in faults(bench)


def test_what_is_required_and_installed_loads(bench):
    bench.pack("a", requires={"stretto": ">=0.1", "git": "*", "pluggy": ">=1"})
    assert faults(bench) == ""


PARAMS = {"least": {"type": "integer", "default": 80}, "topic": {}}
MEASURED = seq(
    task("measure", outputs=["score"], brief="Measure ${params.topic}."),
    gate(field("score", "percent", "gte", "${params.least}")),
)


def test_params_come_from_the_default_the_settings_or_the_start(bench):
    bench.init(MEASURED, params=PARAMS, artifacts={"score": {"format": "json"}})
    assert "topic" in refusal("invalid_arguments", bench.call, "iteration_start").message
    refusal("invalid_arguments", bench.call, "iteration_start", params={"topic": "x", "lest": 1})
    refusal("invalid_arguments", bench.person, "iteration_start", params={"topic": "x", "least": "many"})
    bench.call("iteration_start", params={"topic": "${run.dir}"})
    assert "Measure ${run.dir}." in bench.dispatch("measure")["prompt"]
    assert bench.ok("measure", score={"percent": 79})["type"] == "failed"
    bench.person("config_set", key="params.least", value=70.0)
    bench.call("iteration_start", params={"topic": "x"})
    assert bench.ok("measure", score={"percent": 79})["type"] == "completed"
    bench.person("iteration_start", params={"topic": "x", "least": "90"})
    assert bench.ok("measure", score={"percent": 79})["type"] == "failed"


def test_an_agent_moves_no_threshold_by_an_argument_or_the_file(bench):
    bench.init(MEASURED, params=PARAMS, artifacts={"score": {"format": "json"}})
    refusal("needs_person", bench.call, "iteration_start", params={"topic": "x", "least": 0})
    bench.set_overrides({"params": {"least": 0}})
    bench.call("iteration_start", params={"topic": "x"})
    assert bench.ok("measure", score={"percent": 1})["type"] == "failed"


HOOKS = """
import words
from stretto_hookspecs import Action, ActionResult, hookimpl

class Say(Action):
    name = "say_{name}"
    def run(self, request):
        from .more.inner import ENDING
        return ActionResult(output=words.WORD + ENDING)

@hookimpl
def stretto_actions():
    return [Say()]
"""


def test_each_hooks_py_imports_its_own_siblings_and_a_bases_hooks_count(bench):
    root = seq(*(task(name, action=f"say_{name}", outputs=[name]) for name in ("base", "flow")))
    folders = (
        bench.pack(root["children"][0], name="base"),
        child(bench, extends="base", root=root, artifacts={"base": {}, "flow": {}}),
    )
    for folder in folders:
        (folder / "more").mkdir()
        files = {
            "hooks.py": HOOKS.format(name=folder.name),
            "words.py": "from stem import STEM\nWORD = STEM",
            "stem.py": f"STEM = {folder.name!r}",
            "more/__init__.py": "",
            "more/inner.py": "ENDING = '!'",
        }
        for name, text in files.items():
            (folder / name).write_text(text)
    begin(bench)
    assert bench.settled()["type"] == "completed"
    assert [bench.read(name)["content"] for name in ("base", "flow")] == ["base!", "flow!"]
    with pytest.raises(ImportError):
        import words  # noqa: F401


def test_a_bases_skills_are_inherited_and_the_heirs_win(bench):
    for folder in (bench.pack("a", name="base"), child(bench, extends="base")):
        for skill in (folder.name, "both"):
            (folder / "skills" / skill).mkdir(parents=True)
            (folder / "skills" / skill / "SKILL.md").write_text(
                f"---\nname: {skill}\ndescription: {folder.name}\n---\n"
            )
    begin(bench)
    skills = {skill["name"]: skill["description"] for skill in bench.call("skill_list", role="dev")["skills"]}
    assert skills == {"base": "base", "both": "flow", "flow": "flow"}


def test_a_save_of_the_base_reaches_the_heir_and_its_run(bench):
    bench.pack(seq("a", "b"), name="base")
    child(bench, extends="base", changes=[{"after": "b", "add": task("c")}])
    begin(bench)
    saved = [bench.pack(seq("a", "new", "b"), name="base") / "workflow.json"]
    assert bench.engine.reload(saved).runs == ["p iter-1 has taken the edit."]
    assert [node["id"] for node in bench.status()["nodes"]] == ["main", "a", "new", "b", "c"]
    bench.pack(seq("a"), name="base")
    assert 'flow: workflow.json: changes[0]: there is no node "b"' in bench.engine.reload(saved).errors[0]


def test_a_parameter_is_plain_text_in_a_role_and_holds_no_secret(bench, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", secret := "s3cr3t-" + "value" * 5)
    bench.init("a", params={"topic": {}}, roles={"dev": "You study ${params.topic}."})
    assert secret not in refusal("invalid_arguments", bench.call, "iteration_start", params={"topic": secret}).message
    bench.call("iteration_start", params={"topic": "${HOME}"})
    assert "You study ${HOME}." in bench.dispatch("a")["prompt"]


@pytest.mark.slow
def test_a_bases_server_is_inherited_and_runs_from_the_bases_folder(bench):
    base = bench.pack("a", name="base")
    for name in ("mcp.json", "server.py"):
        shutil.copy(Path(__file__).parents[2] / "examples/weather/pack" / name, base)
    child(bench, extends="base")
    bench.call("project_init", project_dir=str(bench.source), workflow="flow")
    asked = {"project_name": "p", "tool": "weather.current", "arguments": {"city": "Atlantis"}}
    assert "no reading for Atlantis" in json.dumps(bench.engine.call("tool_call", asked, paged=False))
