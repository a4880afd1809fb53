"""Backup and restore, with engines running."""

import json
import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from backup.conftest import everything, stored
from cli.conftest import spawn as spawn
from stretto import Engine, StrettoError
from stretto.store.sqlite import SqliteStore
from stretto_backup.streams import Snapshot
from stretto_hookspecs import Adapter, AgentResult, hookimpl
from support import Bench, eventually, gate, loop, par, seq, task


def move_on(bench):
    bench.write("plan", "Second.")
    bench.approve("plan")
    bench.ok("build")
    bench.pack("a", name="later")
    bench.set_overrides({})
    bench.engine.project("q", bench.source.with_name("q"), workflow="later")


def entries(path):
    with ZipFile(path) as zip:
        return {name: zip.read(name) for name in zip.namelist()}


def test_a_running_engine_carries_on_from_the_backup_and_the_safety_backup_undoes_that(busy, cli, tmp_path):
    then = everything(busy.engine)
    assert "Saved 1 project (p)" in cli("backup", "b.zip").out
    assert (everything(busy.engine), (tmp_path / "b.zip").stat().st_mode & 0o777) == (then, 0o600)
    move_on(busy)
    now = everything(busy.engine)
    safety = cli("restore", "b.zip", "--yes").out.split()[-1]
    assert everything(busy.engine) == then
    assert not (busy.data / ".workflows/later").exists()
    assert busy.next()["reviews"] == [{"artifactId": "plan", "revision": 1}]
    busy.approve("plan")
    assert busy.ok("build")["type"] == "completed"
    cli("restore", safety, "--yes")
    assert everything(busy.engine) == now


def test_into_a_new_data_folder(busy, cli, tmp_path):
    path = cli("backup").out.split()[-1]
    assert "is sound" in cli("--data-dir", "new", "restore", path, "--dry-run").out
    assert not (tmp_path / "new").exists()
    busy.source.rmdir()
    assert "folders are missing: p" in cli("--data-dir", "new", "restore", path, "--yes").out
    with Engine(tmp_path / "new") as engine:
        assert everything(engine) == everything(busy.engine)
        assert [finding["status"] for finding in engine.call("data_verify")["findings"]] == ["ok"]


def test_what_a_backup_or_a_restore_makes_is_private(busy, cli, tmp_path):
    mask = os.umask(0)
    try:
        cli("backup", "out/deep/b.zip")
        cli("--data-dir", "new", "restore", "out/deep/b.zip", "--yes")
    finally:
        os.umask(mask)
    made = [path for top in ("out", "new") for path in (tmp_path / top, *(tmp_path / top).rglob("*"))]
    assert tmp_path / "new/skills/tidy/run.sh" in made
    assert [path for path in made if path.stat().st_mode & 0o077 and "stretto.db" not in path.name] == []


def test_a_file_in_the_way_that_no_backup_holds_is_set_aside(busy, cli):
    cli("backup", "b.zip")
    with closing(busy.engine.open_store()) as store:
        store.begin(["", "p", "p/memory"])
        for name in store.streams():
            store.drop(name)
        store.commit()
    (busy.data / "p/mcp.json").write_text("Of a project that is not registered.")
    aside = Path(cli("restore", "b.zip", "--yes").out.split()[-1])
    assert (aside / "p/mcp.json").read_text() == "Of a project that is not registered."


def test_credentials_caches_links_and_strangers_are_neither_saved_nor_removed(busy, cli, tmp_path):
    left = [
        ".oauth/token",
        "skills/tidy/.env",
        "p/iter-1/worktrees/dispatch-001/a.py",
        ".guard/s",
        "notes.txt",
        "p/src/a.py",
    ]
    for name in [*left, ".workflows/flow/__pycache__/hooks.pyc"]:
        (busy.data / name).parent.mkdir(parents=True, exist_ok=True)
        (busy.data / name).write_text("hush")
    (busy.data / "skills/linked").symlink_to(busy.data / ".oauth")
    with closing(busy.engine.open_store()) as store:
        store.begin(["p"])
        store.set_slot("p", "lease:work", json.dumps({"holder": "hush", "expires": 0}))
        store.commit()
    busy.reopen(effects=False)
    assert "not Stretto's: .oauth, notes.txt, p/src, skills/linked, skills/tidy/.env." in cli("backup", "b.zip").out
    assert [name for name, content in entries(tmp_path / "b.zip").items() if b"hush" in content] == []
    cli("restore", "b.zip", "--yes")
    assert {(busy.data / name).read_text() for name in left} == {"hush"}


