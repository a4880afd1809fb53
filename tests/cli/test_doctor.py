import pytest

from stretto_hookspecs import Check, Finding


class StandIn(Check):
    def __init__(self, name, look):
        self.name, self.look = name, look

    def run(self, host):
        return self.look()


@pytest.fixture(autouse=True)
def no_assistants(monkeypatch, clean_environment):
    monkeypatch.setenv("STRETTO_DISABLE_PLUGINS", "assistants")


def test_a_warning_is_no_failure(cli, plug):
    plug(stretto_checks=[StandIn("disk", lambda: [Finding(subject="disk", status="warning", message="Low.")])])
    assert [line.split()[:2] for line in cli("doctor").out.splitlines()] == [
        ["✓", "store"],
        ["✓", "plugins"],
        ["!", "disk"],
    ]


def test_a_check_that_crashes_is_an_error_and_the_rest_still_run(cli, plug):
    plug(stretto_checks=[StandIn("crash", lambda: 1 / 0), StandIn("odd", lambda: ["fine"])])
    report = cli("doctor", "--json", status=1).json
    errors = {found["subject"]: found["message"] for found in report["findings"] if found["status"] == "error"}
    assert not report["ok"] and list(errors) == ["crash", "odd"]
    assert "ZeroDivisionError" in errors["crash"]


def test_a_plugin_that_was_not_loaded_is_an_error(cli, plug):
    plug(stretto_checks=None)
    assert "was not loaded" in cli("doctor", status=1).out


def test_a_damaged_store_is_an_error(cli, bench):
    bench.init("a")
    bench.engine.close()
    (store,) = (path for path in bench.data.iterdir() if path.is_file() and path.read_bytes().startswith(b"SQLite"))
    store.write_bytes(b"not a database" * 100)
    assert cli("doctor", status=1).out.startswith("✗  store")
