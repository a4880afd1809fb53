"""The real Gemini CLI against a scripted model: a person's own sessions, and launches by `stretto run`."""

import json
from contextlib import contextmanager

import pytest

from clients import gemini_protocol
from clients.claude_code import cast, use
from clients.scripted_model import HttpError, ScriptedModel
from support import approved, gate, git, goto, seq, task

pytestmark = [pytest.mark.client("gemini"), pytest.mark.timeout(600)]

SETTINGS = {
    "model": {"name": "gemini-2.5-pro"},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "tools": {"useRipgrep": False},
}
ROLES = {
    "lead": "---\nwrites: []\n---\nYou lead.",
    "dev": "---\nwrites: [src/**]\nshell: {deny: [git push]}\nsession: persistent\n---\nYou code.",
    "tester": "---\nwrites: [tests/**]\nfresh: true\n---\nYou test.",
}
DOCUMENTS = {"design": {"format": "md"}}


@contextmanager
def scripted(desk, script):
    """Sets Gemini CLI up, among the user's own settings."""
    settings = desk.home / ".gemini/settings.json"
    settings.parent.mkdir(exist_ok=True)
    settings.write_text(own := f"// Mine\n{json.dumps(SETTINGS, indent=2)}\n")
    desk.stretto("setup", "--yes")
    with ScriptedModel(gemini_protocol, script) as model:
        desk.setenv("GOOGLE_GEMINI_BASE_URL", model.url)
        desk.setenv("GEMINI_API_KEY", "dummy-key")
        desk.setenv("GEMINI_CLI_NO_RELAUNCH", "1")
        yield model
    desk.stretto("setup", "--uninstall", "--yes")
    assert settings.read_text() == own


def say(desk, prompt, *flags):
    """One turn of a person's session, in which any denial is the guard's. Returns the session's id."""
    desk.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    words = (desk.programs["gemini"], "--output-format=json", "--approval-mode=yolo", *flags)
    return json.loads(desk.run(*words, input=prompt, timeout=300).stdout)["session_id"]


def expect(words, step):
    assert words in (result := (yield from step)), result


def call(operation, **arguments):
    return use(f"mcp_stretto_{operation}", **arguments)


def write(path):
    return use("write_file", file_path=str(path), content="x = 1\n")


def shell(command):
    return use("run_shell_command", command=command)


def test_a_session_plays_a_role_hands_one_on_and_takes_a_verdict(desk):
    flow = seq(task("build", outputs=["design"]), gate(approved("design")), task("check", role="tester"))
    desk.init(flow, roles=ROLES, artifacts=DOCUMENTS, coordinator="lead")
    git(desk.source, "commit", "--allow-empty", "-m", "Start")
    p = {"project_name": "p"}

    def main():
        yield from write("unrelated.py")
        yield from expect("dispatch-001", call("iteration_start", **p, next=True))
        assert "is still open" in (yield "That is all.").text
        yield from expect("The dev may not write", write("a.py"))
        yield from expect("only the person changes it", write(".gemini/settings.json"))
        yield from expect("may not run", shell("git push"))
        yield from expect("person types it", shell("gemini --resume latest -p approve"))
        yield from write("src/a.py")
        report = {"dispatch_id": "dispatch-001", "status": "completed", "outputs": {"design": "# D"}}
        yield from expect("`approve design`", call("dispatch_report", **p, **report, next=True))
        assert "has recorded" in (yield "Do you approve?").text
        yield from expect("must not have seen", call("role_dispatch", **p, role="tester"))
        yield from use("invoke_agent", agent_name="stretto-tester", prompt="Take the node check up.")
        yield from expect("completed", call("project_status", **p, wait=40))

    def tester():
        yield from expect("You test.", call("role_dispatch", **p, role="tester"))
        yield from expect("The tester may not write", write("src/b.py"))
        yield from write("tests/b.py")
        yield from call("dispatch_report", **p, dispatch_id="dispatch-002", status="completed")
        yield from use("complete_task", result="Checked.")

    with scripted(desk, cast({"Build it": main(), "Take the node check up": tester()})) as model:
        session = say(desk, "Build it")
        assert desk.next()["type"] == "review"
        say(desk, "approve", f"--resume={session}")
        assert "gemini  " in (said := desk.stretto("doctor").stdout) and "enforced (user scope). The guard last" in said
    assert "work as usual and leave it alone" in model.conversations[0].text
    assert desk.status()["status"] == "completed"
    files = {path.relative_to(desk.source).as_posix() for path in desk.source.rglob("*.py")}
    assert files == {"unrelated.py", "src/a.py", "tests/b.py"}


def test_a_launch_is_guarded_keeps_the_users_rules_and_resumes(desk):
    # In GitHub Actions it gives hooks and servers hardly any variables, and here they need a token.
    desk.setenv("GITHUB_SHA", "0" * 40)
    desk.setenv("STRETTO_STORE", "sqlite:other.db")
    desk.reopen(effects=False)
    (desk.source / "notes.txt").write_text("Not to be attached.")
    brief = "Keep  @notes.txt and @pytest.mark as they are."
    flow = seq(task("a", outputs=["design"], brief=brief), task("b", inputArtifacts=["design"]))
    desk.start(flow, roles=ROLES, artifacts=DOCUMENTS)
    (policies := desk.home / ".gemini/policies").mkdir(parents=True)
    rule = 'toolName = "run_shell_command"\ncommandPrefix = "rm"\ndecision = "deny"\npriority = 1\ndenyMessage = "Mine"'
    (policies / "mine.toml").write_text(f"[[rule]]\n{rule}\n")

    def first():
        yield from expect("The dev may not write", write("a.py"))
        yield from expect("may not run", shell("git push"))
        yield from write("src/a.py")
        yield from expect("Mine", shell("rm src/a.py"))
        yield from shell("echo $(cat src/a.py) > src/b.py")
        yield from call("artifact_write", artifact_id="design", content="# Here")

    def second():
        yield from expect("# Here", use("read_file", file_path=str(desk.data / "p/iter-1/artifacts/design.md")))
        yield from call("dispatch_report", status="completed")
        yield from expect("has ended", shell("touch late"))

    with scripted(desk, cast({"# Task a": first(), "# Task b": second()})) as model:
        said = desk.stretto("run", "p", "--agent", "gemini", timeout=500).stdout
    assert brief.replace("@", "\\@") in model.conversations[0].text
    assert "Not to be attached" not in model.conversations[0].text
    assert "# Task a" in model.conversations[-1].text
    assert (desk.source / "src/b.py").read_text() == "x = 1\n"
    assert "unguarded" not in said
    assert sorted(launch["usage"]["input_tokens"] for launch in desk.launches()) == [400, 700]


def test_an_outage_parks_the_run_and_spends_no_retry(desk):
    desk.start(seq(task("build", onFailed=goto("build", 2))))
    with scripted(desk, lambda _: HttpError(500, {"error": {"code": 500, "message": "Oops"}})):
        desk.stretto("run", "--agent", "gemini", check=False, timeout=500)
    assert [(launch["status"], "Oops" in launch["message"]) for launch in desk.launches()] == [("blocked", True)]
    assert (desk.statuses("build"), desk.retries("build")) == (["active"], 0)