def test_an_edit_that_holds_a_token_stays_on_disk_and_out_of_backups(bench, cli, tmp_path):
    edit = "The key is ghp_" + "a1B2" * 9
    bench.start(task("write", outputs=["prd", "data"]), artifacts={"prd": {}, "data": {"format": "json"}})
    bench.dispatch("write")
    bench.write("prd", "No key.")
    bench.write("data", {})
    bench.file("prd.md").write_text(edit)
    bench.file("data.json").write_text(edit)  # It is invalid, so it is not taken in.
    bench.read("prd")
    [aside] = bench.data.glob("p/iter-1/set-aside/*")
    assert aside.parent.stat().st_mode & 0o077 == 0
    aside.with_name("plain.md").write_text("No key either.")

    said = cli("backup", "b.zip").out

    assert f"p/iter-1/artifacts/data.json, p/iter-1/set-aside/{aside.name}." in said
    saved = entries(tmp_path / "b.zip").values()
    assert b"No key either." in saved and not any(b"ghp_" in content for content in saved)
    cli("restore", "b.zip", "--yes")
    assert aside.read_text() == edit
    assert [file.read_text() for file in bench.data.rglob("data.json") if "ghp_" in file.read_text()] == [edit]
    assert not any(b"ghp_" in text for zip in bench.data.glob(".backups/*.zip") for text in entries(zip).values())


SERVERS = """\ufeff{"mcpServers": {\r
  // "old": {"args": ["--token", "hush0"], "env": {"API_KEY": "hush1"}},
  "auth": {"command": "run", "timeout": 5, "description": "For a token: ask Ann",
    "args": ["--api-key", "hush2", "--port", "80", "--password=hush3",
      "postgres://me:hush4@db/shop", "hush5Ab9x7Qw3Zk1Lm0P"],
    "env": {"DB_PW": "hush6", "ANY": "hush and hush", "KEY": "${KEY:-hush7}", "NODE_ENV": "production", "B": "${B}"}},
  tracker: {'url': 'http://127.0.0.1:1/s/hush8Ab9x7Qw3Zk1Lm0P/mcp?key=hush9&v=2',
    "oauth": {"clientSecret": "hush\\"10"},
    "headers": {"Authorization": "Bearer hush11", "X-Other": "Bearer ${OTHER}"},},
}}"""


def test_keys_in_settings_stay_out_of_backups_and_a_restore_keeps_or_names_them(busy, cli, tmp_path):
    written = {
        "mcp.json": SERVERS.encode(),
        "p/mcp.json": b'{"broken": {"env": {"TOKEN": "hush12}',
        ".workflows/flow/mcp.json": b'{"a": {"command": "run", "env": {"TOKEN": "hush13"}}}',
        "models.json": '{"models": {"m": {"settings": {"extra_body": {"api_key": "hush14"}}}}}'.encode("utf-16"),
        "skills/tidy/key.sh": b"ghp_" + b"hush" * 9,
    }
    for name, content in written.items():
        (busy.data / name).write_bytes(content)
    assert "in them: mcp.json, models.json, p/mcp.json, .workflows/flow/mcp.json." in cli("backup", "b.zip").out
    assert "again" not in (said := cli("restore", "b.zip", "--yes").out) and "in the way" not in said
    assert {name: (busy.data / name).read_bytes() for name in written} == written
    for zip in (tmp_path / "b.zip", *busy.data.glob(".backups/*")):
        assert [name for name, content in entries(zip).items() if b"hush" in content.replace(b"\0", b"")] == []

    said = cli("--data-dir", "new", "restore", "b.zip", "--yes").out
    assert "LEFT_OUT_TRACKER_HEADERS_AUTHORIZATION." in said and "are not here: skills/tidy/key.sh." in said
    restored = (tmp_path / "new/mcp.json").read_text()
    for kept in (
        '// "old"',
        '"--port", "80"',
        '"production"',
        '"${B}"',
        '"Bearer ${OTHER}"',
        "@db/shop",
        "&v=2",
        "run",
    ):
        assert kept in restored
    assert "For a token: ask Ann" in restored
    assert "needs the variable LEFT_OUT_TRACKER_URL" in cli("--data-dir", "new", "tools", "list", "--json").out

    # The key for a new address must not go to the old one, nor be lost.
    (busy.data / "mcp.json").write_bytes(moved := SERVERS.replace(":1/", ":2/").encode())
    said = cli("restore", "b.zip", "--yes").out
    assert "LEFT_OUT_TRACKER_URL" in said and "LEFT_OUT_AUTH" not in said
    assert "hush6" in (restored := (busy.data / "mcp.json").read_text()) and "hush11" not in restored
    assert [file.read_bytes() for file in busy.data.glob(".backups/*/mcp.json")] == [moved]


