"""`stretto run --agent opencode`, with both real versions and a scripted model."""

import json

import pytest

from clients.opencode import call, role, scripted, shell, write
from clients.scripted_model import HttpError, Use
from support import goto, seq, task

pytestmark = [
    pytest.mark.client,
    pytest.mark.timeout(240),
    pytest.mark.parametrize("client", ["opencode-1", "opencode-2"]),
]


def drive(desk, status=0):
    ended = desk.stretto("run", "--agent", "opencode", check=False)
    assert ended.returncode == status, ended.stdout + ended.stderr
    return ended.stdout + ended.stderr


def test_a_developer_stays_in_its_role_runs_the_tests_and_resumes(desk, client):
    roles = {"dev": role(writes=["src/**"], session="persistent", model="mock/other")}
    root = seq(task("build", outputs=["note"]), task("polish", inputArtifacts=["note"]))
    (desk.source / "README.md").write_text("Mine.")
    desk.start(root, roles=roles, artifacts={"note": {}})
    parts = {
        "# Task build": [
            call("artifact_write", artifact_id="note", content="Built."),
            write(client, "README.md"),
            write(client, desk.source / "src/test_sum.py", "def test_sum():\n    assert 1 + 1 == 2\n"),
            shell(client, "python -m pytest -q src"),
            shell(client, "rm -r src"),
            shell(client, "mv src moved"),
        ],
        "# Task polish": [shell(client, f"cat '{desk.file('note.md')}'")],
    }
    with scripted(desk, parts) as model:
        config = desk.home / ".config/opencode/opencode.json"
        rules = {"*": "ask", "rm *": "deny", "mv *": "ask"}
        before = json.dumps({**json.loads(config.read_text()), "permission": {"bash": rules}})
        config.write_text(before)
        drive(desk)

    first, last = model.conversations[0], model.conversations[-1]
    assert first.body["model"] == "other"
    assert "stretto_artifact_write" in first.tools
    assert not {"stretto_iteration_start", "task", "subagent"} & set(first.tools)
    _, denied, _, tested, _, _, read = last.results
    assert "src/**" in denied
    assert "1 passed" in tested
    assert "Built." in read
    assert (desk.source / "README.md").read_text() == "Mine."
    assert (desk.source / "src").exists(), "what the user denies or singles out to be asked about is not run"
    assert config.read_text() == before
    assert [launch["message"] for launch in desk.launches()] == ["Done.", "Done."]
    assert [launch["usage"] for launch in desk.launches()] == [
        pytest.approx({"input_tokens": 100 * steps, "output_tokens": 10 * steps, "cost_usd": 0.002 * steps})
        for steps in (7, 2)
    ]


def test_a_login_error_parks_and_a_lost_session_starts_afresh_after_setup(desk, client):
    root = seq("first", task("review", onFailed=goto("review", 2)))
    desk.start(root, roles={"dev": role(writes=[], session="persistent")})
    desk.report(desk.dispatch("first"), agent_session_id="ses_gone", agent_type="opencode")
    peek = Use("read", {"filePath" if client == "opencode-1" else "path": str(desk.home / "diary.txt")})
    (desk.home / "diary.txt").write_text("Dear diary")
    replies = [
        HttpError(401, {"error": {"message": "Who are you?"}}),
        peek,
        call("dispatch_report", status="completed"),
    ]
    with scripted(desk, {"# Task review": replies}) as model:
        desk.stretto("setup", "--agent", "opencode", "--yes")
        assert "401 Who are you?" in drive(desk, status=1)
        drive(desk)

    last = model.conversations[-1]
    assert not {"write", "edit", "stretto_iteration_start"} & set(last.tools)
    assert "Dear diary" not in last.results[0]
    assert [launch["status"] for launch in desk.launches()] == ["blocked", "completed"]
    assert desk.launches()[-1]["message"] == "Done."
    assert desk.retries("review") == 0


@pytest.mark.parametrize("form", ["json", "markdown"])
def test_the_denials_of_the_users_own_agent_hold(desk, client, form):
    desk.start(seq("build"))
    (desk.source / "kept.txt").write_text("Kept words")
    peek = Use("read", {"filePath" if client == "opencode-1" else "path": str(desk.source / "kept.txt")})
    steps = [shell(client, "rm kept.txt"), shell(client, "touch made"), write(client, "new.py"), peek]
    agent = {"permission": {"bash": {"rm *": "deny"}, "edit": "deny", "read": "deny"}}
    with scripted(desk, {"# Task build": steps}) as model:
        config = desk.home / ".config/opencode/opencode.json"
        if form == "json":
            config.write_text(json.dumps({**json.loads(config.read_text()), "agent": {"build": agent}}))
        else:
            (config.parent / "agents").mkdir()
            (config.parent / "agents/build.md").write_text(role(**agent))
        drive(desk)
    assert desk.run("git", "ls-files", "--others").stdout.split() == ["kept.txt", "made"]
    assert "Kept words" not in "".join(model.conversations[-1].results)


def test_a_library_can_be_read_and_not_changed_and_keys_not_read(desk, client, tmp_path):
    desk.start(seq("build"))
    library = tmp_path / "venv/site-packages/lib.py"
    library.parent.mkdir(parents=True)
    library.write_text("The library")
    (desk.source / ".env").write_text("KEY=hidden-value")
    key = "filePath" if client == "opencode-1" else "path"
    reads = [Use("read", {key: str(path)}) for path in (library, desk.source / ".env")]
    own = desk.source / "web/node_modules/a.js"
    with scripted(desk, {"# Task build": [*reads, write(client, library), write(client, own)]}) as model:
        drive(desk)
    read, refused, *_ = model.conversations[-1].results
    assert "The library" in read and "hidden-value" not in refused
    assert library.read_text() == "The library"
    assert own.exists()
