"""What is the person's stays theirs: their files, their edits and their secrets."""

import json
import shutil
import sqlite3
import stat
import subprocess
import time
from contextlib import closing

import pytest

from stretto import Engine
from stretto.store.wal import Checkpoints
from stretto_agent.conversations import Conversation
from support import PERSON, STRETTO, approved, eventually, field, gate, goto, refusal, seq, task, write_pack

IN_DOCS = {"spec": {"output": "{project}/docs"}}
SECRET = "hunter2-is-not-a-known-shape"


def requests(bench):
    return bench.call("request_list")["requests"]


def persons_spec(bench, kind="file"):
    path = bench.source / "docs" / "spec.md"
    path.parent.mkdir(parents=True)
    if kind == "link":
        (bench.source / "real.md").write_text("Mine.")
        path.symlink_to(bench.source / "real.md")
    else:
        path.write_text("Mine.")
    bench.start(seq(task("write", outputs=["spec"])), artifacts=IN_DOCS)
    return path


@pytest.mark.parametrize("kind", ["file", "link"])
@pytest.mark.parametrize("confirmed", [True, False])
def test_a_file_that_the_run_did_not_write_is_replaced_only_when_the_person_says_so(bench, kind, confirmed):
    path = persons_spec(bench, kind)
    dispatch = bench.dispatch("write")
    written = bench.write("spec", "The agent's.")
    assert str(path) in written["warnings"][0]
    assert written["path"].startswith(str(bench.data))
    assert bench.report(dispatch)["nextAction"]["type"] == "decide"
    bench.reopen()
    assert (bench.read("spec")["content"], path.read_text()) == ("The agent's.", "Mine.")

    [request] = requests(bench)
    settled = bench.person("request_confirm", request_id=request["id"], confirmed=confirmed)
    assert settled["nextAction"]["type"] == "completed"
    assert path.read_text() == ("The agent's." if confirmed else "Mine.")
    aside = [file.read_text() for file in bench.data.glob("p/iter-1/set-aside/*")]
    assert aside == (["Mine."] if confirmed else [])


def test_nobody_is_asked_about_the_runs_own_file_or_the_same_content(bench):
    path = persons_spec(bench)
    path.write_bytes(b"\xef\xbb\xbfOne.\r\n")
    bench.dispatch("write")
    assert "warnings" not in bench.write("spec", "One.\n")
    assert "warnings" not in bench.write("spec", "Two.\n")
    assert (path.read_text(), requests(bench)) == ("Two.\n", [])


@pytest.mark.parametrize("restarts", [True, False])
def test_putting_an_earlier_revision_back_is_an_edit(bench, restarts):
    bench.start(seq(task("write", outputs=["prd"]), gate(approved("prd"))), artifacts={"prd": {"review": True}})
    dispatch = bench.dispatch("write")
    bench.write("prd", "One.")
    bench.write("prd", "Two.")
    bench.report(dispatch)
    if restarts:
        bench.reopen()
    bench.file("prd.md").write_text("One.")
    refusal("stale_revision", bench.approve, "prd")
    assert bench.approve("prd", revision=3)["type"] == "completed"
    assert bench.read("prd")["content"] == bench.file("prd.md").read_text() == "One."


def test_the_data_folder_and_the_store_become_private(bench):
    bench.start("a")
    files = [bench.data, *bench.data.glob("stretto.db*")]
    assert len(files) == 5
    assert [path for path in files if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    for path in files[:2]:
        path.chmod(0o755)
    (bench.data / "stretto.db").chmod(0o644)
    bench.reopen()
    bench.status()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (bench.data, bench.data / "stretto.db")] == [0o700, 0o600]


def copy_without_wal(bench, target):
    shutil.rmtree(target, ignore_errors=True)
    # In another process, since closing a file drops this one's locks on it.
    subprocess.run(["cp", "-r", bench.data, target], check=True)
    for suffix in ("wal", "shm"):
        (target / f"stretto.db-{suffix}").unlink()
    return target


def test_a_copy_without_the_wal_is_whole_once_commits_have_paused(bench, tmp_path):
    bench.start("a")
    bench.dispatch("a")

    def is_whole():
        with Engine(copy_without_wal(bench, tmp_path / "copy"), installed=False) as copy:
            try:
                return copy.call("project_status", {"project_name": "p"})["nextAction"]["running"]
            except Exception:
                time.sleep(0.1)

    assert eventually(is_whole)[0]["nodeId"] == "a"


