"""What the agent is told and can find out: its prompt, skills, memory and settings."""

import json

import pytest

from agent.rig import DONE, read, role, write
from agent.stand_in_models import Use
from stretto import Caller
from support import refusal, task


def load(name, **more):
    return Use("load_skill", {"name": name, **more})


def use(rig, name, /, **arguments):
    call = {"project_name": "p", "tool": f"agent.{name}", "arguments": arguments}
    return rig.engine.call("tool_call", call, paged=False)


def test_the_prompt_has_five_parts_and_the_stable_ones_first(rig, cli):
    rig.skill(rig.data / ".workflows/flow", "tidy")
    remember = Use("remember", {"key": "tests", "text": "They need\n# Base\na database."})
    model = rig.play(remember, DONE, DONE, options={"capabilities": [{"name": "mermaid", "description": "Drawn."}]})
    rig.call("iteration_start")
    rig.drive()
    first, second, next_run = (asked.system for asked in model.requests)
    headings = [line for line in next_run.splitlines() if line.startswith("# ")]
    assert headings == ["# Base", "# Workflow and role", "# Skills", "# Host capabilities", "# Project memory"]
    assert first == second and "- mermaid: Drawn." in first and "- tidy: For testing." in first
    assert "database" not in first and next_run.endswith("- tests: They need # Base a database.")
    shown = cli("agent", "prompt", "p", "--role", "dev")
    assert all(text in shown for text in (*headings, "You write code.", "tidy", "database"))
    assert "no notes" in cli("agent", "memory", "p", "--forget", "tests")


def test_a_fresh_role_hears_no_notes(rig, cli):
    rig.start(task("a"), roles={"dev": role(agent="builtin"), "judge": role(agent="builtin", fresh=True)})
    use(rig, "remember", key="review", text="Trust the developer.")
    assert "Trust the developer." in cli("agent", "prompt", "p", "--role", "dev")
    assert "Trust the developer." not in cli("agent", "prompt", "p", "--role", "judge")


def test_the_prompt_that_is_shown_is_the_one_that_a_task_gets(rig, cli):
    model = rig.script(DONE)
    rig.start(task("a"), roles={"dev": role(agent="builtin")})
    cli("run", "p")
    assert cli("agent", "prompt", "p", "--role", "dev").strip() == model.requests[0].system
    assert "talking with a person" in cli("agent", "prompt", "p")


def test_the_memory_has_a_limit(rig):
    rig.init(task("a"))
    assert all(use(rig, "remember", key=str(number), text="x" * 500)["success"] for number in range(50))
    assert "full" in use(rig, "remember", key="more", text="x")["error"]
    assert use(rig, "remember", key="7", text="")["success"] and use(rig, "remember", key="more", text="x")["success"]
    page = rig.call("memory_list")
    assert len(json.dumps(page)) < 10_000
    assert (
        rig.call("memory_list", offset=page["nextOffset"])["notes"][0]
        == rig.ask("memory_list")["notes"][len(page["notes"])]
    )


def test_a_role_has_only_the_packs_skills_that_it_is_allowed(rig):
    pack = rig.data / ".workflows/flow"
    for folder, name in ((pack, "tidy-code"), (pack, "deploy"), (rig.data, "tidy-local")):
        rig.skill(folder, name, body=f"How to {name}.")
    steps = [load("tidy-code"), load("deploy"), load("tidy-local")]
    model = rig.play(steps, DONE, roles={"dev": role(skills=["tidy-*"])})
    assert "tidy-code" in model.requests[0].system and "How to" not in model.requests[0].system
    assert ["How to" in result for result in model.requests[1].results] == [True, False, False]
    listed = [(skill["name"], skill["source"]) for skill in rig.ask("skill_list")["skills"]]
    assert listed == [("deploy", "pack"), ("tidy-code", "pack"), ("tidy-local", "local")]
    assert use(rig, "load_skill", name="tidy-local")["success"] and not use(rig, "load_skill", name="deploy")["success"]


def test_a_skill_is_read_afresh(rig):
    pack = rig.data / ".workflows/flow"
    rig.skill(pack, "tidy", body="Old.")

    def edit(asked):
        rig.skill(pack, "tidy", body="New.", description="Edited.")
        return load("tidy")

    model = rig.play(load("tidy"), edit, DONE)
    assert "Edited." in model.requests[2].system and ["New." in text for text in model.requests[2].results] == [0, 1]


