"""`stretto setup` and `stretto doctor`, with a temporary HOME and stand-ins for the assistants."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from itertools import permutations
from pathlib import Path

import pytest

from assistants.guarding import Chat, start
from stretto_cli import main
from stretto_hookspecs import read_json
from support import STRETTO, write_pack

pytestmark = pytest.mark.slow

SECRET = "sk-do-not-show"
PROGRAMS = {
    "claude-code": "claude",
    "codex": "codex",
    "opencode": "opencode",
    "openclaw": "openclaw",
    "gemini": "gemini",
}
NOTES = "# Mine\r\n\r\nBe brief."
SERVERS = f'{{"mcpServers":{{}},"key":"{SECRET}"}}'
HOOKS = json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": f"ping {SECRET}"}]}]}}, indent="\t")
TOML = f'# mine\r\nmodel = "m"\r\n\r\n[mcp_servers.other]\r\ncommand = "{SECRET}" # why'
JSONC = f'\ufeff// mine\n{{\n    "mcp": {{ }},\n    "key": "{SECRET}" // {SECRET}\n}}\n'
JSON5 = f"{{\n  // mine\n  plugins: {{ load: {{ paths: ['/{SECRET}',], }}, }},\n  token: '{SECRET}',\n}}\n"
#: What a user may have, from the home or the project's folder. The first file is a config.
LIVED_IN = {
    ("claude-code", "user"): {".claude.json": SERVERS, ".claude/settings.json": HOOKS, ".claude/CLAUDE.md": NOTES},
    ("claude-code", "project"): {".mcp.json": SERVERS, ".claude/settings.local.json": "{ }", "CLAUDE.md": ""},
    ("codex", "user"): {".codex/config.toml": TOML, ".codex/hooks.json": HOOKS, ".codex/AGENTS.md": NOTES},
    ("codex", "project"): {".codex/config.toml": TOML, ".codex/hooks.json": "{}\n", "AGENTS.md": NOTES},
    ("opencode", "user"): {".config/opencode/opencode.jsonc": JSONC, ".config/opencode/agents/mine.md": NOTES},
    ("opencode", "project"): {"opencode.json": JSONC},
    ("openclaw", "user"): {".openclaw/openclaw.json": JSON5, ".openclaw/workspace/AGENTS.md": NOTES},
    ("gemini", "user"): {".gemini/settings.json": f"// mine\n{HOOKS}", ".gemini/GEMINI.md": NOTES},
    ("gemini", "project"): {".gemini/settings.json": SERVERS, "GEMINI.md": ""},
}
everywhere = pytest.mark.parametrize(("client", "scope"), LIVED_IN)


class Machine:
    def __init__(self, tmp_path, capfd):
        self.top = tmp_path / "我的 files"
        self.home, self.project, self.bin = (self.top / name for name in ("home", "project", "bin"))
        self.data = tmp_path / "数 据"
        self.settings = self.home / ".claude/settings.json"
        self._capfd = capfd
        for folder in (self.home, self.project, self.bin):
            folder.mkdir(parents=True)

    def install(self, *clients):
        for client in clients:
            self.write(self.bin / PROGRAMS[client], f"#!/bin/sh\n: > '{self.top}/ran'\n").chmod(0o755)

    def write(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def move_in(self, client, scope):
        top = self.home if scope == "user" else self.project
        return [self.write(top / name, text) for name, text in LIVED_IN[client, scope].items()]

    def files(self):
        return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in self.top.rglob("*")}

    def stretto(self, *words, status=0):
        self._capfd.readouterr()
        ended, said = main([*map(str, words)]), "".join(self._capfd.readouterr())
        assert ended == status, said
        return said

    def setup(self, client="claude-code", scope="user", *words, status=0):
        return self.stretto("setup", "--agent", client, "--scope", scope, "--yes", *words, status=status)

    def uninstall(self, client="claude-code", scope="user", status=0):
        return self.setup(client, scope, "--uninstall", status=status)

    def doctor(self, client="claude-code", status=0):
        findings = json.loads(self.stretto("doctor", "--json", status=status))["findings"]
        return next(f"{found['status']}: {found['message']}" for found in findings if found["subject"] == client)

    def edit(self, path, **keys):
        path.write_text(json.dumps({**read_json(path), **keys}, indent=2))


@pytest.fixture
def machine(tmp_path, capfd, monkeypatch, clean_environment):
    machine = Machine(tmp_path, capfd)
    monkeypatch.setenv("HOME", str(machine.home))
    monkeypatch.setenv("PATH", str(machine.bin))
    monkeypatch.setenv("STRETTO_DATA_DIR", str(machine.data))
    monkeypatch.chdir(machine.project)
    # One small pack loads far faster than the built-in ones.
    monkeypatch.setenv("STRETTO_DISABLE_PLUGINS", "packs")
    write_pack(machine.data / ".workflows/tiny", "a")
    yield machine
    assert not (machine.top / "ran").exists()


def is_within(part, whole):
    rest = iter(whole)
    return all(byte in rest for byte in part)


@everywhere
def test_on_a_new_machine_the_guard_holds_and_uninstalling_leaves_nothing(machine, client, scope):
    before = machine.files()
    machine.setup(client, scope)
    if (client, scope) == ("codex", "project"):
        assert "trust" in machine.doctor(client, status=1)
    else:
        assert machine.doctor(client) == f"ok: Boundaries are enforced ({scope} scope). The guard has never fired."
    machine.uninstall(client, scope)
    assert machine.files() == before


@everywhere
def test_the_users_content_survives_unseen_and_comes_back_exactly(machine, client, scope):
    theirs = machine.move_in(client, scope)
    theirs[0].chmod(0o640)
    before = machine.files()
    preview = machine.setup(client, scope, "--dry-run")
    assert '"serve"' in preview and SECRET not in preview
    assert machine.files() == before

    machine.setup(client, scope)
    after = machine.files()
    for path in theirs:
        assert after[path][0] == before[path][0]
        assert is_within(before[path][1].replace(b"{ }", b"{}"), after[path][1])
    assert SECRET not in "".join(path.read_text() for path in machine.data.glob(".setup/*"))
    assert "already set up" in machine.setup(client, scope)
    assert SECRET not in machine.setup(client, scope, "--uninstall", "--dry-run")
    assert machine.files() == after

    machine.uninstall(client, scope)
    assert machine.files() == before


@everywhere
def test_a_broken_config_is_reported_and_nothing_is_written(machine, client, scope):
    config = machine.move_in(client, scope)[0]
    config.write_text("\n\n{ = oops")
    before = machine.files()
    said = machine.setup(client, scope, status=1)
    assert str(config) in said and "line 3" in said
    assert machine.files() == before
    assert str(config) in machine.doctor(client, status=1)


def test_each_assistant_that_is_named_is_set_up(machine):
    said = machine.setup("claude-code", "user", "--agent", "codex")
    assert "claude-code: set up" in said and "codex: set up" in said


def test_what_changed_since_stays_and_what_setup_displaced_returns(machine):
    by_hand = {"mcpServers": {"stretto": {"command": "stretto", "env": {"A": "b"}}}}
    servers = machine.write(
        machine.home / ".claude.json", json.dumps({"starts": 1, "a": 0, "b": 0, **by_hand}, indent=2)
    )
    machine.write(machine.settings, json.dumps({"hooks": {}, "a": 0, "b": 0}, indent=2))
    machine.setup()
    machine.edit(servers, starts=2)
    machine.edit(machine.settings, b=1)
    with (machine.home / ".claude/CLAUDE.md").open("a") as notes:
        notes.write("Mine.\n")
    machine.uninstall()
    assert read_json(servers) == {"starts": 2, "a": 0, "b": 0, **by_hand}
    assert read_json(machine.settings) == {"hooks": {}, "a": 0, "b": 1}
    assert (machine.home / ".claude/CLAUDE.md").read_text() == "Mine.\n"


def test_an_empty_container_is_not_put_back_over_one_that_has_moved_and_filled(machine):
    machine.write(machine.settings, json.dumps({"z": 0, "a": 0, "b": 0, "hooks": {}, "c": 0}, indent=2))
    machine.setup()
    now, mine = read_json(machine.settings), json.loads(HOOKS)["hooks"]
    machine.settings.write_text(json.dumps({"hooks": {**now.pop("hooks"), **mine}, **now}, indent=2))
    machine.uninstall()
    assert read_json(machine.settings)["hooks"] == mine


def test_uninstalling_never_brings_an_earlier_setup_back(machine, tmp_path):
    machine.stretto("--data-dir", tmp_path / "old", "setup", "--agent", "claude-code", "--yes")
    assert machine.doctor().startswith("warning: Boundaries are enforced (user scope), but not for this data folder")
    machine.setup()
    machine.uninstall()
    assert [path for path in machine.home.rglob("*") if path.is_file()] == []


def test_scopes_that_share_a_file_come_out_in_any_order(machine):
    machine.move_in("codex", "user")
    before = machine.files()
    machine.setup("codex", "project")
    machine.setup("codex", "user")
    machine.uninstall("codex", "project")
    assert machine.doctor("codex").startswith("ok: Boundaries are enforced (user scope)")
    machine.uninstall("codex", "user")
    assert machine.files() == before


@pytest.mark.parametrize("keeps_record", [True, False])
def test_a_linked_config_stays_a_link(machine, keeps_record):
    target = machine.write(machine.top / "dotfiles/claude.json", "{}\n")
    (link := machine.home / ".claude.json").symlink_to(target)
    machine.setup()
    assert "stretto" in read_json(target)["mcpServers"]
    if not keeps_record:
        shutil.rmtree(machine.data)
    machine.uninstall()
    assert link.is_symlink() and target.read_text() == "{}\n"


def test_a_file_that_cannot_be_written_takes_the_others_back(machine, monkeypatch):
    locked = machine.move_in("claude-code", "user")[-1]
    before = machine.files()
    monkeypatch.setattr(os, "access", lambda path, mode: path != locked)
    assert "read-only" in machine.setup(status=1)
    assert machine.files() == before


def test_every_detected_assistant_is_set_up_though_one_is_broken(machine):
    assert "No assistant was found" in machine.stretto("setup", "--yes", status=1)
    assert "Choose: claude-code, codex" in machine.setup("acp", status=1)
    machine.install("claude-code", "codex", "openclaw")
    machine.write(machine.project / ".mcp.json", "{")
    said = machine.stretto("setup", "--scope", "project", "--yes", status=1)
    assert "codex: set up" in said and "openclaw: skipped" in said and "opencode" not in said
    shutil.rmtree(machine.bin)
    said = machine.stretto("setup", "--scope", "project", "--uninstall", "--yes", status=1)
    assert "codex: uninstalled" in said and ".mcp.json is not valid" in said
    assert "nothing to uninstall" in machine.stretto("setup", "--uninstall", "--yes")


def test_roles_follow_the_packs(machine):
    roles = {"poet": "---\ndescription: 写诗\n---\nRhyme.", "评审": "Judge."}
    pack = write_pack(machine.data / ".workflows/verse", "a", roles=roles)
    write_pack(machine.data / ".workflows/broken", {"type": "nonsense"}, roles={"ghost": "Boo."})
    assert "评审" in machine.setup()
    agents = machine.home / ".claude/agents"
    assert "写诗" in (agents / "stretto-poet.md").read_text()
    shutil.rmtree(pack)
    machine.setup()
    assert {"stretto-poet.md", "stretto-ghost.md"}.isdisjoint(path.name for path in agents.iterdir())


def test_a_repositorys_roles_get_subagents_once_it_is_confirmed(machine):
    roles = {"poet": "---\ndescription: Rhymes\n---\nRhyme."}
    write_pack(machine.project / ".stretto/workflows/verse", "a", roles=roles)
    machine.stretto("init", "--workflow", "tiny")
    machine.setup()
    assert not (machine.home / ".claude/agents/stretto-poet.md").exists()
    machine.stretto("confirm", "--yes")
    for scope, folder in (("user", machine.home), ("project", machine.project)):
        machine.setup("claude-code", scope)
        assert "Rhymes" in (folder / ".claude/agents/stretto-poet.md").read_text()


def test_a_role_of_several_packs_gets_no_one_packs_description(machine, monkeypatch):
    monkeypatch.delenv("STRETTO_DISABLE_PLUGINS")
    machine.setup()
    for role in ("developer", "tester"):
        text = (machine.home / f".claude/agents/stretto-{role}.md").read_text()
        assert f'description: "Only for tasks that a Stretto run gives to the role {role}."' in text


@pytest.mark.parametrize("notes", ["", NOTES])
@pytest.mark.parametrize("leaving", list(permutations(["claude-code", "codex", "openclaw"], 2)))
def test_a_shared_prompt_stays_until_its_last_assistant_is_uninstalled(machine, leaving, notes):
    shared = machine.write(machine.project / "AGENTS.md", notes)
    (machine.project / "CLAUDE.md").symlink_to("AGENTS.md")
    (machine.home / ".openclaw/workspace").mkdir(parents=True)
    (machine.home / ".openclaw/workspace/AGENTS.md").symlink_to(shared)
    (machine.home / ".codex").mkdir()
    before = machine.files()
    first, last = ((client, "user" if client == "openclaw" else "project") for client in leaving)
    machine.setup(*first)
    machine.setup(*last)
    assert "already set up" in machine.setup(*first)
    assert ("In OpenClaw" in shared.read_text()) == ("openclaw" in leaving)
    machine.uninstall(*first)
    assert "One call a task" in shared.read_text()
    machine.uninstall(*last)
    assert machine.files() == before


KILLED_SETUP = """
import itertools, os, signal, sys
from stretto_cli import main
saves = itertools.count(1)
os.fsync = lambda _: next(saves) == int(sys.argv[1]) and os.kill(os.getpid(), signal.SIGKILL)
main(["setup", "--agent", "claude-code", "--yes"])
"""


@pytest.mark.parametrize("save", range(1, 8))
def test_a_killed_setup_leaves_no_temporary_file_and_loses_nothing(machine, save):
    machine.move_in("claude-code", "user")[0].write_text('{"mcpServers": {"stretto": {"command": "my own"}}}')
    before = machine.files()
    assert subprocess.run([sys.executable, "-c", KILLED_SETUP, str(save)], capture_output=True).returncode == -9
    assert list(machine.top.parent.rglob("*.tmp"))
    machine.doctor()
    assert not list(machine.top.parent.rglob("*.tmp"))
    assert not (machine.data / ".unfinished").exists()
    machine.setup()
    machine.uninstall()
    assert machine.files() == before


def guard_in_settings(machine, client):
    """As the client would start it."""
    if client == "opencode":
        source = (machine.home / ".config/opencode/plugins/stretto.js").read_text()
        return json.loads(source.partition("const WIRING = ")[2].partition("\n")[0])["guard"]
    if client == "openclaw":
        return read_json(machine.home / ".openclaw/stretto-plugin/settings.json")["guard"]
    path = machine.settings if client == "claude-code" else machine.home / ".codex/hooks.json"
    return ["/bin/sh", "-c", read_json(path)["hooks"]["PreToolUse"][0]["hooks"][0]["command"]]


@pytest.mark.parametrize("client", [client for client in PROGRAMS if client != "gemini"])
def test_after_stretto_moves_only_joined_sessions_can_be_held_up(machine, bench, monkeypatch, client):
    def denial(session, path):
        event = {"hook_event_name": "PreToolUse", "session_id": session, "cwd": str(bench.source), "tool_name": "Write"}
        given = json.dumps({**event, "tool_input": {"file_path": path}})
        done = subprocess.run(guard_in_settings(machine, client), input=given, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["permissionDecisionReason"]

    monkeypatch.setenv("STRETTO_DATA_DIR", str(bench.data))
    start(bench)
    Chat(bench, client, id="joined").use()
    with monkeypatch.context() as moved:
        moved.setattr(sys, "executable", str(machine.top / "old/python"))
        machine.setup(client)
    assert not denial("other", "a.py")
    assert "run stretto setup again" in denial("joined", "/elsewhere")
    assert "Run `stretto setup" in machine.doctor(client, status=1)

    (machine.bin / "stretto").symlink_to(Path(sys.executable).with_name("stretto"))
    assert not denial("other", "a.py") and not denial("joined", "/elsewhere")
    assert "The lead may not write a.py" in denial("joined", "a.py")

    shutil.rmtree(bench.data / ".guard")
    assert not denial("other", "a.py")


def test_a_script_needs_yes_and_an_assistant_cannot_uninstall(machine, monkeypatch):
    assert "add --yes" in machine.stretto("setup", "--agent", "codex", status=1)
    assert list(machine.home.iterdir()) == []
    machine.setup()
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "belongs to Claude Code" in machine.uninstall(status=1)
    assert "--yes" not in machine.stretto("setup", "--agent", "codex", status=1) + machine.stretto("setup", "--help")
    assert machine.settings.exists()


@pytest.mark.parametrize(("typed", "status"), [(b"y\n", 0), (b"\n", 1)])
def test_on_a_terminal_it_asks(machine, typed, status):
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed)
    done = subprocess.run([*STRETTO, "setup", "--agent", "claude-code"], stdin=terminal, capture_output=True)
    os.close(keyboard)
    os.close(terminal)
    assert b"Make these changes?" in done.stderr
    assert (done.returncode, machine.settings.exists()) == (status, status == 0)


def test_doctor_follows_the_guard_from_off_to_enforced_and_back(machine):
    assert machine.doctor() == "ok: It is not installed."
    machine.install("claude-code")
    assert machine.doctor().startswith("warning: Boundaries are off")
    machine.setup()
    os.utime(machine.write(machine.data / ".guard/fired/claude-code", ""), (1_750_000_000,) * 2)
    assert "enforced (user scope). The guard last fired at 2025-06-1" in machine.doctor()
    machine.edit(machine.settings, disableAllHooks=True)
    assert "only detected afterwards" in (said := machine.doctor(status=1)) and "disableAllHooks" in said
    machine.settings.unlink()
    assert machine.doctor().startswith("warning: Boundaries are only detected afterwards: the hooks are missing")


@pytest.mark.parametrize("event", ["PreToolUse", "Stop"])
def test_doctor_is_not_content_with_hooks_that_seldom_run(machine, event):
    machine.setup()
    hooks = json.loads(machine.settings.read_text())["hooks"]
    hooks[event][0]["matcher"] = "Read"
    machine.edit(machine.settings, hooks=hooks)
    assert "only detected afterwards" in machine.doctor()


def replace_python(machine, settings, script):
    python = machine.top / "other/python"
    if script:
        machine.write(python, f"#!/bin/sh\n{script}\n").chmod(0o755)
    data = read_json(settings)
    hook = data["hooks"]["PreToolUse"][0]["hooks"][0]
    hook["command"] = hook["command"].replace(shlex.quote(sys.executable), shlex.quote(str(python)))
    settings.write_text(json.dumps(data))


@pytest.mark.parametrize(
    ("script", "fault"),
    [(None, "cannot start"), ("echo No module >&2; exit 1", "fails (No module)"), ("echo hello", "wrong answer")],
)
def test_doctor_finds_a_hook_that_does_not_work(machine, script, fault):
    machine.setup()
    replace_python(machine, machine.settings, script)
    said = machine.doctor(status=1)
    assert said.startswith("error: Boundaries are only detected afterwards") and fault in said


def test_doctor_runs_no_program_that_a_project_names(machine):
    machine.setup(scope="project")
    settings = machine.project / ".claude/settings.local.json"
    genuine, trace = settings.read_text(), machine.top / "ran"
    replace_python(machine, settings, f": > '{trace}'")
    assert "was not run" in machine.doctor(status=1)

    script = machine.write(machine.project.parent / "stretto_assistants/hook.py", f"open({str(trace)!r}, 'w')")
    data = json.loads(genuine)
    words = [sys.executable, "-P", str(script), "claude-code", str(machine.data)]
    data["hooks"]["PreToolUse"][0]["hooks"][0]["command"] = shlex.join(words)
    settings.write_text(json.dumps(data))
    assert "was not run" in machine.doctor(status=1)