def test_a_copy_that_has_lost_its_last_events_is_refused(bench, tmp_path):
    bench.start("a")
    bench.reopen()
    bench.status()
    reader = sqlite3.connect(bench.data / "stretto.db", isolation_level=None)
    reader.execute("BEGIN")
    reader.execute("SELECT count(*) FROM events").fetchall()  # It keeps every checkpoint from getting further.
    bench.dispatch("a")
    copy = copy_without_wal(bench, tmp_path / "copy")
    reader.close()
    doctor = subprocess.run([*STRETTO, "--data-dir", copy, "doctor"], capture_output=True, text=True)
    assert doctor.returncode == 1
    assert "shorter than it was" in " ".join((doctor.stdout + doctor.stderr).split())
    (copy / "stretto.db-head").unlink()
    with Engine(copy, installed=False) as engine:
        assert engine.call("project_status", {"project_name": "p"})["nextAction"]["type"] == "dispatch"


def test_no_idle_checkpoint_runs_beside_a_writer(tmp_path):
    """Older SQLite can lose a commit that meets the start of a checkpoint."""
    path = tmp_path / "a.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (a); BEGIN IMMEDIATE")
        size = path.stat().st_size
        for is_writing in (True, False):
            checkpoints = Checkpoints(path)
            checkpoints.after_commit()
            checkpoints.close()
            assert (path.stat().st_size == size) == is_writing
            db.rollback()


def test_the_log_stays_short_though_commits_never_pause(tmp_path):
    with Engine(tmp_path, installed=False) as engine:
        journal = engine.journal("notes")
        for number in range(1000):
            journal.append(("note", {"text": f"{number:2000}"}))
        assert (tmp_path / "stretto.db-wal").stat().st_size < 2_000_000 < (tmp_path / "stretto.db").stat().st_size


def files_holding(bench, text):
    found = subprocess.run(["grep", "-rlF", text, bench.data], capture_output=True, text=True)
    return found.stdout.split()


def test_a_known_secret_is_masked_on_every_way_in(bench, monkeypatch):
    monkeypatch.setenv("GITHUB_PAT", SECRET)
    root = seq(task("write", outputs=["prd"], onFailed=goto("write", 2)), gate(approved("prd")))
    bench.init(root, artifacts={"prd": {"review": True}})
    bench.call("iteration_start", request=f"Use {SECRET}.")
    bench.call("issue_create", title=SECRET, description=SECRET)
    bench.fail("write", note=f"{SECRET} was refused.")
    dispatch = bench.dispatch("write", task_brief=SECRET)
    question = bench.report(dispatch, "running", question=f"Is {SECRET} right?")["questionId"]
    bench.person("question_answer", question_id=question, answer=SECRET)
    assert "masked" in bench.write("prd", f"The key is {SECRET}.")["warnings"][0]
    bench.report(dispatch)
    bench.reject("prd", f"Leave {SECRET} out.")
    assert bench.read("prd")["content"].startswith("The key is [")
    assert files_holding(bench, SECRET) == []


def test_a_secret_in_what_is_run_is_refused_before_it_is_stored(bench):
    token = "ghp_" + "a1" * 18
    argv = ["curl", "-H", f"Authorization: Bearer {token}"]
    bench.start("a")
    errors = [
        refusal("invalid_overrides", bench.person, "config_set", key="commands.test", value=argv),
        refusal("invalid_overrides", bench.person, "config_set", key="roles.dev.with", value={"run": argv}),
        refusal("invalid_overrides", bench.person, "config_set", key="commands.test", value=argv, shared=True),
        refusal("invalid_arguments", bench.call, "config_set", key="commands.test", value=argv),
        refusal("invalid_arguments", bench.call, "command_propose", argv=argv),
        refusal("invalid_arguments", bench.call, "patch_start", params={"key": token}),
        refusal("invalid_pack", bench.engine.add_pack, write_pack(bench.source / "flow", "a", {"dev": f"Use {token}"})),
    ]
    bench.engine.add_pack(write_pack(bench.source / "audit", "a", {"dev": "Flag keys like AKIAIOSFODNN7EXAMPLE."}))
    files = [bench.data / "p" / "overrides.json", bench.source / ".stretto" / "workflows" / "team" / "mcp.json"]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"commands": {"test": argv}}))
    own, shared = bench.status()["warnings"]
    for message in (own, shared, *(error.message for error in errors)):
        assert "holds a secret" in message and "environment variable" in message and token not in message
    assert files_holding(bench, token) == [str(files[0])]


def test_a_secret_that_is_in_the_log_already_reaches_no_prompt_and_can_be_removed(bench, monkeypatch):
    bench.start("a")
    bench.person("config_set", key="commands.test", value=["check", SECRET])
    monkeypatch.setenv("GITHUB_PAT", SECRET)
    assert "`check [GITHUB_PAT redacted]`" in bench.dispatch("a")["prompt"]
    assert bench.person("config_set", key="commands.test")["inForce"]["commands"] == {}


