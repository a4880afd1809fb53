"""A person's own sessions after `stretto setup`, with both real versions of OpenCode and a scripted model."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest

from clients.opencode import call, delegate, role, scripted, write
from support import approved, eventually, gate, seq, task

pytestmark = [
    pytest.mark.client,
    pytest.mark.timeout(240),
    pytest.mark.parametrize("client", ["opencode-1", "opencode-2"]),
]


def say(desk, client, prompt, *flags):
    """One turn. Returns the session's id."""
    ended = desk.run(desk.programs[client], "run", "--format=json", *flags, input=prompt)
    return json.loads(ended.stdout.splitlines()[0])["sessionID"]


def doctor(desk, **keys):
    return " ".join(desk.stretto("doctor", **keys).stdout.split())


@contextmanager
def serving(desk, client):
    """A server that outlives each turn, as it does under the terminal interface. Gives the flag that reaches it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    desk.setenv("OPENCODE_SERVER_PASSWORD", "dummy")
    command = [desk.programs[client], "serve", f"--port={port}", "--hostname=127.0.0.1"]
    env = {**os.environ, "PWD": str(desk.source)}
    with psutil.Popen(command, cwd=desk.source, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("listening" in line for line in server.stdout)
            yield f"--{'attach' if client == 'opencode-1' else 'server'}=http://127.0.0.1:{port}"
        finally:
            for process in (*server.children(recursive=True), server):
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def test_a_session_is_guarded_from_its_first_call_to_the_approval_in_its_chat(desk, client):
    (desk.source / "README.md").write_text("Mine.")
    root = seq(task("draft", role="author", outputs=["prd"]), gate(approved("prd"), "build"))
    roles = {"author": role(writes=["docs/**"], description='写: "all" of it')}
    desk.start(root, roles=roles, artifacts={"prd": {"review": True}})
    project = {"project_name": "p"}
    parts = {
        "Carry on, please.": [
            call("project_status", **project),
            delegate(client, "stretto-author", "Do the draft."),
            call("artifact_read", **project, artifact_id="prd"),
            "Shall I go on?",
        ],
        "Do the draft.": [
            call("role_dispatch", **project, role="author", node_id="draft"),
            write(client, "README.md"),
            write(client, "docs/notes.md"),
            call("artifact_write", **project, artifact_id="prd", content="# Plan"),
            call("dispatch_report", **project, dispatch_id="dispatch-001", status="completed"),
        ],
    }
    with scripted(desk, parts) as model:
        desk.stretto("setup", "--agent", "opencode", "--yes")
        assert "The guard has never fired" in doctor(desk)
        with serving(desk, client) as server:
            session = say(desk, client, "Carry on, please.", server)
            assert desk.next()["type"] == "review"
            first, author = model.conversations[0], model.conversations[-3]
            assert "stretto_project_status" in first.tools
            assert "work as usual and leave it alone" in first.text
            assert "as the role `author`" in author.text
            assert "docs/**" in author.results[1]
            assert (desk.source / "README.md").read_text() == "Mine."
            assert (desk.source / "docs/notes.md").exists()

            asked = len(model.conversations)
            say(desk, client, "approve", server, f"--session={session}")
            assert desk.ready() == ["build"]
            assert "prd" in model.conversations[asked].text.rpartition("Carry on, please.")[2]
            # The model stops with a task ready, and is sent back to it.
            sent_back = eventually(lambda: model.conversations[asked + 1 :])[0]
            assert "build" in json.dumps(sent_back.body["messages"][-1])
            say(desk, client, "Hello?", server)
            assert len(model.conversations) == asked + 3, "once, and no other session"
    assert "enforced (user scope). The guard last fired" in doctor(desk)


def test_a_project_keeps_its_instructions_and_a_broken_guard_blocks_tools(desk, client):
    (desk.source / "CLAUDE.md").write_text("Mind the gap.")
    with scripted(desk, {"Write it.": [write(client, "new.py")]}) as model:
        desk.stretto("setup", "--agent", "opencode", "--scope", "user", "--yes")
        desk.stretto("setup", "--agent", "opencode", "--scope", "project", "--yes")
        files = desk.run("git", "ls-files", "--others", "--exclude-standard").stdout
        plugin = desk.source / ".opencode/plugins/stretto.js"
        plugin.write_text(plugin.read_text().replace('"guard": ["', '"guard": ["/moved'))
        say(desk, client, "Write it.", *(["--standalone"] if client == "opencode-2" else []))
    last = model.conversations[-1]
    assert last.text.count("work as usual and leave it alone") == 2
    assert "stretto_project_status" in model.conversations[0].tools
    # Version 2 reads no CLAUDE.md at all.
    assert "Mind the gap." in last.text or client == "opencode-2"
    assert "stretto doctor" in last.results[0]
    assert "stretto.js" not in files
    assert desk.run("git", "ls-files", "--others", "--exclude-standard").stdout == files
    assert "stretto setup --agent opencode --scope project" in doctor(desk, check=False)
    desk.stretto("setup", "--agent", "opencode", "--scope", "project", "--uninstall", "--yes")
    assert desk.run("git", "ls-files", "--others", "--exclude-standard").stdout == "CLAUDE.md\n"