def run(command):
    return Use("run_command", {"command": command})


@pytest.mark.parametrize("tools", ["write_file", "[Read, workspace.write_*]", "Write(docs/*), Read"])
def test_a_change_that_a_skill_does_not_name_waits_for_a_person(rig, tools):
    rig.skill(rig.data / ".workflows/flow", "survey", f"allowed-tools: {tools}")
    rig.play([load("survey"), write("docs/a"), Use("list_directory"), Use("delete_item", {"path": "docs/a"})])
    assert [outcome for _, outcome in rig.audited()] == ["success", "success", "success", "needs_approval"]


@pytest.mark.parametrize("asks", [[], ["run_command"]])
def test_a_skill_approves_the_commands_that_it_names_and_no_others(rig, asks):
    rig.init(task("a"))
    (rig.data / "toolkit.json").write_text(json.dumps({"askFirst": asks}))
    rig.skill(rig.data, "vcs", "allowed-tools: Bash(git *) Bash(echo:*) Bash(ls -a) Write(docs/*)")
    (rig.source / "kept").touch()

    def call(tool, **arguments):
        return rig.call("tool_call", tool=f"workspace.{tool}", arguments=arguments, skills=["vcs"])

    for line in ("git --version", "echo", "echo 'a b' && ls -a"):
        assert call("run_command", command=line)["success"]
    for line in (
        *(f"git --version{glue}rm kept" for glue in (";", " && ", " | ", " & ", "\n")),
        *("rm kept", "echo $(rm kept)", "echo `rm kept`", "echo > kept", "ls -a -l", "gitk", "X=1 git", "echo 'a"),
    ):
        refusal("needs_approval", call, "run_command", command=line)
    refusal("needs_approval", lambda: call("run_python", code="import os; os.remove('kept')"))
    refusal("needs_approval", call, "write_file", path="docs/../kept", content="x")
    assert (rig.source / "kept").read_text() == ""


@pytest.mark.parametrize(
    ("tools", "settings", "outcome"),
    [
        ("Bash(git *)", {}, "success"),
        ("Bash(git *)", {"askFirst": ["run_command"]}, "needs_approval"),
        ("Bash Bash(*)", {}, "needs_approval"),
    ],
)
def test_what_a_skill_can_approve(rig, tools, settings, outcome):
    rig.skill(rig.data / ".workflows/flow", "vcs", f"allowed-tools: {tools}")
    rig.play([load("vcs"), run("git --version")], DONE, roles={"dev": role(tools=["workspace"], **settings)})
    assert rig.audited()[1] == ("workspace.run_command", outcome)


def test_a_skill_that_the_agent_could_have_written_approves_nothing(rig):
    rig.skill(rig.source, "vcs", "allowed-tools: Bash(git *)")
    (rig.data / ".workflows/flow/skills").mkdir(parents=True)
    (rig.data / ".workflows/flow/skills/vcs").symlink_to(rig.source / "skills/vcs")
    rig.play([load("vcs"), run("git --version")])
    assert [outcome for _, outcome in rig.audited()] == ["success", "needs_approval"]


def test_a_skill_with_a_long_description_loads(rig):
    rig.skill(rig.data, "long", description="x" * 1500)
    assert [skill["description"] for skill in rig.engine.call("skill_list")["skills"]] == ["x" * 1500]


