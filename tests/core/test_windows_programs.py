"""How a program is found on Windows. It is only file names and text, so it can be tried on any system."""

import pytest

from stretto.work.windows import command_for


@pytest.fixture
def find(tmp_path):
    (tmp_path / "bin").mkdir()
    for name, text in {"node.exe": "", "mvn.cmd": "@echo off", "codex.cmd": '"%_prog%" "%dp0%\\cli.js" %*'}.items():
        (tmp_path / "bin" / name).write_text(text)
    return lambda *argv: command_for(argv, tmp_path, {"PATH": f'absent;"{tmp_path / "bin"}"'})


def test_an_npm_shim_is_passed_over_so_that_no_shell_reads_the_prompt(find, tmp_path):
    assert find("codex", "a & b") == [str(tmp_path / "bin/node.exe"), str(tmp_path / "bin/cli.js"), "a & b"]


@pytest.mark.parametrize("argument", ["a & b", "%PATH%", 'a"b', "a\nb"])
def test_another_batch_file_gets_only_plain_arguments(find, tmp_path, argument):
    assert find("mvn", "-q") == [str(tmp_path / "bin/mvn.cmd"), "-q"]
    with pytest.raises(OSError, match="a batch file cannot be given"):
        find("mvn", argument)


def test_a_program_in_the_working_folder_is_found_only_by_its_path(find, tmp_path):
    (tmp_path / "git.exe").touch()
    assert find("./git") == [str(tmp_path / "git.exe")]
    with pytest.raises(FileNotFoundError):
        find("git")