def test_an_open_run_finds_its_packs_files_in_the_data_folder_that_it_is_restored_to(bench, cli, tmp_path):
    script = task("script", action="command", **{"with": {"run": ["${run.python}", "${run.pack}/note.py"]}})
    hooks = "from stretto_hookspecs import hookimpl\nimport sibling\n@hookimpl\ndef stretto_before_operation(): ..."
    pack = bench.pack("a")
    (pack / "sibling.py").touch()
    (pack / "note.py").write_text("open('noted', 'w').close()")
    bench.start(seq("a", script, task("b", brief="Read ${run.pack}/guide.md")), hooks=hooks)
    cli("backup", "b.zip")
    bench.engine.close()
    bench.data.rename(tmp_path / "lost")
    bench.data = tmp_path / "new"
    cli("--data-dir", "new", "restore", "b.zip", "--yes")
    bench.reopen()
    bench.ok("a")
    assert bench.settled()["type"] == "dispatch" and (bench.source / "noted").exists()
    assert f"Read {bench.data}/.workflows/flow/guide.md" in bench.dispatch("b")["prompt"]


def test_overrides_are_saved_without_a_secret_and_with_all_else(busy, cli, tmp_path):
    assert "secret" not in cli("backup", "plain.zip").out
    busy.set_overrides({"roles": {"dev": {"model": "big"}}, "commands": {"test": ["check", "ghp_" + "hush" * 9]}})
    assert "in force of p/overrides.json." in cli("backup", "b.zip").out
    assert not any(b"hush" in content for content in entries(tmp_path / "b.zip").values())
    assert "set these again: LEFT_OUT_COMMANDS_TEST." in cli("--data-dir", "new", "restore", "b.zip", "--yes").out
    assert json.loads((tmp_path / "new/p/overrides.json").read_text())["roles"] == {"dev": {"model": "big"}}


def test_a_revision_written_during_the_backup_does_not_come_back_as_an_edit(busy, cli, monkeypatch):
    def take_then_write(store, take=Snapshot.take):
        snapshot = take(store)
        busy.write("plan", "Too late.")
        return snapshot

    monkeypatch.setattr(Snapshot, "take", take_then_write)
    cli("backup", "b.zip")
    cli("restore", "b.zip", "--yes")
    assert (busy.read("plan")["revision"], busy.file("plan.md").read_text()) == (1, "First 稿.")


def test_backups_under_a_writer_are_consistent(bench, cli, tmp_path):
    bench.start(loop(10**6, task("t", outputs=["x"])), artifacts={"x": {}})
    stop = threading.Event()

    def write():
        while not stop.wait(0.005):
            bench.ok("t", x=f"Round {bench.call('event_list', limit=0)['head']}.")

    (writer := threading.Thread(target=write)).start()
    try:
        for number in range(3):
            eventually(lambda: len(bench.events("artifact.written")) > 2 * number + 1)  # noqa: B023
            cli("backup", f"{number}.zip")
    finally:
        stop.set()
        writer.join()
    whole = stored(bench.engine)["p"][0]
    for number in range(3):
        cli("restore", f"{number}.zip", "--yes")
        bench.read("x")
        assert "error" not in {finding["status"] for finding in bench.engine.call("data_verify")["findings"]}
        rows = stored(bench.engine)["p"][0]
        assert rows == whole[: len(rows)]


