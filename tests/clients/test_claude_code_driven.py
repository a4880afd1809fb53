"""`stretto run --agent claude-code`, with the real client and a scripted model."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from clients.anthropic_protocol import INPUT_TOKENS, OUTPUT_TOKENS
from clients.claude_code import call, cast, scripted, use
from clients.scripted_model import HttpError
from support import each, eventually, goto, is_alive, par, seq, task

pytestmark = pytest.mark.client("claude-code")

EDIT_TOOLS = {"Write", "Edit", "NotebookEdit"}


def role(**settings):
    return f"---\n{json.dumps(settings)}\n---\nYou do as the brief says."


def drive(desk, *words, status=0):
    ended = desk.stretto("run", "--agent", "claude-code", *words, check=False)
    assert ended.returncode == status, ended.stdout + ended.stderr
    return ended.stdout + ended.stderr


def write(path, content="x = 1\n"):
    return use("Write", file_path=str(path), content=content)


def finish(**outputs):
    for artifact, content in outputs.items():
        yield from call("artifact_write", artifact_id=artifact, content=content)
    yield from call("dispatch_report", status="completed")


@pytest.mark.parametrize("scope", [None, "user", "project"])
def test_a_developer_writes_within_its_role_and_runs_the_tests(desk, scope):
    if scope:
        desk.stretto("setup", "--agent", "claude-code", "--scope", scope, "--yes")
    for mark in ("CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION"):
        desk.setenv(mark, "1")
    params = {"program": desk.programs["claude-code"], "args": ["--disallowedTools", "Skill"]}
    roles = {"dev": role(writes=["src/**"], model="claude-haiku-4-5", agent="claude-code", **{"with": params})}
    desk.start(seq(task("build", outputs=["note"])), roles=roles, artifacts={"note": {}})

    def build():
        assert "src/**" in (yield from write(desk.source / "README.md"))
        yield from write(desk.source / "src/test_sum.py", "def test_sum():\n    assert 1 + 1 == 2\n")
        assert "1 passed" in (yield from use("Bash", command="python -m pytest -q src"))
        yield from finish(note="Built.")

    with scripted(desk, cast({"# Task build": build()})) as model:
        drive(desk)
    first = model.conversations[0]
    assert first.body["model"].startswith("claude-haiku-4-5")
    assert "mcp__stretto__artifact_write" in first.tools
    assert not {"mcp__stretto__iteration_start", "Skill"} & set(first.tools)
    assert not (desk.source / "README.md").exists()
    assert desk.read("note")["content"] == "Built."
    [launch] = desk.launches()
    assert launch["message"] == "Done."
    assert "1 passed" in Path(launch["logFile"]).read_text()


def test_an_agent_writes_all_that_its_role_may_from_any_folder_and_reads_libraries(desk, tmp_path):
    (desk.home / ".claude").mkdir()
    (desk.home / ".claude/settings.json").write_text('{"permissions": {"ask": ["Edit(**/ask.py)"]}}')
    library, diary = tmp_path / "venv/lib/site-packages/lib.py", desk.home / "diary.txt"
    library.parent.mkdir(parents=True)
    library.write_text("The library")
    diary.write_text("Dear diary")
    (desk.source / "src").mkdir()
    roles = {"dev": role(writes=["**", "!.idea/**"]), "reader": role(writes=[], shell={"allow": []})}
    desk.start(seq("build", task("read", role="reader")), roles=roles)
    written = [".pre-commit-config.yaml", ".vscode/settings.json", "README.md", "tests/test_a.py"]

    def build():
        yield from use("Bash", command="cd src")
        for name in written:
            assert "created" in (yield from write(desk.source / name))
        assert "may not write" in (yield from write(desk.source / ".idea/a.xml"))
        for name in (".git/hooks/pre-commit", ".mcp.json", ".claude/agents/a.md"):
            assert "Only the person" in (yield from write(desk.source / name))
        for path in (desk.source / "src/ask.py", desk.home / ".bashrc", library.with_name("new.py")):
            assert "nobody is there to ask" in (yield from write(path))
        assert "The library" in (yield from use("Read", file_path=str(library)))

    def read():
        assert "The library" in (yield from use("Read", file_path=str(library)))
        assert "nobody is there to ask" in (yield from use("Read", file_path=str(diary)))

    with scripted(desk, cast({"# Task build": build(), "# Task read": read()})) as model:
        drive(desk)
    assert "Only the person changes .git" in model.conversations[0].text
    assert desk.run("git", "ls-files", "--others").stdout.split() == written


def test_permissions_hold_without_hooks_and_the_result_says_that_they_were_off(desk):
    (desk.home / ".claude").mkdir()
    (desk.home / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    other = {"command": "stretto", "args": ["serve"], "alwaysLoad": True}
    (desk.home / ".claude.json").write_text(json.dumps({"mcpServers": {"other": other}}))
    roles = {
        "reader": role(writes=[], shell={"allow": ["python"], "deny": ["python -m venv"]}),
        "artist": role(writes=[], shell={"allow": []}, tools=["other.artifact_*"]),
    }
    root = seq(
        task("plan", outputs=["plan"]),
        each("plan.tasks", task("note", outputs=["note"])),
        task("read", role="reader", inputArtifacts=["note"]),
        task("draw", role="artist", outputs=["art"]),
    )
    desk.start(root, roles=roles, artifacts={"plan": {"format": "json"}, "note": {}, "art": {"unmanaged": True}})
    desk.ok("plan", plan={"tasks": ["only"]})
    desk.ok("note[0]", **{"note[0]": "Noted."})

    def reader():
        assert "42" in (yield from use("Bash", command="python -c 'print(6 * 7)'"))
        assert "denied" in (yield from use("Bash", command="python -m venv here"))
        assert "needs approval" in (yield from use("Bash", command="touch made"))
        assert "Noted." in (yield from use("Read", file_path=str(desk.file("note[0].md"))))

    def artist():
        assert "granted" in (yield from write(desk.source / "art.md"))
        yield from write(desk.file("art.md"))
        assert '"format"' in (yield from use("mcp__other__artifact_schema", artifact_id="art"))
        assert "granted" in (yield from use("mcp__other__project_status"))

    with scripted(desk, cast({"# Task read": reader(), "# Task draw": artist()})) as model:
        drive(desk)
    assert not EDIT_TOOLS & set(model.conversations[0].tools)
    assert "Bash" not in model.conversations[-1].tools
    assert [path.name for path in desk.source.iterdir()] == [".git"]
    assert desk.file("art.md").exists()
    assert all(launch["unguarded"] for launch in desk.launches())


def test_a_persistent_role_resumes_and_each_launch_has_its_own_cost(desk):
    desk.start(seq("one", "two", "three"), roles={"dev": role(session="persistent")})

    def lose_the_session():
        desk.person("run_pause")
        yield from finish()

    with scripted(
        desk, cast({"# Task one": finish(), "# Task two": lose_the_session(), "# Task three": finish()})
    ) as model:
        drive(desk, status=3)
        assert "# Task one" in model.conversations[-1].text
        shutil.rmtree(desk.home / ".claude/projects")
        desk.person("run_resume")
        drive(desk)
    assert "# Task one" not in model.conversations[-1].text
    first, second, third = (launch["usage"] for launch in desk.launches())
    assert first == pytest.approx(second) == third
    assert (first["input_tokens"], first["output_tokens"]) == (2 * INPUT_TOKENS, 2 * OUTPUT_TOKENS)
    assert first["cost_usd"] > 0


@pytest.mark.parametrize(
    ("status", "kind", "message"),
    [
        (401, "authentication_error", "invalid x-api-key"),
        (429, "rate_limit_error", "This request would exceed your account's rate limit."),
        (400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
    ],
)
def test_a_login_or_quota_error_parks_the_run_and_spends_no_retry(desk, status, kind, message):
    desk.start(seq(task("build", onFailed=goto("build", 2))))
    refusal = HttpError(status, {"type": "error", "error": {"type": kind, "message": message}})
    with scripted(desk, lambda _: refusal) as model:
        assert str(status) in drive(desk, status=1)
        model.script = lambda _: "Done."
        drive(desk)
    assert [launch["status"] for launch in desk.launches()] == ["blocked", "completed"]
    assert desk.retries("build") == 0


def test_the_budget_stops_an_agent_in_the_middle_of_its_task(desk):
    desk.start(seq(task("build", onFailed=goto("build", 2))))

    def never_finish():
        while True:
            yield from call("project_status")

    with scripted(desk, cast({"# Task build": never_finish()})):
        assert "budget" in drive(desk, "--budget", "0.001", status=1)
    [launch] = desk.launches()
    assert launch["status"] == "blocked"
    assert 0.001 <= launch["usage"]["cost_usd"] < 0.002
    assert desk.retries("build") == 0


def test_a_question_reaches_the_person_and_the_answer_the_agent(desk):
    desk.start(seq("paint"))
    parts = {"# Task paint": call("dispatch_report", question="Which colour?"), "A: 蓝色": finish()}
    with scripted(desk, cast(parts)):
        assert "Which colour?" in drive(desk, status=3)
        desk.stretto("answer", "蓝色", "--yes")
        drive(desk)
    assert desk.status()["status"] == "completed"


def test_an_abort_ends_all_that_the_agent_started(desk):
    desk.start("hang")
    command = 'sleep 600 & echo "$CLAUDE_PID $$ $!" > draft; mv draft pids; wait'
    with scripted(desk, cast({"# Task hang": use("Bash", command=command)})), ThreadPoolExecutor() as pool:
        driving = pool.submit(drive, desk, status=1)
        eventually(lambda: (desk.source / "pids").exists() or driving.done(), seconds=100)
        desk.person("run_abort")
        driving.result()
    pids = [int(pid) for pid in (desk.source / "pids").read_text().split()]
    assert len(pids) == 3
    eventually(lambda: not any(map(is_alive, pids)))
    [launch] = desk.launches()
    assert (launch["status"], launch["usage"]) == ("cancelled", {"input_tokens": INPUT_TOKENS})


def test_parallel_writers_are_guarded_in_their_worktrees(desk):
    desk.start(par("left", "right"), roles={"dev": role(writes=["src/**"])})
    both = threading.Barrier(2, timeout=60)

    def writer(name):
        both.wait()
        folder = Path((yield from use("Bash", command="pwd")).splitlines()[0])
        assert folder.is_relative_to(desk.data)
        assert "src/**" in (yield from write(folder / "README.md"))
        yield from write(desk.source / f"src/astray_{name}.py")
        yield from write(folder / f"src/{name}.py")

    with scripted(desk, cast({f"# Task {name}": writer(name) for name in ("left", "right")})):
        drive(desk)
    assert desk.run("git", "ls-files", "--others").stdout.split() == ["src/left.py", "src/right.py"]
