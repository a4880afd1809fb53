"""Ways to get a reporter into a program that a script may start, through the environment alone."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from stretto_hookspecs import RunnerRequest, RunnerSetup

REPORTERS = Path(__file__).parents[1] / "reporters"
#: Each reporter is told its folder in such a variable. The first to start removes them all from its process, so that
#: neither its workers nor a runner that a test starts will report.
PREFIX = "STRETTO_REPORT_"
#: tox passes on only the variables that it is told to. The sections are those of tox.ini, tox.toml and pyproject.toml.
_TOX = ";".join(
    f"{section}.pass_env+=PYTHONPATH,{PREFIX}*" for section in ("testenv", "env_run_base", "tool.tox.env_run_base")
)
# Node runs npm, which runs the tests, so its shim has to stay on the PATH, and to be quick about other commands.
# It also puts the preloads back where a script has replaced NODE_OPTIONS, as is usual for Jest with ES modules.
_NODE_SHIM = """\
for word do [ "$word" = --test ] && exec {wrapper} node "$@"; done
case $NODE_OPTIONS in
  *"$STRETTO_REPORT_PRELOADS"*) ;;
  *) export NODE_OPTIONS="$NODE_OPTIONS$STRETTO_REPORT_PRELOADS" ;;
esac
folder={folder}
exec "$(PATH=${{PATH#*"$folder":}}; command -v node)" "$@"
"""


def copy_reporters(request: RunnerRequest, *names: str) -> None:
    for name in names:
        shutil.copyfile(REPORTERS / name, request.folder / name)


def variables(request: RunnerRequest, runner: str) -> dict[str, str]:
    tox = request.env.get("TOX_OVERRIDE", "")
    return {
        PREFIX + runner.upper(): str(request.folder),
        PREFIX + "ONLY": json.dumps(list(request.only)),
        "TOX_OVERRIDE": tox if _TOX in tox else ";".join(filter(None, [tox, _TOX])),
    }


def in_front(request: RunnerRequest, name: str, folder: Path) -> dict[str, str]:
    return {name: os.pathsep.join(filter(None, [str(folder), request.env.get(name)]))}


def wrap(request: RunnerRequest, program: str) -> RunnerSetup:
    """Have reporters/wrapper.py start `program`. Flags in the environment would also reach its other subcommands."""
    wrapper = [sys.executable, "-I", "-S", str(REPORTERS / "wrapper.py"), program]
    env, argv = variables(request, program), None
    # A program that is not installed must still be found missing.
    if sys.platform != "win32" and shutil.which(program, path=request.env.get("PATH", "")):
        folder = request.folder / "stretto-shims"
        folder.mkdir()
        script = _NODE_SHIM if program == "node" else f'exec {{wrapper}} {program} "$@"\n'
        script = script.format(wrapper=shlex.join(wrapper), folder=shlex.quote(str(folder)))
        (folder / program).write_text(f"#!/bin/sh\n{script}", encoding="utf-8")
        (folder / program).chmod(0o755)
        env |= in_front(request, "PATH", folder)
    first = request.argv[0] if request.argv else ""
    if Path(first).name in (program, f"{program}.exe") and (program != "node" or "--test" in request.argv):
        named = first if Path(first).name == first else request.cwd / first
        if shutil.which(named, path=request.env.get("PATH", "")):
            argv = [*wrapper, *request.argv]
    return RunnerSetup(env=env, argv=argv)
