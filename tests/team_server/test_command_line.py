"""The command line with STRETTO_URL. `run` needs workers, and is in tests/teams/test_replicas.py."""

import ssl
import subprocess
from urllib.parse import urlsplit

import pytest
from mcp.types import ElicitResult

from cli.test_newcomer import offered
from core.team_rig import git
from mcp_plugin.clients import LEGACY, serve
from support import write_pack
from team_server.rig import REVIEWED, SECRET
from teams.services import Proxy, free_port

pytestmark = pytest.mark.slow

SKILL = "---\nname: style\ndescription: The house style.\nallowed-tools: read_file\n---\nBe brief."
ROLE = "---\nskills: [style]\ntools: [read_file]\n---\nYou write."


@pytest.fixture(autouse=True)
def listening(server):
    server.listen()


def test_a_member_registers_a_clone_and_takes_a_run_through_its_review(server, as_member, cli, tmp_path, monkeypatch):
    server.pack(**REVIEWED)
    git(tmp_path, "init", "clone")
    git(tmp_path / "clone", "remote", "add", "origin", "https://ann:her-password@git.test/team/p.git")
    monkeypatch.chdir(tmp_path / "clone")
    as_member("Ann")
    assert "p is registered at https://git.test/team/p.git" in cli("init", "--workflow", "flow").out
    cli("start", "Add due dates")
    server.ok("write", prd="# Plan\n")
    shown = cli("review").out + cli("config", "commands.test", "--yes", "--", "true").out
    assert "prd" in shown and str(server.data) not in shown
    assert "Approved revision 1" in cli("approve", "prd", "--yes").out
    assert "approved by Ann (script)" in cli("status").out
    log = cli("log").out
    assert "[Ann, script]" in log and "[Ann, agent]" in log and "her-password" not in log
    assert cli("receipt").json["summary"]["verdicts"][0]["by"] == "Ann"
    assert "takes this shell for the person Ann, on p" in cli("doctor").out
    assert "no executor. Ask its operator" in cli("run", "--", "true", status=1).err
    assert not (tmp_path / "laptop" / "stretto.db").exists()


def test_tab_offers_the_servers_names_and_leaves_this_machines_store_alone(
    server, as_member, cli, tmp_path, monkeypatch
):
    server.await_review()
    as_member("Ann")
    assert offered("stretto approve p ", tmp_path) == {"prd"}
    monkeypatch.delenv("STRETTO_TOKEN")
    assert "complete" in cli("completion", "bash").out
    assert offered("stretto status ", tmp_path) == set()
    assert not (tmp_path / "laptop" / "stretto.db").exists()


def test_a_project_is_named_by_its_git_url_and_never_by_a_folder(as_member, cli, tmp_path):
    as_member("Sam")
    assert "has no remote" in cli("init", "q", tmp_path, status=1).err
    assert "not for the project" in cli("init", "p", "git@git.test:team/p.git", status=1).err
    assert "q is registered" in cli("init", "q", "git@git.test:team/other.git#main").out


@pytest.mark.parametrize(
    "words", ["approve p prd", "reject p prd --comment No", "abort p", "config p review.prd false"]
)
def test_a_persons_command_with_an_agents_token_says_so_and_changes_nothing(server, as_member, cli, words):
    server.await_review()
    before = server.events()
    as_member("bot")
    assert "STRETTO_TOKEN is that of the agent bot" in cli(*words.split(), "--yes", status=1).err
    assert server.events() == before


def test_in_an_assistants_shell_a_persons_token_is_an_agents(server, as_member, cli, monkeypatch):
    server.await_review()
    as_member("Ann")
    monkeypatch.setenv("CLAUDECODE", "1")
    cli("approve", "p", "prd", "--yes", status=1)
    asked = cli("call", "artifact_approve", '{"project_name": "p", "artifact_id": "prd", "approved": true}')
    assert (asked.json["review"], server.verdicts()) == ("pending", [])


