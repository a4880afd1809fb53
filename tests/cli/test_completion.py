"""Tab completion, through the script that `stretto completion` gives to a real bash."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

_PRESS_TAB = """
eval "$(stretto completion bash)"
for COMP_LINE in "$@"; do
    COMP_POINT=${#COMP_LINE} COMP_TYPE=9
    _python_argcomplete stretto 2>/dev/null
    echo ${COMPREPLY[*]}
done
"""


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.slow
def test_tab_offers_commands_options_and_the_engines_own_names(bench, reviewed):
    expected = {
        "stretto rec": {"receipt"},
        "stretto approve ": {"p", "prd"},
        "stretto artifact show p ": {"prd"},
        "stretto decide p ": {"retry", "skip", "abort"},
        "stretto receipt --no-": {"--no-waivers", "--no-relayed"},
        "stretto rewind --context iter-1 wr": {"write"},
        "stretto start --workflow fi": {"fix"},
        "stretto trace ": {"p"},
        "stretto pack ": {"list", "new", "check", "graph", "schema", "push", "remove"},
        "stretto pack graph fi": {"fix"},
        "stretto pack new mine --from fi": {"fix"},
        "stretto plugin t": {"test"},
    }
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["bash", "-c", _PRESS_TAB, "bash", *expected]
    said = subprocess.check_output(command, cwd=bench.source, env={**os.environ, "PATH": path}, text=True)
    assert dict(zip(expected, (set(line.split()) for line in said.splitlines()), strict=True)) == expected


def test_help_puts_every_built_in_command_in_a_section(cli):
    said = cli("--help").out
    assert "from other plugins" not in said
    daily = said.split("\n\n")[2].splitlines()
    assert daily[0] == "every day:" and {"run", "inbox", "approve", "ship"} < {line.split()[0] for line in daily[1:]}
    assert len(daily) < 10 and "  backup " in said


def test_a_refusal_names_commands_and_leaves_the_users_words(cli, bench):
    bench.init("a")
    assert cli("pause", "p", "--yes", status=1).err.endswith("has no iteration yet. Run `stretto start`.\n")
    said = cli("issue", "close", "p", "Call project_init.", status=1).err
    assert '"Call project_init."' in said
    assert said.endswith(" See `stretto issue list`.\n")
