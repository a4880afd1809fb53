import time
from hashlib import sha256
from types import SimpleNamespace

import pytest

from http_server.rig import following, refused
from stretto_http import listening
from stretto_team import keyring
from support import refusal


def test_a_token_is_shown_once_and_stored_only_as_a_hash(server, cli):
    made = cli("token", "create", "person", "Zoë", "--projects", "p, 商店", "--yes")
    token = server.tokens["Zoë"] = made.out.strip()
    _, id, secret = token.split("_")
    server.listen()
    info = server.client("Zoë").post("/api/team_info").json()
    assert (info["kind"], info["name"], info["projects"]) == ("person", "Zoë", ["p", "商店"])
    listed = cli("token", "list", "--yes").out + cli("token", "list", "--yes", "--json").out
    assert id in listed and secret not in listed + made.err
    stored = b"".join(path.read_bytes() for path in server.data.rglob("*") if path.is_file())
    assert id.encode() in stored and secret.encode() not in stored
    assert secret not in cli("token", "revoke", token, "--yes").out
    assert refused(server.client("Zoë").get("/api")) == (401, "unauthorized")
    assert "revoked" in cli("token", "list", "--yes").out


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_the_first_token_says_what_becomes_of_servers(cli, form):
    first, second = (cli("token", "create", "person", name, "--all-projects", "--yes", *form) for name in "AB")
    assert "now a team" in first.err and "now a team" not in first.out + second.err


def test_a_restore_does_not_bring_a_revoked_token_back(server, cli):
    server.tokens["Gone"] = cli("token", "create", "person", "Gone", "--all-projects", "--yes").out.strip()
    cli("backup", "b.zip")
    cli("token", "revoke", server.tokens["Gone"], "--yes")
    server.tokens["New"] = cli("token", "create", "person", "New", "--all-projects", "--yes").out.strip()
    cli("restore", "b.zip", "--yes")
    server.listen()
    assert refused(server.client("Gone").get("/api")) == (401, "unauthorized")
    assert server.client("New").get("/api").status_code == 200


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("create person Ann --yes", 2, "--projects"),
        ("create robot R --all-projects --yes", 2, "a person or an agent"),
        ("create person \x1b[2J --all-projects --yes", 1, "printable"),
        ("create person Ann --all-projects", 1, "Only a person"),
        ("create person Ann --all-projects --days 0 --yes", 1, "days"),
        ("revoke 0123456789ab --yes", 1, "No token has that id"),
    ],
)
def test_bad_requests_make_no_token(server, cli, words, status, said):
    assert said in cli("token", *words.split(), status=status).err
    assert len(server.operator("token_list")["tokens"]) == len(server.tokens)


@pytest.fixture
def statuses_on(server, monkeypatch):
    """What each holder is answered, so many days from now."""

    def ask(day, *names):
        monkeypatch.setattr(
            keyring, "time", SimpleNamespace(**{**vars(time), "time": lambda: time.time() + day * 86400})
        )
        return [server.client(name).post("/api/team_info").status_code for name in names]

    return ask


def test_a_token_lasts_90_days_unless_it_is_given_others(server, cli, statuses_on):
    server.tokens["brief"] = cli(
        "token", "create", "agent", "brief", "--all-projects", "--days", "2", "--yes"
    ).out.strip()
    assert "expires 20" in cli("token", "list", "--yes").out
    server.listen()
    assert [statuses_on(day, "Ann", "brief") for day in (1, 3, 89, 91)] == [
        [200, 200],
        [200, 401],
        [200, 401],
        [401, 401],
    ]


def test_tokens_of_an_earlier_release_last_90_days_from_when_one_is_first_used(server, statuses_on):
    for name in ("used", "idle"):
        server.tokens[name] = f"stretto_{name}"
        digest = sha256(server.tokens[name].encode()).hexdigest()
        facts = {"id": name, "name": name, "kind": "agent", "projects": ["p"], "sha256": digest}
        server.engine.journal("team/tokens").append(("created", facts))
    server.listen()
    assert statuses_on(400, "used") == statuses_on(489, "used") == [200]
    assert statuses_on(491, "used", "idle") == [401, 401]


def test_only_a_person_with_all_projects_manages_tokens(server):
    server.listen()
    new = {"name": "Eve", "kind": "person", "projects": ["*"]}
    assert refused(server.client("Ann").post("/api/token_create", json=new)) == (403, "forbidden")
    assert server.client("Olga").post("/api/token_create", json=new).json()["createdBy"] == "Olga"


def test_revoking_ends_an_open_stream_before_its_next_event(server):
    server.start("a")
    server.listen()
    with following(server.client("Ann"), project="p") as events:
        server.call("issue_create", title="Seen.")
        assert "Seen." in str(next(event for event in events if event["type"].startswith("issue.")))
        server.revoke("Ann")
        server.call("issue_create", title="Unseen.")
        assert "Unseen." not in str(list(events))


def test_beyond_loopback_it_needs_tokens_and_a_name(server, monkeypatch, tmp_path):
    monkeypatch.setattr(listening, "_listen", lambda *_: pytest.fail("It went on to listen."))
    assert "--allow-host" in refusal("unsafe_address", server.listen, address="0.0.0.0").message
    server.data = tmp_path / "empty"
    server.reopen()
    refusal("no_tokens", server.listen, address="0.0.0.0", allowed_hosts=["team.test"])