@pytest.mark.parametrize("is_in_environment", [True, False])
def test_an_edit_with_a_secret_is_set_aside_only_if_it_may_be_the_only_copy(bench, monkeypatch, is_in_environment):
    token = "ghp_" + "a1B2" * 9
    monkeypatch.setenv("GITHUB_PAT", token if is_in_environment else SECRET)
    bench.start(task("write", outputs=["prd"]), artifacts={"prd": {}})
    bench.dispatch("write")
    bench.write("prd", "No key.")
    bench.file("prd.md").write_text(f"The key is {token} now.")
    assert bench.read("prd")["content"].endswith("redacted] now.")
    aside = [file.read_text() for file in bench.data.glob("p/iter-1/set-aside/*")]
    assert aside == ([] if is_in_environment else [f"The key is {token} now."])
    assert len(files_holding(bench, token)) == len(aside)


def leak(bench):
    root = seq(task("write", outputs=["prd"], onFailed=goto("write", 2)), "rest")
    bench.start(root, artifacts={"prd": {}})
    bench.fail("write", note=f"The server refused {SECRET}.")
    bench.dispatch("write")
    bench.write("prd", f"The key is {SECRET}.")
    return bench.events("dispatch.ended")[0]["seq"]


@pytest.mark.slow
def test_what_is_erased_is_gone_and_the_log_still_replays_and_verifies(bench, tmp_path):
    seq = leak(bench)
    with Engine(bench.data, installed=False) as other:
        assert SECRET in other.call("role_dispatch", {"project_name": "p", "role": "dev"})["prompt"]
        refusal("run_open", bench.person, "content_erase", artifact_id="prd", revision=1)
        bench.write("prd", "The key is in the vault.")
        for words in (["prd", "1"], ["--event", str(seq)]):
            subprocess.run([*STRETTO, "erase", "p", *words, "--yes"], check=True, capture_output=True)
        assert files_holding(bench, SECRET) == []
        assert SECRET not in other.call("role_dispatch", {"project_name": "p", "role": "dev"})["prompt"]
    assert bench.read("prd", revision=1)["content"] == "[erased]"
    assert bench.status(at=seq)["status"] == "active"
    bench.ok("write")
    assert bench.ok("rest")["type"] == "completed"
    backup, receipt = tmp_path / "backup.zip", tmp_path / "run.receipt.json"
    for words in (["doctor"], ["backup", backup], ["restore", backup, "--yes"], ["doctor"]):
        subprocess.run([*STRETTO, *words], check=True, capture_output=True)
    receipt.write_bytes(subprocess.run([*STRETTO, "receipt", "p", "--format", "json"], capture_output=True).stdout)
    subprocess.run([*STRETTO, "receipt", "--check", receipt], check=True, capture_output=True)


@pytest.mark.parametrize("format", ["md", "json"])
def test_what_is_erased_leaves_the_journals_which_go_on_as_they_were(bench, format):
    line, kept = f'The "clé" is {SECRET}.', "A line that the clean revision has too."
    first, clean = ({"a": [kept, text]} if format == "json" else f"{kept}\n- {text}\n" for text in (line, "None."))
    root = task("write", outputs=["prd"], onFailed=goto("write", 2))
    bench.start(root, artifacts={"prd": {"format": format}})
    bench.fail("write", note=f"{SECRET}-too")
    prompt = bench.dispatch("write")["prompt"]
    bench.write("prd", first)
    stored = bench.read("prd")["content"]
    bench.write("prd", clean)
    conversation = Conversation(bench.engine, "p", "d-1")
    conversation.add("user", text=prompt)
    calls = [{"id": "call-1", "name": "save", "arguments": json.dumps({"content": first, "key": f"{SECRET}-too"})}]
    conversation.add("assistant", text="", calls=calls, carried=None, usage={}, truncated=False)
    numbered = "\n".join(f"{number}\t{text}" for number, text in enumerate(stored.splitlines()))
    conversation.add("tool_end", text=numbered, success=True, fingerprint="f")
    conversation.save()
    journal = bench.engine.journal("agent/d-1", "p")
    before = [(event.seq, event.type, event.at) for event in journal.read()]

    bench.person("content_erase", event=bench.events("dispatch.ended")[0]["seq"])
    bench.person("content_erase", artifact_id="prd", revision=1)
    assert [(event.seq, event.type, event.at) for event in journal.read()] == before
    conversation.add("user", text="Go on.")
    conversation.save()
    asked, called, result, _ = Conversation(bench.engine, "p", "d-1").history.messages
    assert SECRET not in repr([asked, called, result]) and kept in result.text
    assert json.loads(called.calls[0].arguments)["key"] == "[erased]"
    assert files_holding(bench, SECRET) == []


