"""`stretto migrate`, between SQLite stores."""

import pytest

from backup.conftest import everything, stored
from cli.conftest import plug as plug
from stretto import Engine, StrettoError
from stretto.store.sqlite import SqliteStore
from stretto_hookspecs import StoreProvider
from support import write_pack


@pytest.fixture
def url(tmp_path):
    return f"sqlite:{tmp_path}/team.db"


@pytest.fixture
def team(tmp_path, url):
    """Someone else's engine on the target."""
    write_pack(tmp_path / "theirs/.workflows/flow", "a")
    with Engine(tmp_path / "theirs", store=url) as engine:
        yield engine


def test_it_copies_everything_can_be_repeated_and_the_run_goes_on_there(busy, cli, url, monkeypatch):
    before = everything(busy.engine)
    assert f"STRETTO_STORE={url}\n" in cli("migrate", "--to", url).out
    assert (stored(busy.engine, url), everything(busy.engine)) == (before[0], before)
    assert "Copied 0 new events" in cli("migrate", "--to", url).out
    busy.write("plan", "Second.")  # It ends one wait for a review, and begins another.
    monkeypatch.setenv("STRETTO_STORE", url)
    assert "Copied 3 new events " in cli("migrate", "--to", url).out
    assert stored(busy.engine, url) == stored(busy.engine)
    busy.reopen()
    busy.approve("plan")
    assert busy.ok("build")["type"] == "completed"
    finished = stored(busy.engine)
    assert "have gone on in the target, and were left as they are there: p." in cli("migrate", "--to", url).out
    assert stored(busy.engine) == finished != stored(busy.engine, "sqlite:")


def test_what_the_target_has_stays(busy, cli, url, team, tmp_path):
    team.project("q", tmp_path / "q", workflow="flow")
    for engine in (team, busy.engine):
        engine.journal("tools").append(("called", {"in": engine.data_dir.name}))
    assert "so they were not copied: /tools." in cli("migrate", "--to", url).out
    assert list(team.call("project_folders")["projects"]) == ["p", "q"]
    assert [event.data for event in team.journal("tools").read()] == [{"in": "theirs"}]


@pytest.mark.parametrize(
    ("name", "folder", "cause"),
    [("p", "other", "different history"), ("P", "other", "different history"), ("q", "source", 'belongs to "q"')],
)
def test_a_clash_copies_nothing(busy, cli, url, team, tmp_path, name, folder, cause):
    busy.engine.project("another", tmp_path / "another", workflow="flow")
    team.project(name, tmp_path / folder, workflow="flow")
    before = stored(team)
    assert cause in cli("migrate", "--to", url, status=1).err
    assert stored(team) == before


def test_a_project_that_went_on_in_both_is_refused(busy, cli, url, team):
    cli("migrate", "--to", url)
    for engine in (team, busy.engine):
        engine.call("issue_create", {"project_name": "p", "title": engine.data_dir.name})
    assert "different history" in cli("migrate", "--to", url, status=1).err


def test_a_target_that_loses_content_is_found_out(busy, cli, url, monkeypatch):
    monkeypatch.setattr(SqliteStore, "put_blob", lambda *arguments: None)
    assert "The copy does not verify" in cli("migrate", "--to", url, status=1).err


def test_a_write_to_the_source_meanwhile_is_reported(busy, cli, url):
    def put_blob(store, *arguments):
        monkeypatch.undo()
        busy.call("issue_create", title="Late.")
        store.put_blob(*arguments)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(SqliteStore, "put_blob", put_blob)
        assert "migrate again" in cli("migrate", "--to", url, status=1).out


class StandInServer(StoreProvider):
    """Quotes its URL when it fails, as drivers do."""

    name = "far"

    def open(self, url, data_dir):
        if "refusing" in url:
            raise StrettoError("store_unavailable", f"{url} is down.")
        if "crashing" in url:
            raise ValueError(url.replace("%40", "@"))
        return SqliteStore(data_dir.parent / "far.db")


@pytest.mark.parametrize(
    ("url", "status", "shown"),
    [
        ("far://me:hush%40hush@db/x", 0, "STRETTO_STORE='far://me:***@db/x'"),
        ("far://db:5432/x?user=me&password=hush@hush&sslmode=require", 0, "&password=***&sslmode=require"),
        ("far://me:hush@refusing/x", 1, "far://me:***@refusing/x is down"),
        ("far://me:hush%40hush@crashing/x", 1, "far://me:***@crashing/x"),
        ("far://me:hush/hush@refusing/x", 1, "Percent-encode"),
        ("nowhere://me:hush@db/x", 1, "There is no store"),
        ("password=hush host=db", 1, "takes a URL"),
        ("memory:", 1, "one connection only"),
    ],
)
def test_a_password_is_never_printed(bench, cli, plug, url, status, shown):
    bench.init("a")
    plug(stretto_stores=[StandInServer()])
    _, out, err = cli("migrate", "--to", url, status=status)
    assert shown in out + err and "hush" not in out + err
