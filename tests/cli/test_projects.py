import shlex

import pytest

from support import gate, refusal, seq

NAME = "待办 list"


@pytest.fixture
def folder(bench, tmp_path):
    """A source folder with tests, and a pack that runs them."""
    bench.pack(seq("build", gate({"type": "command", "name": "test"})))
    folder = tmp_path / "my 项目" / NAME
    (folder / "tests").mkdir(parents=True)
    (folder / "pyproject.toml").write_text("[tool.pytest.ini_options]\n")
    (folder / "tests" / "test_it.py").write_text("def test_it(): pass\n")
    return folder


def test_inside_its_folder_a_project_needs_no_name(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert f"{NAME} is registered" in cli("init", "--workflow", "flow").out
    assert "registered already" in cli("init").out
    monkeypatch.chdir(folder / "tests")
    cli("start", "做一个 list")
    status = cli("status", "--json").json
    assert (status["project"], status["dir"], status["request"]) == (NAME, str(folder), "做一个 list")


def test_a_named_project_wins_over_the_folder_and_the_nearest_folder_wins(cli, folder, monkeypatch):
    cli("init", "outer", folder, "--workflow", "flow")
    cli("init", folder / "tests", "--workflow", "flow")
    monkeypatch.chdir(folder / "tests")
    assert "of outer" in cli("start", "outer").out
    assert "of tests" in cli("start").out
    assert "TITLE is missing" in cli("issue", "create", "outer", status=2).err


def test_outside_any_folder_status_lists_and_other_commands_ask_for_a_name(cli, folder):
    assert "stretto init" in cli("status").out
    cli("init", folder, "--workflow", "flow")
    assert cli("status").out.startswith(f"{NAME}    not started  flow  {folder}")
    assert f"Name one ({NAME})" in cli("start", "Build it", status=1).err


def test_the_line_that_init_prints_confirms_the_test_command(cli, folder):
    line = next(
        line for line in cli("init", folder, "--workflow", "flow").out.splitlines() if "stretto confirm" in line
    )
    cli("config", NAME, "commands.test", status=1)
    cli(*shlex.split(line)[1:], "--yes")
    assert "pytest" in cli("config", NAME, "commands.test").out


def test_init_yes_confirms_the_test_command(cli, folder):
    assert "Confirmed request-1" in cli("init", folder, "--workflow", "flow", "--yes").out
    assert "pytest" in cli("config", NAME, "commands.test", "--json").json


def test_init_on_a_terminal_asks(cli, spawn, folder):
    process = spawn("init", folder, "--workflow", "flow")
    process.expect("pytest")
    process.reply("Confirm it?", "y")
    assert process.finish() == 0
    assert "pytest" in cli("config", NAME, "commands.test").out


def test_config_sets_shows_and_unsets(cli, bench):
    bench.init(seq("a"))
    (bench.source / "后端 app").mkdir()
    cli("config", "p", "review.prd", "false", "--yes")
    cli("config", "p", "roles.dev.model", "small", "--yes")
    cli("config", "p", "commands.test", "--folder", "source/后端 app", "--yes", "--", "pytest", "--yes", "--", "a b")
    settings = cli("config", "p", "--json").json["inForce"]
    assert (settings["review"], settings["roles"]) == ({"prd": False}, {"dev": {"model": "small"}})
    assert settings["commands"]["test"]["folder"] == str(bench.source / "后端 app")
    assert cli("config", "p", "commands.test").out == "pytest --yes -- 'a b'\n"
    assert "review.prd" not in cli("config", "p", "review.prd", "--unset", "--yes").out
    assert "-- PROGRAM" in cli("config", "p", "commands.test", "pytest -q", "--yes", status=2).err


def test_config_points_out_an_unconfirmed_edit(cli, reviewed):
    reviewed.set_overrides({"review": False})
    assert "stretto confirm p request-1" in cli("config", "p").out


def test_issues_and_patches(cli, bench):
    bench.start(seq("a"))
    bench.ok("a")
    assert "no issues" in cli("issue", "list", "p").out
    assert "stretto patch p --issue issue-1" in cli("issue", "create", "p", "--", "--help 崩溃", "It crashes.").out
    assert "closed" in cli("issue", "close", "p", "issue-1").out
    assert "open" in cli("issue", "reopen", "p", "issue-1").out
    assert "Started patch-1" in cli("patch", "p", "--issue", "issue-1").out
    assert "It crashes." in bench.status()["request"]
    bench.ok("a")
    assert cli("issue", "list", "p").out == "issue-1  closed by patch 1  --help 崩溃\n"


def test_unregister_can_keep_the_data(cli, bench):
    bench.start(seq("a"))
    cli("unregister", "p", "--keep-data", "--yes")
    cli("status", "p", status=1)
    cli("init", "p", bench.source, "--workflow", "flow")
    assert cli("status", "p", "--json").json["context"] == "iter-1"
    assert "deleted" in cli("unregister", "p", "--yes").out
    assert bench.source.exists()


@pytest.mark.parametrize("command", ["unregister", "confirm"])
def test_unregister_names_the_set_aside_files_that_it_keeps(cli, bench, command):
    bench.start(seq("a"))
    (aside := bench.data / "p/iter-1/set-aside").mkdir(parents=True)
    (aside / "notes.md").write_text("mine")
    if command == "confirm":
        refusal("needs_person", bench.call, "project_unregister")
    said = cli(command, "p", "--yes").out
    [kept] = bench.data.rglob("notes.md")
    assert str(kept) in said and kept.read_text() == "mine"


def test_unregister_on_a_terminal_asks_first(spawn, bench):
    bench.init(seq("a"))
    process = spawn("unregister", "p")
    process.reply("delete its history", "n")
    assert process.finish() == 1
    assert bench.status()["project"] == "p"


def test_anybody_may_check_a_pack(cli, bench, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "no faults" in cli("pack", "check", bench.pack(seq("a"))).out
    broken = bench.pack(seq("a", childern=[]), name="broken")
    assert '"children"' in cli("pack", "check", broken, status=1).out
    assert cli("pack", "check", broken, "--json", status=1).json["faults"]
    assert "does not load" in cli("pack", "list").out


def test_plugin_list_shows_what_is_disabled(cli, monkeypatch):
    monkeypatch.setenv("STRETTO_DISABLE_PLUGINS", "shell")
    rows = [line.split()[:3] for line in cli("plugin", "list").out.splitlines()]
    assert ["cli", "stretto", "loaded"] in rows
    assert ["shell", "stretto", "disabled"] in rows


def test_call_says_who_runs_the_checks_that_it_waits_for(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    cli("init", "q", "--workflow", "fix")
    assert "stretto call project_status" in cli("call", "iteration_start", '{"request": "A bug"}').err
