"""A team's `.stretto`, from the first person's commands to a second clone."""

import json

import pytest

from support import git, seq, task, write_pack


@pytest.fixture
def first(cli, tmp_path, monkeypatch):
    """A registered clone, which the commands are typed in."""
    (folder := tmp_path / "shop").mkdir()
    git(folder, "init", "-q")
    monkeypatch.chdir(folder)
    cli("init")
    return folder


@pytest.fixture
def second(cli, first, tmp_path, monkeypatch):
    """Somebody else's clone of what the first person has shared, with a data folder of their own."""
    assert ".stretto/workflows/team" in cli("pack", "new", "team", "--extends", "fix").out
    assert "not been confirmed" in cli("pack", "list").out
    assert "has no faults" in cli("pack", "check", "team").out and "reproduce" in cli("pack", "graph", "team").out
    cli("confirm", "--yes")
    cli("config", "--shared", "workflow", "team", "--yes")
    cli("config", "--shared", "--yes", "commands.test", "--", "git", "--version")
    git(first, "add", ".")
    git(first, "commit", "-qm", "Share")
    git(tmp_path, "clone", "-q", str(first), "second")
    monkeypatch.chdir(tmp_path / "second")
    monkeypatch.setenv("STRETTO_DATA_DIR", str(tmp_path / "other-data"))
    return tmp_path / "second"


def test_a_second_clone_gets_the_workflow_and_commands_with_one_confirmation(cli, second):
    assert "stretto confirm" in cli("init").out
    shown = cli("confirm", "--yes").out
    assert '+extends: "fix"' in shown and "`git --version`" in shown and "$defs" not in shown
    assert cli("inbox", "--json").json["items"] == []
    assert cli("config", "commands.test").out == "git --version\n"
    assert ["team", "1", "(.stretto)"] in [line.split()[:3] for line in cli("pack", "list").out.splitlines()]
    assert "with the workflow team" in cli("start", "Mend it").out


def test_init_yes_confirms_and_a_later_change_is_shown_as_a_diff(cli, second):
    assert "(workflow team)" in cli("init", "--yes").out
    settings = second / ".stretto/settings.json"
    settings.write_text(settings.read_text().replace("--version", "--exec-path"))
    assert cli("config", "--shared", "commands.test").out == "git --version\n"
    shown = [" ".join(line.split()) for line in cli("confirm", "--yes").out.splitlines()]
    assert any(line.endswith('- "--version"') for line in shown) and "extends" not in "".join(shown)
    assert cli("config", "commands.test").out == "git --exec-path\n"


@pytest.mark.slow
def test_init_asks_once_on_a_terminal(cli, second, spawn):
    process = spawn("init", second)
    process.expect("git --version")
    process.reply("Use it?", "yes")
    assert process.finish() == 0 and "(workflow team)" in process.text


def test_a_shared_command_takes_the_place_of_ones_own_and_a_teammate_hears_that_theirs_wins(cli, first):
    cli("config", "--yes", "commands.deploy", "--", "mine")
    cli("config", "--shared", "--yes", "commands.deploy", "--", "ours")
    assert cli("config", "commands.deploy").out == "ours\n"
    cli("config", "--yes", "commands.deploy", "--", "mine")
    (first / ".stretto/settings.json").write_text('{"commands": {"deploy": ["pulled"]}}')
    assert "Your own commands" in " ".join(cli("confirm", "--yes").out.split())
    assert cli("config", "commands.deploy").out == "mine\n"


def test_a_workflow_that_does_not_exist_is_not_shared(cli, first):
    assert 'Did you mean "dev"' in cli("config", "--shared", "workflow", "deb", "--yes", status=1).err
    assert not (first / ".stretto").exists()


def test_a_workflow_is_given_by_its_path_and_its_parameters_by_name(cli, first, tmp_path):
    root = seq(task("a", brief="${params.topic} in ${params.words} words."))
    write_pack(tmp_path / "essay", root, params={"topic": {}, "words": {"type": "integer", "default": 9}})
    start = ("start", "--workflow", "../essay")
    assert "Only a person" in cli(*start, status=1).err
    assert "needs a value for" in cli(*start, "--yes", status=1).err
    assert "NAME=VALUE" in cli(*start, "--yes", "--param", "topic", status=2).err
    cli(*start, "--yes", "--param", "topic=a=b", "--param", "words=3")
    dispatch = cli("call", "role_dispatch", json.dumps({"project_name": "shop", "role": "dev"})).json
    assert "a=b in 3 words." in dispatch["prompt"]
    assert "keeps the parameters" in cli("run", "--param", "words=4", status=2).err