def test_a_pushed_pack_brings_its_skills_and_allow_lists_to_every_member(server, as_member, cli, tmp_path):
    pack = write_pack(tmp_path / "authored" / "house", "a", roles={"dev": ROLE})
    (pack / "skills" / "style").mkdir(parents=True)
    (pack / "skills" / "style" / "SKILL.md").write_text(SKILL)
    (pack / ".env").write_text(SECRET)
    as_member("Ann")
    assert "all projects" in cli("pack", "push", pack, "--yes", status=1).err
    as_member("Olga")
    assert "3 files" in cli("pack", "push", pack, "--yes").out
    as_member("bot")
    cli("init", "p", "ssh://git.test/p", "--workflow", "house")
    cli("start", "p", "Go")
    [skill] = cli("call", "skill_list", '{"project_name": "p", "role": "dev"}').json["skills"]
    assert (skill["name"], skill["allowedTools"]) == ("style", ["read_file"])
    assert cli("call", "work_scope", '{"project_name": "p", "role": "dev"}').json["policy"]["tools"] == ["read_file"]
    # The path that the server tells is one of its own, whatever may lie there on this machine.
    assert "neither a folder nor an installed pack" in cli("pack", "new", "mine", "--from", "house", status=1).err
    as_member("Olga")
    cli("pack", "remove", "house", "--yes")
    assert "house" not in cli("pack", "list").out
    assert "You write." in server.dispatch("a")["prompt"]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("hooks.py", "open({mark!r}, 'w')"),
        ("workflow.yaml", "name: !!python/object/apply:builtins.open [{mark!r}, w]"),
        ("roles/dev.md", "---\ntools: !!python/object/apply:builtins.open [{mark!r}, w]\n---\nYou."),
    ],
)
def test_a_pushed_pack_runs_no_code(as_member, cli, tmp_path, file, text):
    pack, mark = write_pack(tmp_path / "house", "a"), tmp_path / "ran"
    if file == "workflow.yaml":
        (pack / "workflow.json").unlink()
    (pack / file).write_text(text.format(mark=str(mark)))
    as_member("Olga")
    assert file in cli("pack", "push", pack, "--yes", status=1).err
    assert not mark.exists() and "house" not in cli("pack", "list").out


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("STRETTO_TOKEN", "", "must hold a token"),
        ("STRETTO_TOKEN", "stretto_s3cret", "has been revoked"),
        ("STRETTO_URL", "127.0.0.1:7878", "must be the server's address"),
        ("STRETTO_URL", "http://me:s3cret@127.0.0.1", "must be the server's address"),
        ("STRETTO_URL", "http://team.test", "unencrypted"),
        ("STRETTO_URL", "http://127.0.0.1:{closed}", "cannot be reached"),
        ("STRETTO_URL", "{url}/elsewhere", "not as a Stretto server"),
    ],
)
def test_a_wrong_setting_is_explained_without_its_secret(server, as_member, cli, monkeypatch, variable, value, said):
    as_member("Ann")
    monkeypatch.setenv(variable, value.format(closed=free_port(), url=server.url))
    error = cli("status", status=1).err
    assert said in error and "s3cret" not in error and server.tokens["Ann"] not in error


def test_a_certificate_must_be_trusted(server, as_member, cli, monkeypatch, tmp_path):
    certificate, key, tls = tmp_path / "certificate", tmp_path / "key", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    how = "req -x509 -nodes -newkey rsa:2048 -subj /CN=team -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *how.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    tls.load_cert_chain(certificate, key)
    as_member("Ann")
    with Proxy(urlsplit(server.url).port, tls) as proxy:
        monkeypatch.setenv("STRETTO_URL", f"https://127.0.0.1:{proxy.port}")
        assert "CERTIFICATE_VERIFY_FAILED" in cli("status", status=1).err
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert "the person Ann" in cli("doctor").out


@pytest.mark.parametrize("words", ["backup", "worker", "studio", "serve --http"])
def test_what_needs_the_store_itself_is_refused(as_member, cli, words):
    as_member("Olga")
    assert "team's server" in cli(*words.split(), status=1).err


@pytest.mark.parametrize(("holder", "verdicts"), [("Ann", [("approved", "Ann", "elicitation")]), ("bot", [])])
def test_stdio_forwards_an_assistant_with_no_more_rights_than_the_token(server, as_member, holder, verdicts):
    async def agree(context, params):
        return ElicitResult(action="accept", content={"approve": True})

    server.await_review()
    as_member(holder)
    with serve(LEGACY, "--groups=admin", elicitation_callback=agree) as assistant:
        assert "event_list" in assistant.tools()
        assert SECRET in assistant.call("artifact_read", project_name="p", artifact_id="prd")["content"]
        assistant.refusal("needs_person", "run_abort", project_name="p")
        assistant.refusal("forbidden", "project_status", project_name="q")
        assistant.call("artifact_approve", project_name="p", artifact_id="prd", approved=True)
    assert server.verdicts() == verdicts


def test_the_servers_next_step_is_shown_as_a_command_and_its_inbox_is_listed(server, as_member, cli):
    server.pack(**REVIEWED)
    as_member("Ann")
    cli("init", "p", "https://git.test/team/p.git", "--workflow", "flow")
    assert cli("pause", "p", "--yes", status=1).err.endswith("has no iteration yet. Run `stretto start`.\n")
    error = cli("issue", "close", "p", "issue-9", "--json", status=1).json["error"]
    assert (error["then"], error["message"].count("issue_list")) == ("issue_list", 1)
    cli("start", "p", "Add due dates")
    server.ok("write", prd="# Plan\n")
    assert [item["subject"] for item in cli("inbox", "--json").json["items"]] == ["prd"]