def test_a_command_that_was_running_is_run_again_for_the_restored_state(bench, cli, tmp_path):
    script = "import os, time; open('../starts', 'a').write('x')\nwhile not os.path.exists('../go'): time.sleep(0.02)"
    bench.start(seq(gate({"type": "command", "run": [sys.executable, "-Sc", script]})))
    starts = tmp_path / "starts"
    eventually(lambda: starts.exists() and starts.read_text() == "x")
    cli("backup", "b.zip")
    cli("restore", "b.zip", "--yes")
    eventually(lambda: starts.read_text() == "xx")
    (tmp_path / "go").touch()
    assert bench.settled()["type"] == "completed"


class StandInAgent(Adapter):
    """Leaves a file in its worktree, and cannot go on."""

    name = "stand-in"

    def __init__(self):
        self.found = []

    def launch(self, request):
        self.found.append((request.project_dir / "draft").exists())
        (request.project_dir / "draft").touch()
        return AgentResult(status="blocked", message="No more today.")

    @hookimpl
    def stretto_adapters(self):
        return [self]


def test_only_worktrees_from_after_the_backup_are_set_aside(bench, cli):
    def drive():
        bench.reopen(plugins=[agent := StandInAgent()])
        with bench.engine.drive("p", agents={"*": {"agent": "stand-in"}}) as driver:
            assert driver.wait(60)
        return set(agent.found)

    bench.start(par("a", "b"), roles={"dev": "---\nwrites: ['**']\nparallel: true\n---\nYou write code."})
    subprocess.run(["git", "init"], cwd=bench.source, check=True, capture_output=True)
    cli("backup", "early.zip")
    assert drive() == {False}
    cli("backup", "late.zip")
    cli("restore", "late.zip", "--yes")
    assert drive() == {True}
    aside = Path(cli("restore", "early.zip", "--yes").out.split()[-1])
    assert list(aside.glob("p/iter-1/worktrees/*/draft"))
    assert drive() == {False}


def in_manifest(change):
    def spoil(found):
        manifest = json.loads(found["manifest.json"])
        change(manifest)
        found["manifest.json"] = json.dumps(manifest)

    return spoil


def with_path(path):
    def spoil(found):
        found[f"files/{path}"] = found["files/models.json"]
        in_manifest(lambda manifest: manifest["files"].update({path: manifest["files"]["models.json"]}))(found)

    return spoil


def in_entry(prefix, change):
    return lambda found: found.update({name: change(found[name]) for name in found if name.startswith(prefix)})


UNSAFE = ["../x.json", "/x.json", "skills/../../x", "skills/..\\..\\x", "C:x.json", "stretto.db", ".oauth/token"]


def test_newer_damaged_and_unsafe_archives_change_nothing(busy, cli, tmp_path):
    cli("backup", "b.zip")
    move_on(busy)
    before, whole = everything(busy.engine), (tmp_path / "b.zip").read_bytes()
    for spoil, cause in [
        (in_manifest(lambda manifest: manifest.update(formatVersion=2)), "Upgrade Stretto"),
        (in_manifest(lambda manifest: manifest.update(strettoVersion="99.0")), "Upgrade Stretto"),
        (in_manifest(lambda manifest: manifest.update(streams=3)), "manifest.json cannot be read"),
        (lambda found: found.pop("manifest.json"), "manifest.json is missing"),
        (lambda found: found.pop("files/models.json"), "files/models.json is missing"),
        (in_entry("files/models.json", lambda content: b"[]"), "does not match its hash"),
        (in_entry("blobs/", lambda content: content + b" "), "missing or altered"),
        (in_entry("events/1", lambda content: content.replace(b"Build it", b"Break it")), 'event 2 of "p"'),
        (in_entry("events/1", lambda content: content.splitlines()[0]), 'the last events of "p" are missing'),
        *((with_path(path), "is unsafe") for path in UNSAFE),
    ]:
        spoil(found := entries(tmp_path / "b.zip"))
        with ZipFile(tmp_path / "bad.zip", "w") as zip:
            for name, content in found.items():
                zip.writestr(name, content)
        assert cause in cli("restore", "bad.zip", "--yes", status=1).err
    for content in (b"", whole[:-30], whole[:200] + whole[300:]):
        (tmp_path / "bad.zip").write_bytes(content)
        assert "is damaged, or is no backup" in cli("restore", "bad.zip", "--yes", status=1).err
    assert (everything(busy.engine), (busy.data / ".backups").exists()) == (before, False)