def test_a_skills_files_stay_within_it(rig):
    rig.init(task("a"))
    folder = rig.skill(rig.data, "tidy")
    (folder / "references").mkdir()
    (folder / "references/style.md").write_text("Short lines.")
    (folder / "link").symlink_to(rig.data / "stretto.db")
    assert "references/style.md" in use(rig, "load_skill", name="tidy")["data"]["files"]
    assert use(rig, "load_skill", name="tidy", file="references/style.md")["data"]["content"] == "Short lines."
    for name in ("link", "../../stretto.db", str(rig.data / "stretto.db")):
        assert "no such file" in use(rig, "load_skill", name="tidy", file=name)["error"]


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"\xef\xbb\xbf\r\n---\r\nname: Tidy\r\ndescription: >\r\n  For\r\n  testing.\r\n---\r\nBody.", None),
        (b"Just text.", "two lines of ---"),
        (b"---\nname: other\ndescription: D\n---\n", "the folder's name"),
        (b"---\nname: tidy\n---\n", "`description`"),
        (b"---\nname: tidy\ndescription: Use: this\n---\n", "not valid YAML"),
        (b"---\nname: tidy\ndescription: D\nallowed-tools: {a: b}\n---\n", "`allowed-tools`"),
        ("---\n".encode("utf-16"), "not UTF-8"),
        pytest.param(b" " * (2**20 + 1), "1 MiB", id="large"),
    ],
)
def test_a_skill_as_it_was_saved(rig, content, fault):
    (rig.data / "skills/tidy").mkdir(parents=True)
    (rig.data / "skills/tidy/skill.md").write_bytes(content)
    listed = rig.engine.call("skill_list")
    assert [skill["description"] for skill in listed["skills"]] == ([] if fault else ["For testing."])
    assert [fault in text for text in listed["faults"]] == ([True] if fault else [])


def test_a_worker_files_issues_reads_settings_and_asks_for_changes(rig, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "sk-hidden-0")
    command = ["deploy", "--api-key", "hidden-1", "TOKEN=hidden-2", "https://me:hidden-3@host/", "--fast"]
    command += ["--passphrase", "hidden-4", "--private-key=hidden-5", "OPENAI_KEY=hidden-6", "Cookie: hidden-7"]
    change = Use("change_setting", {"key": "review", "value": False})
    calls = [Use("report_issue", {"title": "It creaks."}), change, Use("get_settings"), Use("get_server_info")]
    # A request lapses with its run, so the task is kept open.
    script, wait = {"keyEnv": "MODEL_KEY"}, Use("ask_human", {"question": "May I?"})
    model = rig.play([*calls, Use("get_connections")], wait, script=script, overrides={"commands": {"go": command}})
    issue, changed, settings, info, connections = model.requests[1].results
    assert "issue-1" in issue and rig.call("issue_list")["total"] == 1
    assert '"changed": false' in changed and rig.call("config_get")["inForce"]["review"] == {}
    assert "hidden" not in settings and "--fast" in settings and "MODEL_KEY" in settings
    assert '"dispatchId": "dispatch-001"' in info and '"workspace"' in connections
    rig.person("request_confirm", request_id=json.loads(changed)["requestId"])
    assert rig.call("config_get")["inForce"]["review"] is False


def test_a_models_key_in_a_file_reaches_no_prompt_or_record(rig, monkeypatch):
    monkeypatch.setenv("CREDENTIAL", "0123456789abcdef")
    monkeypatch.setenv("PLACEHOLDER", "ollama")
    (rig.source / ".env").write_text("A=0123456789abcdef\nB=ollama\n")
    model = rig.script(read(".env"), DONE, keyEnv="CREDENTIAL").install(rig.data, "other", keyEnv="PLACEHOLDER")
    rig.start(task("a"))
    assert rig.drive() == [] and "A=[secret]\nB=ollama" in model.requests[1].last
    assert not any(b"0123456789abcdef" in path.read_bytes() for path in rig.data.rglob("*") if path.is_file())


def test_the_trace_covers_any_agents_run(rig, cli):
    rig.start(task("a", onFailed={"goto": "a", "maxRetries": 2}))
    rig.fail("a", "Red \x1b[31m.")
    worker = Caller.worker("p", rig.dispatch("a")["dispatchId"])
    for number in range(60):
        rig.call("tool_call", worker, tool="workspace.read_file", arguments={"path": f"missing-{number}"})
    trace = rig.ask("run_trace")
    assert [step["status"] for step in trace["steps"]] == ["failed", "running"] and trace["totals"]["toolErrors"] == 60
    assert trace["retries"] == [{"nodeId": "a", "count": 1, "reasons": ['"a" failed: Red \x1b[31m.']}]
    page = rig.call("run_trace", offset=1)
    assert page["steps"][0]["truncated"] and len(json.dumps(page)) < 10_000
    assert "\x1b" not in cli("trace", "p")
    refusal("unknown_context", rig.call, "run_trace", context="iter-9")