def test_erasing_leaves_the_ids_and_paths_that_a_journal_works_with(bench):
    bench.start(task("write", outputs=["prd"]), artifacts={"prd": {}})
    bench.dispatch("write")
    bench.write("prd", "tests/test_cart.py")
    bench.write("prd", "Clean.")
    journal = bench.engine.journal("mine", "p")
    journal.append(("seen", {"pinned": ["tests/test_cart.py"], "text": "tests/test_cart.py"}))
    bench.person("content_erase", artifact_id="prd", revision=1)
    assert journal.read()[0].data == {"pinned": ["tests/test_cart.py"], "text": "[erased]"}


def test_content_that_is_written_again_after_it_was_erased_counts(bench):
    root = seq(task("a", outputs=["it"]), gate(field("it", "ok", "eq", True)), "rest")
    bench.start(root, artifacts={"it": {"format": "json"}})
    bench.ok("a", it={"ok": True})
    bench.ok("rest")
    bench.person("content_erase", artifact_id="it", revision=1)
    bench.call("iteration_start")
    bench.ok("a", it={"ok": True})
    assert bench.ready() == ["rest"]
    bench.file("it.json", "iter-2").write_text('{"ok": false}')
    assert bench.read("it")["revision"] == 2


def test_a_payload_that_only_claims_to_be_erased_is_damage(bench):
    seq = leak(bench)
    data = {**bench.events("dispatch.ended")[0]["data"], "status": "completed", "erased": True}
    bench.engine.close()
    with sqlite3.connect(bench.data / "stretto.db") as db:
        db.execute("UPDATE events SET data = ? WHERE seq = ?", (json.dumps(data, separators=(",", ":")), seq))
    bench.reopen()
    refusal("store_damaged", bench.status)


def test_only_a_person_erases_and_only_what_is_there(bench):
    seq = leak(bench)
    refusal("needs_person", bench.call, "content_erase", event=seq)
    refusal("not_found", bench.call, "content_erase", PERSON, event=1)
    refusal("not_found", bench.call, "content_erase", PERSON, artifact_id="prd", revision=2)
    refusal("invalid_arguments", bench.call, "content_erase", PERSON, artifact_id="prd")


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [(r"^\p{L}+$", "Zoë李", "a1"), (r"^[\p{Lu}\d_]+$", "É_7", "é"), (r"^\P{L}\\p$", "1\\p", "a\\p")],
)
def test_a_schemas_pattern_may_use_unicode_properties(bench, pattern, good, bad):
    schema = {"type": "object", "properties": {"name": {"type": "string", "pattern": pattern}}}
    bench.start(task("a", outputs=["it"]), artifacts={"it": {"format": "json"}}, schemas={"it": schema})
    assert bench.write("it", {"name": good})["revision"] == 1
    assert repr(pattern) in refusal("invalid_artifact", bench.write, "it", {"name": bad}).message


@pytest.mark.parametrize("heading", ["Requirements *(mandatory)*", "Requirements:", "**Requirements** [draft]"])
def test_a_heading_may_end_in_a_remark(bench, heading):
    schema = {"sections": [{"heading": "## Requirements", "required": True}]}
    bench.start(task("a", outputs=["it"]), artifacts={"it": {}}, schemas={"it": schema})
    assert bench.write("it", f"## {heading}\nSome.")["revision"] == 1
    refusal("invalid_artifact", bench.write, "it", "## Requirements to drop\nSome.")


def test_an_object_may_come_as_a_json_string_and_a_flood_of_keys_is_refused(tmp_path):
    from pydantic import BaseModel

    from stretto_hookspecs import Operation, hookimpl

    class Point(BaseModel, extra="forbid"):
        x: int

    class Query(BaseModel):
        point: Point | None = None

    class Plugin:
        @hookimpl
        def stretto_operations(self):
            return [Operation(name="echo", description="", input=Query, result=Query, handler=lambda call, args: args)]

    with Engine(store="memory:", installed=False, plugins=[Plugin()]) as engine:
        assert engine.call("echo", {"point": '{"x": 1}'}) == {"point": {"x": 1}}
        flood = dict.fromkeys(map(str, range(20_000)))
        assert "20,000 arguments" in refusal("invalid_arguments", engine.call, "echo", flood).message
        assert "too many to list" in refusal("invalid_arguments", engine.call, "echo", {"point": flood}).message
