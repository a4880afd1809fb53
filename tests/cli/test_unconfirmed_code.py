"""A clone's hooks.py does not run before it is confirmed, whichever command or operation is given it."""

import json
import shutil
import subprocess
from contextlib import suppress

import pytest

from stretto import Caller, StrettoError
from stretto_cli import main
from support import PERSON, STRETTO, write_pack

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

#: These confirm it, or run whatever program they are given.
MEANT_TO = ("confirm", "request_confirm", "run_command", "run_python")
#: These wait for ever or look for other programs, and reach a pack only through the operations.
APART = ("serve", "dev", "studio", "worker", "chat", "lights", "setup")
ENDING = ("abort", "unregister", "run_abort", "project_unregister")


@pytest.fixture
def names(bench, tmp_path, monkeypatch):
    """Every way to name the clone's packs. Afterwards none has run, and confirming shows that one could have."""
    mark, packs = tmp_path / "ran", bench.source / ".stretto/workflows"
    hooks = f"open({str(mark)!r}, 'a').write('ran')"
    write_pack(packs / "team", "a", hooks=hooks)
    write_pack(packs / "dev", "a", hooks=hooks)
    write_pack(bench.source / "fix", "a", hooks=hooks)
    (packs / "heir").mkdir()
    (packs / "heir/workflow.json").write_text('{"extends": "team"}')
    (packs.parent / "settings.json").write_text('{"workflow": "team"}')
    (tmp_path / "shortcut").symlink_to(packs / "team")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.chdir(bench.source)
    bench.call("project_init", project_dir=str(bench.source))
    yield ["team", "dev", "fix", ".stretto/workflows/heir", str(packs / "team/hooks.py"), str(tmp_path / "shortcut")]
    assert not mark.exists()
    bench.call("project_init", project_dir=str(bench.source))
    (request,) = (request for request in bench.call("request_list")["requests"] if request["kind"] == "repository")
    bench.person("request_confirm", request_id=request["id"])
    bench.call("pack_list")
    assert mark.exists()


def test_by_no_operation(bench, names, tmp_path):
    tried = 0
    for name, operation in sorted(bench.engine.operations.items(), key=lambda one: one[0] in ENDING):
        schema = {} if name in MEANT_TO else operation.input.model_json_schema()
        fields = schema.get("properties", {})
        about_packs = [key for key in fields if key in ("pack", "workflow", "copy_of")]
        for given in names if about_packs else names[:1] if schema else ():
            known = {"project_name": "p", "project_dir": str(bench.source), "role": "dev", "pack": given}
            arguments = dict.fromkeys([*schema.get("required", ()), *about_packs], given)
            arguments |= {key: value for key, value in known.items() if key in fields}
            for caller in (Caller().here(), PERSON.here()):
                with suppress(StrettoError):
                    bench.engine.call(name, arguments, caller=caller)
                    tried += 1
                assert not (tmp_path / "ran").exists(), (name, arguments)
        shutil.rmtree(bench.data / ".workflows", ignore_errors=True)
    assert tried > 50


def test_by_no_command(bench, names, tmp_path, capfd):
    lines = [["pack", "list"], ["plugin", "list"], ["tools", "list"], ["agent", "skills"], ["route", "Mend it"]]
    for given in names:
        lines += [["pack", action, given] for action in ("check", "graph")]
        lines += [["pack", "new", "mine", option, given] for option in ("--from", "--extends")]
        lines += [["init", "--workflow", given], ["plugin", "test", given]]
        lines += [[starter, "Go", "--workflow", given, "--yes"] for starter in ("start", "patch", "run")]
        lines += [["abort", "--yes"]]
    lines += [["pack", "push", given, "--yes"] for given in (".stretto/workflows/team", names[-1])]
    lines += [["start"], ["rewind", "main", "--reload-pack", "--yes"]]
    bare = (name for name in bench.engine.commands if name not in (*MEANT_TO, *APART))
    for line in [*lines, *([name] for name in sorted(bare, key=ENDING.__contains__))]:
        with suppress(SystemExit):
            main(line)
        assert not (tmp_path / "ran").exists(), line
        shutil.rmtree(bench.source / ".stretto/workflows/mine", ignore_errors=True)
    hello = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}) + "\n"
    for line in (["serve", "--reload"], ["dev", *names[3:]]):
        subprocess.run([*STRETTO, *line], input=hello, text=True, capture_output=True, check=True)


def test_nor_through_a_link_that_leads_out_of_the_folder(bench, names, cli):
    (link := bench.source / ".stretto/workflows/linked").symlink_to("../../fix")
    for line in (["pack", "check", "linked"], ["pack", "push", link, "--yes"], ["start", "--yes", "--workflow", link]):
        cli(*line, status=1)
    link.unlink()