def test_nothing_is_written_through_a_link(busy, cli, tmp_path):
    cli("backup", "b.zip")
    (busy.data / "skills").rename(tmp_path / "elsewhere")
    (busy.data / "skills").symlink_to(tmp_path / "elsewhere")
    assert "skills is a link" in cli("restore", "b.zip", "--yes", status=1).err


@pytest.mark.parametrize("fault", ["commit", "file"])
def test_a_restore_that_fails_at_the_end_is_undone(busy, cli, monkeypatch, fault):
    def commit(store, real=SqliteStore.commit):
        if "committed" in store.slots("/restore").values():
            raise StrettoError("store_unavailable", "The disk is full.")
        real(store)

    cli("backup", "b.zip")
    move_on(busy)
    if fault == "commit":
        monkeypatch.setattr(SqliteStore, "commit", commit)
    else:
        (busy.data / "skills/tidy/run.sh").unlink()
        (busy.data / "skills/tidy/run.sh/.git").mkdir(parents=True)
    before = everything(busy.engine)
    cli("restore", "b.zip", "--yes", status=1)
    assert everything(busy.engine) == before


def test_a_damaged_store_is_not_backed_up_but_can_be_restored(busy, cli, tmp_path):
    cli("backup", "b.zip")
    sound = everything(busy.engine)
    assert "exists, and was left" in cli("backup", "-o", "b.zip", status=1).err
    with closing(sqlite3.connect(busy.data / "stretto.db")) as db, db:
        db.execute("UPDATE events SET data = '{}' WHERE seq = 3")
    assert 'event 3 of "p" does not match' in cli("backup", "out/c.zip", status=1).err
    assert list((tmp_path / "out").iterdir()) == []
    cli("restore", "b.zip", "--yes")
    assert everything(busy.engine) == sound
    busy.engine.close()
    (busy.data / "stretto.db").write_text("Not a database, by any means.")
    assert "move the store away" in cli("restore", "b.zip", "--yes", status=1).err
    (busy.data / "stretto.db").rename(tmp_path / "away")
    cli("restore", "b.zip", "--yes")
    with Bench(tmp_path) as again:
        assert everything(again.engine) == sound


def test_only_a_person_restores(busy, cli, monkeypatch, spawn):
    cli("backup", "b.zip")
    move_on(busy)
    assert "not a terminal" in cli("restore", "b.zip", status=1).err
    with monkeypatch.context() as patch:
        patch.setenv("STRETTO_DISPATCH", "dispatch-001")
        refused = cli("restore", "b.zip", "--yes", status=1).err + cli("restore", "--help").out
        assert "Only a person" in refused and "--yes" not in refused
        cli("backup", status=1)
        assert "Only a person" in cli("migrate", "--to", "sqlite:other.db", status=1).err
    for answer, status in (("", "completed"), ("y", "active")):
        process = spawn("restore", "b.zip")
        process.reply("[y/N]", answer)
        process.finish()
        assert busy.status()["status"] == status


def test_a_remote_project_has_no_folder_to_miss(busy, cli):
    busy.engine.call("project_init", {"project_name": "far", "project_dir": "file:///far.git", "workflow": "flow"})
    cli("backup", "b.zip")
    busy.source.rmdir()
    assert f"folders are missing: p ({busy.source})." in cli("restore", "b.zip", "--yes").out
