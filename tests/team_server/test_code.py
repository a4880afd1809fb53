"""A verdict on the code of a remote project, through a team's server."""

import pytest

from core.team_rig import Team
from stretto import Engine
from support import eventually, gate, goto, seq
from team_server.rig import Server

pytestmark = pytest.mark.slow


class ServedTeam(Team):
    new_token, operator, listen, client, verdicts = (
        getattr(Server, name) for name in ("new_token", "operator", "listen", "client", "verdicts")
    )

    def __init__(self, tmp_path):
        super().__init__(tmp_path)
        self._stack, self.tokens = self.stack, {"Ann": self.new_token("Ann", "person", "p")}

    def machine(self, name):
        urls = {"store": f"standin:{self.top}/shared.db", "executor": "standin:"}
        return self.stack.enter_context(Engine(self.top / name, **urls, plugins=[self], effects=False))


@pytest.fixture
def server(tmp_path):
    with ServedTeam(tmp_path) as team:
        team.listen()
        yield team


def test_the_diff_is_read_and_judged_at_a_terminal_and_over_http(server, as_member, cli):
    script = "open('app.py', 'a').write(os.environ['STRETTO_DISPATCH'] + '\\n')"
    server.init(seq("build", gate({"type": "code_approved"}, otherwise=goto("build", 3))), script)
    server.worker("worker")
    server.call("iteration_start")
    server.drive()

    def await_review(revision):
        eventually(lambda: server.next()["reviews"] == [{"artifactId": "code", "revision": revision}], 60)

    await_review(1)
    as_member("Ann")
    assert "+dispatch-001" in cli("review", "p", "code").out
    assert "app.py" in cli("status", "p").out
    cli("reject", "p", "code", "--comment", "app.py:1: more", "--yes")

    await_review(2)
    ann, code = server.client("Ann"), {"project_name": "p", "artifact_id": "code"}
    since, whole = (ann.post("/api/review_read", json={**code, "whole": whole}).json() for whole in (False, True))
    assert " dispatch-001\n+dispatch-002" in since["content"] and "+dispatch-001\n+dispatch-002" in whole["content"]
    stale, fresh = (ann.post("/api/artifact_approve", json={**code, "approved": True, "revision": n}) for n in (1, 2))
    assert (stale.json()["error"]["code"], fresh.json()["review"]) == ("stale_revision", "approved")
    assert [verdict[:2] for verdict in server.verdicts()] == [("rejected", "Ann"), ("approved", "Ann")]
